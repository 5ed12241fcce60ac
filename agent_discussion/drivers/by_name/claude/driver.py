"""The process of a Claude Code seat, and the JSON lines that it speaks."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path

from ....errors import SeatError
from ....events import Usage
from ... import failures, mcp, tokens
from ...base import Probe, Reply, Show
from ...event_loop import notice_once, while_tool_runs
from ...facts import Facts, Kind
from ...mcp import Json
from ...process.program import Launch, ProgramDriver, at_host
from ...process.settings import EVERYTHING
from . import permissions, provider
from .settings import ClaudeSettings, users_folder

_FLAGS = (
    "--print",
    "--verbose",
    "--input-format=stream-json",
    "--output-format=stream-json",
    "--include-partial-messages",
    "--no-session-persistence",
    # Without these, the user's and the project's settings can add tools and run commands.
    "--restricted",
    "--safe-mode",
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--permission-mode=dontAsk",
)
_VARIABLES = {
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # or any @path in a prompt is read in
    "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS": "1",  # or `git status` names hidden files to the model
    "CLAUDE_CODE_NO_MODEL_FALLBACK": "1",  # or another model answers when the chosen one cannot
    # One retry renews a login and shows us Retry-After. The default goes on for minutes.
    "CLAUDE_CODE_MAX_RETRIES": "1",
    "MCP_TOOL_TIMEOUT": str(mcp.SECONDS_FOR_A_CALL * 1000),  # the user's own may be shorter than a command
}
_WEB_SEARCH = "WebSearch"
_NO_TOOLS = "your organisation's policy turns off the tools with which it would read the project"
_WITHOUT_TOOLS = (
    f"Ask your administrator to allow mcp__{mcp.SERVER}. Or pass --no-tools, and name files with --context."
)


class Claude(ProgramDriver):
    """A seat that speaks through `claude --print`."""

    facts = Facts(
        "claude",
        Kind.MAKER,
        program="claude",
        install="npm install -g @anthropic-ai/claude-code",
        update="claude update",
        least_version="2.1.293",
        rank=1,
    )
    login_fix = "claude auth login"

    @classmethod
    def skills_folder(cls, *, user: bool) -> Path:
        top = users_folder() if user else Path.cwd() / ".claude"
        return top / "skills"

    async def how_to_launch(self) -> Launch:
        setup = self.setup
        self._totals = Usage()
        self._settings = ClaudeSettings.read(setup.cwd)
        await self.check_version()  # first, as old versions can spend a login without saving the new one
        self._check_projects_provider()

        web_is_denied = any(permissions.refuses(file.content, _WEB_SEARCH) for file in self._settings.files)
        if setup.web and web_is_denied:
            notice_once(setup, "claude will not search the web, because its settings deny WebSearch.")
        built_in = [_WEB_SEARCH] if setup.web and not web_is_denied else []
        self._our_tools = [f"mcp__{mcp.SERVER}__{tool}" for tool in mcp.tool_names(setup.gate) if setup.tools]
        self._tools = [*built_in, *self._our_tools]
        # Safe mode drops a server with a process of its own. One of this type is spoken to over our own pipes.
        servers = {mcp.SERVER: {"type": "sdk", "name": mcp.SERVER}} if setup.tools else {}
        settings_file, servers_file = self.private / "settings.json", self.private / "servers.json"
        argv = [
            "claude",
            *_FLAGS,
            f"--tools={','.join(built_in)}",
            f"--allowedTools={','.join(self._tools)}",
            f"--settings={settings_file}",
            f"--mcp-config={servers_file}",
        ]
        files = {
            settings_file: json.dumps(self._settings.for_seat()),
            servers_file: json.dumps({"mcpServers": servers}),
        }

        # These two may come from a file, so they stay off the command line. The variable also overrules --effort.
        self._environment = self._settings.environment() | _VARIABLES
        if setup.argument:
            self._environment["ANTHROPIC_MODEL"] = setup.argument
        if setup.effort:
            self._environment["CLAUDE_CODE_EFFORT_LEVEL"] = setup.effort
        return Launch(argv, self._environment, files, login_file=users_folder() / ".credentials.json")

    def _check_projects_provider(self) -> None:
        for choice in provider.unfollowed_choices(self._settings):
            if not choice.overruled:
                obstacle = f"{choice.file} sets {choice.setting}, and a seat takes no provider or key from a project"
                raise self.unusable(obstacle, choice.fix)
            notice_once(self.setup, f"claude follows your own variables, and not {choice.setting} in {choice.file}.")

    async def greet(self) -> None:
        self._project = self.setup.project(self.setup.gate.excluding([EVERYTHING]))  # until its rules are known
        instructions = mcp.how_to_read(self.setup.gate) if self.setup.tools else ""
        started = await self._ask("initialize", appendSystemPrompt=instructions)
        loaded = await self._ask("get_settings")
        self._check_settings_loaded(loaded)
        if self.setup.tools:
            self._narrow_gate(loaded["effective"])
        self._confirm_effort(loaded["applied"], started["models"])
        self._confirm_model(loaded, started["account"])

    def _check_settings_loaded(self, loaded: Json) -> None:
        """One bad value makes Claude Code drop a whole file without a word, and the user's model and key with it."""
        dropped = self._settings.for_seat().keys() - loaded["effective"].keys()
        if dropped and loaded.get("errors"):
            faults = "; ".join(f"{error.get('path')}: {error.get('message')}" for error in loaded["errors"])
            raise self.unusable(f"it did not take your settings ({faults})", "claude doctor")

    def _narrow_gate(self, in_force: Json) -> None:
        """`in_force` holds an administrator's rules, which are the only ones that the program has loaded itself."""
        if any(permissions.refuses(in_force, tool) for tool in self._our_tools):
            raise self.unusable(_NO_TOOLS, _WITHOUT_TOOLS)
        gate, cwd = self.setup.gate, self.setup.cwd.resolve()
        denied = list(permissions.unreadable(in_force, cwd, cwd, gate.root))
        for file in self._settings.files:
            denied += permissions.unreadable(file.content, file.top, cwd, gate.root)
        self._project = self.setup.project(gate.excluding(denied))

    def _confirm_effort(self, applied: Json, models: list[Json]) -> None:
        wanted, effort = self.setup.effort, applied.get("effort")
        if wanted in (None, effort):
            return
        levels = dict.fromkeys(level for model in models for level in model.get("supportedEffortLevels", ()))
        if levels:
            self.check_effort(levels)
        instead = f"uses the effort {effort}" if effort else "has no effort setting"
        notice_once(self.setup, f"claude was asked for the effort {wanted}, but {applied['model']} {instead}.")

    def _confirm_model(self, loaded: Json, account: Json) -> None:
        wanted, model = self.setup.argument, loaded["applied"]["model"]
        if wanted and not provider.is_same_model(wanted, model, loaded["effective"], self._environment):
            obstacle = f"it would answer with {model} in place of {wanted}, which is retired or not allowed"
            raise self.unusable(obstacle, f"Name a model that it offers, as in --agent claude:{model}")
        billing = provider.billing(account)
        self.confirm_login(renews=billing in provider.RENEWING)
        if not billing:
            raise self.not_logged_in()
        self.report = Probe(found=True, logged_in=True, model=model, billing=billing)
        is_direct = account.get("apiProvider", "firstParty") == "firstParty"
        address = self._environment.get("ANTHROPIC_BASE_URL") if is_direct else None
        self.setup.show_model(model, at_host(billing, address))

    def _control(self, subtype: str, **fields: object) -> None:
        self.send({"type": "control_request", "request_id": subtype, "request": {"subtype": subtype, **fields}})

    async def _ask(self, subtype: str, **fields: object) -> Json:
        self._control(subtype, **fields)
        while True:
            match await self._next():
                case {"type": "control_response", "response": {"error": error}}:
                    raise failures.reported(f"claude could not start: {error}", passing=False)
                case {"type": "control_response", "response": {"response": dict(answer)}}:
                    return answer
                case {"type": "result", "is_error": True} as result:
                    raise self._failure(result, None)

    async def _next(self) -> Json:
        """The next message. One for our tools is answered first."""
        message = await self.receive()
        match message:
            case {"type": "control_request", "request": {"subtype": "mcp_message", "message": dict(call)}}:
                await self._serve(message["request_id"], call)
            case {"type": "rate_limit_event", "rate_limit_info": dict(limit)} if _bills_credits(limit):
                self.setup.purse.require_budget("is now billed to your usage credits, outside your subscription")
        return message

    async def _serve(self, request_id: str, call: Json) -> None:
        answer: Json = {"subtype": "error", "error": "The turn was interrupted."}
        try:
            response = await while_tool_runs(self.setup, partial(mcp.respond, self._project, call))
            # It wants an answer even to a notification.
            response = response or {"jsonrpc": "2.0", "id": 0, "result": {}}
            answer = {"subtype": "success", "response": {"mcp_response": response}}
        finally:
            self.send({"type": "control_response", "response": {"request_id": request_id, **answer}})

    def interrupt(self) -> None:
        self._control("interrupt")

    async def skip_turn(self) -> None:
        while (message := await self._next()).get("type") != "result":
            if message.get("subtype") == "init":  # an interruption that came before the turn began was ignored
                self.interrupt()
        self.in_turn = False
        self._newly_used(message)  # which was charged as it was interrupted

    async def turn(self, text: str, show: Show) -> Reply:
        self.send({"type": "user", "message": {"role": "user", "content": text}})
        self.in_turn = True
        retry_after, has_shown_text, is_answering = None, False, False
        requests: list[Usage] = []
        while (message := await self._next()).get("type") != "result":
            self.setup.alive()
            self._keep_to_budget(message, requests)
            match message:
                case {"subtype": "init", "tools": list(offered)}:
                    await self._check_tools(offered)
                case {"event": {"delta": {"type": "text_delta", "text": piece}}}:
                    show(piece)
                    has_shown_text = True
                case {"event": {"type": "message_start"}} if has_shown_text:
                    show("\n\n")
                    has_shown_text = False
                case {"event": {"delta": {"stop_reason": "max_tokens" | "model_context_window_exceeded"}}}:
                    # In this case and the next it would ask the model to go on, and then report only the last part.
                    raise failures.stopped_early("max_tokens")
                case {"type": "user", "isSynthetic": True} if is_answering:
                    raise SeatError("claude's reply was broken off in the middle.", passing=True)
                case {"type": "assistant", "message": {"content": list(blocks)}}:
                    for block in blocks:
                        is_answering = block.get("type") == "text"
                        if block.get("name") == _WEB_SEARCH:
                            self.setup.show_look(str(block["input"].get("query")))
                case {"subtype": "api_retry", "error_status": 429, "retry_delay_ms": delay}:
                    retry_after = delay / 1000
        self.in_turn = False
        used = [replace(self._newly_used(message), calls=len(requests))]
        self.setup.purse.count(used, self.report.model)
        if message.get("is_error") or "result" not in message:
            raise self._failure(message, retry_after)
        return Reply(message["result"], used, self.report.model)

    def _keep_to_budget(self, message: Json, requests: list[Usage]) -> None:
        """It gives the cost only at the end of a turn, so until then `requests` gathers the tokens."""
        purse = self.setup.purse
        match message.get("event"):
            case {"type": "message_start", "message": {"usage": dict(counts)}}:
                requests.append(tokens.from_anthropic(counts))
                purse.count(requests, self.report.model)
            case {"type": "message_delta", "usage": {"output_tokens": int(written)}} if requests:
                requests[-1] = replace(requests[-1], output_tokens=written)
                purse.count(requests, self.report.model)
            case {"type": "content_block_start", "content_block": {"type": "tool_use"}}:
                purse.check()

    async def _check_tools(self, offered: list[str]) -> None:
        """It lists its tools only as a turn begins, which is still before the model can call one."""
        unexpected = [tool for tool in offered if tool not in self._tools]
        if unexpected:
            await self.stop()
            obstacle = f"it offered its model tools that we had turned off ({', '.join(unexpected)})"
            raise self.unusable(obstacle, "Seat the chat API in its place: --agent anthropic:MODEL")
        if not set(self._our_tools) <= set(offered):
            await self.stop()
            raise self.unusable(_NO_TOOLS, _WITHOUT_TOOLS)

    def _newly_used(self, result: Json) -> Usage:
        """A result's totals are those of the process."""

        def total(kind: str) -> int:
            return sum(model.get(kind, 0) for model in result.get("modelUsage", {}).values())

        cached, cache_written = total("cacheReadInputTokens"), total("cacheCreationInputTokens")
        now = Usage(
            input_tokens=total("inputTokens") + cached + cache_written,
            output_tokens=total("outputTokens"),
            cost=result.get("total_cost_usd", 0.0),
            cache_read_tokens=cached,
            cache_write_tokens=cache_written,
        )
        before, self._totals = self._totals, now
        return now - before

    def _failure(self, result: Json, retry_after: float | None) -> SeatError:
        words = result.get("result") or " ".join(result.get("errors", [])) or str(result.get("subtype"))
        passing = _is_passing(result, words)
        is_refused = "OAuth" in words or result.get("api_error_status") == 401
        cloud_login = self._settings.cloud_login()
        if cloud_login and not passing:
            words = f"{words.rstrip('.')}. If your cloud login has expired, run: {cloud_login}"
        elif is_refused and not passing and self.report.billing in provider.RENEWING:
            return self.login_refused(words)
        return SeatError(words, passing=passing, retry_after=retry_after)


def _bills_credits(limit: Json) -> bool:
    """As it does, without asking, past a subscription's limit and for a model that the subscription lacks."""
    return bool(limit.get("isUsingOverage") or limit.get("overageInUse") or limit.get("rateLimitType") == "overage")


def _is_passing(result: Json, words: str) -> bool:
    if result.get("api_error") == "usage_limit_reached":  # a subscription's quota, which is a 429 too
        return False
    if result.get("api_error_status"):
        return failures.passing_status(result["api_error_status"])
    if result.get("api_error_type") in ("overloaded_error", "api_error"):  # can come in the middle of a 200
        return True
    return result.get("api_error") == "connection_failed" or "timed out" in words
