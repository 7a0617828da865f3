"""`doc.noun_chunks` follows the UD trees that the spaCy component predicts."""

import shutil

import pytest

TEXT = "The dog sleeps in the garden.\nShe found a small key."


@pytest.fixture
def spacy(needs):
    needs("spacy")
    import spacy

    return spacy


@pytest.mark.parametrize("tokenize", [True, False])
@pytest.mark.parametrize("language", ["en", "hu", "xx"])
def test_noun_chunks_work_on_any_blank_language(spacy, model, language, tokenize):
    pipeline = spacy.blank(language)
    pipeline.add_pipe("sentencizer")
    pipeline.add_pipe("udpipe_future", config={"model": str(model), "tokenize": tokenize})
    doc = pipeline(TEXT)
    restored = spacy.tokens.Doc(pipeline.vocab).from_bytes(doc.to_bytes())
    for each in (doc, restored):
        assert [chunk.text for chunk in each.noun_chunks] == ["The dog", "the garden", "She", "a small key"]
    assert [chunk.text for chunk in list(doc.sents)[1].noun_chunks] == ["She", "a small key"]
    assert list(pipeline("").noun_chunks) == []


@pytest.mark.parametrize(
    ("tree", "expected"),
    [
        (
            "He/PRON/7/nsubj is/AUX/7/cop Ann/PROPN/7/nmod:poss 's/PART/3/case very/ADV/6/advmod old/ADJ/7/amod "
            "friend/NOUN/0/root from/ADP/10/case New/PROPN/10/compound York/PROPN/7/nmod ./PUNCT/7/punct",
            ["He", "Ann 's very old friend", "New York"],
        ),
        (
            "two/NUM/2/nummod cats/NOUN/0/root and/CCONJ/4/cc Ann/PROPN/2/conj Lee/PROPN/4/flat:name "
            "who/PRON/7/nsubj left/VERB/4/acl:relcl",
            ["two cats", "Ann Lee", "who"],
        ),
        (
            "dans/ADP/3/case la/DET/3/det maison/NOUN/0/root \n/SPACE/3/dep blanche/ADJ/3/amod \n/SPACE/5/dep",
            ["la maison \n blanche"],
        ),
        ("Velký/ADJ/4/amod jsem/AUX/3/aux viděl/VERB/0/root dům/NOUN/3/obj", ["dům"]),
    ],
    ids=["possessor", "conjuncts", "adjective after the noun", "non-projective"],
)
def test_a_noun_chunk_is_a_noun_with_its_own_modifiers(spacy, tree, expected):
    from udpipe_future.pipeline.spacy_component import noun_chunks

    words, tags, heads, relations = map(list, zip(*(word.split("/") for word in tree.split(" ")), strict=True))
    heads = [int(head) - 1 if int(head) else index for index, head in enumerate(heads)]
    doc = spacy.tokens.Doc(spacy.vocab.Vocab(), words, pos=tags, heads=heads, deps=relations)
    assert [doc[start:end].text for start, end, _ in noun_chunks(doc)] == expected


def test_a_saved_pipeline_carries_its_model(spacy, model, tmp_path):
    pipeline = spacy.blank("en")
    pipeline.add_pipe("udpipe_future", config={"model": str(shutil.copytree(model, tmp_path / "model"))})
    pipeline.to_disk(tmp_path / "saved")
    shutil.rmtree(tmp_path / "model")
    assert spacy.load(tmp_path / "saved")(TEXT).to_json() == pipeline(TEXT).to_json()
