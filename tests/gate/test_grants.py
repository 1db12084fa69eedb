"""Approving ahead, one more file, and not being asked twice."""

import pytest
from scratch import PROVEN, REPORT, codes, plan_text, refused

from arc.commands.pause import pause
from arc.rules import digest
from arc.rules.task import read_event


def to_docs(repo, task, review=PROVEN):
    repo.implement(task)
    assert repo.project.submit(task)["phase"] == "verify"
    repo.review(task, review)
    assert repo.project.submit(task)["phase"] == "docs"


def test_a_clean_feature_needs_one_approval(repo):
    repo.git("checkout", "-b", "topic")
    task = repo.planned(through="docs")
    to_docs(repo, task)
    assert repo.view()["writable"] == ["*.md", "docs/**", "comments in the steps' files"]
    done = repo.project.submit()
    assert done["status"] == "done"
    repo.commit("Work", *done["next"]["text"].partition(": ")[2].split(), "src")
    assert repo.git("status", "--porcelain") == ""
    (record,) = repo.path.glob(".arc/reports/*.record.md")
    for text in (record.read_text(), repo.run("check", "--base", "main").stdout):
        assert text.count("nobody looked") == 3 and "Developer" in text
    assert repo.project.check("main")["failures"] == []


def test_a_grant_ends_at_its_phase_and_the_next_gate_shows_what_passed(repo):
    task = repo.planned(through="Verify")
    to_docs(repo, task, PROVEN.replace("Nothing.", "NOT FIXED: loops for ever"))
    assert repo.project.submit()["concerns"] == []
    summary = repo.summary()
    for text in ("changed  src/greet.py  +1 −1", "C1 met", "break caught", "│ NOT FIXED", "impl, verify"):
        assert text in summary


def test_a_concern_is_carried_to_the_last_gate_even_if_it_was_mended(repo):
    task = repo.planned(through="docs")
    repo.write("junk.txt", "x\n")
    to_docs(repo, task)
    assert repo.project.resume()["out_of_scope"] == ["junk.txt"]
    (repo.path / "junk.txt").unlink()
    repo.project.verify(needed=True)
    view = repo.project.submit()
    assert (view["status"], view["out_of_scope"], codes(view)) == ("waiting", [], ["out_of_scope"])
    assert "At the impl gate" in view["concerns"][0]["text"]


def test_a_concern_that_the_person_saw_is_shown_again_and_stops_nothing(repo):
    task = repo.implemented()
    repo.review(task, REPORT.replace("true", "false"))
    repo.project.submit()
    repo.approve()
    assert codes(repo.project.submit()) == ["not_met"] and "C1 is not met" in repo.summary()
    repo.project.reopen("verify")
    repo.project.submit()
    repo.approve(through="docs")
    assert repo.project.submit()["status"] == "done"


@pytest.mark.parametrize("ending", ["rejection", "a person's reopen", None])
def test_what_ends_a_grant(repo, ending):
    task = repo.planned(through="verify")
    to_docs(repo, task)
    if ending == "rejection":
        repo.project.submit()
        repo.reject("No")
    assert repo.json("reopen", "impl", env={} if ending == "a person's reopen" else {"AI_AGENT": "1"})["ok"]
    assert repo.project.submit()["status"] == ("waiting" if ending else "working")


def test_no_grant_passes_a_plan(repo):
    repo.planned(through="docs")
    repo.json("reopen", "plan", env={"AI_AGENT": "1"})
    assert repo.project.submit()["status"] == "waiting" and "stays in force" in repo.summary()


@pytest.mark.parametrize("phase", ["nonsense", "", "plan"])
def test_only_a_later_gate_can_be_granted(repo, phase):
    repo.implement(repo.planned())
    repo.project.submit()
    refused("unknown_phase", repo.approve, through=phase)


def test_a_gate_that_passed_beyond_its_grant_counts_for_nothing(repo):
    task = repo.planned(through="impl")
    repo.implement(task)
    repo.project.submit()
    repo.review(task)
    repo.project.submit()
    repo.approve()

    def forge(state):
        event = state["history"][-1]
        event.update(event="verify passed", grant=state["history"][2]["id"])
        event["id"] = digest.of_approval(task, read_event(state, event))

    pause(repo.store)
    repo.edit_state(task, forge)
    assert repo.view(task)["status"] == "stale"


def test_under_a_grant_one_more_file_takes_effect_at_once(repo):
    task = repo.planned(through="docs")
    repo.implement(task)
    repo.project.submit()
    repo.write(repo.plan_path(), plan_text(["src/greet.py", "src/other.py"]))
    view = repo.project.submit()
    assert (view["status"], view["phase"], view["steps"][0]["done"]) == ("working", "verify", True)
    assert not repo.denial("src/other.py")
    repo.write("src/other.py", "OTHER = 2\n")
    repo.review(task)
    repo.project.submit()
    (concern,) = repo.project.submit()["concerns"]
    assert concern["code"] == "scope_widened" and "src/other.py" in concern["text"]


