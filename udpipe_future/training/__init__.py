"""Training a model on a treebank.

Start with `train.py`, which handles the user's request. It calls `trainer.py`, which builds the model, and which runs
the training loop of `fit.py`.
"""
