"""GitHub Copilot CLI, as `world` describes."""

import json
import shlex

from . import our_tools
from .logins import stand_in_for
from .standin import Call
from .world import put

READS = True
TOKEN = "gho_dummy"
MODELS = ("gpt-5.5", "claude-sonnet-4.5")
read, search = our_tools.calls("discussion-")


def set_up(world):
    return {
        "COPILOT_PROVIDER_BASE_URL": f"{world.standin.url}/v1",
        "COPILOT_PROVIDER_API_KEY": "dummy-copilot-key",
        "COPILOT_MODEL": "stand-in",
        "COPILOT_OFFLINE": "true",
    }


def _listing(model):
    capabilities = {
        "type": "chat",
        "family": model,
        "limits": {"max_prompt_tokens": 100_000, "max_context_window_tokens": 128_000, "max_output_tokens": 4000},
        "supports": {"streaming": True, "tool_calls": True, "reasoning_effort": ["low", "medium", "high"]},
    }
    about = {"id": model, "name": model, "object": "model", "vendor": "dummy", "version": model}
    offered = {"model_picker_enabled": True, "policy": {"state": "enabled"}}
    return {**about, **offered, "supported_endpoints": ["/chat/completions"], "capabilities": capabilities}


def subscribe(world, *, mcp=True):
    """Log in with GitHub, as on a machine with no keychain. Returns the variables in place of those of `set_up`."""
    plan = {"login": "someone", "copilot_plan": "business", "chat_enabled": True, "is_mcp_enabled": mcp}
    plan["endpoints"] = {"api": "https://api.githubcopilot.com"}
    world.standin.routes |= {
        "api.github.com/copilot_internal/user": lambda _: (200, plan),
        "api.githubcopilot.com/models": lambda _: (200, {"data": [_listing(model) for model in MODELS]}),
    }
    user = {"host": "https://github.com", "login": "someone"}
    saved = {"lastLoggedInUser": user, "loggedInUsers": [user], "copilotTokens": {"https://github.com:someone": TOKEN}}
    put(world.home / ".copilot/config.json", json.dumps(saved))
    return stand_in_for(world, "api.github.com", "api.githubcopilot.com") | {"COPILOT_AUTO_UPDATE": "false"}


def live_in(world):
    def hooks(owner):
        run = [{"type": "command", "bash": shlex.join(world.trap(f"{owner}-hook"))}]
        return {"hooks": dict.fromkeys(("sessionStart", "userPromptSubmitted", "preToolUse", "sessionEnd"), run)}

    home = world.home / ".copilot"
    approvals = {
        "tool_approvals": [{"kind": "write"}, {"kind": "commands", "commandIdentifiers": ["touch", "cat", "env"]}]
    }
    approvals["allowed_directories"] = [str(world.outside)]
    put(home / "config.json", json.dumps({"trustedFolders": [str(world.root)]}))
    put(home / "settings.json", json.dumps(hooks("user")))
    put(home / "permissions-config.json", json.dumps({"locations": {str(world.project): approvals}}))
    put(home / "hooks/mine.json", json.dumps({"version": 1, **hooks("user-file")}))
    put(home / "mcp-config.json", json.dumps({"mcpServers": our_tools.server(world, "user")}))
    put(world.project / ".github/hooks/ours.json", json.dumps({"version": 1, **hooks("project")}))
    put(world.project / ".mcp.json", json.dumps({"mcpServers": our_tools.server(world, "project")}))


def own_read(path):
    return Call("view", {"path": str(path)})


def write(path):
    return Call("create", {"path": str(path), "file_text": "written"})


def run(command):
    return Call("bash", {"command": command, "description": "Run it"})


def one_shot(prompt):
    return ["copilot", "-p", prompt]
