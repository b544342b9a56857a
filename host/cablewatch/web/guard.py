"""Who may use the dashboard.

Without a token, only a browser on this computer that asks for it by a loopback name, which stops
a page that points its own name at 127.0.0.1. With one, whoever has it. Either way, a request that
another site's page makes on the user's behalf is refused.
"""

import hashlib
import hmac
import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cablewatch.web.rendering import render

COOKIE = "cablewatch"
_OPEN_TO_ALL = ("/login", "/static/style.css", "/static/icon.svg")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",  # a page from a cache would show old data as new
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def pass_for(token: str) -> str:
    """What the browser keeps in place of the token."""
    return hmac.new(token.encode(errors="replace"), b"dashboard", hashlib.sha256).hexdigest()


def matches(offered: str, token: str) -> bool:
    return hmac.compare_digest(pass_for(offered), pass_for(token))


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._refusal(Request(scope)) or self._app)(scope, receive, with_headers)

    def _refusal(self, request: Request) -> Response | None:
        if not self._token and not is_loopback(_host_name(request)):
            return PlainTextResponse("Use localhost or 127.0.0.1, or set CABLEWATCH_TOKEN.", 403)
        if _from_another_site(request):
            return PlainTextResponse("Another site's page may not use this dashboard.", 403)
        if self._token and request.scope["path"] not in _OPEN_TO_ALL:
            bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
            kept = request.cookies.get(COOKIE, "")
            if not (matches(bearer, self._token) or matches(kept, pass_for(self._token))):
                page = render("login.html", wrong=False)
                return HTMLResponse(page, 401, {"WWW-Authenticate": "Bearer"})
        return None


def _host_name(request: Request) -> str:
    try:
        return urlsplit(f"//{request.headers.get('host', '')}").hostname or ""
    except ValueError:
        return ""


def _from_another_site(request: Request) -> bool:
    """Following a link here is allowed: it changes nothing, and shows the other site nothing."""
    headers = request.headers
    if origin := headers.get("origin"):
        return origin.partition("://")[2] != headers.get("host")
    link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
    return headers.get("sec-fetch-site") in ("cross-site", "same-site") and not link
