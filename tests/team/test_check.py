"""`arc check` on real branches."""

import os
import random
import shutil

import pytest
from following import follow_to_a_pass, relink
from markdown_it import MarkdownIt
from scratch import GREET, REPORT, ROOT, Repo, plan_text, refused

from arc.commands.check import check
from arc.rules import digest
from arc.rules.task import read_event, read_files, store_files
from arc.store import tasks
from arc.store.git import rescue_root
from arc.store.settings import built_in_workflow
from arc.team import soundness

HELLO = GREET.replace('"hi"', '"hello"')


@pytest.fixture
def branch(repo):
    repo.git("checkout", "-b", "topic")
    return repo


def failures(repo):
    if repo.git("status", "--porcelain"):
        repo.commit()
    found = check(repo.store, "main")["failures"]
    assert all(failure["hint"] for failure in found)
    return [(failure["code"], failure["message"]) for failure in found]


def codes(repo):
    return sorted({code for code, _ in failures(repo)})


def on_main(repo, edit):
    repo.git("checkout", "main")
    edit()
    repo.commit("Other work")
    repo.git("checkout", "topic")


def test_a_finished_task_passes_and_says_who_approved(branch):
    task = branch.finished()
    branch.commit()
    done = branch.run("check", "--base", "main")
    assert done.returncode == 0 and "Approved: 2 files changed since main." in done.stdout
    assert done.stdout.count("Developer <developer@example.com> (terminal)") == 4
    assert branch.json("check")["data"] == branch.project.check("main")
    assert [proof["id"] for proof in branch.project.check()["tasks"]] == [task]


def test_every_failure_has_its_code_in_every_format(branch):
    task = branch.finished()
    branch.write("stray.py", "x\n")
    branch.write("src/greet.py", HELLO + "LATE = 1\n")
    branch.commit()
    error = branch.json("check", "--base", "main")["error"]
    assert error["code"] == "unapproved_changes"
    assert [failure["code"] for failure in error["failures"]] == ["change_differs", "no_task"]
    assert refused("unapproved_changes", branch.project.check, "main").failures == error["failures"]
    runs = [branch.run("check", "--format", format) for format in ("text", "markdown")]
    assert [done.returncode for done in runs] == [1, 1]
    for text in (error["message"], *(done.stdout for done in runs)):
        assert "stray.py changed with no task" in text and "src/greet.py is not the one" in text
        assert "change_differs" in text and "no_task" in text
        assert text.count(f"`arc new Follow-up --amends {task} --base main`") == 1


def test_a_check_that_a_later_task_saw_fail_is_not_said_to_pass(branch):
    branch.finished()
    later = branch.planned("do")
    branch.write("src/greet.py", GREET + "LATE = 1\n")
    refused("checks_failed", branch.project.verify, later)
    branch.approve(later, waiver="Known")
    branch.commit()
    for format in ("text", "markdown"):
        shown = branch.run("check", "--format", format).stdout
        assert f"in the later task {later}; here it passed" in shown and shown.count("passed") == 1


def test_it_says_which_gates_nobody_looked_at(branch):
    task = branch.drafted(check=None)
    branch.project.submit(task)
    branch.approve(task, through="verify")
    branch.implement(task)
    branch.project.submit(task)
    branch.write(branch.view(task)["artifacts"]["verify"], REPORT.replace("Nothing.", "Loops for ever."))
    branch.project.submit(task)
    branch.project.submit(task)
    branch.approve(task)
    branch.commit()
    for format in ("text", "markdown"):
        done = branch.run("check", "--format", format)
        assert done.returncode == 0 and done.stdout.count("nobody looked: allowed by Developer") == 2
        assert done.stdout.index("No check") < done.stdout.index("Loops for ever.")


def test_a_phase_may_be_named_like_the_record_page(repo):
    phases = "[{name: plan}, {name: record_, sections: [Notes], writes: [steps]}]"
    repo.write(".arc/workflows/own.yaml", f"phases: {phases}\n")
    repo.commit()
    repo.git("checkout", "-b", "topic")
    task = repo.planned("own")
    repo.implement(task)
    repo.write(repo.view(task)["artifacts"]["record_"], "## Notes\nMine.\n")
    repo.project.submit(task)
    repo.approve(task)
    assert not failures(repo)


