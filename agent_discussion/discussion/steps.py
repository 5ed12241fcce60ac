"""Who writes side by side. The history applies this at every turn marker, and a writer to find whom to hand over to."""

from ..format.model import Proposal
from ..format.names import find, fold
from ..format.stance import is_model_seat
from .state import History, Step

_ROUNDS_EACH_FOR_OPENINGS = 4


def rounds_for_openings(participants: int) -> int:
    """The lowest limit at which so many participants can spare a Round each for an opening."""
    return _ROUNDS_EACH_FOR_OPENINGS * participants


def after_round(step: Step | None, speaker: str) -> Step:
    """The step once `speaker` has posted a Round."""
    if step and (step.posted_by or find(speaker, step.writers)):
        return step.without(speaker)._replace(posted_by=(*step.posted_by, speaker))
    # Someone else spoke before any of its writers did, which makes that Round a step of its own.
    return Step(posted_by=(speaker,))


def in_force(h: History, called: str | None = None) -> Step | None:
    """The step that goes on or begins. `called` is whom the turn marker names, which a by-hand writer may choose."""
    step, everyone, someone_owes_intro = h.step, h.everyone(), bool(h.owing_intro())
    # Until Round 1, the first step is worked out again, so that it takes in whoever has joined.
    is_fixed = h.talk.round > 0 or someone_owes_intro
    if step and step.writers and is_fixed:
        return _with_first(step, called)
    if someone_owes_intro or len(everyone) < 2:
        return step
    # Openings that are being written are not thrown away because a newcomer leaves fewer Rounds for each.
    can_spare_them = h.limit.rounds >= rounds_for_openings(len(everyone)) or (step is not None and step.is_opening)
    has_openings = h.talk.round == 0 and can_spare_them and not h.settings.in_turn
    writers = h.by_waiting() if has_openings else _next_writers(h)
    called_participant = find(called, everyone) if called else None
    if called_participant and called_participant not in writers:
        writers = [called_participant]
    return _with_first(Step(tuple(writers), h.talk, has_openings), called)


def next_to_post(h: History, step: Step | None) -> tuple[str, ...]:
    """The rest of the step, as far as the limit lets it in; or else those who owe an Intro."""
    if step and step.writers:
        return step.writers[: max(1, h.limit.rounds - h.talk.round)]
    return tuple(h.owing_intro())


def _next_writers(h: History) -> list[str]:
    waiting, positions, proposal = h.by_waiting(), h.positions, _lone_proposal(h)
    not_backing = [name for name in waiting if proposal and positions[name] is not proposal]
    if not not_backing or not_backing == waiting[-1:]:  # nobody speaks twice running, not even after an Intro
        return waiting[:1]
    # Only our own seats are passed over for backing it already. Anyone else keeps their place in the order.
    in_line = waiting[: waiting.index(not_backing[-1]) + 1]
    return [name for name in in_line if name in not_backing or not is_model_seat(h.settings.seat(name))]


def _lone_proposal(h: History) -> Proposal | None:
    """What the last step backs, if it was a single Round."""
    if h.step is None or len(h.step.posted_by) != 1 or h.settings.in_turn:
        return None
    author = fold(h.step.posted_by[0])
    return h.talk.positions.get(author) if author in h.roster.present else None


def _with_first(step: Step, called: str | None) -> Step:
    first = find(called, step.writers) if called else None
    if first is None or first == step.writers[0]:
        return step
    return step._replace(writers=(first, *step.without(first).writers))
