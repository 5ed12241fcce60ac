"""Qwen Code. Safe mode drops the user's allow rules, hooks, extensions and servers, and its web search."""

import json
import os
from pathlib import Path

from ..acp import Acp, server, settings
from ..acp.maker import Account, Launch, Maker, Place, model_flag
from ..base import Setup
from ..facts import Facts, Kind

# Safe mode has no list of allowed tools. One that a later version adds must still ask before it changes anything.
_ITS_TOOLS = """
    agent artifact ask_user_question create_sub_session cron_create cron_delete cron_list display_image edit
    enter_plan_mode enter_worktree exec exit_plan_mode exit_worktree get_goal glob grep_search image_gen list_agents
    list_directory loop_wakeup lsp monitor notebook_edit propose_goal read_file read_mcp_resource record_artifact
    record_source report_findings request_shutdown run_shell_command save_memory send_message skill task_create
    task_list task_stop task_update team_create team_delete team_plan_approval todo_write tool_call tool_search
    update_goal web_fetch web_search workflow write_file zoom_image
"""
_SETTINGS = {
    "general": {"enableAutoUpdate": False},
    "model": {"generationConfig": {"maxRetries": 0}},
    "tools": {"sandbox": False},
    "ui": {"enableFollowupSuggestions": False},
}


def _launch(setup: Setup, place: Place) -> Launch:
    # It would otherwise keep our tools behind its `tool_search`.
    servers = {name: {**command, "alwaysLoadTools": True} for name, command in place.servers.items()}
    config = place.private / "servers.json"
    argv = [
        *("qwen", "--acp", "--safe-mode", "--approval-mode=default", "--chat-recording=false", *model_flag(setup)),
        *(f"--exclude-tools={','.join(_ITS_TOOLS.split())}", f"--allowed-tools=mcp__{server.NAME}"),
        f"--mcp-config={config}",
    ]
    env = {"QWEN_SANDBOX": "false", "QWEN_CODE_NO_RELAUNCH": "true", "QWEN_CODE_UNATTENDED_RETRY": "0"}
    # In a folder that it does not trust, it starts no server.
    trusted = place.private / "trusted.json"
    env["QWEN_CODE_TRUSTED_FOLDERS_PATH"] = str(trusted)
    files = {
        trusted: json.dumps({str(place.private): "TRUST_FOLDER"}),
        config: json.dumps({"mcpServers": servers}),
        place.empty / ".qwen/settings.json": json.dumps(_SETTINGS),
        place.private / ".env": "",  # ends its search upwards, short of one that anyone left in the temporary folder
    }
    return Launch(argv, env, files)


def _account() -> Account:
    home = Path(os.environ.get("QWEN_HOME") or Path.home() / ".qwen")
    theirs = settings.read(home / "settings.json")
    model = settings.dig(theirs, "model", "name") or os.environ.get("OPENAI_MODEL")
    method = settings.dig(theirs, "security", "auth", "selectedType")
    if method == "qwen-oauth":
        return Account((home / "oauth_creds.json").exists(), model, "your Qwen account")
    if method in (None, "openai") and os.environ.get("OPENAI_API_KEY") and not theirs.get("modelProviders"):
        return Account(bool(method or model), model, "the key in OPENAI_API_KEY")
    if method or (home / ".env").exists():
        return Account(None, model, "the key in its settings")
    return Account(False, model)


class Qwen(Acp):
    facts = Facts("qwen", Kind.MAKER, program="qwen", install="npm install -g @qwen-code/qwen-code", rank=6)
    maker = Maker(
        _launch,
        login="Run `qwen` and use /auth.",
        account=_account,
        tools_query="qwen/status/session/context_usage",
    )


DRIVER = Qwen
