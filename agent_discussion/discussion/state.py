"""Where a discussion stands, as values that are never changed. Names are folded wherever they are keys here."""

from collections.abc import Mapping
from typing import NamedTuple

from ..format.entries import Marker, Setting
from ..format.header import Header
from ..format.model import Document, Ending, LineWarning, Message, Proposal, Question, State
from ..format.names import find, fold, same
from ..format.settings import DEFAULT_ROUNDS, Settings
from . import proposals
from .log import Log
from .proposals import ProposalKey

STATUSES_OF_END_MARKERS = ("agreed", "deadlocked")
"""These only repeat what an end marker says."""
_DECISIONS = ("agreed", "verdict")


class Talk(NamedTuple):
    """What has been said, and what that backs. A writer may be shown an earlier one than the file's."""

    messages: Log[int, Message] = Log()
    round: int = 0
    last_spoke: Mapping[str, int] = {}
    """The index of each name's latest Intro or Round."""
    have_argued: frozenset[str] = frozenset()
    """Who has had a Round since the start or the last reopening."""
    notes: Log[int, str | None] = Log()
    """By each Note's index, whose turn it came in. None if it came after the end."""
    open_questions: Log[int, Question] = Log()
    proposals: Log[ProposalKey, Proposal] = Log()
    backing: Log[int, Proposal | None] = Log()
    """What accepting each Round would back."""
    latest: Mapping[str, Proposal | None] = {}
    """What each name's latest Round puts forward."""
    positions: Mapping[str, Proposal | None] = {}
    """The same, but for openings, which do not bind their authors."""
    stood_before: tuple[Proposal, ...] = ()
    """The proposals on the table when the positions were last cleared."""
    fresh_starts: Log[int, int] = Log()

    def with_backing(self, number: int, proposal: Proposal | None) -> "Talk":
        """A number that two Rounds have cannot be accepted."""
        known = self.proposals.with_item(proposals.key_of(proposal), proposal) if proposal else self.proposals
        backing = self.backing.with_item(number, None if number in self.backing else proposal)
        return self._replace(proposals=known, backing=backing)

    def started_afresh(self) -> "Talk":
        on_the_table = {id(proposal): proposal for proposal in self.latest.values() if proposal}
        stood_before = tuple(on_the_table.values()) or self.stood_before
        fresh_starts = self.fresh_starts.appended(len(self.messages))
        return self._replace(positions={}, latest={}, stood_before=stood_before, fresh_starts=fresh_starts)

    def deadlock_points(self) -> str | None:
        last = max(self.last_spoke.values(), default=-1)
        counted_from = self.fresh_starts.get(len(self.fresh_starts) - 1, 0)
        return proposals.deadlock_points(self.messages[last]) if last >= counted_from else None


class Step(NamedTuple):
    """Rounds that are written side by side. Its writers and what they see are fixed when it begins."""

    writers: tuple[str, ...] = ()
    """Those who have yet to post, in the order in which they will."""
    seen: Talk = Talk()
    is_opening: bool = False
    posted_by: tuple[str, ...] = ()

    def without(self, name: str) -> "Step":
        return self._replace(writers=tuple(writer for writer in self.writers if not same(writer, name)))


class Roster(NamedTuple):
    """Each name as it is spelled, in the order of joining."""

    present: Mapping[str, str] = {}
    dropped: Mapping[str, str] = {}

    def listing(self, present: Mapping[str, str]) -> "Roster":
        return Roster(present, {key: name for key, name in self.dropped.items() if key not in present})


class Limit(NamedTuple):
    rounds: int = DEFAULT_ROUNDS
    least: int = 0
    """The lowest limit that leaves agreement possible after the last join, drop, Note or reopening."""

    def raised_to(self, least: int) -> "Limit":
        return Limit(max(self.rounds, least), least)


class End(NamedTuple):
    """The end marker that is in force."""

    marker: Marker
    last_line: int
    """Where it was last repeated."""
    messages: int
    """How many stand before it."""
    agreed: Proposal | None = None
    unconfirmed: tuple[str, ...] = ()


class Closure(NamedTuple):
    """What ends the discussion: an end marker, a `status` setting, or both."""

    end: End | None = None
    status: Setting | None = None
    earlier: Log[int, Ending] = Log()

    @property
    def status_repeats_marker(self) -> bool:
        return self.status is not None and self.status.value.lower() in STATUSES_OF_END_MARKERS

    @property
    def state(self) -> State:
        kind = self.end.marker.kind if self.end else "turn"
        if kind == "turn":
            return "closed" if self.status else "active"
        was_stopped = self.status is not None and not self.status_repeats_marker
        return "closed" if was_stopped and kind not in _DECISIONS else kind

    @property
    def summary(self) -> str | None:
        return (self.end.marker.value or None) if self.end and self.end.marker.kind in _DECISIONS else None


class SinceMarker(NamedTuple):
    """The last marker's line, and what has come below it."""

    line: int = 0
    last_message: Message | None = None
    is_reopening: bool = False


class History(NamedTuple):
    """All that the entries so far amount to. `history.after` gives the next one."""

    header: Header = Header()
    settings: Settings = Settings.model_construct()
    document: Document | None = None
    roster: Roster = Roster()
    talk: Talk = Talk()
    limit: Limit = Limit()
    turn: str | None = None
    step: Step | None = None
    closure: Closure = Closure()
    since_marker: SinceMarker = SinceMarker()
    warnings: Log[tuple[int, str], LineWarning] = Log()
    """By line and words, so that a line which arrives in pieces is warned of once."""

    @property
    def is_over(self) -> bool:
        return self.closure.state != "active"

    @property
    def ended_after(self) -> int:
        return self.closure.end.messages if self.closure.end else len(self.talk.messages)

    @property
    def positions(self) -> dict[str, Proposal | None]:
        """Of every participant, by its name as it is spelled."""
        return {name: self.talk.positions.get(key) for key, name in self.roster.present.items()}

    def everyone(self, *joining: str) -> list[str]:
        present = self.roster.present.values()
        return [*present, *(name for name in joining if not find(name, present))]

    def by_waiting(self, *joining: str) -> list[str]:
        """The participants and anyone who is joining, the one who has waited longest first."""
        return sorted(self.everyone(*joining), key=lambda name: self.talk.last_spoke.get(fold(name), -1))

    def owing_intro(self) -> list[str]:
        return [name for key, name in self.roster.present.items() if key not in self.talk.last_spoke]
