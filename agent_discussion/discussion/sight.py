"""What a writer is shown of the discussion."""

import zlib
from typing import Any, Literal, NamedTuple

from ..format import names
from ..format.stance import is_model_seat
from . import order, proposals
from .snapshot import Snapshot
from .steps import Step


def writes_opening(d: Snapshot, name: str) -> bool:
    return d.step is not None and d.step.is_opening and names.find(name, d.step.writers) is not None


def messages_seen(d: Snapshot, name: str) -> int:
    """How far down the file `name` may look while it writes its next Round."""
    step = _step_that_limits(d, name)
    return step.messages_seen if step else len(d.messages)


def seen_by(d: Snapshot, name: str) -> Snapshot:
    """The discussion as `name` may know it while it writes its next message."""
    if d.over or d.settings.seat(name) == "human":
        return d
    if order.owes_intro(d, name):
        return _from_the_user_alone(d)
    step = _step_that_limits(d, name)
    if step is None or step.messages_seen == len(d.messages):
        return d
    return _as_it_was_at(step, d)


def _step_that_limits(d: Snapshot, name: str) -> Step | None:
    """Our seats see a step's beginning. Open agents see everything, except the others' openings before their own."""
    step, record = d.step, d.settings.seat(name)
    if d.over or step is None or record == "human" or not names.find(name, step.writers):
        return None
    return step if step.is_opening or is_model_seat(record) else None


def _from_the_user_alone(d: Snapshot) -> Snapshot:
    documents = [message for message in d.messages if message.kind == "document"] if d.document else []
    notes = [d.messages[index] for index in d.note_indexes]
    blank = _as_it_was_at(Step((), 0, 0, dict.fromkeys(d.participants)), d)
    note_indexes = tuple(range(len(documents), len(documents) + len(notes)))
    return _changed(blank, messages=(*documents, *notes), note_indexes=note_indexes, stood_before=())


def _as_it_was_at(step: Step, d: Snapshot) -> Snapshot:
    unseen = d.messages[step.messages_seen :]
    unseen_labels = {(message.speaker, message.label) for message in unseen}
    positions = {name: step.positions_seen.get(name) for name in d.participants}
    return _changed(
        d,
        messages=d.messages[: step.messages_seen],
        round=step.round_seen,
        backed_by=positions,
        positions={name: proposal.title if proposal else None for name, proposal in positions.items()},
        standing=proposals.standing(positions),
        backing={number: proposal for number, proposal in d.backing.items() if number <= step.round_seen},
        proposals={key: proposal for key, proposal in d.proposals.items() if proposal.round <= step.round_seen},
        stood_before=tuple(proposal for proposal in d.stood_before if proposal.round <= step.round_seen),
        last_spoke=_last_spoke_before(d, step.messages_seen),
        fresh_starts=tuple(index for index in d.fresh_starts if index <= step.messages_seen),
        open_questions=tuple(asked for asked in d.open_questions if (asked.speaker, asked.label) not in unseen_labels),
        deadlock_points=None,
        unfinished=(),
    )


def _last_spoke_before(d: Snapshot, count: int) -> dict[str, int]:
    found = {key: index for key, index in d.last_spoke.items() if index < count}
    for index in range(count - 1, -1, -1):
        if len(found) == len(d.last_spoke):
            break
        if d.messages[index].kind in ("intro", "round"):
            found.setdefault(names.fold(d.messages[index].speaker), index)
    return found


def _changed(d: Snapshot, **changes: Any) -> Snapshot:
    # `model_copy` would carry over the cached `plain`, which holds what is to be hidden.
    fields = {name: value for name, value in vars(d).items() if name != "plain"}
    return Snapshot.model_construct(**(fields | changes))


class Basis(NamedTuple):
    """What a draft answers. Once that has changed, the draft is not posted. It is saved with the draft, as JSON."""

    kind: Literal["intro", "opening", "round"]
    own_latest: int | None
    """The index of its writer's latest message."""
    notes: int
    reopenings: int
    has_document: bool
    digest: int
    """Tells the last message that it saw from another that an edit of the file has put in its place."""


def basis(d: Snapshot, name: str, seen: int) -> Basis:
    """The basis of a draft by `name` that saw `seen` messages."""
    kind: Literal["intro", "opening", "round"]
    if order.owes_intro(d, name):
        kind, last_seen = "intro", d.note_indexes[-1] if d.note_indexes else None
    else:
        kind, last_seen = "opening" if writes_opening(d, name) else "round", seen - 1
    last_words = d.messages[last_seen].text if last_seen is not None and last_seen < len(d.messages) else ""
    digest = zlib.crc32(f"{d.topic} {d.started} {last_words}".encode(errors="replace"))
    own_latest = d.last_spoke.get(names.fold(name))
    return Basis(kind, own_latest, len(d.note_indexes), len(d.earlier_endings), d.document is not None, digest)


def is_still_wanted(d: Snapshot, name: str, seen: int, earlier_basis: Basis) -> bool:
    """Whether a draft that was begun on `earlier_basis` may yet be posted."""
    if d.over or names.find(name, d.dropped) or basis(d, name, seen) != earlier_basis:
        return False
    # An opening is not thrown away for the Intro of someone who joined while it was being written.
    return order.owes_intro(d, name) or writes_opening(d, name) or seen >= messages_seen(d, name)


def coming_round(d: Snapshot, name: str) -> int:
    """The number that `name`'s next Round will have, if everyone before it in the step posts."""
    own = names.find(name, d.writing)
    if own is None or order.has_turn(d, name):
        return d.round + 1
    return d.round + 1 + d.writing.index(own)