@pytest.mark.parametrize("workflow", ["feature", "fix"])
def test_the_built_in_workflows_of_version_2_are_no_looser_than_todays(repo, workflow):
    text = (ROOT / f"templates/workflows/{workflow}.yaml").read_text()
    then = text.replace("[Context, Risks]", "[Context, Requirements, Approaches, Risks]")
    then = then.replace("[steps]\n    requires: [same_tests", "[code]\n    requires: [same_tests")
    assert then != text
    repo.write(f".arc/workflows/{workflow}.yaml", then)
    task = tasks.named(repo.store, repo.project.new("Old", workflow=workflow)["id"])
    assert soundness.lacks_of_workflow(task, built_in_workflow(workflow)) == []


def _append(name, text):
    return lambda repo, task: repo.write(name, repo.read(name) + text)


def _without(name):
    def edit(state):
        state["history"] = [event for event in state["history"] if event["event"] != name]

    return lambda repo, task: repo.edit_state(task, edit)


def _swap_plan(repo, task):
    plan, copy = repo.plan_path(task), f".arc/plans/{task}-copy.md"
    repo.write(copy, repo.read(plan))
    repo.write(plan, "Another plan.\n")
    repo.edit_state(task, lambda state: state["artifacts"].update(plan=copy, other=plan))


TAMPERING = {
    "plan edited": (lambda r, t: _append(r.plan_path(t), "More.\n")(r, t), "artifact_changed"),
    "report deleted": (lambda r, t: (r.path / r.view(t)["artifacts"]["verify"]).unlink(), "artifact_changed"),
    "code edited": (_append("src/greet.py", "LATE = 1\n"), "change_differs"),
    "code made executable": (lambda r, t: os.chmod(r.path / "src/greet.py", 0o755), "change_differs"),
    "code deleted": (lambda r, t: (r.path / "src/greet.py").unlink(), "change_differs"),
    "code undone": (lambda r, t: r.write("src/greet.py", GREET), "change_missing"),
    "docs edited": (_append("README.md", "Late.\n"), "change_differs"),
    "event taken out": (_without("checks run"), "history_rewritten"),
    "approval taken out": (_without("verify approved"), "history_rewritten"),
    "author changed": (
        lambda r, t: r.edit_state(t, lambda s: s["history"][0].update(by="Other")),
        "history_rewritten",
    ),
    "state truncated": (lambda r, t: r.write(f".arc/states/{t}.state.json", "{"), "damaged_state"),
    "file hidden in .arc": (lambda r, t: r.write(f".arc/reports/{t}-x.py", "x\n"), "no_task"),
    "plan swapped for a copy": (_swap_plan, "no_task"),
    "event put first": (
        lambda r, t: r.edit_state(
            t, lambda s: s["history"].insert(0, {"event": "initialized", "timestamp": ""})
        ),
        "history_rewritten",
    ),
    "approval with no plan": (
        lambda r, t: r.edit_state(t, lambda s: s["history"][2].pop("plan")),
        "damaged_state",
    ),
    "config loosened": (lambda r, t: r.write(".arc/config.yaml", "exempt: ['**']\n"), "no_task"),
}


@pytest.mark.parametrize("case", TAMPERING)
def test_tampering_is_caught_also_in_a_single_commit(branch, case):
    tamper, code = TAMPERING[case]
    tamper(branch, branch.finished())
    assert code in codes(branch)
    follow_to_a_pass(branch)


def test_a_phase_claimed_with_no_approvals(branch):
    task = branch.drafted()
    branch.edit_state(task, lambda state: state.update(phase="docs"))
    assert codes(branch) == ["unsupported_phase"]
    follow_to_a_pass(branch)


def test_a_history_that_was_cut_back_and_grown_again(branch):
    task = branch.drafted("do", check=None)
    branch.project.submit(task)
    before = branch.state(task)
    branch.reject("Do not do this", task)
    branch.commit()
    branch.edit_state(task, lambda state: state.update(before))
    shutil.rmtree(rescue_root(str(branch.path)))  # or Arc would put the rejection back
    branch.approve(task)
    branch.project.submit(task)
    assert "`plan rejected`" in dict(failures(branch))["history_rewritten"]
    follow_to_a_pass(branch)


