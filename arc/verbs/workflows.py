"""The workflows that a project can use."""

from typing import TypedDict

from arc.model.errors import ArcError, Problem
from arc.model.records import Phase
from arc.model.text import folded, slug_of, suggestion
from arc.storage import bundle, workflows
from arc.storage.store import Store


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
    for name in workflows.names(store):
        try:
            found["workflows"].append(describe(store, name))
        except ArcError as error:
            found["problems"].append(error.as_problem())
    return found


def describe(store: Store, name: str) -> WorkflowView:
    name = folded(name)
    workflow, source = workflows.load(store, name), workflows.own_files(store).get(name, "built-in")
    return {
        "name": name,
        "source": source,
        "description": workflow["description"],
        "phases": workflow["phases"],
    }


def eject(store: Store, name: str, new_name: str | None) -> str:
    """Copy a built-in workflow into the project, and return its path."""
    name, known = folded(name), workflows.built_in_names()
    if name not in known:
        raise ArcError(
            "unknown_workflow", f"No built-in workflow is named `{name}`.", suggestion(name, known)
        )
    target = slug_of(new_name or name)
    if existing := workflows.own_files(store).get(target):
        raise ArcError("exists", f"{existing} is there already.", "Edit it, or give another name with --as.")
    path = f"{workflows.OWN}/{target}.yaml"
    store.save(path, bundle.read(f"{workflows.BUILT_IN}/{name}.yaml") or "")
    return path
