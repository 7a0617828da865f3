"""Downloading a Universal Dependencies treebank, as the archive of a release tag in its repository."""

import difflib
import gzip
import logging
import re
import tarfile
from pathlib import Path, PurePosixPath

from udpipe_future.support.errors import InputError, unreadable
from udpipe_future.support.files import replacing
from udpipe_future.support.reading import read_tsv
from udpipe_future.support.web import downloaded
from udpipe_future.treebank.checks import read_checked
from udpipe_future.treebank.conllu import refuse
from udpipe_future.treebank.sentence import EMPTY

log = logging.getLogger(__name__)

ARCHIVE_URL = "https://github.com/UniversalDependencies/{treebank}/archive/refs/tags/r{release}.tar.gz"
_WANTED = re.compile(r"[a-z0-9_]+-ud-[a-z0-9-]+\.conllu|(LICENSE|README)(\.txt|\.md)?")


def download_treebank(code: str, release: str, parent: Path, url: str = ARCHIVE_URL) -> Path:
    """Download a treebank to a new folder in `parent`, which appears only once every file has been checked."""
    name = repository_of(code, release)
    folder = parent / name
    if folder.exists():
        raise InputError(f"{folder} already exists. Remove it, or choose another folder.")
    address = url.replace("{treebank}", name).replace("{release}", release)
    log.info("Downloading %s", address)
    with downloaded(address) as path, replacing(folder) as temporary:
        temporary.mkdir()
        with unreadable(address, "a .tar.gz archive"):
            _unpack(path, temporary)
        _join_training_parts(temporary)
        files = sorted(temporary.glob("*.conllu"))
        if not files or not any(temporary.glob("LICENSE*")):
            raise InputError(f"{address} lacks {'a licence' if files else 'CoNLL-U files'}")
        for file in files:
            _check(file, address)
    log.info("Its terms of use are in %s", next(folder.glob("LICENSE*")))
    return folder


def repository_of(code: str, release: str) -> str:
    """Return the repository that holds a treebank in a release, such as `UD_Czech-PDT` for `cs_pdt`."""
    if not re.fullmatch(r"[0-9]+\.[0-9]+", release):
        raise InputError(f"A release is written like 2.3, not {release!r}")
    if re.fullmatch(r"UD_[\w-]+", code):  # This allows treebanks that are newer than our list.
        return code
    # A row has a treebank's code, its repository, and the first and last release with it. `last` may be empty.
    rows = read_tsv(Path(__file__).with_name("ud_treebanks.tsv"))
    own = [row for row in rows if row["code"] == code]
    if not own:
        close = difflib.get_close_matches(code, [row["code"] for row in rows])
        hint = f"Did you mean {' or '.join(close)}? " if close else ""
        raise InputError(f"There is no treebank {code!r} in our list. {hint}A name like UD_Czech-PDT works too.")
    for row in own:
        if _number(row["first"]) <= _number(release) <= _number(row["last"] or release):
            return row["repository"]
    spans = ", ".join(f"{row['first']} to {row['last'] or 'the latest'}" for row in own)
    raise InputError(f"{code} is not in release {release}, but in {spans}")


def _number(release: str) -> tuple[int, ...]:
    """Return a release as numbers that sort in order, so that 2.10 comes after 2.9."""
    return tuple(map(int, release.split(".")))


def _unpack(path: Path, folder: Path) -> None:
    """Extract the data, the licence and the README. Only plain files are taken, so nothing can land elsewhere."""
    # The ready-made `Untar` of the download library Pooch would follow links out of the folder on Python 3.11, and
    # would not verify gzip's checksum.
    with gzip.open(path) as packed, tarfile.open(fileobj=packed, mode="r|") as archive:
        for member in archive:
            parts = PurePosixPath(member.name).parts
            # An archive from GitHub has one top folder, and we want the files directly in it.
            if member.isfile() and len(parts) == 2 and _WANTED.fullmatch(parts[1]):
                archive.makefile(member, folder / parts[1])
        packed.read()  # gzip verifies its checksum only when it reaches the end of the file.


def _join_training_parts(folder: Path) -> None:
    """Join a training set that GitHub's size limit has split, in the order of the parts' names, as UD's releases do."""
    if any(folder.glob("*-ud-train.conllu")):
        return
    for part in sorted(folder.glob("*-ud-train-*.conllu")):
        treebank, _, _ = part.name.partition("-")
        with (folder / f"{treebank}-ud-train.conllu").open("ab") as whole:
            whole.write(part.read_bytes().rstrip(b"\n") + b"\n\n")
        part.unlink()


def _check(file: Path, address: str) -> None:
    """Refuse a broken or empty file, and log the size of a good one."""
    sentences = words = without_form = 0
    try:
        for sentence in read_checked(file, refuse, single_root=False):
            sentences += 1
            words += len(sentence.words)
            without_form += sum(word.form == EMPTY for word in sentence.words)
    except InputError as error:
        raise InputError(f"{address} has a broken file: {str(error).replace(str(file), file.name)}") from None
    if not sentences:
        raise InputError(f"{address} has an empty {file.name}")
    log.info("%s: %s sentences, %s words", file.name, f"{sentences:,}", f"{words:,}")
    if without_form > words / 2:  # The licence of some treebanks does not cover their text.
        log.warning("%s comes without its text. The README says how to add it.", file.name)
