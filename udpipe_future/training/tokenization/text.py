"""Writing annotated sentences out as running text, from which our tokenizer learns.

Treebanks are tidy: they have few line breaks, headings, lists, emoji or texts in capitals. Real text has them
all. So each time the sentences are written out, some stretches of them get such a style at random.
"""

import itertools
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from udpipe_future.decoding.boundaries import Boundary
from udpipe_future.features.arrays import Ints
from udpipe_future.features.batches import NO_TARGET
from udpipe_future.features.text.characters import FIRST_UNSPACED, PARAGRAPH_SEPARATOR, TERMINAL, VISIBLE, Characters
from udpipe_future.features.text.expansions import Edit, edits_of
from udpipe_future.treebank.sentence import Sentence
from udpipe_future.treebank.spacing import spaced_tokens, starts_paragraph
from udpipe_future.treebank.typography import plain, plain_form

MAX_STRETCH = 8  # A stretch of one style has up to this many sentences.
PARAGRAPH_RATE = 0.1  # This share of the stretches ends a paragraph, if the treebank does not end one there anyway.
BULLETS = ("-", "-", "•", "*", "–", "·")
NUMBER_MARKS = (".", ")")
EMOJI = "😀😂😊😢👍🙏🎉🔥"


class Piece(NamedTuple):
    """A token, or one of its parts if it has spaces inside, with what the network must predict at its end."""

    form: str
    gap: str
    boundary: int  # A `Boundary`, or `NO_TARGET`.
    words: tuple[str, ...] = ()  # Only a multiword token has these.


Pieces = list[Piece]  # One sentence, or one line that counts as a sentence.


class LabelledText(NamedTuple):
    """Running text with its targets."""

    characters: Characters
    boundaries: Ints  # The `Boundary` after each character.
    edits: dict[int, Edit]  # The edits of multiword tokens, by the index of their character.


def sentence_pieces(sentences: Iterable[Sentence]) -> list[Pieces]:
    """Take the sentences apart. The gap after a sentence is `PARAGRAPH_SEPARATOR` if a paragraph ends there."""
    result: list[Pieces] = []
    for sentence in sentences:
        if result and starts_paragraph(sentence):
            result[-1] = _ended(result[-1], PARAGRAPH_SEPARATOR)
        pieces = []
        for _, form, gap, words in spaced_tokens(sentence):
            *parts, last = form.split() or [""]
            pieces += [Piece(part, " ", Boundary.INSIDE) for part in parts]
            forms = tuple(plain_form(word.form) for word in words) if len(words) > 1 and not parts else ()
            if VISIBLE.search(last):
                pieces.append(Piece(last, "\n" if "\n" in gap else " " * bool(gap), Boundary.TOKEN, forms))
        if pieces:
            result.append(_ended(pieces, pieces[-1].gap))
    return result


def labelled_text(sentences: Sequence[Pieces], rng: random.Random | None = None, shuffling: float = 0) -> LabelledText:
    """Write the sentences as one text. Without `rng`, it is exactly as the treebank has it.

    `shuffling` is the share of the stretches that exchange their sentences, which makes new pairs of neighbours.
    """
    pieces = list(_styled(_stretches(sentences, rng, shuffling), rng) if rng else itertools.chain(*sentences))
    characters = Characters.of("".join([piece.form + piece.gap for piece in pieces]))
    starts = np.cumsum([0, *(len(piece.form) + len(piece.gap) for piece in pieces)])
    bounds = np.searchsorted(characters.starts, starts)  # The index of each piece's first character.
    boundaries = np.full(len(characters), Boundary.INSIDE, np.int32)
    boundaries[bounds[1:] - 1] = [piece.boundary for piece in pieces]
    edits = {
        first + position: edit
        for piece, first in zip(pieces, bounds.tolist(), strict=False)
        if piece.words
        for position, edit in edits_of(plain(piece.form), piece.words).items()
    }
    return LabelledText(characters, boundaries, edits)


