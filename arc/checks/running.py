"""Runs one check: with a time limit, bounded output, and no process left behind."""

import os
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

from arc.model import limits
from arc.model.results import Result
from arc.model.text import printable

_COULD_NOT_START = 126  # as a shell would say it
_READ_BYTES = 64 * 1024  # far more than is kept, so that the cut falls after paths have been shortened
# Arc holds this script's input open. However Arc ends, even by SIGKILL, `read` returns and the group is killed.
_WATCHED = 'exec 3<&0 </dev/null; ( (read _ <&3; kill -KILL 0) >/dev/null 2>&1 & ); exec /bin/sh -c "$1" 3<&-'


def run(command: str, ids: list[str], folder: str, timeout: float) -> Result:
    started = time.monotonic()
    exit_code, output = _execute(command, folder, timeout)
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


def _execute(command: str, folder: str, timeout: float) -> tuple[int | None, str]:
    windows = sys.platform == "win32"
    try:
        process = subprocess.Popen(
            command if windows else ["/bin/sh", "-c", _WATCHED, "sh", command],
            shell=windows,
            cwd=folder,
            stdin=subprocess.DEVNULL if windows else subprocess.PIPE,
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
        while chunk := process.stdout.read(_READ_BYTES):
            tail += chunk
            del tail[:-_READ_BYTES]


def _end_group(process: "subprocess.Popen[bytes]") -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    if process.stdin:
        process.stdin.close()
