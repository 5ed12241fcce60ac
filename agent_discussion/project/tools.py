"""Tools that list, read and search a project. They are every seat's only way to it, and answer through the gate."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ..errors import InputError
from .committed import BaseFiles
from .decoding import NotText, lines_of, text_of
from .gate import Gate
from .patterns import Matcher, as_in_gitignore, is_on_other_host
from .repository import GitFailed
from .search import LONGEST_QUERY, Query

SECONDS = 20.0
"""After so long, a listing or a search gives what it has found."""
COMMAND_SECONDS = 120.0
"""After so long, a command is ended."""
KEPT_BACK = " (kept back)"
"""Ends the report of a look that was refused. Reports are plain text, as they may come from another process."""
_ANSWER_CHARACTERS = 24_000
_LINE_CHARACTERS = 2_000
_HIT_CHARACTERS = 400
_FILE_BYTES = 8 << 20
_FEW_FILES = 1_000
_GENERATED = ("node_modules", "__pycache__")
_GENERATED_SIGNS = ("pyvenv.cfg", "CACHEDIR.TAG")
_KINDS = {"string": (str, "text"), "integer": (int, "a whole number"), "boolean": (bool, "true or false")}

Tool = dict[str, Any]


def _tool(name: str, description: str, required: list[str], **properties: dict[str, str]) -> Tool:
    schema = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
    return {"name": name, "description": description, "inputSchema": schema}


_PATH = {"type": "string", "description": "Relative to the top of the project."}
_GLOB = {"type": "string", "description": "Only files that match, such as *.py or src/**/*.{ts,tsx}."}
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
        f"Find the lines that match, in the project or below a path. Files over {_FILE_BYTES >> 20} MiB are left out.",
        ["text"],
        text={"type": "string", "description": "Plain text or a regular expression, for one line. Case is ignored."},
        path=_PATH,
        glob=_GLOB,
    ),
)
RUN_COMMAND = _tool(
    "run_command",
    f"Run a line of bash for up to {COMMAND_SECONDS:g} s, in your own throwaway copy of the project, with its "
    "dependencies and no network. You may edit the copy, and write in /tmp. Both are reset for each of your messages, "
    "and the other tools never see them. What a command starts ends with it. Private and git-ignored files are missing "
    "and secrets are masked, so a failure counts only if you trace it to the code.",
    ["command"],
    command={"type": "string", "description": "It starts at the top of the project."},
)
_AT_BASE = {"type": "boolean", "description": "Use the files as they were before the changes in the diff."}


def _with_base(tool: Tool) -> Tool:
    schema = tool["inputSchema"]
    return _tool(tool["name"], tool["description"], schema["required"], **schema["properties"], base=_AT_BASE)


class Unreadable(Exception):
    """Why a call gave nothing, in words for the model."""


class HiddenFile(Unreadable):
    """A seat wanted something that only git's ignoring it keeps back, which the user may wish to `--include`."""

    def __init__(self, path: str) -> None:
        super().__init__(f"Kept back: git ignores {path}, so it is private unless the user passes --include.")
        self.look = path + KEPT_BACK


