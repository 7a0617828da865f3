"""Training our tokenizer's network, with the optimizer, the loss and the schedule that train the parser.

This module loads TensorFlow. `data.py` prepares the text, and a cache holds the encoder's vectors for it.
"""

import dataclasses
from collections.abc import Collection, Iterator, Mapping, Sequence

import keras
import numpy as np

from udpipe_future.features.arrays import Arrays
from udpipe_future.features.batches import NO_TARGET
from udpipe_future.features.contextual.cache import Cache
from udpipe_future.features.inventory import UNKNOWN_VARIANT
from udpipe_future.features.text.batches import tokenizer_inputs
from udpipe_future.features.text.expansions import KEEP, Edit
from udpipe_future.features.text.ngrams import GENERAL_FEATURES
from udpipe_future.features.text.windows import rows_of
from udpipe_future.network.backend import Placement, placed
from udpipe_future.network.export import export_tokenizer
from udpipe_future.network.matmul import MatMul
from udpipe_future.network.network import variables_by_name
from udpipe_future.network.tokenizer import build_tokenizer
from udpipe_future.network.tokenizer_config import BOUNDARIES, EDITS, TokenizerSizes
from udpipe_future.pipeline.tokenizer_model import TokenizerModel
from udpipe_future.support.progress import Progress
from udpipe_future.training.callbacks import FollowSchedule
from udpipe_future.training.config import TrainingConfig
from udpipe_future.training.fit import as_dataset, compile_model
from udpipe_future.training.schedule import Schedule
from udpipe_future.training.tokenization.data import WrittenText

UNKNOWN_NGRAM = 0
# With an encoder, this share of the windows loses all its longer n-grams. Otherwise the network would learn the
# training words by heart, and would not learn what the encoder says about new ones.
WINDOW_DROPOUT = 0.4
CHARACTER_DROPOUT = 0.1  # This teaches the network what to do with a character that it has never seen.


def fit_tokenizer(
    model: TokenizerModel,
    texts: Sequence[WrittenText],
    caches: Sequence[Sequence[Cache]],
    config: TrainingConfig,
    schedule: Schedule,
    placement: Placement,
    progress: Progress,
) -> TokenizerModel:
    """Return the model with trained weights and its graph. If it has weights, the training starts from them.

    `caches` has, for each encoder, a cache of each text, with the subwords of each window.
    """
    subword_dims = tuple(own[0].record.dim - 1 for own in caches)
    sizes = TokenizerSizes(len(model.ngrams), len(model.variants), len(model.edits), subword_dims)
    keras.utils.set_random_seed(config.seed)
    with placed(placement):
        network = build_tokenizer(model.config, sizes, MatMul(placement.products, placement.onednn))
        variables = variables_by_name(network)
        for name, value in model.weights.items():
            variables[name].assign(value.astype(np.float32))
        compile_model(network, config, schedule.rate(0), dict.fromkeys(network.output, 1.0))
        network.fit(
            as_dataset(network, lambda: _batches(model, texts, caches, config, network.input)),
            steps_per_epoch=schedule.steps,
            callbacks=[FollowSchedule(schedule, 0, progress, "the tokenizer's batches")],
            shuffle=False,
            verbose=0,
        )
    weights = {name: variable.numpy().astype(np.float16) for name, variable in variables.items()}
    return dataclasses.replace(model, weights=weights, graph=export_tokenizer(model.config, sizes))


def _batches(
    model: TokenizerModel,
    texts: Sequence[WrittenText],
    caches: Sequence[Sequence[Cache]],
    config: TrainingConfig,
    input_names: Collection[str],
) -> Iterator[tuple[Arrays, Arrays]]:
    """Yield batches of random windows without end, each as the network's inputs and its targets."""
    rng = np.random.default_rng(config.seed)
    edit_ids = {edit: number for number, edit in enumerate(model.edits)}
    tables = [_table(model, text, edit_ids) for text in texts]
    variants = {variant: number for number, variant in enumerate(model.variants)}
    places = [(number, index) for number, text in enumerate(texts) for index in range(len(text.windows))]
    hiding_rates = np.full(texts[0].hashes.shape[1], config.word_dropout)
    hiding_rates[:GENERAL_FEATURES] = 0, CHARACTER_DROPOUT
    while True:
        order = rng.permutation(len(places))
        for batch in np.array_split(order, max(len(order) // config.batch_size, 1)):
            chosen = [places[index] for index in batch]
            windows = [texts[number].windows[index] for number, index in chosen]
            lengths, _, is_core = rows_of(windows)
            rows = np.concatenate(
                [tables[number][each.start : each.end] for (number, _), each in zip(chosen, windows, strict=True)]
            )
            is_hidden = rng.random(rows[:, 2:].shape, np.float32) < hiding_rates
            if caches:
                is_hidden[np.repeat(rng.random(len(chosen)) < WINDOW_DROPOUT, lengths), GENERAL_FEATURES:] = True
            ngram_ids = np.where(is_hidden, UNKNOWN_NGRAM, rows[:, 2:])
            variant_ids = np.array([variants[texts[number].variant] for number, _ in chosen])
            if config.variant_dropout:
                variant_ids[rng.random(len(chosen)) < config.variant_dropout] = variants[UNKNOWN_VARIANT]
            subwords = [[own[number][index] for number, index in chosen] for own in caches]
            targets = np.tile(np.where(is_core[:, None], rows[:, :2], NO_TARGET), (model.config.members, 1))
            inputs = tokenizer_inputs(ngram_ids, lengths, variant_ids, subwords)
            yield {name: inputs[name] for name in input_names}, {BOUNDARIES: targets[:, 0], EDITS: targets[:, 1]}


def _table(model: TokenizerModel, text: WrittenText, edit_ids: Mapping[Edit, int]) -> np.ndarray:
    """Return a row for each character of the text, with its boundary, its edit, and then the ids of its n-grams."""
    edits = np.full(len(text.hashes), edit_ids[KEEP], np.int32)
    edits[list(text.labelled.edits)] = [edit_ids.get(edit, NO_TARGET) for edit in text.labelled.edits.values()]
    return np.column_stack([text.labelled.boundaries, edits, model.ngrams.ids(text.hashes)])
