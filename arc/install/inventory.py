"""What Arc is made of, and how much of the model's context each part takes."""

from pathlib import Path
from typing import TypedDict

import yaml

from arc.clients.base import Client


class Part(TypedDict):
    kind: str
    name: str
    always: int
    """Bytes in every session."""
    on_use: int | None
    """Bytes when the part is used. None where that depends on the task."""
    purpose: str


_HOOKS = {
    "judge": (None, "Denies edits outside the plan, and a person's commands."),
    "note": (400, "Names the active task and its next action."),
    "typed": (None, "Obeys a typed /arc:approve, reject, pause or drop."),
    "gate": (0, "Shows you what waits at the gate."),
}


def parts(folder: Path, client: Client, tools: dict[str, tuple[int, str]]) -> list[Part]:
    found = [_prompt("skill", path) for path in sorted(folder.glob("skills/*/SKILL.md"))]
    found += [_prompt("agent", path) for path in sorted(folder.glob("agents/*.md"))]
    for event, jobs in client.events.items():
        found += [_part("hook", event, 0, *_HOOKS[job]) for job in jobs]
    return found + [_part("tool", name, size, None, purpose) for name, (size, purpose) in tools.items()]


def _prompt(kind: str, path: Path) -> Part:
    _, frontmatter, body = path.read_text("utf-8").split("---\n", 2)
    fields = yaml.safe_load(frontmatter)
    name, description = fields["name"], fields["description"]
    return _part(kind, name, len(f"{name}{description}".encode()), len(body.encode()), description)


def _part(kind: str, name: str, always: int, on_use: int | None, purpose: str) -> Part:
    return Part(kind=kind, name=name, always=always, on_use=on_use, purpose=purpose)
