"""One request's life: admitted, read, answered piece by piece, and dropped if its client leaves."""

import asyncio
import contextlib
import logging
import time
import traceback
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from typing import NamedTuple

from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import Message, Receive, Scope, Send

from udpipe_future.server.limits import Admission, Busy, Limits
from udpipe_future.server.metrics import Metrics
from udpipe_future.server.parameters import Parameters, parse_parameters, read_body
from udpipe_future.support.errors import InputError

log = logging.getLogger(__name__)

COMMON_HEADERS = {"Access-Control-Allow-Origin": "*", "X-Content-Type-Options": "nosniff"}
DRAIN_SECONDS = 2


class Reply(NamedTuple):
    headers: Mapping[str, str]
    body: AsyncGenerator[str]


Handler = Callable[[Parameters], Awaitable[Reply]]


def error_response(message: str, status: int, headers: Mapping[str, str] | None = None) -> Response:
    return PlainTextResponse(f"{message}\n", status, {**COMMON_HEADERS, **(headers or {})})


class Exchange(Response):
    """The status is sent with the first piece. After a later failure the connection breaks, with the body unended."""

    def __init__(
        self, handler: Handler, raw_body: bool, limits: Limits, admission: Admission, metrics: Metrics
    ) -> None:
        super().__init__()
        self._handler, self._raw_body = handler, raw_body
        self._limits, self._admission, self._metrics = limits, admission, metrics
        self._started = self._unread = self._asked_for_body = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def watched() -> Message:
            message = await receive()
            self._asked_for_body, self._unread = True, message.get("more_body", False)
            return message

        request, start, self._unread = Request(scope, watched), time.monotonic(), True
        outcome, refusal = "ok", None
        try:
            with self._admission.admit() as charge:
                await self._serve(request, await read_body(request, self._limits, charge), send)
        except InputError as error:
            outcome, refusal = "refused", error_response(str(error), 400)
        except Busy:
            outcome, refusal = (
                "busy",
                error_response("The server's queue is full. Try later.", 503, {"Retry-After": "5"}),
            )
        except (ClientDisconnect, TimeoutError):
            outcome = "abandoned"
        except Exception as error:
            # Not its message, which may quote the user's text.
            log.error("%s in\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
            outcome, refusal = "failed", error_response("An internal error occurred. The server's log has more.", 400)
        self._metrics.count(scope["path"], outcome, time.monotonic() - start)
        if refusal and not self._started:
            await self._drain(request)
            await refusal(scope, receive, send)

    async def _serve(self, request: Request, body: bytes, send: Send) -> None:
        answering = asyncio.create_task(self._answer(request, body, send))
        leaving = asyncio.ensure_future(request.receive())  # After the body, the only message is a disconnection.
        try:
            await asyncio.wait([answering, leaving], return_when=asyncio.FIRST_COMPLETED)
            if not answering.done():
                raise ClientDisconnect
            answering.result()
        finally:
            answering.cancel()
            leaving.cancel()
        await send({"type": "http.response.body"})

    async def _answer(self, request: Request, body: bytes, send: Send) -> None:
        query, kind = request.scope["query_string"], request.headers.get("content-type", "")
        reply = await self._handler(await asyncio.to_thread(parse_parameters, query, kind, body, self._raw_body))
        async with contextlib.aclosing(reply.body) as pieces:
            async for text in pieces:
                if not self._started:
                    headers = [(k.lower().encode(), v.encode()) for k, v in {**COMMON_HEADERS, **reply.headers}.items()]
                    await send({"type": "http.response.start", "status": 200, "headers": headers})
                    self._started = True
                async with asyncio.timeout(self._limits.stall_seconds):
                    await send({"type": "http.response.body", "body": text.encode(), "more_body": True})

    async def _drain(self, request: Request) -> None:
        """A client that is still sending would see a reset connection, and not the reason."""
        if not self._asked_for_body and "expect" in request.headers:
            return
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(DRAIN_SECONDS):
                while self._unread:
                    await request.receive()
