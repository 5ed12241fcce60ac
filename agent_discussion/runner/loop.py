"""What each seat does until the discussion ends: wait, draft, post."""

import asyncio
import contextlib
import json
from collections.abc import Coroutine, Sequence
from typing import Any

from ..discussion import ending, order, rules, sight, starting
from ..discussion.read_back import Draft
from ..discussion.snapshot import Snapshot
from ..drivers.base import Driver
from ..errors import DiscussionError, InputError, Refused
from ..format import names
from ..format.writer import now
from ..storage.file import Decide
from .drafting import AcceptsUnseenRound, Drafter
from .live_file import LiveFile, together
from .questions import Pause
from .seats import Seat
from .shared import Shared


class SeatGroup:
    """The seats of one run. When one fails, the others finish and save the drafts that are being paid for."""

    def __init__(self, seats: Sequence[Seat], shared: Shared) -> None:
        """Makes each driver, so that a bad one is refused before anything is written."""
        self._shared = shared
        self._loops = [SeatLoop(seat, shared) for seat in seats]
        has_document = shared.access.subject.document or shared.store.read().document
        for loop in self._loops:
            if has_document and not loop.driver.handles_texts:
                raise InputError(f"{loop.name}'s model is too small to revise a document. Seat another model.")
            if shared.options.question and not loop.driver.handles_texts:
                raise InputError(f"{loop.name}'s model is too small to answer alone. Ask another, or use --topic.")
        self._failure: DiscussionError | None = None

    async def take_part(self, file: LiveFile) -> None:
        """Until the discussion is over, or all of them are dropped. `file` must be followed meanwhile."""
        pause = Pause(file, self._shared)
        await together([self._take_part(loop, file, pause) for loop in self._loops], [pause.await_answers()])
        if self._failure:
            raise self._failure

    async def _take_part(self, loop: "SeatLoop", file: LiveFile, pause: Pause) -> None:
        try:
            await loop.take_part(file, pause)
        except DiscussionError as failure:
            if file.discussion.settings.asked:  # the others' answers do not wait for this one
                self._failure = self._failure or failure
                return
            drafting = [other.name for other in self._loops if other.is_paying_for_a_draft]
            if drafting and not self._failure:
                self._shared.notice(
                    f"{failure} The run stops once {', '.join(drafting)} can save what is being written."
                )
            self._failure = self._failure or failure
            for other in self._loops:
                other.must_stop = True
            self._shared.budget.stop_waiting()
            file.wake()


