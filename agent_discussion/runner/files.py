"""Where records are kept, and which one is meant when the user names none.

A topic always leads to the same file name, so two terminals that are given one topic meet. With no topic, a command
means the discussion that someone is at work on, or else the one that was written last.
"""

import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import NamedTuple

from .. import shell
from ..discussion import order
from ..discussion.parser import snapshot_of
from ..discussion.snapshot import Snapshot
from ..errors import InputError, NotADiscussion
from ..format.model import EXTERNAL, MAX_FILE_BYTES
from ..project.decoding import NotText, text_of
from ..storage import DEFAULT_FILE, Store, open_store, remote_files
from ..storage.waits import Deadline

ANY_KIND = ("discussion", "roundtable")
PRIVATE_FOLDER = ".discussions"
LONGEST_SILENCE = 30 * 60.0
"""Seconds without a word after which an open agent is taken to have left."""
_MOST_LISTED = 10
_BEGINNING_BYTES = 64 << 10


class Record(NamedTuple):
    """A discussion or a roundtable that was found."""

    path: Path
    discussion: Snapshot


class Place:
    """Where a command looks: the folder `here` and the project's folders for records, or else a remote."""

    def __init__(
        self,
        here: Path = Path(),
        remote: str | None = None,
        timeout: float | None = None,
        notice: Callable[[str], object] = lambda _: None,
    ) -> None:
        """`timeout` limits the waits for a lock or a remote, and `notice` is told which file was chosen."""
        self._here, self._remote, self._notice = here, remote, notice
        self._deadline = Deadline(timeout)

    def named(self, file: str | Path) -> Store:
        if not str(file).strip():
            raise InputError("--file is empty. Name a Markdown file.")
        return self._open(self._here / os.path.expanduser(file))

    def for_topic(self, topic: str, default: Path, fits: Callable[[Snapshot], bool]) -> Store:
        """Of the topic's files that fit, the last that is still being argued, or else the last. Or a free file."""
        make_folder(default.parent)
        fitting, argued = [], []
        for free in _paths_for_topic(default, topic):
            d = self._held_by(free)
            if d is None or not d.topic or d.is_unstarted:
                break
            if fits(d):
                fitting.append(free)
                if is_running(d) and not d.settings.asked:
                    argued.append(free)
        path = (argued or fitting or [free])[-1]
        if path != default and default.parent.name != PRIVATE_FOLDER:
            self._notice(f"{default} holds another discussion, so this uses {path}.")
        return self._open(path)

    def meant(
        self,
        acts_on: Callable[[Snapshot], bool] = lambda _: True,
        *,
        kinds: Sequence[str] = ("discussion",),
        default: Path | None = None,
        writes: bool = True,
        joins: bool = False,
    ) -> Store:
        """Of those that a command `acts_on`, if there are any, the one that the user must mean.

        One who `writes` is never left to a guess between two that are at work. One who `joins` would sooner wait for
        the `default` file to appear than be given a finished one.
        """
        default = default or folder_for_new(self._here) / DEFAULT_FILE
        if self._remote:  # a guess must never publish a discussion that was kept to this machine
            make_folder(default.parent)
            found = [Record(default.with_name(name), d) for name, d in self._on_remote.items()]
        else:
            found = self._on_disk_unless_only(default)
        found = [each for each in found if each.discussion.kind in kinds]
        fitting = [each for each in found if acts_on(each.discussion)]
        if found and (fitting or not joins or default.exists()):
            return self._open(self._most_likely(fitting or found, found, default, writes))
        if joins:
            make_folder(default.parent)
        return self._open(default if default.parent.is_dir() else self._here / default.name)

    def _most_likely(self, fitting: list[Record], found: list[Record], default: Path, writes: bool) -> Path:
        at_work = [each for each in fitting if len(fitting) > 1 and self._is_at_work(each)]
        if len(at_work) > 1 and writes:
            choices = [f"{shell.join(['--file', str(path)])}  ({d.topic[:60]})" for path, d in at_work[:_MOST_LISTED]]
            raise InputError("\n  ".join([f"{len(at_work)} are running here. Say which you mean:", *choices]))
        chosen, d = (at_work or fitting)[0]
        if len(at_work) > 1:
            self._notice(f"Using {chosen}, the latest of {len(at_work)} that are running.")
        elif len(found) > 1 and (at_work or (len(fitting) == 1 and is_running(d))):
            self._notice(f"Using {chosen}, the only one that is running.")
        elif len(found) > 1:
            self._notice(f"Using {chosen}, the latest.")
        elif chosen != default:
            self._notice(f"Using {chosen}.")
        return chosen

    def _is_at_work(self, record: Record) -> bool:
        """An open agent holds no lock, and no lock reaches a remote, so there a recent write tells."""
        path, d = record
        if not is_running(d) or self._remote:
            return is_running(d)
        has_open_agent = EXTERNAL in d.seats.values() or bool(order.by_hand(d))
        if has_open_agent and time.time() - path.stat().st_mtime < LONGEST_SILENCE:
            return True
        return bool(Store(path).running_seats(d.participants))

    def _on_disk_unless_only(self, default: Path) -> list[Record]:
        """The default file needs no reading if there is no other. If it cannot be read, opening it says why."""
        paths = markdown_files(record_folders(self._here))
        if paths == [default]:
            return []
        try:
            discussion_in(default)
        except (InputError, OSError):
            return []
        return _other_branches_last(list(_records(paths)), self._here)

    @cached_property
    def _on_remote(self) -> dict[str, Snapshot]:
        """By name, the latest first."""
        assert self._remote is not None
        found = {}
        files = remote_files(self._remote, self._here, self._deadline.left, self._notice)
        for file in sorted(files, key=lambda file: file.committed, reverse=True):
            try:
                found[file.name] = snapshot_of(file.data)
            except InputError:
                continue
        return {name: d for name, d in found.items() if d.topic}

    def _held_by(self, path: Path) -> Snapshot | None:
        if self._remote and not path.exists():  # opening it would leave a copy here
            return self._on_remote.get(path.name)
        with self._open(path) as store:
            return store.read()

    def _open(self, path: Path) -> Store:
        store = open_store(path, self._remote)
        store.notice = self._notice
        store.limit_waits(self._deadline.left)
        return store


