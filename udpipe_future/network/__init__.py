"""The network of UDPipe 2.0 as Keras models. Read `architecture.py` first, with the paper's Figure 1 at hand.

The vectors of words are not padded to [sentences, longest, dim]. The sentences of a batch lie one after another along
a single axis, as in [words, dim]. Shapes use these names for their axes.

    sentences   The sentences of the batch. The input `lengths` has the number of words of each.
    words       The words of all sentences.
    nodes       The words of all sentences, with an artificial root before each sentence's words.
    spellings   The distinct forms of the batch, which the character encoder reads.
    pairs       The pairs of nearby words, as `pairs.py` defines them.
    longest     The words of the longest sentence.
    rows        Words, nodes, characters or pairs, in code that does not care which.
"""
