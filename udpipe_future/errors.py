"""The one exception that stands for a user's mistake, and the wording that its messages share."""

import contextlib
from collections.abc import Iterator, Mapping


class InputError(ValueError):
    """Input that we cannot use. The message names the cause and the place, and is shown as it is."""


def require_known_version(path: object, found: int, newest: int) -> None:
    if found > newest:
        raise InputError(f"{path} has format version {found}; upgrade udpipe-future to read it")


def changed_names(before: Mapping[str, object], now: Mapping[str, object]) -> list[str]:
    """For a message that says why earlier work cannot be used."""
    return [name for name in {**now, **before} if before.get(name) != now.get(name)]


@contextlib.contextmanager
def unreadable(path: object, expected: str) -> Iterator[None]:
    """Name the file when a library fails on it. Damaged binary files raise almost any exception."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"{error.filename or path}: {error.strerror}") from error
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(f"{path} is damaged, or is not {expected}: {reason}") from error


@contextlib.contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around the imports of optional libraries."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs {error.name}, which comes with the extra `{extra}`. "
            f'In the project\'s folder, run: pip install ".[{extra}]"'
        ) from error
