"""Trained models, their folders, and the one pipeline that annotates with them."""
