"""A request's parameters, from its query string and its body.

Starlette's own readers take bytes that are not UTF-8 for Latin-1, and garble the unescaped text that curl sends.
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

URL_ENCODED, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"
MAX_PARAMETERS = 1000

Parameters = dict[str, str]


async def read_body(request: Request, limits: Limits, charge: Callable[[int], None]) -> bytes:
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
                charge(len(piece))
    except TimeoutError:
        raise InputError(f"The request did not arrive within {limits.stall_seconds:g} seconds.") from None
    return bytes(body)


def parse_parameters(query: bytes, content_type: str, body: bytes, raw_body: bool) -> Parameters:
    """The last of a name wins, and the body comes last. A raw body is the parameter `data`."""
    kind, options = parse_options_header(content_type)
    try:
        parameters = _url_encoded(query)
        if raw_body:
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
    parts: list[tuple[bytes, bytes]] = []
    ended: list[bool] = []

    def on_field(field: Any) -> None:
        parts.append((field.field_name or b"", field.value or b""))

    def on_file(file: Any) -> None:
        parts.append((file.field_name or b"", file.file_object.getvalue()))

    if body.count(b"--" + boundary) <= MAX_PARAMETERS:
        with contextlib.suppress(ValueError):
            in_memory: Any = {"MAX_MEMORY_FILE_SIZE": len(body)}
            parser = FormParser(MULTIPART, on_field, on_file, lambda: ended.append(True), boundary, config=in_memory)
            parser.write(body)
    if not ended:
        raise InputError(f"The multipart body is broken, cut short, or has over {MAX_PARAMETERS} parts.")
    return {name.decode(): value.decode() for name, value in parts}
