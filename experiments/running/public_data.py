"""This module finds the treebanks and Wikipedia dumps that an experiment reads, and fetches the missing ones.

A treebank is named by its code in Universal Dependencies (UD), such as `hu_szeged`. An edition is the Wikipedia of one
language, such as `hu`. Its dump is an archive of all its articles, on which FastText vectors are trained.
"""

import logging
from pathlib import Path

from udpipe_future.support.errors import InputError
from udpipe_future.support.web import downloaded
from udpipe_future.treebank.download import ARCHIVE_URL, download_treebank

log = logging.getLogger(__name__)

DUMP_URL = "https://dumps.wikimedia.org/{edition}wiki/latest/{edition}wiki-latest-pages-articles.xml.bz2"


class PublicData:
    """The folder of a UD release, and a folder of Wikipedia dumps."""

    def __init__(self, release: str, treebanks: Path, dumps: Path) -> None:
        self.release = release
        self.treebanks = treebanks.absolute()
        self.dumps = dumps
        # It maps the code of each treebank that is at hand to its folder.
        self._folders = {path.name.partition("-")[0]: path.parent for path in self.treebanks.glob("*/*-ud-*.conllu")}

    def file(self, code: str, split: str) -> Path:
        """Return the path of a treebank's file, which may not exist."""
        path = self._folders.get(code, self.treebanks) / f"{code}-ud-{split}.conllu"
        if not path.exists() and any(path.parent.glob(f"{path.stem}-*.conllu")):
            raise InputError(
                f"{path.parent} has its {split} set only in parts, as UD's repository does. "
                f"In that folder, join them with: cat {path.stem}-*.conllu > {path.name}"
            )
        return path

    def dump(self, edition: str) -> Path:
        """Return the path of a Wikipedia's dump, which may not exist."""
        return self.dumps / f"{edition}wiki.xml.bz2"

    def fetch_treebank(self, code: str, mirror: str | None) -> None:
        """Download the treebank unless it is at hand."""
        if code not in self._folders:
            self._folders[code] = download_treebank(code, self.release, self.treebanks, mirror or ARCHIVE_URL)

    def fetch_dump(self, edition: str, mirror: str | None) -> None:
        """Download the dump unless it is at hand."""
        target = self.dump(edition)
        if target.exists():
            return
        url = (mirror or DUMP_URL).replace("{edition}", edition)
        log.info("Downloading %s", url)
        self.dumps.mkdir(parents=True, exist_ok=True)
        try:
            with downloaded(url, self.dumps) as path:
                path.replace(target)
        except InputError as error:
            raise InputError(f"{error}\nPut a copy at {target}, or give --set corpus=FILE.") from None
