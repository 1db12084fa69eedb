"""Runs one check: with a time limit, bounded output, and no process left behind."""

import os
import re
import subprocess
import threading
import time
from contextlib import suppress

from arc.checks import processes
from arc.model import limits
from arc.model.errors import ArcError
from arc.model.results import Result
from arc.model.text import printable

_COULD_NOT_START = 126  # as a shell would say it
_READ_BYTES = 64 * 1024  # far more than is kept, so that the cut falls after paths have been shortened
_POLL_SECONDS = 0.1


def run(
    command: str, ids: list[str], folder: str, timeout: float, cancelled: threading.Event | None = None
) -> Result:
    started = time.monotonic()
    exit_code, output = _execute(command, folder, timeout, cancelled or threading.Event())
    # A state is committed, so it keeps output only where someone needs it, and no path of this machine.
    output = "" if exit_code == 0 else re.sub(r"\x1b\[[0-9;]*m", "", output).replace("\r\n", "\n")
    output = printable(_without_local_paths(output, folder)).strip()
    return {
        "ids": ids,
        "command": command,
        "exit": exit_code,
        "seconds": round(time.monotonic() - started, 2),
        "output": last_bytes(output, limits.CHECK_OUTPUT_BYTES),
    }


def last_bytes(text: str, size: int) -> str:
    return text.encode()[-size:].decode(errors="ignore")


def _without_local_paths(text: str, folder: str) -> str:
    home = os.path.expanduser("~")
    text = text.replace(folder + os.sep, "")
    for path, short in ((folder, "."), (os.path.realpath(home), "~"), (home, "~")):
        if path != os.path.dirname(path):  # not the root, which is in every path
            text = re.sub(rf"(?<![\w.]){re.escape(path)}(?!\.?[\w-])", short, text)
    return text


def _execute(command: str, folder: str, timeout: float, cancelled: threading.Event) -> tuple[int | None, str]:
    tail = bytearray()
    raise_if_cancelled(cancelled)
    try:
        with processes.started(command, folder) as process:
            reader = threading.Thread(target=_keep_tail, args=(process, tail), daemon=True)
            reader.start()
            exit_code = _wait(process, timeout, cancelled)
    except (OSError, ValueError) as error:
        return _COULD_NOT_START, f"It could not be started: {error}"
    reader.join(1)  # a child that left the group may still hold the pipe
    return exit_code, tail.decode(errors="replace")


def _wait(process: "subprocess.Popen[bytes]", timeout: float, cancelled: threading.Event) -> int | None:
    deadline = time.monotonic() + timeout
    while (left := deadline - time.monotonic()) > 0:
        raise_if_cancelled(cancelled)
        with suppress(subprocess.TimeoutExpired):
            return process.wait(min(left, _POLL_SECONDS))
    return None


def raise_if_cancelled(cancelled: threading.Event) -> None:
    if cancelled.is_set():
        raise ArcError("cancelled", "The checks were cancelled.", "Run `arc verify` to start them again.")


def _keep_tail(process: "subprocess.Popen[bytes]", tail: bytearray) -> None:
    assert process.stdout
    with process.stdout:
        while chunk := process.stdout.read(_READ_BYTES):
            tail += chunk
            del tail[:-_READ_BYTES]
