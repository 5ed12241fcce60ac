"""A person, or a script's standard input. A message ends at an empty line."""

import asyncio
import sys
from typing import ClassVar

from ...discussion import prompts
from ...errors import SeatError
from ...format.model import MAX_MESSAGE_BYTES
from ..base import Driver, Reply, Request, Setup, Show
from ..event_loop import shared_in_run
from ..facts import Argument, Facts
from ..function import in_thread


def _guide(request: Request) -> str:
    if request.at_roundtable:
        return request.prompt  # the brief is in no message
    d = request.discussion
    return f"{prompts.backed_now(d)}\n\n{prompts.stance_lines(d)}" if d and request.round else ""


class Human(Driver):
    """Asks the terminal's editor for the message, or else reads it from standard input."""

    facts = Facts("human", argument=Argument.NOTHING)
    is_model = False
    # There is one keyboard, whatever the number of seats, and a read of it cannot be called off.
    _next_line: ClassVar[asyncio.Future[bytes] | None] = None

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._lines: list[str] = []  # they outlast a Note

    async def reply(self, request: Request, show: Show) -> Reply:
        if self.setup.ask:
            return Reply(await self.setup.ask(request))
        # At a roundtable, several seats are asked at once.
        async with shared_in_run("keyboard", asyncio.Lock):
            if guide := _guide(request):
                self.setup.notice(guide)
            self.setup.notice(f"{request.name}, it is your turn. End your message with an empty line.")
            return Reply(await self._read_message())

    async def _read_message(self) -> str:
        while (line := await self._read_line()) and (line.strip() or not self._lines):
            self._lines += [line] if line.strip() else []
        if not self._lines:
            raise SeatError("Standard input ended before the discussion did.")
        text, self._lines = "".join(self._lines), []
        return text

    @classmethod
    async def _read_line(cls) -> str:
        if cls._next_line is None or cls._next_line.get_loop() is not asyncio.get_running_loop():
            # Unbuffered, because a thread that is left waiting inside a buffer would abort Python's exit.
            stream = open(sys.stdin.fileno(), "rb", buffering=0, closefd=False)  # noqa: SIM115
            cls._next_line = in_thread(lambda: stream.readline(MAX_MESSAGE_BYTES + 1))
        line = await asyncio.shield(cls._next_line)
        cls._next_line = None
        return line.decode("utf-8-sig", "replace")


DRIVER = Human
