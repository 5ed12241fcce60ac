"""Answers a seat's calls of `run_command`."""

import time
from collections.abc import Iterator
from pathlib import Path

from ..project.gate import Gate
from ..project.repository import GitFailed
from ..project.tools import Project, Unreadable
from .bounds import Bounds, Disk, Finished, NotStarted, Watch
from .bubblewrap import Mount
from .copies import Copy, make_folders
from .toolchains import Toolchains
from .workspace import PREFIX, locked, owners_whereabouts, present_turn, remove

_FIRST_CHARACTERS, _LAST_CHARACTERS = 5_000, 15_000
_MOST_NAMES = 10
_LONGEST_COMMAND = 32_000  # Linux takes 128 KiB in one argument
# Build caches are apart from the home folder, because they are kept from turn to turn.
_VARIABLES = {"LANG": "C.UTF-8", "TERM": "dumb", "NO_COLOR": "1", "XDG_CACHE_HOME": "/var/cache"}


def project_in(workspace: Path | None, gate: Gate) -> Project:
    """A seat's tools, whose commands work in the folder of its `Workspace`."""
    return Project(gate, Sandbox(gate, workspace).run if workspace else None)


class Sandbox:
    """Nothing is copied before the first command, and each turn's first starts again from the subject."""

    def __init__(self, gate: Gate, folder: Path, bounds: Bounds | None = None) -> None:
        """`folder` is that of the seat's `Workspace`."""
        self.folder, self._work = folder, folder / "work"
        self._gate = gate.excluding([f"{PREFIX}*"]) if folder.is_relative_to(gate.top) else gate
        self._bounds = bounds or Bounds()
        self._disk: Disk | None = None
        self._turn = ""
        self._copies: dict[bool, Copy] = {}
        self._mounts: list[Mount] = []
        self._variables: dict[str, str] = {}

    def run(self, command: str, base: bool = False) -> str:
        """The answer for the model."""
        turn = present_turn(self.folder)
        if not turn:
            raise Unreadable("Commands run only while you are writing a message.")
        if base and not self._gate.base:
            raise Unreadable("No change is under discussion, so there is no base. Leave `base` out.")
        if "\0" in command or len(command) > _LONGEST_COMMAND:
            raise Unreadable(f"A command has up to {_LONGEST_COMMAND:,} characters, and none of them is NUL.")
        with locked(self.folder / "command"):
            if turn != present_turn(self.folder):
                raise Unreadable("The turn is over.")
            try:
                return self._run(turn, command, base)
            except (NotStarted, GitFailed, OSError) as error:
                self._start_afresh()
                raise Unreadable(self._gate.masks().apply(f"The command was not run. {error}")) from None

    def _run(self, turn: str, command: str, base: bool) -> str:
        if turn != self._turn:
            self._turn = turn
            self._begin_turn()
        self._disk = self._disk or Disk(self.folder, self._bounds.disk)
        watch = Watch(self._bounds, self._disk, lambda: present_turn(self.folder) == turn)
        notes: list[str] = []
        if base not in self._copies:
            self._copies[base] = Copy(self._gate, self._work / ("base" if base else "now"), watch, at_base=base)
            notes += _what_differs(self._copies[base])
        copy = self._copies[base]
        mounts = [*self._mounts, *copy.mounts()]
        _make_mount_points(mounts)
        variables = self._variables | {"PATH": ":".join([*copy.dependencies.programs(), self._variables["PATH"]])}
        started = time.monotonic()
        finished = watch.run(command, mounts, self._gate.root.resolve(), variables)
        seconds = time.monotonic() - started
        if self._disk.is_full:
            self._start_afresh()
            notes.append("All that your commands wrote has been removed.")
        output = self._gate.masks().apply(finished.output.decode(errors="replace"))
        return "\n".join([_headline(finished, seconds), *notes, _both_ends(output)]).rstrip()

    def _begin_turn(self) -> None:
        self._copies.clear()
        remove(self._work / "scratch")
        (self._work / "blank" / "folder").mkdir(parents=True, exist_ok=True)
        (self._work / "blank" / "file").touch()
        (self._work / "hosts").write_text("127.0.0.1 localhost\n::1 localhost\n")
        toolchains = Toolchains(self._gate.top, owners_whereabouts(self.folder))
        self._mounts = [*toolchains.mounts, *self._own_mounts(toolchains)]
        self._variables = _VARIABLES | toolchains.variables()

    def _start_afresh(self) -> None:
        remove(self._work)
        self._turn, self._disk = "", None

    def _own_mounts(self, toolchains: Toolchains) -> Iterator[Mount]:
        """Its home has the path of the user's, so that toolchains are where their programs expect them."""
        places = [Path("/tmp"), Path("/dev/shm"), toolchains.home, *toolchains.homes_elsewhere()]
        sources = {place: self._work / "scratch" / str(number) for number, place in enumerate(places)}
        sources[Path(_VARIABLES["XDG_CACHE_HOME"])] = self._work / "cache"
        for place, source in sources.items():
            source.mkdir(parents=True, exist_ok=True)
            yield Mount(source, place, is_writable=True)
        yield Mount(self._work / "hosts", Path("/etc/hosts"))


def _make_mount_points(mounts: list[Mount]) -> None:
    """Bubblewrap would make them itself, and would follow a link that an earlier command left in their place."""
    by_place = {mount.place: mount for mount in mounts}
    for mount in mounts:
        holder = next((by_place[above] for above in mount.place.parents if above in by_place), None)
        if holder and holder.is_writable:
            relative = mount.place.relative_to(holder.place)
            make_folders(holder.source, relative if mount.source.is_dir() else relative.parent)
            if (holder.source / relative).is_symlink():
                (holder.source / relative).unlink()


def _headline(finished: Finished, seconds: float) -> str:
    if finished.stopped_because:
        return f"Stopped, because {finished.stopped_because}."
    return f"Exit code {finished.code}, after {seconds:.1f} s."


def _what_differs(copy: Copy) -> Iterator[str]:
    for what, names in (("Secrets are masked in", copy.masked), ("Could not be copied", copy.left_out)):
        if names:
            more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
            yield f"[{what}: {', '.join(names[:_MOST_NAMES])}{more}]"


def _both_ends(output: str) -> str:
    """A build's first error is at the start, and a test run's summary is at the end."""
    cut = len(output) - _FIRST_CHARACTERS - _LAST_CHARACTERS
    if cut <= 0:
        return output
    return f"{output[:_FIRST_CHARACTERS]}\n[{cut:,} characters are left out here]\n{output[-_LAST_CHARACTERS:]}"
