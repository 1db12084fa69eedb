"""The dialog that `submit` raises."""

import pytest
from scratch import REPORT, plan_text
from server.connecting import BOTH_PROTOCOLS, Person, connected

pytestmark = pytest.mark.anyio


@BOTH_PROTOCOLS
async def test_nothing_but_approve_approves(repo, mode):
    repo.drafted()
    async with connected(repo.path, Person("cancel", "decline", "Not now", "Send back"), mode) as call:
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


async def test_an_answer_that_is_no_choice_decides_nothing(repo):
    repo.drafted()
    async with connected(repo.path, Person("Yes")) as call:
        assert "`status`" in (await call("submit"))["hint"]
    assert repo.view()["status"] == "waiting"


@BOTH_PROTOCOLS
async def test_approve_through_lets_the_gates_up_to_that_phase_pass(repo, mode):
    task, person = repo.drafted(), Person("Approve through verify", "Not now")
    async with connected(repo.path, person, mode) as call:
        assert (await call("submit"))["phase"] == "impl"
        repo.implement(task)
        repo.write((await call("submit"))["artifacts"]["verify"], REPORT)
        assert (await call("submit"))["phase"] == "docs"
        assert len(person.questions) == 1
        assert (await call("submit"))["status"] == "waiting"

    first, last = (
        question.requested_schema["properties"]["decision"]["enum"] for question in person.questions
    )
    assert first[2:] == ["Approve", *(f"Approve through {phase}" for phase in ("impl", "verify", "docs"))]
    assert last == ["Not now", "Send back", "Approve"]
    (grant,) = [event for event in repo.state(task)["history"] if event.get("through")]
    assert (grant["channel"], grant["through"]) == ("dialog", "verify")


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
