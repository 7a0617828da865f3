"""The offline stage: pretrained vectors, computed once and cached."""
