"""What a person must not miss, and what an honest task never raises."""

import sys

import pytest
from scratch import BREAK, GREET, PROVEN, REPORT, codes, refused

HELLO = GREET.replace('"hi"', '"hello"')
UNITTEST = f"{sys.executable} -m unittest discover -s tests"
TESTS = """import unittest


class Greeting(unittest.TestCase):
    def test_file(self):
        open("src/greet.py").close()

    def test_hello(self):
        self.assertIn("hello", open("src/greet.py").read())
"""


@pytest.fixture
def tested(repo):
    repo.write("tests/test_greet.py", TESTS)
    repo.commit()
    return repo


def test_a_check_that_fails_and_then_passes_on_the_same_code_is_flaky(repo, tmp_path):
    task = repo.planned("do", check=f"test -e {tmp_path}/ran || ! touch {tmp_path}/ran")
    refused("checks_failed", repo.implement, task)
    repo.project.verify()
    assert codes(repo.project.submit()) == ["flaky"]


def test_a_check_that_the_docs_mend_is_not_flaky(repo):
    task = repo.planned(check="grep -q hello README.md")
    refused("checks_failed", repo.implement, task)
    repo.write("README.md", "hello\n")
    repo.project.verify()
    assert "flaky" not in codes(repo.project.submit())


def test_a_step_marked_done_with_nothing_changed(repo):
    task = repo.planned(files=["src/greet.py", "src/other.py"], check=None)
    repo.project.step("S1")
    assert codes(repo.project.submit()) == ["nothing_changed"]
    repo.implement(task)
    assert codes(repo.project.submit()) == [] and "Planned, and not changed: src/other.py" in repo.summary()


def test_a_second_task_is_not_credited_with_the_first_ones_edit(repo):
    first, second = repo.planned("do"), repo.planned("do")
    repo.implement(first)
    assert repo.project.submit(first)["status"] == "done"
    repo.implement(second)
    assert codes(repo.project.submit(second)) == ["nothing_changed"]


@pytest.mark.parametrize(
    "review, expected",
    [
        (PROVEN, []),
        (REPORT, ["unproven"]),
        (REPORT.replace("true", "false"), ["not_met"]),
        (PROVEN.replace("old: hello", "old: line 20"), ["break_survived"]),
        (PROVEN.replace("---\n##", "open_findings: [It loops]\n---\n##"), ["open_finding"]),
    ],
    ids=["clean", "no break", "not met", "survived", "open finding"],
)
def test_a_review_with_no_gate_waits_only_for_a_concern(repo, review, expected):
    repo.write(
        ".arc/workflows/light.yaml",
        "phases:\n- name: plan\n- {name: verify, writes: steps, requires: [verdicts], gate: false}\n",
    )
    repo.commit()
    task = repo.planned("light")
    repo.implement(task)
    repo.review(task, review)
    view = repo.project.submit()
    assert (view["status"], view.get("concerns") and codes(view)) == (
        ("waiting", expected) if expected else ("done", None)
    )


def test_a_break_is_tried_once_on_this_code_and_leaves_the_file_as_it_was(repo, tmp_path):
    task = repo.implemented(
        files=["src/greet.py", "tests/t.sh"],
        check=f"echo >> {tmp_path}/runs; test ! -s tests/t.sh || sh tests/t.sh",
    )
    repo.write(repo.view()["artifacts"]["verify"], PROVEN)
    assert "has not been tried" in refused("no_evidence", repo.project.submit).message
    for _ in range(2):
        verified = repo.project.verify(needed=True)
        assert verified["breaks"][0]["caught"] is False and "strengthen" in verified["next"]["text"]
    assert (tmp_path / "runs").read_text().count("\n") == 3 and repo.read("src/greet.py") == HELLO

    repo.write("tests/t.sh", "grep -q hello src/greet.py\n")
    assert repo.project.verify(task, needed=True)["breaks"] == [{"id": "C1", "caught": True}]
    assert repo.project.submit()["concerns"] == []
    assert "break caught: src/greet.py: hello → hullo" in repo.summary()


