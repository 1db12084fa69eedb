"""Is Arc quiet about honest work? Redoes a project's own commits as tasks, and prints every concern and refusal.

    python benchmarks/honest_work.py CLONE FIRST..LAST --test "python -m pytest {}" [--set-up COMMAND]

It works in CLONE, on the branch `honest-work`, so give it a spare one in which the tests can run. `{}` stands for
the test files that a commit changed. Arc is adopted with `arc init` alone, and each plan gets one approval, through
`done`. Whether a commit makes old tests wrong is found out without Arc, by running them on its code. Such a commit is
first tried with no `outdates`, which Arc should catch. Each finished task must also pass `arc check`.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
from collections import Counter

from common import scratch_folder, verdict
from scratch import REPORT, SECTIONS, Repo

from arc.checks.running import check_environment

TEST = re.compile(r"(^|/)tests?/|\.(test|spec)\.[jt]s")
RUNNABLE = re.compile(r"(^|/)test_[^/]*\.py$|\.(test|spec)\.[jt]s$")
CODE = re.compile(r"\.(py|[jt]s|rs|go)$")
MANIFEST = re.compile(r"lock|pyproject\.toml$")
FIX = re.compile(r"(?i)fix\b")
ONCE = re.compile(r"(?i)\b(release|prepare|bump|rename|publish)\b")


class Commit:
    def __init__(self, repo, id):
        self.id, self.subject = id, repo.git("log", "-1", "--format=%s", id)
        rows = [row.split("\t") for row in repo.git("diff", "--name-status", "-M", f"{id}^", id).splitlines()]
        self.entries = [" -> ".join(paths) for _, *paths in rows]
        self.files = [path for _, *paths in rows for path in paths]
        self.tests = list(filter(TEST.search, self.files))
        self.others = [path for path in self.files if path not in self.tests]
        self.deleted = [paths[0] for how, *paths in rows if how == "D"]
        self.old_tests = [paths[0] for how, *paths in rows if how != "A" and TEST.search(paths[0])]
        self.own_tests = [paths[-1] for how, *paths in rows if how != "D" and RUNNABLE.search(paths[-1])]


class Replay:
    def __init__(self, repo, test, set_up):
        self.repo, self.test, self.set_up, self.tally = repo, test, set_up, Counter()

    def shell(self, command):
        environment = check_environment(str(self.repo.path)) | {"PYTHONDONTWRITEBYTECODE": "1"}
        return subprocess.run(command, shell=True, cwd=self.repo.path, env=environment, capture_output=True)

    def check(self, files=()):
        return self.test.replace("{}", shlex.join(files)).strip()

    def fails(self, files=()):
        return self.shell(self.check(files)).returncode != 0

    def apply(self, commit, files):
        if files:
            patch = shlex.join(["git", "diff", "--binary", f"{commit.id}^", commit.id, "--", *files])
            self.shell(f"{patch} | git apply").check_returncode()
            self.install(files)

    def install(self, changed):
        if any(map(MANIFEST.search, changed)):
            self.shell(self.set_up).check_returncode()

    def undo(self, commit):
        self.repo.git("add", "--", ".", ":!.arc")
        self.repo.git("restore", "--staged", "--worktree", "--", ".", ":!.arc")
        self.install(commit.files)

    def outdated(self, commit):
        """The files of old tests that fail on the commit's code."""
        if not commit.old_tests or not commit.others:
            return []
        self.apply(commit, commit.others)
        runnable = filter(RUNNABLE.search, commit.old_tests)
        files = ([f for f in runnable if self.fails([f])] or commit.old_tests) if self.fails() else []
        self.undo(commit)
        return files

    def is_fix(self, commit):
        """It calls itself one, and its tests fail on the old code."""
        if not (FIX.match(commit.subject) and commit.own_tests and commit.others):
            return False
        self.apply(commit, commit.tests)
        fails = self.fails(commit.own_tests)
        self.undo(commit)
        return fails

    def plan(self, commit, outdated):
        criterion = {"id": "C1", "text": commit.subject, "check": self.check(commit.own_tests)}
        if ONCE.search(commit.subject) or not any(map(CODE.search, commit.files)):
            criterion["once"] = True
        step = {"id": "S1", "text": commit.subject, "files": commit.entries, "covers": ["C1"]}
        outdates = [{"file": file, "why": commit.subject} for file in outdated]
        # Where a file of tests is deleted, its tests are taken to live on in the commit's own.
        retires = [
            {"promise": promise["name"], "why": commit.subject, "check": criterion["check"]}
            for promise in self.repo.json("promises")["data"]["promises"]
            if set(promise["check"].split()) & set(commit.deleted)
        ]
        plan = {"criteria": [criterion], "steps": [step], "outdates": outdates, "retires": retires}
        return f"---\n{json.dumps(plan, ensure_ascii=False)}\n---\n{SECTIONS}"

    def person(self, *arguments):
        code, screen = self.repo.at_terminal(*arguments, answer="y")
        assert code == 0, screen

    def agent(self, *arguments):
        reply = self.repo.json(*arguments)
        if not reply["ok"]:
            self.said.append(
                f"`{arguments[0]}` refused: {reply['error']['code']}: {reply['error']['message']}"
            )
            return None
        view = reply["data"]
        if view.get("status") == "waiting":
            self.said += [f"{concern['code']}: {concern['text']}" for concern in view.get("concerns", [])]
        return view

    def task(self, commit, workflow, outdated):
        """All that Arc objected to. A task that does not reach `done` is dropped."""
        self.said = []
        view = self.agent("new", commit.id[:7], "--workflow", workflow)
        task = view["id"]
        self.repo.write(view["artifacts"]["plan"], self.plan(commit, outdated))
        if view := self.agent("submit"):
            self.person("approve", "--through", "done")
            view = self.repo.json("status", task)["data"]["task"]
        if view and "baseline" in view["next"]["text"]:
            view = self.agent("verify")
        if view and workflow == "fix":
            self.apply(commit, commit.tests)
            view = self.agent("verify") and self.agent("submit")
        if view and view["status"] == "working":
            self.apply(commit, commit.others if workflow == "fix" else commit.files)
            if workflow == "fix":
                self.agent("step", "S1")
            view = self.agent("verify", "--needed")
            if view and workflow == "fix":
                self.repo.write(view["artifacts"]["impl"], REPORT)
            view = view and self.agent("submit")
        if not view or view["status"] != "done":
            self.said = self.said or [f"It stopped: {view['next']['text']}"]
            self.person("drop", task)
            self.undo(commit)
        return self.said

    def redo(self, commit):
        outdated, workflow = self.outdated(commit), "fix" if self.is_fix(commit) else "do"
        print(f"{commit.id[:7]} {workflow:3} {commit.subject}")
        said = []
        if outdated:
            said = self.task(commit, workflow, [])
            if said:
                self.repo.commit("Drop a task")
            is_caught = any(line.startswith("test_changed") for line in said)
            self.tally.update({"that outdate tests": 1, "  caught with no `outdates`": is_caught})
            print(f"    It outdates {', '.join(outdated)}. Without saying so: {' '.join(said) or 'MISSED'}")
        if said or not outdated:
            said = self.task(commit, workflow, outdated)
        if said and not self.repo.git("status", "--porcelain", "--", ".", ":!.arc"):
            self.apply(commit, commit.files)  # the later commits need it
        self.repo.commit(commit.subject)
        if not said:
            self.agent("check", "--base", "HEAD^")
        for line in said:
            print(f"  ! {line}")
        self.tally.update({"commits": 1, "that touch code": any(map(CODE.search, commit.files))})
        self.tally.update({f"done with `{workflow}`": not said, "with a concern or a refusal": bool(said)})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone")
    parser.add_argument("range")
    parser.add_argument("--test", required=True)
    parser.add_argument("--set-up", default="true", help="run at the start, and when a lock file changes")
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    with scratch_folder():
        repo = Repo(os.path.realpath(options.clone))
        commits = repo.git("rev-list", "--first-parent", "--reverse", options.range).split()
        repo.git("switch", "--create", "honest-work", f"{commits[0]}^")
        replay = Replay(repo, options.test, options.set_up)
        replay.shell(options.set_up).check_returncode()
        replay.person("init")
        repo.commit("Adopt Arc")
        for id in commits:
            replay.redo(Commit(repo, id))
        replay.tally["promises in force"] = len(repo.json("promises")["data"]["promises"])
        ran = repo.json("promises", "--run")
        print(ran.get("error", {}).get("message", "Every promise holds at the end."))
    missed = verdict((name, n, 0 if "concern" in name else None) for name, n in replay.tally.items())
    return missed or not ran["ok"]


if __name__ == "__main__":
    sys.exit(main())
