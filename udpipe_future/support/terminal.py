"""Making text from users' files safe to print.

A word, a comment or a file's name can hold an escape sequence, which a terminal would obey as a command.
"""

import re


def escape_controls(text: str) -> str:
    """Spell out all control characters but line breaks, as in `\\u001b`. This spelling is also valid in JSON."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda match: f"\\u{ord(match[0]):04x}", text)
