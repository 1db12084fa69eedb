"""A person's commands, typed in the chat."""

import pytest
from hook_caller import ATTENDED, MODELS_SHELL, Hook
from scratch import plan_text

pytestmark = pytest.mark.parametrize("client", ATTENDED)


@pytest.fixture
def task(repo):
    return repo.project.submit(repo.drafted())["id"]


@pytest.fixture
def chat(repo, client):
    return Hook(repo, client, env=ATTENDED[client])


def told(reply):
    assert reply.get("continue", True), reply
    return reply["hookSpecificOutput"]["additionalContext"]


def test_the_gate_is_shown_once_and_approval_sets_the_agent_going(repo, task, chat):
    shown = chat.end_turn()["systemMessage"]
    assert "grep -q hello src/greet.py" in shown and "/arc:approve" in shown
    assert chat.end_turn() is None
    assert "Carry on: Skill impl" in told(chat.type("approve"))
    assert repo.state(task)["history"][-1]["channel"] == "typed"
    assert "not at a gate" in chat.type("approve")["stopReason"]


def test_only_what_this_session_was_shown_is_approved(repo, task, chat, client):
    Hook(repo, client, env=ATTENDED[client], session="another").end_turn()
    assert "Nothing is approved yet" in chat.type("approve")["stopReason"]
    repo.write(repo.plan_path(), plan_text(["src/**"]))
    assert "changed after it was submitted" in chat.type("approve")["stopReason"]
    repo.project.submit(task)
    assert "src/**" in chat.type("approve")["stopReason"]
    assert repo.view()["phase"] == "plan"
    told(chat.type("approve", task[:4]))
    assert repo.view()["phase"] == "impl"


def test_of_two_waiting_tasks_one_must_be_named(repo, task, chat):
    other = repo.project.submit(repo.drafted(title="Other"))["id"]
    assert f"/arc:approve {other}" in chat.end_turn()["systemMessage"]
    assert "Several tasks" in chat.type("approve")["stopReason"]
    told(chat.type("approve", other))
    told(chat.type("reject", f"{task} too wide"))
    assert repo.view(other)["phase"] == "impl" and repo.state(task)["history"][-1]["reason"] == "too wide"


def test_reject_needs_a_reason_and_passes_it_on(repo, task, chat):
    assert "Say why" in chat.type("reject")["stopReason"]
    reason = '범위가 넓어요: "$HOME" {{args}}\nand a second line'
    assert reason in told(chat.type("reject", reason))
    assert repo.view()["status"] == "working" and repo.state(task)["history"][-1]["reason"] == reason


def test_pause_and_drop_lift_the_gate(repo, task, chat):
    told(chat.type("pause"))
    assert chat.edit("a.py") is None
    repo.project.resume(task)
    assert chat.edit("a.py")
    told(chat.type("drop"))
    assert chat.edit("a.py") is None and repo.view(task)["status"] == "dropped"


def test_a_payload_that_a_model_feeds_decides_nothing(repo, task, chat, client):
    chat.end_turn()
    before = repo.state(task)
    nested = ATTENDED[client] | {"CLAUDE_CODE_SESSION_ATTENDED": "0", "GEMINI_CLI": "1"}
    for env in (MODELS_SHELL[client], nested, ATTENDED[client] | {"CODEX_THREAD_ID": "1"}, {}):
        for verb in ("approve", "reject", "pause", "drop"):
            reply = Hook(repo, client, env=env).type(verb, "because" if verb == "reject" else "")
            assert "in a terminal of their own" in reply["stopReason"]
    assert repo.state(task) == before and chat.edit("a.py")


def test_a_prompt_that_a_model_can_send_or_that_only_mentions_it_decides_nothing(repo, task, chat, client):
    chat.end_turn()
    for name in (client, "codex", "copilot"):
        Hook(repo, name, env=ATTENDED[client]).send("UserPromptSubmit", prompt="/arc:approve")
    for prompt in ("what does /arc:approve do?", "/arc:approved", "approve"):
        chat.send("BeforeAgent", prompt=prompt)
    assert repo.view()["status"] == "waiting"


def test_a_gate_too_long_for_the_chat_cannot_be_approved_there(repo, chat):
    task = repo.project.submit(repo.drafted(files=[f"src/{'long' * 20}{n}.py" for n in range(120)]))["id"]
    assert f"arc approve {task}" in chat.end_turn()["systemMessage"]
    for _ in range(2):
        assert f"arc approve {task}" in chat.type("approve")["stopReason"]
    assert repo.view()["status"] == "waiting"


def test_a_typed_approval_can_grant_and_waive(repo, task, chat):
    assert "/arc:approve --through done" in chat.end_turn()["systemMessage"]
    assert "Did you mean" in chat.type("approve", "--through doc")["stopReason"]
    assert "You may write: src/greet.py" in told(chat.type("approve", f"{task} —through docs"))
    repo.project.submit(blocked="No network")
    assert "--waive WHY" in chat.end_turn()["systemMessage"]
    told(chat.type("approve", "--waive it is fine"))
    assert [repo.events(task)[i].get(key) for i, key in ((2, "through"), (-1, "waiver"))] == [
        "docs",
        "it is fine",
    ]


def test_a_typed_approval_answers_choices_and_adds_remarks(repo, chat):
    choices = "".join(f"  - {{id: Q{n}, ask: Who gets {n}, options: [all, nobody]}}\n" for n in (1, 2, 3))
    task = repo.project.submit(repo.drafted(more=f"choices:\n{choices}"))["id"]
    chat.end_turn()
    assert "no choice Q9" in chat.type("approve", "--choose Q9=1")["stopReason"]
    assert "--then commit" in chat.type("approve", "--then push")["stopReason"]
    words = f"""--through done {task} --choose Q1=2 —choose Q2=it's 홍길동's -m "no --then pr here" --then=commit"""
    heard = told(chat.type("approve", words))
    assert "it's 홍길동's" in heard and "nobody" in heard and "They remark: no --then pr here" in heard
    approval = repo.events(task)[-1]
    assert [answer["answer"] for answer in approval["answers"]] == ["nobody", "it's 홍길동's", "all"]
    assert (approval["through"], approval["then"]) == ("done", "commit")
    assert "Go on" in chat.end_turn()["reason"]
