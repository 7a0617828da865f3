"""Trained models: their folder, and annotation with them."""
