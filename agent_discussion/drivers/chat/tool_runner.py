"""Running the tools that a model calls on its way to one reply."""

import json
from functools import partial

from ...project.tools import Project
from ..base import Setup
from ..event_loop import while_tool_runs
from ..mcp import use_tool
from .exchange import ChatAnswer, ToolCall, ToolUse
from .server import Refusal

MAX_TOOL_CALLS = 100
"""Only for a model that goes round in circles. Money is bounded by --budget, and reading by the model's context."""
_NO_MORE_CALLS = "You can use no more tools for this message. Write it now."
_DOES_NOT_FIT = f"The result is too long for your context. {_NO_MORE_CALLS}"


class ToolRunner:
    """Outputs up to `MAX_TOOL_CALLS` calls, and keeps them in `uses` for the next request to repeat."""

    def __init__(self, project: Project, setup: Setup) -> None:
        self._project, self._setup = project, setup
        self.uses: list[ToolUse] = []
        self.calls_left = MAX_TOOL_CALLS

    async def run(self, answer: ChatAnswer) -> None:
        results = [await self._result(call) for call in answer.calls[: self.calls_left]]
        self.calls_left -= len(results)
        if not self.calls_left:
            results[-1] += f"\n\n{_NO_MORE_CALLS}"
        refused = [_NO_MORE_CALLS] * (len(answer.calls) - len(results))
        self.uses.append(ToolUse(answer, results + refused))

    def take_back_if_too_long(self, refusal: Refusal) -> bool:
        """True if the latest results had made the request too long for the model, and are now left out."""
        complaint = str(refusal).lower()
        is_too_long = refusal.status == 413 or "context" in complaint or "too long" in complaint
        if not (is_too_long and self.uses) or _DOES_NOT_FIT in self.uses[-1].results:
            return False
        answer = self.uses.pop().answer
        self.uses.append(ToolUse(answer, [_DOES_NOT_FIT] * len(answer.calls)))
        self.calls_left = 0
        return True

    async def _result(self, call: ToolCall) -> str:
        try:
            arguments = json.loads(call.arguments or "{}")
        except (ValueError, RecursionError):
            return "The arguments are not JSON."
        text, _ = await while_tool_runs(self._setup, partial(use_tool, self._project, call.name, arguments))
        return text
