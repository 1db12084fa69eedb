"""The installed command, in pipes and at a terminal."""

import os
import re
import subprocess
import sys

import pexpect
import pytest
from scratch import ARC, REPORT, plan_text

AGENT = {"CLAUDE_CODE_CHILD_SESSION": "1"}


def test_a_feature_through_the_command_with_a_person_at_the_terminal(repo):
    def gate(*expected):
        assert repo.json("submit")["data"]["status"] == "waiting"
        code, screen = repo.at_terminal("approve", answer="y")
        assert code == 0 and all(text in screen for text in expected), screen

    task = repo.json("new", "Say hello")["data"]
    repo.write(task["artifacts"]["plan"], plan_text())
    gate("$ grep -q hello src/greet.py", "impl: src/greet.py", "docs: *.md, docs/**")
    repo.replace("src/greet.py", '"hi"', '"hello"')
    assert repo.run("step", "S1").returncode == 0
    assert "[1/1] $ grep -q hello" in repo.run("verify").stderr
    gate("changed  src/greet.py", "passed   C1")
    repo.write(repo.view()["artifacts"]["verify"], REPORT)
    gate("C1 met: It says hello.")
    repo.write("README.md", "It says hello.\n")
    gate("changed  README.md")
    assert repo.json("status", task["id"])["data"]["task"]["status"] == "done"


@pytest.mark.parametrize("answer", ["", "n", "yes please"])
def test_only_yes_approves(repo, answer):
    repo.drafted()
    repo.project.submit()
    assert repo.at_terminal("approve", answer=answer)[0] == 1
    assert repo.view()["status"] == "waiting"


def test_a_plan_changed_while_the_person_reads_is_not_approved(repo):
    repo.drafted()
    repo.project.submit()
    terminal = repo.terminal("approve")
    terminal.expect_exact("[y/N]")
    repo.write(repo.plan_path(), plan_text(["**"]))
    repo.project.submit()
    terminal.sendline("y")
    terminal.expect("Nothing was decided")
    terminal.expect(pexpect.EOF)
    assert repo.view()["phase"] == "plan"


@pytest.mark.parametrize("command", [["approve"], ["reject", "-m", "No"], ["drop"], ["pause"]], ids=" ".join)
def test_a_persons_command_needs_a_terminal_that_is_no_agents(repo, command):
    task = repo.drafted()
    repo.project.submit()
    before = repo.project.status(task)
    assert repo.json(*command, stdin="y\n")["error"]["code"] == "person_only"
    code, screen = repo.at_terminal(*command, answer="y", env={"GEMINI_CLI": "1"})
    assert code == 1 and "Only a person" in screen
    assert "GEMINI_CLI" in screen and not re.search("digest|script|unset", screen)
    assert repo.project.status(task) == before
    assert repo.at_terminal(*command, answer="y")[0] == 0
    assert repo.project.status(task) != before


def test_a_script_approves_only_by_the_committed_config_and_the_right_digest(repo):
    def approve(digest=None, **options):
        reply = repo.json("approve", "--digest", digest or repo.project.submit()["digest"], **options)
        return reply["ok"] or reply["error"]["code"]

    repo.drafted()
    assert approve() == "script_approvals_off"
    repo.write(".arc/config.yaml", "script_approvals: true\n")
    assert approve() == "script_approvals_off"
    repo.commit("Allow scripts", ".arc/config.yaml")
    assert approve(env=AGENT) == "person_only"
    assert approve("0" * 64) == "digest_mismatch"
    assert approve() is True
    assert "digest" not in repo.run("approve", "--help").stdout


