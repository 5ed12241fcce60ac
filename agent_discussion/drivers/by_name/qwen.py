"""Qwen Code. Safe mode drops the user's allow rules, hooks, extensions and servers, and its web search."""

import asyncio
import contextlib
import json
import os
from pathlib import Path

from ...errors import SeatError
from .. import mcp
from ..acp.driver import AcpDriver, Login
from ..acp.selectors import EFFORT, MODEL
from ..acp.turn import Turn, broken_stream, require_whole
from ..base import Reply, Show
from ..facts import Facts, Kind
from ..failures import stopped_early
from ..mcp import Json
from ..process import settings
from ..process.program import Launch, at_host

# Safe mode has no list of allowed tools, so each of its own is excluded by name.
_ITS_TOOLS = """
    agent artifact ask_user_question create_sub_session cron_create cron_delete cron_list display_image edit
    enter_plan_mode enter_worktree exec exit_plan_mode exit_worktree get_goal glob grep_search image_gen list_agents
    list_directory loop_wakeup lsp monitor notebook_edit propose_goal read_file read_mcp_resource record_artifact
    record_source report_findings request_shutdown run_shell_command save_memory send_message skill task_create
    task_list task_stop task_update team_create team_delete team_plan_approval todo_write tool_call tool_search
    update_goal web_fetch web_search workflow write_file zoom_image
"""
_SEAT_SETTINGS = {
    "general": {"enableAutoUpdate": False},
    "model": {"generationConfig": {"maxRetries": 0}},
    "tools": {"sandbox": False},
    "ui": {"enableFollowupSuggestions": False},
}
_LOGIN_METHOD = ("security", "auth", "selectedType")
_SERVER = ("security", "auth", "baseUrl")
_EFFORTS = ("low", "medium", "high", "xhigh", "max")
_SECONDS_FOR_TOOLS = 60


def _users_home() -> Path:
    return Path(os.environ.get("QWEN_HOME") or Path.home() / ".qwen")


def _users_settings() -> Json:
    return settings.read(_users_home() / "settings.json")


