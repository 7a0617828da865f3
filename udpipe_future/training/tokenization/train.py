"""From annotated sentences to our trained tokenizer: the text, the encoder's caches, the vocabularies and the fitting.

A *corpus* is the sentences of one variant, that is, of one of the treebanks that share a model. The *initial*
tokenizer is that of a model that is being fine-tuned.
"""

import contextlib
import dataclasses
import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from udpipe_future.features.contextual.cache import Cache
from udpipe_future.features.contextual.embedder import EmbedderRequest
from udpipe_future.features.contextual.loading import EmbedderLoader
from udpipe_future.features.contextual.store import provide_caches
from udpipe_future.features.inventory import UNKNOWN_VARIANT
from udpipe_future.features.text.expansions import KEEP
from udpipe_future.features.text.ngrams import NgramVocabulary
from udpipe_future.network.backend import Placement
from udpipe_future.network.tokenizer_config import TokenizerConfig
from udpipe_future.pipeline.model import Model
from udpipe_future.pipeline.tokenizer_model import TokenizerModel
from udpipe_future.support.errors import InputError
from udpipe_future.support.hardware import Hardware
from udpipe_future.support.progress import Progress, silent
from udpipe_future.training.config import Stage
from udpipe_future.training.schedule import Schedule
from udpipe_future.training.tokenization.data import Corpus, TokenizerData, is_unspaced, write_corpora
from udpipe_future.training.tokenization.effort import effort_for

log = logging.getLogger(__name__)

MIN_NGRAM_COUNT = 0.5  # Even an n-gram that occurs once helps. Counts are not whole, as styles vary between copies.
MAX_EDITS = 250
MIN_STEPS = 300


