"""Finding an encoder's files, in a folder or on the Hugging Face Hub."""

import contextlib
import logging
from pathlib import Path

from udpipe_future.support.errors import InputError

log = logging.getLogger(__name__)

DESCRIPTIONS = (
    "config.json",
    "tokenizer*.json",
    "special_tokens_map.json",
    "vocab.*",
    "merges.txt",
    "*.model",
)
# In order of preference. transformers reads the second kind with `weights_only`, so it cannot run code.
WEIGHTS = (("model*.safetensors*",), ("pytorch_model*.bin*",))


def locate(name: str, revision: str | None, download: bool) -> Path:
    """The network is used only if the encoder is not at hand."""
    from huggingface_hub import snapshot_download

    if Path(name).is_dir():
        if not _is_whole(Path(name)):
            raise InputError(f"{name} is not a Hugging Face model: it needs config.json, weights and a tokenizer")
        return Path(name)
    with contextlib.suppress(OSError, ValueError):
        # Without a pattern, huggingface_hub 2 would miss the repository's files that we never download.
        folder = Path(snapshot_download(name, revision=revision, local_files_only=True, allow_patterns="config.json"))
        if _is_whole(folder):
            return folder
    reason = "it has not been downloaded"
    if Path(name).is_absolute():
        reason = "it is a path"
    elif download:
        log.info("Downloading %s from the Hugging Face Hub", name)
        reason = "it has no weights for torch"
        try:
            for weights in WEIGHTS:
                folder = Path(snapshot_download(name, revision=revision, allow_patterns=[*DESCRIPTIONS, *weights]))
                if _is_whole(folder):
                    return folder
        except Exception as error:  # Each version of huggingface_hub raises its own HTTP client's errors.
            reason = str(error).strip().partition("\n")[0]
    raise InputError(
        f"{name} is no folder here, and could not be had from the Hugging Face Hub: {reason}\n"
        "To use a local copy, name the embedder as bert:FOLDER (with --contextual, in train and predict)."
    )


def defining_files(folder: Path) -> list[Path]:
    """Those that decide the vectors."""
    return [*_matching(folder, DESCRIPTIONS), *_weights(folder)]


def _is_whole(folder: Path) -> bool:
    return (folder / "config.json").is_file() and len(_matching(folder, DESCRIPTIONS)) > 1 and bool(_weights(folder))


def _weights(folder: Path) -> list[Path]:
    return next(filter(None, (_matching(folder, patterns) for patterns in WEIGHTS)), [])


def _matching(folder: Path, patterns: tuple[str, ...]) -> list[Path]:
    return sorted({path for pattern in patterns for path in folder.glob(pattern)}, key=lambda path: path.name)
