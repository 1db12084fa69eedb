"""`new --amends`, on real branches."""

from contextlib import suppress

import pytest
from reviewing import served
from scratch import CHECK, GREET, Repo, plan_text, refused

from arc import ArcError
from arc.commands.approve import at_gate
from arc.commands.check import check
from arc.commands.drop import drop
from arc.gate.report import diff_at, report_at

HELLO = GREET.replace('"hi"', '"hello"')


@pytest.fixture
def branch(repo):
    repo.git("checkout", "-b", "topic")
    return repo


def done(repo, **plan):
    task = repo.planned("do", **plan)
    repo.implement(task)
    assert repo.project.submit(task)["status"] == "done"
    return task


def start(repo, task, **options):
    return repo.project.new("A nit", amends=task, **options)["id"]


def at_its_gate(repo, task):
    """The report, and the lines that its diff adds and removes."""
    with suppress(ArcError):  # a check that was waived fails again
        repo.project.verify(task)
    assert repo.project.submit(task)["status"] == "waiting"
    gate = at_gate(repo.store, task)
    shown = report_at(gate)
    lines = diff_at(gate, shown).splitlines()
    return shown, [line for line in lines if line[0] in "+-" and line[:3] not in ("+++", "---")]


def passes_once_approved(repo, task, base="main"):
    assert repo.approve(task)["status"] == "done"
    repo.commit()
    assert check(repo.store, base)["failures"] == []


def on_main(repo, name, content):
    """Someone else's commit."""
    other = repo.clone(repo.path.parent / f"other-{repo.git('rev-parse', 'main')}", "--branch", "main")
    other.write(name, content)
    other.commit("Other work")
    repo.git("fetch", str(other.path), "main:main")


@pytest.mark.parametrize(
    "order",
    [
        "commit edit commit new",
        "commit edit new",
        "commit new edit",
        "commit new edit commit",
        "edit new",
        "edit commit new",
    ],
)
def test_its_gate_shows_only_what_changed_since(branch, order):
    branch.write("notes.txt", "Mine, from before.\n")
    amended = done(branch, files=["src/**"])
    for move in order.split():
        if move == "commit":
            branch.commit("Work", "src", ".arc")
        elif move == "edit":
            branch.write("src/greet.py", HELLO + "NIT = 1\n")
        else:
            task = start(branch, amended)
    before = branch.git("rev-parse", "HEAD")
    shown, diff = at_its_gate(branch, task)
    assert (diff, shown.concerns, shown.notes) == (["+NIT = 1"], [], [])
    assert [(e.check.command, e.outcome) for e in shown.evidence] == [(CHECK, "passed")]
    branch.approve(task)
    branch.commit("Nit", "src", ".arc")
    assert check(branch.store, "main")["failures"] == []
    assert branch.git("rev-parse", "HEAD^") == before


def test_next_leads_through_it_from_the_command_line(branch):
    amended = branch.finished()
    branch.write("README.md", "Shorter.\n")
    view = branch.json("new", "A nit", "--amends", amended[:4])["data"]
    assert view["artifacts"] == {} and view["writable"] == ["src/greet.py", "*.md", "docs/**"]
    verbs = []
    while view["next"]["actor"] == "agent":
        verbs.append(view["next"]["verb"])
        view = branch.json(verbs[-1])["data"]
    assert verbs == ["verify", "submit"] and view["out_of_scope"] == []
    assert branch.at_terminal("approve", answer="y")[0] == 0
    for command in ("status", "log", "resume"):
        branch.json(command, view["id"])
    branch.commit()
    assert {task.get("amends") for task in branch.json("check")["data"]["tasks"]} == {None, amended}


def test_the_scope_and_the_checks_still_bind(branch):
    task = start(branch, done(branch))
    assert branch.denial("src/other.py") and not branch.denial("src/greet.py")
    branch.write("src/greet.py", GREET)
    refused("checks_failed", branch.project.verify, task)
    refused("checks_failed", branch.project.submit, task)
    branch.write("src/greet.py", HELLO)
    branch.write("src/other.py", "OTHER = 2\n")
    shown, diff = at_its_gate(branch, task)
    assert [c["code"] for c in shown.concerns] == ["out_of_scope"] and diff == ["-OTHER = 1", "+OTHER = 2"]
    passes_once_approved(branch, task)


