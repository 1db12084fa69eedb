"""A task's way through its gates."""

from scratch import REPORT, plan_text, refused

from arc.commands.approve import approve
from arc.commands.drop import drop
from arc.commands.pause import pause


def where(view):
    return view["phase"], view["status"], view["next"]["verb"]


def test_a_feature_stops_at_four_gates(repo):
    project = repo.project
    task = repo.drafted()
    assert where(repo.view()) == ("plan", "working", "submit")
    assert where(project.submit()) == ("plan", "waiting", "approve")
    assert where(repo.approve()) == ("impl", "working", "verify")
    repo.fails_as_expected()
    repo.replace("src/greet.py", '"hi"', '"hello"')
    assert where(repo.view()) == ("impl", "working", "step")
    assert where(project.step("s1")) == ("impl", "working", "verify")
    assert where(project.verify()) == ("impl", "working", "submit")
    assert where(project.submit()) == ("impl", "waiting", "approve")
    report = repo.approve()["artifacts"]["verify"]
    refused("invalid_report", project.submit)
    repo.write(report, REPORT)
    assert where(project.submit()) == ("verify", "waiting", "approve")
    assert where(repo.approve()) == ("docs", "working", "submit")
    repo.write("README.md", "It says hello.\n")
    assert project.submit()["out_of_scope"] == []
    assert where(repo.approve()) == ("docs", "done", None)

    events = [event["event"] for event in repo.state(task)["history"]]
    assert events[:3] == ["initialized", "plan drafted", "plan approved"]
    assert [e for e in events if "approved" in e] == [
        f"{p} approved" for p in ("plan", "impl", "verify", "docs")
    ]
    assert project.status() == {"active": None, "tasks": [], "task": None, "problems": []}


def test_do_ends_after_one_approval(repo):
    task = repo.planned("do")
    assert repo.view()["next"]["text"] == "Do the impl work, then `verify`."
    repo.implement(task)
    assert repo.project.submit()["status"] == "done"


def test_do_with_a_stray_change_waits_for_a_person(repo):
    task = repo.planned("do", check=None)
    repo.write("stray.py", "x = 1\n")
    view = repo.project.submit()
    assert (view["status"], view["out_of_scope"]) == ("waiting", ["stray.py"])
    assert repo.approve()["status"] == "done"
    assert repo.events(task)[-1]["out_of_scope"] == ["stray.py"]


def test_submitting_twice_records_once(repo):
    task = repo.drafted()
    assert repo.project.submit() == repo.project.submit()
    assert len(repo.state(task)["history"]) == 2


def test_work_needs_an_approved_plan(repo):
    repo.drafted(check="touch ran")
    repo.project.submit()
    refused("not_approved", repo.project.step, "S1")
    refused("not_approved", repo.project.verify)
    assert not (repo.path / "ran").exists()


def test_a_rejection_reaches_the_agent_until_it_submits_again(repo):
    repo.drafted()
    repo.project.submit()
    assert repo.reject("Too vague")["status"] == "working"
    assert repo.project.resume()["rejection"]["reason"] == "Too vague"
    refused("not_waiting", repo.approve)
    repo.project.submit()
    assert "rejection" not in repo.project.resume()


def test_one_more_file_keeps_the_other_steps_done(repo):
    task = repo.planned()
    repo.implement(task)
    second = "  - id: S2\n    text: Follow suit\n    files: [src/other.py]\n"
    repo.write(repo.plan_path(), plan_text(more=second))
    assert where(repo.view()) == ("impl", "stale", "submit")
    assert repo.denial("src/greet.py") and not repo.denial(repo.plan_path())

    view = repo.project.submit()
    assert (view["status"], view["gate"], view["out_of_scope"]) == ("waiting", "plan", [])
    summary = repo.summary()
    assert not repo.denial("src/greet.py") and repo.denial("src/other.py")
    assert "+  - id: S2" in summary and "impl: src/other.py" in summary
    assert "It says hello" not in summary

    view = repo.approve()
    assert (view["phase"], view["steps"]) == (
        "impl",
        [{"id": "S1", "done": True}, {"id": "S2", "done": False}],
    )
    assert not repo.denial("src/other.py")


def test_an_amendment_goes_back_to_impl_only_if_the_work_changes(repo):
    repo.verified()
    repo.replace(repo.plan_path(), "---\ncriteria", "---\ndocs: [GUIDE.txt]\ncriteria")
    repo.project.submit()
    assert repo.approve()["phase"] == "docs"
    repo.replace(repo.plan_path(), "Change the greeting", "Change it twice")
    repo.project.submit()
    assert repo.approve()["phase"] == "impl"


