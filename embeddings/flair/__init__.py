"""Flair: the states of character language models (Akbik, Blythe and Vollgraf 2018)."""
