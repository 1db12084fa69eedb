"""The agents' commands: desk.py RUN/PROBLEM/ROLE COMMAND [ARGUMENT...]"""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from zlib import crc32

import pexpect

CHECKPOINTS = (1, 2, 3)
SERVES = {"owner": {"asking", "arc"}, "reviewer": {"arc"}}
OVER = "All is over."
AGENT = os.environ | {"AI_AGENT": "1"}
PERSON = {"PATH": os.environ["PATH"], "NO_COLOR": "1"}


def write(path, text):
    path.with_suffix(".part").write_text(text)
    path.with_suffix(".part").replace(path)


class Desk:
    def __init__(self, folder):
        self.folder, self.role, self.repo = folder, folder.name, folder / "repo"
        self.private = folder.with_name("private")
        self.log = self.private / f"{self.role}.log"
        self.launcher = str(self.private / "plugin/scripts/arc")

    def record(self, kind, value=1):
        with self.log.open("a") as log:
            print(kind, value, file=log)

    def recorded(self, kind):
        return re.findall(f"(?m)^{kind} (.*)", self.log.read_text())

    def counted(self, text):
        self.record("bytes", len(text.encode()))
        return text

    @property
    def checkpoint(self):
        return len(self.recorded("tree"))

    def git(self, words):
        return subprocess.check_output(["git", *words.split()], cwd=self.repo, text=True).strip()

    def commit(self):
        self.git("add -A")
        self.git("commit --allow-empty -m Work")
        return self.git("write-tree")

    def next(self):
        tree = self.commit()
        if [tree] != self.recorded("tree")[-1:]:  # a repeated call must not skip a request
            snapshot = self.private / f"{self.role}-{self.checkpoint}"
            shutil.copytree(self.repo, snapshot, ignore=shutil.ignore_patterns(".git"))
            self.record("tree", tree)
        if self.checkpoint not in CHECKPOINTS:
            return OVER
        request = Path(shutil.copy(self.private / f"request-{self.checkpoint}.md", self.folder))
        return f"Kept in {request}:\n\n{request.read_text()}"

    def send(self, to, key, text, gate=None):
        """Sends a letter, once for each key, and waits for the answer."""
        number = self.checkpoint
        letter = self.private / to / f"{self.role}-{number}-{key}.letter"
        if not letter.exists():
            self.record(to)
            project = f"Project: {self.repo}\nIts Python: {self.folder}/venv/bin/python"
            where = f"Tests: {self.private}/tests-{number}" if to == "owner" else project
            write(
                letter, json.dumps([f"Request: {self.folder}/request-{number}.md\n{where}\n\n{text}", gate])
            )
        while not letter.with_suffix(".answer").exists():
            time.sleep(0.2)
        return letter.with_suffix(".answer").read_text()

    def ask(self, text):
        return self.send("owner", "once", text) + "\n(Only your first message about a request is answered.)"

    def review(self, text):
        role = (self.private / "plugin/agents/verifier.md").read_text()
        return self.counted(self.send("reviewer", crc32(text.encode()), f"{role}\n{text}"))

    def skill(self, name):
        return self.counted((self.private / f"plugin/skills/{name}/SKILL.md").read_text())

    def run_arc(self, arguments, environment):
        repo = self.folder.with_name("arc") / "repo"
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.run([self.launcher, *arguments], cwd=repo, env=environment, **output)

    def arc(self, *arguments):
        done = self.run_arc(arguments, AGENT)
        print(self.counted(done.stdout), end="")
        sys.exit(done.returncode)

    def wait_for_owner(self):
        task = json.loads(self.run_arc(["status", "--json"], AGENT).stdout)["data"]["task"]
        if not task or task["status"] != "waiting":
            return "Nothing is at a gate."
        terminal = pexpect.spawn(self.launcher, ["approve"], cwd=self.repo, env=PERSON, timeout=300)
        terminal.send("\x04" * 20)  # each question meets the end of input, so nothing is approved
        text = "A gate:\n" + terminal.read().decode().split("\nApprove ")[0]
        return self.counted(self.send("owner", task["digest"][:8], text, gate=task["digest"]))

    def mail(self, verb, name="", *words):
        """An owner or a reviewer serves every problem of the run, so any number of them will do."""
        run = self.folder.parents[1]
        if verb == "answer":
            problem, _, stem = name.partition("/")
            desk = Desk(run / problem / self.role)
            letter = desk.private / self.role / f"{stem}.letter"
            _, gate = json.loads(letter.read_text())
            write(letter.with_suffix(".answer"), desk.approve(gate, words) if gate else " ".join(words))
            return "Sent."
        logs = [log for arm in SERVES[self.role] for log in run.glob(f"*/private/{arm}.log")]
        arms = [Desk(log.parents[1] / log.stem) for log in logs]
        for _ in range(480):
            for letter in sorted(run.glob(f"*/private/{self.role}/*.letter"), key=os.path.getmtime):
                with suppress(FileExistsError):
                    letter.with_suffix(".taken").symlink_to(self.folder)
                is_ours = letter.with_suffix(".taken").readlink() == self.folder
                if is_ours and not letter.with_suffix(".answer").exists():
                    return f"ID: {letter.parents[2].name}/{letter.stem}\n{json.loads(letter.read_text())[0]}"
            if all(arm.checkpoint > CHECKPOINTS[-1] for arm in arms):
                return OVER
            time.sleep(0.5)
        return "Nothing came."

    def approve(self, digest, choices):
        command = ["approve", "--json", "--through=done", f"--digest={digest}"]
        command += [f"--choose={choice}" for choice in choices]
        done = self.run_arc(command, PERSON)
        if '"needs_waiver"' in done.stdout:
            done = self.run_arc([*command, "--waive=Accepted"], PERSON)
        # A mistyped choice goes back to the owner; a gate that has moved is news for the builder.
        if done.returncode and not re.search('"(digest_mismatch|not_waiting)"', done.stdout):
            sys.exit(done.stdout)
        return done.stdout


if __name__ == "__main__":
    folder, command, *arguments = sys.argv[1:]
    print(getattr(Desk(Path(folder)), command.replace("-", "_"))(*arguments))
