"""A task's status, what it may write, and what comes next."""

import pytest
from histories import PLAN_TEXT, History, code

from arc.rules import digest
from arc.rules.requirements import next_action, with_work
from arc.rules.standing import standing_of
from arc.rules.task import step_digest

APPROVED, EDITED = {"plan": digest.of_text(PLAN_TEXT)}, {"plan": "edited"}


def planned():
    history = History().approve("plan")
    history.task.state["artifacts"]["plan"] = ".arc/plans/t.md"
    return history


def worked():
    history = planned()
    return history.add("done", steps={"S1": step_digest(history.task.plan["steps"][0])})


CASES = {
    "before any work": (planned, APPROVED, "working", "verify", True),
    "after the baseline": (lambda: planned().run(1, baseline=True), APPROVED, "working", "step", True),
    "old evidence": (lambda: worked().run(0, on="then"), APPROVED, "working", "verify", True),
    "all is met": (lambda: worked().run(0), APPROVED, "working", "submit", True),
    "submitted": (lambda: worked().run(0).add("drafted"), APPROVED, "waiting", "approve", True),
    "then changed": (lambda: worked().run(0, on="then").add("drafted"), APPROVED, "working", "verify", True),
    "blocked": (lambda: worked().run(1).add("drafted", blocked="Why"), APPROVED, "waiting", "approve", True),
    "the plan was edited": (planned, EDITED, "stale", "submit", False),
    "the plan is gone": (planned, {}, "stale", "resume", False),
    "an amendment waits": (
        lambda: planned().add("drafted", "plan", artifact="edited"),
        EDITED,
        "waiting",
        "approve",
        True,
    ),
    "dropped": (lambda: planned().add("dropped"), APPROVED, "dropped", None, False),
}


@pytest.mark.parametrize("case", CASES)
def test_status_next_verb_and_scope(case):
    build, artifacts, status, verb, may_write = CASES[case]
    task = build().task
    standing = with_work(standing_of(task, artifacts), task, code())
    found = (standing.status, next_action(task, standing, code())["verb"], standing.writable.allows("a.py"))
    assert found == (status, verb, may_write) and not standing.writable.allows("b.py")
