"""The files that a timed command reads, each made only if its command line names it."""

import shutil
import tarfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from udpipe_future import sample
from udpipe_future.features.contextual.cache import Cache, write_cache
from udpipe_future.support.files import write_text
from udpipe_future.treebank.conllu import format_conllu
from udpipe_future.treebank.sentence import Sentence
from udpipe_future.treebank.spacing import original_text

BASE = "xx_data"


@dataclass(frozen=True)
class Inputs:
    folder: Path
    sentences: Sequence[Sentence]
    source_cache: Path | None  # Of the first sentences, which the others repeat.

    def work(self) -> Path:
        return self.folder

    def input(self) -> Path:
        return self._write(f"{BASE}-ud-train.conllu", format_conllu(self.sentences))

    def text(self) -> Path:
        return self._write("data.txt", original_text(self.sentences))

    def padded(self) -> Path:
        """With sentences enough to hold some out."""
        return self._write("padded.conllu", format_conllu([*self.sentences, *[self.sentences[0]] * 40]))

    def changed(self) -> Path:
        """As a system's output, with an error in every fifth word."""
        sentences = [sentence.copy() for sentence in self.sentences]
        for word in [word for sentence in sentences for word in sentence.words][::5]:
            word.upos, word.deprel = "X", "dep"
        return self._write("changed.conllu", format_conllu(sentences))

    def cache(self, split: str = "train") -> Path:
        assert self.source_cache
        path, count = self.folder / f"{BASE}-{split}.npz", len(self.sentences) if split == "train" else 1
        with Cache(self.source_cache) as cache:
            assert cache.record
            hashes = cache.hashes
            write_cache(
                path, cache.record, BASE, ((hashes[n % len(cache)], cache[n % len(cache)]) for n in range(count))
            )
        return path

    def base(self) -> Path:
        """All under the names that the originals look for. Their test file, which they must have, is one sentence."""
        self._write(f"{BASE}-ud-test.conllu", format_conllu(self.sentences[:1]))
        train = self.input()
        if self.source_cache:
            self.cache("test")
            shutil.copy(self.cache(), f"{train}.npz")
        return self.folder / BASE

    def recipe(self) -> Path:
        self.base()
        settings = {**sample.SMALL_NETWORK, "epochs": "1:1e-2", "min_epoch_batches": 1, "keep": "last"}
        lines = "".join(f"{name} = {value!r}\n" for name, value in settings.items())
        return self._write("recipe.toml", f"[rows.small]\ntreebanks = ['{BASE}']\n{lines}")

    def vectors(self) -> Path:
        """One for each word."""
        words = sum(len(sentence.words) for sentence in self.sentences)
        return self._write("data.vec", "".join(f"w{number}{' 0.1234' * 300}\n" for number in range(words)))

    def archive(self) -> str:
        with tarfile.open(self.folder / "data.tar.gz", "w:gz") as archive:
            for path in (self.input(), self._write("LICENSE", "")):
                archive.add(path, f"top/{path.name}")
        return (self.folder / "data.tar.gz").as_uri()

    def _write(self, name: str, text: str) -> Path:
        write_text(self.folder / name, text)
        return self.folder / name


def copies(sentences: Sequence[Sentence], count: int, distinct: bool) -> list[Sentence]:
    """To make them distinct, each further copy has its number as its sentences' last word."""
    result = list(sentences)
    for number in range(1, count):
        result += [sentence.copy() for sentence in sentences]
        for sentence in result[-len(sentences) :] if distinct else ():
            sentence.words[-1].form = str(number)
    return result
