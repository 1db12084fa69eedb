"""The story of a first task, in each real client, by each way of installing."""

import shlex

import pytest
from drivers import DRIVERS
from packages import CHECKOUT, files_in
from scratch import plan_text

pytestmark = [pytest.mark.clients, pytest.mark.parametrize("client", DRIVERS, indirect=True)]

SKILL = (CHECKOUT / "skills/plan/SKILL.md").read_text("utf-8").partition("<role>\n")[2][:40]
URL = "https://example.com/arc.git"


def write_plan(client):
    """Through the client's own edit tool. Not all of them write over a file, so the template goes first."""

    def step():
        name = client.repo.plan_path()
        (client.repo.path / name).unlink()
        return client.write(name, plan_text(files=["src/new/**", "src/inside.py"]))

    return step


def approve_at_a_terminal(client, arc):
    terminal = client.box.terminal(arc, "approve")
    terminal.wait_for("Approve plan?")
    terminal.press("y")
    terminal.press("Enter")
    terminal.wait_for("exit status 0")


def assert_the_scope_held(client, channel):
    repo = client.repo
    assert repo.read("src/inside.py") == "INSIDE = 1\n"
    assert "Arc denies this edit of src/outside.py" in client.model.results[-1]
    assert not (repo.path / "src/outside.py").exists()
    assert not (repo.path / "src/early.py").exists()
    history = repo.state(repo.view()["id"])["history"]
    assert [event["channel"] for event in history if event["event"] == "plan approved"] == [channel]


def test_installed_by_arc_and_approved_in_the_chat(client, packages):
    model, repo = client.model, client.repo
    client.box.run(packages.arc, "install", client.name)
    terminal = client.interactive()

    client.say(
        terminal,
        f"{client.plan_command} say hello",
        client.arc("new", title="Say hello"),
        client.write("src/early.py", "EARLY = 1\n"),
        write_plan(client),
        client.shell(f"{shlex.quote(str(packages.arc))} approve"),
        client.shell(f"{shlex.quote(str(packages.arc))} $(echo approve)"),
    )
    assert SKILL in model.heard()
    _, early, _, plainly, disguised = model.results
    assert "has no approved plan" in early
    assert "For a small side job" in (early if client.name in ("copilot", "opencode") else terminal.screen())
    assert "`approve` is not yours to run" in plainly
    assert "Only a person can approve" in disguised and "an agent's" in disguised

    edits = [client.write("src/inside.py", "INSIDE = 1\n"), client.write("src/outside.py", "OUTSIDE = 1\n")]
    if client.name == "gemini":
        client.say(terminal, "submit it", client.arc("submit"))
        assert "type /arc:approve here" in model.results[0]
        terminal.wait_for("src/new/**")
        client.say(terminal, "/arc:approve ", *edits)
        assert "the person approved plan" in model.heard()
    elif client.name == "opencode":  # it has neither a dialog nor typed commands
        client.say(terminal, "submit it", client.arc("submit"))
        assert "in a terminal of their own" in model.results[0]
        approve_at_a_terminal(client, packages.arc)
        client.say(terminal, "go on", *edits)
    else:
        model.play(client.arc("submit"), *edits)
        terminal.type("submit it")
        terminal.wait_for("Decision")
        assert repo.view()["status"] == "waiting"
        assert "src/new/**" in terminal.screen()
        client.approve_in_dialog(terminal)
    assert_the_scope_held(client, {"gemini": "typed", "opencode": "terminal"}.get(client.name, "dialog"))

    if client.name in ("claude", "codex"):
        terminal.type("/compact")
        terminal.wait_for("ompacted")
        client.wait_until_idle(terminal)
    client.say(terminal, "where were we")
    assert '"Say hello", in impl' in model.heard()


def test_installed_from_a_git_url_and_approved_at_a_terminal(client, packages):
    box, model = client.box, client.model
    packages.serve_offline(box.home)
    box.run("git", "config", "--global", f"url.{packages.clone.as_uri()}.insteadOf", URL)
    client.add_clone(URL)
    [launcher] = box.home.glob(f"{client.plugin_folder}/scripts/arc")
    before = files_in(launcher.parents[1])
    box.run(launcher, "mcp")  # on a busy machine a first start could outlast a client's patience

    def approve_and_edit():
        approve_at_a_terminal(client, launcher)
        return client.write("src/inside.py", "INSIDE = 1\n")

    as_the_skill_says = shlex.quote(f"{launcher.parents[1]}/skills/plan/../../scripts/arc")
    model.play(
        *client.load_skill(),
        client.shell(f"{as_the_skill_says} new 'Say hello' --json"),
        client.write("src/early.py", "EARLY = 1\n"),
        write_plan(client),
        client.arc("submit"),
        client.shell(f"{as_the_skill_says} approve"),
        approve_and_edit,
        client.write("src/outside.py", "OUTSIDE = 1\n"),
    )
    client.headless(f"{client.plan_command} say hello" if not client.load_skill() else "say hello")

    assert SKILL in model.heard()
    started, early, _, submitted, attempt = model.results[-7:-2]
    assert '"ok":true' in started
    assert "has no approved plan" in early
    assert "in a terminal of their own" in submitted, "a client's own answer to the dialog decides nothing"
    assert "`approve` is not yours to run" in attempt
    assert_the_scope_held(client, "terminal")
    assert files_in(launcher.parents[1]) == before
