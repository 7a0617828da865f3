"""From scores to tags, lemmas and one tree."""
