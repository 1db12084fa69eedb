"""A finished task's page, as a git host would render it."""

import html
import re
from urllib.parse import unquote

from following import relink
from markdown_it import MarkdownIt
from scratch import PROVEN, refused

from arc.commands.approve import approve
from arc.gate.passing import write_record
from arc.rules.errors import ArcError
from arc.store import Store, tasks

HOSTILE = "<b>x</b> [a](//b) ![c](d) *e* `f` | &amp; \\ ~~g~~ #"


def pages(repo):
    return list(repo.path.glob(".arc/reports/*.record.md"))


def rendered(page):
    return MarkdownIt().enable(["table", "strikethrough"]).render(page.read_text("utf-8"))


def test_it_leads_to_the_plan_the_findings_and_the_files_and_says_who_approved(repo):
    task = repo.verified()
    assert not pages(repo)
    repo.write("새 파일 (1).txt", "new")
    repo.project.verify(task)
    repo.project.submit(task)
    repo.approve(task)

    [page] = pages(repo)
    shown = rendered(page)
    targets = {(page.parent / unquote(link)).resolve() for link in re.findall('href="(.*?)"', shown)}
    wanted = [*repo.state(task)["artifacts"].values(), f".arc/states/{task}.state.json"]
    assert targets == {(repo.path / path).resolve() for path in [*wanted, "src/greet.py", "새 파일 (1).txt"]}
    text = html.unescape(re.sub("<[^>]*>", "", shown))
    assert "Check passed: grep -q hello src/greet.py" in text and "Verdict: met. It says hello." in text
    assert "added 새 파일 (1).txt (out of scope, accepted)" in text
    approvers = re.findall(r"(\w+) approved by Developer <developer@example.com> \(terminal\)", text)
    assert approvers == ["plan", "impl", "verify", "docs"]


def test_users_text_stays_text_and_a_waived_check_is_not_called_passed(repo):
    task = repo.drafted("do", title=HOSTILE, check=f"false # {HOSTILE}\n# Heading")
    repo.project.submit(task)
    repo.reject(f"{HOSTILE}\n\n# Heading\n- item\x1b[2J")
    repo.project.submit(task)
    repo.approve(task)
    repo.fails_as_expected(task)
    repo.approve(task, HOSTILE)

    shown = rendered(pages(repo)[0])
    assert set(re.findall(r"<(\w+)", shown)) == {"h2", "h3", "p", "a", "code", "ul", "li", "strong"}
    assert shown.count("<h2>") == 1 and shown.count("<a ") == 2 and "\x1b" not in shown
    assert html.unescape(shown).count(HOSTILE) == 2
    assert html.unescape(shown).count(HOSTILE.replace("`f`", "<code>f</code>")) == 2
    assert "<strong>failed</strong>" in shown and "Check passed" not in shown


CHOICES = """choices:
  - {id: Q1, ask: "Which word?", options: [hello, hey]}
  - {id: Q2, ask: "In which case?", options: [lower, upper]}
outdates: [{file: tests/test_greet.py, why: It expects hi}]
"""
REVIEWED = """reviewer: fresh
nits: [A long line]
followed: [{id: Q1, how: It is the word}, {id: Q2, how: Both work}, {id: R1, how: Three letters more}]
---
## Findings"""


def test_the_pull_requests_text_is_the_records_and_has_what_a_reviewer_needs(repo):
    repo.write("tests/test_greet.py", "hi\n")
    repo.commit()
    repo.git("checkout", "-b", "topic")
    task = repo.drafted(more=CHOICES, files=["src/greet.py", "tests/test_greet.py"])
    repo.replace(repo.plan_path(task), "## Risks", "## Decide\nNothing more.\n\n## Risks")
    said = {"choose": {"Q2": "As typed"}, "remarks": ["Keep it short"], "through": "done"}
    approve(repo.store, task, channel="terminal", digest=repo.project.submit(task)["digest"], **said)
    repo.implement(task)
    repo.project.submit(task)
    repo.review(task, PROVEN.replace("---\n## Findings", REVIEWED))
    repo.project.submit(task)
    assert repo.project.submit(task)["status"] == "done"
    repo.commit()

    text = repo.run("check", "--format", "markdown").stdout
    assert text.partition("\n## ")[2] in pages(repo)[0].read_text("utf-8")
    for words in (
        "**Why:** Users asked for it.",
        "- The greeting, in src/greet.py.",
        "Which word? → hello (the agent's advice, accepted)",
        "In which case? → As typed (**their own choice**)",
        "Keep it short\n  - Followed: Three letters more",
        "Someone parses the greeting.",
        "C1 It says hello\n  - Check passed: `grep -q hello src/greet.py`\n  - Break caught",
        "`tests/test_greet.py`: It expects hi",
        "A fresh agent reviewed",
        "A long line",
    ):
        assert words in text


def test_what_a_check_printed_is_published_nowhere_though_an_older_state_has_it(repo):
    repo.git("checkout", "-b", "topic")
    task = repo.planned("do", check="false")
    repo.write("src/greet.py", "1\n")
    refused("checks_failed", repo.project.verify, task)
    repo.approve(task, "Known")

    def as_version_3(state):
        last, secret = state["history"][-1], "postgres://me:hunter2@db"
        last["results"] = [
            r | {"output": secret, "last_line": secret} for r in state["kept"][last["results"]]
        ]
        last["concerns"] = [{"code": "check_failed", "text": f"The check C1 failed ({secret})."}]
        relink(state)

    repo.edit_state(task, as_version_3)
    write_record(repo.store, tasks.named(repo.store, task))
    repo.commit()
    shown = [repo.run("check", *flags).stdout for flags in ([], ["--json"], ["--format", "markdown"])]
    for text in (*shown, pages(repo)[0].read_text("utf-8")):
        assert "The check C1 failed." in text and "hunter2" not in text


def test_a_page_that_cannot_be_written_loses_nothing(repo, caplog):
    task = repo.planned("do")
    repo.implement(task)
    (repo.path / f".arc/reports/{task}-say-hello.record.md").mkdir(parents=True)
    assert repo.project.submit(task)["status"] == "done"
    assert repo.view(task)["status"] == "done" and repo.denial("src/other.py") is None
    assert "has no record page. Cannot write .arc/reports/" in caplog.text


def test_there_is_no_page_unless_the_state_was_saved(repo, monkeypatch):
    def full(*_, **__):
        raise ArcError("write_failed", "No space left.", "Free some.")

    task = repo.planned("do")
    repo.implement(task)
    monkeypatch.setattr(Store, "write_state", full)
    refused("write_failed", repo.project.submit, task)
    assert not pages(repo)
