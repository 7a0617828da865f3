"""The embedder `bert`, from the paper's encoder to a model that reads its vectors."""

import json
import logging
import shutil

import numpy as np
import pytest
from udpipe_future.embeddings.bert import embedder as bert

import udpipe_future
from udpipe_future import InputError, read, sample


def test_the_papers_bert_equals_wembedding_services(load, shared, needs):
    needs("torch", "transformers")
    sentences = json.loads((shared / "golden/bert/sentences.json").read_bytes())
    with np.load(shared / "golden/bert/vectors.npz") as golden:
        expected = np.concatenate(list(golden.values()))
    np.testing.assert_allclose(
        np.concatenate(load("bert", precision="auto", faithful=True).embed(sentences)), expected, rtol=0, atol=3e-5
    )
    reduced = load("bert", precision="bfloat16", faithful=True)
    together = np.concatenate(reduced.embed(sentences))
    assert 1e-4 < np.abs(together - expected).max() < 0.1
    np.testing.assert_allclose(together, np.concatenate([reduced.embed([each])[0] for each in sentences]), atol=1e-6)


def test_windows_are_disjoint_as_in_the_original_or_overlap(load, tiny_bert):
    forms = [str(number) for number in range(10, 100)]  # Two subwords each, so 31 fill a window.
    disjoint, overlapping = (load(f"bert:{tiny_bert}", faithful=faithful) for faithful in (True, False))
    parts = np.concatenate(disjoint.embed([forms[:31], forms[31:62], forms[62:]]))
    np.testing.assert_allclose(disjoint.embed([forms])[0], parts, atol=1e-5)
    [vectors], [first, second] = overlapping.embed([forms]), overlapping.embed([forms[:31], forms[16:47]])
    np.testing.assert_allclose(vectors[:39], np.concatenate([first[:23], second[7:23]]), atol=1e-5)
    assert disjoint.record.identity != overlapping.record.identity


def test_a_word_without_subwords_shifts_nothing_and_special_tokens_are_text(load, tiny_bert):
    plain, gap, special, spelled = load(f"bert:{tiny_bert}").embed(
        [["red", "fox"], ["red", "\u200b", "fox"], ["[SEP]"], ["[sep]"]]
    )
    np.testing.assert_allclose(gap, [plain[0], 0 * plain[0], plain[1]], atol=1e-5)
    np.testing.assert_allclose(special, spelled, atol=1e-5)


def test_an_unknown_script_is_warned_of(load, tiny_bert, caplog):
    logging.getLogger("udpipe_future").propagate = True
    embedder = load(f"bert:{tiny_bert}")
    embedder.embed([["known"] * 50])
    assert "unknown" not in caplog.text
    embedder.embed([["ᚠᚢ"] * 50])
    assert "100% of the subwords are unknown" in caplog.text


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("en_ewt-ud-dev", "base-uncased"),
        ("ja_gsd-ud-dev", "chinese"),
        ("hu_szeged-ud-dev", "multilingual"),
        ("en_notes", "multilingual"),
    ],
)
def test_bert_alone_is_the_papers_model_for_the_language(cli, tiny_bert, tmp_path, monkeypatch, name, model):
    asked = []
    monkeypatch.setattr(bert, "locate", lambda name, *_: asked.append(name) or tiny_bert)
    result = cli("embed", "bert", shutil.copy(sample.TEST, tmp_path / f"{name}.conllu"))
    assert result.status == 0, result.err
    assert model in asked[0]
    assert f"bert is {asked[0]}" in result.err


@pytest.mark.parametrize(
    ("suffix", "message"), [("@layers=2-9", "to 3"), ("@layer=1", "no option"), ("/missing", "bert:FOLDER")]
)
def test_a_wrong_embedder_is_explained(load, tiny_bert, suffix, message):
    with pytest.raises(InputError, match=message):
        load(f"bert:{tiny_bert}{suffix}")


