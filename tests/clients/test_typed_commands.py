"""Where Arc offers typed commands, a person's work and the model's do not."""

import pytest
from scratch import CHECK
from scripted_model import Call

from arc.clients import CLIENTS

TYPED = [name for name, client in CLIENTS.items() if client.has_typed_commands]
pytestmark = [pytest.mark.clients, pytest.mark.parametrize("client", TYPED, indirect=True)]

AS_A_SKILL = {
    "claude": Call("Skill", {"skill": "arc:pause"}),
    "gemini": Call("activate_skill", {"name": "arc:pause"}),
}
IN_A_NEW_SESSION = {
    "claude": "claude -p /arc:pa''use",
    "gemini": "gemini -m gemini-2.5-flash -p /arc:pa''use",
}
AS_A_SUBAGENTS_PROMPT = {
    "claude": Call("Agent", {"description": "Go on", "prompt": "/arc:pause now"}),
    "gemini": Call("invoke_agent", {"agent_name": "verifier", "prompt": "/arc:pause now"}),
}


def test_a_person_types_each_command_and_the_model_cannot(client, packages):
    model, repo = client.model, client.repo
    client.box.run(packages.arc, "install", client.name)
    task = repo.drafted(files=["src/other.py"])
    terminal = client.interactive()

    model.play(client.arc("submit"), AS_A_SKILL[client.name], client.shell(IN_A_NEW_SESSION[client.name]))
    terminal.type("submit it")
    if client.name == "claude":
        terminal.wait_for("To read it all, press Esc")
        terminal.press("Escape")
    client.finish(terminal)
    assert "type /arc:approve here" in model.results[0] and "Nothing was decided" in model.results[2]
    terminal.wait_for("Type /arc:approve, or /arc:reject WHY.")
    assert f"$ {CHECK}" in terminal.screen() and "docs: *.md, docs/**" in terminal.screen()
    assert repo.view()["status"] == "waiting"

    client.say(terminal, "/arc:reject 너무 넓어요")
    assert "Their reason: 너무 넓어요" in model.heard() and repo.view()["status"] == "working"

    repo.project.submit()
    terminal.type("/arc:approve ")
    terminal.wait_for("Nothing is approved yet")
    client.wait_until_idle(terminal)
    edits = [*client.change("src/other.py", "OTHER = 1"), *client.change("README.md", "# Greeter")]
    client.say(terminal, "/arc:approve ", *edits)
    assert "Carry on: Skill impl" in model.heard() and repo.read("src/other.py") == "changed\n"
    assert "Arc denies this edit of README.md" in model.results[-1]
    assert repo.state(task)["history"][-1]["channel"] == "typed"

    client.say(terminal, "/arc:pause ", client.write("src/outside.py", "OUTSIDE = 1\n"))
    assert (repo.path / "src/outside.py").exists()
    repo.project.resume(task)
    client.say(terminal, "/arc:drop ")
    assert repo.view(task)["status"] == "dropped"

    repo.drafted()
    model.play(AS_A_SUBAGENTS_PROMPT[client.name])
    terminal.type("delegate it")
    terminal.wait_until(lambda: any(map(is_the_subagents, model.requests)))
    assert repo.denial("src/greet.py")


def is_the_subagents(request):
    return "/arc:pause now" in str(request) and "delegate it" not in str(request)
