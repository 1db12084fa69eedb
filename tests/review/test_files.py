"""The diffs on the page."""

import json
import re

from reviewing import section, submit_work, words
from scratch import REPORT

from arc.review import files


def lines(markup, kind):
    return [int(line) for line in re.findall(rf'{kind}[a-z ]*" data-line="-?(\d+)"', markup)]


def test_a_rename_and_an_edit_of_a_repetitive_file_show_only_the_changed_lines(repo, site):
    code = "".join(f"if x < {n}: pass\n" for n in range(300))
    values = [n % 3 for n in range(800)]
    repo.write("src/a.py", code)
    repo.write("list.json", json.dumps(values, indent=1) + "\n")
    repo.commit()
    task = repo.planned("do", files=["src/*.py", "list.json"], check=None)
    (repo.path / "src/a.py").unlink()
    repo.write("src/b.py", code.replace("x < 150:", "x >= 150:"))
    values[200] = values[560] = 9
    repo.write("list.json", json.dumps(values, indent=1) + "\n")
    for _ in ("while it is open", "from the record"):
        changes = section(site.page(task), "changes")
        assert "src/a.py => src/b.py renamed +1 −1" in words(changes) and "list.json +2 −2" in words(changes)
        assert lines(changes, "add") == lines(changes, "del") == [202, 562, 151]
        if repo.view(task)["status"] != "done":
            assert repo.project.submit(task)["status"] == "done"


def test_a_rename_does_not_hide_that_the_old_name_is_out_of_scope(repo, site):
    task = repo.planned(files=["src/greet.py", "src/new.py"])
    (repo.path / "src/other.py").rename(repo.path / "src/new.py")
    assert "src/other.py => src/new.py" in words(section(site.page(task), "out_of_scope"))


def test_the_second_round_shows_what_was_written_and_removed_since_the_first(repo, site):
    task = repo.planned(files=["src/**", "tests/test_new.py"])
    repo.write("src/new.py", "NEW = 1\nassert guard\nLAST = 1\n")
    repo.write("src/other.py", "OTHER = 2\n")
    repo.write("tests/test_new.py", "def test_new(): ...\n")
    submit_work(repo, task)
    site.decide(task, "reject", comments=[{"place": "src/new.py:1", "text": "Spell it out"}])
    repo.write("src/new.py", "NEW = 1\nLAST = 1\nMORE = 2\n")
    (repo.path / "tests/test_new.py").unlink()
    submit_work(repo, task)
    page = site.page(task)
    since = section(page, "since")
    assert (lines(since, "add"), lines(since, "del")) == ([3], [2, 1])
    assert "assert guard" in words(since) and "tests/test_new.py deleted" in words(since)
    assert lines(section(page, "changes"), "fresh") == [3]
    assert "src/other.py as you sent it back" in words(page) and "src/new.py:1 Spell it out" in words(page)
    assert "tests/test_new.py taken back" in words(section(page, "criteria"))


def test_a_later_gate_shows_only_what_differs_from_the_approval(repo, site):
    task = repo.planned(files=["src/**"])
    repo.write("src/guard.py", "assert safe\n")
    repo.write("src/other.py", "OTHER = 2\n")
    submit_work(repo, task)
    repo.approve(task)
    repo.replace("src/greet.py", "# line 2\n", "# second\n")
    (repo.path / "src/guard.py").unlink()
    repo.write(repo.view(task)["artifacts"]["verify"], REPORT)
    repo.project.verify(task)
    repo.project.submit(task)
    page = site.page(task)
    assert lines(section(page, "changes"), "add") == [2] and "src/other.py" in section(page, "approved")
    assert "src/guard.py deleted since you approved it" in words(section(page, "changes"))
    assert "deleted  src/guard.py" in repo.summary(task)


def test_an_amended_plan_is_compared_with_the_approved_and_the_rejected_text(repo, site):
    task = repo.planned()
    for old, new in (("A constant", "A flag"), ("Users asked", "Nobody asked")):
        repo.replace(repo.plan_path(task), old, new)
        repo.project.submit(task)
        since = section(site.page(task), "since")
        repo.reject("Think again")
    approved, rejected = map(words, since.split("since you sent it back"))
    assert "A constant" in approved and "Nobody asked" in approved
    assert "A constant" not in rejected and "Users asked" in rejected


def test_a_change_with_no_lines_to_show_says_what_it_is(repo, site):
    repo.write("crlf.txt", "one\n")
    repo.write("end.txt", "one\n")
    repo.write("bom.txt", "one\n")
    repo.write("mixed.txt", "one\ntwo\n")
    repo.write("hidden.txt", "a b\nadmin\n")
    repo.commit()
    task = repo.planned(files=["**"])
    repo.write("crlf.txt", "one\r\n")
    repo.write("end.txt", "one")
    repo.write("bom.txt", "\ufeffone\n")
    repo.write("mixed.txt", "one\r\ntwo\n")
    repo.write("hidden.txt", "a\xa0b\nad\u200bmin\n")
    repo.write("logo.png", b"\x89PNG\0\1")
    repo.write("large.txt", "x" * (2**20 + 1))
    repo.write("empty.txt", "")
    repo.write("옛 글.txt", "한".encode("cp949"))
    (repo.path / "src/other.py").chmod(0o755)
    (repo.path / "README.md").unlink()
    shown = words(section(site.page(task), "changes"))
    for expected in (
        "bom.txt +1 −1 It now starts with a BOM",
        "It now has mixed line ends. 1one 1one\\r",
        "1a\\xa0b 2ad\\u200bmin",
        "crlf.txt +1 −1 It now has CRLF line ends",
        "end.txt +1 −1 It now has no final line break",
        "logo.png added A binary file: 0 → 6 bytes",
        "large.txt added Not shown: it is over 1 MB",
        "empty.txt added +0 −0 It is empty",
        "옛 글.txt added +1 −0 1\\udcc7",
        "src/other.py +0 −0 It is now an executable",
        "README.md deleted +0 −1 1# Greeter",
    ):
        assert expected in shown


def test_approve_names_what_was_never_shown(repo, site, monkeypatch):
    monkeypatch.setattr(files, "MOST_ROWS", 100)
    monkeypatch.setattr(files, "MOST_FILES", 8)
    task = repo.planned(files=["**"])
    repo.write("lock.txt", "".join(f"pin {n}\n" for n in range(101)))
    repo.write("large.txt", "x" * (2**20 + 1))
    for number in range(10):
        repo.write(f"vendor/lib/{number}.js", f"vendored({number})\n")
    submit_work(repo, task)
    page = site.page(task)
    assert "GREETING" in page and "pin 0" not in page and "vendor/lib/ 10 files +10" in words(page)
    assert "Never shown on this page: large.txt, lock.txt, vendor/lib/." in page

    left_out = re.findall(r'id="(file-\w+)" data-path="(?:lock.txt|vendor/lib/)"', page)
    page = site.page(f"{task}?open={'&open='.join(left_out)}")
    assert "pin 100" in page and "vendored(0)" in words(page)
    assert re.search("Never shown on this page: large.txt, [^<]*vendor/lib/9.js", page)
