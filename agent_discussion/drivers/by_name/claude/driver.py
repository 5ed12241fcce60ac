"""Claude Code, through its stream of JSON lines."""

import json
import shutil
from pathlib import Path

from ....errors import SeatError
from ... import failures as trouble
from ...base import Probe, Reply, Show
from ...facts import Facts, Kind
from ...failures import passing_status
from ...process.child import Child, ask, version_of
from ...process.persistent import Json, PersistentDriver
from . import settings

_FLAGS = (
    *("--print", "--verbose", "--include-partial-messages", "--no-session-persistence"),
    *("--input-format=stream-json", "--output-format=stream-json"),
    # Without --restricted, the user's allow rules open the whole disk and the project's settings can run commands.
    *("--restricted", "--safe-mode", "--strict-mcp-config", "--disable-slash-commands", "--permission-mode=dontAsk"),
)
_VARIABLES = {
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # or any @path in a prompt is read in
    "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS": "1",  # or `git status` names hidden files to the model
    # One retry renews a login and shows us Retry-After. The default goes on for minutes.
    "CLAUDE_CODE_MAX_RETRIES": "1",
}


class Claude(PersistentDriver):
    facts = Facts(
        "claude",
        Kind.MAKER,
        program="claude",
        install="npm install -g @anthropic-ai/claude-code",
        update="claude update",
        least_version="2.1.293",
        rank=1,
    )

    @classmethod
    def probe(cls, project: Path = Path()) -> Probe:
        if not shutil.which("claude"):
            return Probe(found=False, fix="npm install -g @anthropic-ai/claude-code")
        answer = ask(["claude", "auth", "status"])
        try:
            status = json.loads(answer.stdout) if answer else {}
        except ValueError:
            status = {}
        logged_in = status.get("loggedIn")
        return Probe(
            found=True,
            version=version_of("claude"),
            logged_in=logged_in,
            model=settings.default_model(),
            billing=_billing(status) if logged_in else None,
            fix="claude auth login" if logged_in is False else None,
        )

    @classmethod
    def skills_folder(cls, *, user: bool) -> Path:
        top = settings.users_folder() if user else Path.cwd() / ".claude"
        return top / "skills"

    async def launch(self) -> Child:
        setup = self.setup
        self._spent = (0, 0, 0.0)
        file = self.private / "settings.json"
        file.write_text(json.dumps(settings.for_seat(setup)))
        tools = ["Read", "Grep", "Glob"] * setup.tools + ["WebSearch"] * setup.web
        # The model's name may come from a file, so it stays off the command line.
        model = {"ANTHROPIC_MODEL": setup.argument} if setup.argument else {}
        return await Child.start(
            ["claude", *_FLAGS, f"--settings={file}", f"--tools={','.join(tools)}"],
            setup.cwd if setup.tools else self.empty,
            settings.environment() | _VARIABLES | model,
        )

    async def greet(self) -> None:
        """One bad value makes Claude Code drop a whole settings file without a word, and our rules with it."""
        self._control("get_settings")
        while (message := await self.receive()).get("type") != "control_response":
            if message.get("type") == "result" and message.get("is_error"):
                raise _failure(message, None)
        answer = message["response"].get("response", {})
        in_force = answer.get("effective", {}).get("permissions", {}).get("deny", [])
        if not set(settings.hiding_rules(self.setup.gate.patterns)) <= set(in_force):
            faults = "".join(f" {error.get('path')}: {error.get('message')}." for error in answer.get("errors", []))
            raise SeatError(
                f"claude did not take the rules that keep secrets from it.{faults} "
                "Run `claude doctor` to check your settings, or `claude update`."
            )

    def _control(self, subtype: str) -> None:
        self.send({"type": "control_request", "request_id": subtype, "request": {"subtype": subtype}})

    def interrupt(self) -> None:
        self._control("interrupt")

    async def skip_turn(self) -> None:
        while (message := await self.receive()).get("type") != "result":
            if message.get("subtype") == "init":  # an interruption that came before the turn began was ignored
                self.interrupt()
        self.in_turn = False

    async def turn(self, text: str, show: Show) -> Reply:
        # With commands turned off, a leading slash is still answered by the program and not by the model.
        text = f"Message:\n{text}" if text.lstrip().startswith("/") else text
        self.send({"type": "user", "message": {"role": "user", "content": text}})
        self.in_turn = True
        retry_after, shown, answering = None, False, False
        while (message := await self.receive()).get("type") != "result":
            self.setup.alive()
            match message:
                case {"event": {"delta": {"type": "text_delta", "text": piece}}}:
                    show(piece)
                    shown = True
                case {"event": {"type": "message_start"}} if shown:
                    show("\n\n")
                    shown = False
                case {"event": {"delta": {"stop_reason": "max_tokens" | "model_context_window_exceeded"}}}:
                    # In this case and the next it would ask the model to go on, and then report only the last part.
                    raise trouble.stopped_early("max_tokens")
                case {"type": "user", "isSynthetic": True} if answering:
                    raise SeatError("claude's reply was broken off in the middle.", passing=True)
                case {"type": "assistant", "message": {"content": list(blocks)}}:
                    for block in blocks:
                        answering = block.get("type") == "text"
                        if block.get("type") == "tool_use":
                            self.report(block["input"], "file_path", "pattern", "query")
                case {"subtype": "api_retry", "error_status": 429, "retry_delay_ms": delay}:
                    retry_after = delay / 1000
        self.in_turn = False
        if message.get("is_error") or "result" not in message:
            raise _failure(message, retry_after)
        return Reply(message["result"], *self._usage(message))

    def _usage(self, result: Json) -> tuple[int, int, float]:
        """The totals are those of the process, so an interrupted turn is counted with the next reply."""
        models = result.get("modelUsage", {}).values()
        inputs = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
        read = sum(model.get(kind, 0) for model in models for kind in inputs)
        written = sum(model.get("outputTokens", 0) for model in models)
        cost = result.get("total_cost_usd", 0.0)
        before, self._spent = self._spent, (read, written, cost)
        return read - before[0], written - before[1], cost - before[2]


def _failure(result: Json, retry_after: float | None) -> SeatError:
    words = result.get("result") or " ".join(result.get("errors", [])) or str(result.get("subtype"))
    status, kind = result.get("api_error_status"), result.get("api_error")
    if kind == "usage_limit_reached":  # a subscription's quota, which is a 429 too
        return SeatError(words)
    overloaded = result.get("api_error_type") in ("overloaded_error", "api_error")  # can come in the middle of a 200
    passing = passing_status(status) if status else overloaded or kind == "connection_failed" or "timed out" in words
    return SeatError(words, passing=passing, retry_after=retry_after)


def _billing(status: Json) -> str:
    if (provider := status.get("apiProvider", "firstParty")) != "firstParty":
        return f"your {provider} account"
    if source := status.get("apiKeySource"):
        return f"the key in {source}" if source.isupper() else f"an API key ({source})"
    if settings.environment().get("ANTHROPIC_AUTH_TOKEN"):
        return "the key in ANTHROPIC_AUTH_TOKEN"
    return "your Claude subscription"
