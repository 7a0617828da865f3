"""From training data to a model's folder: the vocabularies, the network, its calibration and its tokenizers.

*Gold* examples come from the treebank, and *silver* ones from text that another model has annotated (`silver.py`).
`work` is the subfolder of the model's folder that holds the checkpoints until the training ends. The calibration maps
the network's probabilities to the chance of being right. The *record* is the model's `training.json` (`record.py`).
"""

import dataclasses
import hashlib
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from udpipe_future.features.inventory import UNKNOWN_VARIANT
from udpipe_future.features.word_vectors import WordVectors
from udpipe_future.network import backend
from udpipe_future.network.config import NetworkConfig
from udpipe_future.pipeline.folder import (
    LOGS,
    TRAINING_RECORD,
    UNFINISHED,
    holds_model,
    remove_logs,
    save_model,
    writing_model,
)
from udpipe_future.pipeline.model import Model, ModelConfig
from udpipe_future.pipeline.pipeline import Pipeline
from udpipe_future.pipeline.tokenizer_model import TokenizerModel
from udpipe_future.support.errors import InputError
from udpipe_future.support.hardware import Hardware
from udpipe_future.support.progress import Progress, silent
from udpipe_future.support.resume import Description, adopt_work, differences, partial_work
from udpipe_future.training import record
from udpipe_future.training.data import TrainingData
from udpipe_future.training.dev import DevSet, calibrate
from udpipe_future.training.examples import Example, by_variant, count_words, hold_out
from udpipe_future.training.fine_tuning import (
    extended_model,
    parent_variants,
    with_lacking_columns,
    without_unannotated_additions,
)
from udpipe_future.training.lemma_exceptions import with_lemma_exceptions
from udpipe_future.training.presets import Preset
from udpipe_future.training.schedule import Schedule
from udpipe_future.training.silver import SilverData, mixed
from udpipe_future.training.tokenization.data import Corpus
from udpipe_future.training.tokenization.train import TokenizerTrainer
from udpipe_future.training.udpipe1_tokenizers import NO_TOKENIZER, UDPIPE1, tokenizers_for
from udpipe_future.training.vocabularies import vocabularies_for
from udpipe_future.treebank.limits import MAX_FORM_CHARACTERS
from udpipe_future.treebank.outputs import HEAD, LEMMAS, OUTPUTS, annotated_outputs, output_named

log = logging.getLogger(__name__)

# An encoder's vectors are scaled down if their root mean square is larger than this. BERT's and XLM-R's is below 1.
MAX_CONTEXTUAL_RMS = 2.0
HELD_OUT_SILVER_WORDS = 20_000  # Without a treebank, at most about this much of the teacher's text is the dev data.


def is_interrupted(folder: Path) -> bool:
    """Tell whether the folder holds a job's partial work, and no model. The same command then continues that job."""
    return (folder / UNFINISHED).exists() and not holds_model(folder)


