"""Our own tokenizer. The tests of UDPipe 1's, and of streaming, are in tests/treebank."""

import csv
import dataclasses
import textwrap
import unicodedata

import numpy as np
import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

import udpipe_future
from udpipe_future import sample
from udpipe_future.features.text.characters import Characters
from udpipe_future.features.text.expansions import KEEP, SEPARATOR, Edit
from udpipe_future.pipeline.folder import load_model
from udpipe_future.pipeline.options import Options
from udpipe_future.pipeline.tokenizer import MAX_SENTENCE_WORDS, NeuralTokenizer
from udpipe_future.pipeline.tokenizer_model import TokenizerModel
from udpipe_future.support.errors import InputError
from udpipe_future.treebank import blocks, raw_text
from udpipe_future.treebank.conllu import format_conllu, parse_conllu
from udpipe_future.treebank.limits import MAX_FORM_CHARACTERS
from udpipe_future.treebank.spacing import original_text
from udpipe_future.treebank.typography import plain


@pytest.fixture(scope="module")
def tokenizer(nlp):
    return nlp.tokenizer(Options())


@pytest.fixture(scope="module")
def stored(model):
    return load_model(model).tokenizers[""]


def biased(stored, boundary):
    """A tokenizer whose network always chooses one boundary, so that only the fixed rules can choose another."""
    bias = np.eye(3, dtype=np.float16)[boundary] * 1000
    model = dataclasses.replace(stored, weights=stored.weights | {"member_0_boundary_output/bias": bias})
    return NeuralTokenizer(model, "", [], "biased")


def split(text, tokenizer, **options):
    """Through CoNLL-U, so that only what is written down counts."""
    return parse_conllu(format_conllu(raw_text.split_text(raw_text.pieces_of(text), tokenizer, **options)))


def shown(text, tokenizer):
    return "||".join("|".join(word.form for word in sentence.words) for sentence in split(text, tokenizer))


@pytest.mark.parametrize("width", [25, 40, 72, 10_000])
def test_unseen_text_is_split_rightly_however_it_is_wrapped(tokenizer, width):
    gold = udpipe_future.read(sample.TEST)
    text = textwrap.fill(gold.text(), width, break_on_hyphens=False)
    scores = udpipe_future.evaluate(gold, split(text, tokenizer))
    assert scores["Words"].f1 > 0.97
    assert scores["Sentences"].f1 > 0.9


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("Pack these things:\n- a warm coat\n- two maps\n- some bread", 4),
        ("Opening hours\nThe shop opens at nine.", 2),
        ("The old ferry crossed\r\nthe river. It was\r\nlate.", 2),
        ("The end\fA new page starts here.", 2),
        ("The end\u2029a new page starts here.", 2),
        ("THE DOGS WERE BARKING. WE CLOSED THE DOORS.", 2),
    ],
)
def test_layout_that_the_treebank_lacks_is_understood(tokenizer, text, right):
    assert len(split(text, tokenizer)) == right


