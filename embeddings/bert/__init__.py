"""BERT, and any other encoder in Hugging Face's format."""
