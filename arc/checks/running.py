"""Runs one check as it was approved, in `bash -e -o pipefail`: with a time limit, bounded output, and no
process left behind.
"""

import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from arc.checks import INSIDE_A_CHECK, lint, raise_if_cancelled
from arc.checks import output as reading
from arc.rules import limits
from arc.rules.shapes import Result
from arc.rules.text import printable
from arc.store.git import git_top, upward

# The script travels in a variable: no quoting can alter it, and `pgrep -f` in a check does not find the check.
_EVALUATE = 'eval "unset ARC_CHECK; $ARC_CHECK"'
_STRICT = ("-e", "-o", "pipefail", "-c", _EVALUATE)
# Arc holds this script's input open. However Arc ends, even by SIGKILL, `read` returns and the group is killed.
_WATCHED = 'exec 3<&0 </dev/null; ( (read _ <&3; kill -KILL 0) >/dev/null 2>&1 & ); exec "$@" 3<&-'
_VIRTUAL_ENVIRONMENTS = (".venv", "venv")
_COULD_NOT_START = 126  # as a shell would say it
_READ_BYTES = 1024 * 1024  # from the end of the output
_CHUNK_BYTES = 64 * 1024
_LINE_BYTES = 2000
_LAST_LINE_BYTES = 200
_POLL_SECONDS = 0.1
_ASKING_SECONDS = 10
_FAILURE_HIDDEN = "It ended with 0, but its runner reports a failure, so it has failed."
_UNTRUSTED = "It ended with 0, but this check can do so when it should fail."
# What `git rev-parse --local-env-vars` lists, less the settings that a user may have given on purpose. Git sets them
# for a hook, and a test's own `git add` would then write to the commit that is being made.
_OF_ONE_REPOSITORY = re.compile(
    r"GIT_(?:(?:COMMON_)?DIR|(?:IMPLICIT_)?WORK_TREE|(?:INDEX|GRAFT|SHALLOW)_FILE|(?:INTERNAL_SUPER_)?PREFIX|CONFIG"
    r"|CONFIG_PARAMETERS|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|NO_REPLACE_OBJECTS|REPLACE_REF_BASE)"
)


def run(
    command: str, ids: list[str], folder: str, timeout: float, cancelled: threading.Event | None = None
) -> Result:
    started = time.monotonic()
    exit_code, output = _execute(command, folder, timeout, cancelled)
    seconds = round(time.monotonic() - started, 2)
    result: Result = {"ids": ids, "command": command, "exit": exit_code, "seconds": seconds, "output": ""}
    if exit_code == 0 and lint.may_pass_wrongly(command):
        return {
            **result,
            "exit": 1,
            "did_not_load": True,
            "output": f"{_UNTRUSTED} {lint.misjudged(command)}",
        }
    result = with_output(result, output, folder)
    if result["exit"] != 0 and (advice := lint.misjudged(command)):
        result["output"] += f"\nThe check itself may be the cause. {advice}"
    return result


def with_output(result: Result, output: str, folder: str) -> Result:
    """It keeps of the output only what someone needs, with paths from the project's root."""
    output = _as_shown(output).replace(os.path.join(folder, ""), "").strip("\n")
    output = reading.by_package("\n".join(reading.clipped(line, _LINE_BYTES) for line in output.split("\n")))
    result = result.copy()
    counts = reading.read_counts(result["command"], output)
    if counts is not None:
        result["counts"] = counts
    elif last_line := output.rstrip().rpartition("\n")[2].strip():
        result["last_line"] = reading.clipped(printable(last_line), _LAST_LINE_BYTES)

    why = ""
    if result["exit"] == 0 and reading.reports_failure(output, counts):
        result["exit"], why = 1, f"{_FAILURE_HIDDEN}\n"
    if result["exit"] == 0:
        if retried := reading.retries(output):
            result["retried"] = retried
        return result
    result["output"] = why + reading.excerpt(printable(output).rstrip(), limits.CHECK_OUTPUT_BYTES - len(why))
    if result["exit"] is None:
        return result
    if failed := reading.failed_tests(output, counts):
        result["failed"] = failed
    if reading.did_not_load(result["exit"], output, counts):
        result["did_not_load"] = True
    elif reading.only_crashed(output):
        result["crashed"] = True
    return result


