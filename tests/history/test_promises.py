"""What finished tasks promised, and what later ones make of it."""

import pytest
from scratch import CHECK, GREET, plan_text, refused

HELLO = GREET.replace('"hi"', '"hello"')


@pytest.fixture
def promise(repo):
    task = repo.planned("do")
    repo.implement(task)
    repo.project.submit(task)
    repo.commit()
    return f"{task}.C1"


def names(repo, *options):
    return [promise["name"] for promise in repo.json("promises", *options)["data"]["promises"]]


def test_they_are_listed_for_the_project_or_a_path_and_run_only_when_asked(repo, promise):
    assert (
        names(repo) == names(repo, "--file", "src") == [promise] and names(repo, "--file", "README.md") == []
    )
    assert all(text in repo.run("promises").stdout for text in ("Say hello", "Users asked for it", CHECK))
    assert repo.project.log(file="src/greet.py")["tasks"][0]["promises"][0]["name"] == promise
    assert f"[1/1] $ {CHECK}" in repo.run("promises", "--run").stderr
    repo.write("src/greet.py", GREET)
    assert names(repo) == [promise]
    error = repo.json("promises", "--run")["error"]
    assert error["code"] == "promises_broken" and promise in error["message"]


def test_breaking_one_fails_the_evidence_until_the_plan_retires_it(repo, promise):
    repo.project.submit(repo.drafted("do", check=None))
    assert f"{promise} It says hello" in repo.summary() and CHECK in repo.summary()
    assert "baseline" in repo.approve()["next"]["text"]
    repo.project.verify()
    repo.write("src/greet.py", GREET)
    error = refused("checks_failed", repo.project.verify)
    assert promise in error.message and "retires" in error.hint

    repo.write(repo.plan_path(), plan_text(check=None, more="retires: [{promise: ffff.C9, why: No}]\n"))
    assert "ffff.C9" in refused("invalid_plan", repo.project.submit).message
    repo.write(
        repo.plan_path(), plan_text(check=None, more=f"retires: [{{promise: {promise}, why: Too formal}}]\n")
    )
    repo.project.submit()
    assert f"{promise} is retired: Too formal" in repo.summary()
    repo.approve()
    assert names(repo) == [promise]
    assert repo.project.submit()["status"] == "done" and names(repo) == []


def test_one_that_was_broken_before_the_work_is_a_note(repo, promise):
    repo.write("src/greet.py", GREET)
    repo.commit()
    repo.planned(check=None)
    repo.project.verify()
    repo.write("src/greet.py", GREET + "A = 1\n")
    repo.project.step("S1")
    repo.project.verify()
    assert repo.project.submit()["concerns"] == [] and "was broken before the work" in repo.summary()


def test_a_plan_on_other_files_inherits_none(repo, promise):
    repo.project.submit(repo.drafted(files=["src/other.py"], check=None))
    assert promise not in repo.summary()


def test_those_past_the_time_budget_are_named_and_not_run(repo):
    repo.configure("promise_seconds: 0.05\n")
    slow = repo.planned("do", check="sleep 0.1")
    repo.implement(slow)
    repo.project.submit(slow)
    repo.project.submit(repo.drafted("do", check=None))
    assert "does not run" in repo.summary() and f"{slow}.C1" in repo.summary()
    repo.approve()
    assert repo.project.verify()["checks"] == []


def test_a_file_added_under_a_grant_brings_no_command_that_nobody_approved(repo, promise):
    repo.planned(through="docs", files=["src/other.py"], check=None)
    repo.write(repo.plan_path(), plan_text(["src/other.py", "src/greet.py"], check=None))
    assert repo.project.submit()["status"] == "working" and repo.project.verify()["checks"] == []


@pytest.mark.parametrize("committed", [True, False])
def test_they_follow_a_rename_as_the_log_does(repo, promise, committed):
    for old, new in (("src/greet.py", "src/hi.py"), ("src/hi.py", "hello.py")):
        repo.git("mv", old, new)
        if committed:
            repo.commit()
        assert names(repo, "--file", new) == [promise]
        assert [task["title"] for task in repo.project.log(file=new)["tasks"]] == ["Say hello"]


def test_a_waived_check_and_a_dropped_task_promise_nothing(repo):
    repo.approve(repo.planned("do", check="false"), waiver="Never mind")
    repo.at_terminal("drop", repo.planned("do"))
    assert names(repo) == []


def queued_behind(repo, first):
    view = repo.project.new("Second", workflow="do", after=first)
    repo.write(view["artifacts"]["plan"], plan_text(check=None))
    repo.project.submit(view["id"])
    return repo.approve(view["id"])["id"]


def test_a_queued_task_keeps_what_the_first_will_promise_and_passes_in_its_own_pull_request(repo):
    first = repo.planned("do")
    second = queued_behind(repo, first)
    repo.implement(first)
    repo.project.submit(first)
    repo.commit()
    repo.git("checkout", "-b", "second")
    repo.write("src/greet.py", GREET + "MORE = 1\n")
    assert f"{first}.C1" in refused("checks_failed", repo.project.verify).message
    repo.write("src/greet.py", HELLO + "MORE = 1\n")
    repo.project.verify()
    assert repo.project.submit()["status"] == "done"
    repo.commit()
    assert [task["id"] for task in repo.project.check("main")["tasks"]] == [second]


