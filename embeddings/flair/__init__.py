"""Contextual vectors from Flair's character language models (Akbik, Blythe and Vollgraf 2018)."""
