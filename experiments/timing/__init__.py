"""Measuring speed and memory, beside other programs."""
