"""Is Arc quiet about honest work? Redoes a project's own commits as tasks, and prints every concern and refusal.

    python benchmarks/honest_work.py CLONE FIRST^..LAST --test "python -m pytest {}" [--set-up COMMAND]

It works in CLONE, on the branch `honest-work`, so give it a spare one in which the tests can run. `{}` stands for
the test files that a commit changed. Arc is adopted with `arc init` alone, each plan gets one approval, through
`done`, and each finished task must pass `arc check`.

The plans come from the commits, and what an honest agent would know is found out by running the tests without Arc:
- A commit whose own tests fail is red. Arc should refuse it.
- A commit on whose code the old tests fail is first tried with no `outdates`, which Arc should catch.
- The workflow is `fix` if the subject says so and its tests fail on the old code. It is `feature` if undoing one of
  its hunks fails an assertion, and that is the review's break. Otherwise it is `do`.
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

from arc.checks.breaks import wait_for_next_second
from arc.checks.running import check_environment

TEST = re.compile(r"(^|/)tests?/|\.(test|spec)\.[jt]s")
RUNNABLE = re.compile(r"(^|/)test_[^/]*\.py$|\.(test|spec)\.[jt]s$")
CODE = re.compile(r"\.(py|[jt]s|rs|go)$")
PROSE = re.compile(r"\.(md|rst)$")
MANIFEST = re.compile(r"lock|pyproject\.toml$")
FIX = re.compile(r"(?i)fix\b")
ONCE = re.compile(r"(?i)\b(release|prepare|bump|rename|publish)\b")
MOST_HUNKS = 4
FIGURES = (
    *("commits", "  that change code", "  that outdate tests", "  that are red"),
    *("done with `do`", "done with `fix`", "done with `feature`", "promises at the end, all kept"),
)
FAULTS = ("missed", "false alarms")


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
        self.is_red, self.workflow, self.outdated, self.slip = False, "do", [], None


class Replay:
    def __init__(self, repo, test, set_up):
        self.repo, self.test, self.set_up, self.tally = repo, test, set_up, Counter()

    def shell(self, command):
        environment = check_environment(str(self.repo.path))
        return subprocess.run(command, shell=True, cwd=self.repo.path, env=environment, capture_output=True)

    def check(self, files=()):
        return self.test.replace("{}", shlex.join(files)).strip()

    def run_tests(self, files=()):
        ran = self.shell(self.check(files))
        wait_for_next_second()  # or Python may take the next edit for the source that it has compiled
        return ran

    def apply(self, commit, files):
        if files:
            patch = shlex.join(["git", "diff", "--binary", f"{commit.id}^", commit.id, "--", *files])
            self.shell(f"{patch} | git apply").check_returncode()
            self.install(files)

    def install(self, changed):
        if any(map(MANIFEST.search, changed)):
            self.shell(self.set_up).check_returncode()

    def undo(self, changed):
        self.repo.git("add", "--", ".", ":!.arc")
        self.repo.git("restore", "--staged", "--worktree", "--", ".", ":!.arc")
        self.install(changed)

    # Without Arc

    def study(self, commit):
        self.apply(commit, commit.others)
        if commit.old_tests and commit.others and self.run_tests().returncode:
            runnable = filter(RUNNABLE.search, commit.old_tests)
            commit.outdated = [f for f in runnable if self.run_tests([f]).returncode] or commit.old_tests
        self.apply(commit, commit.tests)
        commit.is_red = self.run_tests().returncode != 0
        if commit.is_red or not commit.own_tests or not commit.others:
            self.undo(commit.files)
            return
        commit.slip = next(filter(lambda slip: self.is_caught(commit, slip), self.hunks(commit)), None)
        commit.workflow = "feature" if commit.slip else "do"
        self.undo(commit.files)
        if FIX.match(commit.subject):
            self.apply(commit, commit.tests)
            if self.run_tests(commit.own_tests).returncode == 1:  # pytest's 2 says that they did not load
                commit.workflow = "fix"
            self.undo(commit.tests)

    def hunks(self, commit):
        """The smallest, each as the break that undoes it."""
        found = []
        for file in filter(CODE.search, commit.others):
            diff = self.repo.git("diff", "-U1", f"{commit.id}^", commit.id, "--", file)
            for hunk in re.split(r"(?m)^@@.*\n", diff)[1:]:
                old, new = (
                    "\n".join(line[1:] for line in hunk.splitlines() if line[:1] in (" ", sign))
                    for sign in "+-"
                )
                if (self.repo.path / file).exists() and self.repo.read(file).count(old) == 1:
                    found.append({"file": file, "old": old, "new": new})
        code_first = sorted(found, key=lambda slip: ("(" not in slip["old"], len(slip["old"]), slip["old"]))
        return code_first[:MOST_HUNKS]

    def is_caught(self, commit, slip):
        true = self.repo.read(slip["file"])
        self.repo.replace(slip["file"], slip["old"], slip["new"])
        ran = self.run_tests(commit.own_tests)
        self.repo.write(slip["file"], true)
        return ran.returncode == 1 and b"AssertionError" in ran.stdout + ran.stderr

    # With Arc

    def plan(self, commit, outdated, docs):
        criterion = {"id": "C1", "text": commit.subject, "check": self.check(commit.own_tests)}
        if ONCE.search(commit.subject) or not any(map(CODE.search, commit.files)):
            criterion["once"] = True
        files = [entry for entry in commit.entries if entry not in docs]
        plan = {
            "criteria": [criterion],
            "steps": [{"id": "S1", "text": commit.subject, "files": files, "covers": ["C1"]}],
            "docs": docs,
            "outdates": [{"file": file, "why": commit.subject} for file in outdated],
            # Where a file of tests is deleted, its tests are taken to live on in the commit's own.
            "retires": [
                {"promise": promise["name"], "why": commit.subject, "check": criterion["check"]}
                for promise in self.repo.json("promises")["data"]["promises"]
                if set(promise["check"].split()) & set(commit.deleted)
            ],
        }
        return f"---\n{json.dumps(plan, ensure_ascii=False)}\n---\n{SECTIONS}"

    def person(self, *arguments):
        code, screen = self.repo.at_terminal(*arguments, answer="y")
        assert code == 0, screen

    def agent(self, *arguments):
        reply = self.repo.json(*arguments)
        if not reply["ok"]:
            error = reply["error"]
            raise Objection(f"{error['code']} from `{arguments[0]}`: {error['message'][:400]}")
        if reply["data"].get("status") == "waiting" and (concerns := reply["data"].get("concerns")):
            raise Objection(" ".join(f"{concern['code']}: {concern['text']}" for concern in concerns))
        return reply["data"]

    def work(self, commit, view, outdated):
        docs = list(filter(PROSE.search, commit.others)) if commit.workflow == "feature" else []
        self.repo.write(view["artifacts"]["plan"], self.plan(commit, outdated, docs))
        self.agent("submit")
        self.person("approve", "--through", "done")
        if "baseline" in self.repo.view()["next"]["text"]:
            self.agent("verify")
        first = commit.tests if commit.workflow == "fix" else []
        if first:
            self.apply(commit, first)
            self.agent("verify")
            self.agent("submit")
        self.apply(commit, [path for path in commit.files if path not in (*first, *docs)])
        if commit.workflow != "do":
            self.agent("step", "S1")
        view = self.agent("verify", "--needed")
        if commit.workflow == "fix":
            self.repo.write(view["artifacts"]["impl"], REPORT)
        view = self.agent("submit")
        if commit.workflow == "feature":
            review = REPORT.replace("---\n##", f"    break: {json.dumps(commit.slip)}\n---\n##")
            self.repo.write(view["artifacts"]["verify"], review)
            self.agent("verify", "--needed")
            view = self.agent("submit")
        if commit.workflow == "feature" and view["status"] == "working":
            self.apply(commit, docs)
            self.agent("verify", "--needed")
            view = self.agent("submit")
        if view["status"] != "done":
            raise Objection(f"It stopped: {view['next']['text']}")

    def task(self, commit, outdated):
        """What Arc objected to. A task that does not reach `done` is dropped."""
        view = self.agent("new", commit.id[:7], "--workflow", commit.workflow)
        try:
            self.work(commit, view, outdated)
        except Objection as objection:
            self.person("drop", view["id"])
            self.undo(commit.files)
            self.repo.commit("Drop a task")
            return str(objection)
        self.repo.commit(commit.subject)
        return self.repo.json("check", "--base", "HEAD^").get("error", {}).get("message", "")

    def redo(self, commit):
        self.study(commit)
        print(f"{commit.id[:7]} {commit.workflow:7} {commit.subject}")
        self.tally.update({"commits": 1, "  that change code": any(map(CODE.search, commit.files))})
        said = self.task(commit, [])
        if commit.is_red:
            print(f"    It is red. {said.splitlines()[0] if said else 'MISSED'}")
            self.tally.update({"  that are red": 1, "missed": not said.startswith("checks_failed")})
        else:
            if commit.outdated:
                print(f"    It outdates {', '.join(commit.outdated)}. Without saying so: {said or 'MISSED'}")
                self.tally.update({"  that outdate tests": 1, "missed": not said.startswith("test_changed")})
                said = said and self.task(commit, commit.outdated)
            if said:
                print(f"  ! {said}")
            self.tally.update({f"done with `{commit.workflow}`": not said, "false alarms": bool(said)})
        if self.repo.git("log", "-1", "--format=%s") != commit.subject:  # the later commits need it
            self.apply(commit, commit.files)
            self.repo.commit(commit.subject)


class Objection(Exception):
    pass


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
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
        replay.agent("check", "--optional", "--base", "HEAD^")
        for id in commits:
            replay.redo(Commit(repo, id))
        replay.tally["promises at the end, all kept"] = len(replay.agent("promises", "--run")["promises"])
    return verdict((name, replay.tally[name], 0 if name in FAULTS else None) for name in (*FIGURES, *FAULTS))


if __name__ == "__main__":
    sys.exit(main())
