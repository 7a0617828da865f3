"""Turns the network's scores into tags, lemmas and a dependency tree for each sentence. Read `decoder.py` first."""
