"""A form, a sent_id or a file's name can hold an escape sequence. This module keeps terminals from obeying it."""

import contextlib
import re
from collections.abc import Iterator

from udpipe_future.support.errors import InputError


def escape_controls(text: str) -> str:
    """Spell out all control characters but line breaks, as in `\\u001b`. This spelling is also valid in JSON."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda match: f"\\u{ord(match[0]):04x}", text)


@contextlib.contextmanager
def escaped_errors() -> Iterator[None]:
    """Spell out the control characters in the message of an error, which may quote the user's files."""
    try:
        yield
    except InputError as error:
        raise InputError(escape_controls(str(error))) from None
