"""The answer to an agent that asks before it uses a tool."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..base import Setup
from . import server

# The protocol does not name the tool, so this goes by the ways in which agents spell its title.
_TOOL = "|".join(server.TOOL_NAMES)
_OURS = re.compile(rf"(mcp_+)?{server.NAME}[-_/.: ]+({_TOOL})|({_TOOL}) \({server.NAME} MCP Server\)(: .*)?")


def paths(call: Mapping[str, Any]) -> list[str]:
    return [location["path"] for location in call.get("locations") or ()]


def is_ours(call: Mapping[str, Any]) -> bool:
    return call.get("kind", "other") in ("read", "search", "other") and bool(_OURS.fullmatch(call.get("title", "")))


def allows(call: Mapping[str, Any], setup: Setup) -> bool:
    """Only our own tools, and reading named files. A folder is refused, as it may hold hidden ones."""
    files = paths(call) if call.get("kind") in ("read", "search") else []
    return setup.tools and (is_ours(call) or (bool(files) and all(_is_open_file(Path(file), setup) for file in files)))


def _is_open_file(path: Path, setup: Setup) -> bool:
    return path.is_absolute() and path.is_file() and setup.gate.allows(path)


def choose(options: list[dict[str, Any]], allowed: bool) -> dict[str, Any]:
    """Never an "always" option, which the agent would save in the user's settings."""
    wanted = "allow_once" if allowed else "reject_once"
    for option in options:
        if option.get("kind") == wanted:
            return {"outcome": {"outcome": "selected", "optionId": option["optionId"]}}
    return {"outcome": {"outcome": "cancelled"}}
