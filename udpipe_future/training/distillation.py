"""Learning also from a better model's annotation of plain text."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from udpipe_future.pipeline.corpus import predict_corpus
from udpipe_future.pipeline.corpus_plan import Plan, plan_corpus
from udpipe_future.pipeline.folder import load_model
from udpipe_future.pipeline.pipeline import Pipeline
from udpipe_future.pipeline.prediction import Predictor, Settings, Source
from udpipe_future.support.child import call_in_child
from udpipe_future.support.errors import InputError
from udpipe_future.support.files import PathLike, file_digest, is_stream
from udpipe_future.support.hardware import Hardware
from udpipe_future.support.progress import Progress
from udpipe_future.training.examples import Example, count_words
from udpipe_future.treebank.checks import read_treebanks
from udpipe_future.treebank.formats import InputFormat, format_by_suffix
from udpipe_future.treebank.sentence import ANNOTATION_COLUMNS, Sentence

log = logging.getLogger(__name__)

TAUGHT_PER_GOLD_WORD = 4  # Roughly: the treebank is repeated whole, so that the text does not drown it.


@dataclass(frozen=True)
class Lesson:
    sources: Sequence[Source]
    teacher: Path | None  # None if the text is annotated already.
    settings: Settings
    digests: list[str]

    @classmethod
    def plan(
        cls, text: Sequence[PathLike], teacher: PathLike | None, kind: InputFormat | None, encoding: str
    ) -> "Lesson":
        if not text:
            raise InputError("--teacher needs --text to annotate")
        settings = Settings(input=kind, encoding=encoding)
        sources = [source for source, _ in plan_corpus(text, None, (), settings).tasks]
        for path in (source.path for source in sources):
            if is_stream(path):
                raise InputError(f"--text takes files or folders, and {path} can be read only once")
            if not teacher and (kind or format_by_suffix(path) or "conllu") != "conllu":
                raise InputError(f"{path} is not annotated, so --text needs a --teacher")
        digests = [str(kind), *(file_digest(source.path) for source in sources)]
        if not teacher:
            return cls(sources, None, settings, digests)
        model = load_model(teacher, arrays=False)
        if lacking := [column.upper() for column in ANNOTATION_COLUMNS if column not in model.columns]:
            raise InputError(f"The teacher {teacher} does not predict {', '.join(lacking)}")
        return cls(sources, Path(teacher), settings, [*digests, model.checksum])

    def examples(self, known: Sequence[Example], work: Path, hardware: Hardware, progress: Progress) -> list[Example]:
        """Without twins of the known ones, whose first variant they take. `work` keeps them for a resumed run."""
        if self.teacher:  # In a child process, which gives the encoder's memory back.
            files = read_treebanks(call_in_child(self._annotate, work, hardware, progress=progress), single_root=False)
        else:
            files = read_treebanks([source.path for source in self.sources], self.settings.encoding, single_root=False)
            for file in files:
                if any(word.head is None for sentence in file for word in sentence.words):
                    raise InputError(f"{file[0].source} has words without HEAD, so --text needs a --teacher")
        sentences = (sentence for file in files for sentence in file)
        taught = [Example(s) for s in without_twins(sentences, (example.sentence for example in known))]
        for example in taught:
            example.sentence.variant = known[0].sentence.variant
        log.info("Further text, less repeated sentences: %d sentences, %d words", len(taught), count_words(taught))
        return taught

    def _annotate(self, work: Path, hardware: Hardware, progress: Progress) -> list[Path]:
        assert self.teacher
        folder = work / "taught"
        outputs = [folder / f"{number}.conllu" for number in range(len(self.sources))]
        predictor = Predictor(Pipeline([load_model(self.teacher, hardware)]), self.settings)
        predict_corpus(predictor, Plan(list(zip(self.sources, outputs, strict=True)), folder), progress)
        if not (filled := [path for path in outputs if path.stat().st_size]):
            raise InputError(f"--text has no sentences: {self.sources[0].path}")
        return filled


def without_twins(sentences: Iterable[Sentence], known: Iterable[Sentence]) -> Iterator[Sentence]:
    """Each once, and none of the known ones, whatever their case, punctuation and division into words."""

    def letters(sentence: Sentence) -> str:
        return "".join(filter(str.isalnum, "".join(sentence.forms))).casefold()

    seen = set(map(letters, known))
    for sentence in sentences:
        if (key := letters(sentence)) not in seen:
            seen.add(key)
            yield sentence


def mixed(gold: list[Example], taught: list[Example]) -> list[Example]:
    return gold * max(1, round(count_words(taught) / TAUGHT_PER_GOLD_WORD / count_words(gold))) + taught
