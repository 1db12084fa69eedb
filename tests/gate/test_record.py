"""A finished task's page, as a git host would render it."""

import html
import re
from urllib.parse import unquote

from markdown_it import MarkdownIt
from scratch import refused

from arc.rules.errors import ArcError
from arc.store import Store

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
    refused("checks_failed", repo.project.verify, task)
    repo.approve(task, HOSTILE)

    shown = rendered(pages(repo)[0])
    assert set(re.findall(r"<(\w+)", shown)) == {"h2", "h3", "p", "a", "code", "ul", "li", "strong"}
    assert shown.count("<h2>") == 1 and shown.count("<a ") == 2 and "\x1b" not in shown
    assert html.unescape(shown).count(HOSTILE) == 2
    assert html.unescape(shown).count(HOSTILE.replace("`f`", "<code>f</code>")) == 2
    assert "<strong>failed</strong>" in shown and "Check passed" not in shown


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
