"""Who writes side by side. The history applies this at every turn marker, and a writer to find whom to hand over to."""

from collections.abc import Mapping
from typing import NamedTuple

from ..format.model import Proposal
from ..format.names import find, fold, same
from ..format.settings import Settings
from ..format.stance import is_model_seat

_ROUNDS_EACH_FOR_OPENINGS = 4


class Step(NamedTuple):
    """Rounds that are written side by side. Its writers and what they see are fixed when it begins."""

    writers: tuple[str, ...]
    """Those who have yet to post, in the order in which they will."""
    messages_seen: int
    round_seen: int
    positions_seen: Mapping[str, Proposal | None]
    is_opening: bool = False
    posted_by: tuple[str, ...] = ()

    def without(self, name: str) -> "Step":
        return self._replace(writers=tuple(writer for writer in self.writers if not same(writer, name)))


class Situation(NamedTuple):
    """All that the choice of the next writers depends on."""

    positions: Mapping[str, Proposal | None]
    """Of every participant, in the order in which they joined."""
    last_spoke: Mapping[str, int]
    """By folded name."""
    messages: int
    round: int
    limit: int
    settings: Settings

    def by_waiting(self) -> list[str]:
        """The participants, the one who has waited longest first."""
        return sorted(self.positions, key=lambda name: self.last_spoke.get(fold(name), -1))

    def owing_intro(self) -> list[str]:
        return [name for name in self.positions if fold(name) not in self.last_spoke]


def rounds_for_openings(participants: int) -> int:
    """The lowest limit at which so many participants can spare a Round each for an opening."""
    return _ROUNDS_EACH_FOR_OPENINGS * participants


def after_round(step: Step | None, speaker: str) -> Step:
    """The step once `speaker` has posted a Round."""
    if step and (step.posted_by or find(speaker, step.writers)):
        return step.without(speaker)._replace(posted_by=(*step.posted_by, speaker))
    # Someone else spoke before any of its writers did, which makes that Round a step of its own.
    return Step((), 0, 0, {}, posted_by=(speaker,))


def in_force(step: Step | None, now: Situation, called: str | None = None) -> Step | None:
    """The step that goes on or begins. `called` is whom the turn marker names, which a by-hand writer may choose."""
    someone_owes_intro = bool(now.owing_intro())
    # Until Round 1, the first step is worked out again, so that it takes in whoever has joined.
    is_fixed = now.round > 0 or someone_owes_intro
    if step and step.writers and is_fixed:
        return _with_first(step, called)
    if someone_owes_intro or len(now.positions) < 2:
        return step
    # Openings that are being written are not thrown away because a newcomer leaves fewer Rounds for each.
    can_spare_them = now.limit >= rounds_for_openings(len(now.positions)) or (step is not None and step.is_opening)
    has_openings = now.round == 0 and can_spare_them and not now.settings.in_turn
    writers = now.by_waiting() if has_openings else _next_writers(step, now)
    called_participant = find(called, now.positions) if called else None
    if called_participant and called_participant not in writers:
        writers = [called_participant]
    return _with_first(Step(tuple(writers), now.messages, now.round, dict(now.positions), has_openings), called)


def next_to_post(step: Step | None, now: Situation) -> tuple[str, ...]:
    """The rest of the step, as far as the limit lets it in; or else those who owe an Intro."""
    if step and step.writers:
        return step.writers[: max(1, now.limit - now.round)]
    return tuple(now.owing_intro())


def _next_writers(finished: Step | None, now: Situation) -> list[str]:
    waiting = now.by_waiting()
    proposal = _lone_proposal(finished, now)
    not_backing = [name for name in waiting if proposal and now.positions[name] is not proposal]
    if not not_backing or not_backing == waiting[-1:]:  # nobody speaks twice running, not even after an Intro
        return waiting[:1]
    # Only our own seats are passed over for backing it already. Anyone else keeps their place in the order.
    in_line = waiting[: waiting.index(not_backing[-1]) + 1]
    return [name for name in in_line if name in not_backing or not is_model_seat(now.settings.seat(name))]


def _lone_proposal(finished: Step | None, now: Situation) -> Proposal | None:
    """What the last step backs, if it was a single Round."""
    if finished is None or len(finished.posted_by) != 1 or now.settings.in_turn:
        return None
    author = find(finished.posted_by[0], now.positions)
    return now.positions[author] if author else None


def _with_first(step: Step, called: str | None) -> Step:
    first = find(called, step.writers) if called else None
    if first is None or first == step.writers[0]:
        return step
    return step._replace(writers=(first, *step.without(first).writers))
