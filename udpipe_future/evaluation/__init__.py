"""This package scores annotations with the CoNLL 2018 metrics, analyses their errors, and compares two of them."""

from udpipe_future.support.errors import require_full_install

require_full_install("udtools", "Scoring, comparing or training")