class SeatLoop:
    """One seat. All that it does next is worked out from the file and its saved draft."""

    def __init__(self, seat: Seat, shared: Shared) -> None:
        self.name = seat.name
        self.must_stop = False
        """Set when another seat has failed. This one then starts no further call."""
        self.is_paying_for_a_draft = False
        self._seat, self._shared = seat, shared
        self._drafter = Drafter(seat, shared)
        self._saved_as = f"draft-{names.fold(seat.name)}.json"
        # A posted draft is kept too, in case a by-hand writer's rewrite of the file wipes it out.
        self._draft: Draft | None = None
        self._owed_in_turn: sight.Basis | None = None
        """The basis of a draft that accepted a Round which it was not shown."""

    @property
    def driver(self) -> Driver:
        return self._drafter.speaker.driver

    async def take_part(self, file: LiveFile, pause: Pause) -> None:
        self._file, self._pause = file, pause
        with contextlib.suppress(ValueError, TypeError):
            basis, *rest = json.loads(file.store.sidecar.load(self._saved_as) or b"")
            self._draft = Draft(sight.Basis(*basis), *rest)
        while not await self._attend():
            self._drafter = Drafter(self._seat, self._shared)
        if not self.must_stop:
            file.store.sidecar.discard(self._saved_as)

    async def _attend(self) -> bool:
        """True once it is time to leave. False if the driver must start again, because it may now read less."""
        access = self._shared.access
        async with self.driver as driver:
            while True:
                d = self._file.discussion
                delay = order.delay(d, self.name, self._file.store.quiet_for())
                if d.settings.asked and not order.owes_intro(d, self.name):
                    return True
                is_leaving = d.over or names.find(self.name, d.dropped)
                if (is_leaving and delay == 0) or (self.must_stop and not (delay == 0 and self._is_ready(d))):
                    return True
                access.follow(d.settings)
                if driver.setup.gate != access.gate or (driver.setup.tools and not access.tools):
                    return False
                await (self._file.wait(delay) if is_leaving else self._act(d, delay))

    async def _act(self, d: Snapshot, delay: float | None) -> None:
        name, has_turn, draft = self.name, delay == 0, self._wanted_draft(d)
        if not names.find(name, d.participants):  # a rewrite of the file lost our joining
            await self._append(lambda d: starting.join(d, {name: self._seat.record}, now()))
        elif has_turn and d.unfinished:
            await self._append(lambda d: "")  # every append repairs the file first
        elif has_turn and ending.is_due(d):
            await self._append(lambda d: rules.close(d, name))
        elif draft and not self._drafter.is_ready(draft, d):
            await self._while_wanted(self._drafter.read_back(draft, d), d, draft.seen)
        elif draft and has_turn:
            await self._append(self._post)
        elif not draft and self._may_draft(d, has_turn):
            seen = len(d.messages) if self._writes_in_turn(d) else sight.messages_seen(d, name)
            await self._while_wanted(self._drafter.write(d, seen), d, seen)
        else:
            await self._file.wait(delay or None)

    def _wanted_draft(self, d: Snapshot) -> Draft | None:
        draft = self._draft
        return draft if draft and sight.is_still_wanted(d, self.name, draft.seen, draft.basis) else None

    def _is_ready(self, d: Snapshot) -> bool:
        draft = self._wanted_draft(d)
        return draft is not None and self._drafter.is_ready(draft, d)

    def _writes_in_turn(self, d: Snapshot) -> bool:
        return self._owed_in_turn is not None and self._owed_in_turn == self._basis_in_step(d)

    def _basis_in_step(self, d: Snapshot) -> sight.Basis:
        return sight.basis(d, self.name, sight.messages_seen(d, self.name))

    def _may_draft(self, d: Snapshot, has_turn: bool) -> bool:
        if self._pause.holds_back(d):
            return False
        if has_turn:
            return True
        if not self.driver.is_model or self._writes_in_turn(d) or ending.is_due(d):
            return False
        # A seat whose own turn is delayed is waiting for someone else to write, so its draft would be thrown away.
        writes_in_this_step = (
            names.find(self.name, d.writing) and not order.has_turn(d, self.name) and d.turn != names.NEXT
        )
        return order.owes_intro(d, self.name) or bool(writes_in_this_step)

    def _post(self, d: Snapshot) -> str:
        draft = self._wanted_draft(d)
        if draft is None or not self._drafter.is_ready(draft, d):
            raise Refused("The file has moved on.")
        return rules.post(
            d,
            self.name,
            draft.message,
            seen=len(d.messages) if order.owes_intro(d, self.name) else draft.seen,
            allow_stance=draft.allow_stance,
            proposed_text=draft.proposed_text,
            revises=draft.revises,
        )

    async def _append(self, decide: Decide) -> None:
        before = self._file.discussion
        try:
            await self._file.append(decide)
        except Refused:
            if self._file.discussion is before:  # nothing has changed, so it would be refused for ever
                raise

    async def _while_wanted(self, call: Coroutine[Any, Any, Draft], d: Snapshot, seen: int) -> None:
        """Make the call and save its draft, unless a Note or the end makes it useless first."""
        basis, basis_in_step = sight.basis(d, self.name, seen), self._basis_in_step(d)
        is_model = self.is_paying_for_a_draft = self.driver.is_model
        calling = asyncio.create_task(call)
        try:
            while not calling.done() and sight.is_still_wanted(self._file.discussion, self.name, seen, basis):
                if self.must_stop and not is_model:
                    break
                await self._file.wait(unless_done=calling)
        finally:
            self.is_paying_for_a_draft = False
            if calling.cancel():
                await asyncio.wait([calling])
        if calling.cancelled():
            return
        try:
            self._draft = calling.result()
        except AcceptsUnseenRound:
            self._draft, self._owed_in_turn = None, basis_in_step
        else:
            self._file.store.sidecar.save(self._saved_as, json.dumps(self._draft).encode())
