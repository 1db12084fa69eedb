"""A user who does just what `arc check` prints, and a forger who has no key."""

import os
import re
import subprocess
from pathlib import Path

from scratch import ARC, REPORT, plan_text

from arc import ArcError
from arc.commands.check import check
from arc.rules import digest
from arc.rules.task import read_event


def follow_to_a_pass(repo, base="main", before_approving=lambda: None, rounds=1):
    """No commit may be rewritten. Returns the commands."""
    head, failures = repo.git("rev-parse", "HEAD"), check(repo.store, base)["failures"]
    assert failures
    hints = " ".join(dict.fromkeys(failure["hint"] for failure in failures))
    commands = re.findall(r"`((?:git|arc) [^`]+)`", hints)
    environment = {**os.environ, "PATH": f"{Path(ARC).parent}{os.pathsep}{os.environ['PATH']}"}
    for command in commands:
        done = subprocess.run(command, shell=True, cwd=repo.path, env=environment, capture_output=True)
        assert done.returncode == 0, (command, done.stderr)
        if command.startswith(("arc new", "arc resume", "arc reopen")):
            named = re.search(r"(?:resume|--task) (\w+)", command)
            _finish(repo, named[1] if named else repo.project.status()["active"], base, before_approving)
            repo.git("add", ".arc")
    if repo.git("diff", "--cached", "--name-only"):
        repo.git("commit", "-m", "As the hint says")
    if rounds > 1:
        commands += follow_to_a_pass(repo, base, before_approving, rounds - 1)
    assert check(repo.store, base)["failures"] == [], commands
    repo.git("merge-base", "--is-ancestor", head, "HEAD")
    return commands


def _finish(repo, task, base, before_approving):
    for _ in range(20):
        view = repo.view(task)
        verb = view["next"]["verb"]
        if verb is None:
            return
        if verb == "approve":
            before_approving()
            repo.approve(task)
        elif verb == "step":
            repo.project.step("S1", task=task)
        elif verb == "verify":
            try:
                repo.project.verify(task)
            except ArcError as error:  # the change broke a criterion, which only a person can accept
                assert error.code == "checks_failed" and "--waive" in error.hint
                repo.approve(task, waiver="It is meant to go")
        else:
            if view["phase"] == "plan":
                changed = repo.git("diff", "--name-only", f"{base}...HEAD").splitlines()
                files = [path for path in changed if not path.startswith(".arc/")] or ["README.md"]
                repo.write(view["artifacts"]["plan"], plan_text(files, check="true"))
            elif view["phase"] == "verify":
                repo.write(view["artifacts"]["verify"], REPORT)
            repo.project.submit(task)
    raise AssertionError(f"`next` leads nowhere: {view['next']}")


def relink(state):
    """Make every digest in the history fit again."""
    previous, after, renamed = None, "", {}
    for event in state["history"]:
        event["after"] = after
        if "id" in event:
            event["previous"] = previous
            if "grant" in event:
                event["grant"] = renamed.get(event["grant"], event["grant"])
            previous = renamed[event["id"]] = digest.of_approval(state["id"], read_event(state, event))
            event["id"] = previous
        after = digest.of_event(read_event(state, event))
