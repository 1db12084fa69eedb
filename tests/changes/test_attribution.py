"""Two tasks in one checkout."""

import pytest
from changing import HELLO, at_the_gate, listed, work_of
from scratch import refused

from arc.changes.diffs import unified


@pytest.mark.parametrize("stage", ["waiting", "approved", "committed"])
def test_a_second_task_is_not_credited_with_the_first_ones_edit(repo, stage):
    first, second = repo.planned(), repo.planned()
    repo.write("src/greet.py", HELLO)
    at_the_gate(repo, first)
    if stage != "waiting":
        repo.approve(first)
    if stage == "committed":
        repo.commit()
    assert (listed(repo, first), listed(repo, second)) == ((["src/greet.py"], []), ([], []))
    assert work_of(repo, second).changed_by_others == {"src/greet.py": first}
    repo.write("src/greet.py", HELLO + "SECOND = 1\n")
    assert listed(repo, second) == (["src/greet.py"], [])


@pytest.mark.parametrize("planned_before", [True, False])
def test_nor_with_the_edit_of_one_that_is_done(repo, planned_before):
    second = repo.planned() if planned_before else None
    repo.done({"src/greet.py": HELLO})
    assert listed(repo, second or repo.planned()) == ([], [])


def test_a_task_keeps_its_edit_when_a_later_one_builds_on_it(repo):
    first = repo.planned()
    repo.write("src/greet.py", HELLO)
    repo.done({"src/greet.py": HELLO + "URGENT = 1\n"})
    assert listed(repo, first) == (["src/greet.py"], [])


@pytest.mark.parametrize("begun", [True, False])
def test_another_open_tasks_edit_of_its_own_file_keeps_the_evidence(repo, begun):
    first, second = repo.planned(), repo.planned("do", files=["src/other.py", "new.py"], check=None)
    repo.write("src/greet.py", HELLO)
    if begun:
        repo.write("src/other.py", "SECOND = 1\n")
    then = work_of(repo, first)
    recorded, own = then.fingerprints, then.own_fingerprint
    repo.write("src/other.py", "SECOND = 2\n")
    repo.write("new.py", "x\n")
    now = work_of(repo, first)
    assert now.known_as.intersection(recorded) and now.own_fingerprint == own
    assert now.changed_by_others == {"new.py": second, "src/other.py": second}

    repo.write("src/greet.py", HELLO + "LATE = 1\n")
    assert not work_of(repo, first).known_as.intersection(recorded)
    repo.write("src/greet.py", HELLO)

    # Finished work outdates it, as a pull does.
    repo.project.submit(second)
    now = work_of(repo, first)
    assert not now.known_as.intersection(recorded)
    assert now.changed_by_others == {"new.py": second, "src/other.py": second}


def test_evidence_that_may_rest_on_another_tasks_work_goes_with_that_work(repo):
    first, _ = repo.planned(), repo.planned(files=["src/other.py"], check=None)
    repo.write("src/greet.py", HELLO)
    repo.write("src/other.py", "SECOND = 1\n")
    recorded = work_of(repo, first).fingerprints
    repo.git("restore", "src/other.py")
    assert not work_of(repo, first).known_as.intersection(recorded)


def test_naming_a_file_does_not_excuse_reverting_its_approved_change(repo):
    repo.git("checkout", "-b", "topic")
    repo.done({"src/greet.py": HELLO})
    second = repo.planned("do", files=["src/greet.py", "src/other.py"], check=None)
    repo.write("src/other.py", "SECOND = 1\n")
    assert repo.project.submit(second)["status"] == "done"
    repo.git("restore", "src/greet.py")
    repo.commit()
    assert "[change_missing]" in refused("unapproved_changes", repo.project.check, "main").message


def test_undoing_finished_work_that_was_never_committed_is_a_change(repo):
    repo.git("checkout", "-b", "topic")
    repo.done({"src/greet.py": HELLO})
    second = repo.planned("do", check=None)
    repo.git("restore", "src/greet.py")
    work = work_of(repo, second)
    assert '-GREETING = "hello"' in unified(work.tree, work.changes.files) and work.changes.lost == []
    assert repo.project.submit(second)["status"] == "done"
    repo.commit()
    assert repo.project.check("main")["failures"] == []
