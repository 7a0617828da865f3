"""Everything about contextual vectors: the frozen encoders that compute them, and the caches that keep them.

Start with `embedder.py`, which defines the terms, and `cache.py`.
"""
