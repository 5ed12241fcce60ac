"""Running the tools that a model calls on its way to one reply."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

from ...project.tools import Project
from ..base import Setup
from ..mcp import use_tool
from .exchange import ChatAnswer, ToolCall, ToolUse
from .server import Refusal

MAX_TOOL_CALLS = 100
"""Only for a model that goes round in circles. Money is bounded by --budget, and reading by the model's context."""
_SECONDS_BETWEEN_SIGNS = 0.1
# The event loop's own threads are few, and seats that filled them with commands would hold up every append.
_THREADS = ThreadPoolExecutor(max_workers=64)
_NO_MORE_CALLS = "You can use no more tools for this message. Write it now."
_DOES_NOT_FIT = f"The result is too long for your context. {_NO_MORE_CALLS}"


class ToolRunner:
    """Outputs up to `MAX_TOOL_CALLS` calls, and keeps them in `uses` for the next request to repeat."""

    def __init__(self, project: Project, setup: Setup) -> None:
        self._project, self._looked_at, self._alive = project, setup.show_read, setup.alive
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
        loop = asyncio.get_running_loop()

        def looked_at(what: str) -> None:
            loop.call_soon_threadsafe(self._looked_at, what)

        running = asyncio.wrap_future(_THREADS.submit(use_tool, self._project, call.name, arguments, looked_at))
        while not running.done():  # a command may take minutes, and that is not the model's silence
            self._alive()
            await asyncio.wait([running], timeout=_SECONDS_BETWEEN_SIGNS)
        text, _ = running.result()
        return text