def test_a_task_that_the_base_has_finished_is_spent_and_stays_whole(repo):
    task = repo.done({"src/greet.py": HELLO})
    repo.commit()
    repo.write("src/greet.py", GREET)
    repo.commit("Revert")
    repo.git("checkout", "-b", "topic")
    repo.write("src/greet.py", HELLO)
    repo.edit_state(task, lambda state: state.update(touched=True))
    assert codes(repo) == ["no_task"]
    repo.git("reset", "--hard", "main")
    _append(repo.plan_path(task), "More.\n")(repo, task)
    assert codes(repo) == ["artifact_changed"]
    repo.git("reset", "--hard", "main")
    repo.git("rm", f".arc/states/{task}.state.json")
    assert codes(repo) == ["history_rewritten"]


@pytest.mark.parametrize(
    "claim, expected", [("src/other.py", ["out_of_scope"]), ("src/greet.py/0", ["change_missing", "no_task"])]
)
def test_a_phase_with_no_gate_cannot_claim_more_than_the_plan(branch, claim, expected):
    task = branch.done({"src/greet.py": HELLO})
    before = "100644 " + branch.git("hash-object", "src/other.py")
    branch.write("src/other.py", "x\n")

    def forge(state):
        passed = state["history"][-1]
        change = {"before": before, "after": "100644 " + branch.git("hash-object", "src/other.py")}
        passed["files"] = store_files(state, read_files(state, passed["files"]) | {claim: change}, [])
        passed["id"] = digest.of_approval(task, read_event(state, passed))

    branch.edit_state(task, forge)
    assert codes(branch) == expected
    follow_to_a_pass(branch)


@pytest.mark.parametrize("way", ["rebase", "merge", "squash", "rename"])
def test_it_passes_where_the_base_moved_in_the_same_file(branch, way):
    branch.finished()
    branch.commit()
    on_main(branch, lambda: branch.write("src/greet.py", "import os\n" + GREET.replace("line 18", "other")))
    if way == "rename":
        on_main(branch, lambda: branch.git("mv", "src/greet.py", "src/hello.py"))
    if way == "squash":
        branch.git("checkout", "-b", "squashed", "main")
        branch.git("merge", "--squash", "topic")
    else:
        branch.git("merge" if way == "merge" else "rebase", "main")
    assert not failures(branch)
    name = "src/hello.py" if way == "rename" else "src/greet.py"
    branch.replace(name, "import os\n", "")  # the base's work, undone under cover of the task
    assert failures(branch)


def test_it_passes_where_the_base_made_the_same_change(branch):
    branch.finished()
    branch.commit()
    on_main(branch, lambda: branch.write("src/greet.py", "import os\n" + HELLO))
    branch.git("rebase", "main")
    assert not failures(branch)


@pytest.mark.parametrize("commit_between", [True, False])
def test_several_tasks_on_one_file(branch, commit_between):
    first, second = HELLO + "A = 1\n", HELLO + "A = 2\n"
    for edits in ({"src/greet.py": first, "new.py": "1\n"}, {"src/greet.py": second, "new.py": "2\n"}):
        branch.done(edits)
        if commit_between:
            branch.commit()
    branch.done({"src/other.py": None, "blob.bin": b"\0\1"})
    assert not failures(branch)
    on_main(branch, lambda: branch.write("src/greet.py", "import os\n" + GREET))
    branch.git("rebase", "main")
    assert not failures(branch)
    branch.replace("src/greet.py", "A = 2", "A = 1")
    assert codes(branch) == ["change_differs"]


@pytest.mark.parametrize("commit_between", [True, False])
def test_a_later_task_may_undo_an_earlier_one(branch, commit_between):
    branch.done({"src/greet.py": HELLO, "new.py": "1\n"})
    if commit_between:
        branch.commit()
    branch.done({"src/greet.py": GREET, "new.py": None})
    assert not failures(branch)


