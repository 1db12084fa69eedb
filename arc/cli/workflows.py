"""`arc workflow`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from arc.cli import output
from arc.cli.arguments import project_store
from arc.cli.output import Line

if TYPE_CHECKING:
    from arc.verbs.workflows import Listing, WorkflowView

Name = Annotated[str, typer.Argument(metavar="NAME")]


def register(app: typer.Typer) -> None:
    group = typer.Typer(help="List, show or copy the workflows.", no_args_is_help=True)
    group.command("list")(list_all)
    group.command()(show)
    group.command()(eject)
    app.add_typer(group, name="workflow", rich_help_panel="Set-up")


def list_all() -> None:
    """The built-in workflows and the project's own."""
    from arc.verbs import workflows

    output.reply(workflows.listing(project_store()), _list)


def show(name: Name) -> None:
    """Draw a workflow's phases and gates.

    Example: arc workflow show fix
    """
    from arc.verbs import workflows

    output.reply(workflows.describe(project_store(), name), _diagram)


def eject(
    name: Name,
    new_name: Annotated[str | None, typer.Option("--as", metavar="NAME", help="Name the copy.")] = None,
) -> None:
    """Copy a built-in workflow to .arc/workflows/, to edit.

    Example: arc workflow eject feature --as large
    """
    from arc.verbs import workflows

    path = workflows.eject(project_store(), name, new_name)
    output.reply(
        {"path": path}, lambda _: [f"Wrote {path}. Tasks in flight keep the workflow that they have."]
    )


def _list(data: "Listing") -> Iterator[Line]:
    for workflow in data["workflows"]:
        phases = " → ".join(phase["name"] for phase in workflow["phases"])
        yield [("title", workflow["name"]), f"  {phases}", ("quiet", f"  ({workflow['source']})")]
        yield f"  {workflow['description']}"
    for problem in data["problems"]:
        yield from (("bad", problem["message"]), problem["hint"])


def _diagram(workflow: "WorkflowView") -> Iterator[Line]:
    yield [("title", workflow["name"]), ("quiet", f"  ({workflow['source']})")]
    yield from [workflow["description"], ""]
    for phase in workflow["phases"]:
        yield ["● ", ("title", phase["name"])]
        facts = {
            "artifact": ", ".join(phase["sections"]) or phase["template"],
            "writes": ", ".join(phase["writes"]),
            "requires": ", ".join(phase["requires"]),
            "guidance": " ".join(phase["guidance"].split()),
        }
        for name, value in facts.items():
            if value:
                yield ["│   ", ("quiet", f"{name:9}"), value]
        if phase["gate"]:
            yield ("warn", "◆ a person approves")
        yield "│"
    yield ["● ", ("good", "done")]
