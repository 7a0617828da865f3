"""From a job's inputs to a model folder."""

import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path

from udpipe_future.features.vocabulary import CLASSES, Vocabularies
from udpipe_future.network import backend
from udpipe_future.network.config import NetworkConfig
from udpipe_future.pipeline.claim import claim, is_interrupted, require_free
from udpipe_future.pipeline.folder import CONFIG, UNFINISHED, save_model
from udpipe_future.pipeline.model import Model, ModelConfig
from udpipe_future.support.errors import InputError
from udpipe_future.support.files import PathLike, write_text
from udpipe_future.support.progress import Progress, silent
from udpipe_future.training import record
from udpipe_future.training.dev import DevSet, calibrate, filled_columns
from udpipe_future.training.distillation import mixed
from udpipe_future.training.examples import Example, count_words, hold_out
from udpipe_future.training.fine_tuning import extended_model, with_lacking_columns
from udpipe_future.training.job import Inputs, Job, open_inputs
from udpipe_future.training.schedule import Schedule
from udpipe_future.training.tokenizers import NO_TOKENIZER, tokenizers_for

log = logging.getLogger(__name__)

LOGS = "logs"


def train_model(
    path: PathLike, job: Job, *, resume: bool = False, overwrite: bool = False, progress: Progress = silent
) -> None:
    folder = Path(path)
    resume = resume or (not overwrite and is_interrupted(folder))
    require_free(folder, overwrite or resume)
    with open_inputs(job, progress) as inputs:
        train_into(folder, inputs, resume=resume, overwrite=overwrite, progress=progress)


def train_into(folder: Path, inputs: Inputs, *, resume: bool, overwrite: bool, progress: Progress) -> None:
    job, config, settings = inputs.job, inputs.preset.training, record.settings_of(inputs)
    if (
        resume
        and all((folder / name).exists() for name in (CONFIG, record.FILE))
        and not (folder / UNFINISHED).exists()
    ):
        record.require_same(settings, folder)
        log.info("%s is already trained", folder)
        return

    with claim(folder, overwrite=overwrite, resume=resume) as work:
        if (work / record.FILE).exists():
            record.require_same(settings, work)
        whole, dev_sets = _split(inputs)
        if inputs.initial:
            whole = with_lacking_columns(inputs.initial, whole)
        examples = [example.cut(config.max_sentence_len) for example in whole]
        words = count_words(examples)
        log.info("Training data: %d sentences, %d words", len(examples), words)
        taught = []
        if inputs.lesson:
            known = [*whole, *(example for each in (*dev_sets, *inputs.test_sets) for example in each.examples)]
            taught = [
                e.cut(config.max_sentence_len) for e in inputs.lesson.examples(known, work, job.hardware, progress)
            ]
        model = untrained_model(inputs, examples, taught)
        examples = mixed(examples, taught)
        schedule = Schedule.fit(config, len(examples), count_words(examples))

        backend.load_tensorflow(job.hardware)
        from udpipe_future.training import checkpoint
        from udpipe_future.training.fit import fit, seed_everything

        seed_everything(config.seed)
        device = model.network.placement.description
        described = record.describe(job, settings, words, count_words(taught), schedule, device)
        if not (work / checkpoint.FILE).exists():
            write_text(work / record.FILE, record.text_of(described))
            for stale in (folder / LOGS).glob("events.out.tfevents.*"):
                stale.unlink()
        state = fit(
            model,
            examples,
            {"dev": dev_sets, "test": inputs.test_sets},
            config=config,
            schedule=schedule,
            partial=job.partial,
            work=work,
            logs=folder / LOGS,
            progress=progress,
        )
        model.config = dataclasses.replace(model.config, calibration=calibrate(model, dev_sets))
        dev = [example.sentence for each in dev_sets for example in each.examples]
        sentences = [example.sentence for example in whole]
        wanted = job.tokenizer != NO_TOKENIZER
        model.tokenizers = tokenizers_for(model, inputs.tokenizer, sentences, dev, work) if wanted else {}
        outcome = {"kept_epoch": state.best_epoch or schedule.epochs, "history": state.history}
        save_model(model, folder, {record.FILE: record.text_of(described | outcome)})
    log.info("Saved %s", folder)


def _split(inputs: Inputs) -> tuple[list[Example], list[DevSet]]:
    if inputs.dev_sets or inputs.preset.training.keep == "last":
        return inputs.examples, inputs.dev_sets
    examples, held_out = hold_out(inputs.examples)
    if not held_out:
        log.info("There is no dev data, and too few sentences to hold any out: training on all of them")
        return examples, []
    log.info("There is no dev data: holding out %d of %d sentences", len(held_out), len(inputs.examples))
    return examples, [DevSet("held out", held_out, inputs.job.partial)]


def untrained_model(inputs: Inputs, examples: Sequence[Example], taught: Sequence[Example] = ()) -> Model:
    """Its classes are the treebank's, and its forms and characters also those of the taught text."""
    preset, initial, partial = inputs.preset, inputs.initial, inputs.job.partial
    sentences, least = [example.sentence for example in examples], preset.training.min_form_count
    build = initial.vocabularies.extended if initial else Vocabularies.build
    vocabularies = build(sentences, min_form_count=least, partial=partial)
    if taught:
        vocabularies = vocabularies.with_forms((form for e in (*examples, *taught) for form in e.sentence.forms), least)
    if initial:
        config = dataclasses.replace(initial.config, network=preset.network, calibration={})
        return dataclasses.replace(extended_model(initial, vocabularies), config=config, hardware=inputs.hardware)
    network = _for_the_data(preset.network, examples, partial)
    return Model(
        config=ModelConfig(
            network=network, contextual=inputs.contextual, faithful=preset.faithful, empty_lemmas=preset.empty_lemmas
        ),
        vocabularies=vocabularies,
        word_vectors=inputs.word_vectors,
        hardware=inputs.hardware,
        training=True,
    )


def _for_the_data(network: NetworkConfig, examples: Sequence[Example], partial: bool) -> NetworkConfig:
    """Without the outputs that the data says nothing about."""
    filled = filled_columns(examples, ["head", *CLASSES.values()])
    if not filled:
        raise InputError(f"{examples[0].sentence.source} has no lemmas, tags or trees to learn from")
    tags = [tag for tag in network.tag_names if not partial or CLASSES[tag] in filled]
    if network.parse and "head" not in filled:
        log.warning("The training data has no trees, so the model will have no parser")
    return dataclasses.replace(network, tags=",".join(tags), parse=network.parse and "head" in filled)
