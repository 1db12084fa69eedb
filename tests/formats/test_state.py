"""The shape of a stored state."""

import pytest

from arc.store.state import flaw_in


def state(event=(), phase=(), **fields):
    plan = {"name": "plan", "template": None, "sections": [], "writes": [], "requires": [], "gate": True}
    plan |= {"baseline": False, "skill": "", "guidance": "", **dict(phase)}
    first = {"event": "initialized", "timestamp": "", "phase": "plan", "after": "", "by": "", "head": None}
    whole = dict.fromkeys(("id", "title", "slug", "workflow", "phase"), "") | {"version": 3, "artifacts": {}}
    whole |= {
        "history": [first | dict(event)],
        "definition": {"description": "", "phases": [plan]},
        "kept": {},
    }
    return whole | fields


@pytest.mark.parametrize(
    "stored, flaw",
    [
        (state(), None),
        (state(unknown=[1], kept={"a": [1], "b": None}), None),
        (state(phase={"template": "plan.md", "requires": ["a later word"]}), None),
        (state(event={"head": "abc", "branch": "main"}), None),
        (state(version=True), "version: not int"),
        (state(title=None), "title: not str"),
        (state(artifacts={"plan": "a", "verify": 1}), "artifacts.verify: not str"),
        (state(history=[[]]), "history.0: not dict"),
        (state(phase={"gate": 1}), "definition.phases.0.gate: not bool"),
        (state(phase={"requires": ["steps", 1]}), "definition.phases.0.requires.1: not str"),
        (state(phase={"writes": "docs"}), "definition.phases.0.writes: not list"),
        (state(event={"head": 1}), "history.0.head: not str"),
        (state(event={"branch": None}), "history.0.branch: not str"),
    ],
)
def test_the_first_flaw_is_named_with_its_place(stored, flaw):
    assert flaw_in(stored) == flaw
