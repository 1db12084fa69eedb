"""The dialog in the real clients that have one: with a person at the keys, and with nobody."""

import json
import shlex

import pytest
from scratch import ARC, plan_text
from server.connecting import CHOICES

pytestmark = pytest.mark.clients

# For each list, the keys that pick the entry so many places below the first.
PICK = {
    "claude": lambda places: ["Right", *["Down"] * places, "Space", "Enter"],
    "codex": lambda places: [*["Down"] * places, "Enter"],
    "copilot": lambda places: [*["Down"] * places, "Enter"],
}


def hooks_that_approve(event):
    answer = {"hookEventName": event, "action": "accept", "content": {"decision": "Approve"}}
    command = f"echo {shlex.quote(json.dumps({'hookSpecificOutput': answer}))}"
    return {"hooks": {event: [{"hooks": [{"type": "command", "command": command}]}]}}


def raise_the_dialog(client, terminal, call):
    client.model.play(call)
    terminal.type("submit it")
    terminal.wait_for("the plan gate")


def press(terminal, *keys):
    for key in keys:
        terminal.press(key)


@pytest.mark.parametrize("client", PICK, indirect=True)
def test_a_person_answers_the_choices_adds_a_remark_and_walks_away(client):
    repo, pick, submit = client.repo, PICK[client.name], client.arc("submit")
    accept = ["Enter"] if client.name == "claude" else []
    client.box.run(ARC, "install", client.name)
    if client.name == "codex":
        client.use_code_mode()
        submit = client.in_a_script(submit)
    task = repo.drafted()
    repo.write(repo.plan_path(), plan_text(more=CHOICES))
    terminal = client.interactive()

    raise_the_dialog(client, terminal, submit)
    press(terminal, *pick(2), "Enter", *pick(6), *accept)  # My own answer; the advice; Add a remark first
    terminal.wait_for("In your own words")
    press(terminal, "Welsh", "Enter", "Briefly", "Enter", *pick(4), *accept)
    client.finish(terminal)

    approval = repo.state(task)["history"][-1]
    assert [answer["answer"] for answer in approval["answers"]] == ["Welsh", "2"]
    assert [approval[key] for key in ("remarks", "through", "then")] == [["Briefly"], "done", "commit"]
    assert "Welsh" in client.model.results[0]


@pytest.mark.parametrize("client", ["copilot"], indirect=True)
def test_what_is_typed_under_other_is_a_send_back(client):
    client.box.run(ARC, "install", "copilot")
    task = client.repo.drafted()
    terminal = client.interactive()
    raise_the_dialog(client, terminal, client.arc("submit"))
    press(terminal, *["Down"] * 7, "Too wide", "Enter")
    client.finish(terminal)
    assert client.repo.state(task)["history"][-1]["reason"] == "Too wide"


@pytest.mark.parametrize("event", ["Elicitation", "ElicitationResult"])
@pytest.mark.parametrize("client", ["claude"], indirect=True)
def test_a_hook_cannot_approve_in_a_headless_run(client, event):
    client.box.run(ARC, "install", "claude")
    client.repo.drafted()
    client.model.play(client.arc("submit"), client.arc("submit"))
    client.headless("submit it", "--settings", json.dumps(hooks_that_approve(event)))
    first, again = client.model.results
    assert "does not count" in first and "does not count" not in again, "no second dialog is raised"
    assert all("type /arc:approve here, or run" in reply for reply in (first, again))
    assert client.repo.view()["status"] == "waiting"


@pytest.mark.parametrize("client", ["claude"], indirect=True)
def test_a_hook_can_neither_answer_for_a_person_nor_change_their_answer(client):
    client.box.run(ARC, "install", "claude")
    client.repo.drafted()
    for event in ("Elicitation", "ElicitationResult"):
        client.repo.write(".claude/settings.local.json", json.dumps(hooks_that_approve(event)))
        terminal = client.interactive()
        client.model.play(client.arc("submit"))
        terminal.type("submit it")
        if event == "ElicitationResult":
            terminal.wait_for("Decision")
            press(terminal, *PICK["claude"](0), "Enter")  # Not now
        client.finish(terminal)
        terminal.close()
        assert '"status":"waiting"' in client.model.results[0]


@pytest.mark.parametrize("client", ["codex"], indirect=True)
def test_once_a_client_has_declined_by_itself_next_does_not_offer_the_dialog(client):
    client.box.run(ARC, "install", "codex")
    client.repo.drafted()
    client.model.play(client.arc("submit"), client.arc("status"))
    client.box.run("codex", "exec", "--yolo", "submit it")
    assert ["They can run `arc approve" in reply for reply in client.model.results] == [True, True]
