"""What the pages say, for tasks in every state."""

import json
import re

from reviewing import at_plan_gate, section, served, submit_work, words
from scratch import CHECK, REPORT, Repo, refused

from arc.commands.drop import drop
from arc.commands.pause import pause
from arc.commands.reopen import reopen
from arc.review import pages


def test_what_waits_comes_first_then_the_rest(repo, site):
    assert "There is no task yet" in site.page() and not (repo.path / ".arc").exists()
    at_plan_gate(repo, title="At the gate")
    repo.drafted(title="Being planned")
    repo.planned(title="Being built")
    drop(repo.store, repo.drafted(title="Given up"), channel="terminal")
    repo.write(".arc/states/broken.state.json", "{")
    order = "broken.state.json.*Waiting for you At the gate.*Under way Being planned.*Being built"
    assert re.search(f"{order}.*0 of 1 steps.*Closed Given up", words(site.page()))
    assert [gate["text"] for gate in json.loads(site.ask("waiting").text)] == ["At the gate: the plan gate."]


def test_a_plan_shows_its_checks_its_waves_and_what_may_change(repo, site):
    more = (
        "  - {id: S2, text: Beside, files: [b.py]}\n  - {id: S3, text: After, files: [c.py], needs: [S1]}\n"
    )
    page = site.page(at_plan_gate(repo, more=more))
    assert "C1 It says hello S1 src/greet.py grep -q hello src/greet.py" in words(section(page, "criteria"))
    steps = words(section(page, "steps"))
    assert re.search("Wave 1.*S1 Change.*S2 Beside.*Wave 2 S3 After c.py after S1", steps)
    assert "impl may change src/greet.py b.py c.py" in steps
    assert "<h3>Risks</h3>" in section(page, "plan")
    assert "Risks in the agent’s words Someone parses" in words(section(page, "risks"))
    assert re.findall(r'<section id="(\w+)"', page) == [
        "quote",
        "risks",
        "plan",
        "criteria",
        "steps",
        "timeline",
    ]


def test_changes_out_of_scope_are_set_apart(repo, site):
    task = repo.planned()
    repo.write("src/other.py", "OTHER = 2\n")
    submit_work(repo, task)
    page = site.page(task)
    outside, changes = words(section(page, "out_of_scope")), words(section(page, "changes"))
    assert "OTHER = 2" in outside and "OTHER" not in changes
    assert 'GREETING = "hello"' in changes and "17 unchanged lines" in changes and "line 1 " not in changes
    assert "Concerns Out of scope: src/other.py" in words(page)
    assert "passed grep -q hello" in words(section(page, "criteria"))


def test_evidence_that_failed_or_is_old_never_reads_as_passed(repo, site):
    task = repo.planned(check="cat src/other.py && grep -q hello src/greet.py")
    assert "not run" in words(section(site.page(task), "criteria"))
    repo.fails_as_expected(task)
    assert re.search("failed cat .*OTHER = 1", words(section(site.page(task), "criteria")))
    submit_work(repo, task)
    repo.replace("src/greet.py", "hello", "bye")
    page = site.page(task)
    assert "out of date" in words(section(page, "criteria")) and 'data-decides="approve"' not in page


def test_a_finished_task_shows_what_was_approved_and_not_what_came_later(repo, site):
    task = repo.finished()
    repo.commit()
    repo.replace("src/greet.py", "hello", "LATER")
    repo.replace(repo.plan_path(task), "Users asked", "LATER")
    page = site.page(task)
    assert 'GREETING = "hello"' in words(page) and "the agent says: met" in page and "docs approved" in page
    assert "LATER" not in page and "data-decides" not in page


def test_a_page_is_sent_again_only_when_it_has_changed(repo, site):
    task = repo.planned()
    for path, change in (
        (f"tasks/{task}", lambda: repo.write("src/greet.py", "")),
        (f"tasks/{task}", lambda: repo.replace(repo.plan_path(task), "Users", "People")),
        ("", lambda: repo.project.submit(task)),
    ):
        known = site.ask(path).headers["etag"]
        assert site.ask(path, if_none_match=known).status == 304
        change()
        assert site.ask(path, if_none_match=known).status == 200


