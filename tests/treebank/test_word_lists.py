from pathlib import Path

import pandas as pd
import pytest

from udpipe_future import InputError, Sentence, read
from udpipe_future.treebank.word_lists import sentences_of


@pytest.mark.parametrize(
    "texts",
    [
        ["The dog sleeps.", "A cat waits."],
        ["the dog sleeps", "a cat waits"],
        ["Hi", "Yes", "The dog sleeps."],
        ["Dogs bark.", "Cats wait."],
        ["狗在睡觉。", "猫在等。"],
        pd.Series(["The dog sleeps.", None], index=[5, 6]),
    ],
    ids=range(6),
)
def test_a_list_of_texts_is_refused(texts):
    with pytest.raises(InputError, match="`pipe`"):
        sentences_of(texts)


@pytest.mark.parametrize(
    "forms",
    [
        ["It", "cost", "12 500"],
        ["New York", "sleeps"],
        ["Apple Inc.", "grows"],
        ["Firma", "s. r. o."],
        ["Thành phố Hồ Chí Minh", "xinh đẹp"],
        ["sinh viên", "đại học"],
    ],
    ids=range(6),
)
def test_words_with_spaces_are_one_sentence(forms):
    for given in (forms, pd.Series(forms), iter(forms), [forms], Sentence.from_forms(forms)):
        assert [sentence.forms for sentence in sentences_of(given)] == [forms]


def test_no_vietnamese_sentence_is_taken_for_texts(treebank):
    for sentence in read(treebank("vi_vtb", "test")):
        assert len(sentences_of(sentence.forms)) == 1


def test_words_in_a_list_of_their_own_are_never_taken_for_texts():
    assert sentences_of([["The dog sleeps."]])[0].forms == ["The dog sleeps."]


@pytest.mark.parametrize(
    ("given", "named"),
    [
        (None, "None"),
        (float("nan"), "nan"),
        (pd.NA, "NAType"),
        (3, "int"),
        (b"The dog", "bytes"),
        (Path("a.txt"), "Path"),
        ({"text": "A dog"}, "dict"),
        (pd.DataFrame({"text": ["A dog"]}), "DataFrame"),
        ([["a"], None], "sentence 2 .* None"),
        (["a", None], "word 2 .* None"),
    ],
    ids=range(10),
)
def test_what_is_neither_words_nor_sentences_is_named(given, named):
    with pytest.raises(InputError, match=f"{named}$"):
        sentences_of(given)
