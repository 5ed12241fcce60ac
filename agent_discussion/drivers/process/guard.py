"""The guard: a process that ends our children in stages, and then removes their private folders.

It is run as a script and imports nothing of ours. It reads one order from each line:

    watch GROUP SECONDS   a child has started; when it is to end, give it SECONDS before SIGTERM
    end GROUP             begin to end it
    own FOLDER            a private folder has been made; its path is in hexadecimal, as it may hold any character
    remove FOLDER         remove it, once the children that are ending have gone

Its input ends when we do, however that comes about. It then ends and removes all that is left, and exits.
"""

import os
import shutil
import sys
import threading
import time

_SECONDS_BEFORE_SIGKILL = 3.0  # claude saves a renewed token within 2 seconds of SIGTERM
_SECONDS_TO_DIE = 1.0
_POLL_SECONDS = 0.02

if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    class JobObject:
        """A child and all that it started: a job object, known by our handle to it."""

        _BASIC_ACCOUNTING = 1
        _Accounting = wintypes.DWORD * 12
        _ACTIVE_PROCESSES = 10  # its place in JOBOBJECT_BASIC_ACCOUNTING_INFORMATION

        def __init__(self, number: int) -> None:
            self._job = wintypes.HANDLE(number)

        def is_empty(self) -> bool:
            counts = self._Accounting()
            query = ctypes.windll.kernel32.QueryInformationJobObject
            query(self._job, self._BASIC_ACCOUNTING, counts, ctypes.sizeof(counts), None)
            return bool(counts[self._ACTIVE_PROCESSES] == 0)

        def terminate(self) -> None:
            """Windows has no SIGTERM. The program has only its closed input to go by."""

        def kill(self) -> None:
            ctypes.windll.kernel32.TerminateJobObject(self._job, 1)

        def close(self) -> None:
            ctypes.windll.kernel32.CloseHandle(self._job)

    Group = JobObject

else:
    import signal

    class Group:
        """A child and all that it started: a process group, known by its id."""

        def __init__(self, number: int) -> None:
            self._id = number

        def is_empty(self) -> bool:
            return not self._send(0)

        def terminate(self) -> None:
            self._send(signal.SIGTERM)

        def kill(self) -> None:
            self._send(signal.SIGKILL)

        def close(self) -> None:
            """An id holds nothing open."""

        def _send(self, signal_number: int) -> bool:
            try:
                os.killpg(self._id, signal_number)
            except (ProcessLookupError, PermissionError):  # macOS gives the second for a group of zombies
                return False
            return True


def end_in_stages(group: Group, seconds_before_sigterm: float) -> None:
    if not _empties_within(group, seconds_before_sigterm):
        group.terminate()
        if not _empties_within(group, _SECONDS_BEFORE_SIGKILL):
            group.kill()
            _empties_within(group, _SECONDS_TO_DIE)
    group.close()


def _empties_within(group: Group, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not group.is_empty():
        if time.monotonic() >= deadline:
            return False
        time.sleep(_POLL_SECONDS)
    return True


def remove_after(endings: list[threading.Thread], folder: str) -> None:
    """A program may write to its folder as it ends, so the folder goes last."""
    for ending in endings:
        ending.join()
    shutil.rmtree(folder, ignore_errors=True)


class Guard:
    """What is left to end or remove. Each method but `finish` is one order."""

    def __init__(self) -> None:
        self._seconds_by_group: dict[str, float] = {}
        self._folders: set[str] = set()
        self._endings: list[threading.Thread] = []

    def watch(self, number: str, seconds: str) -> None:
        self._seconds_by_group[number] = float(seconds)

    def end(self, number: str) -> None:
        group, seconds = Group(int(number)), self._seconds_by_group.pop(number, 0)
        ending = threading.Thread(target=end_in_stages, args=(group, seconds))
        ending.start()
        self._endings = [ending, *(each for each in self._endings if each.is_alive())]

    def own(self, folder: str) -> None:
        self._folders.add(folder)

    def remove(self, folder: str) -> None:
        self._folders.discard(folder)
        path = os.fsdecode(bytes.fromhex(folder))
        threading.Thread(target=remove_after, args=(self._endings, path)).start()

    def finish(self) -> None:
        for number in list(self._seconds_by_group):
            self.end(number)
        for folder in list(self._folders):
            self.remove(folder)


def main() -> None:
    guard = Guard()
    try:
        for line in sys.stdin:
            if line.endswith("\n"):  # half a path could name a folder that is not ours
                order, *arguments = line.split()
                getattr(guard, order)(*arguments)
    finally:
        guard.finish()  # Python waits for the threads before it exits


if __name__ == "__main__":
    main()