@dataclass(frozen=True)
class Project:
    """Answers calls of the tools."""

    gate: Gate
    sandbox: Callable[[str, bool], str] | None = None
    """Runs a command, on the base or not, and gives the answer."""

    @property
    def root(self) -> Path:
        return self.gate.root

    @property
    def tools(self) -> tuple[Tool, ...]:
        """What a seat behind this gate is offered. Every driver takes its list from here."""
        tools = (*TOOLS, RUN_COMMAND) if self.gate.may_run else TOOLS
        with_base = ("read_file", "run_command") if self.gate.base else ()
        return tuple(_with_base(tool) if tool["name"] in with_base else tool for tool in tools)

    def call(self, tool: str, arguments: Any) -> str:
        """The answer, which is never long. It may block for `SECONDS`, or as long as a command runs."""
        tools: dict[str, Callable[..., Iterable[str]]] = {
            "list_files": self._list,
            "read_file": self._read,
            "search_files": self._search,
            "run_command": self._run,
        }
        offered = {each["name"]: each for each in self.tools}
        if tool not in offered:
            raise Unreadable(f"There is no tool called {tool}. The tools are {', '.join(offered)}.")
        try:
            return _bounded(tools[tool](**_checked(arguments, offered[tool])))
        except OSError as error:
            raise Unreadable(f"It could not be read: {error.strerror}.") from None
        except (ValueError, InputError) as error:
            raise Unreadable(f"These arguments cannot be used: {error}") from None

    def _read(self, path: str, line: int = 1, *, base: bool = False) -> Iterator[str]:
        whole = self._text_at_base(path) if base else self._text_now(path)
        lines = lines_of(self.gate.masks().apply(whole))
        first = max(1, line)
        return (f"{number}: {text}" for number, text in enumerate(lines[first - 1 :], first))

    def _text_now(self, path: str) -> str:
        file = self._allowed(path)
        if not file.is_file():
            raise Unreadable(f"{path} is not a file.")
        return _text(str(file))

    def _text_at_base(self, path: str) -> str:
        root = self.root.resolve()
        file = Path(os.path.abspath(root / path.replace("\\", "/")))
        data = None
        if self.gate.base and file.is_relative_to(root):
            try:
                data = BaseFiles(self.gate, self.gate.base).read(file.relative_to(self.gate.top).as_posix())
            except GitFailed as failure:
                raise Unreadable(f"It could not be read: {failure}") from None
        if data is None:
            raise Unreadable(f"Before the changes, there was no file {path}, or it is private or too large.")
        return _decoded(data)

    def _list(self, path: str = ".", glob: str = "") -> Iterator[str]:
        scope = _Scope(self.gate, self._allowed(path), glob)
        return (scope.shown(name) for name in scope.allowed(scope.candidates()))

    def _search(self, text: str, path: str = ".", glob: str = "") -> Iterator[str]:
        if not 0 < len(text) <= LONGEST_QUERY or "\n" in text:
            raise Unreadable(f"Search for one line of 1 to {LONGEST_QUERY:,} characters.")
        query, masks = Query(text), self.gate.masks()
        scope = _Scope(self.gate, self._allowed(path), glob)
        candidates = scope.candidates()
        first = list(islice(candidates, _FEW_FILES))
        ruled_out = query.ruled_out_by_git(scope.folder, SECONDS / 2) if len(first) == _FEW_FILES else set()
        for name in scope.allowed(name for name in chain(first, candidates) if name not in ruled_out):
            try:
                content = _text(f"{scope.folder}/{name}")
            except (OSError, Unreadable):
                continue
            for number, line, column in query.hits(content, masks, scope.deadline):
                yield f"{scope.shown(name)}:{number}: {_around(line, column)}"

    def _run(self, command: str, *, base: bool = False) -> list[str]:
        assert self.sandbox, "a seat that may run commands gets its tools from Setup.project"
        return self.sandbox(command, base).split("\n")

    def _allowed(self, path: str) -> Path:
        if is_on_other_host(path, self.root):
            raise Unreadable(f"{path} is outside the project.")
        if not os.path.lexists(self.root / path):
            path = path.replace("\\", "/")
        target = Path(os.path.realpath(self.root / path))
        is_inside = target.is_relative_to(self.root.resolve())
        # An ignored folder may hold files that are tracked or included, so each of those is decided by itself.
        is_open_folder = is_inside and target.is_dir() and not self.gate.hides(Path(path))
        if not (is_open_folder or self.gate.allows(Path(path))):
            if not is_inside or self.gate.hides(Path(path)) or self.gate.is_record(target):
                raise Unreadable(f"{path} is private, a discussion's record, or outside the project.")
            raise HiddenFile(target.relative_to(self.root.resolve()).as_posix())
        if is_open_folder and self._is_all_ignored(target):
            raise HiddenFile(target.relative_to(self.root.resolve()).as_posix())
        if not target.exists():
            raise Unreadable(f"There is no {path} in the project.")
        return target

    def _is_all_ignored(self, folder: Path) -> bool:
        return self.gate.ignores(folder) and not any(self.gate.candidates(folder, lambda _: True))


