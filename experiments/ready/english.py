"""Building the ready model `en`: a small network that learns from English-EWT, and from text that a teacher labels."""

from collections.abc import Sequence
from pathlib import Path

from udpipe_future.models.codes import ENGLISH, ReadyCode
from udpipe_future.training import record

from . import tables
from .build import Build
from .data import Source
from .scoring import scores_from_text
from .treebanks import listed_treebanks

TREEBANK = "en_ewt"
TEACHER_WORDS = 1_000_000  # The teacher's training is shortened to this many words.
STUDENT = "student"  # This subfolder has the model as it is after learning from the teacher.
LAST_STAGE = {"epochs": "2:1e-3", "decay": "cosine"}  # This is the schedule of its last training, on the treebank.


def build_english(build: Build, text: Sequence[Path]) -> None:
    """Do whatever is still missing. `text` has the files or folders of raw text for the teacher to annotate."""
    train, dev = build.release.file(TREEBANK, "train"), build.release.file(TREEBANK, "dev")
    teacher = build.work / "teacher"
    build.train_from_caches(teacher, "best", [train], [dev], TEACHER_WORDS)
    student = build.work / STUDENT
    build.train(student, preset="compact", train=train, dev=dev, text=text, teacher=teacher, words=build.words)
    # The student has mostly read the teacher's annotation, so it ends with a short training on the treebank alone.
    build.train(build.trained, preset="compact", init=student, train=train, dev=dev, **LAST_STAGE)
    score_and_publish(build)


def score_and_publish(build: Build) -> None:
    """Score the trained model on the treebank's test set, and write it with its card."""
    treebank = listed_treebanks()[TREEBANK]
    scores = scores_from_text(build.packed_pipeline(), None, build.release.file(TREEBANK, "test"), build.work)
    training = record.read(build.work / STUDENT)
    source = Source(split="train", words=training["training_words"])
    card_fields = {
        "taught_words": training["taught_words"],
        "scores": tables.treebanks_table([treebank], {TREEBANK: source}, {TREEBANK: scores}),
        "credits": tables.credit_list([treebank], build.release.treebanks),
        "options": f" --words {build.words}" if build.words else "",
    }
    code = ReadyCode(code=ENGLISH, language=treebank.language, model=ENGLISH, treebank=TREEBANK, scores=scores)
    build.publish(card_fields, [code])
