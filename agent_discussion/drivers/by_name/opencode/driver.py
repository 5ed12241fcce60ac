"""Starts OpenCode as a seat, and checks each reply against its own record."""

import asyncio
import contextlib
import json
import os
import secrets
import socket
from collections.abc import AsyncIterator
from typing import Any

import httpx2
import platformdirs

from ....errors import SeatError
from ....events import Usage
from ....storage.lock import Lock
from ... import mcp, network
from ...acp.driver import AcpDriver, Login
from ...acp.turn import Turn, require_whole
from ...base import Reply, Setup, Show
from ...facts import Facts, Kind
from ...mcp import Json
from ...process import settings
from ...process.program import Launch
from . import user

_PROVIDER_KEYS = ("provider", "enabled_providers", "disabled_providers")
_PROJECT_FILES = (*user.SETTINGS_NAMES, *(f".opencode/{name}" for name in user.SETTINGS_NAMES))
_AGENT = "discussion-seat"
_HOST = "127.0.0.1"
_SECONDS_TO_ANSWER = 20
_SECONDS_TO_DELETE = 1


class OpenCode(AcpDriver):
    """A seat on OpenCode, with any of its providers."""

    facts = Facts(
        "opencode",
        Kind.MAKER,
        program="opencode",
        install="npm install -g opencode-ai",
        least_version="1.18.33",
        rank=5,
    )
    login_fix = "Run `opencode auth login`."
    searches_web = True

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        # A login in its database must be renewed there, which it does as it starts. Without one, a new database keeps
        # the user's history clean.
        self._uses_users_database = user.has_console_login()
        self.starts_alone = self._uses_users_database
        self._sessions_in_users_history: list[str] = []
        self._counting: asyncio.Task[None] | None = None

    def saved_login(self) -> Login:
        users = user.read_settings()
        model = self.setup.argument or user.chosen_model(users)
        project = settings.ProjectSettings(self, *_PROJECT_FILES)
        project.require_model(model, "model")
        if not model:
            raise self.unusable(
                "it has no model chosen, and would send your text to its free public one",
                "Pick one with /models in opencode, or use --agent opencode:PROVIDER/MODEL.",
            )
        provider = self._provider = model.partition("/")[0]
        for keys in (("enabled_providers",), ("disabled_providers",), ("provider", provider, "options", "baseURL")):
            project.require_same(users, *keys)
        # A provider's key may be in any of a hundred variables, so only opencode can tell whether it has one.
        return Login(None, model, user.billing(provider))

    async def how_to_launch(self) -> Launch:
        with socket.create_server((_HOST, 0)) as unused:
            self._port = unused.getsockname()[1]
        self._password = secrets.token_urlsafe()  # without one, the port would be open to every user of the machine
        no_proxy = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
        env = {
            "OPENCODE_CONFIG_CONTENT": json.dumps(self._settings()),
            "XDG_CONFIG_HOME": str(self.private / "config"),
            "OPENCODE_TEST_HOME": str(self.private / "home"),  # the only way to keep it out of ~/.opencode
            **dict.fromkeys(("OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR", "OPENCODE_PERMISSION"), ""),
            "OPENCODE_AUTO_SHARE": "0",
            **{f"OPENCODE_DISABLE_{part}": "1" for part in ("PROJECT_CONFIG", "CLAUDE_CODE", "EXTERNAL_SKILLS")},
            "OPENCODE_SERVER_USERNAME": "opencode",
            "OPENCODE_SERVER_PASSWORD": self._password,
            # It passes each prompt to its own server, and would do that through HTTP_PROXY.
            **dict.fromkeys(("no_proxy", "NO_PROXY"), ",".join(filter(None, (no_proxy, _HOST)))),
        }
        if self.setup.web:
            env["OPENCODE_ENABLE_EXA"] = "1"
        if not self._uses_users_database:
            env["OPENCODE_DB"] = str(self.private / "opencode.db")
        argv = ["opencode", "acp", "--pure", f"--hostname={_HOST}", f"--port={self._port}"]
        renews = self._uses_users_database or user.is_subscription(self._provider)
        return Launch(argv, env, login_file=user.login_file() if renews else None)

    def _settings(self) -> Json:
        permission = {"*": "deny", f"{mcp.SERVER}_*": "allow"}  # the last rule that matches holds
        if self.setup.web:
            permission["websearch"] = "allow"
        return {
            **settings.only(user.read_settings(), _PROVIDER_KEYS),
            **dict.fromkeys(("model", "small_model"), self.chosen.model),
            "default_agent": _AGENT,
            "agent": {_AGENT: {"mode": "primary", "permission": permission}, "title": {"disable": True}},
            "permission": permission,
            "share": "disabled",
            "experimental": {"mcp_timeout": mcp.SECONDS_FOR_A_CALL * 1000},
            **dict.fromkeys(("snapshot", "autoupdate", "lsp", "formatter"), False),
        }

    async def confirm_model(self, session: Json) -> str | None:
        if self._uses_users_database:
            self._sessions_in_users_history.append(self.session_id)
        return await super().confirm_model(session)

    def users_effort(self) -> str | None:
        # As an ACP agent it would take the first level of the model, which is often no thinking at all.
        return user.picked_effort(self.report.model or "") or "default"

    async def turn(self, text: str, show: Show) -> Reply:
        try:
            async with _one_renewal_at_a_time(self._provider):
                return await super().turn(text, show)
        except SeatError as failure:
            # Its error has no code for this. The process that spent the token may have saved the new one by now.
            met_a_renewal = user.token_has_expired(self._provider) or self.login_was_renewed()
            if met_a_renewal and not failure.passing:
                raise self.login_refused(failure) from None
            raise

    def on_tool_call(self, turn: Turn) -> None:
        """The protocol tells what was used only at the end, which is too late for the budget."""

        async def count() -> None:
            with contextlib.suppress(SeatError):
                turn.requests = [_usage(message) for message in await self._messages_of(turn)]

        if not self._counting or self._counting.done():
            self._counting = asyncio.create_task(count())

    async def check_reply(self, reply: Reply, turn: Turn) -> Reply:
        """The protocol gives no sign of the token limit, and runs two tries together after a broken stream."""
        messages = await self._messages_of(turn)
        last = messages[-1]
        require_whole(last["info"].get("finish"))
        return Reply(_last_try(last["parts"]), [_usage(message) for message in messages], last["info"]["modelID"])

    async def _messages_of(self, turn: Turn) -> list[Json]:
        """One for each request to the model. The protocol counts the tokens of the last alone."""
        messages = await self._ask_server("GET", f"/session/{self.session_id}/message?limit={len(turn.tool_calls) + 1}")
        prompt = messages[-1]["info"].get("parentID")
        return [message for message in messages if prompt and message["info"].get("parentID") == prompt]

    async def _ask_server(self, method: str, path: str) -> Any:
        """It runs an HTTP server on loopback beside ACP, which tells what the protocol leaves out."""
        url, login = f"http://{_HOST}:{self._port}{path}", ("opencode", self._password)
        try:
            async with network.client_for(url, httpx2.AsyncClient, auth=login, timeout=_SECONDS_TO_ANSWER) as client:
                return (await client.request(method, url)).raise_for_status().json()
        except (httpx2.HTTPError, ValueError) as error:
            raise SeatError(f"opencode's own server did not answer: {error}.", passing=True) from None

    async def stop(self) -> None:
        if self._counting:
            self._counting.cancel()
        sessions, self._sessions_in_users_history = self._sessions_in_users_history, []
        try:
            with contextlib.suppress(SeatError, TimeoutError):
                async with asyncio.timeout(_SECONDS_TO_DELETE):
                    for session_id in sessions:
                        await self._ask_server("DELETE", f"/session/{session_id}")
        finally:
            await super().stop()


def _last_try(parts: list[Json]) -> str:
    text = ""
    for part in parts:
        if part["type"] == "step-start":
            text = ""
        elif part["type"] == "text":
            text += part["text"]
    return text


def _usage(message: Json) -> Usage:
    counts, cost = message["info"]["tokens"], message["info"]["cost"]
    read, written = counts["cache"]["read"], counts["cache"]["write"]
    tokens_in, tokens_out = counts["input"] + read + written, counts["output"] + counts["reasoning"]
    return Usage(1, tokens_in, tokens_out, cost, cache_read_tokens=read, cache_write_tokens=written)


@contextlib.asynccontextmanager
async def _one_renewal_at_a_time(provider: str) -> AsyncIterator[None]:
    """A refresh token works once. While the user's is due, one seat goes ahead and the others wait for the new one."""
    if not user.token_has_expired(provider):
        yield
        return
    lock = Lock(platformdirs.user_cache_path("agent-discussion", ensure_exists=True) / "opencode")
    while user.token_has_expired(provider) and not lock.try_acquire():
        await asyncio.sleep(0.05)
    try:
        yield
    finally:
        lock.release()
