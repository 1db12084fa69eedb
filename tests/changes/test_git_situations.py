"""Whose change is it? Each situation happens in mid-task, with files out of scope and with approved work."""

import os
import shutil

import pytest
from changing import HELLO, OTHER, at_the_gate, listed, others_commit, others_push, work_of
from scratch import GREET, REPORT, Repo

from arc.changes.diffs import unified
from arc.commands.check import check


def nothing(here):
    pass


def stage(here):
    here.git("add", "-A")


def commit(here):
    here.commit()


def commit_without_arc(here):
    here.git("add", "-A", "--", ".", ":!.arc")
    here.git("commit", "-m", "Work")


def amend(here):
    here.commit()
    here.git("commit", "--amend", "-m", "Better")


def amend_an_older_commit(here):
    here.git("add", "-A")
    here.git("commit", "--amend", "-m", "Folded in")


def push(here):
    here.commit()
    here.git("push")


def pull_fast_forward(here):
    others_push(here)
    here.git("pull", "--autostash", "--ff-only")


def pull_merge(here):
    here.commit()
    others_push(here)
    here.git("pull", "--no-rebase")


def pull_rebase(here):
    here.commit()
    others_push(here)
    here.git("pull", "--rebase")


def pull_rebase_from_a_url(here):
    here.commit()
    others_commit(here)
    here.git("pull", "--rebase", here.upstream.path.as_uri(), "main")


def pull_merge_from_a_url(here):
    here.commit()
    others_commit(here)
    here.git("pull", "--no-rebase", here.upstream.path.as_uri(), "main")


def pull_into_a_local_branch(here):
    new_branch(here)
    others_commit(here)
    here.git("pull", "--rebase", "origin", "main:main")


def rebase_twice(here):
    here.commit()
    for _ in range(2):
        others_push(here)
        here.git("rebase", "origin/main")


def rebase_with_apply(here):
    here.commit()
    others_push(here)
    here.git("rebase", "--apply", "origin/main")


def merge_then_rebase(here):
    pull_merge(here)
    others_push(here)
    here.git("rebase", "origin/main")


def merge_by_hand(here):
    here.commit()
    others_push(here)
    here.git("merge", "--no-commit", "origin/main")
    here.git("commit", "--no-edit")


def squash_interactively(here):
    commit_without_arc(here)
    here.git("commit", "--allow-empty", "--fixup", "HEAD")
    others_push(here)
    here.git("rebase", "-i", "--autosquash", "origin/main")


def soft_reset(here):
    here.commit()
    here.git("reset", "--soft", "HEAD~")


def squash_by_reset(here):
    pull_merge(here)
    here.git("reset", "--soft", "origin/main")
    here.commit("Squashed")


def stash_pull_pop(here):
    here.git("stash", "--include-untracked")
    others_push(here)
    here.git("pull")
    here.git("stash", "pop")


def new_branch(here):
    here.git("checkout", "-b", "topic")
    here.commit()


def new_branch_from_upstream(here):
    others_push(here)
    here.git("stash")
    here.git("checkout", "-b", "topic", "origin/main")
    here.git("stash", "pop")
    here.commit()


def renamed_branch(here):
    here.commit()
    here.git("branch", "-m", "renamed")


def detached(here):
    here.git("checkout", "--detach")
    here.commit()


def side_trip(here):
    """Work on another branch, which is then merged in."""
    here.git("checkout", "-b", "topic")
    here.commit()
    here.git("checkout", "main")
    assert here.project.status()["tasks"] == [] and not here.denial("src/other.py")
    here.write("hotfix.py", "x\n")
    here.commit("Hotfix")
    here.git("checkout", "topic")
    here.git("merge", "main")


def merged_into_main(here):
    new_branch(here)
    here.git("checkout", "main")
    others_push(here)
    here.git("pull")
    here.git("merge", "topic")


def squash_merged_into_main(here):
    new_branch(here)
    here.git("checkout", "main")
    others_push(here)
    here.git("pull")
    here.git("merge", "--squash", "topic")
    here.commit("Squashed")


def cherry_picked_to_a_new_branch(here):
    here.commit()
    others_push(here)
    here.git("checkout", "-b", "topic", "origin/main")
    here.git("cherry-pick", "main")


def pushed_then_built_on(here):
    push(here)
    others_push(here)
    here.git("pull")


