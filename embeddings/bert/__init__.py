"""Contextual vectors from BERT (Devlin et al. 2019), and from any other encoder in Hugging Face's format."""
