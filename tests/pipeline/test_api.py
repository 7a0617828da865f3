import io
import itertools
import pickle
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import conllu
import pytest
import udapi
from hypothesis import given, settings
from hypothesis import strategies as st
from udtools import Validator

import udpipe_future
from udpipe_future import sample

TEXT = " The old farmer  found a map.\r\nThey laughed, but we waited.\n\n\nA bird sings.\n\n\n"


def columns(words):
    return [(word.form, word.lemma, word.upos, word.feats, word.head, word.deprel) for word in words]


def test_a_small_model_learns_its_training_data_and_survives_a_reload(nlp):
    gold = udpipe_future.read(sample.TRAIN)
    scores = udpipe_future.evaluate(gold, nlp([sentence.forms for sentence in gold]))
    assert min(scores[metric].f1 for metric in ("AllTags", "Lemmas", "LAS")) > 0.98


def test_python_equals_the_command_line_and_prints_nothing(cli, model, tmp_path, capsys):
    document = udpipe_future.load(model)(TEXT)
    assert capsys.readouterr() == ("", "")
    (tmp_path / "in.txt").write_bytes(TEXT.encode())
    assert cli("predict", model, tmp_path / "in.txt").out == document.conllu()
    assert (len(document), document.text()) == (3, TEXT)


def test_words_sentences_and_text_agree_and_inputs_are_not_changed(nlp):
    [expected] = nlp("A bird sings.")
    blank = expected.blanked()
    for each in (expected.forms, [expected.forms], blank, [blank]):
        assert columns(nlp(each)[0].words) == columns(expected.words)
    assert blank.words[0].head is None
    assert nlp("") == nlp(" \n") == nlp([]) == []


@pytest.mark.parametrize("given", [["a", ""], ["a\tb"], [[]], "a\ud800", [["a", 1]]], ids=range(5))
def test_input_that_conllu_cannot_hold_is_refused(nlp, given):
    with pytest.raises(udpipe_future.InputError):
        nlp(given)


def test_pipe_is_lazy(nlp):
    texts = iter(["The dog sleeps."] * 1000)
    assert next(nlp.pipe(texts, batch_words=20)) == nlp("The dog sleeps.")
    assert len(list(texts)) > 990


def test_threads_get_their_own_results(model):
    nlp, texts = udpipe_future.load(model), [sentence.comment("text") for sentence in udpipe_future.read(sample.TRAIN)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(nlp, texts)) == list(nlp.pipe(texts))


def test_jupyter_gets_a_tree_in_which_words_stay_text(nlp):
    page = ElementTree.fromstring(nlp(["<script>", "&"])._repr_html_())
    assert {"<script>", "&", "root"} <= {element.text for element in page.iter("{http://www.w3.org/2000/svg}text")}


def test_other_tools_accept_the_output(nlp, tmp_path):
    output = nlp(TEXT, confidence=True).conllu()
    (path := tmp_path / "out.conllu").write_text(output, encoding="utf-8")
    assert Validator(lang="en", level=2, output=io.StringIO()).validate_files([str(path)])
    assert [sentence.to_tree().token["form"] for sentence in conllu.parse(output)] == ["found", "laughed", "sings"]
    assert [tree.children[0].form for tree in udapi.Document(str(path)).trees] == ["found", "laughed", "sings"]


@pytest.mark.parametrize("tokenize", [True, False])
def test_spacy_gives_the_same_annotation(nlp, model, needs, tokenize):
    needs("spacy")
    import spacy

    pipeline = spacy.blank("en")
    if not tokenize:
        pipeline.add_pipe("sentencizer")
    pipeline.add_pipe("udpipe_future", config={"model": str(model), "tokenize": tokenize})
    [(doc, context), (empty, _)] = pipeline.pipe([(TEXT, "context"), ("", None)], as_tuples=True)
    assert (doc.text, context, len(empty)) == (TEXT, "context", 0)
    for span, sentence in zip(doc.sents, nlp(TEXT), strict=True):
        tokens = [token for token in span if not token.is_space]
        assert columns(sentence.words) == [
            (t.text, t.lemma_, t.pos_, str(t.morph) or "_", 0 if t.head == t else tokens.index(t.head) + 1, t.dep_)
            for t in tokens
        ]


forms = st.sampled_from(["The", "dog", "sleeps", "."]) | st.text(
    st.characters(codec="utf-8", exclude_characters="\t\n\r"), min_size=1
)


@settings(max_examples=25)
@given(st.lists(st.lists(forms, min_size=1, max_size=20), min_size=2, max_size=20))
def test_any_sentence_ignores_any_batch(nlp, sentences):
    for together, words in zip(nlp(sentences, confidence=True), sentences, strict=True):
        [alone] = nlp([words], confidence=True)
        assert alone.words == together.words
        assert alone.words[0].confidence == pytest.approx(together.words[0].confidence, abs=1e-4)


def test_annotation_in_the_input_has_no_effect(nlp):
    [sentence] = wrong = udpipe_future.read(sample.TEST)[:1]
    for word in sentence.words:
        word.lemma, word.upos, word.xpos, word.feats, word.head, word.deprel = "x", "X", "x", "X=Y", word.id - 1, "dep"
    assert nlp(wrong) == nlp([sentence.blanked()])


@pytest.mark.parametrize("missing", [None, float("nan")])
def test_a_missing_text_in_a_pipe_is_refused(nlp, missing):
    with pytest.raises(udpipe_future.InputError, match=r"None|nan"):
        list(nlp.pipe(["The dog sleeps.", missing]))


def test_a_list_of_texts_is_not_taken_for_a_sentence(nlp):
    with pytest.raises(udpipe_future.InputError, match="pipe"):
        nlp(["The dog sleeps.", "A cat waits."])
    assert nlp(["It", "cost", "12 500"])[0].forms == ["It", "cost", "12 500"]


@pytest.mark.parametrize("options", [{"decoding": "greedy"}, {"confidence": "very"}, {"confidense": True}], ids=str)
def test_a_wrong_option_is_named(nlp, options):
    with pytest.raises(udpipe_future.InputError, match=next(iter(options))):
        nlp("A bird sings.", **options)


def test_a_pipeline_can_be_pickled(nlp):
    expected = nlp(TEXT)
    assert pickle.loads(pickle.dumps(nlp))(TEXT) == expected


def test_an_ensemble_of_one_model_twice_equals_that_model(model, nlp):
    assert udpipe_future.load(model, ensemble=model)(TEXT) == nlp(TEXT)


def test_a_stream_holds_only_a_few_chunks(nlp):
    read = 0

    def endless():
        nonlocal read
        while True:
            read += 1
            yield ["The", "dog", "sleeps", "."]

    for done, _ in enumerate(itertools.islice(nlp.pipe(endless(), batch_words=2000), 2000)):
        assert read - done <= 1000
