"""Who gets in: only a request that has this run's secret, and comes from this machine's own page.

The secret is in the path and not in a cookie, as a browser sends a cookie to every port of a host: to the
development server that the agent is running, too.
"""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # any port, as `ssh -L` may change it
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_REFUSAL = "This is not the review page's address. Use the whole one that `arc review` printed last."


class Door:
    def __init__(self, app: ASGIApp) -> None:
        self.secret = secrets.token_hex(16)
        self._app = app
        self._ticket: str | None = None

    def ticket(self) -> str:
        """A path that leads to the secret once. A browser's arguments can be read in the list of processes."""
        self._ticket = secrets.token_hex(16)
        return self._ticket

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await self._answerer(scope)({**scope, "root_path": f"/{self.secret}"}, receive, with_headers)

    def _answerer(self, scope: Scope) -> ASGIApp:
        headers = Headers(scope=scope)
        host, key = headers.get("host", ""), scope["path"][1:].partition("/")[0].encode()
        origins = (f"http://{host}", None) if scope["method"] in ("GET", "HEAD") else (f"http://{host}",)
        if _OWN_HOST.fullmatch(host) and headers.get("origin") in origins:
            if secrets.compare_digest(key, self.secret.encode()):
                return self._app
            if self._ticket and secrets.compare_digest(key, self._ticket.encode()):
                self._ticket = None
                return RedirectResponse(f"/{self.secret}/")
        return PlainTextResponse(_REFUSAL, 403)
