"""The dialog that `submit` raises."""

import time
from types import SimpleNamespace

import pytest
from mcp import Client
from scratch import PROVEN, plan_text
from server.connecting import BOTH_PROTOCOLS, CHOICES, Person, connected

from arc.server import build

pytestmark = pytest.mark.anyio


@BOTH_PROTOCOLS
async def test_nothing_but_approve_approves(repo, mode):
    repo.drafted()
    async with connected(repo.path, Person("cancel", "decline", "Not now", "Send back", {}), mode) as call:
        for _ in range(3):
            assert (await call("submit", decision="Approve", asked={"action": "accept"}))[
                "status"
            ] == "waiting"
        view = await call("submit")
        assert (view["phase"], view["status"]) == ("plan", "working")


@BOTH_PROTOCOLS
async def test_a_plan_changed_while_the_person_reads_is_not_approved(repo, mode):
    repo.drafted()
    person = Person("Approve", meanwhile=lambda: repo.write(repo.plan_path(), plan_text(["**"])))
    async with connected(repo.path, person, mode) as call:
        await call("submit")
    assert (repo.view()["phase"], repo.view()["status"]) == ("plan", "working")


def at_a_gate_with_choices(repo):
    task = repo.drafted()
    repo.write(repo.plan_path(), plan_text(more=CHOICES))
    return task


@pytest.mark.parametrize(
    ("forms", "answers", "remarks"),
    [
        (["Approve"], ["English", "2"], []),
        ([{"choice1": "Korean", "choice2": "2", "decision": "Approve"}], ["Korean", "2"], []),
        ([{"choice1": "Welsh", "choice2": "1", "decision": "Approve"}], ["Welsh", "1"], []),
        (
            [
                {"choice2": "My own answer", "decision": "Add a remark first"},
                {"choice2": "3", "comment": "짧게", "decision": "Approve"},
            ],
            ["English", '"3"'],
            ["짧게"],
        ),
    ],
    ids=["the advice", "other options", "typed into a list", "in a second form"],
)
async def test_choices_are_answered_with_the_approval(repo, forms, answers, remarks):
    at_a_gate_with_choices(repo)
    person = Person(*forms)
    async with connected(repo.path, person) as call:
        view = await call("submit")
    assert ([one["answer"] for one in view["answers"]], view.get("remarks", [])) == (answers, remarks)
    assert person.questions[0].requested_schema["properties"]["choice1"]["default"] == "English"


@BOTH_PROTOCOLS
async def test_an_own_answer_that_is_never_given_approves_nothing(repo, mode):
    at_a_gate_with_choices(repo)
    own = {"choice1": "My own answer", "decision": "Approve"}
    async with connected(repo.path, Person(own, "cancel", own, {"choice1": " "}), mode) as call:
        assert [(await call("submit"))["status"] for _ in range(2)] == ["waiting"] * 2


async def test_a_send_back_carries_all_that_the_person_said(repo):
    task = at_a_gate_with_choices(repo)
    person = Person(
        {"choice1": "Korean", "decision": "Send back"}, {"comment": "Too wide"}, "Approve of it? No"
    )
    async with connected(repo.path, person) as call:
        assert [(await call("submit"))["status"] for _ in range(2)] == ["working"] * 2
    reasons = [event["reason"] for event in repo.events(task) if event["kind"] == "rejected"]
    assert reasons == ["Too wide\nQ1: Korean", "Approve of it? No"]


async def test_an_approval_given_the_next_day_counts(repo, monkeypatch):
    repo.drafted()
    tomorrow = SimpleNamespace(time=lambda: time.time() + 86_400)
    person = Person(
        "Approve", meanwhile=lambda: monkeypatch.setattr("mcp.server.request_state.time", tomorrow)
    )
    async with Client(build(), elicitation_callback=person) as client:
        await client.call_tool("submit", {"project": str(repo.path)})
    assert repo.view()["phase"] == "impl"


async def test_next_offers_the_dialog_only_while_somebody_answers_it(repo):
    repo.drafted()
    async with connected(repo.path, Person("decline", "Not now"), name="codex") as call:
        assert "dialog" not in (await call("submit"))["next"]["text"]
        assert "dialog" not in (await call("status"))["task"]["next"]["text"]
        assert "dialog" in (await call("submit"))["next"]["text"]


@BOTH_PROTOCOLS
async def test_through_done_is_the_one_grant_and_may_end_in_a_pull_request(repo, mode):
    task, person = repo.drafted(), Person("Approve through done, then open a pull request")
    async with connected(repo.path, person, mode) as call:
        assert (await call("submit"))["phase"] == "impl"
        repo.implement(task)
        repo.write((await call("submit"))["artifacts"]["verify"], PROVEN)
        await call("verify", needed=True)
        assert (await call("submit"))["phase"] == "docs"
        assert (await call("submit"))["status"] == "done"

    offered = person.questions[0].requested_schema["properties"]["decision"]["enum"]
    assert all("through done" in label for label in offered if "through" in label)
    (grant,) = [event for event in repo.state(task)["history"] if event.get("through")]
    assert (grant["channel"], grant["through"], grant["then"]) == ("dialog", "done", "pr")


@BOTH_PROTOCOLS
async def test_the_model_cannot_pass_a_grant(repo, mode):
    task = repo.drafted()
    async with connected(repo.path, Person("Approve", "Not now"), mode) as call:
        assert (await call("submit", through="docs"))["phase"] == "impl"
        repo.implement(task)
        view = await call("submit", through="docs")
    assert (view["phase"], view["status"]) == ("impl", "waiting")


@BOTH_PROTOCOLS
async def test_a_blocked_task_raises_no_dialog(repo, mode):
    repo.planned()
    person = Person("Approve")
    async with connected(repo.path, person, mode) as call:
        view = await call("submit", blocked="The service is down.")
        assert (view["phase"], view["status"]) == ("impl", "waiting")
        assert "--waive" in view["next"]["text"]
        await call("submit")
    assert person.questions == [] and repo.view()["phase"] == "impl"
