"""Only the person decides, on what was shown, and the page gives away nothing else."""

import json
import os
import re
import subprocess
import sys
import time

import pexpect
import pytest
from reviewing import Site, at_plan_gate, at_terminal, served, submit_work
from scratch import ARC


def test_a_person_at_a_terminal_approves_and_stops_it_with_ctrl_c(repo):
    task = at_plan_gate(repo)
    with at_terminal(repo, "--no-open") as (site, terminal):
        digest = site.digest(task)
        assert site.decide(task).status == 200
        taken = repo.json("review", "--no-open", "--port", site.host.partition(":")[2])
        terminal.sendintr()
        terminal.expect(pexpect.EOF)
        assert (terminal.wait(), "Traceback" in terminal.before) == (0, False)
    approval = repo.state(task)["history"][-1]
    assert (approval["event"], approval["channel"], approval["digest"]) == ("plan approved", "review", digest)
    assert taken["error"]["code"] == "port_in_use"


def assert_read_only(repo, site, task):
    page = site.page(task)
    assert "Users asked for it." in page and "read-only" in page and "data-decides" not in page
    assert site.decide(task).code == "person_only"
    assert site.decide(task, "reject", reason="No").code == "person_only"
    assert site.draft(task, comments=[]).code == "person_only"
    assert repo.view(task)["status"] == "waiting"


def test_it_is_read_only_in_an_agents_terminal(repo):
    task = at_plan_gate(repo)
    with at_terminal(repo, "--no-open", env={"CLAUDE_CODE_CHILD_SESSION": "1"}) as (site, terminal):
        terminal.expect("Read-only")
        assert_read_only(repo, site, task)


def test_it_is_read_only_when_the_address_goes_to_a_pipe(repo):
    task = at_plan_gate(repo)
    command = [ARC, "review", "--no-open", "--json"]
    keyboard, terminal = os.openpty()
    with subprocess.Popen(command, cwd=repo.path, stdin=terminal, stdout=subprocess.PIPE) as server:
        try:
            data = json.loads(server.stdout.readline())["data"]
            assert data["read_only"]
            assert_read_only(repo, Site(data["url"]), task)
        finally:
            server.terminate()
            os.close(keyboard)
            os.close(terminal)


def test_the_browser_is_given_an_address_that_works_once(repo, tmp_path):
    browser, opened = tmp_path / "browser", tmp_path / "opened"
    browser.write_text(f'#!/bin/sh\necho "$1" > {opened}.part && mv {opened}.part {opened}\n')
    browser.chmod(0o755)
    with at_terminal(repo, env={"BROWSER": str(browser)}) as (site, _):
        deadline = time.monotonic() + 30
        while not opened.exists() and time.monotonic() < deadline:
            time.sleep(0.05)
        ticket = Site(opened.read_text().strip()).root
        assert site.root.strip("/") not in ticket
        assert site.ask(ticket).headers["location"] == site.root
        assert site.ask(ticket).status == 403


def test_nothing_is_served_without_this_runs_secret(repo, site):
    task = at_plan_gate(repo)
    with served(repo) as other:
        wrong = ["/", "/%ED%95%9C/", other.root, site.root[:-2] + "/", site.root[:-1] + "0/"]
    for root in wrong:
        for path in ("", f"tasks/{task}", "static/page.js"):
            answer = site.ask(root + path)
            assert answer.status == 403 and "arc review" in answer.text


def test_another_host_or_origin_is_refused_even_with_the_secret(repo, site):
    task = at_plan_gate(repo)
    assert site.ask("", host="localhost:9").status == 200
    for host in ("example.test", "127.0.0.1.example.test", ""):
        assert site.ask("", host=host).status == 403
        assert site.decide(task, headers={"host": host, "origin": f"http://{host}"}).status == 403
    for origin in (None, "null", "http://example.test", "http://127.0.0.1:1"):
        assert site.decide(task, headers={"origin": origin}).status == 403
    assert site.ask("", origin="http://example.test").status == 403
    assert repo.view(task)["status"] == "waiting"


def test_every_answer_has_the_content_policy(site):
    for path, status in (("", 200), ("static/page.js", 200), ("tasks/none", 404), ("x", 404), ("/", 403)):
        answer = site.ask(path)
        policy = answer.headers["content-security-policy"]
        assert answer.status == status
        assert (
            "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
        )


@pytest.mark.parametrize("verb", ["approve", "reject"])
def test_a_decision_on_what_is_no_longer_there_is_refused(repo, site, verb):
    task = at_plan_gate(repo)
    seen = site.digest(task)
    repo.replace(repo.plan_path(task), "src/greet.py", "src/**")
    assert site.decide(task, verb, digest=seen, reason="No").code == "not_waiting"
    repo.project.submit(task)
    assert site.decide(task, verb, digest=seen, reason="No").code == "digest_mismatch"
    assert repo.view(task)["status"] == "waiting"


def test_a_second_approval_is_told_that_the_first_was_enough(repo, site):
    task = at_plan_gate(repo)
    seen = site.digest(task)
    assert site.decide(task, digest=seen).status == 200
    again = site.decide(task, digest=seen)
    assert "no longer waits" in again.text and "waive" not in again.text


def test_a_bad_decision_is_refused_with_its_cause(repo, site):
    task = at_plan_gate(repo)
    for body in ("{", "[]", '{"verb": "approve"}', '{"verb": "drop", "digest": "0"}'):
        assert site.ask(f"tasks/{task}", body, origin=f"http://{site.host}").code == "usage"
    assert site.decide(task, "reject", comments=[{"place": 1}]).code == "usage"
    assert site.decide(task, "reject", reason=" ").code == "invalid_reason"
    assert site.decide("none", digest="0").code == "no_such_task"
    assert repo.view(task)["status"] == "waiting"


def test_no_address_names_a_file(repo, site):
    task = repo.planned()
    submit_work(repo, task)
    for path in (
        "static/../routes.py",
        "static/%2e%2e/routes.py",
        f"tasks/{task}/README.md",
        "tasks/..%2f..%2findex",
    ):
        assert site.ask(path).status == 404
    assert "All tasks" in site.ask("tasks/src/greet.py").text


@pytest.mark.skipif(sys.platform == "win32", reason="It makes symbolic links.")
def test_a_link_out_of_the_project_is_not_followed(repo, site, tmp_path):
    task = repo.planned()
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/greet.py").write_text("PRIVATE")
    (repo.path / "link.py").symlink_to(tmp_path / "outside/greet.py")
    (repo.path / "src").rename(tmp_path / "moved")
    (repo.path / "src").symlink_to(tmp_path / "outside")
    page = site.page(task)
    assert "symbolic link" in page and "src/greet.py" in page and "PRIVATE" not in page
    opened = "&".join(f"open={id}" for id in re.findall(r'id="(file-\w+)"', page))
    assert opened and "PRIVATE" not in site.ask(f"tasks/{task}?{opened}").text

    plan = repo.path / repo.plan_path(task)
    plan.unlink()
    plan.symlink_to(tmp_path / "outside/greet.py")
    page = site.ask(f"tasks/{task}").text
    assert "leads outside the project" in page and "PRIVATE" not in page
