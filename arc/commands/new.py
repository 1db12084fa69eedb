"""`new`: start a task."""

import os
import time
import uuid
from contextlib import suppress
from typing import Annotated

import typer

from arc.changes.git import git_user
from arc.changes.tree import Tree
from arc.changes.work import note_start
from arc.commands import caller, project_store, reply
from arc.commands.view import TaskView, task_lines, view
from arc.gate import artifacts
from arc.rules import limits
from arc.rules.errors import ArcError
from arc.rules.shapes import STATE_VERSION, Initialized, State, Workflow
from arc.rules.task import Task
from arc.rules.text import as_text, folded, slug_of, within_bytes
from arc.store import Store, rescue, tasks
from arc.store.editing import stamp, take_up
from arc.store.git import head_name
from arc.store.index import list_tasks
from arc.store.settings import load_workflow
from arc.team import follow_up
from arc.team.follow_up import WORKFLOW, workflow_after

_OFFER_SECONDS = 2 * 3600


def new(
    store: Store,
    title: str,
    workflow: str,
    client: str | None,
    *,
    slug: str | None = None,
    after: str | None = None,
    source: str | None = None,
    amends: str | None = None,
    base: str | None = None,
    request: str | None = None,
) -> TaskView:
    amended = None if amends is None else follow_up.to_amend(store, amends)
    if amended and source is not None:
        raise ArcError("usage", "A follow-up has no plan of its own.", "Leave out --from, or --amends.")
    if amended:
        name, definition = WORKFLOW, workflow_after(amended)
    else:
        name, definition = folded(workflow), load_workflow(store, folded(workflow))
    task, tree = Task(_blank_state(store, title, name, definition, slug)), Tree(store.root)
    beginning: Initialized = {
        "kind": "initialized",
        **stamp(task, "initialized"),
        "by": git_user(store.root),
        "head": tree.git.head if tree.git else None,
    }
    if tree.git and (branch := head_name(tree.git.top)):
        beginning["branch"] = branch
    if after is not None:
        beginning["queued_after"] = _first_in_line(store, after)
    if amended or base is not None:
        follow_up.note_base(store, tree, beginning, base, amended)
    task.append(beginning)
    if amended:
        follow_up.inherit(store, task, amended)
    artifacts.lay_out(store, task, None if source is None else _read_source(source))
    note_start(store, task.id, tree, began_here=True, amends=task.amends)
    _keep_request(store, task, request, client)
    if (
        tree.git and tree.dirty
    ):  # a test that is not committed yet judges the work too, and may have to be put back
        with suppress(ArcError, OSError):
            tree.keep_snapshot(
                task.id,
                [(path, change["after"]) for path, change in tree.dirty.items()],
                [task.id, *tasks.read_taken(store).ids],
            )
    with store.lock():
        take_up(store, task.id)  # first, so that no task of this checkout is ever without its gates
        store.write_state(task.state)
        rescue.keep(store, task)
    list_tasks(store)
    return view(store, task, client)


def _blank_state(store: Store, title: str, workflow: str, definition: Workflow, slug: str | None) -> State:
    title = " ".join(title.split())
    if not title or len(title) > limits.TITLE_CHARACTERS:
        message = f"A title has 1 to {limits.TITLE_CHARACTERS} characters; this one has {len(title)}."
        raise ArcError("invalid_title", message, "Give a short title, and put the rest in the plan.")
    if slug is not None and slug_of(slug) != folded(slug).replace("_", "-").replace(" ", "-"):
        message = "A slug is up to 40 letters, digits and single hyphens."
        raise ArcError("invalid_slug", message, f"Use `{slug_of(slug)}`, or leave it out.")

    id = uuid.uuid4().hex[:8]
    while store.read_state(id):
        id = uuid.uuid4().hex[:8]
    return {
        "version": STATE_VERSION,
        "id": id,
        "title": title,
        "slug": slug_of(slug or title),
        "workflow": workflow,
        "phase": definition["phases"][0]["name"],
        "artifacts": {},
        "history": [],
        "definition": definition,
        "kept": {},
    }


def _keep_request(store: Store, task: Task, request: str | None, client: str | None) -> None:
    """As given; else as a hook was told it a short while ago; else that of the task which comes first."""
    offered = store.locate_own(tasks.request_path(tasks.OFFERED))
    if client and os.path.isfile(offered):
        if not request and os.path.getmtime(offered) > time.time() - _OFFER_SECONDS:
            request = store.read_text(tasks.request_path(tasks.OFFERED), limits.ARTIFACT_BYTES)
        with suppress(OSError):
            os.remove(offered)
    if not request and task.after:
        request = store.read_text(tasks.request_path(task.after), limits.ARTIFACT_BYTES)
    if request:
        store.save(tasks.request_path(task.id), within_bytes(request, limits.ARTIFACT_BYTES - 10))


def _first_in_line(store: Store, name: str) -> str:
    first = tasks.named(store, name)
    if first.dropped:
        raise ArcError(
            "closed", f"Task {first.id} was dropped, and will never be done.", "Leave out --after."
        )
    return first.id


def _read_source(path: str) -> str:
    try:
        with open(path, "rb") as file:
            content = file.read(limits.ARTIFACT_BYTES + 1)
    except (OSError, ValueError) as error:
        raise ArcError(
            "unreadable", f"Cannot read {path}: {error}.", "Give the path of a text file."
        ) from None
    if len(content) > limits.ARTIFACT_BYTES:
        message = f"{path} is larger than {limits.ARTIFACT_BYTES // 1024} KB."
        raise ArcError("too_large", message, "Give the part that this task needs.")
    return as_text(content, path)


def command(
    title: Annotated[str, typer.Argument(metavar="TITLE", help="A few words.")],
    workflow: Annotated[str, typer.Option(metavar="NAME", help="feature, do, fix or your own.")] = "feature",
    slug: Annotated[
        str | None, typer.Option(metavar="S", help="For file names; by default the title.")
    ] = None,
    after: Annotated[
        str | None, typer.Option(metavar="TASK", help="Queue it: work begins when TASK is done.")
    ] = None,
    source: Annotated[
        str | None,
        typer.Option(
            "--from", "--source", metavar="FILE", help="Start the plan from another plan, or an issue's text."
        ),
    ] = None,
    amends: Annotated[
        str | None,
        typer.Option(metavar="TASK", help="Follow up a finished task: one gate, for what changed since."),
    ] = None,
    base: Annotated[
        str | None,
        typer.Option(metavar="REF", help="Also cover what was committed since REF and is not approved."),
    ] = None,
    request: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="The user's own words, which the review holds the work to."),
    ] = None,
) -> None:
    """Start a task, and write its plan from the template.

    Example: arc new "Rate limiting" --workflow do
    """
    source = source and os.path.abspath(os.path.expanduser(source))
    started = new(
        project_store(),
        title,
        workflow,
        caller(),
        slug=slug,
        after=after,
        source=source,
        amends=amends,
        base=base,
        request=request,
    )
    reply(started, task_lines)
