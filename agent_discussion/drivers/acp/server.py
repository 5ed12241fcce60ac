"""Offers our reading tools to a program, as a Model Context Protocol server on standard input and output.

The program starts the server, which ends with its input. The server and the driver share only a folder: the driver
leaves the gate there, and the server adds a line to a log for each look, which the driver shows.
"""

import json
import sys
from pathlib import Path

from ...project.gate import Gate
from ...sandbox import project_in
from .. import mcp
from .log import JsonLog

_GATE = "gate.json"
_LOOKS = "looks.jsonl"


class ToolServer:
    """The driver's end."""

    def __init__(self, gate: Gate, folder: Path, workspace: Path | None = None) -> None:
        (folder / _GATE).write_text(gate.to_json(), encoding="utf-8")
        (folder / _LOOKS).write_bytes(b"")
        self._looks = JsonLog(folder / _LOOKS)
        # Programs pass on only part of the environment, so the way to our modules goes in the arguments.
        paths = [str(Path(path).absolute()) for path in sys.path]
        start = f"import sys; sys.path[:] = sys.argv[3:]; from {__name__} import main; main(*sys.argv[1:3])"
        self.command = {
            "command": sys.executable,
            "args": ["-I", "-c", start, str(folder), str(workspace or ""), *paths],
        }

    def new_looks(self) -> list[str]:
        """What has been looked at since the last call."""
        return self._looks.new_records()


def main(folder: str, workspace: str) -> None:
    gate = Gate.from_json(Path(folder, _GATE).read_text(encoding="utf-8"))
    project = project_in(Path(workspace) if workspace else None, gate)

    def log_look(subject: str) -> None:
        with Path(folder, _LOOKS).open("a", encoding="utf-8") as looks:
            print(json.dumps(subject), file=looks)

    for line in sys.stdin.buffer:
        response = mcp.respond(project, json.loads(line), log_look)
        if response:
            print(json.dumps(response), flush=True)
