"""A follow-up's workflow: the amended task's plan, and one gate for what has changed since."""

from arc.model.records import PLAN, Phase, Workflow
from arc.model.task import Task

WORKFLOW = "follow-up"


def workflow_after(amended: Task) -> Workflow:
    writes = [word for phase in amended.phases.values() for word in phase["writes"]]
    plan: Phase = {
        "name": PLAN,
        "template": "do.md.j2",  # laid out only by `reopen plan`, for a follow-up that needs a plan of its own
        "sections": ["Changes"],
        "writes": [],
        "requires": [],
        "gate": True,
        "baseline": False,
        "skill": "do",
        "guidance": "",
    }
    work: Phase = {
        **plan,
        "name": WORKFLOW,
        "template": None,
        "sections": [],
        "writes": list(dict.fromkeys(["steps", "docs", *writes])),
        "requires": ["evidence"],
    }
    return {"description": "What has changed since a task was done.", "phases": [plan, work]}
