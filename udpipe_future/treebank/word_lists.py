"""Text that is already split into words: horizontal and vertical files, and Python lists."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from udpipe_future.support.errors import InputError
from udpipe_future.treebank.limits import MAX_FORM_CHARACTERS, MAX_SENTENCE_WORDS, size_problem
from udpipe_future.treebank.sentence import Sentence

_NOT_IN_A_FORM = re.compile("[\t\r\n\ud800-\udfff]")


def sentence_of(forms: Sequence[str], sent_id: str, source: str = "input", line: int = 1) -> Sentence:
    sentence = Sentence.from_forms(forms)
    sentence.source, sentence.line, sentence.other_lines = source, line, [(0, f"# sent_id = {sent_id}")]
    require_usable(sentence)
    sentence.other_lines.append((0, f"# text = {' '.join(forms)}"))
    return sentence


def require_usable(sentence: Sentence) -> None:
    """What the CoNLL-U reader guarantees, for sentences that did not come through it."""
    if not sentence.words:
        raise InputError(f"{sentence.place()}: the sentence has no words")
    for word in sentence.words:
        form = word.form
        if not isinstance(form, str) or not 0 < len(form) <= MAX_FORM_CHARACTERS or _NOT_IN_A_FORM.search(form):
            raise InputError(
                f"{sentence.place()}: word {word.id} must be text of 1 to {MAX_FORM_CHARACTERS} characters "
                f"without tabs or line breaks, not {form!r:.40}"
            )
    if problem := size_problem(sentence.words):
        raise InputError(f"{sentence.place()}: {problem}")


def _numbered(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Number the lines, and drop the byte order marks that joining files with `cat` leaves in the middle."""
    return enumerate((line.removeprefix("\ufeff") for line in lines), 1)


def parse_horizontal(lines: Iterable[str], source: str, id_prefix: str = "") -> Iterator[Sentence]:
    """A sentence per line. As in UDPipe, a no-break space stands for a space inside a word."""
    filled = ((number, line) for number, line in _numbered(lines) if line.strip())
    for count, (number, line) in enumerate(filled, 1):
        forms = (form.replace("\u00a0", " ").strip(" ") for form in re.split("[ \t\n]+", line))
        yield sentence_of(list(filter(None, forms)), f"{id_prefix}{count}", source, number)


def parse_vertical(lines: Iterable[str], source: str, id_prefix: str = "") -> Iterator[Sentence]:
    """A word per line, in its first column; a blank line ends a sentence."""
    runs = itertools.groupby(_numbered(lines), lambda item: bool(item[1].strip()))
    for count, run in enumerate((run for filled, run in runs if filled), 1):
        cells = ((number, line.partition("\t")[0].strip(" \n")[: MAX_FORM_CHARACTERS + 1]) for number, line in run)
        numbers, forms = zip(*itertools.islice(cells, MAX_SENTENCE_WORDS + 1), strict=True)
        yield sentence_of(forms, f"{id_prefix}{count}", source, numbers[0])
