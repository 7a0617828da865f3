"""Running the web application of `app.py` under the web server uvicorn, for the command `serve`."""

import logging
import socket

import uvicorn
from starlette.types import ASGIApp

from udpipe_future.support.errors import InputError


def listen(host: str, port: int) -> socket.socket:
    """Open the server's socket. Doing so before the models load shows at once whether the port is taken."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error.strerror}") from None
    # A reply is several small writes, which TCP would otherwise delay.
    # A reply is sent in several small writes. Without this option, TCP would delay them in order to join them.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    """Return the URL at which the socket listens."""
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def make_server(app: ASGIApp) -> uvicorn.Server:
    """Return a server for the application. The logs that would quote users' text are switched off."""
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)
    config = uvicorn.Config(
        app,
        # uvicorn can parse HTTP with either of two libraries, httptools and h11. We choose h11, because the size limit
        # below applies only to it.
        http="h11",
        ws="none",  # The service has no WebSockets.
        access_log=False,
        log_level="error",
        headers=[("X-Content-Type-Options", "nosniff")],  # A browser must never take users' text for HTML.
        # A request's URL and headers may have this many bytes together. A GET request carries its text in the URL, so
        # the limit is generous.
        h11_max_incomplete_event_size=256 * 1024,
        timeout_graceful_shutdown=60,  # Requests under way get this many seconds to finish.
    )
    return uvicorn.Server(config)
