"""Puts the commands together, and turns each refusal into output and an exit code."""

from typing import Annotated, Any

import typer

from arc import __version__
from arc.cli import history, lifecycle, output, person, review, setup, team, workflows
from arc.clients import CLIENTS
from arc.model.errors import ArcError

_SETTINGS: dict[str, Any] = {"help_option_names": ["-h", "--help"]}
app = typer.Typer(
    name="arc",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings=_SETTINGS,
)


def _enter(folder: str | None) -> None:
    if folder is not None:
        output.enter(folder)


def _use_json(wanted: bool) -> None:
    output.Options.json = wanted or output.Options.json


def _print_version(wanted: bool) -> None:
    if wanted:
        output.reply({"version": __version__}, lambda _: [f"arc {__version__}"])
        raise typer.Exit


@app.callback()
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


for _face in (lifecycle, history, team, person, review, setup, workflows):
    _face.register(app)


@app.command(rich_help_panel="Set-up")
def mcp(
    http: Annotated[bool, typer.Option("--http", help="Streamable HTTP on loopback, at /mcp.")] = False,
    port: Annotated[int, typer.Option(min=1, max=65535, help="With --http.")] = 8765,
) -> None:
    """Run the MCP server, on standard input and output.

    Example: arc mcp --http --port 8765
    """
    from arc.server import serve

    serve(port if http else None)


@app.command(rich_help_panel="Set-up")
def hook(client: Annotated[str, typer.Argument(help=", ".join(CLIENTS))]) -> None:
    """Answer one event of an agent client. The client runs this, with the payload on standard input."""
    from arc.hook import main

    raise typer.Exit(main([client]))


def command() -> Any:
    """The whole command, with -C and --json accepted after any verb too."""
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
        return int(command().main(arguments, prog_name="arc", standalone_mode=False) or 0)
    except ArcError as error:
        output.refuse(error)
        return 1
    except typer.TyperException as error:
        output.Options.json = "--json" in arguments
        verb = getattr(getattr(error, "ctx", None), "command_path", "arc")
        if error.format_message():  # with no arguments, the help has been printed
            output.refuse(ArcError("usage", error.format_message(), f"See `{verb} --help`."))
        return error.exit_code
    except typer.Abort:
        return 1
