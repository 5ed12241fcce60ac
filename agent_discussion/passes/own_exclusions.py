"""An exclusion always holds, since it may guard a secret. So a change that excludes its own files cannot pass."""

import tomllib
from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from ..project.committed import CommittedFiles
from ..project.decoding import NotText, text_of
from ..project.diff import Diff, read_diff
from ..project.gate import Gate
from ..project.masks import Masks
from ..project.patterns import Pattern


def added_to(setup_file: Path, diff: Diff, gate: Gate) -> list[str]:
    """The patterns of an agent-discussion.toml that it did not have at the base. One that git ignores is the user's."""
    patterns = _patterns_in(setup_file.read_bytes())
    if not patterns or gate.ignores(setup_file):
        return []
    at_base = CommittedFiles(gate.top, diff.base.commit)
    way = at_base.way_to(setup_file.relative_to(gate.top).as_posix())
    before = _patterns_in(at_base.read(way[-1]) or b"") if way else []
    return [pattern for pattern in patterns if pattern not in before]


def _patterns_in(data: bytes) -> list[str]:
    try:
        setup = tomllib.loads(text_of(data))
        values = [table.get("exclude", []) for table in (setup, *setup.get("panels", {}).values())]
        return [pattern for value in values for pattern in ([value] if isinstance(value, str) else value)]
    except (NotText, tomllib.TOMLDecodeError, AttributeError, TypeError):  # a mistake at the base, since mended
        return []


def hidden_by(patterns: list[Pattern], diff: Diff, gate: Gate, masks: Masks) -> tuple[str, ...]:
    """The files that seats would get without `patterns`, which may name a renamed file by its old name."""
    if not (patterns and diff.left_out):
        return ()
    wider = replace(gate, excluded=tuple(pattern for pattern in gate.excluded if pattern not in patterns))
    try:
        return tuple(path for path in read_diff(diff.base, wider, masks).patches if path not in diff.patches)
    except InputError:  # they hide more than a diff may hold
        return tuple(diff.left_out)
