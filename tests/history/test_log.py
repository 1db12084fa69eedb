"""`arc log`: the timeline, the searches and the statistics."""

import json
import unicodedata

import pytest
from crowd import copy_tasks
from freezegun import freeze_time
from scratch import REPORT, Repo, refused

from arc.commands import compact, fit, success
from arc.commands.drop import drop
from arc.commands.log import statistics
from arc.commands.reject import reject
from arc.rules import limits


@pytest.fixture(scope="module")
def past(tmp_path_factory):
    """A finished task, a dropped one and an open one, on a clock that moves only when it is told to."""
    repo = Repo.create(tmp_path_factory.mktemp("past") / "project")
    with freeze_time("2030-01-01 09:00") as clock:

        def after(minutes, act, *arguments, **options):
            clock.tick(minutes * 60)
            return act(*arguments, **options)

        repo.done = task = repo.drafted(title="Greet the Straße")
        repo.replace(repo.plan_path(task), "Users asked for it.", "사용자가 인사말을\r\n요청했다. Привет!")
        after(10, repo.project.submit, task)
        comments = [{"place": "step S1", "text": "Think of CAFÉ owners"}]
        after(5, reject, repo.store, task, "No gettext", channel="review", comments=comments)
        after(2, repo.project.submit, task)
        after(3, repo.approve, task)
        repo.write("src/other.py", "OTHER = 2\n")
        after(60, repo.implement, task)
        repo.project.submit(task)
        after(30, repo.project.verify, task)  # the gate is still the person's
        after(90, repo.approve, task)
        repo.write(repo.view(task)["artifacts"]["verify"], REPORT.replace("Nothing.", "A race, mended."))
        after(8, repo.project.submit, task)
        after(1, repo.approve, task)
        after(4, repo.approve, task, "No docs to write")
        repo.commit()

        repo.dropped = task = after(24 * 60, repo.drafted, title="Use gettext", files=["src/**"])
        after(20, repo.project.submit, task)
        after(2, repo.approve, task)
        repo.replace(repo.plan_path(task), "Someone parses", "Nobody parses")
        after(0, repo.project.submit, task)
        after(0, repo.approve, task)
        after(6, drop, repo.store, task, channel="terminal")
        repo.open = after(1, repo.project.new, "Only begun")["id"]
    return repo


def ids(log):
    return [task["id"] for task in log["tasks"]]


def test_the_timeline_is_told_by_day_and_task_in_the_readers_time_zone(past):
    told = past.run("log", env={"TZ": "KST-9"}).stdout
    assert told.startswith(f"2030-01-02\n  {past.open}  Only begun\n    22:02  initialized\n  {past.dropped}")
    assert told.endswith(f"""
2030-01-01
  {past.done}  Greet the Straße
    21:33  docs approved    Developer: waived: No docs to write
    21:29  verify approved  Developer
    21:28  verify drafted
    21:20  impl approved    Developer: accepted out of scope: src/other.py
    19:50  checks run       1 passed
    19:20  impl drafted
    19:20  checks run       1 passed
    19:20  steps done       S1
    18:20  plan approved    Developer
    18:17  plan drafted
    18:15  plan rejected    Developer: No gettext; step S1: Think of CAFÉ owners
    18:10  plan drafted
    18:00  initialized
""")
    assert {event["task"] for event in past.project.log(past.done[:6])["events"]} == {past.done}


@pytest.mark.parametrize(
    ("words", "where", "text"),
    [
        ("인사말", "plan", "인사말을"),
        (unicodedata.normalize("NFD", "인사말을 요청"), "plan", "인사말을 요청했다"),
        ("ПРИВЕТ", "plan", "Привет"),
        ("café  OWNERS", "plan rejected", "step S1: Think of CAFÉ owners"),
        ("it says hello", "plan", "It says hello"),
        ("a race", "verify", "A race, mended."),
        ("docs to write", "docs approved", "waived: No docs to write"),
    ],
)
def test_grep_finds_any_language_in_any_case(past, words, where, text):
    found = past.project.log(grep=words)["tasks"][-1]
    match = found["matches"][0]
    assert (found["id"], match["where"]) == (past.done, where) and text in match["text"]


def test_grep_finds_titles_and_gives_the_latest_first(past):
    assert ids(past.project.log(grep="STRASSE")) == [past.done]
    assert ids(past.project.log(grep="gettext")) == [past.dropped, past.done]
    assert ids(past.project.log(past.done, grep="gettext")) == [past.done]