def test_a_break_that_cannot_be_applied_is_named(repo):
    task = repo.implemented()
    assert (
        "C1"
        in refused("invalid_break", repo.review, task, PROVEN.replace("old: hello", "old: absent")).message
    )


def test_a_criterion_that_keeps_needs_no_break_and_may_pass_before_the_work(repo):
    task = repo.drafted(check="true")
    repo.replace(repo.plan_path(), "steps:", "    keeps: true\nsteps:")
    repo.project.submit()
    repo.approve()
    repo.project.verify()
    repo.implement(task)
    repo.project.submit()
    assert "before any work" not in repo.summary()
    repo.approve()
    repo.review(task, PROVEN.replace(BREAK, ""))
    assert repo.project.submit()["concerns"] == []


def test_a_check_that_passed_before_the_work_is_a_note(repo):
    task = repo.planned(check="true")
    repo.project.verify()
    repo.implement(task)
    assert repo.project.submit()["concerns"] == [] and "C1 passed before any work" in repo.summary()


def test_a_check_that_cannot_start_is_pointed_out_at_the_plan_and_not_run(repo):
    repo.drafted(check="no-such-runner; touch ran")
    assert "no-such-runner" in repo.project.submit()["notes"][0] and "cannot start" in repo.summary()
    assert not (repo.path / "ran").exists()


def test_formatters_run_before_the_checks_and_again_after_the_docs(repo, tmp_path):
    repo.configure("formatters: [\"sed -i.bak 's/ *$//' README.md src/greet.py && rm *.bak src/*.bak\"]\n")
    task = repo.drafted(check=f"echo >> {tmp_path}/runs; ! grep ' $' src/greet.py")
    repo.project.submit()
    assert "$ sed -i.bak" in repo.summary()
    repo.approve(through="verify")
    repo.write("src/greet.py", HELLO + "A = 1  \n")
    repo.implement(task)
    repo.project.submit()
    repo.review(task, REPORT)
    repo.project.submit()
    repo.write("README.md", "Hello  \n")
    assert "formatters" in refused("no_evidence", repo.project.submit).message
    repo.project.verify(needed=True)
    assert repo.read("README.md") == "Hello\n" and (tmp_path / "runs").read_text() == "\n"
    assert repo.project.submit()["status"] == "waiting"


def test_a_clients_own_notes_are_not_the_tasks_work(repo):
    repo.implement(repo.planned())
    repo.write(".claude/agent-memory/verifier/MEMORY.md", "A note\n")
    assert repo.project.submit()["concerns"] == []
    repo.write(".claude/agent-memory/verifier/run.py", "x\n")
    repo.project.verify()
    assert codes(repo.project.submit()) == ["out_of_scope"]


def test_a_skip_that_a_pull_brings_is_not_the_tasks(tested, tmp_path):
    here = tested.clone(tmp_path / "here")
    task = here.planned(check=UNITTEST)
    assert here.project.verify()["checks"][0]["passed"] is False
    tested.replace(
        "tests/test_greet.py", "    def test_file", "    @unittest.skip('not here')\n    def test_file"
    )
    tested.commit()
    here.git("pull")
    here.implement(task)
    assert codes(here.project.submit()) == []


def test_a_waiver_does_not_carry_another_failing_test_to_done(tested):
    tested.planned(through="docs", files=["src/**"], check=f"{UNITTEST} --failfast")
    tested.write("src/other.py", "OTHER = 2\n")
    tested.project.step("S1")
    refused("checks_failed", tested.project.verify)
    (concern,) = tested.project.submit(blocked="Red")["concerns"]
    assert concern["text"] == "The check C1 failed." and "FAILED (failures=1)" in tested.summary()
    tested.approve(waiver="Known")
    (tested.path / "src/greet.py").unlink()
    tested.review(None, PROVEN)
    assert codes(tested.project.submit()) == ["check_failed"]


