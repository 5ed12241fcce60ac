"""Tools that list, read and search a project, for a model that has no other way to reach it."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .gate import Gate, matches

_ANSWER_CHARACTERS = 24_000
_LINE_CHARACTERS = 2_000
_FILE_BYTES = 8 << 20
_WALK_SECONDS = 20
_GENERATED = ("node_modules", "__pycache__")
_GENERATED_SIGNS = ("pyvenv.cfg", "CACHEDIR.TAG")


def _tool(name: str, description: str, required: list[str], **properties: dict[str, str]) -> dict[str, Any]:
    schema = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
    return {"name": name, "description": description, "inputSchema": schema}


_PATH = {"type": "string", "description": "Relative to the top of the project."}
_GLOB = {"type": "string", "description": "Only files that match, such as *.py."}
TOOLS = (
    _tool("list_files", "List the project's files, or those below a folder.", [], path=_PATH, glob=_GLOB),
    _tool(
        "read_file",
        "Read a text file of the project, with line numbers.",
        ["path"],
        path=_PATH,
        line={"type": "integer", "description": "The first line to show."},
    ),
    _tool(
        "search_files",
        "Find the lines that hold a text, in the project or below a path.",
        ["text"],
        text={"type": "string", "description": "Plain text, not a regular expression. Case is ignored."},
        path=_PATH,
        glob=_GLOB,
    ),
)


class Unreadable(Exception):
    """Why a call gave nothing, in words for the model."""


@dataclass(frozen=True)
class Project:
    gate: Gate

    @property
    def root(self) -> Path:
        return self.gate.root

    def call(self, tool: str, arguments: Any) -> str:
        tools: dict[str, Callable[..., Iterable[str]]] = {
            "list_files": self._list,
            "read_file": self._read,
            "search_files": self._search,
        }
        if tool not in tools:
            raise Unreadable(f"There is no tool called {tool}.")
        try:
            return _bounded(tools[tool](**arguments))
        except OSError as error:
            raise Unreadable(f"It could not be read: {error.strerror}.") from None
        except (TypeError, ValueError, AttributeError, RuntimeError) as error:  # the last is a loop of links
            raise Unreadable(f"These arguments cannot be used: {error}") from None

    def _list(self, path: str = ".", glob: str = "") -> Iterator[str]:
        deadline = time.monotonic() + _WALK_SECONDS
        for file in self._walk(self._allowed(path)):
            if time.monotonic() > deadline:
                raise Unreadable("That takes too long. Name a smaller folder.")
            relative = file.relative_to(self.root)
            if not glob or matches(relative, glob):
                yield relative.as_posix()

    def _read(self, path: str, line: int = 1) -> Iterator[str]:
        lines = enumerate(_lines(self._allowed(path)), 1)
        return (f"{number}: {text}" for number, text in lines if number >= line)

    def _search(self, text: str, path: str = ".", glob: str = "") -> Iterator[str]:
        sought = text.casefold()
        for name in self._list(path, glob):
            try:
                lines = enumerate(_lines(self.root / name), 1)
            except (OSError, Unreadable):
                continue
            yield from (f"{name}:{number}: {line}" for number, line in lines if sought in line.casefold())

    def _allowed(self, path: str) -> Path:
        if not self.gate.allows(Path(path)):
            raise Unreadable(f"{path} is private or outside the project.")
        return (self.root / path).resolve()

    def _walk(self, top: Path) -> Iterator[Path]:
        """Shallow files first, as the answer may be cut. Links to folders are not followed."""
        if top.is_file():
            yield top
            return
        folders = [top]
        for folder in folders:
            try:
                paths = sorted(folder.iterdir())
            except PermissionError:
                continue
            for path in paths:
                if not os.path.exists(path) or not self.gate.allows(path):
                    continue
                if path.is_file():
                    yield path
                elif path.is_dir() and not path.is_symlink() and not _generated(path):
                    folders.append(path)


def _generated(folder: Path) -> bool:
    return folder.name in _GENERATED or any(os.path.exists(folder / sign) for sign in _GENERATED_SIGNS)


def _lines(path: Path) -> list[str]:
    if path.stat().st_size > _FILE_BYTES:
        raise Unreadable(f"That file is larger than {_FILE_BYTES >> 20} MiB.")
    if not path.is_file() or b"\0" in (content := path.read_bytes()):
        raise Unreadable("That is not a text file.")
    return content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n").removesuffix("\n").split("\n")


def _bounded(lines: Iterable[str]) -> str:
    kept, size = [], 0
    for line in lines:
        kept.append(line if len(line) <= _LINE_CHARACTERS else f"{line[:_LINE_CHARACTERS]} [line cut]")
        size += len(kept[-1]) + 1
        if size > _ANSWER_CHARACTERS:
            kept.append("[Cut here. Ask for a later line, a smaller folder or a rarer text.]")
            break
    # A file's name need not be valid Unicode.
    return "\n".join(kept).encode(errors="replace").decode() or "Nothing found."
