"""The review page's server. Its routes are private: they may change in any release.

Only a request that has this run's secret, and comes from this machine's own page, gets in. The secret is in the path
and not in a cookie, as a browser sends a cookie to every port of a host: to the agent's development server, too.

Each route calls the engine in a worker thread, where git or a signature may block.
"""

import json
import re
import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

import uvicorn
from pydantic import BaseModel, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from arc.clients import way_to_run
from arc.commands.approve import approve
from arc.commands.reject import reject
from arc.commands.view import home_of
from arc.gate.report import report_of
from arc.review import drafts, pages
from arc.rules import digest, limits
from arc.rules.errors import ArcError
from arc.rules.shapes import Comment, Then
from arc.store import Store, tasks

_LOOPBACK = "127.0.0.1"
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
_STATUS = {"no_such_task": 404, "person_only": 403, "usage": 400}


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


class _Comment(BaseModel):
    place: str
    text: str


class _Decision(BaseModel):
    verb: Literal["approve", "reject"]
    digest: str
    """Empty for a task that is not at a gate."""
    reason: str = ""
    comments: list[_Comment] = []
    through: str | None = None
    waiver: str | None = None
    choose: dict[str, str] = {}
    then: Then | None = None


def application(store: Store, *, may_decide: bool) -> Starlette:
    deciding = threading.Lock()

    def frame(request: Request) -> pages.Frame:
        return pages.Frame(request.scope["root_path"], Path(store.root).name, may_decide)

    def locate(request: Request) -> tuple[Store, str]:
        """A task that has just closed in another worktree is at work nowhere, and only that one has it."""
        name = request.path_params["task"]
        places = [home_of(store, name), *tasks.other_worktrees(store)]
        return next((place for place in places if name in place.task_ids()), places[0]), name

    def index(request: Request) -> Response:
        skipped = request.query_params.get("closed", "")
        page = pages.index_page(store, frame(request), int(skipped[:9]) if skipped.isdecimal() else 0)
        return _unless_known(request, digest.of_text(page), lambda: page)

    def task(request: Request) -> Response:
        home, name = locate(request)
        found = report_of(home, tasks.named(home, name))
        asked = request.query_params.getlist("open"), request.query_params.getlist("reading")
        return _unless_known(
            request, pages.version(found), lambda: pages.task_page(home, frame(request), found, *asked)
        )

    def decide(home: Store, name: str, body: bytes) -> object:
        if not deciding.acquire(blocking=False):
            hint = "If it is being signed, answer at the terminal where `arc review` runs."
            raise ArcError("locked", "Another decision is under way.", hint)
        try:
            return _carry_out(home, name, _Decision.model_validate_json(body))
        except ArcError as error:
            if error.code not in ("not_waiting", "closed"):
                raise
            message = "This no longer waits for you: it has been decided, or it has changed."
            raise ArcError(error.code, message, "Cancel, and look at it again.") from None
        finally:
            deciding.release()

    def save_draft(home: Store, name: str, body: bytes) -> None:
        drafts.save(home, name, drafts.Draft.model_validate_json(body))

    def for_a_person(path: str, act: Callable[[Store, str, bytes], object]) -> Route:
        async def answer(request: Request) -> Response:
            if not may_decide:
                raise ArcError("person_only", "This page is read-only.", way_to_run("review", None))
            body = await request.body()
            return JSONResponse({"data": await run_in_threadpool(lambda: act(*locate(request), body))})

        return Route(path, answer, methods=["POST"])

    def refuse(request: Request, error: Exception) -> Response:
        if isinstance(error, ValidationError):
            error = ArcError("usage", "The request cannot be read.", "Reload the page.")
        elif not isinstance(error, ArcError):
            error = ArcError("no_such_task", "There is no such page.", "Only the tasks are served.")
        status = _STATUS.get(error.code, 409)
        if request.method == "POST":
            return Response(json.dumps({"error": error.as_problem()}), status, media_type="application/json")
        return HTMLResponse(pages.render("refusal.html", frame=frame(request), error=error), status)

    routes = [
        Route("/", index),
        Route("/waiting", lambda request: JSONResponse(pages.news(store))),
        Route("/tasks/{task}", task),
        for_a_person("/tasks/{task}", decide),
        for_a_person("/tasks/{task}/draft", save_draft),
        Mount("/static", StaticFiles(packages=[("arc.review", "static")])),
    ]
    return Starlette(
        routes=routes, exception_handlers={ArcError: refuse, ValidationError: refuse, 404: refuse}
    )


def _carry_out(store: Store, name: str, asked: _Decision) -> object:
    _check_length(asked)
    if asked.verb == "approve":
        remarks = [asked.reason, *(f"{comment.place}: {comment.text}" for comment in asked.comments)]
        said = asked.model_dump(include={"digest", "waiver", "through", "choose", "then"})
        view = approve(store, name, channel="review", remarks=list(filter(str.strip, remarks)), **said)
    else:
        comments = [Comment(place=comment.place, text=comment.text) for comment in asked.comments]
        view = reject(
            store, name, asked.reason, channel="review", comments=comments, digest=asked.digest or None
        )
    with suppress(ArcError):  # the decision stands all the same
        drafts.save(store, name, drafts.Draft())
    return {"status": view["status"]}


def _check_length(asked: _Decision) -> None:
    sizes = [(len(f"{c.place}: {c.text} "), f"the comment on {c.place}") for c in asked.comments]
    sizes.append((len(asked.reason), "the reason"))
    if (total := sum(size for size, _ in sizes)) > limits.REASON_CHARACTERS:
        message = f"What you wrote has {total:,} characters, and may have {limits.REASON_CHARACTERS:,}."
        raise ArcError("invalid_reason", message, f"The longest part is {max(sizes)[1]}.")


def _unless_known(request: Request, version: str, render: Callable[[], str]) -> Response:
    """The page asks again and again, and is told only of a change."""
    if request.headers.get("if-none-match") == f'"{version}"':
        return Response(status_code=304)
    return HTMLResponse(render(), headers={"ETag": f'"{version}"'})
