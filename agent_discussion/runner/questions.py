"""Holds a run's seats back while the user answers the questions of the Intros. The pause is not in the file."""

import asyncio

from ..discussion import order
from ..discussion.snapshot import Snapshot
from .live_file import LiveFile
from .shared import Shared

PATIENCE_IN_A_TERMINAL = 300.0
_GO_ON = "go-on"
_POLL_SECONDS = 0.2


class Pause:
    """It ends at a Note, at a Round by another process, at Enter in any terminal, or when patience runs out."""

    def __init__(self, file: LiveFile, shared: Shared) -> None:
        self._file, self._options = file, shared.options
        by_default = PATIENCE_IN_A_TERMINAL if shared.options.has_keyboard else 0.0
        self._patience = by_default if shared.options.patience is None else shared.options.patience
        self._is_over = not self._patience

    def holds_back(self, d: Snapshot) -> bool:
        return not self._is_over and order.intros_ask_the_user(d)

    async def await_answers(self) -> None:
        while not (self._is_over or self._file.discussion.round):
            if self.holds_back(self._file.discussion):
                await self._wait_for_the_user()
            else:
                await self._file.wait()

    async def _wait_for_the_user(self) -> None:
        file, wait = self._file, self._options.wait_for_answers or asyncio.sleep
        # Going on without an answer is told to the other terminals beside the file, or they would keep us waiting.
        asked = repr((file.discussion.started, file.discussion.open_questions)).encode(errors="replace")
        waiting = asyncio.ensure_future(wait(self._patience))
        try:
            while not waiting.done() and file.store.sidecar.load(_GO_ON) != asked:
                await file.wait(_POLL_SECONDS, unless_done=waiting)
                if not self.holds_back(file.discussion):
                    return
            if waiting.done():
                waiting.result()
                file.store.sidecar.save(_GO_ON, asked)
        finally:
            waiting.cancel()
        self._is_over = True
        file.wake()