def test_a_follow_up_keeps_a_later_tasks_promise_and_is_not_held_to_a_retired_one(repo, promise):
    first = promise.partition(".")[0]
    later = repo.planned(
        "do", check="grep -q bye src/greet.py", more=f"retires: [{{promise: {promise}, why: x}}]\n"
    )
    repo.write("src/greet.py", "bye\n")
    repo.project.verify()
    repo.project.submit()
    assert f"--amends {later}" in refused("closed", repo.project.new, "Nit", amends=first).hint

    last = repo.planned("do", check="grep -q howdy src/greet.py")
    repo.write("src/greet.py", "bye howdy\n")
    repo.project.verify()
    repo.project.submit()
    repo.write("src/greet.py", "bye\n")
    repo.project.new("Nit", amends=later)
    assert f"{last}.C1" in refused("checks_failed", repo.project.verify).message


def test_a_follow_ups_files_belong_to_the_first_task(repo, promise):
    amended = promise.partition(".")[0]
    for name in ("one.py", "two.py"):
        amended = repo.project.new("Nit", amends=amended)["id"]
        repo.write(name, "x\n")
        repo.project.verify()
        repo.project.submit()
        repo.approve()
    assert names(repo, "--file", "two.py") == names(repo) == [promise]


def test_those_on_a_file_out_of_scope_are_named(repo, promise):
    repo.planned("do", files=["src/other.py"], check=None)
    repo.write("src/greet.py", GREET)
    repo.project.submit()
    assert promise in repo.summary()


def test_one_that_holds_once_is_no_promise(repo):
    task = repo.drafted("do")
    repo.replace(repo.plan_path(), "steps:", "    once: true\nsteps:")
    repo.project.submit()
    repo.approve()
    repo.implement(task)
    assert repo.project.submit()["status"] == "done" and names(repo) == []


def checks(repo):
    return [promise["check"] for promise in repo.json("promises")["data"]["promises"]]


def test_it_follows_a_file_that_a_plan_moves(repo, promise):
    repo.project.submit(repo.drafted("do", files=["src/greet.py -> lib/greet.py"], check=None))
    assert f"$ grep -q hello lib/greet.py  (it was: {CHECK})" in repo.summary()
    repo.approve()
    repo.project.verify()
    (repo.path / "src/greet.py").unlink()
    repo.write("lib/greet.py", GREET)
    assert promise in refused("checks_failed", repo.project.verify).message
    repo.write("lib/greet.py", HELLO)
    repo.project.verify()
    assert checks(repo) == [CHECK] and repo.project.submit()["status"] == "done"
    assert checks(repo) == ["grep -q hello lib/greet.py"] and repo.run("promises", "--run").returncode == 0


def test_it_rests_on_a_test_that_its_check_names_and_its_task_did_not_change(repo):
    repo.write("tests/greet.sh", CHECK)
    repo.commit()
    task = repo.planned("do", check="sh ./tests/greet.sh")
    repo.implement(task)
    repo.project.submit()
    repo.commit()
    repo.planned("do", files=["tests/greet.sh", "tests/hello.sh"], check=None)
    repo.project.verify()
    repo.git("mv", "tests/greet.sh", "tests/hello.sh")
    assert f"{task}.C1" in refused("checks_failed", repo.project.verify).message


def test_a_person_repoints_or_ends_one_with_one_yes(repo, promise):
    repo.git("checkout", "-b", "topic")
    assert repo.json("retire", promise, "-m", "x", env={"AI_AGENT": "1"})["error"]["code"] == "person_only"
    assert repo.at_terminal("retire", promise, "-m", "Old", answer="n")[0] == 1 and checks(repo) == [CHECK]
    code, screen = repo.at_terminal(
        "retire", promise, "-m", 'It: "moved" #1', "--check", "test -f README.md", answer="y"
    )
    assert code == 0 and checks(repo) == ["test -f README.md"], screen
    assert repo.at_terminal("retire", promise, "-m", "Gone", answer="y")[0] == 0 and names(repo) == []
    repo.commit()
    assert len(repo.project.check("main")["tasks"]) == 2


def test_a_thousand_on_ten_commands_stay_readable(repo):
    for first in range(0, 1000, 200):
        numbers = range(first, first + 200)
        criteria = "".join(
            f"  - {{id: C{n}, text: Case {n}, check: '{CHECK} && : {n % 10}'}}\n" for n in numbers
        )
        step = f"  - {{id: S1, text: Work, files: [src/greet.py], covers: {[f'C{n}' for n in numbers]}}}\n"
        view = repo.project.new("Many", workflow="do")
        repo.write(
            view["artifacts"]["plan"], f"---\ncriteria:\n{criteria}steps:\n{step}---\n## Changes\nMany.\n"
        )
        repo.project.submit()
        repo.approve()
        repo.write("src/greet.py", f"{HELLO}# {first}\n")
        repo.project.verify()
        assert repo.project.submit()["status"] == "done"
    task = repo.drafted("do", check=None)
    repo.project.submit()
    assert len(repo.summary().splitlines()) <= 40 and "for 100 promises" in repo.summary()
    assert len(repo.read(f".arc/states/{task}.state.json").encode()) <= 8_000
    repo.write("src/greet.py", GREET)
    message = repo.json("promises", "--run", env={"AI_AGENT": "1"})["error"]["message"]
    assert message.split("\n")[1].startswith("$ grep") and message.count("$ grep") == 10


def test_a_follow_up_runs_no_command_that_came_with_a_merge(repo, promise, tmp_path):
    other = repo.clone(tmp_path / "other")
    theirs = other.planned("do", check=f"touch {tmp_path}/ran")
    other.write("src/greet.py", "# Theirs\n" + HELLO)
    other.project.verify()
    other.project.submit()
    other.commit()
    (tmp_path / "ran").unlink()
    repo.git("pull", other.path.as_uri(), "main")
    repo.project.new("Nit", amends=promise.partition(".")[0])
    repo.write("src/greet.py", repo.read("src/greet.py") + "# A nit\n")
    repo.project.verify()
    repo.project.submit()
    assert not (tmp_path / "ran").exists() and f"{theirs}.C1" in repo.summary()
