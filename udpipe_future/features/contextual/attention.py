"""How an encoder's attention is kept in a word's row of a cache, after the word's vector.

For each attention head, the row has the `TARGETS` highest weights that this word gives to other words. The offsets
of those words from this one follow. The offset 0 stands for the start of the sentence, which an attention head
turns to when no word suits it. This layout is part of the format of caches.
"""

TARGETS = 4
COLUMNS_PER_HEAD = 2 * TARGETS
