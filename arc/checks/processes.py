"""Starts a check so that all of its processes end with it, and with Arc, however Arc ends."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from arc.checks import shell, strict

# The script travels in a variable: no quoting can alter it, and `pgrep -f` in a check does not find the check.
_EVALUATE = 'eval "unset ARC_CHECK; $ARC_CHECK"'
# Arc holds this script's input open. However Arc ends, even by SIGKILL, `read` returns and the group is killed.
_WATCHED = 'exec 3<&0 </dev/null; ( (read _ <&3; kill -KILL 0) >/dev/null 2>&1 & ); exec "$@" 3<&-'


@contextmanager
def started(command: str, folder: str) -> Iterator["subprocess.Popen[bytes]"]:
    """The caller reads and closes the process's `stdout`, which carries its errors too."""
    bash, variables = shell.find_bash(), shell.environment(folder)
    variables["ARC_CHECK"] = strict.script(command.replace("\r\n", "\n")) if bash else command
    if sys.platform == "win32":
        from arc.checks.windows import started_in_job

        with started_in_job([bash, "-c", _EVALUATE] if bash else command, folder, variables) as process:
            yield process
    else:
        program = [bash, "-c", _EVALUATE, "bash"] if bash else ["/bin/sh", "-ec", _EVALUATE, "sh"]
        process = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHED, "sh", *program],
            cwd=folder,
            env=variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            start_new_session=True,
        )
        try:
            yield process
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            assert process.stdin
            process.stdin.close()
