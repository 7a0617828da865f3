"""Keeping other websites from using the server through the browser of a user who visits them.

Such a website has two ways in. Its page can send requests to our address, which the browser marks with the header
`Origin` or `Sec-Fetch-Site`. Or it can point its own domain name at our address (DNS rebinding), which shows in `Host`.
Programs such as curl send neither of the first two headers, so only their `Host` is checked.
"""

import ipaddress
import re
import socket
from collections.abc import Sequence

from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from udpipe_future.support.errors import InputError

PAGES = ("/", "/docs")  # Any website may link to these, since opening them does no work.


class Access:
    """The hosts and origins whose requests the server answers."""

    def __init__(self, address: str, hosts: Sequence[str] = (), origins: Sequence[str] = ()) -> None:
        """`address` is the IP address that the server listens on. A `*` among the hosts or origins allows all."""
        self._is_public = not ipaddress.ip_address(address).is_loopback
        self._hosts = {"localhost", "127.0.0.1", "[::1]", *map(_host_name, hosts)}
        if self._is_public:
            self._hosts.add(socket.gethostname().lower())
        self._origins = set(map(_origin, origins))

    def guard(self, app: ASGIApp) -> ASGIApp:
        """Return the application behind a check of every request, with CORS headers for the allowed origins."""
        app = CORSMiddleware(
            app, self._origins, ["GET", "POST"], ["*"], allow_private_network=True, expose_headers=["*"]
        )

        async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
            if scope["type"] == "http" and (refusal := self._refusal(Request(scope))):
                await PlainTextResponse(f"{refusal} of `udpipe-future serve` allows it.\n", 403)(scope, receive, send)
            else:
                await app(scope, receive, send)

        return guarded

    def _refusal(self, request: Request) -> str | None:
        """Return the reason to refuse the request and the option that would allow it, or None if it is allowed."""
        headers = request.headers
        host = headers.get("host", "localhost")
        name = _host_name(host)
        # Other machines may know a public server by any of its IP addresses. We accept every address as the host,
        # because DNS rebinding works only with a domain name.
        is_public_address = self._is_public and re.fullmatch(r"[0-9.]+|\[.*\]", name)
        if not (is_public_address or self._hosts & {name, "*"}):
            return "The server does not answer under this host name. The option allow-host"

        origin = headers.get("origin")
        if origin:
            is_foreign = origin.partition("://")[2] != host
        else:  # Images, scripts and links carry no origin. Another port of this machine counts as `same-site`.
            opens_page = headers.get("sec-fetch-dest") == "document" and request.scope["path"] in PAGES
            is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not opens_page
        if is_foreign and not self._origins & {origin, "*"}:
            return "The server does not answer requests from this website. The option allow-origin"
        return None


def _host_name(host: str) -> str:
    """Return a host without its port."""
    return re.sub(r":[0-9]+$", "", host.lower())


def _origin(url: str) -> str:
    """Return a URL's origin as browsers spell it: in lower case, and without a path or a default port."""
    match = re.fullmatch(r"(\*|[a-z-]+://[^/*\s]+)(/.*)?", url.lower())
    if not match:
        raise InputError(f"`allow_origin=` takes a website's address, such as https://example.org, or *, not {url!r}")
    # The default port is 80 for http and 443 for https.
    return re.sub(r"^(http://.*):80$|^(https://.*):443$", r"\1\2", match[1])
