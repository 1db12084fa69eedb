"""What runs of the checks come to, and the concerns that they raise."""

import pytest
from histories import History, code

from arc.rules.concerns import concerns_at
from arc.rules.evidence import evidence_now


def counts(passed, skipped=0):
    return {"counts": {"passed": passed, "failed": 0, "skipped": skipped}}


CASES = {
    "nothing": (lambda h: h, "not run", []),
    "a pass": (lambda h: h.run(0), "passed", []),
    "on other code": (lambda h: h.run(0, on="then"), "out of date", []),
    "and back again": (lambda h: h.run(0).run(1, on="then"), "passed", []),
    "a failure": (lambda h: h.run(0).run(1), "failed", ["check_failed"]),
    "a timeout": (lambda h: h.run(None), "timed out", ["check_failed"]),
    "failed, then passed": (lambda h: h.run(1).run(0), "passed", ["flaky"]),
    "mended": (lambda h: h.run(1, on="then").run(0), "passed", []),
    "its runner was installed": (lambda h: h.run(127).run(0), "passed", []),
    "its dependency was installed": (lambda h: h.run(1, did_not_load=True).run(0), "passed", []),
    "no test": (lambda h: h.run(0, **counts(0)), "passed", ["tests_not_run"]),
    "only skips": (lambda h: h.run(0, **counts(0, 2)), "passed", ["tests_not_run"]),
    "passed on a retry": (lambda h: h.run(0, retried=1), "passed", ["flaky"]),
    "a new test that is skipped here": (
        lambda h: h.run(0, "then", True, **counts(3, 1)).run(0, **counts(3, 2)),
        "passed",
        [],
    ),
    "emptied": (lambda h: h.run(0, "then", True, **counts(3)).run(0), "passed", ["tests_not_run"]),
    "more skips": (
        lambda h: h.run(1, "then", True, **counts(3, 1)).run(0, **counts(2, 2)),
        "passed",
        ["tests_not_run"],
    ),
    "the same skips": (lambda h: h.run(1, "then", True, **counts(3, 1)).run(0, **counts(4, 1)), "passed", []),
    "an unknown runner": (lambda h: h.run(0, last_line="OK"), "passed", []),
}


@pytest.mark.parametrize("case", CASES)
def test_outcome_and_concerns(case):
    runs, outcome, concerns = CASES[case]
    task = runs(History().approve("plan")).task
    evidence = evidence_now(task, code())
    assert [one.outcome for one in evidence] == [outcome]
    assert [c["code"] for c in concerns_at(task, task.phase, code(), evidence, None, None).shown] == concerns