class Qwen(AcpDriver):
    """A seat on Qwen Code."""

    facts = Facts(
        "qwen",
        Kind.MAKER,
        program="qwen",
        install="npm install -g @qwen-code/qwen-code",
        least_version="0.24.0",
        rank=6,
    )
    login_fix = "Run `qwen`, and choose a provider with /auth."
    takes_servers_in_session = False
    _newer_tools: tuple[str, ...] = ()
    """Tools of its own that a later version has added, once a session has listed them."""

    def saved_login(self) -> Login:
        users = _users_settings()
        variables = settings.variables_with(_users_home() / ".env")
        method = settings.text_at(users, *_LOGIN_METHOD)
        if method == "qwen-oauth" or (not method and variables.get("QWEN_OAUTH")):
            raise self.not_logged_in("Qwen's own login ended on 15 April 2026")
        model = self.setup.argument or settings.text_at(users, "model", "name") or variables.get("OPENAI_MODEL")
        project = settings.ProjectSettings(self, ".qwen/settings.json", ".qwen/.env")
        project.require_model(model, "model", "name")
        project.require_model(model, "OPENAI_MODEL")
        project.require_same(variables, "OPENAI_BASE_URL")
        for keys in (_LOGIN_METHOD, _SERVER, ("modelProviders",)):
            project.require_same(users, *keys)

        uses_variables = method in (None, "openai") and not users.get("modelProviders")
        if model and uses_variables and variables.get("OPENAI_API_KEY") and variables.get("OPENAI_BASE_URL"):
            return Login(True, model, at_host("the server in OPENAI_BASE_URL", variables["OPENAI_BASE_URL"]))
        return Login(None, model, "the provider in its settings")

    async def how_to_launch(self) -> Launch:
        # It would otherwise keep our tools behind its `tool_search`.
        servers = {name: {**command, "alwaysLoadTools": True} for name, command in self.servers.items()}
        servers_file = self.private / "servers.json"
        trusted_folders = self.private / "trusted.json"  # in a folder that it does not trust, it starts no server
        self._calls_folder = self.private / "calls"
        excluded = ",".join((*_ITS_TOOLS.split(), *self._newer_tools))
        argv = [
            *("qwen", "--acp", "--safe-mode", "--approval-mode=default", "--chat-recording=false", *self.model_flag()),
            *(f"--exclude-tools={excluded}", f"--allowed-tools=mcp__{mcp.SERVER}", f"--mcp-config={servers_file}"),
            *("--openai-logging", f"--openai-logging-dir={self._calls_folder}"),
        ]
        env = {
            "QWEN_SANDBOX": "false",
            "QWEN_CODE_NO_RELAUNCH": "true",
            "QWEN_CODE_UNATTENDED_RETRY": "0",
            "QWEN_CODE_TRUSTED_FOLDERS_PATH": str(trusted_folders),
            "QWEN_RUNTIME_DIR": str(self.private / "runtime"),
        }
        files = {
            trusted_folders: json.dumps({str(self.private): "TRUST_FOLDER"}),
            servers_file: json.dumps({"mcpServers": servers}),
            self.empty / ".qwen/settings.json": json.dumps(self._settings()),
            self.private / ".env": "",  # ends its search upwards, short of one that anyone left in the temporary folder
        }
        return Launch(argv, env, files)

    def _settings(self) -> Json:
        if self.setup.effort in _EFFORTS:
            return settings.merged(_SEAT_SETTINGS, {"model": {"reasoningEffort": self.setup.effort}})
        return _SEAT_SETTINGS

    async def apply_effort(self) -> None:
        """A session has a selector only for a model of the user's providers. For any other, the settings do it."""
        if EFFORT in self.selectors:
            await super().apply_effort()
        else:
            self.check_effort(_EFFORTS)

    async def confirm_model(self, session: Json) -> str | None:
        model = settings.text_at(await self._status(), "modelName")
        selector = self.selectors[MODEL]
        named = self.setup.argument
        is_another = named and named not in (model, selector.current)
        # It would send a model that none of the user's providers has to its own default server.
        has_no_provider = selector.current not in selector.offered and bool(_users_settings().get("modelProviders"))
        if is_another or has_no_provider:
            raise self.no_such_model(str(named or model), selector)
        return model

    async def confirm_tools(self) -> None:
        """It would ask the model before our tools are there."""
        status = await self._status()
        try:
            async with asyncio.timeout(_SECONDS_FOR_TOOLS):
                while self.reads and not status.get("mcpTools"):
                    await asyncio.sleep(0.05)
                    status = await self._status()
        except TimeoutError:
            raise self.unusable("it did not start our tools", "Run with --no-tools, and use --context.") from None
        own_tools = [tool["name"] for tool in status.get("builtinTools") or ()]
        if own_tools:
            can_exclude = not self._newer_tools
            self._newer_tools = tuple(own_tools)  # for the process that the next try starts
            raise SeatError(f"qwen has tools that a seat must not use: {', '.join(own_tools)}.", passing=can_exclude)

    async def _status(self) -> Json:
        answer = await self.ask("qwen/status/session/context_usage", sessionId=self.session_id, detail=True)
        return answer.get("usage") or {}

    async def turn(self, text: str, show: Show) -> Reply:
        self._take_calls()  # those of a turn that failed or was interrupted
        return await super().turn(text, show)

    async def check_reply(self, reply: Reply, turn: Turn) -> Reply:
        """After a broken stream or at the token limit it goes on or starts again, and the tries run together."""
        calls = self._take_calls()
        if not calls:
            return reply
        choices = [_choice(call) for call in calls]
        for choice in choices:
            if choice.get("finish_reason") == "length":
                raise stopped_early("length")
        require_whole(choices[-1].get("finish_reason"))
        last_text = settings.text_at(choices[-1], "message", "content") or ""
        has_failed_call = any(call.get("error") for call in calls)
        if has_failed_call and last_text.strip() != reply.text.strip():
            raise broken_stream()
        return reply

    def _take_calls(self) -> list[Json]:
        """The log of each call to the model for the conversation since the last look, oldest first."""
        calls = []
        for path in sorted(self._calls_folder.glob("*.json")):
            with contextlib.suppress(OSError, ValueError):  # a call on the side may still be writing its file
                call = json.loads(path.read_bytes())
                path.unlink()
                prompt_id = settings.text_at(call, "context", "promptId") or ""
                if prompt_id.startswith(f"{self.session_id}########"):
                    calls.append(call)
        return calls


def _choice(call: Json) -> Json:
    choices = settings.value_at(call, "response", "choices")
    return choices[0] if choices else {}


DRIVER = Qwen
