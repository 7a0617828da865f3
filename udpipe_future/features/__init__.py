"""From sentences to the arrays that the network reads."""
