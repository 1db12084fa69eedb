"""The entry point. `hook`, and the usual forms of `status` and `step`, are answered without typer, which costs more."""

import gc
import sys
from collections.abc import Callable


def main() -> int:
    gc.disable()  # a command that is over in milliseconds has no need to collect garbage
    code = _run(sys.argv[1:])
    gc.freeze()  # spares the collection at exit
    return code


def _run(arguments: list[str]) -> int:
    if arguments[:1] == ["hook"] and len(arguments) == 2 and not arguments[1].startswith("-"):
        from arc import hook

        return hook.main(arguments[1:])

    from arc.commands import prepare_streams

    prepare_streams()
    if (code := run_plain(arguments)) is not None:
        return code

    from arc.cli import run

    gc.enable()  # `mcp` and `review` run for hours
    return run(arguments)


def run_plain(arguments: list[str]) -> int | None:
    """The exit code; or None for another command or another form, which is left to typer."""
    from arc.commands import Options, enter, refuse
    from arc.rules.errors import ArcError

    folder, words = ".", arguments
    if arguments[:1] == ["-C"] and arguments[1:]:
        folder, words = arguments[1], arguments[2:]
    command = _plain_command(words[0], [word for word in words[1:] if word != "--json"]) if words else None
    if command is None:
        return None
    Options.json = "--json" in words
    try:
        enter(folder)
        command()
    except ArcError as error:
        refuse(error)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _plain_command(verb: str, words: list[str]) -> Callable[[], None] | None:
    options = {word for word in words if word.startswith("-")}
    names = [word for word in words if word not in options]
    if verb == "status" and len(names) <= 1 and options <= {"--line", "--all"}:
        from arc.commands.status import print_status

        task = names[0] if names else None
        return lambda: print_status(task, line="--line" in options, closed_too="--all" in options)
    if verb == "step" and names and not options:
        from arc.commands.step import print_step

        return lambda: print_step(names, None)
    return None


if __name__ == "__main__":
    sys.exit(main())