class _Scope:
    """The files that one listing or search covers: one file, or those below a folder that match a glob."""

    def __init__(self, gate: Gate, target: Path, glob: str) -> None:
        self._gate, self._target = gate, target
        self.folder = target if target.is_dir() else target.parent
        self.deadline = time.monotonic() + SECONDS
        root = gate.root.resolve()
        self._shown_prefix = "" if self.folder == root else f"{self.folder.relative_to(root).as_posix()}/"
        if is_on_other_host(glob, root):
            raise Unreadable(f"{glob} is outside the project.")
        # A model that gives both a path and a glob may mean the glob from either folder.
        meanings = [*as_in_gitignore(glob, root), *as_in_gitignore(glob, self.folder)]
        self._glob = Matcher(meanings, root) if glob else None
        self._generated = {"": False}

    def candidates(self) -> Iterator[str]:
        """Names below `folder`, which have yet to pass `allowed`."""
        if self._target != self.folder:
            return iter([self._target.name])
        return self._gate.candidates(self.folder, self._is_worth_entering)

    def allowed(self, candidates: Iterable[str]) -> Iterator[str]:
        """Raises TimeoutError at the deadline."""
        return self._gate.allowed_among(self.folder, filter(self._is_wanted, candidates))

    def shown(self, name: str) -> str:
        return self._shown_prefix + name

    def _is_wanted(self, name: str) -> bool:
        self._check_time()
        if self._glob and not self._glob.match(f"{self.folder.as_posix()}/{name}"):
            return False
        return not self._is_generated(name.rpartition("/")[0])

    def _is_worth_entering(self, folder: str) -> bool:
        self._check_time()
        return not self._is_generated(folder)

    def _check_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise TimeoutError

    def _is_generated(self, folder: str) -> bool:
        """Libraries and caches would drown the project's own files. A seat can still ask for such a folder by name."""
        if folder not in self._generated:
            above, _, name = folder.rpartition("/")
            has_sign = any(os.path.exists(f"{self.folder}/{folder}/{sign}") for sign in _GENERATED_SIGNS)
            self._generated[folder] = name in _GENERATED or has_sign or self._is_generated(above)
        return self._generated[folder]


def _checked(arguments: Any, tool: Tool) -> dict[str, Any]:
    """The arguments that are not null, if they fit the tool's definition."""
    properties, required = tool["inputSchema"]["properties"], tool["inputSchema"]["required"]
    usage = f"{tool['name']} takes these arguments: {', '.join(properties)}."
    if not isinstance(arguments, dict):
        raise Unreadable(f"The arguments must be a JSON object. {usage}")
    given = {name: value for name, value in arguments.items() if value is not None}
    for name, value in given.items():
        if name not in properties:
            raise Unreadable(f"There is no argument called {name}. {usage}")
        kind, in_words = _KINDS[properties[name]["type"]]
        if kind is int and isinstance(value, str | float) and str(value).removesuffix(".0").isdecimal():
            given[name] = int(str(value).removesuffix(".0"))  # some models send 40 as "40" or 40.0
        elif type(value) is not kind:
            raise Unreadable(f"The argument {name} must be {in_words}.")
    for name in required:
        if name not in given:
            raise Unreadable(f"The argument {name} is missing. {usage}")
    return given


def _text(path: str) -> str:
    with open(path, "rb", buffering=0) as file:
        if os.fstat(file.fileno()).st_size > _FILE_BYTES:
            raise Unreadable(f"That file is larger than {_FILE_BYTES >> 20} MiB.")
        return _decoded(file.readall())


def _decoded(data: bytes) -> str:
    try:
        return text_of(data)
    except NotText as error:
        raise Unreadable(f"That is not a text file: it is {error}.") from None


def _around(line: str, column: int) -> str:
    """The part of a long line in which the match is, so that one minified file does not fill the answer."""
    if len(line) <= _HIT_CHARACTERS:
        return line
    start = max(0, column - _HIT_CHARACTERS // 4)
    return f"{line[start : start + _HIT_CHARACTERS]} [part of a long line]"


def _bounded(lines: Iterable[str]) -> str:
    answer, size = [], 0
    try:
        for line in lines:
            answer.append(line if len(line) <= _LINE_CHARACTERS else f"{line[:_LINE_CHARACTERS]} [line cut]")
            size += len(answer[-1]) + 1
            if size > _ANSWER_CHARACTERS:
                answer.append("[Cut here. Ask for a later line, a smaller folder or a rarer text.]")
                break
    except (TimeoutError, MemoryError):  # the second is how the library ends an expression that recurses for ever
        answer.append("[Stopped early, so there may be more. Name a smaller folder, or use a simpler expression.]")
    # A file's name need not be valid Unicode.
    return "\n".join(answer).encode(errors="replace").decode() or "Nothing found."
