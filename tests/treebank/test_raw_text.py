import io
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from udpipe_future import evaluate, read
from udpipe_future.training import udpipe1_tokenizers
from udpipe_future.treebank import blocks, raw_text
from udpipe_future.treebank.conllu import format_conllu, parse_conllu
from udpipe_future.treebank.spacing import original_text
from udpipe_future.treebank.udpipe1_tokenizer import UDPipe1Tokenizer


@pytest.fixture(scope="module")
def tokenizer(shared):
    return UDPipe1Tokenizer((shared / "golden/udpipe2/model/mr_ufal.tokenizer").read_bytes(), "Marathi")


def split(text, tokenizer, **options):
    """Through CoNLL-U, so that only what is written down counts."""
    stream = io.StringIO(text, newline="")
    return parse_conllu(format_conllu(raw_text.split_text(iter(lambda: stream.readline(50), ""), tokenizer, **options)))


@given(st.text("ab.|\\ \t\r\n\0\x0c\x85\xa0\u2028\ufeff\u0301\u0958\u1100\u1161#", max_size=200), st.booleans())
def test_any_text_is_rebuilt_exactly(tokenizer, text, by_line):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "BLOCK_CHARACTERS", 60)
        assert original_text(split(f"{text}x{text}", tokenizer, by_line=by_line)) == f"{text}x{text}"


def test_control_characters_hide_no_word(tokenizer, shared):
    text = (shared / "cases/text-controls.txt").read_bytes().decode()
    forms = [form for sentence in split(text, tokenizer) for form in sentence.forms]
    assert "".join(forms) == "Firstpart.AfteraNUL.AfteraloneCR.Asecondparagraphgoeson."


def test_multiword_tokens_have_words_offsets_and_text(tokenizer, treebank):
    text = original_text(read(treebank("mr_ufal", "dev")))
    sentences = list(raw_text.split_text([text], tokenizer, offsets=True))
    assert any(sentence.multiword_tokens() for sentence in sentences)
    assert original_text(sentences) == text
    for form, words in (token for sentence in sentences for token in sentence.tokens()):
        assert text[slice(*words[0].span)] == form
    assert f"TokenRange=0:{sentences[0].words[0].span[1]}" in format_conllu(sentences[:1])


def test_decomposed_text_is_split_like_composed_text(shared, treebank):
    tokenizer = UDPipe1Tokenizer((shared / "golden/udpipe2/model/lt_hse.tokenizer").read_bytes(), "Lithuanian")
    text = original_text(read(treebank("lt_hse", "dev")))
    composed, decomposed = (
        [s.forms for s in split(unicodedata.normalize(form, text), tokenizer)] for form in ("NFC", "NFD")
    )
    assert composed == decomposed


@pytest.mark.parametrize("by_line", [False, True])
@pytest.mark.parametrize("unit", ["word ", "x"])
def test_endless_sentences_and_words_are_split_and_streamed(tokenizer, unit, by_line):
    pieces = iter([unit * 1000] * 1000)
    first = next(raw_text.split_text(pieces, tokenizer, by_line=by_line))
    assert parse_conllu(format_conllu([first]))
    assert len(list(pieces)) > 900


def test_a_language_without_spaces_is_learned(treebank, monkeypatch):
    monkeypatch.setattr(udpipe1_tokenizers, "MAX_EPOCHS", 1)
    sentences = read(treebank("zh_gsd", "dev"))
    tokenizer = UDPipe1Tokenizer(udpipe1_tokenizers.trained_tokenizer(sentences[50:]), "Chinese")
    scores = evaluate(sentences[:50], split(original_text(sentences[:50]), tokenizer))
    assert scores["Words"].f1 > 0.7
    assert scores["Sentences"].f1 > 0.9


@pytest.mark.parametrize(
    ("code", "marked"), [("fr_sequoia", True), ("mr_ufal", True), ("vi_vtb", False), ("zh_gsd", False)]
)
def test_languages_whose_spaces_do_not_mark_words_are_recognized(treebank, code, marked):
    assert udpipe1_tokenizers._spaces_mark_words(read(treebank(code, "dev"))) == marked


def test_several_texts_are_tokenized_together_and_numbered_apart(tokenizer, monkeypatch):
    texts = ["One here. Two here.\n\nThree.", "", " \n", "Four. "]
    alone = [list(raw_text.split_text(raw_text.pieces_of(text), tokenizer)) for text in texts]
    calls = []
    split_paragraphs = tokenizer.split
    monkeypatch.setattr(tokenizer, "split", lambda texts: calls.append(texts) or split_paragraphs(texts))
    together = list(raw_text.split_texts((raw_text.Text(raw_text.pieces_of(text)) for text in texts), tokenizer))
    assert together == [(index, sentence) for index, sentences in enumerate(alone) for sentence in sentences]
    assert [len(paragraphs) for paragraphs in calls] == [3]
