"""The branch of a remote repository that holds one discussion."""

import contextlib
import os
import re
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from ..errors import InputError, StorageError
from ..format.model import MAX_FILE_BYTES
from ..project.repository import GitAnswer, names_in, without_login
from ..project.sidecar_folder import FOLDER
from . import addresses
from .addresses import Address, Addresses
from .failures import TimedOut, Unreachable
from .follower import TOO_LARGE
from .git import Git
from .waits import Retries, Waits

PREFIX = "agent-discussion/"
PUSH_PAUSES = (0.2, 0.6)
"""Seconds before each further try of a push that failed, though the remote answers and nobody else has pushed."""

_NO_REPOSITORY = "not appear to be a git repo"
# Git exits with 128 whatever keeps it from reading a remote, so only its words tell that waiting will not help.
_PERMANENT = (
    _NO_REPOSITORY,
    "not found",
    "not exported",
    "not enabled",
    "not allowed",
    "not valid",
    "authentication failed",
    "permission denied",
    "could not read username",
    "could not read password",
    "host key verification",
    "certificate",
    "returned error: 401",
    "returned error: 403",
    "returned error: 404",
    "dubious ownership",
    "remote helper",
    "is not a git command",
    "bad/illegal format",
)
_DOT_THAT_GIT_FORBIDS = re.compile(
    r"""
      ^\.                   # .notes
    | \. (?=\. | $ | lock$)  # a..b, notes. and notes.lock
    """,
    re.VERBOSE,
)


def branch_name(file_name: str) -> str:
    quoted = quote(file_name, safe="", errors="surrogateescape").replace("~", "%7E")
    return PREFIX + _DOT_THAT_GIT_FORBIDS.sub("%2E", quoted)


class RemoteFile(NamedTuple):
    """What one branch of a remote holds."""

    name: str
    data: bytes
    committed: int
    """The time of its latest commit, in seconds since 1970."""


def files_on(remote: str, folder: Path, timeout: float | None, notice: Callable[[str], object]) -> list[RemoteFile]:
    """The Markdown files that have a branch on `remote`. Nothing of them stays on this machine."""
    waits = Waits(remote)
    waits.limit(timeout)
    with tempfile.TemporaryDirectory() as scratch:
        every_branch = Branch(remote, PREFIX + "*", Git(folder, Path(scratch, "git"), waits), waits, notice)
        every_branch.prepare()
        return Retries(remote, waits, notice).until_done(every_branch.latest_files)


def _is_plain_markdown(file_name: str) -> bool:
    """Anyone who can push chooses a branch's name, so it must not lead to another folder or kind of file."""
    has_folder = any(character in file_name for character in "/\\\0") or bool(Path(file_name).drive)
    return not has_folder and file_name.lower().endswith((".md", ".markdown"))


