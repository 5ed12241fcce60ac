"""One prompt's updates, gathered into a reply."""

import asyncio
import re
import time
from dataclasses import dataclass
from typing import Any

from ...errors import SeatError
from ..base import Reply, Setup, Show
from ..failures import MAX_REPLY_CHARACTERS, is_passing, reported, stopped_early, too_long
from ..process.persistent import Json
from . import permissions
from .maker import Maker

_ACTS = ("edit", "delete", "move", "execute")
_PAUSE_SECONDS = 1


@dataclass
class Spent:
    """A session's totals at its last reply."""

    cost: float = 0
    tokens: tuple[int, int] = (0, 0)


class Turn:
    def __init__(self, maker: Maker, setup: Setup, show: Show, spent: Spent) -> None:
        self._maker, self._setup, self._show, self._spent = maker, setup, show, spent
        self._text = self._failure = ""
        self._superseded = False
        """Whether more text would begin a new message, so that `_text` was only chatter."""
        self._calls: dict[str, Json] = {}
        self._tokens: list[tuple[int, int]] = []
        self._total_cost: float | None = None
        self._last_update = time.monotonic()
        self.paused = False
        """Whether the agent fell silent in the middle of some text."""
        self.abort: asyncio.Future[SeatError] = asyncio.get_running_loop().create_future()
        """Why the agent must be stopped at once, if it must."""

    def update(self, update: Json) -> None:
        if self.abort.done():
            return
        self._setup.alive()
        before, self._last_update = self._last_update, time.monotonic()
        if self._text and update["sessionUpdate"] in ("agent_message_chunk", "agent_thought_chunk"):
            self.paused |= self._last_update - before > _PAUSE_SECONDS
        meta = update.get("_meta") or {}
        self._count(meta.get("usage"))  # qwen's, for each call to the model
        match update:
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": str(piece)}} if piece:
                self._superseded |= bool(meta.get("reset"))  # gemini starts over after a broken stream
                self._hear(piece)
            case {"sessionUpdate": "tool_call" | "tool_call_update"}:
                self._watch(self._call(update))
            case {"sessionUpdate": "usage_update", "cost": {"amount": int(cost) | float(cost), "currency": "USD"}}:
                self._total_cost = cost
            case {"sessionUpdate": "usage_update"} if self._maker.usage_ends_message:
                self._superseded = True

    def permit(self, request: Json) -> Json:
        call = self._call(request["toolCall"])
        call["refused"] = not permissions.allows(call, self._setup)
        return permissions.choose(request["options"], allowed=not call["refused"])

    def reply(self, result: Json) -> Reply:
        if self._failure:
            words = self._failure.removeprefix(self._maker.error_prefix)
            raise reported(words, passing=is_passing(words))
        if (reason := result.get("stopReason")) != "end_turn":
            raise stopped_early(str(reason))
        if not self._text.strip():
            # This is how gemini and opencode report a broken stream.
            raise SeatError("The agent ended its turn with no reply.", passing=True)
        if result.get("usage"):
            self._tokens.clear()
            self._count(result["usage"])
        return Reply(self._text, *self._new_tokens(), self._new_cost())

    def _hear(self, piece: str) -> None:
        if self._maker.notices and re.match(self._maker.notices, piece):
            self._superseded |= "Retrying" in piece
        elif self._maker.error_prefix and piece.startswith(self._maker.error_prefix):
            self._failure += piece
        else:
            # The program's report of a failure comes last, so what looked like one was the model's text.
            piece, self._failure = self._failure + piece, ""
            if self._superseded and self._text:
                self._show("\n\n")
            self._text, self._superseded = ("" if self._superseded else self._text) + piece, False
            self._show(piece)
            if len(self._text) > MAX_REPLY_CHARACTERS:
                self.abort.set_result(too_long())

    def _call(self, news: Json) -> Json:
        """All that is known of a tool call. Each message about one gives only what changed."""
        if news["toolCallId"] not in self._calls and self._text:
            self._text = ""  # it was chatter, even if no answer follows
            self._show("\n\n")
        call = self._calls.setdefault(news["toolCallId"], {})
        call |= {key: news[key] for key in ("kind", "title", "status", "locations") if news.get(key) is not None}
        return call

    def _watch(self, call: Json) -> None:
        if call.get("status") != "completed" or call.get("seen") or call.get("refused") or permissions.is_ours(call):
            return
        call["seen"] = True
        if call.get("kind") in _ACTS:
            message = f"The agent acted without asking ({call.get('title')}), so it was stopped. Seats only read."
            self.abort.set_result(reported(message, passing=False))
        elif call.get("kind") in ("read", "search", "fetch"):
            for subject in permissions.paths(call) or [call.get("title", "")]:
                self._setup.reading(subject)

    def _count(self, usage: Any) -> None:
        match usage:
            case {"inputTokens": int(read), "outputTokens": int(written)}:
                self._tokens.append((read, written))

    def _new_tokens(self) -> tuple[int | None, int | None]:
        if not self._tokens:
            return None, None
        read, written = map(sum, zip(*self._tokens, strict=True))
        before = self._spent.tokens if self._maker.running_totals else (0, 0)
        self._spent.tokens = read, written
        return read - before[0], written - before[1]

    def _new_cost(self) -> float | None:
        if self._total_cost is None:
            return None
        before, self._spent.cost = self._spent.cost, self._total_cost
        return max(self._total_cost - before, 0)
