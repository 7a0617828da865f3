"""Everything about contextual vectors: the frozen encoders that compute them, and the caches that keep them."""
