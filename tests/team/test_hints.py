"""Each hint of `arc check`, followed as printed. test_check.py and test_team.py follow those of tampering."""

import re

import pytest
from following import follow_to_a_pass, relink
from scratch import GREET, REPORT, Repo, plan_text

from arc.commands.check import check
from arc.commands.drop import drop
from arc.commands.pause import pause
from arc.rules import digest, limits

HELLO = GREET.replace('"hi"', '"hello"')


@pytest.fixture
def branch(repo):
    repo.git("checkout", "-b", "topic")
    return repo


def checked(repo, base="main"):
    return check(repo.store, base)


def fails_with(repo, code, words="", base="main"):
    failures = checked(repo, base)["failures"]
    assert {failure["code"] for failure in failures} == {code}, failures
    assert words in failures[0]["message"] + failures[0]["hint"]


@pytest.mark.parametrize("name", ["a b's.py", ".arc/config.yaml"])
@pytest.mark.parametrize("with_a_task", [False, True])
def test_a_change_with_no_task(branch, name, with_a_task):
    branch.configure("language: en\n")
    branch.git("branch", "--force", "main")
    branch.write(name, "{}\n")
    if with_a_task:
        branch.done({"src/greet.py": HELLO})
    branch.commit()
    fails_with(branch, "no_task", "--amends" if with_a_task else "--workflow do")
    follow_to_a_pass(branch)


def test_a_task_that_covers_the_branch_stops_at_a_file_that_its_plan_leaves_out(branch):
    branch.write("a.py", "1\n")
    branch.write("b.py", "1\n")
    branch.commit()
    view = branch.project.new("Cover", workflow="do", base="main")
    branch.write(view["artifacts"]["plan"], plan_text(["a.py"], check=None))
    assert branch.project.submit()["concerns"] == []
    branch.approve()
    assert branch.project.submit()["out_of_scope"] == ["b.py"]


def test_an_unapproved_edit_under_a_later_task(branch):
    branch.write("src/greet.py", "SECRET = 1\n" + GREET)
    branch.commit()
    task = branch.done({"src/greet.py": "SECRET = 1\n" + HELLO})
    branch.commit()
    fails_with(branch, "change_differs")
    follow_up = branch.project.new("Look", amends=task)["id"]
    branch.project.submit(follow_up)
    assert "src/greet.py  +1 −0" in branch.summary(follow_up)
    branch.commit()
    fails_with(branch, "task_open", f"arc resume {follow_up}")
    follow_to_a_pass(branch)


def test_a_base_that_is_not_the_usual_one(repo):
    repo.git("checkout", "-b", "release")
    repo.write("src/greet.py", "RELEASE = 1\n" + GREET)
    repo.commit()
    repo.git("checkout", "-b", "topic")
    repo.done({"src/greet.py": "RELEASE = 1\n" + HELLO})
    repo.replace("src/greet.py", "line 3", "nit")
    repo.commit()
    fails_with(repo, "change_differs", "--base release", "release")
    follow_to_a_pass(repo, "release")


def test_an_open_task_that_changed_code(branch):
    branch.implemented()
    branch.commit()
    fails_with(branch, "task_open")
    follow_to_a_pass(branch)


def test_no_second_task_is_proposed_while_one_is_at_work(branch):
    branch.write(".arc/config.yaml", "{}\n")
    task = branch.implemented()
    branch.commit()
    assert follow_to_a_pass(branch, rounds=2)[0] == f"arc resume {task}"


def test_open_tasks_that_changed_no_code_are_notes(branch):
    later = [branch.planned(files=files) for files in (["src/greet.py"], ["src/other.py"])]
    branch.done({"src/greet.py": HELLO})
    branch.commit()
    found = checked(branch)
    assert not found["failures"] and all(task in " ".join(found["notes"]) for task in later)
    branch.write("src/greet.py", HELLO + "NIT = 1\n")
    branch.commit()
    fails_with(branch, "change_differs")
    follow_to_a_pass(branch)


def test_a_dropped_task(branch):
    task = branch.planned("do")
    branch.write("src/greet.py", HELLO)
    drop(branch.store, task, channel="terminal")
    branch.commit()
    fails_with(branch, "task_dropped")
    follow_to_a_pass(branch)


@pytest.mark.parametrize("committed, code", [(".arc", "change_missing"), ("src", "no_task")])
def test_half_of_the_work_was_not_committed(branch, committed, code):
    branch.done({"src/greet.py": HELLO})
    branch.commit("Half", committed)
    fails_with(branch, code, "git add")
    follow_to_a_pass(branch)