@pytest.mark.parametrize("seed", range(6))
def test_any_clean_rebase_passes_and_any_later_edit_fails(repo, seed):
    chance = random.Random(seed)

    def edited(lines):
        lines = list(lines)
        for _ in range(2):
            at = chance.randrange(len(lines))
            lines[at : at + chance.randrange(3)] = [f"new {chance.random()}\n", "\n"][
                : chance.randrange(1, 3)
            ]
        return lines

    files = {
        f"f{n}.txt": [chance.choice(["\n", "}\n", f"l{i}\n", f"m{i}\n"]) for i in range(150)]
        for n in range(4)
    }
    for name, lines in files.items():
        repo.write(name, "".join(lines))
    repo.commit()
    repo.git("checkout", "-b", "topic")
    repo.done({name: "".join(edited(lines)) for name, lines in files.items()})
    repo.commit()
    while True:
        repo.git("checkout", "-B", "moved", "main")
        for name, lines in files.items():
            repo.write(name, "".join(edited(lines)))
        repo.commit()
        repo.git("rebase", "moved", "topic", check=False)
        if not repo.git("ls-files", "--unmerged"):
            break
        repo.git("rebase", "--abort")
    repo.git("branch", "-f", "main", "moved")
    assert not failures(repo)
    repo.write("f0.txt", "".join(edited(repo.read("f0.txt").splitlines(keepends=True))))
    assert codes(repo) == ["change_differs"]


@pytest.mark.parametrize("way", ["rebase", "merge"])
@pytest.mark.parametrize("outcome", ["mine", "theirs", "deleted"])
def test_a_conflict_settled_before_the_last_gate_is_approved_there(branch, tmp_path, way, outcome):
    task = branch.verified(files=["src/**"], check=None)
    branch.commit()
    other = branch.clone(tmp_path / "other", "--branch", "main")
    other.write("src/greet.py", theirs := GREET.replace('"hi"', '"hey"'))
    if outcome == "deleted":
        other.git("rm", "-f", "src/greet.py")
    other.commit()
    branch.git("fetch", str(other.path), "main:main")
    branch.git(way, "main", check=False)
    if outcome == "deleted":
        branch.git("rm", "src/greet.py")
    else:
        branch.write("src/greet.py", HELLO if outcome == "mine" else theirs)
    branch.git("add", "-A")
    branch.git(way, "--continue")
    if outcome != "mine":  # the code is no longer what was reviewed
        assert "`reopen verify`" in refused("stale", branch.project.submit, task).hint
        branch.project.reopen("verify", task=task)
        branch.project.submit(task)
        branch.approve(task)
    branch.project.submit(task)
    assert outcome != "mine" or "changed  src/greet.py" in branch.summary(task)
    branch.approve(task)
    assert not failures(branch)


def test_it_passes_where_the_task_took_a_commit_of_the_base_for_its_own(branch):
    task = branch.planned("do")
    branch.commit()
    on_main(branch, lambda: branch.write("src/greet.py", "import os\n" + GREET))
    branch.git("rebase", "main")
    branch.implement(task)
    branch.project.submit(task)
    assert not failures(branch)


def test_stacked_tasks_may_be_approved_in_either_order(branch):
    lower = branch.planned(files=["new.py"], check=None)
    branch.write("new.py", "1\n")
    branch.project.step("S1")
    branch.project.submit(lower)
    branch.commit()
    branch.git("checkout", "-b", "upper")
    branch.done({"new.py": "2\n"})
    branch.commit()
    branch.git("checkout", "topic")
    for _ in ("impl", "verify", "docs"):
        branch.approve(lower, waiver="Seen")
    branch.commit()
    branch.git("merge", "upper")
    assert not failures(branch)


def test_a_line_that_stands_elsewhere_too_cannot_be_taken_out_again(repo):
    guarded, open_door = "start\nguard\nend\n", "start\nend\n"
    repo.write("doors.txt", guarded + open_door)
    repo.commit()
    repo.git("checkout", "-b", "topic")
    repo.done({"doors.txt": guarded + guarded})
    repo.write("doors.txt", guarded + open_door)
    assert codes(repo) == ["change_missing"]


