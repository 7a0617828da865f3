"""BERT's options `attention` and `blanks`, from the encoder to a model's output."""

import msgspec
import numpy as np
import pytest

import udpipe_future
from udpipe_future import InputError, read, sample
from udpipe_future.features.contextual.attention import TARGETS
from udpipe_future.features.contextual.embedder import forms_for
from udpipe_future.features.contextual.rows import split_attention
from udpipe_future.treebank.conllu import parse_conllu
from udpipe_future.treebank.sentence import Sentence

UNSPELLED = (
    "1-2\tdogs\t_\t_\t_\t_\t_\t_\t_\t_\n"
    "1\t_\tdog\tNOUN\t_\t_\t0\troot\t_\t_\n"
    "2\t_\ts\tPART\t_\t_\t1\tcase\t_\t_\n"
    "3\t_\t_\tSYM\t_\t_\t1\tdep\t_\t_\n\n"
)


def parts(embedder, sentences):
    record = embedder.record
    return [split_attention(rows, [record]) for rows in embedder.embed(sentences)]


def reference(folder, forms, layers):
    """Return transformers' attention as [words, attention_heads, words], with the start token on the diagonal."""
    import transformers

    encoded = transformers.AutoTokenizer.from_pretrained(folder)(forms, is_split_into_words=True, return_tensors="pt")
    model = transformers.AutoModel.from_pretrained(folder, attn_implementation="eager").requires_grad_(False)
    weights = model(encoded["input_ids"], output_attentions=True).attentions
    joined = np.concatenate([weights[layer - 1][0] for layer in layers])
    owns = [np.array(encoded.word_ids()) == number for number in range(len(forms))]
    given = [joined[:, own].mean(1) for own in owns]
    return np.array(
        [[row[:, 0] if a == b else row[:, own].sum(1) for b, own in enumerate(owns)] for a, row in enumerate(given)]
    ).transpose(0, 2, 1)


def test_a_row_has_the_vector_and_each_heads_strongest_targets(load, tiny_bert):
    sentences = [["Owls", "hunt", "at", "dusk", ",", "alone", "."], ["A"], ["mice", "hide"], ["a", "b", "c", "hides"]]
    found = parts(load(f"bert:{tiny_bert}@layers=1@attention=1,3"), sentences)
    plain = load(f"bert:{tiny_bert}@layers=1").embed(sentences)
    for forms, (vectors, attention), expected in zip(sentences, found, plain, strict=True):
        np.testing.assert_allclose(vectors, expected, atol=1e-4)
        whole = reference(tiny_bert, forms, [1, 3])
        targets = attention[:, :, 1].astype(int) + np.arange(len(forms))[:, None, None]
        strongest = np.sort(np.pad(whole, [(0, 0), (0, 0), (0, TARGETS)]))[..., ::-1][..., :TARGETS]
        np.testing.assert_allclose(attention[:, :, 0], strongest, atol=1e-4)
        kept = min(TARGETS, len(forms))
        np.testing.assert_allclose(np.take_along_axis(whole, targets, 2)[..., :kept], strongest[..., :kept], atol=1e-4)


def test_int8_attention_stays_close_and_ignores_its_batch(load, tiny_bert):
    import torch

    if not any("vnni" in name and present for name, present in torch.cpu.get_capabilities().items()):
        pytest.skip("needs a CPU with VNNI")
    sentences = [sentence.forms for sentence in read(sample.TEST)]
    text = f"bert:{tiny_bert}@layers=1@attention=2"
    embedder = load(text, "int8")
    for forms, together in zip(sentences, embedder.embed(sentences), strict=True):
        np.testing.assert_allclose(embedder.embed([forms])[0], together, atol=1e-5)
    vectors, attention = map(np.concatenate, zip(*parts(embedder, sentences), strict=True))
    exact_vectors, exact_attention = map(np.concatenate, zip(*parts(load(text), sentences), strict=True))
    assert 0 < np.abs(vectors - exact_vectors).mean() < 0.05
    assert np.abs(attention - exact_attention)[:, :, 0].mean() < 0.02


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_attention_ignores_its_batch_and_stays_within_a_long_sentence(load, tiny_bert, precision):
    embedder = load(f"bert:{tiny_bert}@attention=1-3", precision)
    sentences = [[str(number) for number in range(10, 100)], ["ab", "\u200b", "c"], ["a", "b", "c"], ["\u200b"]]
    for forms, together in zip(sentences, parts(embedder, sentences), strict=True):
        [(_, alone)] = parts(embedder, [forms])
        np.testing.assert_allclose(alone, together[1], atol=1e-5)
        targets = alone[:, :, 1] + np.arange(len(forms))[:, None, None]
        assert 0 <= targets.min() <= targets.max() < len(forms)
        assert alone[:, :, 0].any(axis=(1, 2)).tolist() == [form != "\u200b" for form in forms]


def test_unspelled_words_share_their_tokens_subwords(load, tiny_bert):
    [sentence] = parse_conllu(UNSPELLED)
    assert forms_for(sentence, {}) == ["_", "_", "_"]
    embedder = load(f"bert:{tiny_bert}@blanks=token")
    forms = forms_for(sentence, embedder.record.options)
    shared, whole, short = embedder.embed([forms, ["dogs", "_"], ["a", "", ""]])
    np.testing.assert_allclose([(3 * shared[0] + shared[1]) / 4, shared[2]], whole, atol=1e-5)
    assert not np.allclose(shared[0], shared[1])
    assert short.any(axis=1).tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("option", "message"),
    [("attention=0-2", "from 1 to 3"), ("attention=4", "from 1 to 3"), ("blanks=yes", "only token")],
)
def test_a_wrong_option_is_explained(load, tiny_bert, option, message):
    with pytest.raises(InputError, match=message):
        load(f"bert:{tiny_bert}@{option}")


def test_a_model_reads_both_from_a_cache_or_its_encoder_in_any_batch(cli, tiny, tiny_bert, tmp_path):
    embedder, model, file = f"bert:{tiny_bert}@attention=2@blanks=token", tmp_path / "m", tmp_path / "a.conllu"
    file.write_text(UNSPELLED + sample.TEST.read_text(encoding="utf-8"), encoding="utf-8")
    options = ["--contextual", embedder, "--contextual", f"bert:{tiny_bert}@layers=1", "--max_sentence_len", 4]
    assert cli("train", model, "--train", file, *options, *tiny).status == 0
    caches = [*udpipe_future.embed(embedder, file), *udpipe_future.embed(options[3], file, tmp_path / "plain.npz")]
    command = ["predict", model, file, "--confidence", "--cache", ",".join(map(str, caches))]
    nlp, sentences = udpipe_future.load(model), read(file)
    alone = "".join(nlp([sentence], confidence=True).conllu() for sentence in sentences)
    assert cli(*command).out == alone
    assert cli(*command[:4]).out == alone

    long = Sentence.from_forms([word.form for sentence in sentences for word in sentence.words])
    assert nlp([*sentences, long], confidence=True).conllu().startswith(alone)

    file.write_text(file.read_text(encoding="utf-8").replace("1-2\tdogs", "1-2\tcats"), encoding="utf-8")
    assert "sentence 1 has other words" in cli(*command).err


def test_a_record_with_more_heads_than_columns_is_refused(load, tiny_bert):
    with pytest.raises(ValueError, match="attention heads"):
        msgspec.structs.replace(load(f"bert:{tiny_bert}").record, attention_heads=4)