@dataclass(frozen=True, kw_only=True)
class Trainer:
    """The settings of a training, apart from its data. Cross-validation uses one trainer for all its folds."""

    preset: Preset
    hardware: Hardware
    partial: bool = False  # Whether a `_` in the data is a gap in the annotation, which adds no loss.
    initial: Model | None = None  # The model to fine-tune.
    language: str | None = None  # In fine-tuning, a new variant starts from the one of this language.
    word_vectors: WordVectors | None = None
    tokenizer: bytes | str | None = None  # A ready tokenizer, `NO_TOKENIZER`, `UDPIPE1`, or None for the default.
    encoder_copies: Sequence[str] = ()  # These are the embedders that the user has named with `contextual=`.
    silver: SilverData | None = None
    input_names: Mapping[str, Any] = field(default_factory=dict)  # The record keeps the files as the user named them.
    progress: Progress = silent

    def train(self, folder: Path, data: TrainingData, *, resume: bool = False, overwrite: bool = False) -> None:
        """Train a model into the folder. With `resume`, go on from a checkpoint, or accept a finished model."""
        settings = self._settings(data)
        is_finished = holds_model(folder) and (folder / TRAINING_RECORD).exists() and not (folder / UNFINISHED).exists()
        if resume and is_finished:
            record.require_unchanged(differences(record.settings_of(folder), settings), settings, folder)
            log.info("%s is already trained", folder)
            return
        with writing_model(folder, overwrite=overwrite, resume=resume) as work:
            record.require_unchanged(adopt_work(work, settings), settings, folder)
            is_fresh = not partial_work(work)
            data, gold, silver = self._examples(data, work)
            model = self.untrained_model(data, gold, silver)
            if is_fresh:
                remove_logs(folder)
            model, outcome = self._fit(model, mixed(gold, silver), data, work, folder / LOGS)
            model = dataclasses.replace(model, tokenizers=self._tokenizers(model, data, silver, work))
            text = record.text_of(
                preset=self.preset.name,
                settings=settings,
                inputs=self.input_names,
                training_words=count_words(gold),
                taught_words=count_words(silver),
                **outcome,
            )
            save_model(model, folder, text)
        log.info("Saved %s", folder)

    def _settings(self, data: TrainingData) -> Description:
        """List everything that decides the model. A run is resumed only if none of it has changed."""
        caches = dict.fromkeys(cache for example in data.train for cache in example.caches)
        tokenizer = self.tokenizer
        return {
            **{name: value for name, value in vars(self.preset.network).items() if name != "constants"},
            **vars(self.preset.training),
            "partial": self.partial,
            "precision": self.hardware.precision,
            "data": data.digests,
            # A cache of contextual vectors is identified by its encoder if it names one, and else by its content.
            "contextual": [cache.record.identity if cache.record.kind else cache.checksum for cache in caches],
            "word_vectors": self.word_vectors and self.word_vectors.digest(),
            "tokenizer": hashlib.sha256(tokenizer).hexdigest()[:8] if isinstance(tokenizer, bytes) else tokenizer,
            "text": self.silver and self.silver.digests,
            "init": self.initial and self.initial.checksum,
        }

    def _with_dev_data(self, data: TrainingData, max_words: int = 0) -> TrainingData:
        """Hold out some sentences if there is no dev data. Unless `max_words` is 0, it limits their words."""
        if data.dev:
            return data
        train, held_out = hold_out(data.train, max_words)
        if not held_out:
            log.info("There is no dev data, and too few sentences to hold any out: training on all of them")
            return data
        log.info("There is no dev data: holding out %d of %d sentences", len(held_out), len(data.train))
        return dataclasses.replace(data, train=train, dev=[DevSet("held out", held_out, self.partial)])

    def _examples(self, data: TrainingData, work: Path) -> tuple[TrainingData, list[Example], list[Example]]:
        """Return the data with any held-out dev set, and the gold and the silver examples as the network sees them."""
        if not data.has_treebank:  # The teacher's annotation takes the place of a treebank.
            data = self._with_dev_data(dataclasses.replace(data, train=self._silver(data, work)), HELD_OUT_SILVER_WORDS)
        elif self.preset.training.keep == "best":  # Choosing the best epoch needs dev data.
            data = self._with_dev_data(data)
        gold = with_lacking_columns(self.initial, data, self.hardware) if self.initial else data.train
        gold = self._truncated(gold, "training")
        log.info("Training data: %d sentences, %d words", len(gold), count_words(gold))
        return data, gold, self._truncated(self._silver(data, work), "silver") if data.has_treebank else []

    def _silver(self, data: TrainingData, work: Path) -> list[Example]:
        """Return the silver examples. If several treebanks share the model, they count as part of the first one."""
        if not self.silver:
            return []
        # The silver data must not repeat a dev or test sentence, or the scores would be too high.
        scored = [example for dev_set in (*data.dev, *data.test) for example in dev_set.examples]
        without_treebank = self.initial.default_variant if self.initial else ""
        variant = data.train[0].sentence.variant if data.train else without_treebank
        silver = self.silver.examples([*data.train, *scored], variant, work, self.hardware, self.progress)
        if not (silver or data.train):
            raise InputError("`text=` has only sentences of the dev data, so there is nothing to learn from")
        return silver

    def _truncated(self, examples: Sequence[Example], kind: str) -> list[Example]:
        limit = self.preset.training.max_sentence_len
        results = [example.truncated(limit) for example in examples]
        if count := sum(result is not example for result, example in zip(results, examples, strict=True)):
            log.warning(
                f"{count} {kind} sentences are longer than `max_sentence_len={limit}` words or "
                f"{MAX_FORM_CHARACTERS:,} characters. They are cut there, which leaves out "
                f"{count_words(examples) - count_words(results)} words."
            )
        return results

    def untrained_model(self, data: TrainingData, gold: Sequence[Example], silver: Sequence[Example]) -> Model:
        """Build the vocabularies and the configuration of the model that is to be trained."""
        preset = self.preset
        if self.initial:
            network = without_unannotated_additions(self.initial, preset.network, gold)
            preset = dataclasses.replace(preset, network=network)
        variants = list(by_variant(gold))
        parents = parent_variants(self.initial, variants, self.language) if self.initial else {}
        vocabularies = vocabularies_for(
            preset,
            [example.sentence for example in gold],
            [example.sentence for example in silver],
            partial=self.partial,
            initial=self.initial.vocabularies if self.initial else None,
            parents=parents,
        )
        # This is the default precision of prediction. A faithful preset computes exactly as the original code does.
        precision: Literal["float32", "int8"] = "float32" if preset.faithful else "int8"
        if self.initial:
            config = dataclasses.replace(
                self.initial.config,
                network=preset.network,
                contextual=data.records,
                default_precision=precision,
                calibration={},
            )
            if UNKNOWN_VARIANT in vocabularies.variants:  # The user wants the conventions of the new data.
                config = dataclasses.replace(config, default_variant=variants[0])
            model = extended_model(self.initial, config, vocabularies, parents)
            return dataclasses.replace(model, vector_statistics=data.statistics)
        config = ModelConfig(
            network=_without_unannotated_outputs(preset.network, gold, self.partial or not data.has_treebank),
            contextual=data.records,
            max_contextual_rms=None if preset.faithful else MAX_CONTEXTUAL_RMS,
            faithful=preset.faithful,
            default_precision=precision,
            empty_lemmas=preset.empty_lemmas,
            default_variant=UNKNOWN_VARIANT if preset.training.variant_dropout else None,
        )
        return Model(
            config=config, vocabularies=vocabularies, word_vectors=self.word_vectors, vector_statistics=data.statistics
        )

    def _fit(
        self, model: Model, examples: Sequence[Example], data: TrainingData, work: Path, logs: Path
    ) -> tuple[Model, dict[str, Any]]:
        """Return the model with its trained weights and its calibration, and the entries that the record gains."""
        config = self.preset.training
        placement = self._placement()
        # This import loads TensorFlow, which `backend.start` must have configured first.
        from udpipe_future.training.fit import fit, new_network

        network = new_network(model, placement, config.seed)
        # Dev data is annotated by the network that is being trained. Its vectors are cached, so no encoder is loaded.
        pipeline = Pipeline([model], self.hardware, runtimes=[network])
        schedule = Schedule.of(config, len(examples), count_words(examples))
        dev = data.dev
        if config.max_dev_words:
            dev = [each.thinned(config.max_dev_words / len(data.dev)) for each in data.dev]
        state = fit(
            network,
            pipeline,
            examples,
            {"dev": dev, "test": data.test},
            config=config,
            schedule=schedule,
            partial=self.partial,
            work=work,
            logs=logs,
            progress=self.progress,
        )
        model = dataclasses.replace(model, weights=network.get_weights())
        if LEMMAS.name in model.config.network.limited_outputs:
            # This annotates all training data, so it uses the faster runtime in which the model will predict.
            model = model.with_graphs()
            vocabularies = with_lemma_exceptions(Pipeline([model], self.hardware), data.train, self.progress)
            model = dataclasses.replace(model, vocabularies=vocabularies)
            pipeline = Pipeline([model], self.hardware, runtimes=[network])
        calibrated = dataclasses.replace(model.config, calibration=calibrate(pipeline, dev))
        return dataclasses.replace(model, config=calibrated), {
            "schedule": str(schedule),
            "words_read": schedule.words,
            "device": placement.description,
            "kept_epoch": state.best_epoch or schedule.epochs,
            "history": state.history,
        }

    def _tokenizers(
        self, model: Model, data: TrainingData, silver: Sequence[Example], work: Path
    ) -> Mapping[str, TokenizerModel | bytes]:
        """Return a tokenizer for each variant, that is, for each of the treebanks that share the model."""
        if self.tokenizer == NO_TOKENIZER:
            return {}
        if isinstance(self.tokenizer, bytes):
            return dict.fromkeys(model.vocabularies.variants, self.tokenizer)
        has_udpipe1 = any(isinstance(tokenizer, bytes) for tokenizer in model.tokenizers.values())
        if self.tokenizer == UDPIPE1 or self.preset.faithful or has_udpipe1:
            train = [example.sentence for example in data.train]
            dev = [example.sentence for dev_set in data.dev for example in dev_set.examples]
            return tokenizers_for(model, train, dev, work, self.hardware.cores)
        corpora = [Corpus(*item) for examples in (data.train, silver) for item in by_variant(examples).items()]
        first = corpora[0].variant
        parents = parent_variants(self.initial, [first], self.language) if self.initial else {}
        trainer = TokenizerTrainer(
            hardware=self.hardware,
            placement=self._placement(),
            seed=self.preset.training.seed,
            config_with_encoder=self.preset.tokenizer,
            variant_dropout=self.preset.training.variant_dropout,
            copies=self.encoder_copies,
            progress=self.progress,
        )
        tokenizer = trainer.train(model, corpora, parents.get(first, first))
        return {**model.tokenizers, **dict.fromkeys(tokenizer.variants, tokenizer)}

    def _placement(self) -> backend.Placement:
        """Start TensorFlow, and return the device and the precision to train with."""
        if self.preset.trains_in_bfloat16 and self.hardware.precision == "auto":
            return backend.start(dataclasses.replace(self.hardware, precision="bfloat16"))
        return backend.start(self.hardware)


def _without_unannotated_outputs(network: NetworkConfig, examples: Sequence[Example], tags_too: bool) -> NetworkConfig:
    """Drop the parser if the data has no trees. With `tags_too`, also drop each tag that no word has."""
    annotated = annotated_outputs(
        [example.sentence for example in examples], [*OUTPUTS.values(), *network.further_outputs]
    )
    if not annotated:
        raise InputError(f"{examples[0].sentence.source} has no lemmas, tags or trees to learn from")
    tags = [name for name in network.tag_names if not tags_too or output_named(name) in annotated]
    if network.parse and HEAD not in annotated:
        log.warning("The training data has no trees, so the model will have no parser")
    return dataclasses.replace(network, tags=",".join(tags), parse=network.parse and HEAD in annotated)
