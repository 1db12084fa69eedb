"""What the page asks for. Each route calls the engine in a worker thread, where git or a signature may block."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from arc.clients import people
from arc.gate import report
from arc.model import digest
from arc.model.errors import ArcError
from arc.render import envelope
from arc.review import drafts, pages
from arc.storage import tasks
from arc.storage.store import Store
from arc.verbs import decisions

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
        page = pages.index(store, frame(request), int(skipped[:9]) if skipped.isdecimal() else 0)
        return _unless_known(request, digest.of_text(page), lambda: page)

    def waiting(request: Request) -> Response:
        gates = pages.waiting(store)
        return JSONResponse([{"id": g.task.id, "digest": g.digest, "text": pages.news(g)} for g in gates])

    def task(request: Request) -> Response:
        found = report.of_task(store, tasks.named(store, request.path_params["task"]))
        opened = request.query_params.getlist("open")
        return _unless_known(
            request, pages.version(found), lambda: pages.task(store, frame(request), found, opened)
        )

    def carry_out(name: str, asked: _Decision) -> Response:
        if not deciding.acquire(blocking=False):
            hint = "If it is being signed, answer at the terminal where `arc review` runs."
            raise ArcError("locked", "Another decision is under way.", hint)
        try:
            if asked.verb == "approve":
                view = decisions.approve(
                    store,
                    name,
                    channel="review",
                    digest=asked.digest,
                    waiver=asked.waiver,
                    through=asked.through,
                )
            else:
                view = decisions.reject(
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
        return JSONResponse(envelope.success({"status": view["status"]}))

    async def from_a_person(request: Request, shape: type[_Body]) -> _Body:
        if not may_decide:
            raise ArcError("person_only", "This page is read-only.", people.way_to_run("review", None))
        return await _read(request, shape)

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
            return Response(envelope.compact(envelope.failure(error)), status, media_type="application/json")
        return HTMLResponse(pages.refusal(frame(request), error.message, error.hint), status)

    def not_found(request: Request, error: Exception) -> Response:
        assert isinstance(error, HTTPException)
        page = pages.refusal(frame(request), "There is no such page.", "Only the tasks are served.")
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


async def _read(request: Request, shape: type[_Body]) -> _Body:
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
