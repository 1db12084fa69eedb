"""An unsent comment stays with what it is about, until it is sent."""

import html
import json
import re

from reviewing import at_plan_gate, served, submit_work
from scratch import GREET

from arc.rules import digest


def draft_on(page):
    return json.loads(html.unescape(re.search(r'data-draft="(.*?)"', page)[1]))


def write(site, task, *comments):
    draft = draft_on(site.page(task)) | {"comments": [{"text": "Why?", **comment} for comment in comments]}
    assert site.draft(task, **draft).status == 200


def places(site, task):
    return [(c["name"], c["line"], c["outdated"]) for c in draft_on(site.page(task))["comments"]]


def versions(page, path):
    return re.search(rf'data-path="{path}"(?: data-before="(.*?)")?\s+data-after="(.*?)"', page).groups()


def test_a_comment_follows_its_line_through_edits_and_a_rename_or_is_outdated(repo, site):
    task = repo.planned(files=["src/**"], check="true")
    repo.replace("src/greet.py", "# line 3\n", "")
    submit_work(repo, task)
    before, after = versions(site.page(task), "src/greet.py")
    on_lines = [{"on": "line", "name": "src/greet.py", "line": n, "version": after} for n in (10, 15)]
    on_removed = [
        {"on": "removed line", "name": "src/greet.py", "line": n, "version": before} for n in (3, 21)
    ]
    write(site, task, *on_lines, *on_removed, {"on": "file", "name": "src/greet.py"})

    (repo.path / "src/greet.py").unlink()
    repo.write("src/hello.py", "import os\n" * 4 + GREET.replace("line 16", "sixteen").replace("hi", "hello"))
    submit = repo.project.verify(task) and repo.project.submit(task)
    assert submit["status"] == "waiting"
    expected = [(15, False), (15, True), (3, True), (21, False), (0, False)]
    assert places(site, task) == [("src/hello.py", *place) for place in expected]


def test_a_comment_follows_its_paragraph_and_its_renumbered_step(repo, site):
    task = at_plan_gate(repo)
    path = repo.plan_path(task)
    write(
        site,
        task,
        {"on": "line", "name": path, "line": 14, "version": versions(site.page(task), path)[1]},
        {"on": "step", "name": "S1", "version": digest.of_text("Change the greeting")},
        {"on": "criterion", "name": "C1", "version": digest.of_text("It says hello")},
    )
    repo.replace(path, "  - id: S1\n", "  - {id: S1, text: First, files: [a.py]}\n  - id: S2\n")
    repo.replace(path, "It says hello", "It says anything")
    repo.project.submit(task)
    assert places(site, task) == [(path, 15, False), ("S2", 0, False), ("C1", 0, True)]


def test_a_draft_outlives_the_server_and_a_decision_elsewhere_until_it_is_sent(repo, site):
    task = at_plan_gate(repo)
    write(site, task, {"on": "file", "name": "a"})
    with served(repo) as restarted:
        old = draft_on(restarted.page(task))
    assert old["comments"][0]["text"] == "Why?" and "drafts" not in repo.git("status", "-uall", "--short")
    repo.reject("No")
    repo.project.submit(task)
    assert places(site, task) == [("a", 0, False)]
    site.decide(task, "reject", reason="No")
    repo.project.submit(task)
    assert places(site, task) == []