@pytest.mark.parametrize("autocrlf", ["true", "input"])
def test_a_file_that_was_committed_with_crlf(repo, autocrlf):
    repo.write("dos.txt", "a\r\nb\r\n")
    repo.commit()
    repo.git("config", "core.autocrlf", autocrlf)
    repo.git("checkout", "-b", "topic")
    repo.done({"dos.txt": "a\r\nc\r\n", "src/greet.py": HELLO.replace("\n", "\r\n")})
    assert not failures(repo)


def test_a_head_that_is_no_commits_name_is_not_handed_to_git(branch):
    task = branch.finished()
    branch.edit_state(task, lambda state: (state["history"][0].update(head="a\0b"), relink(state)))
    branch.configure("checks: [make]\n")
    branch.git("branch", "--force", "main")
    assert codes(branch) == ["loosened_rules"]


def test_only_the_bases_config_exempts(repo):
    repo.configure("exempt: ['**/*.md']\n")
    repo.git("checkout", "-b", "topic")
    repo.write("notes/a.md", "x\n")
    assert not failures(repo) and "notes/a.md" in repo.project.check("main")["notes"][0]
    repo.write(".arc/templates/plan.md", "x\n")
    assert codes(repo) == ["no_task"]


@pytest.mark.parametrize("case", ["no task", "task", "open task", "record", "state", "settings"])
def test_optional_passes_only_a_branch_that_leaves_arc_alone(repo, case):
    old = repo.done({"src/greet.py": HELLO})
    repo.write(".arc/config.yaml", "{}\n")
    repo.commit()
    repo.git("checkout", "-b", "topic")
    {
        "no task": lambda: None,
        "task": lambda: repo.done({"a.py": "1\n"}),
        "open task": repo.drafted,
        "record": lambda: next(repo.path.glob(".arc/reports/*.record.md")).unlink(),
        "state": (repo.path / f".arc/states/{old}.state.json").unlink,
        "settings": lambda: repo.write(".arc/config.yaml", "exempt: ['**']\n"),
    }[case]()
    repo.write("stray.py", "x\n")
    repo.commit()
    done = repo.run("check", "--base", "main", "--optional")
    assert (done.returncode, "carries no task" in done.stdout) == (
        (0, True) if case == "no task" else (1, False)
    )


def test_local_files_that_were_committed_may_be_taken_out_and_not_changed(repo):
    repo.write(".arc/local/output.txt", "A secret\n")
    repo.commit()
    repo.git("checkout", "-b", "topic")
    repo.write(".arc/local/output.txt", "Another\n")
    repo.commit()
    assert repo.run("check", "--base", "main").returncode == 1
    repo.git("rm", "-r", ".arc/local")
    repo.commit()
    assert repo.run("check", "--base", "main").returncode == 0


@pytest.mark.parametrize("through, merged", [("done", False), ("done", True), (None, False)])
def test_a_follow_up_passes_unseen_only_under_an_open_grant_through_done(branch, through, merged):
    first = branch.planned("do", check=None, through=through)
    branch.write("src/greet.py", HELLO)
    branch.project.submit(first)
    branch.commit()
    task = branch.project.new("A nit", amends=first)["id"]
    branch.edit_state(task, lambda state: (state["history"][1].update(through="done"), relink(state)))
    shutil.rmtree(rescue_root(str(branch.path)))
    branch.replace("src/greet.py", "line 3", "nit")
    assert branch.project.submit(task)["status"] == "done"
    if merged:
        branch.git("branch", "--force", "main")
    if through and not merged:
        assert not failures(branch)
    else:
        assert codes(branch) == ["beyond_grant"]
        follow_to_a_pass(branch)


def test_settings_change_through_a_gate(branch):
    task = branch.planned("do", check=None)
    branch.write(".arc/config.yaml", "language: ko\n")
    assert branch.project.submit(task)["out_of_scope"] == [".arc/config.yaml"]
    branch.approve(task)
    assert not failures(branch)


