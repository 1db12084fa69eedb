"""`arc install`, `arc uninstall` and `arc doctor`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from arc.cli import output
from arc.cli.output import Line
from arc.clients import CLIENTS, named
from arc.model.errors import ArcError

if TYPE_CHECKING:
    from arc.install.doctor import Report
    from arc.install.steps import Changes

NAMES = ", ".join(CLIENTS)


def _known(name: str | None) -> str | None:
    if name is not None and name not in CLIENTS:
        raise typer.BadParameter(f"{name!r} is not one of {NAMES}. For another client, use --to DIR.")
    return name


Client = Annotated[str | None, typer.Argument(metavar="[CLIENT]", callback=_known, help=f"One of {NAMES}.")]
To = Annotated[
    Path | None,
    typer.Option(metavar="DIR", file_okay=False, help="Only the plugin's folder; no client is run."),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would change, and change nothing.")]


def register(app: typer.Typer) -> None:
    for command in (install, uninstall, doctor):
        app.command(rich_help_panel="Set-up")(command)


def install(
    client: Client = None,
    to: To = None,
    language: Annotated[
        Literal["en", "ko"] | None,
        typer.Option(help="Of the skills' descriptions. By default, as before, or en."),
    ] = None,
    dry_run: DryRun = False,
) -> None:
    """Put Arc into an agent client. Run it again after an upgrade.

    Example: arc install claude
    """
    from arc.install import steps

    _require_target(client, to)
    changes = steps.install(client, to, language, dry_run=dry_run)
    then = "Point your client at that folder." if to else named(client).first_step
    output.reply(changes, lambda _: _changes(changes, "write", "Wrote", then))


def uninstall(client: Client = None, to: To = None, dry_run: DryRun = False) -> None:
    """Take Arc out of an agent client. Your projects' .arc/ folders stay.

    Example: arc uninstall claude
    """
    from arc.install import steps

    _require_target(client, to)
    changes = steps.uninstall(client, to, dry_run=dry_run)
    then = (
        "Arc is uninstalled." if changes["files"] or changes["commands"] else "Arc was not installed there."
    )
    output.reply(changes, lambda _: _changes(changes, "remove", "Removed", then))


def doctor(
    client: Client = None,
    plugin: Annotated[
        Path | None,
        typer.Option(
            "--folder",
            metavar="DIR",
            exists=True,
            file_okay=False,
            help="Check this plugin folder; ask no client.",
        ),
    ] = None,
) -> None:
    """Try out the install, and list what Arc puts into the model's context.

    Example: arc doctor codex
    """
    from arc.install.doctor import examine

    report = examine(Path.cwd(), client, plugin)
    faults = [finding for finding in report["findings"] if finding["fix"]]
    if not faults or not output.Options.json:
        output.reply(report, _report)
    if faults and output.Options.json:
        message = "\n".join(f"{fault['subject']}: {fault['text']}" for fault in faults)
        raise ArcError("unhealthy", message, "\n".join(dict.fromkeys(str(f["fix"]) for f in faults)))
    raise typer.Exit(1 if faults else 0)


def _require_target(client: str | None, to: Path | None) -> None:
    if not client and not to:
        raise typer.BadParameter(f"name a client ({NAMES}), or a folder with --to")


def _changes(changes: "Changes", verb: str, done: str, then: str) -> Iterator[Line]:
    dry_run, files = changes["dry_run"], changes["files"]
    if files:
        yield f"{f'Would {verb}' if dry_run else done} {len(files)} files in {changes['folder']}"
        yield from (("quiet", f"  {name}") for name in files if dry_run)
    for name in changes["kept"]:
        edited = name.rpartition(".")[0]
        yield (
            "warn",
            f"You had edited {edited}. Your version {'would be' if dry_run else 'is'} kept as {name}.",
        )
    for command in changes["commands"]:
        yield f"{'Would run' if dry_run else 'Ran'}: {command}"
    yield ("warn", "Nothing was changed.") if dry_run else ("good", then)


def _report(report: "Report") -> Iterator[Line]:
    yield ("heading", "What Arc puts into the model's context, in bytes")
    yield ("quiet", f"  {'':26}{'always':>7}{'on use':>8}")
    for part in report["parts"]:
        on_use = "varies" if part["on_use"] is None else part["on_use"]
        yield [
            f"  {part['kind']:6}{part['name']:20}{part['always']:7}{on_use:>8}  ",
            ("quiet", part["purpose"]),
        ]
    yield f"  {'in all':26}{sum(part['always'] for part in report['parts']):7}"
    subject = None
    for finding in report["findings"]:
        if finding["subject"] != subject:
            subject = finding["subject"]
            yield ""
            yield ("heading", subject)
        yield [("bad", "  ✗ ") if finding["fix"] else ("good", "  ✓ "), finding["text"]]
        if finding["fix"]:
            yield ("warn", f"    Fix: {finding['fix']}")
