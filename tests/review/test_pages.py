"""What the pages say, for tasks in every state."""

import html
import json
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reviewing import at_plan_gate, served, submit_work
from scratch import REPORT, Repo, refused

from arc.changes.edits import opcodes
from arc.review import files, prose
from arc.review.diff import Difference
from arc.verbs import decisions


@pytest.fixture
def site(repo):
    with served(repo) as site:
        yield site


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup.replace("</td>", " "))).split())


def section(page, name):
    return re.search(rf'<section id="{name}">(.*?)</section>', page, re.DOTALL)[1]


def marked(markup):
    return [int(line) for line in re.findall(r'fresh" data-line="(\d+)"', markup)]


def test_what_waits_comes_first_then_the_rest_by_phase(repo, site):
    assert "There is no task yet" in site.page() and not (repo.path / ".arc").exists()
    at_plan_gate(repo, title="At the gate")
    repo.drafted(title="Being planned")
    repo.planned(title="Being built")
    decisions.drop(repo.store, repo.drafted(title="Given up"), channel="terminal")
    repo.write(".arc/states/broken.state.json", "{")
    order = "broken.state.json.*Waiting for you At the gate.*In plan Being planned.*In impl Being built"
    assert re.search(f"{order}.*0 of 1 steps.*Closed Given up", words(site.page()))
    assert "<title>(1) project" in site.page()


def test_a_plan_shows_its_checks_its_waves_and_what_may_change(repo, site):
    more = (
        "  - {id: S2, text: Beside, files: [b.py]}\n  - {id: S3, text: After, files: [c.py], needs: [S1]}\n"
    )
    page = site.page(at_plan_gate(repo, more=more))
    assert "C1 It says hello+ S1 src/greet.py grep -q hello src/greet.py" in words(section(page, "criteria"))
    steps = words(section(page, "steps"))
    assert re.search("Wave 1.*S1 Change.*S2 Beside.*Wave 2 S3 After c.py after S1", steps)
    assert "impl may change src/greet.py b.py c.py" in steps
    assert "<h3>Risks</h3>" in section(page, "plan")


def test_changes_out_of_scope_are_set_apart(repo, site):
    task = repo.planned()
    repo.write("src/other.py", "OTHER = 2\n")
    submit_work(repo, task)
    page = site.page(task)
    stray, changes = words(section(page, "stray")), words(section(page, "changes"))
    assert "OTHER = 2" in stray and "OTHER" not in changes
    assert 'GREETING = "hello"' in changes and "17 unchanged lines" in changes and "line 1 " not in changes
    assert "1 file out of scope: src/other.py" in words(page)
    assert "passed grep -q hello" in words(section(page, "criteria"))


def test_evidence_that_failed_or_is_old_never_reads_as_passed(repo, site):
    task = repo.planned(check="cat src/other.py && grep -q hello src/greet.py")
    assert "not run" in words(section(site.page(task), "criteria"))
    refused("checks_failed", repo.project.verify, task)
    assert re.search("failed cat .*OTHER = 1", words(section(site.page(task), "criteria")))
    submit_work(repo, task)
    repo.replace("src/greet.py", "hello", "bye")
    page = site.page(task)
    assert "out of date" in words(section(page, "criteria")) and "data-decides" not in page


def test_verify_shows_an_unmet_verdict_and_only_the_lines_written_since_the_approval(repo, site):
    task = repo.implemented()
    assert "src/greet.py" in section(site.page(task), "approved")
    repo.replace("src/greet.py", "# line 2\n", "# second\n")
    repo.write(repo.view(task)["artifacts"]["verify"], REPORT.replace("true", "false"))
    repo.project.verify(task)
    repo.project.submit(task)
    page = site.page(task)
    assert "C1 is not met." in page and "Nothing." in section(page, "reports")
    assert "Since you approved it: 1 line written" in page
    assert marked(section(page, "changes")) == [2]


def test_work_that_was_sent_back_is_compared_with_what_was_sent_back(repo, site):
    task = repo.planned(files=["src/**"])
    repo.write("src/new.py", "NEW = 1\n")
    repo.write("src/other.py", "OTHER = 2\n")
    submit_work(repo, task)
    site.decide(task, "reject", comments=[{"place": "src/greet.py:5", "text": "Spell it out"}])
    repo.replace("src/greet.py", "line 5", "line five")
    repo.write("src/new.py", "NEW = 2\n")
    submit_work(repo, task)
    page = site.page(task)
    assert "src/greet.py:5 Spell it out" in words(page)
    assert marked(page) == [5]
    assert "src/other.py as you sent it back" in words(page)
    assert "That version was not committed, so the lines cannot be marked" in page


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