def conflict_in_a_rebase(here):
    here.commit()
    here.upstream.write("src/greet.py", GREET.replace('"hi"', '"hey"'))
    others_push(here)
    here.git("rebase", "origin/main", check=False)
    here.write("src/greet.py", "# theirs\n" + HELLO)
    here.git("add", "-A")
    here.git("rebase", "--continue")


def conflict_in_a_merge(here):
    here.commit()
    here.upstream.write("src/greet.py", GREET.replace('"hi"', '"hey"'))
    others_push(here)
    here.git("merge", "origin/main", check=False)
    here.write("src/greet.py", "# theirs\n" + HELLO)
    here.commit("Merge")


def aborted_rebase(here):
    here.commit()
    here.upstream.write("src/greet.py", GREET.replace('"hi"', '"hey"'))
    others_push(here)
    here.git("rebase", "origin/main", check=False)
    assert "rebase is in progress" in here.run("submit").stderr
    here.git("rebase", "--abort")


def upstream_forced(here):
    pull_rebase(here)
    here.upstream.write("forced.py", "x\n")
    here.upstream.git("add", "-A")
    here.upstream.git("commit", "--amend", "--no-edit")
    here.git("pull", "--rebase")


def collected_garbage(here):
    pull_rebase(here)
    here.git("gc", "--prune=now")


SITUATIONS = [
    *(nothing, stage, commit, commit_without_arc, amend, amend_an_older_commit, push, soft_reset),
    *(pull_fast_forward, pull_merge, pull_rebase, rebase_twice, rebase_with_apply, merge_then_rebase),
    *(merge_by_hand, squash_interactively, squash_by_reset, stash_pull_pop, pushed_then_built_on),
    *(new_branch, new_branch_from_upstream, renamed_branch, detached, side_trip, merged_into_main),
    *(squash_merged_into_main, cherry_picked_to_a_new_branch, conflict_in_a_rebase, conflict_in_a_merge),
    *(pull_rebase_from_a_url, pull_merge_from_a_url, pull_into_a_local_branch),
    *(aborted_rebase, upstream_forced, collected_garbage),
]


@pytest.mark.parametrize("situation", SITUATIONS)
@pytest.mark.parametrize("git", ["the system's", "newest_git"])
def test_a_gate_lists_the_files_out_of_scope_and_nothing_else(here, situation, git, request):
    if git == "newest_git":
        request.getfixturevalue(git)
    task = here.planned()
    here.write("src/greet.py", HELLO)
    here.write("unplanned.py", "x\n")
    here.write("src/other.py", OTHER + "UNPLANNED = 1\n")
    situation(here)
    unplanned = ["src/other.py", "unplanned.py"]
    assert listed(here, task) == (["src/greet.py", *unplanned], unplanned)


@pytest.mark.parametrize("situation", [s for s in SITUATIONS if "conflict" not in s.__name__])
def test_approved_work_is_still_approved_afterwards(here, situation):
    task = here.verified()
    situation(here)
    here.project.verify(task)
    assert here.project.submit(task)["out_of_scope"] == []
    here.approve(task)
    if situation not in (side_trip, amend_an_older_commit):  # these put other commits on the branch
        here.commit()
        here.git("fetch")
        assert check(here.store, "origin/main")["failures"] == []


def test_what_was_dirty_before_is_mentioned_and_not_listed(here):
    here.write("src/other.py", OTHER + "MINE = 1\n")
    here.write("notes.txt", "mine\n")
    task = here.drafted()
    assert here.project.submit(task)["out_of_scope"] == []
    assert "Already changed before the task began: notes.txt, src/other.py" in here.summary(task)
    here.approve(task)
    here.write("src/greet.py", HELLO)
    pull_rebase(here)
    assert at_the_gate(here, task) == (["src/greet.py"], [])
    here.write("notes.txt", "changed again\n")
    assert at_the_gate(here, task)[1] == ["notes.txt"]


def test_throwing_away_what_was_dirty_before_is_noted_but_no_change_of_the_tasks(here):
    here.write("src/other.py", "MINE = 1\n")
    task = here.planned()
    here.git("restore", "src/other.py")
    here.write("src/greet.py", HELLO)
    assert at_the_gate(here, task) == (["src/greet.py"], [])
    assert "are gone (stashed, or lost?): src/other.py" in here.summary(task)


@pytest.mark.parametrize("situation", [pull_rebase, pull_merge, squash_interactively, merge_then_rebase])
def test_commits_from_before_the_task_are_not_its_own_when_rewritten(here, situation):
    here.write("earlier.py", "x\n")
    here.write("src/greet.py", GREET.replace("line 9", "earlier"))
    here.commit("Before the task")
    task = here.planned()
    here.replace("src/greet.py", '"hi"', '"hello"')
    situation(here)
    assert at_the_gate(here, task) == (["src/greet.py"], [])


