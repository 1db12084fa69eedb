"""A tour of Arc: one task, from plan to done, in a scratch repository. Run it with `make tour`.

The script plays the agent. At a terminal you approve the plan, and are called back only for a concern.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from arc.clients import agent_in

PYTHON = Path(sys.executable)
AT_TERMINAL = sys.stdin.isatty() and sys.stdout.isatty() and not agent_in(os.environ)

PLAN = f"""---
criteria:
  - id: C1
    text: A blank name is greeted as "stranger"
    check: {PYTHON.stem} -m unittest -q test_greet
steps:
  - id: S1
    text: Fall back to "stranger", and test it
    files: [greet.py, test_greet.py]
    covers: [C1]
choices:
  - id: Q1
    ask: Should the form go on accepting a blank name?
    options: ["Yes, as old accounts have them", "No, in a later task"]
---
## Context
The sign-up form allows an empty name, and the page then says "Hello, !".

## Changes
greet() falls back to "stranger".

## Risks
"stranger" is English only, as is the rest of the greeting.
"""
CODE = 'def greet(name):\n    return f"Hello, {name}!"\n'
TEST = """import unittest

from greet import greet


class Greeting(unittest.TestCase):
    def test_blank(self):
        self.assertEqual(greet(" "), "Hello, stranger!")
"""
REPORT = """---
verdicts:
  - id: C1
    met: true
    why: The new test passes a space and sees "stranger".
    break: {file: greet.py, old: "name.strip()", new: "name"}
followed:
  - id: Q1
    how: This task leaves the form alone.
---
## Findings
greet() has no other caller.
"""


def tell(text):
    print(f"\n── {text}", flush=True)


def arc(*arguments, expect=0, shown=None):
    print(f"$ arc {shown or shlex.join(arguments)}", flush=True)
    code = subprocess.run([PYTHON, "-m", "arc", *arguments], stderr=subprocess.STDOUT).returncode
    if code != expect:
        sys.exit("\nThe tour ends here. Nothing outside its scratch repository was touched.")


def task():
    return json.loads(subprocess.check_output([PYTHON, "-m", "arc", "status", "--json"]))["data"]["task"]


def write(path, text):
    Path(path).write_text(text, "utf-8")


def approve(*options):
    if AT_TERMINAL:
        tell("Your turn: answer y to go on.")
        arc("approve", *options)
    else:
        arc(
            "approve",
            *options,
            "--digest",
            task()["digest"],
            shown=shlex.join(["approve", *options]) + "  # as a script",
        )


def set_up():
    write("greet.py", CODE)
    write("README.md", "# Greeter\n")
    if not AT_TERMINAL:
        print("No person at a terminal: the tour uses script approvals, in its scratch repository only.")
        Path(".arc").mkdir()
        write(".arc/config.yaml", "script_approvals: true\n")
    for command in ("init -q", "config user.name Tour", "config user.email tour@example.com", "add ."):
        subprocess.run(["git", *command.split()], check=True)
    subprocess.run(["git", "commit", "-qm", "Start"], check=True)


def tour():
    tell("plan: the agent starts a task. Arc will not take the bare template.")
    arc("new", "Blank names")
    task_id = task()["id"]
    arc("submit", expect=1)
    tell("The agent writes the plan.")
    write(task()["artifacts"]["plan"], PLAN)
    arc("submit")
    tell("You approve the plan, and with it the later gates. Then you can walk away.")
    approve("--through", "done")

    tell("impl: Arc runs the check itself. Before the work, it fails.")
    arc("verify")
    write("greet.py", CODE.replace("{name}", "{name.strip() or 'stranger'}"))
    write("test_greet.py", TEST)
    arc("step", "S1")
    tell("The agent calls the work done without running the check again.")
    arc("submit", expect=1)
    arc("verify", "--needed")
    arc("submit")

    tell("verify: the agent reviews the change, and names a slip that the test should catch. Arc tries it.")
    write(task()["artifacts"]["verify"], REPORT)
    arc("verify", "--needed")
    arc("submit")

    tell("docs: the task would end here by itself, but the agent leaves a file that the plan does not name.")
    write("README.md", '# Greeter\n\nA blank name is greeted as "stranger".\n')
    write("notes.txt", "Written through the shell.\n")
    arc("verify", "--needed")
    arc("submit")
    approve()

    tell("The history, which is committed with the code.")
    arc("log", task_id)
    tell("What the code now promises. A later task on these files must keep it.")
    arc("promises")
    tell("That is all of Arc. To use it in your agent, see Install in the README.")


if __name__ == "__main__":
    # The scratch repository is the tour's own: no agent's marks, and none of your git settings, apply in it.
    for name in [name for name in os.environ if name.startswith("GIT_") or agent_in({name: "1"})]:
        del os.environ[name]
    os.environ |= {
        "GIT_CONFIG_GLOBAL": os.devnull,
        "PATH": f"{PYTHON.parent}{os.pathsep}{os.environ['PATH']}",
    }
    with tempfile.TemporaryDirectory(prefix="arc-tour-") as folder:
        start = os.getcwd()
        os.chdir(folder)
        try:
            set_up()
            tour()
        finally:
            os.chdir(start)
