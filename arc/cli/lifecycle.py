"""The commands that anyone may run."""

import os
import sys
from typing import Annotated

import typer

from arc.api import Project
from arc.cli import output, task_lines
from arc.cli import status as status_face
from arc.cli.arguments import TaskArgument, TaskOption, either
from arc.model.text import printable


def register(app: typer.Typer) -> None:
    for command in (new, status, resume, show, step, verify, submit, reopen):
        app.command(rich_help_panel="Anyone")(command)


def new(
    title: Annotated[str, typer.Argument(metavar="TITLE", help="A few words.")],
    workflow: Annotated[str, typer.Option(metavar="NAME", help="feature, do, fix or your own.")] = "feature",
    slug: Annotated[
        str | None, typer.Option(metavar="S", help="For file names; by default the title.")
    ] = None,
    after: Annotated[
        str | None, typer.Option(metavar="TASK", help="Queue it: work begins when TASK is done.")
    ] = None,
    source: Annotated[
        str | None,
        typer.Option(
            "--from", "--source", metavar="FILE", help="Start the plan from another plan, or an issue's text."
        ),
    ] = None,
    amends: Annotated[
        str | None,
        typer.Option(metavar="TASK", help="Follow up a finished task: one gate, for what changed since."),
    ] = None,
    base: Annotated[
        str | None,
        typer.Option(metavar="REF", help="Also cover what was committed since REF and is not approved."),
    ] = None,
) -> None:
    """Start a task, and write its plan from the template.

    Example: arc new "Rate limiting" --workflow do
    """
    source = source and os.path.abspath(os.path.expanduser(source))
    output.reply(
        Project().new(
            title, workflow=workflow, slug=slug, after=after, source=source, amends=amends, base=base
        ),
        task_lines.task,
    )


def status(
    name: TaskArgument = None,
    task: TaskOption = None,
    line: Annotated[bool, typer.Option("--line", help="Only the active task, for a prompt.")] = False,
    closed_too: Annotated[bool, typer.Option("--all", help="Every task, closed ones too.")] = False,
) -> None:
    """The open tasks; and for one, its phase, steps, gate and next action.

    Example: arc status a1b2
    """
    status_face.show(either(name, task), line=line, closed_too=closed_too)


def resume(name: TaskArgument = None, task: TaskOption = None) -> None:
    """Take a task up here, and print all that a new session needs.

    Example: arc resume a1b2
    """
    output.reply(Project()._resume_in_pages(either(name, task)), task_lines.briefing)


def show(
    name: TaskArgument = None,
    task: TaskOption = None,
    phase: Annotated[str | None, typer.Option(metavar="P", help="Whose artifact.")] = None,
    approved: Annotated[bool, typer.Option("--approved", help="As it was approved.")] = False,
) -> None:
    """Show a plan or a report: rendered in a terminal, as written in a pipe.

    Example: arc show --phase verify
    """
    shown = Project().show(either(name, task), phase=phase, approved=approved)
    if output.Options.json:
        output.reply(shown, lambda _: [])
    elif sys.stdout.isatty():
        from arc.cli.show import render

        render(printable(shown["text"]))
    else:
        sys.stdout.buffer.write(printable(shown["text"]).encode())


def step(steps: Annotated[list[str], typer.Argument(metavar="STEP...")], task: TaskOption = None) -> None:
    """Mark steps done.

    Example: arc step S1 S2
    """
    output.reply(Project().step(*steps, task=task), task_lines.task)


def verify(
    name: TaskArgument = None,
    task: TaskOption = None,
    needed: Annotated[
        bool, typer.Option("--needed", help="Only the checks that have not passed on this code.")
    ] = False,
) -> None:
    """Run the approved checks, try a review's breaks in place, and record the evidence.

    Example: arc verify
    """
    project = Project()
    if sys.stderr.isatty() or not output.Options.json:
        project._progress = task_lines.report_check
    output.reply(project.verify(either(name, task), needed=needed), task_lines.verified)


def submit(
    name: TaskArgument = None,
    task: TaskOption = None,
    blocked: Annotated[
        str | None, typer.Option(metavar="WHY", help="Wait at the gate though a requirement is unmet.")
    ] = None,
) -> None:
    """Check the phase's requirements, then wait at its gate.

    Example: arc submit
    """
    output.reply(Project().submit(either(name, task), blocked=blocked), task_lines.task)


def reopen(phase: Annotated[str, typer.Argument(metavar="PHASE")], task: TaskOption = None) -> None:
    """Go back to a phase. Its approval and all later ones end.

    Example: arc reopen impl
    """
    output.reply(Project().reopen(phase, task=task), task_lines.task)
