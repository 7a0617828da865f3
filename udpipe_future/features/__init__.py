"""From sentences to the arrays that the network reads and is trained to predict.

`vocabulary.py` numbers the values, `batches.py` builds the arrays, and `contextual/` provides the vectors of encoders.
"""
