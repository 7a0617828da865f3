"""From sentences to the arrays that the network reads and is trained to predict."""
