"""The seats that an open agent brings with `join --with`, as that agent's commands see them.

They run in a detached process (`background_process`), and the two sides meet in the folder beside the file:

- Each seat has a lock, which its process holds, and a `Status`, which says whose it is and why it stopped.
- The open agent leaves a sign of life at each command. The process ends when that is 30 minutes old.
- The process leaves its notices, which the agent's next `wait` takes.
"""

import contextlib
import json
import os
import sys
import threading
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from ..discussion.snapshot import Snapshot
from ..errors import DiscussionError, InputError, Refused, SeatError, StorageError
from ..format import names
from ..format.model import EXTERNAL
from ..runner.advice import command
from ..storage import Store, TimedOut
from ..storage.waits import Waits

if TYPE_CHECKING:
    from ..runner.start import Asked

ANSWER = "agent-discussion answers: "
"""What begins the one line with which the process says whether it has started."""
_ERRORS = {error.exit_code: error for error in (InputError, Refused, TimedOut, StorageError)}


class Started(NamedTuple):
    """How the start went."""

    notices: list[str]
    file: str = ""
    error: str | None = None
    exit_code: int = 0


class Status(NamedTuple):
    """What is known of one background seat."""

    open_agent: str
    why_it_stopped: str = "Its process was ended from outside."
    """Written beforehand as it would be after a kill, and again when the process stops by itself."""


def start(asked: "Asked", notice: Callable[[str], object]) -> str:
    """Give the file, once the open agent and its seats are in it and the seats are running."""
    import subprocess

    options = asked.options.model_dump(mode="json", exclude_unset=True, exclude={"on_event"})
    job = vars(asked) | {"options": options, "seats": [seat.as_flag for seat in asked.seats]}
    detached: dict[str, Any]
    if sys.platform == "win32":
        detached = {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP}
    else:
        detached = {"start_new_session": True}
    # -P keeps the project's own modules from being imported in place of ours.
    argv = [sys.executable, "-P", "-m", f"{__package__}.background_process"]
    pipe = subprocess.PIPE
    process = subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, **detached)
    threading.Thread(target=process.wait, daemon=True).start()  # so that a long-lived caller is left no zombie
    assert process.stdin and process.stdout
    with contextlib.suppress(BrokenPipeError), process.stdin:
        process.stdin.write(json.dumps(job, default=str).encode())  # not an argument, as a command may hold a key
    with process.stdout:
        answer = _read_answer(line.decode(errors="replace") for line in process.stdout)
    for text in answer.notices:
        notice(text)
    if answer.error:
        raise _ERRORS.get(answer.exit_code, DiscussionError)(answer.error)
    return answer.file


def _read_answer(lines: Iterable[str]) -> Started:
    stray = ""
    for line in lines:
        if line.startswith(ANSWER):
            return Started(*json.loads(line.removeprefix(ANSWER)))
        stray = line.strip() or stray
    raise SeatError(f"The process for the background seats ended as it started. {stray}".strip())


class BackgroundSeats:
    """One open agent's background seats in one discussion."""

    def __init__(self, store: Store, open_agent: str) -> None:
        self._store, self._sidecar, self._open_agent = store, store.sidecar, open_agent
        self._sign_of_life = f"heard-{names.fold(open_agent)}"
        self._notices = self._sidecar.path / f"notices-{names.fold(open_agent)}.jsonl"

    def statuses(self, d: Snapshot) -> dict[str, Status]:
        """Of each seat that this agent has brought, and that still takes part."""
        found = {}
        for name in d.participants:
            if d.settings.seat(name) in (None, EXTERNAL):
                continue
            with contextlib.suppress(ValueError, TypeError):
                status = Status(*map(str, json.loads(self._sidecar.load(_status_label(name)) or b"")))
                if names.same(status.open_agent, self._open_agent):
                    found[name] = status
        return found

    def why_stopped(self, d: Snapshot) -> dict[str, str]:
        """For each of them that is not running."""
        # The user may have run it in a terminal, which holds the seat's own name alone.
        stopped = [name for name in self.statuses(d) if not self._store.running_seats([_in_background(name), name])]
        statuses = self.statuses(d)  # again, as a seat says why just before it lets go
        return {name: statuses[name].why_it_stopped for name in stopped if name in statuses}

    def report_of_stopped(self, d: Snapshot) -> str | None:
        """Which of them are not running, why, and the way on."""
        stopped = {} if d.over else self.why_stopped(d)
        if not stopped or self._store.read() is not d:  # a seat's last message may have passed the turn, or ended it
            return None
        lines = [f"Not running any more: {', '.join(stopped)}.", *dict.fromkeys(stopped.values())]
        lines.append("To carry on from where it stopped, put right any cause and run your `join` command again.")
        if len(d.participants) > 2:
            lines.append(f"To go on without a seat, first: {command(self._store, 'drop', 'NAME')}")
        lines.append(f"To give up: {command(self._store, 'stop')}")
        return "\n".join(lines)

    def give_sign_of_life(self) -> None:
        with contextlib.suppress(StorageError):  # a read-only sandbox
            self._sidecar.save(self._sign_of_life, b"")

    def last_sign_of_life(self) -> float | None:
        try:
            return (self._sidecar.path / self._sign_of_life).stat().st_mtime
        except OSError:  # it is being replaced
            return None

    def leave_notice(self, text: str) -> None:
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_NOFOLLOW", 0)
        with contextlib.suppress(OSError), open(os.open(self._notices, flags, 0o600), "a") as stream:
            stream.write(json.dumps(text) + "\n")

    def take_notices(self) -> list[str]:
        """Each is given once."""
        taken = self._notices.with_suffix(".taken")
        try:
            self._notices.replace(taken)
            return [str(json.loads(line)) for line in (self._sidecar.load(taken.name) or b"").splitlines()]
        except (OSError, ValueError):
            return []

    def hold(self, seat: str) -> Callable[[], None] | None:
        """Take the lock that says that a background process runs this seat. None if one does."""
        return self._sidecar.hold(_in_background(seat), Waits(self._store.name))

    def record(self, seat: str, status: Status) -> None:
        self._sidecar.save(_status_label(seat), json.dumps(status).encode())


def _in_background(seat: str) -> str:
    return f"{seat}+background"  # no participant's name has a plus sign


def _status_label(seat: str) -> str:
    return f"background-{names.fold(seat)}.json"