def test_a_task_in_trouble_still_has_a_page(repo, site):
    task = repo.project.new("Just begun")["id"]
    assert "Not ready for its gate" in site.page(task) and "`submit`" not in site.page(task)
    repo.write(repo.plan_path(task), "---\nsteps: [\n---\nHalf written")
    assert "Half written" in site.page(task)
    repo.write(repo.plan_path(task), "계획".encode("cp949"))
    assert "is not UTF-8 text" in site.page(task)
    repo.write(f".arc/states/{task}.state.json", "[]")
    assert "git restore" in site.ask(f"tasks/{task}").text


def test_it_works_outside_git_and_on_a_task_in_the_first_format(tmp_path):
    repo = Repo.create(tmp_path / "plain", git=False)
    history = [{"event": "plan approved", "timestamp": "2025-03-01T10:00:00"}]
    old = {"id": "a1b2c3d4", "title": "From before", "phase": "impl", "artifacts": {}, "history": history}
    repo.write(".arc/states/a1b2c3d4.state.json", json.dumps(old))
    task = at_plan_gate(repo)
    with served(repo) as site:
        assert re.search("From before.*stale", words(site.page()))
        assert "2025-03-01 10:00 plan approved" in words(site.page("a1b2c3d4"))
        assert "changes could not be compared" in site.page(task)
        assert site.decide(task).status == 200


def test_a_criterion_shows_its_counts_its_break_and_its_verdict_and_concerns_stand_by_the_button(repo, site):
    task = repo.implemented(check="grep -q hello src/greet.py; echo '=== 3 passed, 1 skipped in 0.01s ==='")
    slip = "    break: {file: src/greet.py, old: '# line 20', new: '# gone'}\nopen_findings: [Loops for ever]\n---\n#"
    repo.write(repo.view(task)["artifacts"]["verify"], REPORT.replace("---\n#", slip))
    repo.project.verify(task)
    repo.project.submit(task)
    page = site.page(task)
    assert re.search(
        "3 passed, 1 skipped.*break survived src/greet.py: # line 20 → # gone the agent says: met",
        words(section(page, "criteria")),
    )
    assert "Review in the agent’s words Findings Nothing." in words(section(page, "reports"))
    assert page.index("Not mended: Loops for ever") < page.index("<section")
    first = repo.view(task)["concerns"][0]["text"].replace("`", "")
    assert words(page).count(f"2 concerns. The first: {first}") == 2  # in the bar and in the dialog
    assert first in words(site.page()) and "C1" in site.ask("waiting").text


def test_a_blocked_task_is_approved_only_with_a_waiver_which_stays_in_sight(repo, site):
    task = repo.planned("do", check="false")
    repo.write("src/greet.py", "")
    refused("checks_failed", repo.project.verify, task)
    repo.project.submit(task, blocked="Main is red")
    assert "is blocked, and says: Main is red" in words(site.page(task)) and "blocked" in site.page()
    assert site.decide(task, waiver=" ").code == "invalid_reason"
    assert site.decide(task, waiver="Known to fail").status == 200
    assert "gate was waived: Known to fail" in words(site.page(task))
    assert ", waived" in site.page(task) and ", waived" in site.page()


def test_gates_that_passed_under_a_grant_are_named(repo, site):
    task = at_plan_gate(repo)
    assert site.decide(task, through="impl").status == 200
    submit_work(repo, task)
    shown = words(site.page(task))
    assert "impl, granted" in shown and "with nobody looking: impl" in shown and "✓ impl" not in shown
    assert "allowed by Developer" in shown and "GREETING" in section(site.page(task), "changes")


def test_an_amendment_is_told_from_a_first_plan_and_says_what_it_undoes(repo, site):
    task = repo.implemented()
    repo.replace(repo.plan_path(task), "Change the greeting", "Rewrite it all")
    repo.project.submit(task)
    assert "amendment" in site.page()
    page = site.page(task)
    assert "Approving this undoes the approval of impl and the finished steps S1." in words(page)
    assert "done" not in words(section(page, "steps"))


