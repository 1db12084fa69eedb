"""What commands share: their project, and TASK, by position or as --task."""

from contextlib import suppress
from typing import Annotated

import typer

from arc.api import Project
from arc.model.errors import ArcError
from arc.model.text import printable
from arc.storage.index import list_tasks
from arc.storage.store import Store


def _open_tasks(incomplete: str) -> list[tuple[str, str]]:
    with suppress(ArcError):
        rows = [row for row in list_tasks(Store.find("."))[0] if row["status"] not in ("done", "dropped")]
        # Some shells evaluate a completion's description, so it holds none of the user's text.
        return [(printable(row["id"]), row["status"]) for row in rows if row["id"].startswith(incomplete)]
    return []


_HELP = "A task's id, or a unique prefix."
TaskArgument = Annotated[str | None, typer.Argument(metavar="[TASK]", help=_HELP, autocompletion=_open_tasks)]
TaskOption = Annotated[
    str | None, typer.Option("--task", metavar="TASK", help=_HELP, autocompletion=_open_tasks)
]


def either(argument: str | None, option: str | None) -> str | None:
    if argument is not None and option not in (None, argument):
        raise typer.BadParameter("give the task once, by position or with --task")
    return option if argument is None else argument


def project_store() -> Store:
    return Project()._store