def test_embed_takes_many_files_and_spares_other_caches(cli, tiny_bert, tmp_path):
    command = ["embed", f"bert:{tiny_bert}", sample.TRAIN, sample.TEST, "-o", tmp_path]
    assert cli(*command).err.count("Embedding with") == 1
    assert cli(*command).err.count("up to date") == 2
    cache = tmp_path / f"{sample.TEST.name}.npz"
    assert "sentences: 20\n" in cli("cache", "show", cache, sample.TEST).out
    assert cli("cache", "show", cache, sample.TRAIN).status == 1
    with pytest.raises(InputError, match="overwrite"):
        udpipe_future.embed(f"bert:{tiny_bert}@layers=1", sample.TEST, cache)


def test_a_model_finds_its_embedder_and_refuses_other_vectors(cli, tiny, tiny_bert, tmp_path):
    original, model = shutil.copytree(tiny_bert, tmp_path / "bert"), tmp_path / "m"
    assert cli("train", model, "--train", sample.TRAIN, "--contextual", f"bert:{original}", *tiny).status == 0
    expected = cli("predict", model, sample.TEST, "--confidence").out
    assert udpipe_future.load(model)(read(sample.TEST), confidence=True).conllu() == expected
    for name, options in {"right": "", "wrong": "@layers=1"}.items():
        [path] = udpipe_future.embed(f"bert:{original}{options}", sample.TEST, tmp_path / f"{name}.npz")
        with np.load(path) as archive:
            np.savez(tmp_path / f"bare-{name}.npz", *archive.values())

    def predict(*options, file=sample.TEST):
        return cli("predict", model, file, "--confidence", *options)

    assert predict("--cache", tmp_path / "right.npz").out == expected
    assert predict("--cache", tmp_path / "bare-right.npz").out == expected
    err = predict("--cache", tmp_path / "wrong.npz").err
    assert "layers=1@" in err
    assert "layers=0-3@" in err
    assert "another file or embedder" in predict("--cache", tmp_path / "bare-wrong.npz").err
    assert "other words" in predict("--cache", tmp_path / "right.npz", file=sample.TRAIN).err
    train = ["train", tmp_path / "n", "--train", sample.TEST, "--contextual", f"bert:{original}", "--train-cache"]
    assert "--contextual has bert:" in cli(*train, tmp_path / "wrong.npz").err
    assert "another file or embedder" in cli(*train, tmp_path / "bare-wrong.npz").err
    shutil.rmtree(original)
    assert predict().status == 1
    assert predict("--contextual", f"bert:{tiny_bert}").out == expected


def test_int8_stays_close_and_ignores_its_batch(load, shared, needs):
    needs("torch", "transformers")

    sentences = json.loads((shared / "golden/bert/sentences.json").read_bytes())
    embedder = load("bert", precision="int8")
    [alone], together = embedder.embed(sentences[3:4]), embedder.embed(sentences)
    np.testing.assert_allclose(alone, together[3], atol=1e-5)
    ours, exact = np.concatenate(together), np.concatenate([*np.load(shared / "golden/bert/vectors.npz").values()])
    assert ((ours * exact).sum(1) / np.linalg.norm(ours, axis=1) / np.linalg.norm(exact, axis=1)).mean() > 0.999


def test_a_full_gpu_is_reported_as_a_lack_of_memory(load, tiny_bert, monkeypatch):
    import torch

    def full(*_, **__):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(torch, "cat", full)
    with pytest.raises(MemoryError, match="on the GPU"):
        load(f"bert:{tiny_bert}").embed([["a"]])


@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_the_encoder_runs_without_the_private_operations_of_torch(load, tiny_bert, monkeypatch, precision):
    import torch
    from udpipe_future.embeddings.bert import dense

    expected = load(f"bert:{tiny_bert}").embed([["Owls", "hunt"]])
    monkeypatch.setattr(dense, "_works", dense._works.__wrapped__)  # It must not remember this test's answers.
    monkeypatch.setattr(torch.ops.mkldnn, "_linear_pointwise", None)
    monkeypatch.setattr(torch.ops.onednn, "qlinear_pointwise", None)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx_vnni": True})
    monkeypatch.setattr("udpipe_future.support.hardware.has_bfloat16", lambda: False)
    found = load(f"bert:{tiny_bert}", precision).embed([["Owls", "hunt"]])
    np.testing.assert_allclose(found, expected, atol=1e-5)
