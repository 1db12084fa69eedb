"""Workflow files: the project's own, and the built-in ones behind them."""

import os
from contextlib import suppress
from functools import cache

from arc.formats.workflow import read_workflow
from arc.model import limits
from arc.model.errors import ArcError
from arc.model.records import Workflow
from arc.model.text import folded, suggestion
from arc.storage import bundle
from arc.storage.files import Files

OWN = ".arc/workflows"
BUILT_IN = "templates/workflows"


def own_files(project: Files) -> dict[str, str]:
    """The path of each of the project's workflows, by name."""
    found = {}
    for file in sorted(project.names(OWN), reverse=True):
        name, extension = os.path.splitext(folded(file))
        if extension in (".yaml", ".yml") and not name.startswith("."):
            found[name] = f"{OWN}/{file}"
    return found


def built_in_names() -> list[str]:
    return sorted(file.removesuffix(".yaml") for file in os.listdir(os.path.join(bundle.ROOT, BUILT_IN)))


def names(project: Files) -> list[str]:
    return sorted({*own_files(project), *built_in_names()})


def phase_names(project: Files) -> list[str]:
    found: set[str] = set()
    for name in names(project):
        with suppress(ArcError):  # `arc workflow list` names it
            found.update(phase["name"] for phase in load(project, name)["phases"])
    return sorted(found)


def load(project: Files, name: str) -> Workflow:
    own = own_files(project)
    if name in own:
        return read_workflow(project.read_text(own[name], limits.ARTIFACT_BYTES) or "", own[name])
    if name in built_in_names():
        return built_in(name)
    raise ArcError(
        "unknown_workflow", f"There is no workflow named `{name}`.", suggestion(name, names(project))
    )


@cache
def built_in(name: str) -> Workflow:
    path = f"{BUILT_IN}/{name}.yaml"
    return read_workflow(bundle.read(path) or "", path)
