"""Which approvals are in force after a history."""

import pytest
from histories import History, plan

CONCERN = [{"code": "flaky", "text": "C1"}]


def planned(workflow="feature", **fields):
    return History(workflow).approve("plan", **fields)


def granted():
    return planned(through="docs")


CASES = {
    "an approval opens the next phase": (planned, "impl"),
    "none skips a phase": (lambda: planned().approve("verify"), "impl"),
    "a gate does not pass by itself": (lambda: planned().let_pass("impl"), "impl"),
    "a phase with no gate does": (lambda: planned("do").let_pass("impl"), "done"),
    "unless it has a concern": (lambda: planned("do").let_pass("impl", concerns=CONCERN), "impl"),
    "that is news": (lambda: planned("do", concerns=CONCERN).let_pass("impl", concerns=CONCERN), "done"),
    "nobody accepts a file unseen": (lambda: granted().let_pass("impl", out_of_scope=["x"]), "impl"),
    "a grant passes all": (lambda: granted().let_pass("impl").let_pass("verify").let_pass("docs"), "done"),
    "up to its phase": (lambda: planned(through="impl").let_pass("impl").let_pass("verify"), "verify"),
    "and not its own gate again": (
        lambda: (
            planned()
            .approve("impl", through="docs")
            .add("reopened", "impl", carried=[], agent="x")
            .let_pass("impl")
        ),
        "impl",
    ),
    "a carried concern stops the last": (
        lambda: granted().let_pass("impl", concerns=CONCERN).let_pass("verify").let_pass("docs"),
        "docs",
    ),
    "until a person has looked": (
        lambda: granted().let_pass("impl", concerns=CONCERN).approve("verify").let_pass("docs"),
        "done",
    ),
    "a rejection ends a grant": (lambda: granted().add("rejected").let_pass("impl"), "impl"),
    "so does a person's reopen": (lambda: granted().add("reopened", carried=[]).let_pass("impl"), "impl"),
    "the agent's does not": (
        lambda: granted().add("reopened", carried=[], agent="x").let_pass("impl"),
        "verify",
    ),
    "a plan never passes": (
        lambda: granted().add("reopened", "plan", carried=[], agent="x").let_pass("plan"),
        "plan",
    ),
    "a new criterion undoes the work": (
        lambda: planned().approve("impl").approve("plan", plan=plan(check="x")),
        "impl",
    ),
    "a new step too": (lambda: planned().approve("impl").approve("plan", plan=plan(text="Again")), "impl"),
    "new docs do not": (lambda: planned().approve("impl").approve("plan", plan=plan(docs=["x"])), "verify"),
}


@pytest.mark.parametrize("case", CASES)
def test_where_a_history_leads(case):
    build, expected = CASES[case]
    assert build().place == expected


@pytest.mark.parametrize(
    "start, amended, takes_effect",
    [
        (granted, plan(["a.py", "b.py"]), True),
        (granted, plan(["*.py"]), True),
        (granted, plan(docs=["*.md", "x.txt"]), True),
        (planned, plan(["a.py", "b.py"]), False),
        (granted, plan(["b.py"]), False),
        (granted, plan(["a.py", "b.py"], check="other"), False),
        (granted, plan(["a.py", "b.py"], text="Other"), False),
    ],
)
def test_only_added_files_take_effect_unseen(start, amended, takes_effect):
    assert (start().let_pass("plan", plan=amended, widens=True).task.plan == amended) == takes_effect