def test_the_last_approval_was_not_committed(branch):
    task = branch.planned("do", check=None)
    branch.write("src/greet.py", HELLO)
    branch.commit()
    branch.project.submit(task)
    fails_with(branch, "task_open", "git add")
    follow_to_a_pass(branch)


@pytest.mark.parametrize(
    "rule, code", [(".arc/", "no_task"), ("*.json", "no_task"), ("reports/", "artifact_changed")]
)
def test_records_that_git_ignores(repo, tmp_path, rule, code):
    repo.write(".gitignore", f"{rule}\n")
    repo.commit()
    repo.git("checkout", "-b", "topic")
    repo.finished()
    repo.commit()
    fails_with(repo, code, ".gitignore:1")
    fails_with(repo.clone(tmp_path / "ci"), code, ".gitignore:1", "origin/main")
    follow_to_a_pass(repo)


def test_a_committed_pycache(branch):
    branch.done({"src/greet.py": HELLO})
    branch.write("src/__pycache__/greet.pyc", b"\0")
    branch.commit()
    fails_with(branch, "no_task", "belongs in .gitignore")
    follow_to_a_pass(branch)


def test_generated_files_may_be_taken_out_of_git(repo):
    repo.write("src/__pycache__/greet.pyc", b"\0")
    repo.commit()
    repo.git("checkout", "-b", "topic")
    repo.git("rm", "-r", "--cached", "src/__pycache__")
    repo.git("commit", "-m", "Untrack")
    assert not checked(repo)["failures"]


def test_a_file_that_is_untracked_and_ignored(repo):
    repo.write(".env", "KEY=1\n")
    repo.commit()
    repo.git("checkout", "-b", "topic")
    task = repo.planned("do", files=[".env", ".gitignore"], check=None)
    repo.git("rm", "--cached", ".env")
    repo.write(".gitignore", ".env\n")
    assert repo.project.submit(task)["status"] == "done"
    repo.commit()
    assert not checked(repo)["failures"]
    repo.write(".gitignore", ".env\n*.log\n")
    assert repo.project.submit(repo.project.new("More", amends=task)["id"])["concerns"] == []


@pytest.mark.parametrize("merged", [True, False])
def test_a_revert_under_a_new_task(repo, merged):
    repo.git("checkout", "-B", "main" if merged else "topic")
    old = repo.done({"src/greet.py": HELLO, "new.py": "1\n"})
    repo.commit()
    repo.git("checkout", "-B", "topic")
    task = repo.planned("do", files=["src/greet.py", "new.py"], check=None)
    repo.git("revert", "--no-edit", "HEAD")
    assert repo.project.submit(task)["status"] == "done"
    repo.commit()
    if merged:
        fails_with(repo, "history_rewritten", "was deleted")
        follow_to_a_pass(repo)
    assert not checked(repo)["failures"]
    assert set(repo.store.task_ids()) == ({old, task} if merged else {task})


@pytest.mark.parametrize("merged", [True, False])
def test_a_formatter_may_go_over_the_records(repo, merged):
    repo.git("checkout", "-B", "main" if merged else "topic")
    task = repo.finished()
    repo.commit()
    repo.git("checkout", "-B", "topic")
    for path in repo.path.glob(".arc/*/*.md"):
        path.write_text(re.sub(r"(?m)^(## .*)\n+", r"\1\n\n", path.read_text()) + "\n")
    repo.edit_state(task, lambda state: None)
    repo.commit()
    assert not checked(repo)["failures"]


@pytest.mark.parametrize(
    "code, damage",
    [
        ("damaged_state", lambda text: text[:200]),
        ("history_rewritten", lambda text: text.replace("Developer", "Other", 1)),
        ("too_large", lambda text: text + " " * limits.STATE_BYTES),
        ("conflicted_state", lambda text: f"<<<<<<< ours\n{text}=======\n{text}>>>>>>> theirs\n"),
    ],
)
def test_a_state_that_an_earlier_commit_has_whole_is_restored(branch, code, damage):
    task = branch.done({"src/greet.py": HELLO})
    branch.commit()
    path = f".arc/states/{task}.state.json"
    branch.write(path, damage(branch.read(path)))
    branch.commit()
    fails_with(branch, code)
    assert not any(command.startswith("arc new") for command in follow_to_a_pass(branch))


def test_a_newer_state_asks_for_a_newer_arc(branch):
    branch.edit_state(branch.done({"src/greet.py": HELLO}), lambda state: state.update(version=99))
    branch.commit()
    fails_with(branch, "newer_state", "Upgrade")


