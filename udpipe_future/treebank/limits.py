"""How large a sentence may be. All are far above anything in UD."""

from collections.abc import Sequence

from udpipe_future.treebank.sentence import Word

MAX_SENTENCE_WORDS = 5000  # Arc scores take memory in its square.
MAX_FORM_CHARACTERS = 5000
MAX_SENTENCE_CHARACTERS = 100_000  # Of all forms. Each has its states in the character GRUs.
# Of a sentence in CoNLL-U, with its comments. They end the reading of a file that has no blank lines.
MAX_BLOCK_LINES, MAX_BLOCK_CHARACTERS = 20_000, 5_000_000


def size_problem(words: Sequence[Word]) -> str | None:
    if len(words) > MAX_SENTENCE_WORDS:
        return f"the sentence is longer than the limit of {MAX_SENTENCE_WORDS:,} words"
    if sum(len(word.form) for word in words) > MAX_SENTENCE_CHARACTERS:
        return f"the sentence's forms are longer than the limit of {MAX_SENTENCE_CHARACTERS:,} characters in all"
    return None
