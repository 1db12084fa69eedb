"""What a person says with an approval, and how a job goes on while they are away."""

import subprocess
import sys
import time

import pytest
from scratch import ARC, GREET, PROVEN, REPORT, Repo, codes, refused

HELLO = GREET.replace('"hi"', '"hello"')
CHOICES = """choices:
  - {id: Q1, ask: "No name is given. What is said?", options: [hello, "hello, stranger"]}
  - {id: Q2, ask: "In Korean?", options: [hello, 안녕]}
"""
FOLLOWED = (
    "followed: [{id: Q1, how: Tested}, {id: Q2, how: Tested}, {id: R1, how: Kept short}]\n---\n## Findings"
)


def answers(view):
    return [(answer["id"], answer["answer"], answer["advised"]) for answer in view["answers"]]


def test_choices_are_answered_at_the_prompt_in_the_same_breath(repo):
    repo.project.submit(repo.drafted(more=CHOICES))
    terminal = repo.terminal("approve", "--choose", "q2=2")
    for awaited, typed in [
        ("[y/N]", "c"),
        ("words", "7"),
        ("words", "hi there"),
        ("words", ""),
        ("[y/N]", "m"),
    ]:
        terminal.expect_exact(awaited)
        terminal.sendline(typed)
    for awaited, typed in [("remark:", "Keep it short"), ("[y/N]", "t")]:
        terminal.expect_exact(awaited)
        terminal.sendline(typed)
    terminal.read()
    view = repo.project.resume()
    assert answers(view) == [("Q1", "hi there", False), ("Q2", "안녕", False)] and view["remarks"] == [
        "Keep it short"
    ]
    assert repo.events(view["id"])[-1]["through"] == "done"


def test_the_review_accounts_for_each_answer_and_later_plans_see_them(repo):
    task = repo.drafted(more=CHOICES)
    repo.project.submit()
    refused("usage", repo.approve, choose={"Q9": "1"})
    view = repo.approve(through="done", choose={"Q1": "2"}, remarks=["Keep it short"])
    assert answers(view) == [("Q1", "hello, stranger", False), ("Q2", "hello", True)]
    repo.implement(task)
    assert "R1  # Keep it short" in repo.read(repo.project.submit()["artifacts"]["verify"])
    repo.review(task)
    assert all(id in refused("invalid_report", repo.project.submit).message for id in ("Q1", "Q2", "R1"))
    repo.review(task, PROVEN.replace("---\n## Findings", FOLLOWED))
    repo.project.submit()
    assert repo.project.submit()["status"] == "done"
    assert "hello, stranger" in repo.project.log(file="src/greet.py")["tasks"][0]["answers"][0]


def test_an_amendment_asks_only_what_is_new_and_t_still_approves_it(repo):
    task = repo.drafted(more=CHOICES)
    repo.project.submit()
    repo.approve(through="done", choose={"Q1": "2"})
    repo.replace(repo.plan_path(), "In Korean?", "In Hangul?")
    repo.project.submit()
    assert "Q2 In Hangul?" in repo.summary() and "Q1 No name" not in repo.summary()
    assert repo.at_terminal("approve", answer="t")[0] == 0
    assert answers(repo.view(task)) == [("Q1", "hello, stranger", False), ("Q2", "hello", True)]


def test_the_request_is_kept_and_never_committed(repo):
    view = repo.project.new("Say hello", request="Greet people. My key is hunter2.")
    assert repo.read(view["artifacts"]["request"]) == "Greet people. My key is hunter2."
    second = repo.project.new("Part two", after=view["id"])
    assert "hunter2" in repo.read(second["artifacts"]["request"])
    repo.commit()
    assert repo.git("grep", "-l", "hunter2", check=False) == ""


@pytest.mark.parametrize(
    "review", [None, REPORT, REPORT.replace("---\n##", "open_findings: [It loops]\n---\n##")]
)
def test_a_fix_is_reviewed_with_no_further_gate_and_a_script_may_leave_that_out(repo, review):
    task = repo.planned("fix", through="done", files=["src/greet.py", "tests/t.sh"], check="sh tests/t.sh")
    repo.write("tests/t.sh", "grep -q hello src/greet.py\n")
    assert "as it should" in repo.project.verify()["next"]["text"]
    repo.project.submit()
    repo.implement(task)
    path = repo.view()["artifacts"]["impl"]
    assert path in repo.view()["next"]["text"]
    if review:
        repo.write(path, review)
    view = repo.project.submit()
    assert (repo.path / path).exists() == bool(review)
    assert codes(view) == ["open_finding"] if "loops" in (review or "") else view["status"] == "done"


def test_a_concern_that_may_send_the_work_back_stops_it_before_the_docs(repo):
    task = repo.planned(through="done")
    repo.implement(task)
    repo.project.submit()
    repo.review(task, REPORT.replace("true", "false"))
    assert repo.project.submit()["gate"] == "verify"
    repo.approve()
    assert repo.project.submit()["status"] == "done"


