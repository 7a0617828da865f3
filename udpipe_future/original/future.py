"""A checkpoint of UDPipe-Future as one of our models. Its vocabularies are rebuilt from the training file."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from udpipe_future.features.arrays import Arrays
from udpipe_future.features.contextual.embedder import EmbedderRecord
from udpipe_future.features.vocabulary import RESERVED, Vocabularies, Vocabulary
from udpipe_future.features.word_vectors import WordVectors
from udpipe_future.network.config import NetworkConfig
from udpipe_future.original.arguments import hyperparameters
from udpipe_future.original.weights import read_checkpoint
from udpipe_future.pipeline.model import Model, ModelConfig
from udpipe_future.support.errors import InputError
from udpipe_future.support.files import PathLike
from udpipe_future.support.hardware import Hardware
from udpipe_future.training.presets import PRESETS
from udpipe_future.treebank.conllu import read_conllu
from udpipe_future.treebank.sentence import Sentence

CHECKPOINT = "checkpoint-inference-last"


def future_model(
    prefix: Path, flags: Mapping[str, Any], train: PathLike, word_vectors: PathLike | None, hardware: Hardware,
    encoding: str = "utf-8",
) -> tuple[Model, list[Sentence]]:  # fmt: skip
    """The model, and its training sentences as it saw them."""
    preset = PRESETS["paper"].with_hyperparameters(hyperparameters(flags))
    length = preset.training.max_sentence_len
    sentences = [dataclasses.replace(s, words=s.words[:length], variant="") for s in read_conllu(train, encoding)]
    vectors = WordVectors.read_npz(word_vectors) if word_vectors else None
    weights = read_checkpoint(prefix, preset.network, hardware)
    vocabularies = _original_vocabularies(sentences)
    _require_sizes(vocabularies, weights, f"{train} is not the file that {prefix} was trained on")

    rest = _pretrained_width(weights, preset.network) - (vectors.dim if vectors else 0)
    if rest < 0 or (rest and not flags.get("elmo")):
        raise InputError(f"{prefix} was trained with other word vectors: their width differs by {abs(rest)}")
    config = ModelConfig(
        network=preset.network,
        contextual=(EmbedderRecord(dim=rest),) if rest else (),
        faithful=True,
        empty_lemmas=True,
    )
    model = Model(
        config=config,
        vocabularies=vocabularies,
        word_vectors=vectors,
        weights=weights,
        name=str(prefix),
        notice=f"Imported from the UDPipe-Future checkpoint {prefix.name}, whose terms still apply.\n",
    )
    return model, sentences


def _original_vocabularies(sentences: Sequence[Sentence]) -> Vocabularies:
    """The original does not normalize, and takes a value spelled like a reserved name for that name."""
    built = Vocabularies.build(sentences, normalize=str)

    def unreserved(values: Vocabulary) -> Vocabulary:
        return Vocabulary(value for value in values.real_values if value not in RESERVED)

    forms = unreserved(built.forms)
    classes = {name: unreserved(values) for name, values in built.classes.items()}
    return dataclasses.replace(built, forms=forms, characters=Vocabulary("".join(forms.real_values)), classes=classes)


def _require_sizes(vocabularies: Vocabularies, weights: Arrays, problem: str) -> None:
    expected = {"forms": ("word_embedding/embeddings", vocabularies.forms)}
    expected["characters"] = "character_embedding/embeddings", vocabularies.characters
    expected |= {f"{name} classes": (f"{name}_output/bias", values) for name, values in vocabularies.classes.items()}
    for what, (name, values) in expected.items():
        if name in weights and len(weights[name]) != len(values):
            raise InputError(f"{problem}: it gives {len(values)} {what}, and the checkpoint has {len(weights[name])}")


def _pretrained_width(weights: Arrays, config: NetworkConfig) -> int:
    """Of word vectors and contextual input together: what the first layer reads beyond the learned inputs."""
    characters = 2 * config.cle_dim
    learned = characters if config.we_dim == characters else characters + config.we_dim
    first_tag = next(iter(config.tag_names), "")
    readers = {
        "shared_rnn_0/forward/kernel": 0,
        "tagger_rnn_0/forward/kernel": 0,
        f"{first_tag}_hidden_0/kernel": 0,
        f"{first_tag}_output/kernel": characters if first_tag == "LEMMAS" else 0,
    }
    return next(len(weights[name]) - extra for name, extra in readers.items() if name in weights) - learned