def _styled(stretches: Iterable[list[Pieces]], rng: random.Random) -> Iterator[Piece]:
    """Yield the pieces of all stretches, each in random styles."""
    for stretch in stretches:
        for style, rate in _STYLES:
            if rng.random() < rate:
                stretch = style(stretch, rng)
        if rng.random() < PARAGRAPH_RATE:
            stretch[-1] = _ended(stretch[-1], PARAGRAPH_SEPARATOR)
        yield from itertools.chain(*stretch)


def _stretches(sentences: Sequence[Pieces], rng: random.Random, shuffling: float) -> list[list[Pieces]]:
    """Cut the sentences into stretches, some of which then exchange their sentences at random."""
    stretches = []
    start = 0
    while start < len(sentences):
        stretches.append(list(sentences[start : start + rng.randint(1, MAX_STRETCH)]))
        start += len(stretches[-1])
    chosen = [stretch for stretch in stretches if rng.random() < shuffling]
    pool = list(itertools.chain(*chosen))
    rng.shuffle(pool)
    for stretch in chosen:
        stretch[:] = [pool.pop() for _ in stretch]
    return stretches


def _ended(pieces: Pieces, gap: str) -> Pieces:
    """Return the pieces as a sentence that this gap follows."""
    return [*pieces[:-1], pieces[-1]._replace(gap=gap, boundary=Boundary.SENTENCE)]


def _phrase(pieces: Pieces, longest: int, rng: random.Random) -> Pieces:
    """Return some consecutive tokens of a sentence, the first and the last of which are not punctuation."""
    starts = [0, *(index + 1 for index, piece in enumerate(pieces[:-1]) if piece.gap and piece.boundary)]
    start = rng.choice(starts)
    phrase = pieces[start : start + rng.randint(1, longest)]
    while phrase and not (phrase[-1].boundary and phrase[-1].form[0].isalnum()):
        phrase.pop()
    return phrase if phrase and phrase[0].form[0].isalnum() else []


def _capitalized(pieces: Pieces) -> Pieces:
    first = pieces[0]
    return [first._replace(form=first.form[0].upper() + first.form[1:]), *pieces[1:]]


def _unwrapped(stretch: list[Pieces], _: random.Random) -> list[Pieces]:
    """Replace line breaks by spaces. Some treebanks record one after every sentence, which would give its end away."""
    lines = [[piece._replace(gap=" ") if piece.gap == "\n" else piece for piece in pieces] for pieces in stretch]
    return _run_on(lines)


def _run_on(stretch: list[Pieces]) -> list[Pieces]:
    """Join the paragraphs that end in a full stop or the like.

    Some corpora make each sentence a paragraph. From those, the network would never learn to find a sentence's end.
    """
    result = []
    for pieces in stretch:
        form = pieces[-1].form
        if pieces[-1].gap == PARAGRAPH_SEPARATOR and TERMINAL.search(form):
            pieces = _ended(pieces, "" if ord(form[-1]) >= FIRST_UNSPACED else " ")
        result.append(pieces)
    return result


def _quoted(stretch: list[Pieces], _: random.Random) -> list[Pieces]:
    """Put the first sentence in quotes. Curly ones need no style, since the network sees them as straight."""
    first, *others = stretch
    quote = Piece('"', "", Boundary.TOKEN)
    quoted = [quote, *first[:-1], first[-1]._replace(gap="", boundary=Boundary.TOKEN), quote]
    return [_ended(quoted, first[-1].gap), *others] if first[-1].form in ".!?" else stretch


def _with_dashes(stretch: list[Pieces], rng: random.Random) -> list[Pieces]:
    """Turn some commas and spaced hyphens into dashes without spaces."""
    result = [list(pieces) for pieces in stretch]
    for pieces in result:
        for index, piece in enumerate(pieces[1:-1], 1):
            if piece.form in (",", "-", "--", "–") and piece.gap and rng.random() < 0.5:
                pieces[index - 1] = pieces[index - 1]._replace(gap="")
                pieces[index] = piece._replace(form="—", gap="")
    return result


