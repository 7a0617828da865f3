"""Contextual vectors from ELMo (Peters et al. 2018), from TensorFlow Hub or in the format of AllenNLP and bilm."""