@pytest.mark.parametrize(
    "name, text",
    [
        (".arc/config.yaml", "{}\n"),
        (".arc/workflows/do.yaml", "phases: [{name: plan}, {name: impl, writes: ['**'], gate: false}]\n"),
        (".arc/workflows/do.yaml", "phases: [{name: plan}, {name: other, writes: [steps], gate: false}]\n"),
    ],
)
def test_a_task_cannot_run_under_rules_loosened_for_a_moment(repo, name, text):
    repo.configure("checks: ['true']\n")
    repo.git("checkout", "-b", "topic")
    repo.write(name, text)
    task = repo.planned("do", check=None)
    repo.git("checkout", ".arc/config.yaml")
    repo.git("clean", "-fd", ".arc/workflows")
    repo.write("src/greet.py", HELLO)
    repo.project.verify(task)
    repo.project.submit(task)
    assert codes(repo) == ["loosened_rules"]
    follow_to_a_pass(repo)


def test_a_task_keeps_the_rules_that_the_base_had_when_it_began(branch):
    branch.finished()
    branch.commit()
    on_main(branch, lambda: branch.write(".arc/config.yaml", "checks: [make lint]\n"))
    branch.git("rebase", "main")
    assert not failures(branch)


def test_waivers_and_script_approvals_are_listed(repo):
    repo.configure("script_approvals: true\n")
    repo.git("checkout", "-b", "topic")
    task = repo.drafted("do", check="false")
    repo.json("approve", task, "--digest", repo.project.submit(task)["digest"])
    repo.write("src/greet.py", HELLO)
    repo.approve(task, waiver="The server is down")
    repo.commit()
    for format in ("text", "markdown"):
        done = repo.run("check", "--base", "main", "--format", format)
        assert done.returncode == 0
        assert "waived: The server is down" in done.stdout and "(script)" in done.stdout
    on_main(repo, lambda: repo.write(".arc/config.yaml", "{}\n"))
    assert codes(repo) == ["script_approvals_off"]
    repo.git("merge", "main")
    follow_to_a_pass(repo)


def test_the_markdown_summary_keeps_users_text_as_text(branch):
    hostile = "<img src=x> | [a](http://example.com) **b** 한글"
    view = branch.project.new(hostile, workflow="do")
    branch.write(view["artifacts"]["plan"], plan_text(check="true `:` | cat").replace("Users asked", hostile))
    branch.project.submit()
    branch.approve()
    branch.write("src/greet.py", HELLO)
    branch.project.verify()
    branch.project.submit()
    branch.write("`<b>.txt", "x\n")
    branch.commit()
    done = branch.run("check", "--base", "main", "--format", "markdown")
    html = MarkdownIt("commonmark").enable("table").render(done.stdout)
    assert done.returncode == 1 and not any(tag in html for tag in ("<img", "<a ", "<b>"))
    assert html.count("&lt;img src=x&gt; | [a](http://example.com) **b** 한글") == 2
    assert "passed: <code>true `:` | cat</code>" in html and "by Developer &lt;developer@" in html


def test_a_project_below_the_top_of_the_repository(repo):
    package = Repo.create(repo.path / "packages/a b", git=False)
    package.write(".arc/config.yaml", "{}\n")
    repo.commit()
    repo.git("checkout", "-b", "topic")
    package.finished()
    repo.write("elsewhere.py", "x\n")
    assert not failures(package)
    package.write("stray.py", "x\n")
    assert failures(package) == [("no_task", "stray.py changed with no task.")]
    package.git("rm", "-r", ".arc/config.yaml")  # as if to have the top's rules apply
    assert any(message.startswith("packages/a b/.arc/config.yaml") for _, message in failures(repo))
    hints = {failure["hint"] for failure in check(repo.store, "main")["failures"]}
    assert any("`arc -C 'packages/a b' check`" in hint for hint in hints)
    assert not any("git restore" in hint for hint in hints)


def test_uncommitted_work_is_said_not_to_be_checked(branch):
    branch.write("stray.py", "x\n")
    assert "Not committed, so not checked: stray.py" in branch.run("check", "--base", "main").stdout


@pytest.mark.parametrize("base", ["nowhere", "--output=x", ""])
def test_an_unknown_base(repo, base):
    refused("unknown_base", repo.project.check, base)


def test_outside_git(tmp_path):
    refused("no_commit", Repo.create(tmp_path / "plain", git=False).project.check)
