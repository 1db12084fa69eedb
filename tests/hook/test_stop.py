"""The end of a turn. tests/clients/test_walking_away.py has the real clients."""

import json
import subprocess
import time

import pytest
from hook_caller import ATTENDED, Hook
from scratch import ARC

from arc.clients import SESSIONS


@pytest.fixture
def agent(repo):
    return Hook(repo, env=ATTENDED["claude"])


@pytest.fixture
def task(repo, agent):
    task = repo.drafted()
    agent.call("mcp__plugin_arc_arc__submit", {"project": str(repo.path)})
    repo.project.submit(task)
    return task


def sent_on(hook, **fields):
    return (hook.send("Stop", **fields) or {}).get("reason")


def watcher(repo, session="one", env=ATTENDED["claude"]):
    pipe = subprocess.PIPE
    process = subprocess.Popen(
        [ARC, "hook", "claude:watch"],
        env={"PATH": "/usr/bin:/bin", **env},
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
    )
    with process.stdin:
        process.stdin.write(json.dumps({"session_id": session, "cwd": str(repo.path)}).encode())
    process.stdout.read(1)  # it is watching, or has ended
    return process


def outcome(process):
    with process:
        return process.wait(60), process.stderr.read().decode()


def test_under_a_grant_it_sends_on_three_times_and_then_tells_the_person(repo, task, agent, tmp_path):
    agent.env = agent.env | {"GIT_CONFIG_GLOBAL": str(tmp_path / "config")}
    (tmp_path / "config").write_text(f"[arc]\nnotify = echo $ARC_MESSAGE >> {tmp_path}/told\n")
    assert not sent_on(agent), "never at a gate"
    repo.approve(task, through="done")
    assert not sent_on(Hook(repo, session="another"))
    assert not sent_on(agent, background_tasks=[{"type": "subagent"}])
    assert "The person approved" in sent_on(agent)
    for _ in range(3):
        assert "Skill impl" in sent_on(agent)
    let_go = agent.end_turn()
    assert "reason" not in let_go and "keeps stopping" in let_go["terminalSequence"]
    assert agent.end_turn() is None
    repo.write("src/greet.py", "progress\n")
    assert sent_on(agent)
    repo.project.submit(blocked="No network")
    assert not sent_on(agent)
    deadline = time.monotonic() + 60
    while not (tmp_path / "told").exists() and time.monotonic() < deadline:
        time.sleep(0.1)
    assert (tmp_path / "told").read_text().count("keeps stopping") == 1


def test_it_holds_no_agent_without_a_grant(repo, task, agent):
    repo.approve(task)
    assert sent_on(agent) and not sent_on(agent)


def test_the_persons_word_or_a_pause_lets_the_agent_stop(repo, task, agent):
    repo.approve(task, through="done")
    agent.send("UserPromptSubmit", prompt=sent_on(agent))
    assert sent_on(agent), "Arc's own message is no interruption"
    agent.send("UserPromptSubmit", prompt="wait, what does this function do?")
    assert not sent_on(agent)
    repo.project.step("S1")
    assert sent_on(agent)
    assert repo.at_terminal("pause")[0] == 0
    assert not sent_on(agent)


def test_a_task_goes_to_the_session_that_resumes_it_but_not_at_a_gate(repo, task, agent):
    other = Hook(repo, session="another")
    other.shell(f"cd . && arc resume {task} --json")
    repo.approve(task, through="done")
    other.shell('git commit -m "Explain arc submit"')
    assert sent_on(agent) and not sent_on(other)
    other.shell(f"'/a b/scripts/arc' resume {task[:4]}")
    assert sent_on(other) and not sent_on(agent)


def test_a_decision_wakes_the_session_that_submitted_once(repo, task, agent):
    assert outcome(watcher(repo, "another")) == (0, "")
    assert outcome(watcher(repo, env={})) == (0, ""), "a headless run is not held up"
    first, second = watcher(repo), watcher(repo)
    assert outcome(first) == (0, "")
    assert "goes on by itself" in repo.at_terminal("reject", "-m", "Too wide")[1]
    code, text = outcome(second)
    assert code == 2 and f"sent back task {task}" in text
    assert outcome(watcher(repo)) == (0, "") and not sent_on(agent)


@pytest.mark.parametrize("end", ["the client is killed", "the session is cleared", "the chat decides"])
def test_a_watcher_ends_and_wakes_nobody(repo, task, agent, end):
    process = watcher(repo)
    if end == "the client is killed":
        process.stdout.close()
    else:
        agent.send("SessionEnd") if end == "the session is cleared" else agent.type("reject", "Too wide")
    assert outcome(process) == (0, "") and not repo.store.read_own(SESSIONS)[task]["watcher"]


def test_where_nothing_watches_the_approval_says_what_to_type(repo, task):
    assert f"If it is idle, type: resume Arc task {task}" in repo.at_terminal("approve", answer="y")[1]
