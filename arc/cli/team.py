"""The commands for work that travels through git."""

from collections.abc import Iterator
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from arc.api import Project
from arc.cli import output
from arc.cli.arguments import project_store
from arc.cli.output import Line
from arc.model.text import some
from arc.render.markup import code, plain

if TYPE_CHECKING:
    from arc.audit.summary import Approval, Checked, Evidence


class Format(StrEnum):
    text = "text"
    markdown = "markdown"


def register(app: typer.Typer) -> None:
    for command in (check, resolve):
        app.command(rich_help_panel="Teams")(command)


def check(
    base: Annotated[
        str | None,
        typer.Option(metavar="REF", help="The branch to be merged into. By default origin/HEAD, or main."),
    ] = None,
    format: Annotated[Format, typer.Option(help="`markdown` suits a pull request.")] = Format.text,
) -> None:
    """For CI: was every change committed since the base planned, approved and verified?

    Example: arc check --base origin/main --format markdown
    """
    from arc.audit import check

    if output.Options.json:
        return output.reply(Project().check(base), _text)
    checked = check.check(project_store(), base)
    if format is Format.markdown:
        output.say(_markdown(checked))
    else:
        output.reply(checked, _text)
    raise typer.Exit(1 if checked["failures"] else 0)


def resolve() -> None:
    """Settle git's conflict in a task that two branches both advanced, keeping both histories.

    Example: arc resolve && git add .arc
    """
    from arc.verbs import resolve

    paths = resolve.resolve(project_store())
    done = (
        f"Kept both histories in {some(paths)}.\nNext: `git add .arc`, finish the merge, then `arc status`."
    )
    output.reply({"resolved": paths}, lambda _: [done if paths else "No task's state has a conflict."])


def _verdict(checked: "Checked") -> str:
    if count := len(checked["failures"]):
        return f"Not approved: {count} {'problem' if count == 1 else 'problems'} against {checked['base']}"
    if count := len(checked["files"]):
        return f"Approved: {count} {'file' if count == 1 else 'files'} changed since {checked['base']}"
    return f"Nothing that needs approval has been committed since {checked['base']}"


def _text(checked: "Checked") -> Iterator[Line]:
    for task in checked["tasks"]:
        yield [("accent", task["id"]), "  ", ("title", task["title"])]
        for approval in task["approvals"]:
            yield f"  {approval['phase']:7} {_who(approval)}"
            yield from (("warn", f"  {'':7} {remark}") for remark in _remarks(approval))
        yield from (("warn", f"  {gate['phase']:7} {gate['how']}") for gate in task["unseen"])
        yield from (("bad", f"  ! {concern['text']}") for concern in task["concerns"])
    yield from (("warn", note) for note in checked["notes"])
    for failure in checked["failures"]:
        yield ("bad", f"✗ {failure['message']} [{failure['code']}]")
        yield f"  {failure['hint']}"
    yield ("bad" if checked["failures"] else "good", _verdict(checked) + ".")


def _markdown(checked: "Checked") -> Iterator[str]:
    yield f"## Arc {'❌' if checked['failures'] else '✅'} {plain(_verdict(checked))}\n"
    yield from (f"- **{_prose(f['message'])}** {_prose(f['hint'])}" for f in checked["failures"])
    yield from (f"- {plain(note)}" for note in checked["notes"])
    for task in checked["tasks"]:
        yield f"\n### {plain(task['title'])} ({code(task['id'])})\n"
        yield f"**Why:** {plain(task['why'])}\n"
        yield from (f"- ⚠️ **{plain(concern['text'])}**" for concern in task["concerns"])
        yield from (f"- {_evidence(row)}" for row in task["evidence"])
        if task["findings"]:
            yield "\n**Findings, in the agent's words:**\n"
            yield from (
                f"> · {plain(line.lstrip('-* '))}  " for line in task["findings"].split("\n") if line.strip()
            )
        yield "\n| Gate | Approved by | Note |\n|---|---|---|"
        for approval in task["approvals"]:
            cells = (approval["phase"], _who(approval), "; ".join(_remarks(approval)))
            yield f"| {' | '.join(map(plain, cells))} |"
        yield from (
            f"| {plain(gate['phase'])} | **nobody** | {plain(gate['how'])} |" for gate in task["unseen"]
        )


def _prose(text: str) -> str:
    """The engine's sentences put commands in backticks."""
    parts = text.split("`")
    return " ".join(code(part) if i % 2 else plain(part) for i, part in enumerate(parts) if part.strip())


def _evidence(row: "Evidence") -> str:
    name = f"**{plain(row['id'])}** " if row["id"] else ""
    outcome = "passed" if row["outcome"] == "passed" else f"**{row['outcome']}**"
    check = f"{code(row['check'])} {outcome}" if row["check"] else "no check"
    verdict = {True: "; judged met", False: "; judged **not met**", None: ""}[row["met"]]
    remarks = f" ({plain(row['remarks'])})" if row["remarks"] else ""
    return f"{name}{plain(row['text'])}: {check}{remarks}{verdict}"


def _who(approval: "Approval") -> str:
    signed = f", signed by {approval['signer']}" if "signer" in approval else ""
    return f"{approval['by']} ({approval['channel']}{signed}), {approval['timestamp'][:10]}"


def _remarks(approval: "Approval") -> Iterator[str]:
    if approval["channel"] == "script":
        yield "approved by a script"
    if "through" in approval:
        yield f"granted the gates through {approval['through']}"
    if "waiver" in approval:
        yield f"waived: {approval['waiver']}"
    if "out_of_scope" in approval:
        yield f"accepted out of scope: {some(approval['out_of_scope'])}"
