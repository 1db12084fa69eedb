"""The review page's server. Its routes are private: they may change in any release.

Only a request that has this run's secret, and comes from this machine's own page, gets in. The secret is in the path
and not in a cookie, as a browser sends a cookie to every port of a host: to the agent's development server, too.

Each route calls the engine in a worker thread, where git or a signature may block.
"""

import re
import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypeVar

import uvicorn
from pydantic import BaseModel, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from arc.clients import way_to_run
from arc.commands import compact, failure, success
from arc.commands.approve import approve
from arc.commands.reject import reject
from arc.gate.report import report_of
from arc.review import drafts, pages
from arc.rules import digest
from arc.rules.errors import ArcError
from arc.store import Store, tasks

_LOOPBACK = "127.0.0.1"


def serve(
    store: Store, port: int, *, may_decide: bool, open_browser: bool, announce: Callable[[str], None]
) -> None:
    """Until it is interrupted. `announce` is given the address, which holds the secret."""
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        message = f"Cannot listen on port {port}: {error.strerror}."
        raise ArcError("port_in_use", message, "Give another with --port, or leave it out.") from None
    origin = f"http://{_LOOPBACK}:{listener.getsockname()[1]}"
    door = Door(application(store, may_decide=may_decide))
    server = uvicorn.Server(uvicorn.Config(door, log_level="error", lifespan="off", ws="none"))
    with listener, suppress(KeyboardInterrupt):
        announce(f"{origin}/{door.secret}/")
        if open_browser:  # in a thread, as some browsers return only when they are closed
            threading.Thread(target=webbrowser.open, args=[f"{origin}/{door.ticket()}"], daemon=True).start()
        server.run([listener])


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


_MOST_BYTES = 1024 * 1024
_STATUS = {"no_such_task": 404, "person_only": 403, "usage": 400}
_Body = TypeVar("_Body", bound=BaseModel)


class _Comment(BaseModel):
    place: str
    text: str


class _Decision(BaseModel):
    verb: Literal["approve", "reject"]
    digest: str
    reason: str = ""
    comments: list[_Comment] = []
    through: str | None = None
    waiver: str | None = None


def application(store: Store, *, may_decide: bool) -> Starlette:
    deciding = threading.Lock()

    def frame(request: Request) -> pages.Frame:
        return pages.Frame(request.scope["root_path"], Path(store.root).name, may_decide)

    def index(request: Request) -> Response:
        skipped = request.query_params.get("closed", "")
        page = pages.index_page(store, frame(request), int(skipped[:9]) if skipped.isdecimal() else 0)
        return _unless_known(request, digest.of_text(page), lambda: page)

    def waiting(request: Request) -> Response:
        gates = pages.waiting(store)
        return JSONResponse([{"id": g.task.id, "digest": g.digest, "text": pages.news(g)} for g in gates])

    def task(request: Request) -> Response:
        found = report_of(store, tasks.named(store, request.path_params["task"]))
        opened = request.query_params.getlist("open")
        return _unless_known(
            request, pages.version(found), lambda: pages.task_page(store, frame(request), found, opened)
        )

    def carry_out(name: str, asked: _Decision) -> Response:
        if not deciding.acquire(blocking=False):
            hint = "If it is being signed, answer at the terminal where `arc review` runs."
            raise ArcError("locked", "Another decision is under way.", hint)
        try:
            if asked.verb == "approve":
                view = approve(
                    store,
                    name,
                    channel="review",
                    digest=asked.digest,
                    waiver=asked.waiver,
                    through=asked.through,
                )
            else:
                view = reject(
                    store,
                    name,
                    asked.reason,
                    channel="review",
                    comments=[{"place": comment.place, "text": comment.text} for comment in asked.comments],
                    digest=asked.digest,
                )
        except ArcError as error:
            if error.code not in ("not_waiting", "closed"):
                raise
            message = "This no longer waits for you: it has been decided, or it has changed."
            raise ArcError(error.code, message, "Cancel, and look at it again.") from None
        finally:
            deciding.release()
        return JSONResponse(success({"status": view["status"]}))

    async def from_a_person(request: Request, shape: type[_Body]) -> _Body:
        if not may_decide:
            raise ArcError("person_only", "This page is read-only.", way_to_run("review", None))
        return await _read_body(request, shape)

    async def decide(request: Request) -> Response:
        asked = await from_a_person(request, _Decision)
        return await run_in_threadpool(carry_out, request.path_params["task"], asked)

    async def save_draft(request: Request) -> Response:
        draft = await from_a_person(request, drafts.Draft)
        await run_in_threadpool(drafts.save, store, request.path_params["task"], draft)
        return Response(status_code=204)

    def refuse(request: Request, error: Exception) -> Response:
        assert isinstance(error, ArcError)
        status = _STATUS.get(error.code, 409)
        if request.method == "POST":
            return Response(compact(failure(error)), status, media_type="application/json")
        return HTMLResponse(pages.refusal_page(frame(request), error.message, error.hint), status)

    def not_found(request: Request, error: Exception) -> Response:
        assert isinstance(error, HTTPException)
        page = pages.refusal_page(frame(request), "There is no such page.", "Only the tasks are served.")
        return HTMLResponse(page, error.status_code)

    routes = [
        Route("/", index),
        Route("/waiting", waiting),
        Route("/tasks/{task}", task),
        Route("/tasks/{task}", decide, methods=["POST"]),
        Route("/tasks/{task}/draft", save_draft, methods=["POST"]),
        Mount("/static", StaticFiles(packages=[("arc.review", "static")])),
    ]
    return Starlette(routes=routes, exception_handlers={ArcError: refuse, 404: not_found})


def _unless_known(request: Request, version: str, render: Callable[[], str]) -> Response:
    """The page asks again and again, and is told only of a change."""
    if request.headers.get("if-none-match") == f'"{version}"':
        return Response(status_code=304)
    return HTMLResponse(render(), headers={"ETag": f'"{version}"'})


async def _read_body(request: Request, shape: type[_Body]) -> _Body:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MOST_BYTES:
            raise ArcError("usage", "What you wrote is larger than 1 MB.", "Shorten the comments.")
    try:
        return shape.model_validate_json(body)
    except ValidationError as error:
        cause = error.errors()[0]["msg"]
        raise ArcError("usage", f"The request cannot be read: {cause}.", "Reload the page.") from None
