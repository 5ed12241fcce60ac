"""What Windows needs: job objects in place of process groups, and cmd.exe to run npm's `.cmd` files."""

import contextlib
import ctypes
import os
import sys
from collections.abc import Iterator, Sequence
from ctypes import wintypes

from ... import shell

assert sys.platform == "win32"  # the type checker reads no further on other systems

import _winapi  # noqa: E402

CREATE_SUSPENDED = 0x4
_EXTENDED_LIMITS = 9
_KILL_ON_JOB_CLOSE = 0x2000
_COMMAND_VARIABLE = "AGENT_DISCUSSION_COMMAND_LINE"
_CMD_MAX_CHARACTERS = 8000

_kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel32.CreateJobObjectW.restype = wintypes.HANDLE
_ntdll = ctypes.WinDLL("ntdll")


class _ExtendedLimits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which we set only the flags."""

    _fields_ = (
        ("time_limits", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("working_set_limits", ctypes.c_size_t * 2),
        ("process_limit", wintypes.DWORD),
        ("affinity", ctypes.c_size_t),
        ("classes", wintypes.DWORD * 2),
        ("io_counters", ctypes.c_uint64 * 6),
        ("memory_limits", ctypes.c_size_t * 4),
    )


def put_in_a_job(pid: int) -> int:
    """A handle to a new job. When its last handle closes, Windows kills the process and all that it has started."""
    job = wintypes.HANDLE(_kernel32.CreateJobObjectW(None, None))
    limits = _ExtendedLimits(flags=_KILL_ON_JOB_CLOSE)
    _check(_kernel32.SetInformationJobObject(job, _EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits)))
    with _opened(pid) as process:
        _check(_kernel32.AssignProcessToJobObject(job, wintypes.HANDLE(process)))
    assert job.value
    return job.value


def share_handle(handle: int, pid: int) -> int:
    """Give another process a copy of our handle. Returns the number by which that process knows it."""
    with _opened(pid) as process:
        ours = _winapi.GetCurrentProcess()
        return _winapi.DuplicateHandle(ours, handle, process, 0, False, _winapi.DUPLICATE_SAME_ACCESS)


def resume(pid: int) -> None:
    """Let a process that was created suspended run."""
    with _opened(pid) as process:
        if status := _ntdll.NtResumeProcess(wintypes.HANDLE(process)):
            raise ctypes.WinError(_ntdll.RtlNtStatusToDosError(status))


@contextlib.contextmanager
def _opened(pid: int) -> Iterator[int]:
    process = _winapi.OpenProcess(_winapi.PROCESS_ALL_ACCESS, False, pid)
    try:
        yield process
    finally:
        _winapi.CloseHandle(process)


def _check(succeeded: int) -> None:
    if not succeeded:
        raise ctypes.WinError(ctypes.get_last_error())


def is_batch_file(program: str) -> bool:
    return program.lower().endswith((".cmd", ".bat"))


def through_cmd_exe(argv: Sequence[str]) -> tuple[str, dict[str, str]]:
    """The command line that runs a batch file with exactly these arguments, and the variables that it needs.

    `subprocess` quotes for programs, and cmd.exe would take an `&` in a path for the start of another command.
    """
    command = " ".join(shell.in_windows_quotes(word) for word in argv)
    if "\n" in command or "\r" in command or len(command) > _CMD_MAX_CHARACTERS:
        raise ValueError("a .cmd file cannot take a line break or so long an argument. Install the program's .exe")
    cmd_exe = os.path.join(os.environ["SYSTEMROOT"], "System32", "cmd.exe")
    variables = {
        # cmd.exe expands variables once, so a % inside this one stays as it is.
        _COMMAND_VARIABLE: command,
        # npm's .cmd files run `node`, which cmd.exe would look for in the user's project first.
        "NoDefaultCurrentDirectoryInExePath": "1",
    }
    return f'"{cmd_exe}" /d /v:off /s /c "%{_COMMAND_VARIABLE}%"', variables
