"""The embedder `flair`, and training its language models."""

import itertools
import types

import numpy as np
import pytest
from udpipe_future.embeddings.flair.embedder import model_names

from udpipe_future import InputError, read, sample


def test_vectors_equal_flairs_own(load, tiny_flair):
    from flair.data import Sentence
    from flair.embeddings import FlairEmbeddings, StackedEmbeddings

    sentences = [sentence.forms for sentence in read(sample.TEST)] + [["New York", "żubr"] * 100]
    stack = StackedEmbeddings([FlairEmbeddings(str(tiny_flair / f"{name}.pt")) for name in ("forward", "backward")])
    for forms, vectors in zip(sentences, load(f"flair:{tiny_flair}").embed(sentences), strict=True):
        stack.embed(sentence := Sentence(forms))
        np.testing.assert_allclose(vectors, [token.embedding.cpu().numpy() for token in sentence], atol=1e-6)


def test_the_papers_languages_name_models_that_flair_publishes(tiny_flair):
    from flair.embeddings import FlairEmbeddings

    published = FlairEmbeddings(str(tiny_flair / "forward.pt")).PRETRAINED_MODEL_ARCHIVE_MAP
    for language in ("bg", "cs", "de", "en", "fr", "nl", "pl", "pt", "sl", "sv"):
        oldest, newest = model_names(language, True), model_names(language, False)
        assert {*oldest, *newest} <= published.keys()
        assert (oldest != newest) == (language in ("bg", "cs", "nl", "sl", "sv"))
    assert model_names("bg", True) == ["bg-forward-fast", "bg-backward-fast"]


def test_a_failed_download_names_the_model_and_the_way_out(load, tiny_flair, monkeypatch):
    def offline(*_, **__):
        raise OSError("no network")

    monkeypatch.setattr("flair.embeddings.token.cached_path", offline)
    with pytest.raises(InputError, match=r"(?s)cs-forward.*no network.*flair:FORWARD"):
        load("flair:cs")


def test_models_are_trained_from_text_with_one_command(load, cli, needs, tmp_path):
    needs("flair")
    options = ["--tokenizer", "none", "--hidden-size", 8, "--epochs", 1, "--sequence-length", 20]
    result = cli("vectors", "train-flair", sample.TRAIN, "-o", tmp_path / "lm", *options)
    assert result.status == 0, result.err
    assert result.out == ""
    assert sorted(path.name for path in (tmp_path / "lm").iterdir()) == ["backward.pt", "forward.pt"]
    ending_one_way, ending_another = load(f"flair:{tmp_path / 'lm'}").embed([["a", "dog"], ["a", "cat"]])
    assert np.isclose(ending_one_way[0], ending_another[0], rtol=0, atol=1e-7)[:8].all()
    assert not np.array_equal(ending_one_way[0, 8:], ending_another[0, 8:])


def test_ctrl_c_leaves_no_half_trained_model_and_a_gpu_allows_the_cpu(cli, tiny_flair, tmp_path, monkeypatch):
    import torch
    from flair.trainers import language_model_trainer

    steps, clip = itertools.count(), torch.nn.utils.clip_grad_norm_

    def interrupted(*arguments):
        if next(steps) == 3:
            raise KeyboardInterrupt
        return clip(*arguments)

    monkeypatch.setattr(torch.nn.utils, "clip_grad_norm_", interrupted)
    monkeypatch.setattr(language_model_trainer, "cuda", types.SimpleNamespace(is_available=lambda: True))
    options = ["--tokenizer", "none", "--hidden-size", 8, "--epochs", 2, "--sequence-length", 20]
    assert cli("vectors", "train-flair", sample.TRAIN, "-o", tmp_path / "lm", *options).status == 130
    assert list((tmp_path / "lm").iterdir()) == []