@pytest.mark.parametrize(
    "amended",
    [
        plan_text(["src/greet.py", "b.py"], check="touch ran"),
        plan_text(["src/greet.py", "b.py"]) + "Another thought.\n",
        plan_text(["b.py"]),
        plan_text(more="  - {id: S2, text: More, files: [b.py]}\n"),
    ],
    ids=["check", "prose", "replaced", "step"],
)
def test_any_other_amendment_waits_while_the_approved_plan_stays_in_force(repo, amended):
    task = repo.planned(through="docs")
    repo.write(repo.plan_path(), amended)
    shown = repo.project.submit()
    assert shown["status"] == "waiting" and repo.denial("b.py") and not repo.denial("src/greet.py")
    repo.implement(task)
    assert not (repo.path / "ran").exists() and repo.view()["digest"] == shown["digest"]


def test_an_amendment_says_what_it_undoes(repo):
    repo.verified()
    repo.replace(repo.plan_path(), "Change the greeting", "Change it twice")
    repo.project.submit()
    assert "undoes the approval of impl, verify and the finished steps S1" in repo.summary()


def test_one_more_document_keeps_the_evidence(repo):
    repo.write("GUIDE.rst", "Old\n")
    repo.commit()
    repo.verified()
    repo.replace(repo.plan_path(), "---\ncriteria", "---\ndocs: ['*.md', docs/**, GUIDE.rst]\ncriteria")
    repo.project.submit()
    assert "undoes nothing" in repo.summary()
    repo.approve()
    repo.write("GUIDE.rst", "New\n")
    assert repo.project.resume()["evidence"] == "passed"
    repo.write("src/other.py", "OTHER = 2\n")
    assert repo.project.resume()["evidence"] == "out of date"


def test_on_a_red_main_the_agent_hands_over_and_one_waiver_lasts(repo):
    repo.configure("checks: ['echo Already red; false']\n")
    task = repo.planned(through="docs")
    repo.fails_as_expected()
    assert "blocked" in refused("checks_failed", repo.implement, task).hint
    refused("checks_failed", repo.project.submit)
    view = repo.project.submit(blocked="Main is red")
    assert codes(view) == ["check_failed"] and "before the work too" in view["concerns"][0]["text"]
    assert "Main is red" in repo.summary() and repo.project.submit() == view
    assert "--waive" in refused("needs_waiver", repo.approve).hint

    repo.approve(waiver="Known")
    assert [check["ids"] for check in repo.review(task)["checks"]] == [["C1"]]  # after its break
    repo.project.submit()
    assert repo.project.submit()["status"] == "done"


def test_a_waiver_does_not_cover_another_check(repo):
    repo.configure("checks: ['false']\n")
    task = repo.planned()
    refused("checks_failed", repo.implement, task)
    repo.approve(waiver="Known")
    repo.replace("src/greet.py", "hello", "bye")
    assert refused("checks_failed", repo.project.verify).message.startswith("1 of 2")


def test_blocked_does_not_hand_over_a_plan_that_cannot_be_read(repo):
    repo.project.new("Bare")
    refused("invalid_plan", repo.project.submit, blocked="Hurry")


def test_a_queued_task_becomes_writable_when_the_first_is_done(repo):
    first = repo.planned("do")
    second = repo.project.new("Second", workflow="do", after=first[:4])
    repo.write(second["artifacts"]["plan"], plan_text(["src/other.py"], check=None))
    repo.project.submit(second["id"])
    assert first in repo.approve()["next"]["text"] and first in repo.denial("src/other.py")
    for verb in (repo.project.verify, repo.project.submit):
        refused("queued", verb, second["id"])

    repo.implement(first)
    repo.write("src/other.py", "TOO_SOON = 1\n")
    repo.project.verify()
    assert repo.project.submit()["out_of_scope"] == ["src/other.py"]
    repo.approve()
    assert not repo.denial("src/other.py")


def test_a_formatters_layout_keeps_the_approval_and_a_word_does_not(repo):
    repo.planned()
    path = repo.plan_path()
    repo.write(path, repo.read(path).replace('"', "'").replace("## Risks\n", "## Risks\n\n") + "\n\n")
    assert repo.view()["status"] == "working" and not repo.denial("src/greet.py")
    repo.replace(path, "src/greet.py'", "src/greet.py*'")
    assert repo.view()["status"] == "stale"


def test_another_open_tasks_edit_leaves_a_task_at_its_gate(repo):
    first, second = repo.planned(), repo.planned("do", files=["src/other.py"], check=None)
    repo.implement(first)
    shown = repo.project.submit(first)
    repo.write("src/other.py", "OTHER = 2\n")
    assert repo.view(first) == shown
    repo.project.submit(second)
    assert f"src/other.py (task {second})" in repo.view(first)["next"]["text"]


def test_a_concern_at_the_last_gate_is_not_erased_by_submitting_again(repo):
    repo.planned("do", through="impl", check=None)
    repo.write("src/greet.py", "hello\n")
    repo.write("junk.txt", "x\n")
    assert repo.project.submit()["status"] == "waiting"
    (repo.path / "junk.txt").unlink()
    assert codes(repo.project.submit()) == ["out_of_scope"]
    repo.reject("Thanks for removing it")
    assert repo.project.submit()["status"] == "done"


def test_what_passed_unattended_is_still_shown_after_a_rejection(repo):
    task = repo.planned(through="verify")
    repo.write(repo.plan_path(), plan_text(["src/greet.py", "src/other.py"]))
    repo.project.submit()
    to_docs(repo, task)
    repo.project.submit()
    repo.reject("The README lacks it")
    assert codes(repo.project.submit()) == ["scope_widened"] and "break caught" in repo.summary()