@pytest.mark.parametrize(
    "through, file, passes",
    [("done", "src/greet.py", True), ("done", "x.py", False), ("impl", "src/greet.py", False)],
)
def test_through_done_covers_a_follow_up_in_scope(repo, through, file, passes):
    repo.git("checkout", "-b", "topic")
    task = repo.planned("do", through=through)
    repo.implement(task)
    repo.project.submit()
    repo.commit()
    repo.project.new("Nit", amends=task)
    repo.write(file, HELLO + "# A nit\n")
    repo.project.verify()
    assert repo.project.submit()["status"] == ("done" if passes else "waiting")
    if passes:
        repo.commit()
        assert repo.project.check("main")["failures"] == []


def test_then_tells_the_agent_what_is_left_and_nothing_happens_unasked(repo, tmp_path):
    here = repo.clone(tmp_path / "here")
    task = here.drafted("do")
    here.project.submit()
    here.approve(then="pr")
    here.implement(task)
    assert "commit the code on a branch" in here.project.submit()["next"]["text"]
    here.git("checkout", "-b", "topic")
    here.commit()
    step = here.view(task)["next"]
    assert step["actor"] == "agent" and "push" in step["text"] and "commit" not in step["text"]
    here.git("push", "origin", "topic")
    assert here.view(task)["next"]["actor"] == "none"


def test_a_finished_task_names_the_next_approved_one(repo):
    first = repo.planned("do")
    second = repo.project.new("Second", workflow="do", after=first)
    repo.write(second["artifacts"]["plan"], repo.read(repo.plan_path(first)))
    repo.project.submit(second["id"])
    repo.approve(second["id"])
    repo.implement(first)
    step = repo.project.submit(first)["next"]
    assert step["verb"] == "resume" and second["id"] in step["text"]


def test_a_change_of_mind_stops_the_work_and_stays_until_it_is_answered(repo):
    task = repo.planned(through="done")
    repo.write("src/greet.py", HELLO)
    assert repo.reject("Say howdy")["phase"] == "plan" and repo.denial("src/greet.py")
    repo.replace(repo.plan_path(), "Greet with hello", "Greet with howdy")
    assert "Go on" not in repo.project.submit()["next"]["text"]
    repo.approve()
    repo.implement(task)
    assert repo.project.submit()["status"] == "waiting"
    repo.reject("Shorter")
    repo.project.reopen("plan")
    repo.project.submit()
    repo.approve()
    assert repo.project.resume()["rejection"]["reason"] == "Shorter"


def test_a_choice_may_list_guesses_a_line_each(repo):
    ask = "Which is wrong?\\nno name → hello\\nTWO names → one line"
    repo.project.submit(repo.drafted(more=f'choices: [{{id: Q1, ask: "{ask}", options: [None, Both]}}]\n'))
    assert "Q1 Which is wrong?\n     │ no name → hello\n     │ TWO names → one line\n" in repo.summary()
    repo.approve()
    assert "Q1 Which is wrong? None" in repo.run("status").stdout


def test_a_persons_commands_reach_every_worktree(repo, tmp_path):
    repo.git("worktree", "add", "-b", "side", str(tmp_path / "side"))
    side = Repo(tmp_path / "side")
    task = side.drafted()
    side.project.submit()
    assert "greet" in repo.at_terminal("show", task)[1]
    assert repo.at_terminal("reject", task, "-m", "Again")[0] == 0
    side.project.submit()
    assert repo.at_terminal("approve", answer="y")[0] == 0
    assert side.view()["phase"] == "impl" and not (repo.path / ".arc/states").exists()


def test_a_send_back_that_could_stop_the_work_here_does_not_go_to_another_worktree(repo, tmp_path):
    repo.git("worktree", "add", "-b", "side", str(tmp_path / "side"))
    side = Repo(tmp_path / "side")
    side.project.submit(side.drafted())
    repo.planned()
    code, screen = repo.at_terminal("reject", "-m", "Stop")
    assert code != 0 and "Several tasks" in screen and side.view()["status"] == "waiting"


def test_wait_returns_with_the_decision(repo):
    repo.project.submit(repo.drafted())
    waiter = subprocess.Popen([ARC, "wait", "--json"], cwd=repo.path, stdout=subprocess.PIPE, text=True)
    with pytest.raises(subprocess.TimeoutExpired):
        waiter.wait(2)
    repo.approve()
    assert '"status":"working"' in waiter.communicate(timeout=60)[0]


def test_the_person_is_told_by_their_own_command_which_holds_nothing_up(repo, tmp_path, monkeypatch):
    told, gate, settings = tmp_path / "told", tmp_path / "gate", tmp_path / "gitconfig"
    settings.write_text("[user]\nname = Developer\nemail = developer@example.com\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    wait = f"{sys.executable} -c 'import os, time\nwhile not os.path.exists(\"{gate}\"): time.sleep(0.1)'"
    repo.git("config", "--global", "arc.notify", f'{wait}; echo "$ARC_MESSAGE" >> {told}; false')
    repo.git("config", "arc.notify", f"touch {tmp_path}/from-the-repository")
    try:
        task = repo.planned("do", title="Say $(hello)")
        repo.implement(task)
        assert repo.project.submit()["status"] == "done"
    finally:
        gate.touch()
    for _ in range(300):
        if told.exists() and told.read_text().count("\n") == 2:
            break
        time.sleep(0.1)
    assert sorted(told.read_text().splitlines()) == [
        f"Arc, project: Say $(hello) ({task}) is done.",
        f"Arc, project: Say $(hello) ({task}) waits for you at the plan gate.",
    ]
    assert not (tmp_path / "from-the-repository").exists()