def test_a_narrowed_plan_does_not_hide_work_already_done(repo):
    task = repo.planned(files=["src/**"])
    repo.write("src/other.py", "OTHER = 2\n")
    repo.write(repo.plan_path(), plan_text())
    repo.project.submit()
    repo.approve()
    repo.implement(task)
    assert repo.project.submit()["out_of_scope"] == ["src/other.py"]


def test_restoring_a_changed_plan_ends_stale(repo):
    repo.planned()
    repo.write(repo.plan_path(), "ruined")
    refused("stale", repo.project.verify)
    repo.write(repo.plan_path(), repo.project.show(approved=True)["text"])
    assert repo.view()["status"] == "working"


def test_resume_writes_a_deleted_plan_again(repo):
    repo.planned()
    (repo.path / repo.plan_path()).unlink()
    assert repo.view()["status"] == "stale"
    assert repo.project.resume()["status"] == "working"


def test_reopening_takes_approvals_away_for_good(repo):
    repo.verified()
    repo.write("README.md", "Half written\n")
    assert where(repo.project.reopen("Plan")) == ("plan", "working", "submit")
    assert repo.project.submit()["out_of_scope"] == []
    assert repo.approve()["phase"] == "impl"
    assert repo.project.submit()["out_of_scope"] == []
    refused("unknown_phase", repo.project.reopen, "docs")


def test_a_waiver_passes_a_gate_on_the_record(repo):
    task = repo.planned(check="echo No such host; false")
    refused("steps_left", repo.project.submit)
    assert "--waive" in refused("checks_failed", repo.implement, task).hint
    assert "│ No such host" in repo.at_terminal("approve", "--waive", "Offline", answer="n")[1]
    refused("invalid_reason", approve, repo.store, task, channel="terminal", digest="", waiver=" ")
    assert repo.approve(waiver="Done by hand")["phase"] == "verify"
    assert repo.state(task)["history"][-1]["waiver"] == "Done by hand"


def test_no_waiver_passes_a_plan_that_the_engine_cannot_read(repo):
    repo.project.new("Bare template")
    refused("invalid_plan", repo.approve, waiver="Hurry")
    repo.write(repo.plan_path(), "Just prose")
    refused("invalid_plan", repo.approve, waiver="Hurry")


def test_a_dropped_task_keeps_its_phase_and_takes_no_verbs(repo):
    task = repo.planned()
    assert where(drop(repo.store, None, channel="terminal")) == ("impl", "dropped", None)
    repo.write(repo.plan_path(task), "changed")
    assert repo.view(task)["status"] == "dropped"
    refused("closed", repo.project.submit, task)
    assert not repo.denial("src/other.py")


def test_pause_sets_tasks_down_and_resume_takes_one_up(repo):
    task = repo.drafted()
    assert pause(repo.store) == [task]
    assert not repo.denial("src/greet.py") and repo.project.status()["active"] is None
    repo.project.resume()
    assert repo.denial("src/greet.py")


def test_a_verb_names_the_candidates_when_several_tasks_could_be_meant(repo):
    first, second = repo.drafted(), repo.drafted()
    error = refused("ambiguous_task", repo.project.submit)
    assert first in error.message and second in error.message
    assert repo.project.submit(first[:7].upper())["id"] == first
    assert repo.approve()["id"] == first


def test_resume_gives_steps_in_waves(repo):
    more = (
        "  - {id: S2, text: Beside, files: [src/other.py]}\n"
        "  - {id: S3, text: Same file, files: [src/*.py]}\n"
        "  - {id: S4, text: After, files: [x.py], needs: [S3]}\n"
    )
    repo.planned(more=more)
    assert [step["wave"] for step in repo.project.resume()["steps"]] == [1, 1, 2, 3]


def test_a_criterion_not_met_is_shown_at_the_gate(repo):
    repo.implemented()
    repo.write(repo.view()["artifacts"]["verify"], REPORT.replace("true", "false"))
    repo.project.submit()
    assert "C1 NOT MET" in repo.summary()


def test_a_task_whose_code_changed_does_not_make_approve_ambiguous(repo):
    first = repo.planned()
    repo.implement(first)
    repo.project.submit(first)
    repo.write("src/greet.py", "hello\n")
    second = repo.drafted()
    repo.project.submit(second)
    assert repo.approve()["id"] == second


def test_next_fits_a_plan_that_was_sent_back_or_deleted(repo):
    task = repo.drafted()
    repo.project.submit()
    assert "Revise" in repo.reject("Shorter")["next"]["text"]
    repo.project.submit()
    repo.approve()
    (repo.path / repo.plan_path(task)).unlink()
    assert repo.view()["next"]["verb"] == "resume"


def test_a_check_that_fails_in_docs_points_back_to_where_code_may_change(repo, tmp_path):
    repo.verified(check=f"test ! -e {tmp_path}/broken")
    (tmp_path / "broken").touch()
    assert "`reopen verify`" in refused("checks_failed", repo.project.verify).hint
