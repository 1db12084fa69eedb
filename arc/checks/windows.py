"""Keeps a check's processes in a job object, which Windows ends when Arc's handle to it closes.

`taskkill /T` cannot do this: it finds children through their parent, which has gone when the check ends.
"""

import ctypes
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from ctypes import wintypes

assert sys.platform == "win32"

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
def started_in_job(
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
