"""Tasks made of events alone, for testing the rules with no files and no git."""

from types import SimpleNamespace

from arc.rules import digest
from arc.rules.shapes import DEFAULTS, rules_of
from arc.rules.task import Task, keep_text
from arc.store.editing import stamp
from arc.store.settings import built_in_workflow

PLAN_TEXT = "---\n---\nThe prose."


def plan(files=("a.py",), check="test", docs=("*.md",), text="Do it"):
    return {
        "criteria": [{"id": "C1", "text": "It works", "check": check}],
        "steps": [{"id": "S1", "text": text, "files": list(files), "covers": ["C1"], "needs": []}],
        "docs": list(docs),
    }


def code(fingerprint="now", files=()):
    changes = SimpleNamespace(files={}, out_of_scope=[], approved=[], hidden=[])
    changes.files = {path: {"before": None, "after": "100644 1"} for path in files}
    return SimpleNamespace(
        known_as={fingerprint},
        changed_by_others={},
        whole=fingerprint,
        changes=changes,
        tree=SimpleNamespace(git=True),
    )


class History:
    def __init__(self, workflow="feature"):
        state = {"id": "t", "slug": "t", "phase": "plan", "artifacts": {}, "history": [], "kept": {}}
        self.task = Task({**state, "definition": built_in_workflow(workflow)})
        keep_text(self.task.state, PLAN_TEXT)

    def add(self, kind, phase=None, **fields):
        self.task.append({"kind": kind, **stamp(self.task, kind, phase or self.task.phase["name"]), **fields})
        return self

    def _gate(self, kind, phase, fields):
        task = self.task
        event = {
            "kind": kind,
            **stamp(task, kind, phase),
            "previous": task.previous,
            "workflow": task.workflow_digest,
        }
        if phase == "plan":
            event |= {"plan": plan(), "rules": rules_of(DEFAULTS), "artifact": digest.of_text(PLAN_TEXT)}
        event |= fields
        task.append({**event, "id": digest.of_approval(task.id, event)})
        return self

    def approve(self, phase, **fields):
        return self._gate("approved", phase, fields)

    def let_pass(self, phase, **fields):
        granting = [approval["id"] for approval in self.task.chain if "through" in approval]
        return self._gate("passed", phase, {"grant": granting[-1], **fields} if granting else fields)

    def run(self, exit, on="now", baseline=False, **fields):
        result = {"ids": ["C1"], "command": "test", "exit": exit, "seconds": 0, "output": "", **fields}
        return self.add("run", results=[result], fingerprints=[on], whole=on, baseline=baseline)

    @property
    def place(self):
        """As a reader finds it who has only what was stored."""
        task = Task(self.task.state)
        return "done" if task.closed else task.phase["name"]
