"""Finding the files of a pretrained encoder such as BERT, in a folder or on the Hugging Face Hub.

A trained parser stores a hash of its encoder's files (see `identity.py`), and checks it before it predicts. So the
same encoder must always come with the same set of files.
"""

import contextlib
import json
import logging
from collections.abc import Collection, Sequence
from fnmatch import fnmatch
from pathlib import Path

from udpipe_future.support.errors import InputError
from udpipe_future.support.files import replacing

log = logging.getLogger(__name__)

# An encoder's hash covers these files and its weights. Stored models hold that hash, so the list must not change.
CONFIG_AND_TOKENIZER = ("config.json", "tokenizer*.json", "special_tokens_map.json", "vocab.*", "merges.txt", "*.model")
# A few tokenizers also need one of these files, which are downloaded but not hashed.
MORE_TOKENIZER_FILES = ("bpe.codes", "dict.txt", "*_vocab.json", "word_*.json", "emoji.json", "*.spm", "*.tokenizer")
SAFETENSORS = "model*.safetensors*"
PICKLED_WEIGHTS = "pytorch_model*.bin*"  # transformers reads them with `weights_only`, so they cannot run code.
LISTING_TIMEOUT_SECONDS = 10


def locate(name: str, revision: str | None, download: bool) -> Path:
    """Return the folder with the encoder's files. `name` is that folder, or the encoder's name on the Hub.

    `revision` is a commit of its repository on the Hub. Without `download`, only Hugging Face's local cache is used.
    """
    if Path(name).is_dir():
        if not _looks_whole(Path(name)):
            raise InputError(f"{name} is not a Hugging Face model: it needs config.json, weights and a tokenizer")
        return Path(name)
    try:
        return _from_hub(name, revision, download)
    except ModuleNotFoundError:
        raise
    except Exception as error:  # Each version of huggingface_hub raises the errors of its own HTTP client.
        reason = "it is a path" if Path(name).is_absolute() else str(error).strip().partition("\n")[0]
        raise InputError(
            f"{name} is no folder here, and could not be downloaded from the Hugging Face Hub: {reason}\n"
            "To use a local copy, name the embedder as bert:FOLDER (with `contextual=`, in train and predict)."
        ) from None


def defining_files(folder: Path) -> list[Path]:
    """Return the files that decide the vectors, in the order in which they are hashed."""
    names = [path.name for path in folder.iterdir()]
    return [folder / name for name in _matching(names, CONFIG_AND_TOKENIZER) + _weights(names)]


def _from_hub(name: str, revision: str | None, download: bool) -> Path:
    """Return the encoder's folder in Hugging Face's cache, after downloading whatever it lacks.

    A download may have broken off, or another program may have fetched other files than we would. Either would
    change the hash. So we compare the folder with the list of the repository's files.
    """
    from huggingface_hub import snapshot_download

    cached = None
    with contextlib.suppress(OSError, ValueError):
        # Without a pattern, huggingface_hub 2 would also require the repository's files that we never download.
        cached = Path(snapshot_download(name, revision=revision, local_files_only=True, allow_patterns="config.json"))
        revision = cached.name  # We stay at this commit, even if the repository has moved on.
    try:
        names = _repository_files(name, revision, download)
    except Exception:
        if cached and _looks_whole(cached):  # Without the network, the folder is the best that we have.
            return cached
        raise
    if not _weights(names):
        raise InputError("it has no weights for torch")
    needed = _matching(names, CONFIG_AND_TOKENIZER + MORE_TOKENIZER_FILES) + _weights(names)
    if cached and all((cached / file).is_file() for file in needed):
        return cached
    if not download:
        raise InputError("it has not been downloaded")
    log.info("Downloading %s from the Hugging Face Hub", name)
    return Path(snapshot_download(name, revision=revision, allow_patterns=needed))


def _repository_files(name: str, revision: str | None, download: bool) -> list[str]:
    """List the files at the top of a repository. The list of each commit is kept, so the Hub is asked only once."""
    from huggingface_hub import cached_assets_path, model_info

    with contextlib.suppress(OSError, ValueError):
        return list(json.loads((cached_assets_path("udpipe-future") / f"{revision}.json").read_bytes()))
    if not download:
        raise InputError("it has not been downloaded")
    repository = model_info(name, revision=revision, timeout=LISTING_TIMEOUT_SECONDS)
    names = [file.rfilename for file in repository.siblings or () if "/" not in file.rfilename]
    # The cache may be read-only, and then the list is not kept.
    with (
        contextlib.suppress(OSError),
        replacing(cached_assets_path("udpipe-future") / f"{repository.sha}.json") as path,
    ):
        path.write_text(json.dumps(names), encoding="utf-8")
    return names


def _looks_whole(folder: Path) -> bool:
    """Return whether the folder has a configuration, weights, and at least one file of a tokenizer."""
    names = [path.name for path in folder.iterdir()]
    return "config.json" in names and len(_matching(names, CONFIG_AND_TOKENIZER)) > 1 and bool(_weights(names))


def _weights(names: Collection[str]) -> list[str]:
    return _matching(names, [SAFETENSORS]) or _matching(names, [PICKLED_WEIGHTS])


def _matching(names: Collection[str], patterns: Sequence[str]) -> list[str]:
    return sorted(name for name in names if any(fnmatch(name, pattern) for pattern in patterns))
