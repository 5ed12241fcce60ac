"""Starting a program in a group of its own, away from our terminal, and under the guard."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

from ... import shell
from ...errors import SeatError
from .guard_link import GuardedGroup, Stages

if sys.platform == "win32":
    import msvcrt
    from asyncio import windows_utils

    from . import windows


class Pipe(NamedTuple):
    """For one of a program's outputs.

    The program holds the reading end open too. Otherwise its first write after we have gone would fail, which could
    kill it before it has saved its login.
    """

    reader: Any
    """In the form that this system's event loop takes."""
    writer: IO[bytes]


def output_pipe() -> Pipe:
    if sys.platform == "win32":
        reader, writer = windows_utils.pipe(overlapped=(True, False))
        return Pipe(windows_utils.PipeHandle(reader), open(msvcrt.open_osfhandle(writer, 0), "wb", buffering=0))
    reader, writer = os.pipe()
    return Pipe(open(reader, "rb", buffering=0), open(writer, "wb", buffering=0))


def launch(
    argv: Sequence[str], cwd: Path, env: Mapping[str, str], stdout: Pipe, stderr: Pipe, stages: Stages
) -> tuple[subprocess.Popen[bytes], GuardedGroup]:
    """The process has a pipe to its input."""
    program = shell.find_program(argv[0])
    if program is None:
        raise SeatError(f"{argv[0]} could not be started: it was not found, or is not executable.")
    group = GuardedGroup(stages)
    options = {"cwd": cwd, "stdin": subprocess.PIPE, "stdout": stdout.writer, "stderr": stderr.writer}
    try:
        return _launch([program, *argv[1:]], env, options, [stdout.reader, stderr.reader], group), group
    except OSError as error:
        raise SeatError(f"{argv[0]} could not be started: {error.strerror}.") from None
    except ValueError as error:  # such as a null byte in a model's name
        raise SeatError(f"{argv[0]} could not be started: {error}.") from None


def _launch(
    argv: list[str], env: Mapping[str, str], options: dict[str, Any], readers: list[Any], group: GuardedGroup
) -> subprocess.Popen[bytes]:
    if sys.platform == "win32":
        command: Any = argv
        if windows.is_batch_file(argv[0]):
            command, variables = windows.through_cmd_exe(argv)
            env = {**env, **variables}
        # With a hidden console it misses our Ctrl-C. While suspended, it can start nothing outside its job.
        flags = subprocess.CREATE_NO_WINDOW | windows.CREATE_SUSPENDED
        process: subprocess.Popen[Any] = windows_utils.Popen(command, env=env, creationflags=flags, **options)
        try:
            group.watch(process)
            for reader in readers:
                windows.share_handle(reader.handle, process.pid)
            windows.resume(process.pid)
        except BaseException:
            process.kill()
            raise
    else:
        held_open = [reader.fileno() for reader in readers]
        process = subprocess.Popen(argv, bufsize=0, env=env, pass_fds=held_open, start_new_session=True, **options)
        group.watch(process)
    return process
