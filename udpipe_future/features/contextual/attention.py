"""How an encoder's attention is kept in a word's row of a cache, after the word's vector.

For each attention head, the row has the `TARGETS` highest weights that this word gives to other words. The offsets
of those words from this one follow. The offset 0 stands for the start of the sentence, which an attention head
turns to when no word suits it. This layout is part of the format of caches.

The encoder is a frozen Transformer, such as BERT, whose attention the parser can read as a hint of syntax. A cache is
a file with a row of numbers for each word; see `cache.py`.
"""

TARGETS = 4  # In our trials, the four highest weights served the parser as well as all of them.
COLUMNS_PER_HEAD = 2 * TARGETS  # The weights come first, and then the offsets.
