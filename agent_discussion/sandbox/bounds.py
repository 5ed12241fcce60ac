"""Runs one confined command, and ends it when it passes a bound or its turn is over.

The bounds are polled, so a command can pass one for a moment. The kernel's limits in `_FIRST_PROCESS` cover that time.
"""

import contextlib
import json
import os
import re
import select
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..project.tools import COMMAND_SECONDS
from .bubblewrap import SYSTEM_PATH, Mount, command_line

MIB = 1 << 20
_POLL_SECONDS = 0.05
_SECONDS_BETWEEN_MEASUREMENTS = 3.0
_MEMORY_HELD = re.compile(rb"^(?:RssAnon|RssShmem|VmSwap):\s+([0-9]+)", re.MULTILINE)
_STARTED = b"started\n"
# If we were killed before bubblewrap could tie itself to us, nobody reads the pipe, and the first line fails.
_FIRST_PROCESS = """
echo started || exit
echo 1000 > /proc/self/oom_score_adj
ulimit -c 0 -f "$1" -u 8192 2> /dev/null
nice /bin/bash -c "$0"
exit
"""


@dataclass(frozen=True)
class Bounds:
    """For one command with all that it starts, but `disk`, which is for all that a seat has written."""

    seconds: float = COMMAND_SECONDS
    output: int = 8 * MIB
    memory: int = 4096 * MIB
    processes: int = 512
    disk: int = 8192 * MIB


class Finished(NamedTuple):
    """What came of a command."""

    code: int
    output: bytes
    stopped_because: str | None


class NotStarted(Exception):
    """Why a command was not run, as a sentence."""


class Disk:
    """How much a seat's folder holds. That is slow to measure, so it waits for the disk to lose room, or for a time."""

    def __init__(self, folder: Path, bound: int) -> None:
        self._folder = folder
        self._free = shutil.disk_usage(folder).free
        self.bound = min(bound, self._free // 2)
        self._used, self._measured_at = 0, time.monotonic()
        self.is_full = False

    def postpone(self) -> None:
        """Nothing was written since the last command, so the time that has passed is no reason to measure."""
        self._measured_at = time.monotonic()

    def check(self) -> None:
        free = shutil.disk_usage(self._folder).free
        may_be_full = self._used + self._free - free > self.bound
        if may_be_full or time.monotonic() > self._measured_at + _SECONDS_BETWEEN_MEASUREMENTS:
            du = subprocess.run(["du", "-sk", self._folder], env={"PATH": SYSTEM_PATH}, capture_output=True)
            self._used = int(du.stdout.partition(b"\t")[0] or 0) << 10
            self._free, self._measured_at = free, time.monotonic()
            self.is_full = self._used > self.bound


@dataclass(frozen=True)
class Watch:
    """Runs commands within `bounds`, for as long as `is_wanted`."""

    bounds: Bounds
    disk: Disk
    is_wanted: Callable[[], bool]

    def run(self, command: str, mounts: Iterable[Mount], cwd: Path, variables: Mapping[str, str]) -> Finished:
        """When this returns, nothing that the command started is left."""
        shell = ("/bin/bash", "-c", _FIRST_PROCESS, command, str(self.disk.bound // 1024 + 1024))
        self.disk.postpone()
        info_out, info_in = os.pipe()
        with open(info_out, "rb") as info:
            try:
                process = subprocess.Popen(
                    command_line(mounts, "--info-fd", str(info_in), "--chdir", str(cwd), *shell),
                    env=variables,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    pass_fds=[info_in],
                )
            finally:
                os.close(info_in)
            first_process = json.loads(info.read() or "{}").get("child-pid")
        output = bytearray()
        with process:
            try:
                reason = self._follow(process, first_process, output)
            finally:
                _end(process, first_process)
        if not (reason or output.startswith(_STARTED)):
            raise NotStarted(f"The sandbox did not start: {output.decode(errors='replace')}")
        return Finished(process.returncode, bytes(output.removeprefix(_STARTED)), reason)

    def _follow(self, process: subprocess.Popen[bytes], first_process: int | None, output: bytearray) -> str | None:
        """Collects `output` to its end, or else says why the command must be stopped."""
        assert process.stdout
        pipe = process.stdout.fileno()
        started = checked = time.monotonic()
        while len(output) <= self.bounds.output:
            if select.select([pipe], [], [], _POLL_SECONDS)[0]:
                if not (piece := os.read(pipe, MIB)):
                    process.wait()
                    return self._disk_passed()
                output += piece
            if time.monotonic() >= checked + _POLL_SECONDS:
                # Until it has started, the sandbox's /proc is still this machine's.
                sizes = _memory_of_each(first_process) if output.startswith(_STARTED) else []
                if reason := self._bound_passed(time.monotonic() - started, sizes):
                    return reason
                checked = time.monotonic()
        return f"it printed more than {self.bounds.output / MIB:g} MiB"

    def _bound_passed(self, seconds: float, sizes: list[int]) -> str | None:
        if not self.is_wanted():
            return "the turn is over"
        if seconds > self.bounds.seconds:
            return f"it ran for more than {self.bounds.seconds:g} s"
        if len(sizes) > self.bounds.processes:
            return f"it had more than {self.bounds.processes} processes"
        if sum(sizes) > self.bounds.memory:
            return f"it used more than {self.bounds.memory // MIB:,} MiB of memory"
        return self._disk_passed()

    def _disk_passed(self) -> str | None:
        self.disk.check()
        return f"your files took more than {self.disk.bound // MIB:,} MiB of disk" if self.disk.is_full else None


def _memory_of_each(first_process: int | None) -> list[int]:
    """For each process in the sandbox, the bytes that it holds and that no file backs."""
    proc, sizes = Path(f"/proc/{first_process}/root/proc"), []
    with contextlib.suppress(OSError):  # all have just ended
        for pid in filter(str.isdecimal, os.listdir(proc)):
            with contextlib.suppress(OSError):
                kibibytes = _MEMORY_HELD.findall((proc / pid / "status").read_bytes())
                sizes.append(sum(map(int, kibibytes)) << 10)
    return sizes


def _end(process: subprocess.Popen[bytes], first_process: int | None) -> None:
    """Killing bubblewrap would end them too, but we could not wait for that."""
    if sys.platform != "win32" and first_process and process.poll() is None:
        with contextlib.suppress(ProcessLookupError):
            os.kill(first_process, signal.SIGKILL)
