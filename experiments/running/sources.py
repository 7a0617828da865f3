"""Where an experiment's public data lies, and fetching what is missing."""

import functools
import logging
from dataclasses import dataclass
from pathlib import Path

from udpipe_future.support.errors import InputError
from udpipe_future.support.web import downloaded
from udpipe_future.treebank.download import ARCHIVE_URL, download_treebank

log = logging.getLogger(__name__)

DUMP_URL = "https://dumps.wikimedia.org/{edition}wiki/latest/{edition}wiki-latest-pages-articles.xml.bz2"


@dataclass(frozen=True, kw_only=True)
class Sources:
    release: str
    treebanks: Path  # The release's folder.
    dumps: Path
    treebank_url: str = ARCHIVE_URL
    dump_url: str = DUMP_URL

    def file(self, code: str, split: str) -> Path:
        """It may not exist."""
        return _folder_of(self.treebanks, code) / f"{code}-ud-{split}.conllu"

    def dump(self, edition: str) -> Path:
        return self.dumps / f"{edition}wiki.xml.bz2"

    def fetch_treebank(self, code: str) -> None:
        if not any(_folder_of(self.treebanks, code).glob(f"{code}-ud-*.conllu")):
            download_treebank(code, self.release, self.treebanks, self.treebank_url)
            _folder_of.cache_clear()

    def fetch_dump(self, edition: str) -> None:
        if self.dump(edition).exists():
            return
        log.info("Downloading %s", url := self.dump_url.replace("{edition}", edition))
        self.dumps.mkdir(parents=True, exist_ok=True)
        try:
            with downloaded(url, self.dumps) as path:
                path.replace(self.dump(edition))
        except InputError as error:
            raise InputError(f"{error}\nPut a copy at {self.dump(edition)}, or give --set corpus=FILE.") from None


@functools.cache
def _folder_of(release: Path, code: str) -> Path:
    return next((path.parent for path in sorted(release.glob(f"*/{code}-ud-*.conllu"))), release)
