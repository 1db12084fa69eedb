"""`workflow`: list, show or copy the workflows that a project can use."""

from collections.abc import Iterator
from typing import Annotated, TypedDict

import typer

from arc.commands import Line, project_store, reply
from arc.rules.errors import ArcError, Problem
from arc.rules.shapes import Phase
from arc.rules.text import folded, slug_of, suggestion
from arc.store import Store, read_bundled
from arc.store.settings import (
    BUILT_IN_WORKFLOWS,
    OWN_WORKFLOWS,
    built_in_names,
    load_workflow,
    own_workflows,
    workflow_names,
)


class WorkflowView(TypedDict):
    name: str
    source: str
    description: str
    phases: list[Phase]


class Listing(TypedDict):
    workflows: list[WorkflowView]
    problems: list[Problem]


def listing(store: Store) -> Listing:
    found: Listing = {"workflows": [], "problems": []}
    for name in workflow_names(store):
        try:
            found["workflows"].append(describe(store, name))
        except ArcError as error:
            found["problems"].append(error.as_problem())
    return found


def describe(store: Store, name: str) -> WorkflowView:
    name = folded(name)
    workflow, source = load_workflow(store, name), own_workflows(store).get(name, "built-in")
    return {
        "name": name,
        "source": source,
        "description": workflow["description"],
        "phases": workflow["phases"],
    }


def eject(store: Store, name: str, new_name: str | None) -> str:
    """Copy a built-in workflow into the project, and return its path."""
    name, known = folded(name), built_in_names()
    if name not in known:
        raise ArcError(
            "unknown_workflow", f"No built-in workflow is named `{name}`.", suggestion(name, known)
        )
    target = slug_of(new_name or name)
    if existing := own_workflows(store).get(target):
        raise ArcError("exists", f"{existing} is there already.", "Edit it, or give another name with --as.")
    path = f"{OWN_WORKFLOWS}/{target}.yaml"
    store.save(path, read_bundled(f"{BUILT_IN_WORKFLOWS}/{name}.yaml") or "")
    return path


Name = Annotated[str, typer.Argument(metavar="NAME")]


command = typer.Typer(help="List, show or copy the workflows.", no_args_is_help=True)


@command.command("list")
def _list_command() -> None:
    """The built-in workflows and the project's own."""
    reply(listing(project_store()), _list)


@command.command("show")
def _show_command(name: Name) -> None:
    """Draw a workflow's phases and gates.

    Example: arc workflow show fix
    """
    reply(describe(project_store(), name), _diagram)


@command.command("eject")
def _eject_command(
    name: Name,
    new_name: Annotated[str | None, typer.Option("--as", metavar="NAME", help="Name the copy.")] = None,
) -> None:
    """Copy a built-in workflow to .arc/workflows/, to edit.

    Example: arc workflow eject feature --as large
    """
    path = eject(project_store(), name, new_name)
    reply({"path": path}, lambda _: [f"Wrote {path}. Tasks in flight keep the workflow that they have."])


def _list(data: "Listing") -> Iterator[Line]:
    for workflow in data["workflows"]:
        phases = " → ".join(phase["name"] for phase in workflow["phases"])
        yield [("title", workflow["name"]), f"  {phases}", ("quiet", f"  ({workflow['source']})")]
        yield f"  {workflow['description']}"
    for problem in data["problems"]:
        yield from (("bad", problem["message"]), problem["hint"])


def _diagram(workflow: "WorkflowView") -> Iterator[Line]:
    yield [("title", workflow["name"]), ("quiet", f"  ({workflow['source']})")]
    yield from [workflow["description"], ""]
    for phase in workflow["phases"]:
        yield ["● ", ("title", phase["name"])]
        facts = {
            "artifact": ", ".join(phase["sections"]) or phase["template"],
            "writes": ", ".join(phase["writes"]),
            "requires": ", ".join(phase["requires"]),
            "guidance": " ".join(phase["guidance"].split()),
        }
        for name, value in facts.items():
            if value:
                yield ["│   ", ("quiet", f"{name:9}"), value]
        if phase["gate"]:
            yield ("warn", "◆ a person approves")
        yield "│"
    yield ["● ", ("good", "done")]
