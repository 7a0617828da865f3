"""From the user's files to examples: checked, given their variants, and matched with their caches."""

import contextlib
import hashlib
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from udpipe_future.features.contextual.cache import Cache, checked
from udpipe_future.features.contextual.embedder import EmbedderRequest, forms_for
from udpipe_future.features.contextual.store import provide_caches
from udpipe_future.pipeline.contextual import describe_caches, require_fitting_caches
from udpipe_future.support.errors import InputError
from udpipe_future.support.files import PathLike, printable
from udpipe_future.support.hardware import Hardware
from udpipe_future.support.progress import Progress
from udpipe_future.training.examples import Example
from udpipe_future.treebank.checks import read_treebanks
from udpipe_future.treebank.conllu import format_sentence
from udpipe_future.treebank.names import treebank_name
from udpipe_future.treebank.sentence import EMPTY, Sentence

log = logging.getLogger(__name__)

CachePaths = Sequence[PathLike]  # The caches of one file.


@dataclass(frozen=True)
class Treebanks:
    train: list[list[Sentence]]
    dev: list[list[Sentence]]

    @classmethod
    def read(
        cls,
        train: Sequence[PathLike],
        dev: Sequence[PathLike],
        variants: Sequence[str],
        encoding: str,
        single_root: bool,
    ) -> "Treebanks":
        if not train:
            raise InputError("Give at least one training file")
        if variants and len(variants) != len(train):
            raise InputError(f"--variant names {len(variants)} training files, but there are {len(train)}")
        files = read_treebanks([*train, *dev], encoding, single_root)
        treebanks = cls(files[: len(train)], files[len(train) :])
        treebanks._name_variants(list(map(printable, variants)))
        return treebanks

    @property
    def files(self) -> list[list[Sentence]]:
        return [*self.train, *self.dev]

    def digests(self) -> list[str]:
        digests = [hashlib.sha256() for _ in self.files]
        for digest, sentences in zip(digests, self.files, strict=True):
            for sentence in sentences:
                digest.update(f"{sentence.variant}\n{format_sentence(sentence)}".encode())
        return [digest.hexdigest() for digest in digests]

    def advise(self, partial: bool) -> None:
        sentences = [sentence for file in self.train for sentence in file]
        untagged = [word.upos == EMPTY for sentence in sentences for word in sentence.words]
        if not partial and any(untagged) and not all(untagged):
            log.warning(
                "%d training words have no UPOS, and `_` is learned as their tag. With --partial it is a gap.",
                sum(untagged),
            )
        seen = {tuple(sentence.forms) for sentence in sentences}
        for file in self.dev:
            if twins := sum(tuple(sentence.forms) in seen for sentence in file):
                log.warning("%d of %d sentences of %s are in the training data too", twins, len(file), file[0].source)

    def _name_variants(self, given: Sequence[str]) -> None:
        """`--variant` comes first, then `# variant` comments, then, among several files, the file's name."""
        for number, file in enumerate(self.train):
            default = treebank_name(file[0].source) if len(self.train) > 1 else ""
            for sentence in file:
                sentence.variant = given[number] if given else sentence.variant or default
        known = list(dict.fromkeys(sentence.variant for file in self.train for sentence in file))
        for number, file in enumerate(self.dev):
            paired = self.train[number if len(self.dev) == len(self.train) else 0][0].variant
            default = name if (name := treebank_name(file[0].source)) in known else paired
            for sentence in file:
                if given or not sentence.variant or len(known) == 1:
                    sentence.variant = default
                elif sentence.variant not in known:
                    raise InputError(f"{sentence.place()}: the training data has no variant {sentence.variant!r}")


@contextlib.contextmanager
def open_examples(
    files: Sequence[list[Sentence]],
    given: Sequence[CachePaths],
    requests: Sequence[EmbedderRequest],
    hardware: Hardware,
    progress: Progress,
) -> Iterator[list[list[Example]]]:
    """Each file's examples. Their input is the file's given caches, or the vectors of each requested embedder."""
    with contextlib.ExitStack() as stack:

        def opened(path: PathLike, sentences: list[Sentence]) -> Cache:
            cache = stack.enter_context(Cache(path))
            for index, _ in enumerate(checked([cache], sentences, sentences[0].source)):
                cache[index]  # Damage is better found now than hours into the training.
            return cache

        caches = [[opened(path, file) for path in paths] for file, paths in zip(files, given, strict=True)]
        for others in caches[1:]:
            require_fitting_caches(describe_caches(caches[0]), others, f"the cache of {files[0][0].source}")
        for request in requests:
            forms = [(file[0].source, [forms_for(sentence, request.options) for sentence in file]) for file in files]
            record, paths = stack.enter_context(provide_caches(request, forms, hardware, progress))
            for path, own in zip(paths, caches, strict=True):
                own.append(stack.enter_context(Cache(path)))
                own[-1].record = record
        yield [
            [Example(sentence, own, index) for index, sentence in enumerate(file)]
            for file, own in zip(files, caches, strict=True)
        ]