def test_a_finished_task_shows_what_was_approved_and_not_what_came_later(repo, site):
    task = repo.finished()
    repo.commit()
    repo.replace("src/greet.py", "hello", "LATER")
    repo.replace(repo.plan_path(task), "Users asked", "LATER")
    page = site.page(task)
    assert 'GREETING = "hello"' in words(page) and "judged met" in page and "docs approved" in page
    assert "LATER" not in page and "data-decides" not in page


def test_a_change_with_no_lines_to_show_says_what_it_is(repo, site):
    repo.write("crlf.txt", "one\n")
    repo.write("end.txt", "one\n")
    repo.commit()
    task = repo.planned(files=["**"])
    repo.write("crlf.txt", "one\r\n")
    repo.write("end.txt", "one")
    repo.write("logo.png", b"\x89PNG\0\1")
    repo.write("large.txt", "x" * (2**20 + 1))
    repo.write("empty.txt", "")
    repo.write("옛 글.txt", "한".encode("cp949"))
    (repo.path / "src/other.py").chmod(0o755)
    (repo.path / "README.md").unlink()
    shown = words(section(site.page(task), "changes"))
    for expected in (
        "crlf.txt It now has CRLF line ends",
        "end.txt It now has no final line break",
        "logo.png added A binary file: 0 → 6 bytes",
        "large.txt added Not shown: it is over 1 MB",
        "empty.txt added It is empty",
        "옛 글.txt added +1 1\\udcc7",
        "src/other.py It is now an executable",
        "README.md deleted −1 1# Greeter",
    ):
        assert expected in shown


def test_a_huge_file_is_left_out_until_it_is_asked_for(repo, site):
    task = repo.planned(files=["**"])
    repo.write("a.lock.txt", "".join(f"pin {n}\n" for n in range(files.MOST_ROWS + 1)))
    submit_work(repo, task)
    page = site.page(task)
    assert "GREETING" in page and "pin 0" not in page and 'id="unseen"' in page
    address = f"tasks/{task}/files/" + re.search(r'data-loads="(\w+)"', page)[1]
    assert f"pin {files.MOST_ROWS}" in site.ask(address).text
    repo.write("a.lock.txt", "another\n")
    assert site.ask(address).code == "no_such_file"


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
    assert "Fill in" in site.page(task)
    repo.write(repo.plan_path(task), "---\nsteps: [\n---\nHalf written")
    assert "Half written" in site.page(task)
    repo.write(repo.plan_path(task), "계획".encode("cp949"))
    assert "Save it as UTF-8" in site.page(task)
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


def test_markdown_runs_fetches_and_hides_nothing():
    text = (
        "<script>a</script>\n\n<!-- hidden -->\n\n![b](http://example.test/b.png) [c](javascript:c)\n\n"
        "[//]: # (unseen)\n\n\u202eevil\n\n| a |\n|--:|\n| 1 |\n"
    )
    shown = "".join(block.html for block in prose.blocks(text, "Title"))
    assert not re.search(r'<script|<!--|<img|href="javascript|style=|\u202e', shown)
    assert "hidden" in shown and "unseen" in shown and "<table>" in shown


PIECES = ["\n", "\n", "\n", "x = 1", " ", "\t", '"""', "<b>", "&amp;", "# 한글", "def f(a):", "`"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=40).map(lambda pieces: "".join(pieces) + "\n")


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(["a.py", "a.md", "a.html", "a"]), TEXTS, TEXTS)
def test_the_rows_of_a_difference_are_exactly_its_two_texts(path, before, after):
    difference = Difference(path, before, after)
    rows = list(difference.rows(whole=True))
    for side, text in (("old", before), ("new", after)):
        lines = [html.unescape(re.sub("<[^>]*>", "", str(row.html))) for row in rows if getattr(row, side)]
        assert "".join(f"{line}\n" for line in lines) == text
    edits = [row for row in difference.rows() if row.kind in ("add", "del")]
    assert edits == [row for row in rows if row.kind != "same"]


@pytest.mark.parametrize("kinds_of_line", [3, 500, 10**6])
def test_the_edits_to_a_long_text_turn_it_into_the_other(kinds_of_line):
    chance = random.Random(kinds_of_line)
    old = [str(chance.randrange(kinds_of_line)) for _ in range(1500)]
    new = old[100:] + old[:100]
    for _ in range(60):
        at = chance.randrange(len(new))
        new[at : at + chance.randrange(3)] = ["edited"] * chance.randrange(3)
    edits = opcodes(old, new)
    assert [line for _, a, b, _, _ in edits for line in old[a:b]] == old
    assert [x for tag, a, b, c, d in edits for x in (old[a:b] if tag == "equal" else new[c:d])] == new
    if kinds_of_line > 3:
        assert sum(b - a for tag, a, b, _, _ in edits if tag != "equal") <= 100 + 60 * 2