@pytest.mark.parametrize("words", [".*", "(a", "real alternatives", "Context", "check", "fingerprints"])
def test_grep_knows_no_patterns_no_template_text_and_no_field_names(past, words):
    assert past.project.log(grep=words) == {"tasks": []}


def test_file_tells_why_and_what_was_turned_down(past):
    assert past.run("log", "--file", "greet.py", cwd=past.path / "src", env={"TZ": "UTC"}).stdout == (
        f"""\
{past.dropped}  2030-01-02  dropped  Use gettext
  file            planned
  step            Change the greeting
  why             Users asked for it.
  approaches      A constant, not a setting.
  read            .arc/plans/{past.dropped}-use-gettext.plan.md

{past.done}  2030-01-01  done  Greet the Straße
  file            changed src/greet.py
  step            Change the greeting
  promise         {past.done}.C1 It says hello  $ grep -q hello src/greet.py
  why             사용자가 인사말을
                  요청했다. Привет!
  approaches      A constant, not a setting.
  sent back       No gettext; step S1: Think of CAFÉ owners
  read            .arc/plans/{past.done}-greet-the-straße.plan.md
"""
    )


def test_file_takes_a_path_however_it_is_typed(past):
    for path in ("./src/other.py", "src\\other.py", " SRC/Other.py ", str(past.path / "src/other.py")):
        [found] = past.project.log(past.done, file=path)["tasks"]
        assert found["change"] == "changed src/other.py (out of scope)"
    assert ids(past.project.log(file="src/")) == [past.dropped, past.done]
    assert ids(past.project.log(file="src", grep="race")) == [past.done]
    assert ids(past.project.log(file="sr")) == ids(past.project.log(file="README.md")) == []


def test_a_search_that_means_nothing_is_refused(past):
    for options in ({"grep": " "}, {"file": " "}, {"file": "../x"}, {"file": str(past.path.parent)}):
        refused("invalid_search", past.project.log, **options)
    refused("no_such_task", past.project.log, "zz")
    assert past.run("log", "--stats", "--grep", "x").returncode == 2


def test_stats_tell_working_from_waiting(past):
    assert past.run("log", "--stats").stdout == (
        """\
Tasks: 1 done, 1 open, 1 dropped

                   working               waiting
 tasks    median     total      median     total  rejections  phase
     2       16m       32m          5m       10m           1  plan
     2       33m    1h 06m      1h 00m    2h 00m           0  impl
     1        8m        8m          1m        1m           0  verify
     1        4m        4m          0s        0s           0  docs

Plans changed after approval: 1
Files accepted out of scope:  1
Gates waived:                 1
"""
    )
    plan = statistics(past.store, past.done)["phases"][0]
    assert (plan["working"]["total"], plan["waiting"]["total"]) == (12 * 60, 8 * 60)


def test_a_project_with_no_task_has_an_empty_history(repo):
    assert repo.project.log() == {"events": []}
    assert statistics(repo.store, None)["phases"] == []
    assert not (repo.path / ".arc").exists()


def test_a_damaged_task_is_named_and_a_lost_plan_is_searched_as_approved(repo):
    task = repo.planned()
    (repo.path / repo.plan_path(task)).unlink()
    repo.write(".arc/states/broken.state.json", "{")
    found = repo.project.log(grep="a constant")
    assert ids(found) == [task] and "broken.state.json" in found["problems"][0]["message"]
    assert statistics(repo.store, None)["problems"] == found["problems"]


def test_a_reply_to_a_model_is_small_however_much_there_is_to_tell(repo):
    long = "아주긴설명이이어진다" * 200
    task = repo.drafted(title=long[:190])
    for old in ("Users asked for it.", "A constant, not a setting.", "Change the greeting"):
        repo.replace(repo.plan_path(task), old, long)
    for _ in range(3):
        repo.project.submit(task)
        repo.reject(long)
    copy_tasks(repo, [task], 30, title=long[:190])
    for search in ({}, {"grep": "설명"}, {"file": "src"}, {"file": "src", "grep": "설명"}):
        reply = compact(fit(success(repo.project.log(**search))))
        data = json.loads(reply)["data"]
        assert len(reply.encode()) <= limits.REPLY_BYTES, search
        assert data["more"] and data["tasks" if search else "events"]
    told = repo.run("log", "--file", "src", env={"CLAUDE_CODE_CHILD_SESSION": "1"}).stdout
    assert len(told.encode()) <= limits.REPLY_BYTES and "Cut to fit" in told
