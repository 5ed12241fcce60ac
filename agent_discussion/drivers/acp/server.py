"""Offers the tools of `reading` to an agent, as a Model Context Protocol server on standard input and output.

The agent starts it, and it ends with its input. It adds a line to a journal for each look, which the driver shows.
"""

import json
import sys
from pathlib import Path
from typing import Any

from ...project.gate import Gate
from ...project.tools import TOOLS, Project, Unreadable

NAME = "discussion"
TOOL_NAMES = tuple(str(tool["name"]) for tool in TOOLS)
_PROJECT, _JOURNAL = "project.json", "journal"
_NEWEST_PROTOCOL = "2025-11-25"


class Server:
    """The driver's side. The two processes share only `folder`."""

    def __init__(self, project: Project, folder: Path) -> None:
        (folder / _PROJECT).write_text(project.gate.to_json())
        self._journal = folder / _JOURNAL
        self._journal.write_bytes(b"")
        self._reported = 0
        # Agents pass on only part of the environment, so the way to our modules goes in the arguments.
        paths = [str(Path(path).absolute()) for path in sys.path]
        start = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import main; main(sys.argv[1])"
        self.command = {"command": sys.executable, "args": ["-I", "-c", start, str(folder), *paths]}

    def looks(self) -> list[str]:
        """What has been looked at since the last call."""
        lines = self._journal.read_text().split("\n")[self._reported : -1]
        self._reported += len(lines)
        return [json.loads(line) for line in lines]


def _call(project: Project, journal: Path, name: str, given: dict[str, Any]) -> dict[str, Any]:
    arguments = {key: value for key, value in given.items() if value is not None}
    try:
        text = project.call(name, arguments)
    except Unreadable as error:
        return {"content": [{"type": "text", "text": str(error)}], "isError": True}
    with journal.open("a") as file:
        print(json.dumps(arguments.get("text") or arguments.get("glob") or arguments.get("path") or "."), file=file)
    return {"content": [{"type": "text", "text": text}]}


def _respond(project: Project, journal: Path, method: str, params: dict[str, Any]) -> dict[str, Any]:
    match method:
        case "initialize":
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": NAME, "version": "1"}}
            return {"result": {"protocolVersion": min(params["protocolVersion"], _NEWEST_PROTOCOL), **about}}
        case "ping":
            return {"result": {}}
        case "tools/list":
            return {"result": {"tools": [tool | {"annotations": {"readOnlyHint": True}} for tool in TOOLS]}}
        case "tools/call":
            return {"result": _call(project, journal, params["name"], params.get("arguments") or {})}
    return {"error": {"code": -32601, "message": "Method not found"}}


def main(folder: str) -> None:
    project = Project(Gate.from_json(Path(folder, _PROJECT).read_text()))
    for line in sys.stdin.buffer:
        message = json.loads(line)
        if "id" in message and "method" in message:
            response = _respond(project, Path(folder, _JOURNAL), message["method"], message.get("params") or {})
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **response}), flush=True)
