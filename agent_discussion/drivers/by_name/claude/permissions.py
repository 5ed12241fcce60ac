"""Claude Code's deny rules bind only its own tools. Here they become patterns for our gate, so that they still hold."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from ...mcp import Json
from ...process.settings import EVERYTHING, patterns_within, section

# For example: Read, or Read(./secrets/**)
_READ_RULE = re.compile(
    r"""
    Read
    (?: \( (?P<path> .* ) \) )?
    """,
    re.VERBOSE,
)


def refuses(settings: Json, tool: str) -> bool:
    """Whether these settings keep a seat from using the tool."""
    if _any_names(_refusals(settings), tool):
        return True
    # Under this policy, our own --allowedTools counts for nothing.
    return bool(settings.get("allowManagedPermissionRulesOnly")) and not _any_names(_rules(settings, "allow"), tool)


def _any_names(rules: list[str], tool: str) -> bool:
    """A rule may also name a tool's whole server, as `mcp__*` and `mcp__discussion` do."""
    return any(fnmatchcase(tool, rule) or tool.startswith(f"{rule}__") for rule in rules)


def _refusals(settings: Json) -> list[str]:
    """The rules that deny, and those that ask, since a seat has nobody to ask."""
    return _rules(settings, "deny") + _rules(settings, "ask")


def _rules(settings: Json, kind: str) -> list[str]:
    listed = section(settings, "permissions").get(kind)
    if not isinstance(listed, list):
        return []
    return [rule.strip() for rule in listed if isinstance(rule, str)]


def unreadable(settings: Json, top: Path, cwd: Path, root: Path) -> Iterator[str]:
    """Patterns for a gate at `root`. `top` is what a leading slash means in these settings."""
    for rule in _refusals(settings):
        match = _READ_RULE.fullmatch(rule)
        if not match:
            continue
        if not match["path"]:
            yield EVERYTHING
            continue
        for glob in _absolute(match["path"], top, cwd):
            # A link on the way may lead into the project, or be the very name that is denied.
            for spelling in {os.path.abspath(glob), os.path.realpath(glob)}:
                yield from patterns_within(Path(spelling), root)


def _absolute(path: str, top: Path, cwd: Path) -> list[Path]:
    if path.startswith("//"):
        return [_from_top_of_disk(path[2:], cwd)]
    if path.startswith("~/"):
        return [Path.home() / path[2:]]
    if path.startswith("/"):
        return [top / path[1:]]
    # Claude Code matches some relative rules at any depth. Taking all of them so can only hide more.
    return [folder / depth / path for folder in {top, cwd} for depth in ("", "**")]


def _from_top_of_disk(path: str, cwd: Path) -> Path:
    """On Windows, Claude Code writes C:\\Users as //c/Users."""
    drive, _, rest = path.partition("/")
    if cwd.drive and len(drive) == 1:
        return Path(f"{drive}:/", rest)
    return Path(cwd.anchor, path)