def test_a_workflow_that_the_base_cannot_read(repo):
    repo.write(".arc/workflows/own.yaml", "phases: 1\n")
    repo.commit()
    repo.git("checkout", "-b", "topic")
    repo.write(".arc/workflows/own.yaml", "phases: [{name: plan}, {name: impl, writes: [steps]}]\n")
    task = repo.planned("own", check=None)
    repo.git("checkout", ".arc/workflows")
    repo.project.submit(task)
    repo.approve(task)
    repo.commit()
    fails_with(repo, "invalid_workflow")
    follow_to_a_pass(repo)


@pytest.mark.parametrize("through", ["impl", None])
def test_a_gate_that_passed_beyond_its_grant(branch, through):
    task = branch.drafted(check=None)
    branch.project.submit(task)
    branch.approve(task, through=through)
    branch.implement(task)
    if branch.project.submit(task)["status"] == "waiting":
        branch.approve(task)
    branch.write(branch.view(task)["artifacts"]["verify"], REPORT)
    branch.project.submit(task)
    branch.approve(task)

    def forge(state):
        grant = next(event["id"] for event in state["history"] if event["event"] == "plan approved")
        state["history"][-1].update(event="verify passed", channel="submit", grant=grant)
        relink(state)

    pause(branch.store)
    branch.edit_state(task, forge)
    branch.commit()
    assert "beyond_grant" in [failure["code"] for failure in checked(branch)["failures"]]
    follow_to_a_pass(branch)


@pytest.mark.parametrize("reverted", [False, True])
def test_a_follow_up_whose_task_was_merged_first(branch, reverted):
    amended = branch.done({"src/greet.py": HELLO})
    branch.commit()
    branch.git("branch", "-f", "first")
    branch.replace("src/greet.py", "line 3\n", "nit\n")
    task = branch.project.new("A nit", amends=amended)["id"]
    branch.project.submit(task)
    branch.approve(task)
    branch.commit()
    branch.git("checkout", "-B", "main", "first")
    if reverted:
        branch.write("src/greet.py", GREET)
        branch.commit()
    branch.git("checkout", "topic")
    branch.git("merge", "-s", "ours", "main")
    if reverted:
        fails_with(branch, "bad_follow_up", "the base has since changed")
        follow_to_a_pass(branch)
    assert not checked(branch)["failures"]


def _wider(field, key, value):
    def forge(state):
        inherited = state["history"][1]
        inherited[field] = {**state["kept"][inherited[field]], key: value}

    return forge


def _with_no_gate(state):
    state["definition"]["phases"][1]["gate"] = False
    state["history"][-1]["event"] = "follow-up passed"
    for event in state["history"]:
        if "workflow" in event:
            event["workflow"] = digest.of_data(state["definition"])


FORGERIES = {
    "plan": _wider("plan", "docs", ["**"]),
    "rules": _wider("rules", "always_in_scope", ["**"]),
    "gate": _with_no_gate,
    "itself": lambda state: state["history"][0].update(amends=state["id"]),
    "another approval": lambda state: state["history"][0]["builds_on"].update({"0badc0de": "x"}),
}


@pytest.mark.parametrize("how", FORGERIES)
def test_a_follow_up_that_is_not_what_it_claims(branch, how):
    task = branch.project.new("A nit", amends=branch.done({"src/greet.py": HELLO}))["id"]
    branch.write("src/greet.py", HELLO + "NIT = 1\n")
    branch.project.submit(task)
    branch.approve(task)
    branch.edit_state(task, lambda state: (FORGERIES[how](state), relink(state)))
    branch.commit()
    assert branch.view(task)["status"] == "done"
    fails_with(branch, "bad_follow_up")
    follow_to_a_pass(branch)


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_approved_work_that_the_index_passes_over(branch, flag):
    branch.git("update-index", flag, "src/greet.py")
    branch.done({"src/greet.py": HELLO})
    branch.commit()
    follow_to_a_pass(branch)


def test_approved_work_in_a_submodule_uncommitted_or_not_checked_out(repo, tmp_path):
    library = Repo.create(tmp_path / "library")
    repo.git("submodule", "add", library.path.as_uri(), "lib")
    repo.commit()
    repo.git("checkout", "-b", "topic")
    repo.done({"lib/src/greet.py": HELLO})
    repo.commit()
    follow_to_a_pass(repo)
    Repo(repo.path / "lib").git("push", "origin", "HEAD:refs/heads/topic")
    clone = repo.clone(tmp_path / "clone")
    fails_with(clone, "no_submodule", "without the submodule lib", base="origin/main")
    follow_to_a_pass(clone, "origin/main")
