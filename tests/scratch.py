"""A real git repository with a tiny program in it, and the ways in which an agent and a person work there."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pexpect
import pytest

from arc import ArcError, Project
from arc.commands.approve import approve, at_gate
from arc.commands.reject import reject
from arc.gate.report import report_at
from arc.gate.wording import summary_text
from arc.hook import guard
from arc.store import Store, tasks

ROOT = Path(__file__).parent.parent
ARC = str(Path(sys.executable).parent / "arc")
CHECK = "grep -q hello src/greet.py"
GREET = "".join(f"# line {n}\n" for n in range(1, 21)) + 'GREETING = "hi"\n'
SECTIONS = """
## Context
Users asked for it.

## Requirements
Greet with hello.

## Approaches
A constant, not a setting.

## Risks
Someone parses the greeting.

## Changes
The greeting, in src/greet.py.
"""
REPORT = "---\nverdicts:\n  - id: C1\n    met: true\n    why: It says hello.\n---\n## Findings\nNothing.\n"
BREAK = "    break: {file: src/greet.py, old: hello, new: hullo}\n"
PROVEN = REPORT.replace("---\n## Findings", f"{BREAK}---\n## Findings")


def plan_text(files=("src/greet.py",), check=CHECK, more=""):
    """A plan that is valid for every built-in workflow. `more` is added to the frontmatter, after S1."""
    check_line = f"    check: {json.dumps(check)}\n" if check else ""
    return (
        f"---\ncriteria:\n  - id: C1\n    text: It says hello\n{check_line}"
        f"steps:\n  - id: S1\n    text: Change the greeting\n    files: {json.dumps(list(files))}\n"
        f"    covers: [C1]\n{more}---\n{SECTIONS}"
    )


def lacking(why):
    """A test skips for want of a program, except under .ci/run, which has installed them all."""
    (pytest.fail if os.environ.get("ARC_TESTS_SKIP_NOTHING") else pytest.skip)(why)


def refused(code, call, *arguments, **options):
    with pytest.raises(ArcError) as caught:
        call(*arguments, **options)
    assert caught.value.code == code, caught.value
    assert caught.value.hint
    return caught.value


def codes(view):
    return [concern["code"] for concern in view["concerns"]]


class Repo:
    def __init__(self, path):
        self.path = Path(path)

    @classmethod
    def create(cls, path, *, git=True, commit=True):
        repo = cls(path)
        repo.write("src/greet.py", GREET)
        repo.write("src/other.py", "OTHER = 1\n")
        repo.write("README.md", "# Greeter\n")
        if git:
            repo.git("init", "-b", "main")
            if commit:
                repo.commit("Start")
        return repo

    def clone(self, path, *options):
        self.git("clone", *options, self.path.as_uri(), str(path))
        return Repo(path)

    # Files and git

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def read(self, name):
        return (self.path / name).read_text("utf-8")

    def replace(self, name, old, new):
        assert old in self.read(name)
        self.write(name, self.read(name).replace(old, new))

    def git(self, *arguments, check=True):
        done = subprocess.run(["git", *arguments], cwd=self.path, capture_output=True, text=True)
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def commit(self, message="Work", *paths):
        self.git("add", *(paths or ["-A"]))
        self.git("commit", "-m", message)

    def configure(self, text):
        self.write(".arc/config.yaml", text)
        self.commit("Configure Arc", ".arc/config.yaml")

    # Arc, in this process

    @property
    def project(self):
        return Project(self.path)

    @property
    def store(self):
        return Store.find(str(self.path))

    def state(self, task):
        return json.loads(self.read(f".arc/states/{task}.state.json"))

    def events(self, task):
        return tasks.named(self.store, task).events

    def view(self, task=None):
        return self.project.status(task)["task"]

    def plan_path(self, task=None):
        return self.view(task)["artifacts"]["plan"]

    def denial(self, name):
        return guard.judge_write(str(self.path / name))

    def summary(self, task=None):
        return summary_text(report_at(at_gate(self.store, task)))

    def approve(self, task=None, waiver=None, through=None, **said):
        gate = at_gate(self.store, task, waiving=bool(waiver))
        return approve(
            self.store, task, channel="terminal", digest=gate.digest, waiver=waiver, through=through, **said
        )

    def reject(self, reason, task=None):
        return reject(self.store, task, reason, channel="terminal")

    # A task, up to a given point. Each returns the task's id.

    def drafted(self, workflow="feature", title="Say hello", **plan):
        view = self.project.new(title, workflow=workflow)
        self.write(view["artifacts"]["plan"], plan_text(**plan))
        return view["id"]

    def planned(self, workflow="feature", through=None, **plan):
        task = self.drafted(workflow, **plan)
        self.project.submit(task)
        self.approve(task, through=through)
        return task

    def review(self, task, text=PROVEN):
        self.write(self.view(task)["artifacts"]["verify"], text)
        return self.project.verify(task, needed=True)

    def fails_as_expected(self, task=None):
        """A baseline, or a test written before its fix."""
        verified = self.project.verify(task)
        assert not all(check["passed"] for check in verified["checks"])
        return verified

    def implement(self, task):
        self.write("src/greet.py", self.read("src/greet.py").replace('"hi"', '"hello"'))
        self.project.step("S1", task=task)
        self.project.verify(task)

    def implemented(self, **plan):
        """In verify."""
        task = self.planned(**plan)
        self.implement(task)
        self.project.submit(task)
        self.approve(task)
        return task

    def verified(self, **plan):
        """In docs."""
        task = self.implemented(**plan)
        self.write(self.view(task)["artifacts"]["verify"], REPORT)
        self.project.submit(task)
        self.approve(task)
        return task

    def finished(self, **plan):
        task = self.verified(**plan)
        self.write("README.md", self.read("README.md") + "\nIt says hello.\n")
        self.project.submit(task)
        self.approve(task)
        return task

    def done(self, edits, title="Small job"):
        """A whole `do` task that writes these files; None deletes one."""
        task = self.planned("do", title=title, files=list(edits), check=None)
        for name, content in edits.items():
            (self.path / name).unlink() if content is None else self.write(name, content)
        assert self.project.submit(task)["status"] == "done"
        return task

    def edit_state(self, task, edit):
        state = self.state(task)
        edit(state)
        self.write(f".arc/states/{task}.state.json", json.dumps(state, indent=2, ensure_ascii=False) + "\n")

    # Arc, as the installed command

    def run(self, *arguments, env=None, cwd=None, stdin=""):
        return subprocess.run(
            [ARC, *arguments],
            cwd=cwd or self.path,
            env={**os.environ, **(env or {})},
            input=stdin,
            capture_output=True,
            encoding="utf-8",
        )

    def json(self, *arguments, **options):
        done = self.run(*arguments, "--json", **options)
        assert "Traceback" not in done.stderr, done.stderr
        reply = json.loads(done.stdout)
        assert (done.returncode == 0) == reply["ok"]
        return reply

    def terminal(self, *arguments, env=None):
        environment = {**os.environ, "TERM": "xterm", **(env or {})}
        return pexpect.spawn(
            ARC, list(arguments), cwd=str(self.path), env=environment, encoding="utf-8", timeout=60
        )

    def at_terminal(self, *arguments, answer=None, env=None):
        """The exit code, and all that the person saw."""
        child = self.terminal(*arguments, env=env)
        screen = ""
        if answer is not None and child.expect_exact(["[y/N]", pexpect.EOF]) == 0:
            child.sendline(answer)
        screen += child.before or ""
        screen += child.read() if child.after is not pexpect.EOF else ""
        child.close()
        return child.exitstatus, screen