def is_finished(d: Snapshot) -> bool:
    """A question counts as finished once it is answered, until someone carries it on."""
    return d.over or d.answered


def is_running(d: Snapshot) -> bool:
    return not is_finished(d)


def is_tracked(path: Path) -> bool:
    from ..project.repository import GitFailed, git, repository_of

    path = path.absolute()
    try:
        return bool(repository_of(path.parent) and git(path.parent, "ls-files", "--", f":(literal,icase){path.name}"))
    except GitFailed:
        return True


def private_folder(here: Path) -> Path:
    """At the top of the project. It ignores itself, so git does not show it."""
    from ..project.repository import project_root

    return _from(here, project_root(here) / PRIVATE_FOLDER)


def folder_for_new(here: Path, *, out_of_sight: bool = False) -> Path:
    from .setups import SavedSetups  # a command with --file starts sooner without it

    saved = SavedSetups.of(here).folder
    if saved is None:
        return private_folder(here) if out_of_sight else here
    return _from(here, saved)


def record_folders(here: Path = Path()) -> list[Path]:
    """The project's top is among them, so that a command in a subfolder finds a discussion that began there."""
    private = private_folder(here)
    return list(dict.fromkeys([here, folder_for_new(here), private.parent, private]))


def _from(here: Path, folder: Path) -> Path:
    """The short way there, for what we print."""
    return here / folder.relative_to(here.resolve()) if folder.is_relative_to(here.resolve()) else folder


def make_folder(folder: Path) -> None:
    is_private = folder.name == PRIVATE_FOLDER
    if is_private and (folder.is_symlink() or (folder / ".gitignore").is_symlink()):
        raise InputError(f"{folder} is or holds a link, and records are never written through one. Remove it.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if is_private and not (folder / ".gitignore").exists():
            (folder / ".gitignore").write_text("*\n")
    except OSError as error:
        raise InputError(f"The folder for records, {folder}, cannot be made: {error.strerror}.") from None


def on_disk(here: Path) -> Iterator[Record]:
    """The project's records, the latest first."""
    return _records(markdown_files(record_folders(here)))


def _records(paths: list[Path]) -> Iterator[Record]:
    for path in sorted(filter(Path.is_file, paths), key=lambda path: path.stat().st_mtime, reverse=True):
        try:
            d = discussion_in(path)
        except (InputError, OSError):
            continue
        if d:
            yield Record(path, d)


def _other_branches_last(records: list[Record], here: Path) -> list[Record]:
    """So that every command means the same pass as `review` does."""
    branches = {path: d.settings.branch for path, d in records if d.settings.review}
    if len(set(branches.values())) < 2:
        return records
    from ..passes.branches import ReviewedBranch

    try:
        ours = ReviewedBranch(here).names
    except InputError:  # the records have been copied out of their repository
        return records
    return sorted(records, key=lambda each: each.path in branches and branches[each.path] not in ours)


def markdown_files(folders: Iterable[Path]) -> list[Path]:
    """Each file once, however many links lead to it."""
    paths = [path for folder in folders for path in folder.glob("*") if path.suffix.lower() in (".md", ".markdown")]
    links_first = sorted(paths, key=lambda path: not path.is_symlink())
    return list({os.path.realpath(path): path for path in links_first}.values())


def discussion_named(path: Path) -> Snapshot | None:
    """For a file that the user has named, and so must be told of if it cannot be read."""
    try:
        return discussion_in(path)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def discussion_in(path: Path) -> Snapshot | None:
    """None for any other file. Raises if it may be a discussion, and cannot be read as one."""
    if not path.is_file():
        return None
    is_too_large = path.stat().st_size > MAX_FILE_BYTES
    with path.open("rb") as stream:
        # Of a file that is over the limit, the beginning tells what it is.
        data = stream.read(_BEGINNING_BYTES if is_too_large else -1)
    try:
        d = snapshot_of(data)
    except NotADiscussion:
        return None
    except InputError as error:
        if _is_another_text(data):
            return None
        raise InputError(f"{path} {error}") from None
    if is_too_large:
        raise InputError(f"{path} is a discussion of more than {MAX_FILE_BYTES >> 20} MiB.")
    return d if d.topic else None


def _is_another_text(data: bytes) -> bool:
    """The parser refuses UTF-16 unread, and that may be someone's own document."""
    try:
        snapshot_of(text_of(data).encode(errors="replace"))
    except NotADiscussion:
        return True
    except (NotText, InputError):
        return False
    return False


def _paths_for_topic(default: Path, topic: str) -> Iterator[Path]:
    words = re.findall(r"[^\W_]+", topic.lower())
    slug = "-".join(words)[:50].strip("-") or "topic"
    yield default
    yield default.with_stem(f"{default.stem}-{slug}")
    for number in count(2):
        yield default.with_stem(f"{default.stem}-{slug}-{number}")