def ask_shell(arguments: list[str], folder: str, script: str = "") -> str:
    """What a check's shell complains of, if it fails."""
    bash = find_bash()
    program = [bash, "-O", "extglob"] if bash else ["/bin/sh"]  # a check may turn extglob on
    try:
        done = subprocess.run(
            [*program, *arguments],
            cwd=folder,
            env=check_environment(folder),
            input=script.encode(),  # as bytes, so that Windows adds no CR
            capture_output=True,
            timeout=_ASKING_SECONDS,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return ""
    return done.stderr.decode(errors="replace").strip() if done.returncode else ""


def find_bash() -> str | None:
    if sys.platform == "win32":
        return git_bash(shutil.which("git"))
    return shutil.which("bash") or shutil.which("bash", path=os.defpath)


def git_bash(git: str | None) -> str | None:
    """Found from git.exe, since the `bash` on Windows's PATH is often WSL's, which starts another system."""
    if git is None:
        return None
    for folder in upward(os.path.dirname(git))[:3]:  # git.exe is in bin, cmd or mingw64/bin
        bash = os.path.join(folder, "bin", "bash.exe")
        if os.path.isfile(bash):
            return bash
    return None


def check_environment(folder: str) -> dict[str, str]:
    """Arc's own, with the project's tools on the PATH. A client starts Arc with nothing activated."""
    variables = {name: value for name, value in os.environ.items() if not _OF_ONE_REPOSITORY.fullmatch(name)}
    variables[INSIDE_A_CHECK] = folder
    variables.setdefault("CI", "true")  # else some runners watch for changes and never end
    scripts = "Scripts" if sys.platform == "win32" else "bin"
    python = _existing([os.path.join(folder, name, scripts) for name in _VIRTUAL_ENVIRONMENTS])
    top = git_top(folder) or folder  # a workspace keeps its packages above its members
    parents = [parent for parent in upward(folder) if parent.startswith(top)]
    node = _existing([os.path.join(parent, "node_modules", ".bin") for parent in parents])
    inherited = os.get_exec_path()
    if variables.get("VIRTUAL_ENV"):  # the user chose that one
        variables["PATH"] = os.pathsep.join([*node, *inherited, *python])
    else:
        variables["PATH"] = os.pathsep.join([*python, *node, *inherited])
    return variables


def _existing(folders: list[str]) -> list[str]:
    return [folder for folder in folders if os.path.isdir(folder)]


def _as_shown(output: str) -> str:
    """Without colours, and with only the last state of a line that was redrawn."""
    lines = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", output).split("\n")
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)


def _execute(
    command: str, folder: str, timeout: float, cancelled: threading.Event | None
) -> tuple[int | None, str]:
    tail = bytearray()
    raise_if_cancelled(cancelled)
    try:
        with _started(command, folder) as process:
            reader = threading.Thread(target=_keep_tail, args=(process, tail), daemon=True)
            reader.start()
            exit_code = _wait(process, timeout, cancelled)
    except (OSError, ValueError) as error:
        return _COULD_NOT_START, f"It could not be started: {error}"
    reader.join(1)  # a child that left the group may still hold the pipe
    return exit_code, tail.decode(errors="replace")


@contextmanager
def _started(command: str, folder: str) -> Iterator["subprocess.Popen[bytes]"]:
    """The caller reads and closes the process's `stdout`, which carries its errors too."""
    bash, variables = find_bash(), check_environment(folder)
    variables["ARC_CHECK"] = command.replace("\r\n", "\n")
    if sys.platform == "win32":
        with _started_in_job([bash, *_STRICT] if bash else command, folder, variables) as process:
            yield process
    else:
        program = [bash, *_STRICT, "bash"] if bash else ["/bin/sh", "-ec", _EVALUATE, "sh"]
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


if sys.platform == "win32":
    # A check's processes are kept in a job object, which Windows ends when Arc's handle to it closes.
    # `taskkill /T` cannot do this: it finds children through their parent, which has gone when the check ends.
    import ctypes
    from contextlib import ExitStack
    from ctypes import wintypes

    _CREATE_SUSPENDED = 0x4
    _PROCESS_RIGHTS = 0x1 | 0x100 | 0x800  # terminate, set quota, suspend and resume
    _EXTENDED_LIMIT_INFORMATION = 9
    _KILL_ON_JOB_CLOSE = 0x2000

    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateJobObjectW.restype = wintypes.HANDLE
    _kernel.OpenProcess.restype = wintypes.HANDLE

    class _BasicLimits(ctypes.Structure):
        """JOBOBJECT_BASIC_LIMIT_INFORMATION"""

        _fields_ = (
            ("time_limits", ctypes.c_int64 * 2),
            ("flags", wintypes.DWORD),
            ("working_set_sizes", ctypes.c_size_t * 2),
            ("active_process_limit", wintypes.DWORD),
            ("affinity", ctypes.c_size_t),
            ("classes", wintypes.DWORD * 2),
        )

    class _Limits(ctypes.Structure):
        """JOBOBJECT_EXTENDED_LIMIT_INFORMATION"""

        _fields_ = (
            ("basic", _BasicLimits),
            ("io_counters", ctypes.c_uint64 * 6),
            ("memory", ctypes.c_size_t * 4),
        )

    @contextmanager
    def _started_in_job(
        command: list[str] | str, folder: str, variables: dict[str, str]
    ) -> Iterator["subprocess.Popen[bytes]"]:
        """A string is run by `cmd`."""
        with ExitStack() as ending:
            job = wintypes.HANDLE(_succeeded(_kernel.CreateJobObjectW(None, None)))
            ending.callback(_kernel.CloseHandle, job)
            limits = _Limits(basic=_BasicLimits(flags=_KILL_ON_JOB_CLOSE))
            size = ctypes.sizeof(limits)
            _succeeded(
                _kernel.SetInformationJobObject(job, _EXTENDED_LIMIT_INFORMATION, ctypes.byref(limits), size)
            )
            process = subprocess.Popen(
                command,
                shell=isinstance(command, str),
                cwd=folder,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                bufsize=0,
                creationflags=_CREATE_SUSPENDED,  # so that it starts no child before it is in the job
            )
            ending.callback(process.wait)
            ending.callback(process.kill)
            handle = wintypes.HANDLE(_succeeded(_kernel.OpenProcess(_PROCESS_RIGHTS, False, process.pid)))
            ending.callback(_kernel.CloseHandle, handle)
            _succeeded(_kernel.AssignProcessToJobObject(job, handle))
            ctypes.WinDLL("ntdll").NtResumeProcess(handle)
            yield process

    def _succeeded(value: int | None) -> int:
        if not value:
            raise ctypes.WinError(ctypes.get_last_error())
        return value