@pytest.mark.parametrize("way", ["rebase", "merge"])
def test_the_bases_work_in_the_same_file_is_not_shown(branch, way):
    amended = done(branch)
    branch.commit()
    on_main(branch, "src/greet.py", "import os\n" + GREET)
    branch.git(way, "main")
    branch.replace("src/greet.py", "line 9\n", "nit\n")
    task = start(branch, amended)
    assert at_its_gate(branch, task)[1] == ["-# line 9", "+# nit"]
    with served(branch) as site:
        page = site.page(task)
    assert (
        "line 8" in page and "line 20" not in page
    )  # the lines around the nit, and none of the amended task's
    passes_once_approved(branch, task)
    on_main(branch, "src/greet.py", "import sys\nimport os\n" + GREET)
    branch.git(way, "main")
    assert check(branch.store, "main")["failures"] == []


@pytest.mark.parametrize(
    "way, settled, expected",
    [
        ("rebase", "Theirs.\nMine.\n", ["+Mine."]),
        ("merge", "Theirs.\nMine.\n", ["+Mine."]),
        ("merge", "Mine.\n", ["-Theirs.", "+Mine."]),
        ("merge", "Theirs.\n", ["-Mine.", "+Theirs."]),
    ],
)
def test_a_settled_conflict(branch, way, settled, expected):
    amended = branch.done({"README.md": "# Greeter\nMine.\n", "src/greet.py": HELLO})
    branch.commit()
    on_main(branch, "README.md", "# Greeter\nTheirs.\n")
    branch.git(way, "main", check=False)
    branch.write("README.md", f"# Greeter\n{settled}")
    branch.git("add", "-A")
    branch.git(way, "--continue")
    task = start(branch, amended)
    shown, diff = at_its_gate(branch, task)
    assert (diff, shown.concerns) == (expected, [])
    passes_once_approved(branch, task)


def test_a_follow_up_of_a_follow_up_may_undo_what_was_approved(branch):
    branch.done({"src/other.py": "OTHER = 2\n"})
    amended = branch.done({"src/other.py": "OTHER = 2\nMORE = 1\n", "tests/test_new.py": "1\n"})
    branch.write("src/other.py", "OTHER = 2\nMORE = 2\n")
    first = start(branch, amended)
    assert at_its_gate(branch, first)[1] == ["-MORE = 1", "+MORE = 2"]
    passes_once_approved(branch, first)
    branch.write("src/other.py", "OTHER = 1\n")
    (branch.path / "tests/test_new.py").unlink()
    second = start(branch, first)
    shown, diff = at_its_gate(branch, second)
    assert diff == ["-OTHER = 2", "-MORE = 2", "+OTHER = 1", "-1"]
    assert not shown.concerns  # no check runs that test
    passes_once_approved(branch, second)


def test_a_waiver_holds(branch):
    amended = branch.planned("do", check="false")
    refused("checks_failed", branch.implement, amended)
    branch.approve(amended, waiver="The server is down")
    for number in range(2):
        branch.write("src/greet.py", HELLO + f"NIT = {number}\n")
        amended = start(branch, amended)
        shown, _ = at_its_gate(branch, amended)
        assert not shown.unmet and "failed before the work too" in shown.concerns[0]["text"]
        passes_once_approved(branch, amended)


def test_what_was_sent_back_and_undone_is_not_claimed(branch):
    task = start(branch, branch.done({"new.py": "1\n", "src/greet.py": HELLO}))
    branch.write("new.py", "2\n")
    at_its_gate(branch, task)
    branch.reject("No", task)
    branch.write("new.py", "1\n")
    branch.write("src/greet.py", HELLO + "NIT = 1\n")
    assert at_its_gate(branch, task)[1] == ["+NIT = 1"]
    passes_once_approved(branch, task)


def test_another_clone_sees_the_same_difference(branch, tmp_path):
    amended = done(branch)
    branch.commit()
    branch.write("src/greet.py", HELLO + "NIT = 1\n")
    task = start(branch, amended)
    at_its_gate(branch, task)
    branch.commit()
    lead = branch.clone(tmp_path / "lead")
    assert "src/greet.py  +1 −0" in lead.summary(task)
    passes_once_approved(lead, task, "origin/main")