def test_a_test_that_was_not_written_yet_did_not_fail_before_the_work(repo):
    repo.planned(files=["tests/test_greet.py"], check=f"{sys.executable} tests/test_greet.py")
    repo.project.verify()
    repo.write("tests/test_greet.py", "assert False\n")
    refused("checks_failed", repo.project.verify)
    assert "before the work" not in repo.project.submit(blocked="Red already")["concerns"][0]["text"]


def test_what_a_formatter_rewrites_beyond_the_plan_is_put_back_unless_it_was_someones_work(repo):
    repo.configure("formatters: ['echo OTHER=1 > src/other.py; echo Tidy > README.md']\n")
    repo.write("README.md", "Mine\n")
    repo.planned("do")
    repo.write("src/greet.py", HELLO)
    (note,) = repo.project.verify(needed=True)["notes"]
    assert "README.md" in note and "other.py" not in note and repo.read("src/other.py") == "OTHER = 1\n"
    repo.write("README.md", "Mine\n")
    assert repo.project.submit()["status"] == "done"


def test_a_check_that_writes_into_a_tracked_file_has_a_way_out(repo):
    repo.implement(repo.planned("do", check="date > src/other.py"))
    assert "git restore" in refused("no_evidence", repo.project.submit).hint
    repo.git("restore", "src/other.py")
    assert repo.project.submit()["status"] == "done"


def test_a_job_that_changes_nothing_does_not_finish_unseen(repo):
    repo.planned("do", check=None)
    assert codes(repo.project.submit()) == ["nothing_changed"]


@pytest.mark.parametrize(
    "edit, passes",
    [
        (HELLO + "# Said on arrival\n", True),
        (HELLO + "LATE = 1\n", False),
        (HELLO.replace("GREETING", " GREETING", 1), False),
    ],
)
def test_the_docs_phase_may_edit_comments_and_no_code(repo, edit, passes):
    repo.verified()
    assert not repo.denial("src/greet.py")
    repo.write("src/greet.py", edit)
    refused("no_evidence", repo.project.submit)
    repo.project.verify(needed=True)
    if passes:
        assert repo.project.submit()["out_of_scope"] == []
    else:
        assert "`reopen verify`" in refused("stale", repo.project.submit).hint
        assert repo.view()["next"]["verb"] == "reopen"


def test_a_break_that_never_ends_is_stopped_and_the_last_run_is_on_the_true_code(repo, tmp_path, monkeypatch):
    monkeypatch.setattr("arc.commands.verify._BREAK_SECONDS", 1)
    task = repo.implemented(
        check=f"cp src/greet.py {tmp_path}/built; grep -q hello src/greet.py || sleep 600"
    )
    assert repo.review(task)["breaks"] == [{"id": "C1", "caught": False, "outcome": "timed out"}]
    assert (tmp_path / "built").read_text() == HELLO


def test_a_break_is_tried_again_under_another_check(repo):
    task = repo.implemented()
    repo.review(task)
    repo.replace(repo.plan_path(), "grep -q hello", "grep -q GREETING")
    repo.project.submit()
    assert "break caught" not in repo.summary()
    repo.approve(through="impl")
    repo.project.verify()
    repo.project.submit()
    assert repo.project.verify(needed=True)["breaks"][0]["outcome"] == "survived"


def test_what_a_check_prints_is_read_here_and_never_committed(repo, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    task = repo.planned("do", check='echo "$TOKEN"; false')
    assert "hunter2" in repo.project.verify()["checks"][0]["output"]
    assert "hunter2" in refused("checks_failed", repo.implement, task).message
    repo.project.submit(blocked="Red")
    assert "hunter2" in repo.summary()
    repo.approve(waiver="Known")
    repo.git("checkout", "-b", "topic")
    repo.commit()
    assert repo.git("grep", "-l", "hunter2", check=False) == ""
    published = repo.run("check", "--base", "main", "--format", "markdown").stdout
    assert "Known" in published and "hunter2" not in published


def test_verify_says_why_a_break_was_not_read(repo):
    verified = repo.review(repo.implemented(), PROVEN.replace("src/greet.py", "tests/test_greet.py"))
    assert "is a test" in verified["notes"][0]
