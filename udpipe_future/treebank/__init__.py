"""Sentences and their text formats."""
