"""The usual forms of `status` and `step`, answered without typer, which costs more than either."""

from collections.abc import Callable
from functools import partial

from arc.api import Project
from arc.cli import output, status, task_lines
from arc.model.errors import ArcError


def run(arguments: list[str]) -> int | None:
    """The exit code; or None for another command or another form, which is left to typer."""
    folder, words = ".", arguments
    if arguments[:1] == ["-C"] and arguments[1:]:
        folder, words = arguments[1], arguments[2:]
    command = _command(words[0], [word for word in words[1:] if word != "--json"]) if words else None
    if command is None:
        return None
    output.Options.json = "--json" in words
    try:
        output.enter(folder)
        command()
    except ArcError as error:
        output.refuse(error)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _command(verb: str, words: list[str]) -> Callable[[], None] | None:
    options = {word for word in words if word.startswith("-")}
    names = [word for word in words if word not in options]
    if verb == "status" and len(names) <= 1 and options <= {"--line", "--all"}:
        task = names[0] if names else None
        return partial(status.show, task, line="--line" in options, closed_too="--all" in options)
    if verb == "step" and names and not options:
        return lambda: output.reply(Project().step(*names), task_lines.task)
    return None
