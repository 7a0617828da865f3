"""Training a model on a treebank."""
