"""Which file is meant when the user names none.

A topic always leads to the same file name, so two terminals that are given one topic meet. With no topic, the only
running discussion is meant, or else the latest.
"""

import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import count
from pathlib import Path
from typing import NamedTuple

from .. import shell
from ..discussion import rules
from ..discussion.parser import snapshot_of
from ..discussion.snapshot import Snapshot
from ..errors import InputError, NotADiscussion
from ..format.model import MAX_FILE_BYTES
from ..project.decoding import NotText, text_of
from ..storage import DEFAULT_FILE, ROUNDTABLE_FILE, Store, open_store, remote_files
from .inputs import checked_topic

ANY_KIND = ("discussion", "roundtable")
_DEFAULT_NAMES = {"discussion": DEFAULT_FILE, "roundtable": ROUNDTABLE_FILE}
_MOST_LISTED = 10
_BEGINNING_BYTES = 64 << 10


class _Found(NamedTuple):
    """A discussion or a roundtable that was found in a folder."""

    path: Path
    discussion: Snapshot
    modified: float


def choose_store(
    file: str | Path | None,
    remote: str | None = None,
    *,
    topic: str | None = None,
    kinds: Sequence[str] = ("discussion",),
    writes: bool = True,
    joins: bool = False,
    afresh: bool = False,
    timeout: float | None = None,
    notice: Callable[[str], object] = lambda _: None,
) -> Store:
    """The store that `file` names, or else the one that the user must mean. `notice` is told which.

    One who `writes` is never left to a guess between two running discussions. One who `joins` would sooner wait for
    the default file to appear than be given a finished one. `afresh` passes over a finished discussion of `topic`.
    `timeout` limits the waits for a lock or a remote.
    """
    began = time.monotonic()

    def time_left() -> float | None:
        return None if timeout is None else timeout - (time.monotonic() - began)

    def opened(path: str | Path) -> Store:
        store = open_store(path, remote)
        store.notice = notice
        store.limit_waits(time_left())
        return store

    if file is not None:
        if not str(file).strip():
            raise InputError("--file is empty. Name a Markdown file.")
        return opened(file)
    folders = record_folders()
    default = folders[-1] / _DEFAULT_NAMES[kinds[0]]

    @cache
    def on_remote() -> list[_Found]:
        assert remote is not None
        return _find_on_remote(remote, default, time_left(), notice)

    def held_by(path: Path) -> Snapshot | None:
        if remote is not None and not path.exists():  # opening it would leave a copy here
            return next((each.discussion for each in on_remote() if each.path == path), None)
        with opened(path) as store:
            return store.read()

    topic = checked_topic(topic)
    if topic:
        _make_folder(default.parent)
        return opened(_path_for_topic(default, topic, held_by, afresh, notice))
    if remote is None:
        paths = [path for folder in folders for path in _markdown_files(folder)]
        # The default file needs no reading if there is no other.
        candidates = [] if paths == [default] else _find(paths, default)
    else:  # a guess must never publish a discussion that was kept to this machine
        _make_folder(default.parent)
        candidates = on_remote()
    found = [each for each in candidates if each.discussion.kind in kinds]
    is_running = any(not each.discussion.over for each in found)
    if found and (is_running or not joins or default.exists()):
        return opened(_most_likely(found, default, writes, notice))
    if joins:
        _make_folder(default.parent)
    return opened(default if default.parent.is_dir() else folders[0] / default.name)


def record_folders() -> list[Path]:
    """The folders that hold the project's discussions. New ones go in the last."""
    from .setups import SavedSetups  # a command with --file starts sooner without it

    here = Path()
    saved = SavedSetups.of(here).folder
    if saved is None or saved == here.resolve():
        return [here]
    if saved.is_relative_to(Path.cwd()):
        return [here, saved.relative_to(Path.cwd())]
    return [here, saved]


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


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"The saved `folder`, {folder}, cannot be made: {error.strerror}.") from None


def _path_for_topic(
    default: Path, topic: str, held_by: Callable[[Path], Snapshot | None], afresh: bool, notice: Callable[[str], object]
) -> Path:
    """A topic is never mixed into another's file. Its running discussion goes before a finished one."""
    finished = None
    for path in _paths_for_topic(default, topic):
        d = held_by(path)
        if d is None or not d.topic or d.is_unstarted:
            path = finished if finished and not afresh else path
            break
        if rules.same_topic(d, topic):
            if not d.over:
                break
            finished = path
    if path != default:
        notice(f"{default} holds another discussion, so this uses {path}.")
    return path


def _paths_for_topic(default: Path, topic: str) -> Iterator[Path]:
    words = re.findall(r"[^\W_]+", topic.lower())
    slug = "-".join(words)[:50].strip("-") or "topic"
    yield default
    yield default.with_stem(f"{default.stem}-{slug}")
    for number in count(2):
        yield default.with_stem(f"{default.stem}-{slug}-{number}")


def _find(paths: list[Path], default: Path) -> list[_Found]:
    """The latest first."""
    found = []
    for path in paths:
        try:
            d = discussion_in(path)
            if d:
                found.append(_Found(path, d, path.stat().st_mtime))
        except (InputError, OSError):
            if path == default:  # opening it will say what is wrong
                return []
    return sorted(found, key=lambda each: each.modified, reverse=True)


def _find_on_remote(remote: str, default: Path, timeout: float | None, notice: Callable[[str], object]) -> list[_Found]:
    """The latest first, each with the path that its local copy would have."""
    found = []
    for file in remote_files(remote, default.parent, timeout, notice):
        try:
            d = snapshot_of(file.data)
        except InputError:
            continue
        if d.topic:
            found.append(_Found(default.with_name(file.name), d, file.committed))
    return sorted(found, key=lambda each: each.modified, reverse=True)


def _markdown_files(folder: Path) -> list[Path]:
    """Each file once, however many links lead to it."""
    try:
        paths = [path for path in folder.iterdir() if path.suffix.lower() in (".md", ".markdown")]
    except OSError:
        return []
    links_first = sorted(paths, key=lambda path: not path.is_symlink())
    return list({os.path.realpath(path): path for path in links_first}.values())


def _most_likely(found: list[_Found], default: Path, writes: bool, notice: Callable[[str], object]) -> Path:
    running = [each for each in found if not each.discussion.over]
    if len(running) > 1 and writes:
        choices = [f"{shell.join(['--file', str(each.path)])}  ({each.discussion.topic[:60]})" for each in running]
        raise InputError(
            "\n  ".join([f"{len(running)} are running here. Say which you mean:", *choices[:_MOST_LISTED]])
        )
    chosen = (running or found)[0].path
    if len(running) > 1:
        notice(f"Using {chosen}, the latest of {len(running)} that are running.")
    elif len(found) > 1 and running:
        notice(f"Using {chosen}, the only one that is running.")
    elif len(found) > 1:
        notice(f"Using {chosen}, the latest.")
    elif chosen != default:
        notice(f"Using {chosen}.")
    return chosen
