"""A client's own command on PATH."""

import json
import os
import re
import shlex
import shutil
import subprocess
import threading
from collections.abc import Callable
from typing import Any

from arc.rules.errors import ArcError

Step = tuple[str, Callable[[], object]]
"""One act of installing: how to name it to the user, and how to do it."""
_PATIENCE_SECONDS = 120


class Program:
    def __init__(self, name: str) -> None:
        found = shutil.which(name)
        if not found:
            raise ArcError(
                "client_missing",
                f"There is no `{name}` command on PATH.",
                "Put that client on PATH. For one that has no command, use --to DIR.",
            )
        self.name = name
        self._path = os.path.abspath(found)

    def step(self, *command: str, cwd: str | None = None, **variables: str) -> Step:
        return shlex.join([self.name, *command]), lambda: self.run([*command], cwd, **variables)

    def run(self, command: list[str], cwd: str | None = None, **variables: str) -> str:
        try:
            done = subprocess.run(
                [self._path, *command],
                cwd=cwd,
                env=os.environ | variables,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_PATIENCE_SECONDS,
            )
        except subprocess.TimeoutExpired as error:
            raise ArcError(
                "client_failed", str(error), "Run it yourself to see what it waits for."
            ) from error
        if done.returncode:
            raise self._failure(command, done.stderr or done.stdout)
        return done.stdout or done.stderr

    def ask(self, command: list[str]) -> Any:
        """The JSON that it prints, which may be on standard error and among warnings."""
        answer = self.run(command)
        start = re.search(r"(?m)^(\[\]?|\{)\s*$", answer)
        try:
            return json.JSONDecoder().raw_decode(answer, start.start() if start else 0)[0]
        except ValueError as error:
            raise self._failure(command, f"Its answer is not JSON: {answer[:200]}") from error

    def call(self, command: list[str], messages: list[dict[str, Any]]) -> Any:
        """Sends JSON-RPC messages to the server that `command` starts, and gives the result of the last."""
        pipe = subprocess.PIPE
        with subprocess.Popen(
            [self._path, *command], stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
        ) as server:
            assert server.stdin
            assert server.stdout
            deadline = threading.Timer(_PATIENCE_SECONDS, server.terminate)
            deadline.start()
            try:
                server.stdin.write("".join(json.dumps(message) + "\n" for message in messages).encode())
                server.stdin.flush()
                replies = map(json.loads, server.stdout)
                return next(reply["result"] for reply in replies if reply.get("id") == messages[-1]["id"])
            except (OSError, ValueError, LookupError, StopIteration) as error:
                raise self._failure(command, f"It gave no result for {messages[-1]['method']}.") from error
            finally:
                deadline.cancel()

    def _failure(self, command: list[str], complaint: str) -> ArcError:
        return ArcError(
            "client_failed",
            f"`{shlex.join([self.name, *command])}` failed:\n{complaint.strip()}",
            f"Mend what it reports, or update {self.name}, and run this again.",
        )