class Branch:
    """It is read where it is pushed, or a writer could not see its own push."""

    _addresses: Addresses

    def __init__(self, remote: str, name: str, git: Git, waits: Waits, notice: Callable[[str], object]) -> None:
        self.name, self._ref = name, f"refs/heads/{name}"
        self._remote, self._git, self._waits, self._notice = remote, git, waits, notice
        self._sidecars = git.project / FOLDER
        self._settings = addresses.settings_of(remote, git)
        self._read_from: Address | None = None
        self._copies_behind: set[Address] = set()

    def prepare(self) -> None:
        """Call before anything else, with our repository locked."""
        self._git.create_repository()
        if self._read_from is None:
            self._git.borrow_settings()
            self._addresses = addresses.resolve(self._settings, self._git)
            self._read_from = self._addresses.push

    # Reading

    def tip(self) -> str | None:
        """The latest commit, or None if there is no such branch."""
        return self.tips().get(self.name)

    def tips(self) -> dict[str, str]:
        """The latest commit of each branch that `name` matches.

        One who has never pushed, or cannot push, still reads what is at the fetch URL.
        """
        push, fetch = self._addresses.push, self._addresses.fetch
        self._read_from = push
        if push == fetch or self._had_branch(push).exists():
            return self._tips_at(push)
        outage = None
        try:
            if tips := self._tips_at(push):
                return tips
        except Unreachable as error:
            outage = error
        except TimedOut:
            raise
        except StorageError:
            pass  # such as `pushurl = no_push`, which a push will report
        self._read_from = fetch
        tips = self._tips_at(fetch)
        if outage and not tips:
            raise outage
        return tips

    def _tips_at(self, address: Address) -> dict[str, str]:
        tips = {}
        for line in self._ask(address, "ls-remote", "--heads", address.name, self._ref).text.splitlines():
            commit, _, ref = line.partition("\t")
            if ref.startswith(f"refs/heads/{PREFIX}"):
                tips[ref.removeprefix("refs/heads/")] = commit
        if address.is_folder:
            with contextlib.suppress(OSError):  # there may be no such folder yet
                self._has_answered(address).touch()
        if tips:
            self._had_branch(address).touch()
        return tips

    def latest_files(self) -> list[RemoteFile]:
        """The file of each branch that `name` matches, fetched without its history."""
        if not self.tips():
            return []
        address = self._read_from or self._addresses.push
        self._ask(address, "fetch", "--quiet", "--no-tags", "--depth=1", address.name, f"+{self._ref}:{self._ref}")
        listing = self._git.checked("for-each-ref", "--format=%(objectname) %(committerdate:unix) %(refname:lstrip=2)")
        found = []
        for line in listing.text.splitlines():
            commit, committed, branch = line.split(" ", 2)
            name = unquote(branch.removeprefix(PREFIX), errors="surrogateescape")
            if branch_name(name) != branch or not _is_plain_markdown(name):
                continue
            try:
                data = self.files(commit, (name,)).get(name, b"")
            except InputError:  # it is too large, which opening it will say
                data = b""
            found.append(RemoteFile(name, data, int(committed or 0)))
        return found

    def fetch(self, tip: str) -> str:
        """Bring in `tip`, and give it, or the commit that has taken its place since."""
        if self._git.run("cat-file", "-e", tip).succeeded:
            return tip
        address = self._read_from or self._addresses.push
        (self._git.repository / "refs" / "seen.lock").unlink(missing_ok=True)  # left by a git that was killed
        self._ask(address, "fetch", "--quiet", "--no-tags", address.name, f"+{self._ref}:refs/seen")
        return self._git.checked("rev-parse", "refs/seen").text

    def files(self, commit: str, wanted: tuple[str, ...]) -> dict[str, bytes]:
        found = {}
        for entry in names_in(self._git.checked("ls-tree", "-z", "--long", "--full-tree", commit).output):
            facts, _, name = entry.partition("\t")
            _, kind, blob, size = facts.split()
            if name in wanted and kind == "blob":
                if int(size) > MAX_FILE_BYTES:
                    raise InputError(f"{name} on {self.name} is too large. {TOO_LARGE}")
                found[name] = self._git.checked("cat-file", "blob", blob).output
        return found

    def descends(self, tip: str | None, *, ancestor: str) -> bool:
        return tip is not None and self._git.run("merge-base", "--is-ancestor", ancestor, tip).succeeded

    def forget_all_but(self, tip: str | None) -> None:
        """Text that was taken off the branch may be a secret, and must not live on in our repository."""
        self._git.checked("update-ref", *(("refs/seen", tip) if tip else ("-d", "refs/seen")))
        self._git.checked("reflog", "expire", "--expire=now", "--all")
        self._git.checked("gc", "--quiet", "--prune=now")

    # Writing

    def commit(self, files: Mapping[str, bytes], parent: str | None, subject: str) -> str:
        listing = ""
        for name, data in files.items():
            blob = self._git.checked("hash-object", "-w", "--stdin", given=data).text
            listing += f"100644 blob {blob}\t{name}\0"
        tree = self._git.checked("mktree", "-z", given=os.fsencode(listing)).text
        # Two clones that write the same thing in the same second must not both believe that it was theirs.
        message = f"{subject}\n\nAppend: {os.urandom(8).hex()}\n".encode(errors="replace")
        parents = ["-p", parent] if parent else []
        return self._git.checked("commit-tree", tree, *parents, given=message).text

    def push(self, commit: str, parent: str | None) -> bool:
        """False if the branch is no longer at `parent`. Raises if the remote refuses for any other reason."""
        address = self._addresses.push
        expected = parent if self._read_from == address else None
        pauses = list(PUSH_PAUSES)
        while True:
            # This forces nothing, since `commit` is a child of `parent`. Without the lease, a branch that was rolled
            # back a moment ago would take the push, and get back what was removed.
            answer = self._push_to(address, commit, f"--force-with-lease={self._ref}:{expected or ''}")
            if answer.succeeded:
                break
            tip = self._tips_at(address).get(self.name)
            if tip == commit:  # only the answer was lost
                break
            if tip != expected:
                return False
            if _is_refusal(answer) or not pauses:
                raise StorageError(f"{self._remote} refused the push to {self.name}: {_reason(answer)}")
            self._waits.pause(pauses.pop(0), self._remote)
        self._had_branch(address).touch()
        self._read_from = address
        for copy in self._addresses.further_pushes:
            self._update_copy(copy, commit)
        return True

    def _update_copy(self, address: Address, commit: str) -> None:
        """The append has been made whatever happens here, and the next push makes up for a failure."""
        try:
            answer = self._push_to(address, commit)
            failure = None if answer.succeeded else _reason(answer)
        except StorageError as error:
            failure = str(error)
        if failure is None:
            self._copies_behind.discard(address)
        elif address not in self._copies_behind:
            self._copies_behind.add(address)
            self._notice(
                f"The push was made, but {self._remote}'s copy at {without_login(address.url)} is behind: {failure}"
            )

    def _push_to(self, address: Address, commit: str, *flags: str) -> GitAnswer:
        arguments = ("push", "--porcelain", *flags, address.name, f"{commit}:{self._ref}")
        return self._git.run(*arguments, waiting_for=self._remote)

    def _ask(self, address: Address, *arguments: str) -> GitAnswer:
        answer = self._git.run(*arguments, waiting_for=self._remote)
        if answer.succeeded:
            return answer
        message = f"git could not use {self._remote}: {answer.complaint}"
        # A folder that answered before and is gone now is on a drive that is not mounted.
        is_unmounted = _NO_REPOSITORY in message and self._has_answered(address).exists()
        if any(words in answer.complaint.lower() for words in _PERMANENT) and not is_unmounted:
            raise StorageError(message)
        raise Unreachable(message)

    # Empty files, whose existence tells later processes what has been true of an address.

    def _had_branch(self, address: Address) -> Path:
        return self._git.repository / f"had-branch-{address.digest}"

    def _has_answered(self, address: Address) -> Path:
        return self._sidecars / f"answered-{address.digest}"


def _rejection(push: GitAnswer) -> str:
    """The summary on the line that `--porcelain` begins with `!`, such as: [remote rejected] (hook declined)."""
    rejected = (line.rpartition("\t")[2] for line in push.text.splitlines() if line.startswith("!"))
    return next(rejected, "")


def _is_refusal(push: GitAnswer) -> bool:
    """Whether the server said no, and not because another push had the branch locked just then."""
    return _rejection(push).startswith("[remote rejected]") and ".lock': File exists" not in push.complaint


def _reason(push: GitAnswer) -> str:
    return f"{push.complaint} {_rejection(push)}".strip()
