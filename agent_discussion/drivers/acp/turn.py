"""One prompt's updates, gathered into a reply."""

import asyncio
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...errors import BudgetSpent, DiscussionError, SeatError
from ...events import Usage
from .. import tokens
from ..base import Reply, Setup, Show
from ..failures import MAX_REPLY_CHARACTERS, is_passing, reported, stopped_early, too_long
from ..mcp import Json
from . import permissions


@dataclass(frozen=True)
class Dialect:
    """How a program's updates depart from the plain protocol."""

    thinking_is_apart: bool = False
    """Whether its output tokens leave out the model's thinking."""
    tokens_are_running_total: bool = False
    our_command: str | None = None
    """The title of our `run_command`, if the program reports that as it would a shell of its own, which it lacks."""
    own_notice: re.Pattern[str] | None = None
    """Matches a piece of text that is the program's own, not the model's."""
    retry_notice: str | None = None
    """Occurs in such a notice when the model is about to start its message again."""
    error_prefix: str | None = None
    """Starts a piece of text that is the program's report of a failure."""
    usage_ends_message: bool = False
    """Whether it reports usage after each of the model's messages, the only sign of a call to a tool that it lacks."""


def broken_stream() -> SeatError:
    return SeatError("The model's stream broke in the middle of the reply.", passing=True)


def require_whole(finish_reason: str | None) -> None:
    """Raise unless the model ended its reply by itself. The reason is in OpenAI's or Google's words."""
    if not finish_reason:
        raise broken_stream()
    if finish_reason.lower() != "stop":
        raise stopped_early(finish_reason.lower())


@dataclass
class Session:
    """A session's model, and the running totals that it had reported by its last reply."""

    model: str | None = None
    tokens: Usage = field(default_factory=Usage)
    cost: float = 0.0


class Turn:
    """What a program has said and done since it was sent a prompt."""

    def __init__(self, dialect: Dialect, setup: Setup, own_folder: Path, show: Show, session: Session) -> None:
        self._session = session
        self._dialect = dialect
        self._setup = setup
        self._own_folder = own_folder
        self._show = show
        self._text = ""
        self._failure = ""
        self.requests: list[Usage] = []
        """What it has used so far, if the program says."""
        self._context_sizes: list[int] = []
        self._cost: float | None = None
        self.message_ended = False
        """Whether more text would begin a new message, so that the text so far was only chatter."""
        self.tool_calls: dict[str, Json] = {}
        self.result: Json = {}
        """The program's answer to the prompt, once it has come."""
        self.abort: asyncio.Future[DiscussionError] = asyncio.get_running_loop().create_future()
        """Why the program must be stopped at once, if it must."""

    def update(self, update: Json) -> None:
        if self.abort.done():
            return
        self._setup.alive()
        meta = update.get("_meta") or {}
        if request := tokens.from_acp(meta.get("usage")):  # qwen's, for each request
            self.requests.append(request)
        match update:
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": str(piece)}} if piece:
                if meta.get("reset"):  # gemini starts over after a broken stream
                    self.message_ended = True
                self._hear(piece)
            case {"sessionUpdate": "tool_call" | "tool_call_update"}:
                self._check(self._note_call(update))
                self._keep_to_budget()
            case {"sessionUpdate": "usage_update"}:
                self._note_usage(update)

    def _note_usage(self, update: Json) -> None:
        self.message_ended |= self._dialect.usage_ends_message
        if isinstance(update.get("used"), int):
            self._context_sizes.append(update["used"])
        match update.get("cost"):
            case {"amount": int(total) | float(total), "currency": "USD"}:
                self._cost = (self._cost or 0.0) + max(total - self._session.cost, 0)
                self._session.cost = total

    def _keep_to_budget(self) -> None:
        """A tool call leads to a further request. Most programs have by then said only how full the context is."""
        so_far = self.requests or [Usage(1, size) for size in self._context_sizes]
        self._setup.purse.count(self._with_cost(so_far), self._session.model)
        try:
            self._setup.purse.check()
        except BudgetSpent as pause:
            if not self.abort.done():
                self.abort.set_result(pause)

    def _with_cost(self, requests: list[Usage]) -> list[Usage]:
        return requests if self._cost is None else [sum(requests, Usage(cost=self._cost))]

    def permit(self, request: Json) -> Json:
        call = self._note_call(request["toolCall"])
        allowed = self._setup.tools and permissions.is_ours(call, self._setup.gate)
        call["refused"] = not allowed
        return permissions.choose(request["options"], allowed)

    def reply(self) -> Reply:
        """Raises if the turn failed, as far as the protocol tells."""
        if self._failure:
            words = self._failure.removeprefix(self._dialect.error_prefix or "")
            raise reported(words, passing=is_passing(words))
        stop_reason = self.result.get("stopReason")
        if stop_reason != "end_turn":
            raise stopped_early(str(stop_reason))

        return Reply(self._text, self._with_cost(self._used()), self._session.model)

    def _used(self) -> list[Usage]:
        whole = tokens.from_acp(self.result.get("usage"), thinking_is_apart=self._dialect.thinking_is_apart)
        if whole is None:
            return self.requests
        if self._dialect.tokens_are_running_total:
            whole, self._session.tokens = whole - self._session.tokens, whole
        return [replace(whole, calls=len(self._context_sizes) or len(self.tool_calls) + 1)]

    def _hear(self, piece: str) -> None:
        dialect = self._dialect
        if dialect.own_notice and dialect.own_notice.match(piece):
            if dialect.retry_notice and dialect.retry_notice in piece:
                self.message_ended = True
        elif dialect.error_prefix and piece.startswith(dialect.error_prefix):
            self._failure += piece
        else:
            # The program's report of a failure comes last, so what looked like one was the model's text.
            self._add_text(self._failure + piece)
            self._failure = ""

    def _add_text(self, piece: str) -> None:
        if self.message_ended:
            self._drop_chatter()
            self.message_ended = False
        self._text += piece
        self._show(piece)
        if len(self._text) > MAX_REPLY_CHARACTERS:
            self.abort.set_result(too_long())

    def _drop_chatter(self) -> None:
        if self._text:
            self._text = ""
            self._show("\n\n")

    def _note_call(self, news: Json) -> Json:
        """Returns all that is known of a tool call. Each message about one gives only what changed."""
        if news["toolCallId"] not in self.tool_calls:
            self._drop_chatter()
        call = self.tool_calls.setdefault(news["toolCallId"], {})
        for key in ("kind", "title", "status", "locations"):
            if news.get(key) is not None:
                call[key] = news[key]
        return call

    def _check(self, call: Json) -> None:
        """Stop a program whose own tool did what a seat may not, and show what else it looked at."""
        has_just_run = call.get("status") == "completed" and not call.get("checked") and not call.get("refused")
        if not has_just_run or permissions.is_ours(call, self._setup.gate):
            return
        call["checked"] = True
        title = call.get("title", "")
        if self._setup.gate.may_run and title == self._dialect.our_command:
            return
        overstep = permissions.overstep(call, self._own_folder, self._setup.web)
        if overstep:
            message = (
                f"The agent {overstep} without asking ({title}), so it was stopped. "
                "Turn that tool off in the agent's own settings, or make it ask first."
            )
            self.abort.set_result(reported(message, passing=False))
        elif call.get("kind") in permissions.LOOKING_KINDS:
            for subject in permissions.paths(call) or [title]:
                self._setup.show_read(subject)
