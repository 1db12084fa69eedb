"""Runs one check: with a time limit, bounded output, and no process left behind."""

import os
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

from arc.core import limits
from arc.core.records import Result
from arc.core.text import printable

_COULD_NOT_START = 126  # as a shell would say it


def run(command: str, ids: list[str], folder: str, timeout: float) -> Result:
    started = time.monotonic()
    exit_code, output = _execute(command, folder, timeout)
    # A state is committed, so it keeps output only where someone needs it, and no path of this machine.
    output = "" if exit_code == 0 else output.replace(folder + os.sep, "")
    output = printable(re.sub(r"\x1b\[[0-9;]*m", "", output).replace("\r\n", "\n")).strip()
    return {
        "ids": ids,
        "command": command,
        "exit": exit_code,
        "seconds": round(time.monotonic() - started, 2),
        "output": last_bytes(output, limits.CHECK_OUTPUT_BYTES),
    }


def last_bytes(text: str, size: int) -> str:
    return text.encode()[-size:].decode(errors="ignore")


def _execute(command: str, folder: str, timeout: float) -> tuple[int | None, str]:
    try:
        process = subprocess.Popen(
            command,
            shell=True,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        return _COULD_NOT_START, f"It could not be started: {error}"
    tail = bytearray()
    reader = threading.Thread(target=_keep_tail, args=(process, tail), daemon=True)
    reader.start()
    exit_code = None
    try:
        with suppress(subprocess.TimeoutExpired):
            exit_code = process.wait(timeout)
    finally:
        _end_group(process)
    reader.join(1)  # a child that left the group may still hold the pipe
    return exit_code, tail.decode(errors="replace")


def _keep_tail(process: "subprocess.Popen[bytes]", tail: bytearray) -> None:
    assert process.stdout
    with process.stdout:
        while chunk := process.stdout.read(65536):
            tail += chunk
            del tail[: -limits.CHECK_OUTPUT_BYTES]


def _end_group(process: "subprocess.Popen[bytes]") -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
