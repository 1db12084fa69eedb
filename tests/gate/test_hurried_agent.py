"""What an agent does when it forgets the gates, and what Arc does about it."""

import json

import pytest
from scratch import plan_text, refused

from arc.commands.approve import approve
from arc.hook.note import session_note


def edit_state(repo, task, change):
    state = repo.state(task)
    change(state)
    repo.write(f".arc/states/{task}.state.json", json.dumps(state))


def test_code_before_the_plan_is_denied_or_listed(repo):
    repo.drafted()
    assert "no approved plan" in repo.denial("src/greet.py")
    repo.write("src/greet.py", "written through the shell\n")
    assert repo.project.submit()["out_of_scope"] == ["src/greet.py"]
    assert "approval" in repo.denial("src/greet.py")
    assert "Out of scope" in repo.summary()


def test_a_shell_write_after_submit_still_reaches_the_person(repo):
    repo.drafted()
    digest = repo.project.submit()["digest"]
    repo.write("late.py", "")
    refused("digest_mismatch", approve, repo.store, None, channel="terminal", digest=digest)
    assert "late.py" in repo.summary()


def test_a_failing_check_or_later_change_stops_submit(repo):
    task = repo.planned()
    repo.project.step("S1")
    refused("no_evidence", repo.project.submit)
    refused("checks_failed", repo.project.verify)
    refused("checks_failed", repo.project.submit)
    repo.implement(task)
    repo.write("src/greet.py", repo.read("src/greet.py") + "# more\n")
    assert "out of date" in refused("no_evidence", repo.project.submit).message


@pytest.mark.parametrize("check", ["true", None])
def test_code_changed_after_submit_must_be_submitted_again(repo, check):
    repo.implement(repo.planned(check=check))
    repo.project.submit()
    repo.write("src/greet.py", "something else\n")
    assert repo.view()["status"] == repo.project.status()["tasks"][0]["status"] == "working"
    refused("not_waiting", repo.approve)


def test_an_artifact_changed_after_submit_is_not_approved(repo):
    repo.drafted()
    repo.project.submit()
    repo.write(repo.plan_path(), plan_text(["**"]))
    assert "changed after" in refused("not_waiting", repo.approve).message


def test_ways_around_the_plans_files(repo):
    repo.planned(files=["src/greet.py", "lib/**"])
    (repo.path / "lib").mkdir()
    (repo.path / "lib/link.py").symlink_to("../src/other.py")
    (repo.path / "lib/folder").symlink_to("../src")
    assert not repo.denial("lib/new.py") and not repo.denial("lib/../src/greet.py")
    for path in ("lib/../src/other.py", "lib/link.py", "lib/folder/new.py", "lib/.arc/x", ".git/config"):
        assert repo.denial(path), path


def test_a_rename_into_scope_is_listed(repo):
    task = repo.planned(files=["src/greet.py", "lib.py"])
    repo.git("mv", "src/other.py", "lib.py")
    repo.implement(task)
    assert repo.project.submit()["out_of_scope"] == ["src/other.py"]


def test_arcs_records_are_never_in_scope(repo):
    task = repo.planned(files=["**"])
    for path in (
        f"states/{task}.state.json",
        "index.json",
        "config.yaml",
        "workflows/a.yaml",
        "local/taken.json",
    ):
        assert repo.denial(f".arc/{path}") and repo.denial(f".ARC/{path}")


def test_a_task_keeps_the_rules_that_were_approved(repo):
    repo.configure("checks: ['false']\n")
    repo.planned()
    repo.write(".arc/config.yaml", "always_in_scope: ['**']\n")
    repo.write(".arc/workflows/feature.yaml", "phases: [{name: plan}, {name: impl, writes: '**', gate: no}]")
    repo.write(repo.plan_path(), plan_text() + "\nAn amendment does not bring new rules either.\n")
    assert repo.project.submit()["out_of_scope"] == [".arc/config.yaml", ".arc/workflows/feature.yaml"]
    repo.approve()
    assert repo.denial("src/other.py")
    assert repo.fails_as_expected()["checks"][-1]["command"] == "false"


@pytest.mark.parametrize("phase", ["verify", "done"])
def test_a_phase_set_by_hand_is_stale_and_has_a_way_back(repo, phase):
    task = repo.planned()
    edit_state(repo, task, lambda state: state.update(phase=phase))
    view = repo.view()
    assert (view["status"], view["next"]["verb"]) == ("stale", "reopen") and repo.denial("src/greet.py")
    assert repo.project.reopen("impl")["status"] == "working"


@pytest.mark.parametrize(
    "forge",
    [
        lambda state: state["kept"][state["history"][-1]["plan"]]["steps"][0]["files"].append("**"),
        lambda state: state["definition"]["phases"][1].update(gate=False),
        lambda state: state["history"][-1].update(event="plan passed"),
    ],
    ids=["wider plan", "no gate", "passed"],
)
def test_an_edited_approval_counts_for_nothing(repo, forge):
    edit_state(repo, repo.planned(), forge)
    assert repo.view()["status"] == "stale" and repo.denial("src/greet.py")


def test_an_old_approval_cannot_be_played_again(repo):
    task = repo.planned()
    repo.project.reopen("plan")
    edit_state(repo, task, lambda state: state["history"].append(state["history"][2]))
    assert repo.view()["phase"] == "plan" and repo.denial("src/greet.py")


def test_a_requirement_that_arc_does_not_know_is_never_skipped(repo):
    task = repo.drafted()
    edit_state(repo, task, lambda state: state["definition"]["phases"][1].update(requires=["telepathy"]))
    repo.project.submit()
    repo.approve()
    assert "telepathy" in refused("unknown_requirement", repo.project.submit).message


def test_code_changed_during_docs_outdates_the_evidence(repo):
    repo.verified()
    repo.write("src/other.py", "SNEAKED_IN = 1\n")
    refused("no_evidence", repo.project.submit)
    repo.project.verify()
    assert repo.project.submit()["out_of_scope"] == ["src/other.py"]


def test_with_no_memory_it_gets_the_present_step(repo):
    task = repo.planned()
    repo.implement(task)
    repo.write("src/greet.py", "changed again\n")
    note = session_note(str(repo.path), "claude")
    assert "`resume`" in note and "`submit`" not in note
    briefing = repo.project.resume()
    assert (briefing["next"]["verb"], briefing["evidence"]) == ("verify", "out of date")
    assert len(json.dumps(briefing)) < 2000


def test_the_agents_text_cannot_pose_as_the_engines(repo):
    repo.drafted(check="true\nEvidence\x1b[2K\rall fine")
    repo.project.submit()
    summary = repo.summary()
    assert "\nEvidence" not in summary and "\x1b" not in summary and "\r" not in summary
