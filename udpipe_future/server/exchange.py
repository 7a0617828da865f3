"""Handling one HTTP request: it is admitted, read, answered piece by piece, and dropped if its client leaves.

FastAPI's `StreamingResponse` cannot do this. It sends the status before the first piece exists, and it notices that
the client has left only after the handler has read all the input.
"""

import asyncio
import contextlib
import logging
import re
import traceback
from collections.abc import AsyncGenerator, Callable

from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import Receive, Scope, Send

from udpipe_future.server.limits import Admission, Busy
from udpipe_future.server.metrics import Metrics
from udpipe_future.server.parameters import Parameters, parse_parameters, read_body
from udpipe_future.support.errors import InputError

log = logging.getLogger(__name__)

DRAIN_SECONDS = 2  # We spend at most this long reading the rest of a refused request; see `_drain`.
# Our error messages may end in advice such as ", or read the file with `encoding=...`". A client cannot set such a
# Python keyword, so we cut that advice off.
_PYTHON_REMEDY = re.compile(r", or [\w ]+`\w+=.*`")

# A handler yields the pieces of a reply's body. Before the first one, it sets the headers of the response.
Handler = Callable[[Parameters, Response], AsyncGenerator[str]]


class Exchange(Response):
    """A response that reads its own request, and streams what its handler yields.

    The status is sent with the first piece. After a later failure the connection breaks, with the body unfinished.
    """

    media_type = "application/json"

    def __init__(self, handler: Handler, admission: Admission, metrics: Metrics) -> None:
        super().__init__()
        del self.headers["content-length"]  # The length of a streamed reply is not known in advance.
        self._handler = handler
        self._admission = admission
        self._metrics = metrics
        self._has_started = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer the request or refuse it, and count its outcome."""
        request = Request(scope, receive)
        outcome = "ok"
        refusal = None
        try:
            with self._metrics.seconds.labels(scope["path"]).time(), self._admission.admit() as count_bytes:
                body = await read_body(request, self._admission.limits, count_bytes)
                await self._answer_while_connected(request, body, send)
        except InputError as error:
            outcome = "refused"
            refusal = PlainTextResponse(_PYTHON_REMEDY.sub("", f"{error}\n"), 400)
        except Busy:
            outcome = "busy"
            refusal = PlainTextResponse("The server's queue is full. Try later.\n", 503, {"Retry-After": "5"})
        except (ClientDisconnect, TimeoutError):
            outcome = "abandoned"
        except Exception as error:
            # The error's message is not logged, since it may quote the user's text.
            log.error("%s in\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
            outcome = "failed"
            refusal = PlainTextResponse("An internal error occurred. The server's log has more.\n", 400)
        self._metrics.requests.labels(scope["path"], outcome).inc()
        if refusal and not self._has_started:
            await _drain(request)
            await refusal(scope, receive, send)

    async def _answer_while_connected(self, request: Request, body: bytes, send: Send) -> None:
        """Send the answer, but stop working on it as soon as the client disconnects."""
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
        await send({"type": "http.response.body"})  # This ends the reply.

    async def _answer(self, request: Request, body: bytes, send: Send) -> None:
        """Run the handler, and send each piece that it yields."""
        parameters = await asyncio.to_thread(parse_parameters, request, body)
        async with contextlib.aclosing(self._handler(parameters, self)) as pieces:
            async for text in pieces:
                if not self._has_started:
                    await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
                    self._has_started = True
                async with asyncio.timeout(self._admission.limits.stall_seconds):
                    await send({"type": "http.response.body", "body": text.encode(), "more_body": True})


async def _drain(request: Request) -> None:
    """Read and discard the rest of a refused request's body.

    If we closed the connection while the client is still sending, it would see a network error and not our message.
    """
    # A client that sends `Expect: 100-continue` holds its body back until we try to read it, so we do not try.
    if "expect" in request.headers:
        return
    # Starlette raises RuntimeError if the whole body has been read already.
    with contextlib.suppress(TimeoutError, RuntimeError, ClientDisconnect):
        async with asyncio.timeout(DRAIN_SECONDS):
            async for _ in request.stream():
                pass