def test_an_unplanned_file_that_was_committed_and_removed_is_gone(here):
    task = here.planned()
    here.write("unplanned.py", "x\n")
    here.write("src/greet.py", HELLO)
    here.commit()
    here.git("rm", "unplanned.py")
    assert at_the_gate(here, task) == (["src/greet.py"], [])


def test_an_unplanned_edit_that_was_undone_after_a_pull_is_gone(here):
    task = here.planned()
    here.write("src/other.py", OTHER + "UNPLANNED = 1\n")
    here.write("src/greet.py", HELLO)
    pull_merge(here)
    here.replace("src/other.py", "UNPLANNED = 1\n", "")
    assert at_the_gate(here, task) == (["src/greet.py"], [])


@pytest.mark.parametrize("way", ["merge", "rebase"])
def test_a_file_slipped_into_a_merge_or_a_rebase_is_listed(here, way):
    task = here.planned()
    here.write("src/greet.py", HELLO)
    here.commit()
    here.upstream.write("src/greet.py", GREET.replace('"hi"', '"hey"'))
    others_push(here)
    here.git(way, "origin/main", check=False)
    here.write("src/greet.py", HELLO)
    here.write("unplanned.py", "x\n")
    here.git("add", "-A")
    here.git(way, "--continue")
    assert at_the_gate(here, task) == (["src/greet.py", "unplanned.py"], ["unplanned.py"])


@pytest.mark.parametrize("way", ["merge", "rebase"])
def test_work_follows_a_file_that_upstream_renamed(here, way):
    task = here.planned(files=["src/**"], check=None)
    here.write("src/greet.py", HELLO)
    commit_without_arc(here)
    here.upstream.git("mv", "src/greet.py", "src/hello.py")
    here.upstream.commit("Rename")
    here.git("fetch")
    here.git(way, "origin/main")
    assert at_the_gate(here, task) == (["src/hello.py"], [])


@pytest.mark.parametrize("committed", [False, True])
def test_an_urgent_job_interrupts_a_feature(here, committed):
    feature = here.planned()
    here.write("src/greet.py", HELLO)
    here.done({"src/other.py": "URGENT = 1\n"})
    if committed:
        here.commit()
    assert here.denial("src/other.py") and not here.denial("src/greet.py")
    assert at_the_gate(here, feature) == (["src/greet.py"], [])
    here.write("src/other.py", "URGENT = 2\n")
    assert at_the_gate(here, feature)[1] == ["src/other.py"]


def test_two_windows_each_keep_to_their_task(here):
    first, second = here.planned(), here.planned(files=["src/other.py"], check=None)
    here.write("src/greet.py", HELLO)
    here.write("src/other.py", "SECOND = 1\n")
    assert at_the_gate(here, first) == (["src/greet.py"], [])
    assert here.view(second)["steps"] == [{"id": "S1", "done": False}]
    assert at_the_gate(here, second) == (["src/other.py"], [])


def test_two_clones_each_start_a_task_and_merge(here, upstream):
    ids = {upstream.planned(), here.planned()}
    upstream.commit()
    here.commit()
    here.git("pull", "--no-rebase")
    assert {row["id"] for row in here.project.status()["tasks"]} == ids


def test_evidence_survives_a_commit_and_a_clone_but_not_a_pull(here, tmp_path):
    task = here.verified()
    here.commit()
    assert here.clone(tmp_path / "fresh").project.resume(task)["evidence"] == "passed"
    others_push(here)
    here.git("pull", "--rebase")
    assert here.project.resume(task)["evidence"] == "out of date"


@pytest.mark.parametrize("options", [(), ("--depth=1",)])
def test_a_fresh_clone_goes_on_from_the_last_gate(here, tmp_path, options):
    task = here.implemented()
    here.commit()
    fresh = here.clone(tmp_path / "fresh", *options)
    fresh.write(fresh.project.resume(task)["artifacts"]["verify"], REPORT)
    assert fresh.project.submit(task)["out_of_scope"] == []
    fresh.write("unplanned.py", "x\n")
    fresh.commit()
    fresh.project.verify(task)
    assert fresh.project.submit(task)["out_of_scope"] == ["unplanned.py"]


