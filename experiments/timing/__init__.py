"""This package measures speed and memory, ours and that of peers, which are other programs for the same task."""