@pytest.mark.parametrize(
    "arguments",
    [["nonsense"], ["new"], ["approve", "--yes"], ["status", "a", "b"], ["show", "a", "--task", "b"]],
)
def test_wrong_usage_exits_2_in_the_envelope(repo, arguments):
    done = repo.run(*arguments, "--json")
    assert done.returncode == 2 and '"code":"usage"' in done.stdout


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["new", " "], "invalid_title"),
        (["new", "x" * 201], "invalid_title"),
        (["new", "x", "--slug", "../../x"], "invalid_slug"),
        (["new", "x", "--workflow", "featur"], "unknown_workflow"),
        (["submit"], "no_task"),
        (["resume", "../x"], "no_such_task"),
        (["-C", "nowhere", "status"], "no_such_folder"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(repo, arguments, code):
    error = repo.json(*arguments)["error"]
    assert error["code"] == code and error["hint"]
    assert not (repo.path / ".arc").exists()


def test_options_work_before_and_after_the_verb(repo, tmp_path):
    task, folder = repo.drafted(), str(repo.path)
    forms = (
        ["-C", folder, "status", task, "--json"],
        ["--json", "-C", folder, "status", "--task", task],
        ["status", "--json", "-C", folder],
    )
    replies = {repo.run(*form, cwd=tmp_path).stdout for form in forms}
    assert len(replies) == 1 and task in replies.pop()


def test_status_on_one_screen(repo):
    other = repo.drafted(title="모니터링 대시보드")
    repo.project.submit()
    task = repo.planned()
    assert repo.run("status").stdout.replace(task, "11111111").replace(other, "22222222") == (
        "Other open tasks\n"
        "  22222222  plan    waiting  모니터링 대시보드\n"
        "\n"
        "11111111  Say hello\n"
        "  feature   plan ✓ → [impl] → verify → docs\n"
        "  status    working\n"
        "  plan      .arc/plans/11111111-say-hello.plan.md\n"
        "  steps     · S1 Change the greeting\n"
        "  may write src/greet.py\n"
        "Next (agent): Before any edit, run `verify` once for a baseline.\n"
    )
    assert repo.run("status", "--line").stdout == f"{task} impl 0/1 working\n"


def test_colour_only_at_a_terminal_that_wants_it(repo):
    repo.drafted()
    for verb in ("status", "show"):
        assert "\x1b[" in repo.at_terminal(verb)[1]
        assert "\x1b[" not in repo.at_terminal(verb, env={"NO_COLOR": "1"})[1]
        assert "\x1b[" not in repo.run(verb).stdout


def test_status_loads_no_heavy_library(repo):
    repo.configure("mode: solo\n")
    repo.planned()
    done = subprocess.run(
        [sys.executable, "-X", "importtime", ARC, "status"], cwd=repo.path, capture_output=True
    )
    loaded = set(re.findall(r"\| +(\w+)", done.stderr.decode()))
    assert "arc" in loaded and not loaded & {"typer", "pydantic", "yaml", "rich", "jinja2", "mcp", "filelock"}


def test_the_shell_completes_task_ids(repo):
    task = repo.drafted()
    words = {"_ARC_COMPLETE": "complete_bash", "COMP_WORDS": "arc resume ", "COMP_CWORD": "2"}
    assert repo.run(env=words).stdout.split() == [task]


def test_a_closed_pipe_is_no_error(repo):
    repo.drafted()
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([ARC, "status"], cwd=repo.path, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.stderr == b""


def test_at_the_plans_gate_the_person_finds_the_grant_and_the_agents_words(repo):
    repo.drafted()
    repo.replace(repo.plan_path(), "## Risks", "## Decide\nA mounted `.env` now raises an error.\n\n## Risks")
    repo.project.submit()
    code, screen = repo.at_terminal("approve", answer="t")
    assert code == 0 and "--through done" in screen and "Someone parses" in screen
    assert "Decide, in the agent's words" in screen and "│ A mounted `.env`" in screen
    assert "through done" in repo.run("status").stdout


def test_concerns_lead_and_stand_beside_the_question_and_d_pages_the_diff(repo):
    task = repo.planned()
    for number in range(300):
        repo.write(f"node_modules/package{number}/index.js", "x\n")
    repo.implement(task)
    repo.project.submit()
    terminal = repo.terminal("approve", env={"NO_COLOR": "1", "PAGER": "grep GREETING"})
    terminal.expect_exact("[y/N]")
    lines = terminal.before.splitlines()
    assert len(lines) < 20 and lines[2] == "Concerns" and lines[-2] == "1 concern: out of scope."
    assert "node_modules/ (300 files)" in lines[3] and ".gitignore" in lines[3]
    terminal.sendline("d")
    terminal.expect_exact('+GREETING = "hello"')
    terminal.expect_exact("[y/N]")
    terminal.sendline("y")
    terminal.expect_exact("may write src/greet.py")


def test_drop_asks_unless_the_task_is_named_and_keeps_the_reason(repo):
    task = repo.drafted()
    assert repo.at_terminal("drop", answer="n")[0] == 1
    assert "[y/N]" not in repo.at_terminal("drop", task, "-m", "The API is too slow")[1]
    assert repo.project.log(grep="too slow")["tasks"][0]["status"] == "dropped"


def test_status_its_line_and_the_log_agree_after_an_edit(repo):
    repo.implement(repo.planned())
    repo.project.submit()
    repo.write("src/greet.py", "hello again\n")
    assert repo.view()["status"] == repo.project.log(grep="Say hello")["tasks"][0]["status"] == "working"
    assert repo.run("status", "--line").stdout.split()[-1] == "working"


def test_a_plan_starts_from_another_and_is_shown_whole(repo):
    cell = "a-very-long-word-" * 6
    repo.write("src/theirs.md", f"# Their plan\n\n| a | b |\n|---|---|\n| {cell} | {cell}end |\n")
    assert repo.json("new", "Mine", "--from", "theirs.md", cwd=repo.path / "src")["ok"]
    assert cell in repo.read(repo.plan_path()) and "…" not in repo.at_terminal("show")[1]
    assert repo.json("new", "Mine", "--from", "absent.md")["error"]["code"] == "unreadable"


def test_help_shows_no_python_types(repo):
    assert not any("<bool>" in repo.run(*verb, "--help").stdout for verb in ([], ["status"], ["approve"]))