@dataclass(frozen=True, kw_only=True)
class TokenizerTrainer:
    """The settings of a tokenizer's training, apart from its data."""

    hardware: Hardware
    placement: Placement
    seed: int
    config_with_encoder: TokenizerConfig  # Without an encoder, the network has the default settings.
    variant_dropout: float = 0.0  # The share of the windows that teach the variant for unknown text.
    copies: Sequence[str] = ()  # The local copies of encoders that the user has named.
    progress: Progress = silent

    def train(self, model: Model, corpora: Sequence[Corpus], parent: str) -> TokenizerModel:
        """Return one tokenizer for the variants of all the corpora.

        If the model already has a tokenizer of ours for the variant `parent`, the training starts from that.
        """
        requests = self._encoders(model)
        initial = model.tokenizers.get(parent)
        if not isinstance(initial, TokenizerModel) or bool(initial.config.encoders) != bool(requests):
            initial = None
        if initial:  # It goes on with its own encoders, even if the model has gained another.
            requests = {index: requests[index] for index in initial.config.encoders}
        elif not is_unspaced(corpora):
            # A second encoder gained 1.4 of word F1 on Chinese dev data, but nothing on Vietnamese and French.
            requests = dict(list(requests.items())[:1])
        effort = effort_for(len(corpora), bool(requests))
        config = (
            dataclasses.replace(self.config_with_encoder, encoders=tuple(requests)) if requests else TokenizerConfig()
        )
        if initial:
            config = initial.config
        data = write_corpora(corpora, config, effort, self.seed)
        tokenizer = self._untrained(config, data, initial, effort.max_ngrams)
        if initial:
            tokenizer = _with_weights_of(tokenizer, initial, parent)

        written = sum(len(text.hashes) for text in data.texts)
        windows = sum(len(text.windows) for text in data.texts)
        fitted_steps = round(effort.read_per_root * math.sqrt(data.corpus_characters) / effort.batch_characters)
        steps = min(max(fitted_steps, MIN_STEPS), effort.max_steps)
        schedule = Schedule([Stage(1, effort.training.fitted_rate)], steps, "cosine", effort.batch_characters)
        training = dataclasses.replace(
            effort.training,
            seed=self.seed,
            batch_size=math.ceil(effort.batch_characters * windows / written),
            variant_dropout=self.variant_dropout,
        )
        # This import loads TensorFlow, which must have been started first.
        from udpipe_future.training.tokenization.fit import fit_tokenizer

        with contextlib.ExitStack() as stack:
            caches = [self._caches(request, data, config, stack) for request in requests.values()]
            log.info("Training the tokenizer for %s batches", f"{steps:,}")
            return fit_tokenizer(tokenizer, data.texts, caches, training, schedule, self.placement, self.progress)

    def _encoders(self, model: Model) -> dict[int, EmbedderRequest]:
        """Choose the model's transformers, or else its first contextual input. Return their requests by index."""
        records = model.config.contextual
        if not records:
            return {}
        chosen = {index: record for index, record in enumerate(records) if record.kind == "bert"} or {0: records[0]}
        loader = EmbedderLoader(hardware=self.hardware, copies=self.copies, allow_unused=True, download=False)
        try:
            embedders = loader.load(list(chosen.values()), faithful=False, owner="The model")
        except InputError:  # The user has given caches, and the encoder that made them is not on this machine.
            log.warning("The tokenizer is trained without an encoder, which `contextual=` would give it")
            return {}
        return {index: embedder.request for index, embedder in zip(chosen, embedders, strict=True)}

    def _untrained(
        self, config: TokenizerConfig, data: TokenizerData, initial: TokenizerModel | None, max_ngrams: int
    ) -> TokenizerModel:
        """Number the n-grams, the edits and the variants. Those of the initial tokenizer keep their ids."""
        spaces_in_tokens = dict(data.spaces_in_tokens)
        if self.variant_dropout:
            spaces_in_tokens[UNKNOWN_VARIANT] = any(spaces_in_tokens.values())
        known_ngrams = initial.ngrams if initial else NgramVocabulary(np.zeros(0, np.int32))
        known_edits = initial.edits if initial else (KEEP,)
        frequent_edits = [edit for edit, _ in data.edit_counts.most_common(MAX_EDITS)]
        return TokenizerModel(
            config=config,
            spaces_in_tokens=spaces_in_tokens,
            edits=tuple(dict.fromkeys([*known_edits, *frequent_edits])),
            ngrams=known_ngrams.extended(data.ngram_counts, MIN_NGRAM_COUNT, max_ngrams),
        )

    def _caches(
        self, request: EmbedderRequest, data: TokenizerData, config: TokenizerConfig, stack: contextlib.ExitStack
    ) -> list[Cache]:
        """Return the encoder's subwords for each text, from the user's cache folder. `stack` keeps them open."""
        request = dataclasses.replace(request, subword_layers=config.encoder_layers)
        files = [
            (
                f"the tokenizer's text {number}",
                [text.labelled.characters.forms(window.start, window.end) for window in text.windows],
            )
            for number, text in enumerate(data.texts, 1)
        ]
        _, paths = stack.enter_context(provide_caches(request, files, self.hardware, self.progress))
        return [stack.enter_context(Cache(path)) for path in paths]


def _with_weights_of(model: TokenizerModel, initial: TokenizerModel, parent: str) -> TokenizerModel:
    """Give the model the initial tokenizer's weights, grown to its own vocabularies.

    A new n-gram starts as the unknown one, a new variant as `parent`, and a new edit with weights of zero.
    """
    weights = dict(initial.weights)
    ngrams = [*range(len(initial.ngrams)), *[0] * (len(model.ngrams) - len(initial.ngrams))]
    variants = [initial.variants.index(name if name in initial.variants else parent) for name in model.variants]
    added = len(model.edits) - len(initial.edits)
    for name, array in initial.weights.items():  # Each member of an ensemble has these layers.
        if "ngram_embedding" in name:
            weights[name] = array[ngrams]
        elif "variant_embedding" in name:
            weights[name] = array[variants]
        elif "edit_output" in name:
            weights[name] = np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, added)])
    return dataclasses.replace(model, weights=weights)