def test_work_on_the_trunk_itself(repo):
    began = repo.git("rev-parse", "HEAD")
    amended = done(repo)
    repo.commit()
    repo.write("src/greet.py", HELLO + "NIT = 1\n")
    repo.commit()
    task = start(repo, amended)
    assert at_its_gate(repo, task)[1] == ["+NIT = 1"]
    passes_once_approved(repo, task, began)


@pytest.mark.parametrize("git", [True, False])
def test_with_no_commit(tmp_path, git):
    repo = Repo.create(tmp_path / "new", git=git, commit=False)
    amended = done(repo)
    repo.write("src/greet.py", HELLO + "NIT = 1\n")
    task = start(repo, amended)
    shown, diff = at_its_gate(repo, task)
    assert (diff, shown.concerns) == (["+NIT = 1"] if git else [], [])
    assert repo.approve(task)["status"] == "done"


def test_it_can_be_given_a_plan_of_its_own(branch):
    task = start(branch, done(branch))
    path = branch.project.reopen("plan", task=task)["artifacts"]["plan"]
    branch.write(path, plan_text(files=["src/other.py"]))
    branch.project.submit(task)
    branch.approve(task)
    branch.write("src/other.py", "OTHER = 2\n")
    assert at_its_gate(branch, task)[0].concerns == []
    passes_once_approved(branch, task)


def test_only_a_task_that_was_finished_on_this_branch_can_be_amended(repo):
    merged = repo.done({"new.py": "1\n"})
    repo.commit()
    repo.git("checkout", "-b", "topic")
    refused("already_merged", start, repo, merged)
    refused("unknown_base", start, repo, merged, base="nowhere")
    refused("usage", start, repo, merged, source="README.md")
    task = repo.drafted()
    refused("not_done", start, repo, task)
    drop(repo.store, task, channel="terminal")
    refused("closed", start, repo, task)
    assert len(repo.store.task_ids()) == 2


def test_its_refusals_name_no_plan_file(repo):
    amended = repo.done({"src/greet.py": "hello\n"})
    repo.project.new("Nit", amends=amended)
    assert "`reopen plan`" in repo.denial("src/other.py")
    assert f"arc show {amended}" in refused("no_artifact", repo.project.show).hint


@pytest.mark.parametrize("rebased", [False, True])
def test_on_a_branch_cut_from_a_release_the_release_is_the_base(repo, tmp_path, rebased):
    repo.git("checkout", "-b", "release/1.x")
    repo.write("VERSION", "1.0\n")
    repo.commit()
    repo.git("checkout", "main")
    here = repo.clone(tmp_path / "here")
    here.git("checkout", "-b", "fix", "origin/release/1.x")
    amended = done(here)
    here.commit()
    here.git("push", "origin", "fix")
    here.git("branch", "backup")
    if rebased:
        repo.git("checkout", "release/1.x")
        repo.write("VERSION", "1.1\n")
        repo.commit()
        here.git("pull", "--rebase")
    here.write("src/greet.py", HELLO + "NIT = 1\n")
    task = start(here, amended)
    shown, diff = at_its_gate(here, task)
    assert (diff, shown.concerns) == (["+NIT = 1"], [])
    passes_once_approved(here, task, "origin/release/1.x")


def test_a_push_to_the_base_hides_nothing(repo, tmp_path):
    repo.git("config", "receive.denyCurrentBranch", "updateInstead")
    here = repo.clone(tmp_path / "here")
    task = start(here, done(here))
    here.write("unplanned.py", "x\n")
    here.commit()
    here.git("push")
    shown, diff = at_its_gate(here, task)
    assert (diff, [concern["code"] for concern in shown.concerns]) == (["+x"], ["out_of_scope"])


def test_a_backup_of_the_branch_is_not_its_base(branch):
    amended = done(branch)
    branch.write("src/greet.py", HELLO + "NIT = 1\n")
    branch.commit("Without the task's files", "src")
    branch.git("branch", "backup")
    assert at_its_gate(branch, start(branch, amended))[1] == ["+NIT = 1"]
