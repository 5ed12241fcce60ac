"""When a discussion ends, and what a deadlock or a stop then says."""

from collections.abc import Mapping
from typing import NamedTuple

from ..format import writer
from ..format.model import Proposal
from ..format.names import fold
from . import proposals
from .limits import FIRST_FINAL_ROUND
from .snapshot import Snapshot
from .state import History

_QUOTED_CHARACTERS = 600  # 32 of these must fit in one message; the whole words stand in their Rounds


class Tally(NamedTuple):
    """How things stand after a Round, as far as the ending depends on it."""

    round: int
    limit: int
    positions: Mapping[str, Proposal | None]
    deadlock_points: str | None
    have_argued: frozenset[str]

    @classmethod
    def of(cls, h: History) -> "Tally":
        return cls(h.talk.round, h.limit.rounds, h.positions, h.talk.deadlock_points(), h.talk.have_argued)

    def agreed(self) -> Proposal | None:
        first, *others = self.positions.values() or [None]
        all_alike = bool(others) and all(other is first for other in others)
        return first if all_alike and self.round >= FIRST_FINAL_ROUND else None

    def is_deadlocked(self) -> bool:
        everyone_was_heard = all(fold(name) in self.have_argued for name in self.positions)
        was_declared = bool(self.deadlock_points) and self.round >= FIRST_FINAL_ROUND and everyone_was_heard
        return self.agreed() is None and (was_declared or self.round >= self.limit)


def is_due(d: Snapshot) -> bool:
    """Whether the turn was passed where the discussion should have ended, as by-hand writers do."""
    tally = Tally.of(d.history)
    return not d.over and (tally.agreed() is not None or tally.is_deadlocked())


def stop(d: Snapshot) -> str:
    return writer.setting("status", "closed") + writer.end("DEADLOCKED" if d.kind == "discussion" else "NO VERDICT")


def closing_remark(tally: Tally) -> str:
    """What a deadlock leaves open, for whoever reads the file itself."""
    unresolved = [_shortened(tally.deadlock_points)] if tally.deadlock_points else []
    for standing in proposals.standing(tally.positions):
        others = ", ".join(name for name in tally.positions if name not in standing.backers)
        quoted = f'"{_shortened(standing.proposal.title)}"{_which_text(standing.proposal)}'
        unresolved.append(f"{quoted} is not backed by {others or 'a second participant'}.")
    lines = [f"No agreement after Round {tally.round}.", "", "Unresolved points:"]
    lines += [f"- {point}" for point in unresolved or ["No proposal stands, so the question is still open."]]
    lines += ["", "Positions:"]
    for name, proposal in tally.positions.items():
        position = _shortened(proposal.title) + _which_text(proposal) if proposal else "undecided"
        lines.append(f"- {name}: {position}")
    return "\n".join(lines)


def _which_text(proposal: Proposal) -> str:
    return "" if proposal.text is None else f" (the text of Round {proposal.round})"


def _shortened(words: str) -> str:
    return words if len(words) <= _QUOTED_CHARACTERS else words[:_QUOTED_CHARACTERS] + "…"