def _with_insertions(stretch: list[Pieces], rng: random.Random) -> list[Pieces]:
    """Put an emoji or an address into each sentence, before its last word."""
    result = []
    for pieces in stretch:
        places = [index + 1 for index, piece in enumerate(pieces[:-1]) if piece.gap and piece.boundary]
        name, path = ("".join(rng.choices("abcdeilmnoprstuAB12-", k=rng.randint(3, 12))) for _ in range(2))
        addresses = [f"https://{name}.org/{path}.php?id=1", f"www.{name}.com/{path}", f"{path}@{name}.net"]
        form = rng.choice(rng.choice([EMOJI, addresses]))
        place = rng.choice(places or [0])
        result.append([*pieces[:place], Piece(form, " ", Boundary.TOKEN), *pieces[place:]])
    return result


def _in_capitals(stretch: list[Pieces], _: random.Random) -> list[Pieces]:
    return [[piece._replace(form=piece.form.upper()) for piece in pieces] for pieces in stretch]


def _one_to_a_line(stretch: list[Pieces], _: random.Random) -> list[Pieces]:
    return [_ended(pieces, "\n") for pieces in stretch]


def _hard_wrapped(stretch: list[Pieces], rng: random.Random) -> list[Pieces]:
    """Break the lines at a random width. In some texts it varies from line to line, as in those copied from a PDF."""
    width = rng.choice([rng.randint(15, 100), 72, 80])
    raggedness = rng.choice([0, 0, width // 8])
    result = [list(pieces) for pieces in stretch]
    room = width
    last_space = None  # The latest place in this line where it may be broken, with the room that was left there.
    for pieces in result:
        for index, piece in enumerate(pieces):
            room -= len(piece.form)
            if room < 0 and last_space:
                sentence, place, room_there = last_space
                sentence[place] = sentence[place]._replace(gap="\n")
                room += width - rng.randint(0, raggedness) - room_there
                last_space = None
            room -= len(piece.gap)
            if piece.gap not in ("", " "):
                room = width
                last_space = None
            elif piece.gap or ord(piece.form[-1]) >= FIRST_UNSPACED:
                last_space = pieces, index, room
    return result


def _with_list(stretch: list[Pieces], rng: random.Random) -> list[Pieces]:
    """Add a list, whose items are phrases of the stretch. Most lists have bullets, and follow a colon."""
    bullet = rng.choice([*BULLETS, *NUMBER_MARKS, ""])
    is_capitalized = not bullet or rng.random() < 0.5
    phrases = [phrase for _ in range(rng.randint(2, 6)) if (phrase := _phrase(rng.choice(stretch), 7, rng))]
    items = []
    for number, phrase in enumerate(phrases, 1):
        marker = [Piece(bullet, " ", Boundary.TOKEN)] if bullet else []
        if bullet in NUMBER_MARKS:  # Treebanks differ on whether "1." is one token, so that is left open.
            marker.insert(0, Piece(str(number), "", NO_TARGET))
        items.append(_ended(marker + (_capitalized(phrase) if is_capitalized else phrase), "\n"))
    *earlier, introduction = stretch
    if introduction[-1].form == "." and rng.random() < 0.7:
        introduction = [*introduction[:-1], Piece(":", "", Boundary.TOKEN)]
    return [*earlier, _ended(introduction, "\n"), *items]


def _with_heading(stretch: list[Pieces], rng: random.Random) -> list[Pieces]:
    """Start a new paragraph after the first sentence, with a phrase of the stretch as its heading."""
    first, *others = stretch
    phrase = _phrase(rng.choice(stretch), 8, rng)
    if not (phrase and others):
        return stretch
    return [_ended(first, rng.choice([PARAGRAPH_SEPARATOR, "\n"])), _ended(_capitalized(phrase), "\n"), *others]


# Each style is applied to this share of the stretches, in this order.
_STYLES: tuple[tuple[Callable[[list[Pieces], random.Random], list[Pieces]], float], ...] = (
    (_unwrapped, 0.6),
    (_quoted, 0.04),
    (_with_dashes, 0.04),
    (_with_insertions, 0.04),
    (_one_to_a_line, 0.04),
    (_with_list, 0.06),
    (_with_heading, 0.12),
    (_in_capitals, 0.03),
    (_hard_wrapped, 0.2),
)
