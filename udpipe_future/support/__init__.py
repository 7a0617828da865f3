"""Plumbing that knows nothing of language: files, child processes, downloads, progress and resuming."""
