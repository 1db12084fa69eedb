import pytest
from scratch import GREET

from arc.changes import diffs
from arc.changes.diffs import LineCounts
from arc.changes.tree import Tree

UNKNOWN = LineCounts(None, None, None)


def compared(repo):
    tree = Tree(str(repo.path))
    return diffs.compare(tree, tree.dirty)


def test_lines_are_counted_and_renames_are_found(repo):
    repo.write("src/hello.py", GREET + "MORE = 1\n")
    repo.git("rm", "src/greet.py", "README.md")
    repo.write("src/other.py", "OTHER = 2\nAND = 3\n")
    repo.write("한 글\t.bin", b"\0\1")
    repo.write("huge.txt", "line\n" * 300_000)
    assert compared(repo) == {
        "src/hello.py": LineCounts(1, 0, "src/greet.py"),
        "src/other.py": LineCounts(2, 1, None),
        "README.md": LineCounts(0, 1, None),
        "한 글\t.bin": UNKNOWN,
        "huge.txt": UNKNOWN,
    }


def test_the_diff_is_gits_own_whatever_the_settings_and_attributes_say(repo):
    repo.write(".gitattributes", "* -diff\n")
    repo.commit()
    repo.replace("src/greet.py", '"hi"', '"안녕"')
    repo.write("새.py", "x\n")
    repo.git("add", "-N", ".")
    expected = repo.git("-c", "core.quotePath=false", "diff", "--text") + "\n"
    for setting in (
        "color.ui=always",
        "diff.noprefix=true",
        "diff.external=false",
        "core.sparseCheckout=true",
    ):
        repo.git("config", *setting.split("="))
    tree = Tree(str(repo.path))
    assert diffs.unified(tree, tree.dirty) == expected


def test_paths_are_from_the_projects_root(repo):
    repo.write("src/new.py", "x\n")
    tree = Tree(str(repo.path / "src"))
    assert diffs.compare(tree, tree.dirty) == {"new.py": LineCounts(1, 0, None)}


@pytest.mark.parametrize("content", ["100644 " + "1" * 40, "100644 HEAD:README.md", "--help", "160000 x\ny"])
def test_a_side_that_is_not_to_be_had_spoils_no_other_file(repo, content):
    repo.write("new.py", "x\n")
    tree = Tree(str(repo.path))
    odd_paths = dict.fromkeys(["../up", ".git/config", "a\0b", "", "/x", "\ud800"], tree.dirty["new.py"])
    changes = {**tree.dirty, **odd_paths, "odd.py": {"before": None, "after": content}}
    assert diffs.compare(tree, changes) == dict.fromkeys(changes, UNKNOWN) | {"new.py": (1, 0, None)}
    assert diffs.unified(tree, changes).count("diff --git") == 1
