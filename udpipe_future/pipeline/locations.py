"""Where a model is. Users name a folder, a packed file, or a repository on the Hugging Face Hub.

A *packed file* is a model's folder as one ZIP archive, which the command `pack` makes.
"""

from pathlib import Path

from udpipe_future.support.errors import InputError
from udpipe_future.support.files import PathLike

HUB_PREFIX = "hf:"
PACKED_SUFFIX = ".udpf"  # A packed file may have any name on the disk. On the Hub, we recognize it by this suffix.
# These match the files of a model, in either form. A repository's other files are not downloaded.
_HUB_PATTERNS = ("*.json", "*.npz", "*.npy", "*.onnx", "*.udpipe", "NOTICE", f"*{PACKED_SUFFIX}")


def local_path(model: PathLike) -> Path:
    """Return the folder or the packed file that a user's name stands for, after downloading it if need be.

    `hf:ORG/NAME` is a repository that holds either the files of a model's folder, or one packed file. It may end in
    `#REVISION`. Without a connection, an earlier download is used.
    """
    name = str(model)
    if not name.startswith(HUB_PREFIX) or Path(model).exists():
        return Path(model)
    from huggingface_hub import snapshot_download

    repository, _, revision = name.removeprefix(HUB_PREFIX).replace("\\", "/").partition("#")
    try:
        folder = Path(
            snapshot_download(
                repository, revision=revision or None, allow_patterns=list(_HUB_PATTERNS), ignore_patterns="*/*"
            )
        )
    except Exception as error:  # Each version of huggingface_hub raises the errors of its own HTTP client.
        reason = str(error).strip().partition("\n")[0]
        raise InputError(f"{name} could not be had from the Hugging Face Hub: {reason}") from None
    packed = sorted(folder.glob(f"*{PACKED_SUFFIX}"))
    if len(packed) > 1:
        raise InputError(f"{name} holds several models: {', '.join(path.name for path in packed)}. Download one.")
    return packed[0] if packed else folder
