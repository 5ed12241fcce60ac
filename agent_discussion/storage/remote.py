"""A store whose truth is a git branch. A push is the lock, and the local file mirrors the branch."""

import contextlib
import hashlib
import socket
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from ..discussion.parser import parse
from ..discussion.snapshot import Snapshot
from ..errors import DiscussionError, InputError
from ..format.names import fold
from .file import Decide, Store
from .git import Away, Branch
from .lock import exclusive
from .side import explained

POLL = 1.0
PATIENCE = 30.0
"""Seconds for which a one-shot command retries. Whoever is following the discussion retries for good."""
SEATS = ".seats"
T = TypeVar("T")


class RemoteStore(Store):
    def __init__(self, path: Path, remote: str) -> None:
        super().__init__(path)
        self.arguments += ["--remote", remote]
        super().read()  # someone's notes are refused before anything is made beside them
        self._branch = Branch(remote, self.path, self.side.path / "git", self._closing)
        self._clone = hashlib.sha256(f"{socket.gethostname()} {self.path}".encode(errors="replace")).hexdigest()[:12]
        self._tip: str | None = None
        self._files: dict[str, bytes] = {}
        self._synced = self._away = False
        self._pollers: list[threading.Thread] = []
        self._busy = threading.Lock()
        self._failure: DiscussionError | None = None

    def read(self) -> Snapshot:
        if self._failure:
            raise self._failure
        if not self._synced:
            self._persistently(lambda: True, publish=False)
        return super().read()

    def append(self, decide: Decide) -> Snapshot:
        unconfirmed: str | None = None

        def attempt() -> Snapshot | None:
            nonlocal unconfirmed
            # A push can succeed and its answer be lost.
            if unconfirmed and self._tip and self._branch.holds(self._tip, unconfirmed):
                return self.read()
            with self._follower.mutex:
                before = self.read()
                known, data = bytes(self._follower.data), self._plan(decide, before)
            if data == b"":
                return before
            if data is None or known != self._text:
                return None
            unconfirmed = self._commit({self.path.name: known + data}, "Append to")
            if not self._push(unconfirmed, {self.path.name: known + data}):
                return None
            self._mirror(known)
            return self.read()

        return self._persistently(attempt)

    def hold(self, name: str, *, insist: bool = False) -> Callable[[], None] | None:
        """No lock reaches another clone, so a name stays with the clone that last ran it, unless this one insists."""
        if not (release := super().hold(name)):
            return None

        def attempt() -> bool | None:
            lines = self._files.get(SEATS, b"").decode(errors="replace").split("\n")
            clones = dict(line.split(" ", 1) for line in lines if " " in line)
            if (owner := clones.get(fold(name))) == self._clone or (owner and not insist):
                return owner == self._clone
            change = {
                SEATS: "".join(
                    f"{key} {clone}\n" for key, clone in (clones | {fold(name): self._clone}).items()
                ).encode()
            }
            if not self._push(self._commit(change, "Take a seat in"), change):
                return None
            if owner:
                self.notice(
                    f"{name} was last run from another clone. If it still runs there, give this seat another name."
                )
            return True

        held = False
        try:
            held = self._persistently(attempt)
        finally:
            if not held:
                release()
        return release if held else None

    @contextlib.contextmanager
    def watch(self, changed: Callable[[], None]) -> Iterator[None]:
        stopped = threading.Event()

        def poll() -> None:
            while not stopped.wait(POLL):
                try:
                    self._persistently(lambda: True, publish=False)
                except DiscussionError as error:
                    self._failure = None if self._closing.is_set() else error
                    changed()
                    return

        poller = threading.Thread(target=poll, daemon=True)
        self._pollers.append(poller)
        poller.start()
        try:
            with super().watch(changed):
                yield
        finally:
            stopped.set()
            self._pollers.remove(poller)

    def close(self) -> None:
        super().close()
        with self._busy:  # until git has been ended
            pass

    @property
    def _text(self) -> bytes:
        return self._files.get(self.path.name, b"")

    def _persistently(self, attempt: Callable[[], T | None], *, publish: bool = True) -> T:
        """Bring the branch and the file together and make the attempt, until it gives something."""
        deadline, pause = time.monotonic() + PATIENCE, 0.05
        while True:
            try:
                with self._busy, explained(self.path), exclusive(self.side.make() / "git.lock", lambda: self._pause(0)):
                    result = attempt() if self._sync(publish=publish) else None
            except Away as away:
                if self._closing.is_set() or (not self._pollers and time.monotonic() > deadline):
                    raise
                if not self._away:
                    self.notice(f"{away} Trying again.")
                self._away, pause = True, min(pause * 2, 3.0)
            else:
                if self._away:
                    self.notice("The remote answers again.")
                self._away = False
                if result is not None:
                    return result
            self._pause(pause)

    def _sync(self, *, publish: bool) -> bool:
        """False if it must be tried again. Only a writer may `publish` a file that the remote does not have."""
        self._branch.prepare()
        if (tip := self._branch.tip()) != self._tip:
            if tip:
                self._branch.fetch(tip)
            self._tip, self._files = tip, self._branch.files(tip, (self.path.name, SEATS)) if tip else {}
        self._synced = True
        local = self.path.read_bytes() if self.path.exists() else b""
        if self._text.startswith(local):
            return self._mirror(local)
        if not (self._text or publish):
            return True
        mirrored, ahead = self.side.kept("mirrored"), local.startswith(self._text)
        if not ahead and (mirrored is None or not _same_discussion(local, self._text)):
            raise InputError(
                f"{self.name} differs from the one on {self._branch.name}. Move it away, or name another --file."
            )
        if ahead or _digest(self._text) == mirrored:
            change = {self.path.name: local}
            return self._push(self._commit(change, "Bring in an edit of"), change) and self._mirror(local)
        kept = self.side.keep(time.strftime("replaced-%Y%m%d-%H%M%S.md"), local)
        self.notice(f"{self.name} was changed on the remote, which wins. What it held here is in {kept}.")
        return self._mirror(local)

    def _commit(self, change: dict[str, bytes], subject: str) -> str:
        return self._branch.commit(self._files | change, self._tip, f"{subject} {self.path.name}")

    def _push(self, commit: str, change: dict[str, bytes]) -> bool:
        if pushed := self._branch.push(commit):
            self._tip, self._files = commit, self._files | change
        return pushed

    def _mirror(self, local: bytes) -> bool:
        """Make the file, which should hold `local`, the same as the branch. In place, for `tail -f`."""
        if self._text != local:
            with self._locked(), self._follower.mutex, self.path.open("a+b") as file:
                file.seek(0)
                if file.read() != local:
                    return False
                kept = len(local) if self._text.startswith(local) else file.truncate(0)
                file.write(self._text[kept:])
        if self.side.kept("mirrored") != _digest(self._text):
            self.side.keep("mirrored", _digest(self._text))
        return True


def _same_discussion(one: bytes, other: bytes) -> bool:
    """An edit may change the topic or the first message, but hardly both."""
    try:
        first, second = parse(one), parse(other)
    except InputError:
        return False
    openings = [d.messages[0].text if d.messages else d.topic for d in (first, second)]
    return first.started == second.started and (first.topic == second.topic or openings[0] == openings[1])


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()
