"""The offline stage, which computes the pretrained inputs of the network: contextual vectors and word vectors."""
