"""The names that another package imports in order to add an embedder. `contextual/embedder.py` explains them.

An embedder is a class that computes a contextual vector for each word with a frozen encoder, such as BERT.
"""

from udpipe_future.features.contextual.embedder import Embedder, EmbedderRecord, EmbedderRequest, Forms
from udpipe_future.support.hardware import Hardware

__all__ = ["Embedder", "EmbedderRecord", "EmbedderRequest", "Forms", "Hardware"]
