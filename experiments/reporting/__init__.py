"""This package turns the results of a recipe into tables and figures."""
