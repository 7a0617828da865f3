"""What the name of a UD file, such as `hu_szeged-ud-train.conllu`, says."""

import re
from pathlib import Path

from udpipe_future.support.files import PathLike, printable, without_compression

_CODE = re.compile(r"([a-z]{2,3})_[a-z0-9]+(?=$|[-.])")
_SPLIT = re.compile(r"(?<=-ud-)(train|dev|test)")


def treebank_code(path: PathLike) -> str | None:
    match = _CODE.match(Path(path).name)
    return match[0] if match else None


def language_of(path: PathLike) -> str | None:
    """Only from a full UD name: `my_data.conllu` is not Burmese."""
    match = re.match(r"([a-z]{2,3})(_[a-z0-9]+)?-ud-", Path(path).name)
    return match[1] if match else None


def treebank_name(path: PathLike) -> str:
    """The treebank's code, else the file's name without its suffixes."""
    return treebank_code(path) or printable(without_compression(path).stem)


def split_of(path: PathLike) -> str | None:
    match = _SPLIT.search(Path(path).name)
    return match[0] if match else None


def with_split(path: Path, split: str) -> Path | None:
    return path.with_name(_SPLIT.sub(split, path.name)) if split_of(path) else None
