"""What the commands' flags share: the project, TASK, and telling that a person typed them."""

import os
import sys
from contextlib import suppress
from typing import Annotated, TextIO

import typer

from arc.changes.git import Git
from arc.clients import CLIENTS, agent_mark, is_terminal, way_to_run
from arc.commands import Options, caller
from arc.formats.settings import read_config
from arc.rules import limits
from arc.rules.errors import ArcError
from arc.rules.shapes import CONFIG_PATH, Channel
from arc.rules.text import as_text, printable
from arc.store import Store
from arc.store.index import list_tasks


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


def persons_channel(store: Store, verb: str) -> Channel:
    refuse_agents(verb)
    if is_terminal(sys.stdin):
        return "terminal"
    if scripts_may_decide(store):
        return "script"
    raise no_terminal(verb)


def refuse_agents(verb: str) -> None:
    if client := caller():
        message = f"Only a person can {verb}, and this shell is an agent's: {agent_mark(os.environ)} is set."
        raise ArcError("person_only", message, way_to_run(verb, client))


def no_terminal(verb: str) -> ArcError:
    return ArcError("person_only", f"Only a person can {verb}, at a terminal.", way_to_run(verb, None))


def located(file: str | None) -> str | None:
    """From here, as a shell completes it; else from the project's root."""
    return os.path.abspath(file) if file and os.path.lexists(file) else file


def scripts_may_decide(store: Store) -> bool:
    """Only the committed config counts, and only while the work tree's agrees with it."""
    repository = Git.find(store.root)
    committed = repository.file_at("HEAD", CONFIG_PATH, limits.ARTIFACT_BYTES) if repository else None
    texts = [
        as_text(committed or b"", CONFIG_PATH),
        store.read_text(CONFIG_PATH, limits.ARTIFACT_BYTES) or "",
    ]
    return all(read_config(text)["script_approvals"] for text in texts)


YES = ("y", "yes")


def screen() -> TextIO:
    return sys.stderr if Options.json or not sys.stdout.isatty() else sys.stdout


def ask(question: str) -> str:
    print(f"{question} ", end="", file=screen(), flush=True)
    return sys.stdin.readline().strip()


CLIENT_NAMES = ", ".join(CLIENTS)


def _known(name: str | None) -> str | None:
    if name is not None and name not in CLIENTS:
        raise typer.BadParameter(f"{name!r} is not one of {CLIENT_NAMES}. For another client, use --to DIR.")
    return name


ClientArgument = Annotated[
    str | None, typer.Argument(metavar="[CLIENT]", callback=_known, help=f"One of {CLIENT_NAMES}.")
]
