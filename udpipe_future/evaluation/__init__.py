"""This package scores annotations with the CoNLL 2018 metrics, analyses their errors, and compares two of them."""
