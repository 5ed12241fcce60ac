"""The answer to a program that asks before it uses a tool, and the check of one that did not ask.

Only our own tools are allowed. A program's own tool for reading would show it a file without the gate's masks.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...project.gate import Gate
from .. import mcp

# The protocol does not name the tool, so this goes by the ways in which programs spell its title.
_OUR_TITLE = re.compile(
    rf"""
      (?:mcp_+)? {mcp.SERVER} [-_/.:\ ]+ (\w+)             # mcp__discussion__read_file
    | (\w+) \ \( {mcp.SERVER} \ MCP\ Server \) (?::\ .*)?  # read_file (discussion MCP Server): notes.txt
    """,
    re.VERBOSE,
)
_CHANGING_KINDS = ("edit", "delete", "move", "execute")
LOOKING_KINDS = ("read", "search", "fetch")


def paths(call: Mapping[str, Any]) -> list[str]:
    return [location["path"] for location in call.get("locations") or ()]


def is_ours(call: Mapping[str, Any], gate: Gate) -> bool:
    is_harmless_kind = call.get("kind", "other") in ("read", "search", "other")
    title = _OUR_TITLE.fullmatch(call.get("title", ""))
    return is_harmless_kind and title is not None and (title[1] or title[2]) in mcp.tool_names(gate)


def overstep(call: Mapping[str, Any], own_folder: Path, web: bool) -> str | None:
    """What a program did by finishing this call of its own tools, if a seat may not do that."""
    kind = call.get("kind")
    if kind in _CHANGING_KINDS:
        return "acted"
    if kind == "fetch" and not web:
        return "used the web"
    if kind in LOOKING_KINDS:
        for path in paths(call):
            if not (own_folder / path).resolve().is_relative_to(own_folder):
                return "read files with a tool of its own"
    return None


def choose(options: list[dict[str, Any]], allowed: bool) -> dict[str, Any]:
    """Never an "always" option, which the program would save in the user's settings."""
    wanted = "allow_once" if allowed else "reject_once"
    for option in options:
        if option.get("kind") == wanted:
            return {"outcome": {"outcome": "selected", "optionId": option["optionId"]}}
    return {"outcome": {"outcome": "cancelled"}}
