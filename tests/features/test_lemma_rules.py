import pytest
from hypothesis import given
from hypothesis import strategies as st

from udpipe_future.features.lemma_rules import copying_helps, encode, parse

words = st.text("abAB+-→¦;é1", min_size=1, max_size=8)


def test_rules_equal_the_originals(shared):
    paths = list(shared.glob("golden/lemma-rules/*.tsv"))
    assert len(paths) == 5
    for path in paths:
        for line in path.read_text(encoding="utf-8").split("\n")[1:-1]:
            form, lemma, *rules = line.split("\t")
            assert [encode(form, lemma, False), encode(form, lemma, True)] == rules


@given(words, words, st.booleans())
def test_a_rule_gives_its_lemma_back(form, lemma, allow_copy):
    rule = parse(encode(form, lemma, allow_copy))
    assert rule.fits(form)
    assert rule.apply(form) == lemma


@pytest.mark.parametrize(
    ("rule", "form", "lemma"), [("↓0;d¦---+y", "a", "y"), ("↓0;d¦---+y", "ab", "ay"), ("↑0¦↓1;d→→→¦", "AB", "Ab")]
)
def test_a_rule_that_does_not_fit_acts_as_in_the_original(rule, form, lemma):
    assert not parse(rule).fits(form)
    assert parse(rule).apply(form) == lemma


def test_a_reserved_class_is_no_rule():
    assert parse("<unk>") is None


def test_copying_is_used_only_where_it_saves_rules():
    assert copying_helps([("männer", "mann"), ("länder", "land")])
    assert not copying_helps([("cats", "cat"), ("dogs", "dog")])


def test_the_longest_words_get_rules_without_being_aligned():
    form = "a" * 2500 + "b" * 2500
    assert encode(form, form, True) == "↓0;d¦"
    assert encode(form, form[::-1], True) == f"↓0;a{form[::-1]}"


@pytest.mark.parametrize("casing", ["↑0↓0", "↑" + "1" * 5000], ids=["unseparated", "endless"])
def test_a_malformed_casing_is_no_rule(casing):
    assert parse(f"{casing};d¦") is None
