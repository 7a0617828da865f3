"""Checking users' options against the type annotations of a dataclass, with msgspec."""

import dataclasses
import os
import re
import sys
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import msgspec
from msgspec import Meta

from udpipe_future.support.errors import InputError

T = TypeVar("T")

# `Meta` states the bounds that msgspec checks: `ge` is ≥, `le` is ≤, and `lt` is <.
Count = Annotated[int, Meta(ge=0)]
PositiveCount = Annotated[int, Meta(ge=1)]
Weight = Annotated[float, Meta(ge=0, le=sys.float_info.max)]  # The upper bound refuses infinity.
Rate = Annotated[float, Meta(ge=0, lt=1)]


def validated(kind: type[T], values: Mapping[str, Any]) -> T:
    """Build the dataclass `kind` from keywords, or raise an error that names the first wrong one.

    Values are converted where the meaning is plain: 1 becomes True, a list a tuple, and a path a string.
    """
    types = {field.name: field.type for field in dataclasses.fields(kind)}  # type: ignore[arg-type]
    converted = {}
    for name, value in values.items():
        if name not in types:
            raise InputError(f"There is no option {name!r}")
        try:
            converted[name] = msgspec.convert(msgspec.to_builtins(value, enc_hook=_plain), types[name], strict=False)
        except (msgspec.ValidationError, TypeError) as error:
            reason = re.sub(r" - at `\$.*", "", str(error))  # This drops msgspec's path into the value, such as `$[0]`.
            if get_origin(types[name]) is Literal:
                reason = f"It is one of {', '.join(map(str, get_args(types[name])))}"
            raise InputError(f"`{name}=` cannot be {value!r:.60}. {reason}.") from None
    return kind(**converted)


def _plain(value: Any) -> Any:
    """Give msgspec the built-in form of a path, or of a NumPy number or array."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"A {type(value).__name__} is not accepted")


def as_list(value: Any) -> list[Any]:
    """Return an argument that may be None, one value or several values as a list."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def as_path(name: str, value: Any) -> str:
    """Return the argument `name` as a path. The error does not quote a wrong value, which may be a whole treebank."""
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"`{name}=` takes the path of a file, and was given a {type(value).__name__}")
    return str(os.fspath(value))


def as_paths(name: str, value: Any) -> list[str]:
    """Return the argument `name`, which may be None, one path or several, as a list of paths."""
    return [as_path(name, item) for item in as_list(value)]
