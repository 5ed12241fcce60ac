"""Our reading tools, as a server of the Model Context Protocol answers for them. A driver carries the messages."""

from collections.abc import Callable
from typing import Any

from ..events import COMMAND_PROMPT
from ..project.gate import Gate
from ..project.tools import HiddenFile, Project, Unreadable

SERVER = "discussion"
SECONDS_FOR_A_CALL = 240
"""How long a program must wait for one of our tools, each of which ends by itself before that."""
_NEWEST_PROTOCOL = "2025-11-25"
METHOD_NOT_FOUND = -32601

Json = dict[str, Any]


def tool_names(gate: Gate) -> list[str]:
    return [tool["name"] for tool in Project(gate).tools]


def how_to_read(gate: Gate) -> str:
    """What a maker's program is told, since its own instructions speak of a working directory and a shell."""
    shell = "no shell of your own" if gate.may_run else "no shell"
    return (
        f"You have {shell} and can change nothing. The project under discussion is not in your working directory: "
        f"read it with the tools {', '.join(tool_names(gate))}, giving paths relative to the project."
    )


def respond(project: Project, message: Json, looked_at: Callable[[str], None]) -> Json | None:
    """The JSON-RPC response to a message, or None for a notification. A search may block."""
    if "id" not in message or "method" not in message:
        return None
    envelope = {"jsonrpc": "2.0", "id": message["id"]}
    params = message.get("params") or {}
    result: Json
    match message["method"]:
        case "initialize":
            result = {
                "protocolVersion": min(params["protocolVersion"], _NEWEST_PROTOCOL),
                "capabilities": {"tools": {}},
                "serverInfo": {"name": SERVER, "version": "1"},
            }
        case "ping":
            result = {}
        case "tools/list":
            result = {"tools": [tool | {"annotations": {"readOnlyHint": True}} for tool in project.tools]}
        case "tools/call":
            result = _call(project, params["name"], params.get("arguments") or {}, looked_at)
        case _:
            return envelope | {"error": {"code": METHOD_NOT_FOUND, "message": "Method not found"}}
    return envelope | {"result": result}


def subject(arguments: Json) -> str:
    """What a call of one of our tools looks at, for the user to see."""
    if arguments.get("command"):
        return f"{COMMAND_PROMPT}{arguments['command']}"
    for key in ("text", "glob", "path"):
        if arguments.get(key):
            return str(arguments[key])
    return "."


def use_tool(project: Project, tool: str, arguments: Any, looked_at: Callable[[str], object]) -> tuple[str, bool]:
    """The answer, and whether the call worked. A command is shown before it runs, as that may take minutes."""
    is_command = tool == "run_command" and project.gate.may_run and isinstance(arguments, dict)
    if is_command:
        looked_at(subject(arguments))
    try:
        text = project.call(tool, arguments)
    except Unreadable as reason:
        if isinstance(reason, HiddenFile):
            looked_at(reason.look)
        return str(reason), False
    if not is_command:
        looked_at(subject(arguments))
    return text, True


def _call(project: Project, tool: str, arguments: Json, looked_at: Callable[[str], None]) -> Json:
    text, has_worked = use_tool(project, tool, arguments, looked_at)
    return {"content": [{"type": "text", "text": text}]} | ({} if has_worked else {"isError": True})
