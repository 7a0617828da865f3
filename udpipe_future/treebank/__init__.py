"""Sentences and everything about them that needs no model: formats, checks, drawings and downloads."""
