"""Encoders of other architectures than BERT's, and with other tokenizers, all tiny and with random weights."""

import string

import numpy as np
import pytest

from udpipe_future import read, sample

SENTENCES = [["Owls", "hunt", "."], ["A"], ["mice", "hide", "!"]]
SIZES = {"vocab_size": 120, "hidden_size": 24, "num_hidden_layers": 3, "num_attention_heads": 2}
T5_SIZES = {"d_kv": 12, "d_ff": 32, "num_decoder_layers": 1}
OWN_SIZES = {
    "DistilBert": {"hidden_dim": 32},
    "Longformer": {"attention_window": 8},
    "ModernBert": {"bos_token_id": 2, "eos_token_id": 3, "cls_token_id": 2, "sep_token_id": 3},
    "T5": T5_SIZES,
    "XLNet": {"d_model": 24, "n_head": 2, "d_head": 12, "d_inner": 32},
}


@pytest.fixture
def transformers(tiny_bert):
    import transformers

    return transformers


@pytest.fixture
def tokenizer(transformers, tiny_bert):
    return transformers.AutoTokenizer.from_pretrained(tiny_bert)


@pytest.fixture
def make_model(transformers):
    def make(kind, model_class=None, **more):
        values = SIZES | {"intermediate_size": 32, "pad_token_id": 0, "initializer_range": 0.5}
        config = getattr(transformers, f"{kind}Config")(**values | OWN_SIZES.get(kind, {}) | more)
        return getattr(transformers, model_class or f"{kind}Model")(config).eval().requires_grad_(False)

    return make


def word_means(tokenizer, forms, states_of):
    """Average over each word the states [subwords, dim] that `states_of` computes for a whole sentence."""
    encoded = tokenizer(forms, is_split_into_words=True, return_tensors="pt")
    states = np.asarray(states_of(encoded["input_ids"]))
    return np.array([states[np.array(encoded.word_ids()) == number].mean(axis=0) for number in range(len(forms))])


def assert_vectors(embedder, tokenizer, states_of):
    for forms, vectors in zip(SENTENCES, embedder.embed(SENTENCES), strict=True):
        np.testing.assert_allclose(vectors, word_means(tokenizer, forms, states_of), atol=2e-4)


@pytest.mark.parametrize("kind", ["Bert", "Roberta", "Electra", "DistilBert", "Longformer", "XLNet"])
@pytest.mark.parametrize(("text", "layers"), [("", [0, 1, 2, 3]), ("@layers=1-2", [1, 2]), ("@layers=2,0", [0, 2])])
def test_any_architecture_and_layers_equal_transformers(load, make_model, tokenizer, tmp_path, kind, text, layers):
    model = make_model(kind)
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)

    def states_of(ids):
        states = model(ids, output_hidden_states=True).hidden_states
        return np.mean([states[layer][0] for layer in layers], axis=0)

    assert_vectors(load(f"bert:{tmp_path}{text}"), tokenizer, states_of)


@pytest.mark.parametrize(("kind", "final_norm"), [("ModernBert", "final_norm"), ("RobertaPreLayerNorm", "LayerNorm")])
def test_the_top_layer_is_taken_before_the_final_norm(load, make_model, tokenizer, tmp_path, kind, final_norm):
    import torch

    model = make_model(kind)
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    setattr(model, final_norm, torch.nn.Identity())
    assert_vectors(load(f"bert:{tmp_path}@layers=3"), tokenizer, lambda ids: model(ids).last_hidden_state[0])


@pytest.mark.parametrize("model_class", ["T5Model", "T5EncoderModel"])
def test_t5_works_with_or_without_its_decoder(load, make_model, tokenizer, tmp_path, model_class):
    model = make_model("T5", model_class)
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    assert_vectors(load(f"bert:{tmp_path}@layers=3"), tokenizer, lambda ids: model.encoder(ids).last_hidden_state[0])


@pytest.mark.parametrize(("kind", "file"), [("DebertaV2", "spm.model"), ("XLNet", "spiece.model")])
def test_a_sentencepiece_model_is_enough_of_a_tokenizer(load, make_model, transformers, tmp_path, kind, file):
    import sentencepiece

    special = ["[CLS]", "[SEP]", "[PAD]", "[MASK]", "[UNK]", "<cls>", "<sep>", "<pad>", "<mask>", "<eop>", "<eod>"]
    texts = [string.printable, *(sentence.comment("text") for sentence in read(sample.TRAIN))]
    with (tmp_path / file).open("wb") as stream:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(texts), model_writer=stream, vocab_size=120, control_symbols=special, minloglevel=2
        )
    model = make_model(kind)
    model.save_pretrained(tmp_path)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    assert_vectors(load(f"bert:{tmp_path}@layers=3"), tokenizer, lambda ids: model(ids).last_hidden_state[0])
