"""Writes docs/commands.md, schemas/ and the clients' folders from the code. A test fails if they are behind."""

import asyncio
import json
from pathlib import Path

from arc.cli import command
from arc.clients import CLIENTS
from arc.commands.install import generate
from arc.formats.plan import PlanFile
from arc.formats.review import ReportFile
from arc.formats.settings import ConfigFile, WorkflowFile
from arc.server import build

ROOT = Path(__file__).parent.parent
MODELS = {"config": ConfigFile, "workflow": WorkflowFile, "plan": PlanFile, "report": ReportFile}
INTRODUCTION = """# Commands and tools

<!-- Written by `make generate`. -->

Every command also takes `-C DIR` and `--json`. `--task TASK` works wherever TASK does.
`arc --version` prints the version, and `arc --install-completion` sets up your shell's completion.
Colour follows `NO_COLOR`. [Reference](reference.md#replies) describes the replies.

| command | does |
|---|---|
"""


def verbs(group, prefix="arc"):
    for name, verb in group.commands.items():
        if hasattr(verb, "commands"):
            yield from verbs(verb, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", verb


def usage(parameter):
    value = (parameter.metavar or parameter.name.upper()).strip("[]")
    if parameter.param_type_name == "option":
        value = parameter.opts[0] + ("" if parameter.is_flag else f" {value}")
    return value if parameter.required else f"[{value}]"


def commands_page():
    page = INTRODUCTION
    for name, verb in verbs(command()):
        shown = [p for p in verb.params if not p.hidden and p.opts[0] not in ("-C", "--json")]
        shown = [p for p in shown if p.opts[0] != "--task" or all(other.name != "name" for other in shown)]
        does = " ".join(verb.help.partition("\n\n")[0].split())
        notes = [
            f"`{p.opts[0]}`: {p.help}" for p in shown if p.opts[0][0] == "-" and p.name != "task" and p.help
        ]
        cells = [f"`{' '.join([name, *map(usage, shown)])}`", "<br>".join([does, *notes])]
        page += "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"

    page += (
        "\n## MCP tools\n\nRequired arguments are in bold.\n\n| tool | arguments | does |\n|---|---|---|\n"
    )
    for tool in asyncio.run(build().list_tools()):
        required = tool.input_schema.get("required", [])
        arguments = [f"**{name}**" if name in required else name for name in tool.input_schema["properties"]]
        page += f"| `{tool.name}` | {', '.join(arguments)} | {tool.description} |\n"
    return page


def generated():
    files = {"docs/commands.md": commands_page(), **generate(CLIENTS.values(), python=None)}
    for name, model in MODELS.items():
        schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **model.model_json_schema()}
        files[f"schemas/{name}.schema.json"] = json.dumps(schema, indent=2) + "\n"
    return files


if __name__ == "__main__":
    for path, text in generated().items():
        (ROOT / path).parent.mkdir(parents=True, exist_ok=True)
        (ROOT / path).write_text(text, "utf-8", newline="\n")
