"""A store in Arc's first format opens whole."""

import json

import pytest
from scratch import REPORT, plan_text, refused

from arc.store.state import state_path

INDEX = ".arc/index.json"


def write_sample(repo, phase):
    days = ["initialized", "plan drafted", "plan approved"]
    days += ["impl drafted", "impl approved"] if phase == "verify" else []
    history = [{"event": event, "timestamp": f"2025-11-0{n}T08:30:00"} for n, event in enumerate(days, 1)]
    plan = ".arc/plans/k9x2m4p7-csv.plan.md"
    states = [
        {"id": "k9x2m4p7", "title": "CSV 내보내기", "phase": phase, "artifacts": {"plan": plan}},
        {"id": "Z0000001", "title": "Retry uploads", "phase": "plan", "artifacts": {}, "owner": "ops"},
    ]
    for state, events in zip(states, (history, history[:1]), strict=True):
        repo.write(state_path(state["id"]), json.dumps({**state, "history": events}))
    repo.write(plan, "# CSV 내보내기\n\n1. 헤더를 쓴다.\n")
    rows = {state["id"]: {"title": state["title"], "phase": state["phase"]} for state in states}
    repo.write(INDEX, json.dumps({"version": 1, "active": "k9x2m4p7", "mode": "solo", "tasks": rows}))


@pytest.fixture(params=["plan", "verify"])
def old(request, repo):
    """The index and the states, as the first Arc left them."""
    write_sample(repo, request.param)
    repo.commit("Work with the first Arc")
    index = json.loads(repo.read(INDEX))
    return index, {task: repo.state(task) for task in index["tasks"]}


def test_looking_shows_everything_and_changes_no_task(repo, old):
    index, states = old
    for _ in range(2):  # the first look rewrites the index
        status = repo.json("status")["data"]
        assert (status["active"], status["problems"]) == (index["active"], [])
        listed = {row["id"]: {"title": row["title"], "phase": row["phase"]} for row in status["tasks"]}
        assert listed == index["tasks"]
    for task, state in states.items():
        view = repo.view(task)
        assert (view["workflow"], view["artifacts"]) == ("feature", state["artifacts"])
        events = repo.project.log(task)["events"][::-1]
        assert [{key: e[key] for key in ("event", "timestamp")} for e in events] == state["history"]
        for phase, path in state["artifacts"].items():
            assert repo.project.show(task, phase=phase)["text"] == repo.read(path)
        assert task in [found["id"] for found in repo.project.log(grep=state["title"])["tasks"]]
    assert json.loads(repo.read(INDEX)) == index | {"version": 2}
    assert repo.git("status", "--porcelain", "--", ".", f":!{INDEX}") == ""


def test_an_old_approval_is_no_permission(repo, old):
    index, states = old
    assert "plan approved" in [event["event"] for event in states[index["active"]]["history"]]
    assert repo.denial("src/greet.py")
    refused("not_approved", repo.project.step, "S1")
    refused("not_approved", repo.project.verify)
    refused("invalid_plan", repo.approve)
    assert repo.denial(states[index["active"]]["artifacts"]["plan"]) is None


def test_each_task_can_be_finished_with_nothing_lost(repo, old):
    for task, before in old[1].items():
        written = {path: repo.read(path) for path in before["artifacts"].values()}
        view = repo.json("resume", task)["data"]
        if view["next"]["verb"] == "reopen":
            assert "`reopen plan`" in view["next"]["text"]
            view = repo.project.reopen("plan", task=task)
        assert (view["status"], view["next"]["verb"]) == ("working", "submit")
        assert {path: repo.read(path) for path in written} == written

        repo.write(view["artifacts"]["plan"], plan_text())
        for phase in ("plan", "impl", "verify", "docs"):
            if phase == "impl":
                repo.implement(task)
            if phase == "verify":
                repo.write(view["artifacts"]["verify"], REPORT)
            assert repo.project.submit(task)["out_of_scope"] == []
            view = repo.approve(task)
        assert view["status"] == "done"

        after = repo.state(task)
        assert after["history"][: len(before["history"])] == before["history"]
        assert after["artifacts"].items() >= before["artifacts"].items()
        assert all(after[key] == before[key] for key in before.keys() - {"history", "artifacts", "phase"})


def test_a_task_with_no_plan_file_says_how_to_get_one(repo, old):
    task = next(task for task, state in old[1].items() if not state["artifacts"])
    assert "`resume`" in repo.view(task)["next"]["text"]
    assert "`resume`" in refused("no_artifact", repo.project.submit, task).hint


def test_a_new_task_leaves_the_old_active_one_taken_up(repo, old):
    new = repo.drafted()
    repo.at_terminal("drop", new, answer="y")
    assert repo.project.status()["active"] == old[0]["active"]