def test_closed_tasks_tell_what_happened(repo, site):
    small = repo.done({"README.md": "# Hello\n"})
    assert "S1 done" in words(section(site.page(small), "steps"))
    task = repo.planned()
    repo.implement(task)
    drop(repo.store, task, channel="terminal")
    assert "S1 src/greet.py passed" in words(section(site.page(task), "criteria"))
    assert 'GREETING = "hello"' in words(section(site.page(task), "changes"))


def test_a_test_that_failed_as_it_should_is_evidence(repo, site):
    task = repo.planned("fix", files=["tests/test_greet.sh", "src/greet.py"], check="sh tests/test_greet.sh")
    repo.write("tests/test_greet.sh", "grep -q hello src/greet.py\n")
    repo.fails_as_expected(task)
    assert "fails, as it should" in site.page(task)
    repo.project.submit(task)
    submit_work(repo, task)
    page = site.page(task)
    assert "failed before the fix" in section(page, "criteria")
    assert "test passed" not in page and "its test was seen to fail" in section(page, "timeline")


def test_the_agents_reopening_is_its_own(repo, site):
    task = repo.implemented()
    reopen(repo.store, task, "impl", "claude")
    assert "reopened by the agent" in words(section(site.page(task), "timeline"))


def test_the_list_and_the_task_agree_on_whether_it_waits(repo, site):
    def waits():
        answers = {
            "card waiting" in site.page(),
            "waiting for you" in site.page(task),
            task in site.ask("waiting").text,
        }
        assert len(answers) == 1
        return answers.pop()

    repo.git("checkout", "-b", "side")
    repo.write("side.txt", "side\n")
    repo.commit()
    repo.git("checkout", "main")
    task = repo.planned()
    submit_work(repo, task)
    repo.git("merge", "--no-ff", "--no-commit", "side")
    assert not waits() and "A merge is in progress." in site.page(task)
    repo.git("merge", "--abort")
    pause(repo.store)
    assert waits()
    repo.write("src/greet.py", "")
    assert not waits()


def test_closed_tasks_are_listed_by_when_they_closed_with_a_way_to_the_rest(repo, site, monkeypatch):
    monkeypatch.setattr(pages, "CLOSED_AT_ONCE", 2)
    first, second, third = (repo.drafted(title=title) for title in ("First", "Second", "Third"))
    for task in (second, third, first):
        drop(repo.store, task, channel="terminal")
    assert re.findall(r'id="task-(\w+)"', site.page()) == [first, third]
    rest = re.search(r'href="(\?closed=\d+)', site.page())[1]
    assert re.findall(r'id="task-(\w+)"', site.ask(rest).text) == [second]


def test_queued_tasks_are_listed_in_their_order(repo, site):
    first = repo.project.new("First")["id"]
    second = repo.project.new("Second", after=first)["id"]
    repo.project.new("Third", after=second)
    assert re.search(
        f"First.*Queued, in order Second.*after {first}.*Third.*after {second}", words(site.page())
    )
    assert f"after {first}" in words(site.page(second))


def test_inherited_and_retired_promises_are_shown(repo, site):
    earlier = repo.finished()
    repo.commit()
    task = at_plan_gate(repo, check="true")
    assert f"{earlier}.C1 It says hello {CHECK}" in words(section(site.page(task), "promises"))
    repo.replace(
        repo.plan_path(task), "steps:", f"retires: [{{promise: {earlier}.C1, why: Too formal}}]\nsteps:"
    )
    repo.project.submit(task)
    assert f"{earlier}.C1 retired Too formal" in words(section(site.page(task), "promises"))


def test_a_follow_up_shows_only_its_own_difference(repo, site):
    repo.git("checkout", "-b", "work")
    earlier = repo.finished()
    repo.commit()
    repo.replace("src/greet.py", "line 2\n", "nit\n")
    task = repo.project.new("A nit", amends=earlier)["id"]
    repo.project.verify(task)
    repo.project.submit(task)
    page = site.page(task)
    assert f"follows up {earlier}" in words(page) and f"follows up {earlier}" in site.page()
    assert "src/greet.py +1 −1" in words(section(page, "changes")) and "passed" in section(page, "criteria")
    assert site.decide(task).status == 200 and "done" in words(section(site.page(task), "steps"))
