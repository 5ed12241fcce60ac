"""Our reading tools, as a server of the Model Context Protocol answers for them. A driver carries the messages."""

from collections.abc import Callable
from typing import Any

from ..project.tools import TOOLS, Project, Unreadable

SERVER = "discussion"
TOOL_NAMES = tuple(str(tool["name"]) for tool in TOOLS)
HOW_TO_READ = (
    "You have no shell and can change nothing. The project under discussion is not in your working directory: "
    f"read it with the tools {', '.join(TOOL_NAMES)}, giving paths relative to the project."
)
_NEWEST_PROTOCOL = "2025-11-25"
METHOD_NOT_FOUND = -32601

Json = dict[str, Any]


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
            result = {"tools": [tool | {"annotations": {"readOnlyHint": True}} for tool in TOOLS]}
        case "tools/call":
            result = _call(project, params["name"], params.get("arguments") or {}, looked_at)
        case _:
            return envelope | {"error": {"code": METHOD_NOT_FOUND, "message": "Method not found"}}
    return envelope | {"result": result}


def subject(arguments: Json) -> str:
    """What a call of one of our tools looks at, for the user to see."""
    return str(arguments.get("text") or arguments.get("glob") or arguments.get("path") or ".")


def _call(project: Project, tool: str, given: Json, looked_at: Callable[[str], None]) -> Json:
    arguments = {key: value for key, value in given.items() if value is not None}
    try:
        text = project.call(tool, arguments)
    except Unreadable as reason:
        return {"content": [{"type": "text", "text": str(reason)}], "isError": True}
    looked_at(subject(arguments))
    return {"content": [{"type": "text", "text": text}]}
