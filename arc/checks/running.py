"""Runs one check: with a time limit, bounded output, and no process left behind."""

import os
import re
import subprocess
import threading
import time
from contextlib import suppress

from arc.checks import processes, reading
from arc.checks.cancelling import raise_if_cancelled
from arc.checks.excerpts import clipped, excerpt
from arc.model import limits
from arc.model.results import Result
from arc.model.text import printable

__all__ = ["excerpt", "run", "with_output"]

_COULD_NOT_START = 126  # as a shell would say it
_READ_BYTES = 1024 * 1024  # from the end of the output
_CHUNK_BYTES = 64 * 1024
_PATH_BYTES = 4096
_LINE_BYTES = 2000
_LAST_LINE_BYTES = 200
_POLL_SECONDS = 0.1


def run(
    command: str, ids: list[str], folder: str, timeout: float, cancelled: threading.Event | None = None
) -> Result:
    started = time.monotonic()
    exit_code, output = _execute(command, folder, timeout, cancelled)
    seconds = round(time.monotonic() - started, 2)
    result: Result = {"ids": ids, "command": command, "exit": exit_code, "seconds": seconds, "output": ""}
    return with_output(result, output, folder)


def with_output(result: Result, output: str, folder: str) -> Result:
    """A state is committed, so it keeps of the output only what someone needs, and no local path."""
    output = _without_local_paths(_as_shown(output), folder)
    output = "\n".join(clipped(line, _LINE_BYTES) for line in output.strip("\n").split("\n"))
    result = result.copy()
    counts = reading.counts(result["command"], output)
    if counts is not None:
        result["counts"] = counts
    elif last_line := output.rstrip().rpartition("\n")[2].strip():
        result["last_line"] = clipped(printable(last_line), _LAST_LINE_BYTES)
    if result["exit"] != 0:
        result["output"] = excerpt(printable(output).rstrip(), limits.CHECK_OUTPUT_BYTES)
    if result["exit"] and reading.did_not_load(result["exit"], output, counts):
        result["did_not_load"] = True
    return result


def _as_shown(output: str) -> str:
    """Without colours, and with only the last state of a line that was redrawn."""
    lines = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", output).split("\n")
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)


def _without_local_paths(text: str, folder: str) -> str:
    home = os.path.expanduser("~")
    text = text.replace(folder + os.sep, "")
    for path, short in ((folder, "."), (os.path.realpath(home), "~"), (home, "~")):
        if path != os.path.dirname(path):  # not the root, which is in every path
            text = re.sub(rf"(?<![\w.]){re.escape(path)}(?!\.?[\w-])", short, text)
    return text


def _execute(
    command: str, folder: str, timeout: float, cancelled: threading.Event | None
) -> tuple[int | None, str]:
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
    output = tail.decode(errors="replace")
    if len(tail) >= _READ_BYTES:  # the cut may have left half of a local path, which would not be recognised
        output = _without_local_paths(output, folder)[_PATH_BYTES:]
    return exit_code, output


def _wait(
    process: "subprocess.Popen[bytes]", timeout: float, cancelled: threading.Event | None
) -> int | None:
    deadline = time.monotonic() + timeout
    while (left := deadline - time.monotonic()) > 0:
        raise_if_cancelled(cancelled)
        with suppress(subprocess.TimeoutExpired):
            return process.wait(min(left, _POLL_SECONDS))
    return None


def _keep_tail(process: "subprocess.Popen[bytes]", tail: bytearray) -> None:
    assert process.stdout
    with process.stdout:
        while chunk := process.stdout.read(_CHUNK_BYTES):
            tail += chunk
            del tail[:-_READ_BYTES]
