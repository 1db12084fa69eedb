import os
import shutil

from changing import work_of
from scratch import GREET

from arc.changes import diffs, patch
from arc.changes.tree import SNAPSHOTS, Tree


def kept(repo, task):
    code = work_of(repo, task)
    code.keep_snapshot()
    return {path: change["after"] for path, change in code.changes.files.items()}


def packs(repo):
    return list((repo.path / SNAPSHOTS).glob("pack/*.pack"))


def git_files(repo):
    return {path: path.read_bytes() for path in (repo.path / ".git").rglob("*") if path.is_file()}


def test_a_snapshot_outlasts_the_work_tree_and_gits_own_objects(repo):
    task = repo.planned()
    repo.write("committed.py", "first\n")
    repo.commit("Work", "committed.py")
    repo.write("src/greet.py", GREET + "A = 1\n")
    repo.write("new.py", "one\n")
    (repo.path / "link").symlink_to("new.py")
    before = git_files(repo)
    then = kept(repo, task)
    assert git_files(repo) == before

    repo.git("reset", "--hard", "HEAD~")
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "--prune=now")
    repo.write("new.py", "one\ntwo\n")
    tree = Tree(str(repo.path))
    assert {path: tree.read(path, content) for path, content in then.items()} == {
        "committed.py": b"first\n",
        "link": b"new.py",
        "new.py": b"one\n",
        "src/greet.py": GREET.encode() + b"A = 1\n",
    }
    assert tree.lines("new.py", then["new.py"]) == patch.line_hashes(b"one\n")
    since = {"new.py": {"before": then["new.py"], "after": tree.files["new.py"]}}
    assert diffs.unified(tree, since).endswith(" one\n+two\n")
    assert not list((repo.path / ".arc/local").glob("scratch-*"))


def test_a_huge_file_is_hashed_and_not_copied(repo):
    task = repo.planned()
    repo.write("huge.bin", os.urandom(2 * 2**20))
    repo.write("small.py", "x\n")
    assert kept(repo, task)["huge.bin"] == "100644 " + repo.git("hash-object", "huge.bin")
    assert sum(path.stat().st_size for path in (repo.path / ".arc/local").rglob("*")) < 2**19


def test_the_same_files_are_kept_once_and_the_oldest_snapshots_go(repo, monkeypatch):
    monkeypatch.setattr("arc.changes.tree.SNAPSHOT_BYTES", 25_000)
    task, versions = repo.planned(), []
    for _ in range(3):
        repo.write("data.bin", os.urandom(10_000))
        versions.append(kept(repo, task)["data.bin"])
        kept(repo, task)
    assert len(packs(repo)) == 2
    (repo.path / "data.bin").unlink()
    tree = Tree(str(repo.path))
    assert [tree.read("data.bin", version) is not None for version in versions] == [False, True, True]


def test_nothing_is_kept_or_pruned_through_a_link(repo, tmp_path, monkeypatch):
    monkeypatch.setattr("arc.changes.tree.MOST_SNAPSHOTS", 0)
    task, outside = repo.planned(), tmp_path / "outside"
    (outside / "pack").mkdir(parents=True)
    (outside / "pack/mine.pack").write_text("mine")
    shutil.rmtree(repo.path / SNAPSHOTS, ignore_errors=True)
    (repo.path / SNAPSHOTS).symlink_to(outside)
    repo.write("new.py", "x\n")
    kept(repo, task)
    assert os.listdir(outside / "pack") == ["mine.pack"]
