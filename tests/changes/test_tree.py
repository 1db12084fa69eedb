import json
import os
import resource
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from changing import HELLO, at_the_gate, listed, work_of
from scratch import ARC, Repo

from arc.changes import diffs
from arc.changes.git import files_at
from arc.changes.tree import Tree


def files_by_git(repo):
    repo.git("add", "-A")
    rows = [row.partition("\t") for row in repo.git("ls-files", "--stage", "-z").split("\0")]
    return {path: entry[:-2] for entry, _, path in rows if path}


def git_folder(repo):
    return {path: path.read_bytes() for path in (repo.path / ".git").rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "settings", ["", "core.autocrlf=true core.safecrlf=true", "core.fileMode=false", "core.splitIndex=true"]
)
def test_a_look_sees_what_git_add_would_and_writes_nothing_in_git(repo, settings):
    repo.write("crlf.txt", "a\r\nb\r\n")
    repo.write("becomes_a_folder", "x\n")
    repo.commit()
    for setting in settings.split():
        repo.git("config", *setting.split("="))
    repo.git("status")
    repo.write(".git/hooks/post-index-change", "#!/bin/sh\ntouch .git/ran\n")
    (repo.path / "becomes_a_folder").unlink()
    for name in ("crlf.txt", "new.txt", "becomes_a_folder/a", "run.sh"):
        repo.write(name, "a\r\nb\nc\r\n")
    for name in ("run.sh", "README.md", ".git/hooks/post-index-change"):
        os.chmod(repo.path / name, 0o755)
    (repo.path / "link").symlink_to("src")
    before = git_folder(repo)
    files = Tree(str(repo.path)).files
    assert git_folder(repo) == before
    repo.git("config", "core.safecrlf", "false")
    assert files == files_by_git(repo)


def test_a_look_takes_three_processes(repo, monkeypatch):
    task, commands, run = repo.planned(), [], subprocess.run
    repo.write("src/greet.py", HELLO)
    repo.write("new.py", "x\n")
    monkeypatch.setattr(
        subprocess, "run", lambda command, **more: commands.append(command) or run(command, **more)
    )
    code = work_of(repo, task)
    assert code.changes.files and code.fingerprint and code.head
    assert len(commands) == 3


def test_readers_go_on_side_by_side_while_temporary_files_come_and_go(repo):
    task, stop = repo.planned(), threading.Event()
    repo.write("src/greet.py", HELLO)

    def churn():
        while not stop.is_set():
            for number in range(20):
                repo.write(f"t/{number}.tmp", "x" * 50_000)
            for number in range(20):
                (repo.path / f"t/{number}.tmp").unlink()

    with ThreadPoolExecutor(4) as pool:
        pool.submit(churn)
        try:
            replies = list(pool.map(lambda _: work_of(repo, task).changes, range(30)))
        finally:
            stop.set()
    assert all("src/greet.py" in changes.files and not changes.hidden for changes in replies)


def without_privileges(repo, *arguments):
    """In a user namespace of its own, root too must heed the permissions."""
    prefix = ["unshare", "--user"] if os.geteuid() == 0 else []
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("root needs Linux's user namespaces to lose its privileges")
    done = subprocess.run([*prefix, *arguments], cwd=repo.path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_an_unreadable_file_stops_nothing_and_is_unseen_if_planned_or_tracked(repo):
    task = repo.planned(files=["src/greet.py", "planned.py"])
    repo.write("src/greet.py", HELLO)
    for name in ("locked.txt", "planned.py", "src/other.py", "folder/file"):
        repo.write(name, "x\n")
        os.chmod(repo.path / name.removesuffix("/file"), 0)
    without_privileges(repo, ARC, "verify")
    without_privileges(repo, ARC, "new", "Another")
    script = (
        "from arc.changes.work import Store, Work, tasks; store = Store.find('.');"
        f"changes = Work(store, tasks.named(store, '{task}')).changes; print(*changes.files, changes.hidden)"
    )
    assert (
        without_privileges(repo, sys.executable, "-c", script)
        == "src/greet.py ['planned.py', 'src/other.py']\n"
    )


@pytest.mark.parametrize("trouble", ["read-only", "full disk"])
def test_status_needs_no_room(repo, trouble):
    task = repo.planned()
    repo.write("src/greet.py", HELLO)
    repo.write('new "file".py', "x\n")
    at_the_gate(repo, task)
    if trouble == "read-only":
        subprocess.run(["chmod", "-R", "a-w", repo.path], check=True)
        reply = without_privileges(repo, ARC, "status", "--json")
    else:
        reply = subprocess.check_output(
            [ARC, "status", "--json"],
            cwd=repo.path,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)),
        )
    assert json.loads(reply)["data"]["task"]["status"] == "waiting"


@pytest.fixture
def library(repo, tmp_path):
    repo.git("submodule", "add", Repo.create(tmp_path / "library").path.as_uri(), "lib")
    repo.commit()
    repo.git("checkout", "-b", "topic")
    return Repo(repo.path / "lib")


