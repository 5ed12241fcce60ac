"""A store whose truth is a git branch. A push is the lock, and the local file mirrors the branch."""

import contextlib
import hashlib
import socket
import threading
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from .. import shell
from ..discussion.parser import snapshot_of
from ..discussion.snapshot import Snapshot
from ..errors import DiscussionError, InputError, StorageError
from ..format.names import fold
from ..project import sidecar_folder
from ..project.masks import Masks
from .branch import Branch, branch_name
from .failures import TimedOut, explained
from .file import Decide, Store
from .git import Git
from .lock import exclusive
from .waits import Retries

POLL = 1.0
SEATS = ".seats"
"""A file on the branch, with a line `NAME CLONE` for each seat."""
T = TypeVar("T")


class _Mirrored(NamedTuple):
    """The branch, when the local file last equalled it. This tells which of the two has changed since."""

    digest: bytes
    commit: str


class RemoteStore(Store):
    """It pushes nothing until `append` or `hold` has been called, so a command that only reads never pushes."""

    is_remote = True

    def __init__(self, path: Path, remote: str) -> None:
        super().__init__(path)
        self.arguments += ["--remote", remote]
        super().read()  # someone's notes are refused before anything is made beside them
        git = Git(self.path.parent, self.sidecar.path / "git", self._waits)
        git.refuse_tracked(sidecar_folder.FOLDER)
        self._remote = remote
        self._branch = Branch(remote, branch_name(self.path.name), git, self._waits, lambda text: self.notice(text))
        self._project = git.project
        self._retries = Retries(remote, self._waits, lambda text: self.notice(text))
        self._clone = hashlib.sha256(f"{socket.gethostname()} {self.path}".encode(errors="replace")).hexdigest()[:12]
        self._tip: str | None = None
        self._files: dict[str, bytes] = {}
        self._is_writer = False
        self._has_fetched = False
        self._last_warning: str | None = None
        self._using_git = threading.Lock()
        self._poller_failure: DiscussionError | None = None

    def read(self) -> Snapshot:
        if self._poller_failure:
            raise self._poller_failure
        if not self._has_fetched:
            self._retry(self._sync)
        return super().read()

    def append(self, decide: Decide) -> Snapshot:
        self._is_writer = True
        commits_sent: list[str] = []

        def attempt() -> Snapshot | None:
            if not self._sync():
                return None
            # A push can succeed and its answer be lost.
            if any(self._branch.descends(self._tip, ancestor=commit) for commit in commits_sent):
                return self.read()
            with self._follower.mutex:
                before = self.read()
                known, added = self._follower.data, self._plan(decide, before)
            if added == b"":
                return before
            if added is None or known != self._remote_text:
                return None
            if not self._push({self.path.name: known + added}, "Append to", commits_sent.append):
                return None
            self._mirror(known)
            return self.read()

        return self._retry(attempt)

    def hold(self, name: str, *, insist: bool = False) -> Callable[[], None] | None:
        """No lock reaches another clone, so a name stays with the clone that last ran it, unless this one insists."""
        release = super().hold(name)
        if release is None:
            return None
        self._is_writer = True
        with contextlib.ExitStack() as unless_ours:
            unless_ours.callback(release)
            if self._retry(lambda: self._claim_seat(name, insist=insist)) != self._clone:
                return None
            unless_ours.pop_all()
        return release

    def _claim_seat(self, name: str, *, insist: bool) -> str | None:
        """The clone that has the name afterwards. None if this must be tried again."""
        if not self._sync():
            return None
        lines = self._files.get(SEATS, b"").decode(errors="replace").split("\n")
        clones = dict(line.split(" ", 1) for line in lines if " " in line)
        owner = clones.get(fold(name))
        if owner == self._clone or (owner and not insist):
            return owner
        clones[fold(name)] = self._clone
        listing = "".join(f"{seat} {clone}\n" for seat, clone in clones.items())
        if not self._push({SEATS: listing.encode()}, "Take a seat in"):
            return None
        if owner:
            self.notice(f"{name} was last run from another clone. If it still runs there, give this seat another name.")
        return self._clone

    @contextlib.contextmanager
    def watch(self, changed: Callable[[], None]) -> Iterator[None]:
        stopped = threading.Event()

        def poll() -> None:
            try:
                while not stopped.wait(POLL):
                    self._retry(self._sync)
            except TimedOut:
                pass  # whoever is waiting has the same deadline, and says so itself
            except DiscussionError as error:
                if not (stopped.is_set() or self._waits.is_closed):
                    self._poller_failure = error
                    changed()

        self._retries.followers += 1
        threading.Thread(target=poll, daemon=True).start()
        try:
            with super().watch(changed):
                yield
        finally:
            stopped.set()
            self._retries.followers -= 1
            self._poller_failure = None

    def close(self) -> None:
        super().close()
        with self._using_git:  # until git has been ended
            pass

    def reconcile(self, *, keep_local: bool) -> str:
        """Make the branch and the local file the same, as the user says, and tell what was done."""

        def attempt() -> str | None:
            self._fetch()
            local = self._local_text()
            if self._remote_text.startswith(local):
                return f"{self._remote} holds everything that {self.name} does." if self._mirror(local) else None
            self._check_same_discussion(local)
            if keep_local:
                return f"Pushed {self.name} to {self._remote}." if self._publish(local) else None
            copy = self.sidecar.save_copy("replaced", local)
            if not self._mirror(local):
                return None
            self._branch.forget_all_but(self._tip)
            now = "follows" if self._remote_text else "is gone, as it is from"
            return f"{self.name} {now} {self._remote}. What it held is in {copy}; delete that if it holds a secret."

        return self._retry(attempt)

    # Bringing the branch and the file together

    def _retry(self, attempt: Callable[[], T | None]) -> T:
        """Make the attempt, with our repository locked, until it gives neither None nor False."""

        def locked_attempt() -> T | None:
            between_tries = partial(self._waits.pause, 0, f"another process that is using {self._remote}")
            with self._using_git, explained(self.path), exclusive(self.sidecar.make() / "git.lock", between_tries):
                return attempt()

        return self._retries.until_done(locked_attempt)

    def _fetch(self) -> None:
        self._branch.prepare()
        tip = self._branch.tip()
        if tip is None:
            self._tip, self._files = None, {}
        elif tip != self._tip:
            tip = self._branch.fetch(tip)
            self._tip, self._files = tip, self._branch.files(tip, (self.path.name, SEATS))
        self._has_fetched = True

    def _sync(self) -> bool:
        """Fetch, and deal with whichever of the branch and the file has changed. False if it must be tried again."""
        self._fetch()
        local, remote = self._local_text(), self._remote_text
        if remote.startswith(local):
            return self._mirror(local)
        mirrored = self._mirrored()
        if mirrored is None and not local.startswith(remote):
            raise self._differs()
        self._check_same_discussion(local)
        last_seen_digest = mirrored.digest if mirrored else _digest(b"")
        # The file remembers that it was pushed, even if the folder beside it has been deleted.
        was_deleted = not (mirrored or remote) and snapshot_of(local).settings.published
        if _digest(remote) == last_seen_digest and not was_deleted:  # so only the local file has changed
            return self._publish(local) if self._is_writer else True
        was_rewritten = mirrored and mirrored.commit and not self._branch.descends(self._tip, ancestor=mirrored.commit)
        if local.startswith(remote) or was_rewritten:
            self._report_going_backwards()
            return True
        copy = self.sidecar.save_copy("replaced", local)
        self.notice(f"{self.name} was changed on the remote, which wins. What it held here is in {copy}.")
        return self._mirror(local)

    def _check_same_discussion(self, local: bytes) -> None:
        if not (local.startswith(self._remote_text) or _same_discussion(local, self._remote_text)):
            raise self._differs()

    def _differs(self) -> InputError:
        return InputError(
            f"{self.name} differs from the one on {self._branch.name}. Move it away, or name another --file."
        )

    def _report_going_backwards(self) -> None:
        """Only the user knows whether it was meant, so a writer stops. A reader goes on with the local file."""
        keep_remote, keep_local = (
            shell.join(["agent-discussion", "reconcile", "--keep", which, *self.arguments])
            for which in ("remote", "local")
        )
        warning = (
            f"{self._branch.name} on {self._remote} lacks text that {self.name} has. It may have been rolled back or "
            "deleted on purpose, so nothing is pushed until you choose.\n"
            f"To drop that text here too: {keep_remote}\n"
            f"To publish it again: {keep_local}"
        )
        if self._is_writer:
            raise StorageError(warning)
        if warning != self._last_warning:
            self.notice(warning)
        self._last_warning = warning

    def _publish(self, local: bytes) -> bool:
        self._refuse_secrets(local)
        return self._push({self.path.name: local}, "Bring in an edit of") and self._mirror(local)

    def _refuse_secrets(self, local: bytes) -> None:
        """What was written by hand has passed no mask, and a push cannot be taken back."""
        masks = Masks.of(self._project)
        text, published = (data.decode(errors="replace") for data in (local, self._remote_text))
        lines = zip(text.split("\n"), masks.apply_known(text).split("\n"), strict=True)
        for number, (line, masked) in enumerate(lines, 1):
            if line != masked and line not in published:
                raise InputError(
                    f"Line {number} of {self.name} holds a password, a key or a token, so nothing is pushed to "
                    f"{self._remote}. Take it out of the file, then try again."
                )

    def _push(self, change: dict[str, bytes], subject: str, sending: Callable[[str], None] = lambda _: None) -> bool:
        """False if someone else pushed first. `sending` is told the commit before it leaves."""
        files = self._files | change
        commit = self._branch.commit(files, self._tip, f"{subject} {self.path.name}")
        sending(commit)
        if not self._branch.push(commit, self._tip):
            return False
        self._tip, self._files = commit, files
        return True

    def _mirror(self, local: bytes) -> bool:
        """Make the file the same as the branch. False if it no longer holds `local`."""
        remote = self._remote_text
        if remote != local:
            if not local:
                self._check_is_a_discussion(remote)
            with self._locked(), self._follower.mutex:
                if self._local_text() != local:
                    return False
                self._replace(local, remote)
        mirrored = _Mirrored(_digest(remote), self._tip or "")
        if self._mirrored() != mirrored:
            self.sidecar.save("mirrored", mirrored.digest + mirrored.commit.encode())
        self._last_warning = None
        return True

    def _check_is_a_discussion(self, text: bytes) -> None:
        """Anyone who can push chooses what a branch holds, so no other kind of file is made from one."""
        try:
            snapshot_of(text)
        except InputError as error:
            raise InputError(f"{self.path.name} on {self._branch.name} {error}") from None

    def _replace(self, local: bytes, remote: bytes) -> None:
        """In place, for `tail -f`."""
        if remote.startswith(local):
            self._write(remote[len(local) :])
            return
        if remote:
            self.path.write_bytes(remote)
        else:
            self.path.unlink()
        self._follower.forget()

    def _mirrored(self) -> _Mirrored | None:
        saved = self.sidecar.load("mirrored")
        size = hashlib.sha256().digest_size
        return _Mirrored(saved[:size], saved[size:].decode(errors="replace")) if saved else None

    def _local_text(self) -> bytes:
        return self.path.read_bytes() if self.path.exists() else b""

    @property
    def _remote_text(self) -> bytes:
        return self._files.get(self.path.name, b"")


def _same_discussion(one: bytes, other: bytes) -> bool:
    """An edit may change the topic or the first message, but hardly both."""
    try:
        first, second = snapshot_of(one), snapshot_of(other)
    except InputError:
        return False
    same_start = first.started == second.started
    return same_start and (first.topic == second.topic or _first_words(first) == _first_words(second))


def _first_words(d: Snapshot) -> str:
    return d.messages[0].text if d.messages else d.topic


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()