@pytest.fixture(scope="module")
def cases(shared):
    """The awkward texts of each kind, with what they must give."""
    with (shared / "cases/real-text.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))

    def unescaped(text):
        return regex.sub(r"\\u(....)", lambda found: chr(int(found[1], 16)), text)

    return lambda *kinds: [(unescaped(row["text"]), unescaped(row["right"])) for row in rows if row["kind"] in kinds]


def test_typography_and_invisible_characters_change_no_annotation(nlp, cases):
    def annotation(text):
        return [
            [(plain(w.form), plain(w.lemma), w.upos, w.feats, w.head, w.deprel) for w in s.words] for s in nlp(text)
        ]

    assert len(cases("typography", "invisible")) >= 7
    for text, _ in cases("typography", "invisible"):
        assert annotation(text) == annotation(plain(text))
        assert nlp(text).text() == text


def test_a_model_of_a_tiny_treebank_splits_real_text(tokenizer, cases):
    chosen = cases("typography", "invisible", "emoji", "address")
    spelled_out = {text: right for text, right in chosen if "|" in right}
    assert len(spelled_out) >= 8
    assert {text: shown(text, tokenizer) for text in spelled_out} == spelled_out
    for text, right in chosen:
        if right.startswith(("one sentence", "two sentences")):
            assert len(split(text, tokenizer)) == (1 if right.startswith("one") else 2), text


def test_no_sentence_starts_with_a_closing_bracket_or_is_bare_punctuation(stored):
    assert shown("(a) b ! c\f?", biased(stored, 2)) == "(||a|)||b|!||c||?"


def test_an_invisible_character_stays_in_a_form_only_between_its_letters(tokenizer):
    assert shown("\u200eThe bak\u00ader\u200b sleeps.\u200f", tokenizer) == "The|bak\u00ader|sleeps|."


@pytest.mark.parametrize(
    "whole",
    ["👩\u200d🍳", "🇳🇴", "❤\ufe0f", "👍🏽", "1\ufe0f\u20e3", "https://a.example.org/b-c?d=7", "a.b+c@example.org"],
)
@pytest.mark.parametrize("boundary", [0, 1, 2])
def test_an_emoji_or_an_address_is_one_token_whatever_the_network_says(stored, whole, boundary):
    assert whole in shown(f"See ({whole}).", biased(stored, boundary)).split("|")


def test_no_grapheme_cluster_is_cut(stored):
    text = "कि्षत्रि e\u0301\u0328 \u1100\u1161\u11a8 می\u200cخواهم กำ"
    clusters = [cluster for cluster in regex.findall(r"\X", text) if cluster != " "]
    assert shown(text, biased(stored, 1)).split("|") == clusters


def test_endless_words_and_sentences_are_cut_at_the_limits(stored):
    sentences = split("x\u00ad" * 7000 + " a" * 1200, biased(stored, 0))
    assert max(len(sentence.words) for sentence in sentences) == MAX_SENTENCE_WORDS
    assert max(len(word.form) for sentence in sentences for word in sentence.words) <= MAX_FORM_CHARACTERS


ODD = [*"ab.|\\ \t\r\n\0\f\x85\xa0\u2029\ufeff\u200b\u00ad\u200d\u0301\u0958\u1100\u1161#😀İ", "\n\n", "www.a.b"]


@given(st.lists(st.sampled_from(ODD), max_size=100).map("".join), st.booleans())
def test_any_text_is_rebuilt_exactly(tokenizer, text, by_line):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "BLOCK_CHARACTERS", 60)
        assert original_text(split(f"{text}x{text}", tokenizer, by_line=by_line)) == f"{text}x{text}"


def test_a_paragraph_is_split_alike_whatever_surrounds_it(tokenizer):
    text = udpipe_future.read(sample.TEST).text()
    paragraphs = ["A list\n- one\n- two", text * 3, "", "x", "Short\nline", " \u200b ", text[::-1]]
    assert tokenizer.split(paragraphs) == [tokenizer.split([paragraph])[0] for paragraph in paragraphs]


def test_decomposed_text_is_split_like_composed_text(tokenizer):
    text = "The café’s naïve baker sleeps. É wakes."
    assert unicodedata.normalize("NFC", shown(unicodedata.normalize("NFD", text), tokenizer)) == shown(text, tokenizer)


def test_the_words_of_a_multiword_token_keep_its_apostrophe(stored):
    splitting = dataclasses.replace(stored, edits=(KEEP, Edit(0, SEPARATOR)))
    tokenizer = NeuralTokenizer(splitting, "", [], "splitting")
    words = tokenizer._words(Characters.of("don’t"), np.array([0]), np.array([4]), np.array([0, 1, 0, 0, 0]))
    assert words == [("do", "n’t")]


def test_its_file_keeps_everything(stored, tokenizer):
    copy = NeuralTokenizer(TokenizerModel.from_bytes(stored.to_bytes()), "", [], "copy")
    text = udpipe_future.read(sample.TEST).text()
    assert copy.split([text]) == tokenizer.split([text])


def test_weights_that_do_not_fit_the_graph_are_refused(stored):
    weights = stored.weights | {"member_0_edit_output/bias": np.zeros(99, np.float16)}
    with pytest.raises(InputError, match="member_0_edit_output/bias"):
        NeuralTokenizer(dataclasses.replace(stored, weights=weights), "", [], "odd")
