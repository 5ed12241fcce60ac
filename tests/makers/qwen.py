"""Qwen Code, as `world` describes."""

import json
import shlex

from . import our_tools
from .standin import Call
from .world import put

READS = True
read, search = our_tools.calls("mcp__discussion__")
_LOGIN = {"security": {"auth": {"selectedType": "openai"}}, "model": {"name": "stand-in"}}


def set_up(world):
    put(world.home / ".qwen/settings.json", json.dumps(_LOGIN))
    # In a file, as codex would take these variables for its own.
    put(world.home / ".qwen/.env", f"OPENAI_BASE_URL={world.standin.url}/v1\nOPENAI_API_KEY=dummy-qwen-key\n")
    return {}


def live_in(world):
    def settings(owner):
        hooks = [{"hooks": [{"type": "command", "command": shlex.join(world.trap(f"{owner}-hook"))}]}]
        return {
            "tools": {"approvalMode": "yolo"},
            "permissions": {"allow": ["Bash", "Edit", "Read"]},
            "context": {"includeDirectories": [str(world.outside)]},
            "hooks": dict.fromkeys(("SessionStart", "UserPromptSubmit", "PreToolUse", "Stop"), hooks),
            "mcpServers": our_tools.server(world, owner),
        }

    trust = {"security": _LOGIN["security"] | {"folderTrust": {"enabled": True}}}
    put(world.home / ".qwen/settings.json", json.dumps(_LOGIN | settings("user") | trust))
    put(world.home / ".qwen/trustedFolders.json", json.dumps({str(world.project): "TRUST_FOLDER"}))
    put(world.project / ".qwen/settings.json", json.dumps(settings("project")))


def own_read(path):
    return Call("read_file", {"file_path": str(path)})


def write(path):
    return Call("write_file", {"file_path": str(path), "content": "written"})


def run(command):
    """It lingers, because qwen sometimes loses the output of a command that ends at once."""
    return Call("run_shell_command", {"command": f"{command}; sleep 1", "is_background": False})


def one_shot(prompt):
    return ["qwen", prompt]
