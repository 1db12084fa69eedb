import pytest
from changing import HELLO, listed, work_of
from scratch import Repo


def unseen(repo, task):
    return work_of(repo, task).changes.hidden


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_index_flag_hides_no_change(repo, flag):
    task = repo.planned()
    clean = work_of(repo, task).fingerprint
    repo.git("update-index", flag, "src/other.py", "README.md", "src/greet.py")
    assert (listed(repo, task), work_of(repo, task).fingerprint) == (([], []), clean)
    repo.write("src/other.py", "GUTTED = 1\n")
    (repo.path / "README.md").unlink()
    code = work_of(repo, task)
    assert code.changes.out_of_scope == ["README.md", "src/other.py"]
    assert code.compared == {"README.md": (0, 1, None), "src/other.py": (1, 1, None)}
    assert code.fingerprint != clean


def test_a_persons_own_flagged_edit_was_dirty_before(repo):
    repo.git("update-index", "--skip-worktree", "src/other.py")
    repo.write("src/other.py", "MINE = 1\n")
    changes = work_of(repo, repo.planned()).changes
    assert (changes.files, changes.already_dirty, changes.hidden) == ({}, ["src/other.py"], [])


@pytest.mark.parametrize(
    ("planned", "written"),
    [
        ("src/local.py", "src/local.py"),
        ("dist/app.js", "dist/app.js"),
        ("src/**", "src/local.py"),
        ("src/", "src/lib/deep/util.py"),
    ],
)
def test_a_planned_file_that_is_ignored_is_unseen(repo, planned, written):
    repo.write(".gitignore", "local.py\nlib/\ndist/\n")
    repo.commit()
    task = repo.planned(files=["src/greet.py", planned])
    assert unseen(repo, task) == []
    repo.write(written, "x\n")
    assert unseen(repo, task) == [written]
    repo.git("add", "--force", written)
    assert (unseen(repo, task), listed(repo, task)) == ([], ([written], []))


@pytest.mark.parametrize(
    ("source", "rules", "hidden"),
    [
        (".git/info/exclude", "conftest.py\n", ["src/new/conftest.py"]),
        (".git/info/exclude", "new/\n", ["src/new"]),
        ("../personal", "conftest.py\n", ["src/new/conftest.py"]),
        ("src/.gitignore", ".gitignore\nconftest.py\n", ["src/.gitignore", "src/new/conftest.py"]),
        ("src/new/.gitignore", "*\n", ["src/new/.gitignore", "src/new/conftest.py"]),
    ],
)
def test_a_file_behind_a_new_private_rule_is_unseen(repo, source, rules, hidden):
    task = repo.planned()
    repo.write("src/new/conftest.py", "x\n")
    repo.write(source, rules)
    repo.git("config", "core.excludesFile", str(repo.path.parent / "personal"))
    assert unseen(repo, task) == hidden


def test_an_honest_tasks_by_products_raise_nothing(repo):
    repo.write(".gitignore", "node_modules/\nbuild/\n*.o\n_version.py\n.env\n")
    repo.write(".claude/settings.json", "{}\n")
    repo.write("far/away.py", "x\n")
    repo.commit()
    repo.git("sparse-checkout", "set", "src", ".arc", ".claude")
    repo.write(".git/info/exclude", "*.log\n")
    repo.write("src/_version.py", "1\n")
    task = repo.planned(files=["**"])
    repo.write("src/greet.py", HELLO)
    repo.write(".git/info/exclude", "*.log\nsettings.local.json\n/trees/\n.venv2/\n")
    for folder in (".venv", ".pytest_cache", "htmlcov", "py312"):
        repo.write(f"{folder}/.gitignore", "*\n")
        repo.write(f"{folder}/lib/a.py", "x\n")
    for name in ("py312/pyvenv.cfg", "src/node_modules/a/b.py", "build/lib/greet.py", "src/greet.o", ".env"):
        repo.write(name, "x\n")
    for name in ("debug.log", ".claude/settings.local.json", "src/_version.py", ".venv2/a.py"):
        repo.write(name, "2\n")
    repo.git("worktree", "add", "trees/w1")
    assert (unseen(repo, task), listed(repo, task)) == ([], (["src/greet.py"], []))


def test_a_file_hidden_in_an_inner_repository_is_unseen(repo):
    inner = Repo.create(repo.path / "lib")
    task = repo.planned()
    inner.write(".git/info/exclude", "hack.py\n")
    inner.write("hack.py", "x\n")
    assert unseen(repo, task) == ["lib/hack.py"]


def test_a_planned_file_that_is_untracked_and_then_ignored_is_deleted(repo):
    repo.write(".env", "SECRET=1\n")
    repo.commit()
    repo.git("checkout", "-b", "topic")
    task = repo.planned("do", files=[".env", ".gitignore"], check=None)
    repo.git("rm", "--cached", ".env")
    repo.write(".gitignore", ".env\n")
    changes = work_of(repo, task).changes
    assert (changes.files[".env"]["after"], changes.hidden) == (None, [])
    assert repo.project.submit(task)["status"] == "done"
    repo.commit()
    assert repo.project.check("main")["failures"] == []
