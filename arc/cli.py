"""The command line: it puts the commands together, and turns each refusal into output and an exit code."""

import json
import sys
from importlib import import_module
from typing import Annotated, Any

import typer

from arc import __version__
from arc.clients import CLIENTS, is_terminal, way_to_run
from arc.commands import Line, Options, caller, enter, project_store, refuse, reply
from arc.commands.arguments import TaskArgument, TaskOption, either
from arc.commands.status import print_status
from arc.commands.step import print_step
from arc.rules.errors import ArcError

_SETTINGS: dict[str, Any] = {"help_option_names": ["-h", "--help"]}
_PANELS = {
    "Anyone": (
        "new",
        "status",
        "resume",
        "show",
        "step",
        "verify",
        "submit",
        "wait",
        "reopen",
        "log",
        "promises",
    ),
    "Teams": ("check", "resolve"),
    "A person": ("approve", "reject", "drop", "pause", "retire", "review"),
    "Set-up": ("init", "install", "uninstall", "doctor", "mcp", "hook", "workflow"),
}


def _enter(folder: str | None) -> None:
    if folder is not None:
        enter(folder)


def _use_json(wanted: bool) -> None:
    Options.json = wanted or Options.json


def _print_version(wanted: bool) -> None:
    if wanted:
        reply({"version": __version__}, lambda _: [f"arc {__version__}"])
        raise typer.Exit


def _arc(
    # Every verb gets these two as well, so they have names that no verb's own parameter would.
    _run_in: Annotated[
        str | None, typer.Option("-C", metavar="DIR", help="Run in DIR.", callback=_enter, expose_value=False)
    ] = None,
    _as_json: Annotated[
        bool, typer.Option("--json", help="Print one JSON object.", callback=_use_json, expose_value=False)
    ] = False,
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version)
    ] = False,
) -> None:
    """Takes a coding agent through plan → impl → verify → docs. You approve at each gate.

    Start with /arc:plan in your agent. `arc status` always says what comes next.
    """


# The flags of a command are in its file in arc/commands, but for these. `status` and `step` must not load typer,
# and the rest only start what has a folder of its own.


def status(
    name: TaskArgument = None,
    task: TaskOption = None,
    line: Annotated[bool, typer.Option("--line", help="Only the active task, for a prompt.")] = False,
    closed_too: Annotated[bool, typer.Option("--all", help="Every task, closed ones too.")] = False,
) -> None:
    """The open tasks; and for one, its phase, steps, gate and next action.

    Example: arc status a1b2
    """
    print_status(either(name, task), line=line, closed_too=closed_too)


def step(steps: Annotated[list[str], typer.Argument(metavar="STEP...")], task: TaskOption = None) -> None:
    """Mark steps done.

    Example: arc step S1 S2
    """
    print_step(steps, task)


def review(
    port: Annotated[int, typer.Option(min=0, max=65535, help="By default, any free one.")] = 0,
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the address.")] = False,
) -> None:
    """Read and decide in a browser.

    Example: arc review --port 8770 --no-open
    """
    from arc.review import serve

    # Standard output too, as the secret goes there, and a pipe or a file could have any reader.
    at_terminal = all(is_terminal(stream) for stream in (sys.stdin, sys.stdout))
    may_decide = at_terminal and not caller()
    note = (
        "Whoever has this address can approve, so keep it out of the chat."
        if may_decide
        else f"Read-only. {way_to_run('review', None)}"
    )

    def announce(url: str) -> None:
        lines: list[Line] = [("accent", url), ("quiet", f"{note} Ctrl+C stops it.")]
        reply({"url": url, "read_only": not may_decide}, lambda _: lines)

    serve(project_store(), port, may_decide=may_decide, open_browser=not no_open, announce=announce)


def mcp(
    http: Annotated[
        bool,
        typer.Option(
            "--http",
            help="Streamable HTTP on loopback, at /mcp. The bearer token is ARC_MCP_TOKEN, or else is printed.",
        ),
    ] = False,
    port: Annotated[int, typer.Option(min=1, max=65535, help="With --http.")] = 8765,
    witness: Annotated[
        bool, typer.Option("--witness", hidden=True)
    ] = False,  # Claude Code's hook on the dialog
) -> None:
    """Run the MCP server, on standard input and output.

    Example: arc mcp --http --port 8765
    """
    if witness:
        from arc.clients.claude import CLIENT

        print(json.dumps(CLIENT.witness(json.load(sys.stdin.buffer))))
    else:
        from arc.server import serve

        serve(port if http else None)


def hook(client: Annotated[str, typer.Argument(help=", ".join(CLIENTS))]) -> None:
    """Answer one event of an agent client. The client runs this, with the payload on standard input."""
    from arc.hook import main

    raise typer.Exit(main([client]))


def _declaration(name: str) -> Any:
    if name == "uninstall":
        return import_module("arc.commands.install").uninstall_command
    here = {function.__name__: function for function in (status, step, review, mcp, hook)}
    return here.get(name) or import_module(f"arc.commands.{name}").command


def command(wanted: str | None = None) -> Any:
    """With -C and --json accepted after any verb too. If `wanted` is a verb, no other is loaded."""
    app = typer.Typer(
        name="arc", no_args_is_help=True, pretty_exceptions_enable=False, context_settings=_SETTINGS
    )
    app.callback()(_arc)
    panels = {name: panel for panel, names in _PANELS.items() for name in names}
    for name in [wanted] if wanted and wanted in panels else panels:
        if isinstance(declared := _declaration(name), typer.Typer):
            app.add_typer(declared, name=name, rich_help_panel=panels[name])
        else:
            app.command(name, rich_help_panel=panels[name])(declared)
    root: Any = typer.main.get_command(app)
    shared = [parameter for parameter in root.params if parameter.opts[0] in ("-C", "--json")]
    verbs = list(root.commands.values())
    for verb in verbs:
        verbs += getattr(verb, "commands", {}).values()
        own = [name for parameter in verb.params for name in parameter.opts]
        verb.params += [parameter for parameter in shared if parameter.opts[0] not in own]
    for verb in (root, *verbs):
        for parameter in verb.get_params(typer.Context(verb, **_SETTINGS)):
            if getattr(parameter, "is_flag", False):
                parameter.metavar = ""  # or help shows <bool>
    return root


def run(arguments: list[str]) -> int:
    try:
        return int(
            command(next(iter(arguments), None)).main(arguments, prog_name="arc", standalone_mode=False) or 0
        )
    except ArcError as error:
        refuse(error)
        return 1
    except typer.TyperException as error:
        Options.json = "--json" in arguments
        verb = getattr(getattr(error, "ctx", None), "command_path", "arc")
        if error.format_message():  # with no arguments, the help has been printed
            refuse(ArcError("usage", error.format_message(), f"See `{verb} --help`."))
        return error.exit_code
    except typer.Abort:
        return 1