def test_a_submodule_is_listed_fingerprinted_and_checked_file_by_file(repo, library):
    task = repo.planned("do", files=["lib/src/greet.py"], check=None)
    library.write("src/greet.py", HELLO)
    fingerprint = work_of(repo, task).fingerprint
    for step in (lambda: None, library.commit, repo.commit):
        step()
        code = work_of(repo, task)
        assert (listed(repo, task), code.fingerprint) == ((["lib/src/greet.py"], []), fingerprint)
        assert code.compared == {"lib/src/greet.py": (1, 1, None)}
    assert repo.project.submit(task)["status"] == "done"
    repo.commit()
    assert repo.project.check("main")["failures"] == []
    assert files_at(code.tree.git, "HEAD")["lib/src/greet.py"] == code.tree.files["lib/src/greet.py"]


def test_a_submodule_that_is_not_checked_out_is_one_unchanged_entry(repo, library, tmp_path):
    clone = repo.clone(tmp_path / "clone")
    tree = Tree(str(clone.path))
    assert tree.dirty == {}
    assert (
        tree.files["lib"]
        == files_at(tree.git, "HEAD")["lib"]
        == f"160000 {tree.git.text('rev-parse', 'HEAD:lib')}"
    )


def test_a_submodule_with_its_own_tasks_is_one_entry(repo, library):
    task = repo.planned()
    library.write(".arc/states/a.state.json", "{}\n")
    assert listed(repo, task) == ([], [])
    library.write("src/greet.py", HELLO)
    assert listed(repo, task) == (["lib"], ["lib"])


@pytest.mark.parametrize("commit", [True, False])
def test_a_nested_repository_is_listed_file_by_file(repo, commit):
    nested = Repo.create(repo.path / "vendor/lib", commit=commit)
    task = repo.planned()
    assert listed(repo, task) == ([], [])
    nested.write("src/other.py", "x\n")
    nested.commit()
    assert listed(repo, task) == (["vendor/lib/src/other.py"], ["vendor/lib/src/other.py"])
    repo.git("add", "-A")
    assert listed(repo, task)[1] == ["vendor/lib/src/other.py"]


def test_a_nested_repository_is_compared_with_how_it_stood_at_the_start(repo):
    nested = Repo.create(repo.path / "lib")
    task = repo.planned(files=["lib/src/"])
    nested.write("src/greet.py", HELLO)
    (nested.path / "README.md").unlink()
    nested.commit()
    assert work_of(repo, task).compared == {"lib/README.md": (0, 1, None), "lib/src/greet.py": (1, 1, None)}


def test_the_fingerprints_that_take_in_the_docs(repo):
    task = repo.planned(more="docs: [README.md]\n")
    before = work_of(repo, task)
    fingerprints = (before.fingerprint, before.whole)
    repo.write("README.md", "New\n")
    after = work_of(repo, task)
    assert after.fingerprint == fingerprints[0]
    assert after.fingerprint_under(None) == after.whole != fingerprints[1]


def test_only_prose_and_images_under_docs_keep_the_evidence(repo):
    task = repo.planned(more="docs: [docs/, src/other.py, requirements.txt]\n")
    repo.implement(task)
    for name in ("docs/guide.md", "docs/shot.PNG"):
        repo.write(name, "New\n")
    assert repo.project.resume(task)["evidence"] == "passed"
    for name in ("src/other.py", "docs/conf.py", "requirements.txt"):
        repo.project.verify(task)
        repo.write(name, "import missing\n")
        assert repo.project.resume(task)["evidence"] == "out of date", name


def test_a_repository_of_another_user_is_refused_with_the_fix(repo):
    if os.name == "nt" or os.geteuid():
        pytest.skip("only root can give a folder away")
    os.chown(repo.path, 12345, 12345)
    for command in (["new", "A task"], ["check"]):
        error = repo.json(*command)["error"]
        assert "another user owns it" in error["message"]
    subprocess.run(
        error["hint"].partition(": ")[2].replace("--global", "-f ../trusted"), shell=True, cwd=repo.path
    )
    assert repo.json("new", "A task", env={"GIT_CONFIG_GLOBAL": str(repo.path.parent / "trusted")})["ok"]


def test_a_damaged_nested_repository_stops_nothing(repo):
    nested = Repo.create(repo.path / "lib")
    nested.write(".git/index", "damaged" * 10)
    assert listed(repo, repo.planned()) == ([], [])


def test_a_look_at_a_sparse_index_writes_nothing_in_git(repo):
    repo.write("far/away.py", "x\n")
    repo.commit()
    repo.git("sparse-checkout", "set", "--sparse-index", "src")
    repo.write("src/greet.py", HELLO)
    before, tree = git_folder(repo), Tree(str(repo.path))
    assert diffs.compare(tree, tree.dirty) == {"src/greet.py": (1, 1, None)}
    assert git_folder(repo) == before


def test_a_partial_clone_fetches_nothing_and_shows_what_it_has(repo, tmp_path):
    old = Tree(str(repo.path)).files["README.md"]
    repo.write("README.md", "New\n")
    repo.commit()
    repo.git("config", "uploadpack.allowFilter", "true")
    clone = repo.clone(tmp_path / "clone", "--filter=blob:none")
    clone.write("src/greet.py", HELLO)
    before, tree = git_folder(clone), Tree(str(clone.path))
    changes = tree.dirty | {"README.md": {"before": old, "after": tree.files["README.md"]}}
    assert diffs.compare(tree, changes) == {"src/greet.py": (1, 1, None), "README.md": (None, None, None)}
    assert tree.read("README.md", old) is None
    assert git_folder(clone) == before