def test_where_git_cannot_tell_the_file_is_listed(here, tmp_path):
    task = here.planned()
    here.write("src/greet.py", HELLO)
    pull_merge(here)
    fresh = here.clone(tmp_path / "fresh")
    fresh.project.resume(task)
    assert at_the_gate(fresh, task)[1] == ["src/other.py", "theirs.py"]


def test_a_fresh_clone_knows_that_the_default_branchs_commits_are_not_the_tasks(here, upstream, tmp_path):
    here.git("checkout", "-b", "topic")
    task = here.planned()
    here.write("src/greet.py", HELLO)
    here.commit()
    others_push(here)
    here.git("rebase", "origin/main")
    here.git("push", "origin", "topic")
    fresh = upstream.clone(tmp_path / "fresh", "--branch", "topic")
    fresh.project.resume(task)
    assert at_the_gate(fresh, task) == (["src/greet.py"], [])


@pytest.mark.parametrize("loss", ["expired", "turned off", "cleaned"])
def test_an_unplanned_commit_is_not_missed_when_the_checkouts_memory_is_lost(here, loss):
    if loss == "turned off":
        here.git("config", "core.logAllRefUpdates", "false")
        shutil.rmtree(here.path / ".git/logs")
    task = here.planned()
    here.write("unplanned.py", "x\n")
    here.commit("Unplanned", "unplanned.py")
    here.write("src/greet.py", HELLO)
    here.commit()
    if loss == "expired":
        here.git("reflog", "expire", "--expire=now", "--all")
        here.git("commit", "--allow-empty", "-m", "Later")
    elif loss == "cleaned":
        here.git("clean", "-fdx")
        here.project.resume(task)
    assert at_the_gate(here, task) == (["src/greet.py", "unplanned.py"], ["unplanned.py"])


def _no_commit(repo, tmp_path):
    return Repo.create(tmp_path / "new", commit=False)


def _shallow(repo, tmp_path):
    return repo.clone(tmp_path / "shallow", "--depth=1")


def _linked(repo, tmp_path):
    repo.git("worktree", "add", "-b", "side", str(tmp_path / "linked"))
    return Repo(tmp_path / "linked")


def _package(repo, tmp_path):
    package = Repo.create(repo.path / "a b (c)/한글", git=False)
    package.write(".arc/config.yaml", "{}\n")
    repo.commit()
    repo.write("elsewhere.py", "x\n")
    return package


def _with_submodule(repo, tmp_path):
    repo.git("submodule", "add", Repo.create(tmp_path / "library").path.as_uri(), "library")
    repo.commit()
    return repo


def _sparse(repo, tmp_path):
    repo.write("far/away.py", "x\n")
    repo.commit()
    repo.git("sparse-checkout", "set", "--sparse-index", "src", ".arc")
    return repo


def _with_crlf(repo, tmp_path):
    return repo.clone(tmp_path / "windows", "--config", "core.autocrlf=true")


def _sha256(repo, tmp_path):
    new = Repo.create(tmp_path / "new", git=False)
    new.git("init", "--object-format=sha256")
    new.commit()
    return new


def _with_a_persons_settings(repo, tmp_path):
    settings = (
        "color.ui=always log.decorate=full diff.noprefix=true status.showUntrackedFiles=no log.diffMerges=m "
        "log.showRoot=false log.abbrevCommit=true diff.renames=copies i18n.logOutputEncoding=UTF-16 "
        "diff.interHunkContext=9 log.date=relative status.showStash=true"
    )
    for setting in settings.split():
        repo.git("config", *setting.split("="))
    return repo


KINDS = [_no_commit, _shallow, _linked, _package, _with_submodule, _sparse, _with_crlf, _sha256]


@pytest.mark.parametrize("kind", [*KINDS, _with_a_persons_settings])
def test_kinds_of_repository(upstream, tmp_path, kind):
    repo = kind(upstream, tmp_path)
    task = repo.planned()
    repo.implement(task)
    assert repo.project.submit(task)["out_of_scope"] == []
    repo.write("스트레이 'a'.py", "x\n")
    repo.git("add", "-A")
    repo.git("-c", "i18n.logOutputEncoding=UTF-8", "commit", "--quiet", "-m", "Work")
    assert at_the_gate(repo, task) == (["src/greet.py", "스트레이 'a'.py"], ["스트레이 'a'.py"])
    assert repo.json("status", cwd=repo.path / "src")["data"]["task"]["status"] == "waiting"


