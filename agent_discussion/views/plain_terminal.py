"""Plain lines in a terminal that we may not draw on, such as an editor's, where a person can still type a line."""

import asyncio
import os
import select
import sys

from ..actions.discussion_file import DiscussionFile
from ..errors import DiscussionError
from ..format.model import MAX_MESSAGE_BYTES
from .plain import Plain, write

_LOOK_EVERY = 0.05


class PlainTerminal(Plain):
    """Reads the keyboard only while the seats wait for answers, so it never takes a human seat's line."""

    has_keyboard = True

    async def wait_for_answers(self, patience: float) -> None:
        """Until Enter. What was typed before it is added as a Note."""
        self._announce_pause(patience, "Type it here, or press Enter alone to go on.")
        while answer := await _line_within(patience):
            try:
                await asyncio.to_thread(DiscussionFile(self.store, notice=write).note, answer)
                return
            except DiscussionError as error:
                write(f"The Note was not added. {error}")


async def _line_within(seconds: float) -> str:
    """Empty if none comes. A terminal has nothing to read until a line is whole, so this can be cancelled."""
    try:
        async with asyncio.timeout(seconds):
            while not select.select([sys.stdin], [], [], 0)[0]:
                await asyncio.sleep(_LOOK_EVERY)
    except TimeoutError:
        return ""
    return os.read(sys.stdin.fileno(), MAX_MESSAGE_BYTES).decode(errors="replace").strip()
