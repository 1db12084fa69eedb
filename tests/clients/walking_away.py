"""A feature, from one approval in another terminal to a pull request, with a model that stops early twice."""

import shlex
import time
from typing import NamedTuple

from scratch import GREET, PROVEN, Repo, plan_text

STOP = None  # the step of a model that ends its turn
REQUEST = "say hello"
_ALLOW_VERIFY = '\n[plugins."arc@arc-workflow".mcp_servers.arc.tools.verify]\napproval_mode = "approve"\n'
_GH = '#!/bin/sh\ncat > "$0.body"\necho https://example.com/pull/1\n'


class Walk(NamedTuple):
    typed: int
    """The messages that the person had to type after the approval."""
    decisions: int
    seconds_to_wake: float
    remote: Repo
    pull_request: str


def walk_away(client, arc, seconds_away=0):
    box, model, repo = client.box, client.model, client.repo
    remote, gh = Repo(box.folder / "remote.git"), box.folder / "gh/gh"
    repo.git("clone", "--bare", ".", str(remote.path))
    repo.git("remote", "add", "origin", str(remote.path))
    repo.git("fetch", "origin")
    for key, value in {"user.name": "A Person", "user.email": "person@example.com"}.items():
        repo.git("config", key, value)
    Repo(gh.parent).write("gh", _GH)
    gh.chmod(0o755)
    box.run(arc, "install", client.name)
    if client.name == "codex":  # as after the person's "Always allow"
        client.save(client.settings, (box.home / client.settings).read_text() + _ALLOW_VERIFY)
    terminal = client.interactive()

    def after(edit, call):
        """Other tests show the clients' own edits."""
        return lambda: edit() or call

    submit = client.arc("submit")
    model.play(
        client.arc("new", title="Say hello"), after(lambda: repo.write(repo.plan_path(), plan_text()), submit)
    )
    terminal.type(f"{client.plan_command} {REQUEST}")
    if client.dialog_keys:  # the person would rather read the plan in a terminal
        terminal.wait_for("Decision")
        terminal.press("Escape")
    client.finish(terminal)
    task, woken = repo.view()["id"], []
    publish = (
        f"git checkout -b topic && git add -A && git commit -m Work && git push -u origin topic && "
        f"{shlex.quote(str(arc))} check --format markdown | {shlex.quote(str(gh))} pr create --body-file -"
    )
    model.play(
        after(lambda: woken.append(time.time()), client.arc("verify")),
        STOP,
        after(
            lambda: repo.write("src/greet.py", GREET.replace('"hi"', '"hello"')),
            client.arc("step", steps=["S1"]),
        ),
        client.arc("verify"),
        submit,
        after(lambda: repo.write(repo.view()["artifacts"]["verify"], PROVEN), client.arc("verify")),
        submit,
        after(lambda: repo.write("README.md", "# Greeter\n\nIt says hello.\n"), submit),
        STOP,
        client.shell(publish),
    )

    time.sleep(seconds_away)
    approval = box.terminal(arc, "approve", "--through", "done", "--then", "pr")
    approval.wait_for("[y/N]")
    approval.press("y")
    approval.press("Enter")
    approved = time.time()
    approval.wait_for("exit status 0")
    words = approval.screen().partition("If it is idle, type: ")[2].partition("\n")[0].strip()
    typed = 0
    if words and not woken:
        terminal.type(words)
        typed += 1
    terminal.wait_until(gh.with_suffix(".body").exists)
    terminal.wait_until(gh.with_suffix(".body").read_text)
    decisions = [event for event in repo.events(task) if event["kind"] in ("approved", "rejected")]
    return Walk(typed, len(decisions), woken[0] - approved, remote, gh.with_suffix(".body").read_text())