def test_gits_variables_change_nothing(here, monkeypatch):
    here.write("src/other.py", "MINE = 1\n")
    for name in ("GLOB_PATHSPECS", "ICASE_PATHSPECS", "OBJECT_DIRECTORY", "NAMESPACE", "CONFIG", "TRACE"):
        monkeypatch.setenv(f"GIT_{name}", "1")
    monkeypatch.setenv("GIT_DIFF_OPTS", "--unified=9")
    task = here.planned()
    here.write("src/greet.py", HELLO)
    assert at_the_gate(here, task) == (["src/greet.py"], [])
    work = work_of(here, task)
    assert unified(work.tree, work.changes.files).count("\n # line") == 3


def test_a_change_inside_a_submodule_is_listed(upstream, tmp_path):
    repo = _with_submodule(upstream, tmp_path)
    task = repo.planned()
    repo.write("src/greet.py", HELLO)
    repo.write("library/src/other.py", "x\n")
    assert at_the_gate(repo, task)[1] == ["library/src/other.py"]


def test_a_pull_that_moves_a_submodule_is_no_change(upstream, tmp_path):
    here = _with_submodule(upstream, tmp_path).clone(tmp_path / "here", "--recurse-submodules")
    task = here.planned()
    Repo(upstream.path / "library").git("commit", "--allow-empty", "-m", "Newer")
    upstream.commit("Move the library")
    here.git("pull", "--no-recurse-submodules")
    here.write("src/greet.py", HELLO)
    assert at_the_gate(here, task) == (["src/greet.py"], [])


def test_odd_files_are_listed_and_stop_nothing(here):
    task = here.planned()
    here.write("src/greet.py", HELLO)
    odd = ["-dash", "line\nbreak", os.fsdecode(b"latin\xe9"), "star*"]
    for name in odd:
        here.write(name, b"\0\xff")
    (here.path / "link").symlink_to("nowhere")
    os.mkfifo(here.path / "pipe")
    os.chmod(here.path / "README.md", 0o755)
    Repo.create(here.path / "nested")
    expected = sorted(
        [*odd, "link", "README.md", "nested/README.md", "nested/src/greet.py", "nested/src/other.py"]
    )
    assert at_the_gate(here, task)[1] == expected
    here.approve(task)
    here.commit()
    assert "out_of_scope" not in here.project.resume(task)


def test_a_folder_replaced_by_a_link_is_deleted_and_not_read_through(here, tmp_path):
    task = here.planned(check=None)
    shutil.move(here.path / "src", tmp_path / "outside")
    (here.path / "src").symlink_to(tmp_path / "outside")
    assert at_the_gate(here, task)[1] == ["src", "src/other.py"]
    assert work_of(here, task).changes.files["src/other.py"]["after"] is None


def test_git_changing_line_ends_keeps_approvals_and_evidence(here, tmp_path):
    task = here.verified()
    here.commit()
    windows = _with_crlf(here, tmp_path)
    assert b"\r\n" in (windows.path / windows.plan_path(task)).read_bytes()
    assert windows.project.resume(task)["evidence"] == "passed"
    assert windows.project.submit(task)["out_of_scope"] == []


def test_outside_git_the_gate_says_that_it_could_not_compare(tmp_path):
    repo = Repo.create(tmp_path / "plain", git=False)
    task = repo.verified()
    repo.project.submit(task)
    assert "changes could not be compared" in repo.summary(task)
    repo.write("src/greet.py", HELLO + "LATE = 1\n")
    assert repo.project.resume(task)["evidence"] == "out of date"


def test_looking_at_a_repository_runs_nothing_from_it(upstream, tmp_path):
    ran = tmp_path / "ran"
    upstream.configure(f"checks: ['touch {ran}']\n")
    upstream.git("checkout", "-b", "topic")
    task = upstream.planned(check=f"touch {ran}")
    for name in ("arc.py", "json.py", "yaml.py", "sitecustomize.py"):
        upstream.write(name, f"open({str(ran)!r}, 'w')\n")
    upstream.write(".gitattributes", "* filter=x diff=x\n")
    upstream.commit()
    clone = upstream.clone(tmp_path / "clone")
    clone.git("config", "core.fsmonitor", f"touch {ran}; false")
    clone.git("config", "diff.x.textconv", f"touch {ran}; cat")
    commands = (
        "status",
        f"status {task}",
        "log",
        "log --file arc.py",
        "show",
        "resume",
        "check --base origin/main",
    )
    for command in commands:
        done = clone.run(*command.split())
        assert done.stdout and not done.stderr, command
    assert not ran.exists()
    clone.project.verify(task)
    assert ran.exists()
