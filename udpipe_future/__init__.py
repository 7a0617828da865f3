"""UDPipe 2.0: a tagger, lemmatizer and dependency parser for Universal Dependencies."""

__version__ = "0.1.0"
