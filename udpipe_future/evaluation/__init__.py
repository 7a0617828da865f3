"""The CoNLL 2018 scores, and what can be learned from them."""
