"""The limits on the size of a sentence. All of them are far above anything in Universal Dependencies."""

from collections.abc import Sequence

from udpipe_future.treebank.sentence import Word

MAX_SENTENCE_WORDS = 5000  # The memory for arc scores grows with the square of this.
MAX_FORM_CHARACTERS = 5000
MAX_SENTENCE_CHARACTERS = 100_000  # This counts all forms, since the character encoder has states for each character.
# A *block* is all of a sentence's lines in CoNLL-U, comments included. Without these two limits, a large file that
# has no blank lines would be read into memory as one sentence.
MAX_BLOCK_LINES = 20_000
MAX_BLOCK_CHARACTERS = 5_000_000
# MISC records a *gap*, which is a run of white space in raw text, up to this length. Escaping doubles its length, and
# a gap before a sentence and one after it then still fit in a block.
MAX_GAP_CHARACTERS = 1_000_000


def size_problem(words: Sequence[Word]) -> str | None:
    """Return the message for a sentence that is past a limit, and None for any other."""
    if len(words) > MAX_SENTENCE_WORDS:
        return f"the sentence is longer than the limit of {MAX_SENTENCE_WORDS:,} words"
    if sum([len(word.form) for word in words]) > MAX_SENTENCE_CHARACTERS:
        return f"the sentence's forms are longer than the limit of {MAX_SENTENCE_CHARACTERS:,} characters in all"
    return None
