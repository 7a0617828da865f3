"""Reading a request's parameters from its query string and its body.

We do not use the readers of Starlette, the web toolkit under FastAPI. They decode invalid UTF-8 as Latin-1, and
garble the unescaped text that curl sends.
"""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qsl

from python_multipart import FormParser
from python_multipart.multipart import parse_options_header
from starlette.requests import Request

from udpipe_future.server.limits import Limits
from udpipe_future.support.errors import InputError

URL_ENCODED = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
MAX_PARAMETERS = 1000

Parameters = dict[str, str]


async def read_body(request: Request, limits: Limits, count_bytes: Callable[[int], None]) -> bytes:
    """Return the request's body, unless it is too large or too slow. `count_bytes` is told the size of each piece."""
    too_large = InputError(f"The request is larger than the limit of {limits.body_bytes:,} bytes. Send it in parts.")
    if int(request.headers.get("content-length", 0)) > limits.body_bytes:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(limits.stall_seconds):
            async for piece in request.stream():
                body += piece
                if len(body) > limits.body_bytes:
                    raise too_large
                count_bytes(len(piece))
    except TimeoutError:
        raise InputError(f"The request did not arrive within {limits.stall_seconds:g} seconds.") from None
    return bytes(body)


def has_raw_body(path: str) -> bool:
    """Tell whether the path takes its input as the whole body, as the WebLicht service does, and not as a form."""
    return path.startswith("/weblicht/")


def parse_parameters(request: Request, body: bytes) -> Parameters:
    """Return the parameters. The body overrides the query string, and the last value of a repeated name wins."""
    kind, options = parse_options_header(request.headers.get("content-type"))
    try:
        parameters = _url_encoded(request.scope["query_string"])
        if has_raw_body(request.scope["path"]):
            return {name: value for name, value in parameters.items() if name == "model"} | {"data": body.decode()}
        if not body or kind.lower() == URL_ENCODED.encode():
            return parameters | _url_encoded(body)
        if kind.lower() == MULTIPART.encode():
            return parameters | _multipart(body, options.get(b"boundary", b""))
    except UnicodeDecodeError:
        raise InputError("The request is not valid UTF-8.") from None
    raise InputError(f"A request's body must be of the type {URL_ENCODED} or {MULTIPART}.")


def _url_encoded(data: bytes) -> Parameters:
    if data.count(b"&") > MAX_PARAMETERS:
        raise InputError(f"The request has over {MAX_PARAMETERS} parameters. An & in the text must be sent as %26.")
    return dict(parse_qsl(data.decode(), keep_blank_values=True, errors="strict"))


def _multipart(body: bytes, boundary: bytes) -> Parameters:
    """Return the parts of a multipart form. An uploaded file is an ordinary value, and never goes to the disk."""
    parts: dict[bytes, bytes] = {}
    ended: list[bool] = []  # The parser reports the closing boundary only through a callback.

    def on_field(field: Any) -> None:
        parts[field.field_name or b""] = field.value or b""

    def on_file(file: Any) -> None:
        parts[file.field_name or b""] = file.file_object.getvalue()

    # A body that is broken or has too many parts leaves `ended` empty, and is refused below.
    if body.count(b"--" + boundary) <= MAX_PARAMETERS:
        with contextlib.suppress(ValueError):
            in_memory: Any = {"MAX_MEMORY_FILE_SIZE": len(body)}
            FormParser(MULTIPART, on_field, on_file, lambda: ended.append(True), boundary, config=in_memory).write(body)
    if not ended:
        raise InputError(f"The multipart body is broken, cut short, or has over {MAX_PARAMETERS} parts.")
    return {name.decode(): value.decode() for name, value in parts.items()}
