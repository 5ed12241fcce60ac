"""What a writer is shown of the discussion."""

import zlib
from typing import Literal, NamedTuple

from ..format import names
from ..format.model import Message
from ..format.stance import is_model_seat
from . import order
from .log import Log
from .snapshot import Snapshot
from .state import Step, Talk


def writes_opening(d: Snapshot, name: str) -> bool:
    return d.step is not None and d.step.is_opening and names.find(name, d.step.writers) is not None


def messages_seen(d: Snapshot, name: str) -> int:
    """How far down the file `name` may look while it writes its next Round."""
    step = _step_that_limits(d, name)
    return len(step.seen.messages) if step else len(d.messages)


def seen_by(d: Snapshot, name: str) -> Snapshot:
    """The discussion as `name` may know it while it writes its next message."""
    if d.over or d.settings.seat(name) == "human":
        return d
    if order.owes_intro(d, name):
        return _knowing_only(_from_the_user_alone(d), d)
    step = _step_that_limits(d, name)
    if step is None or len(step.seen.messages) == len(d.messages):
        return d
    return _knowing_only(step.seen, d)


def _step_that_limits(d: Snapshot, name: str) -> Step | None:
    """Our seats see a step's beginning. Open agents see everything, except the others' openings before their own."""
    step, record = d.step, d.settings.seat(name)
    if d.over or step is None or record == "human" or not names.find(name, step.writers):
        return None
    return step if step.is_opening or is_model_seat(record) else None


def _from_the_user_alone(d: Snapshot) -> Talk:
    messages: Log[int, Message] = Log()
    notes: Log[int, str | None] = Log()
    for message in d.messages:
        if message.kind == "document" and d.document:
            messages = messages.appended(message)
    for index in d.note_indexes:
        notes, messages = notes.with_item(len(messages), None), messages.appended(d.messages[index])
    return Talk(messages=messages, notes=notes)


def _knowing_only(talk: Talk, d: Snapshot) -> Snapshot:
    """`d` with less of the talk. Its settings, its document and who is to write are no secret."""
    if d.document and 0 not in talk.backing:
        talk = talk.with_backing(0, d.backing[0])
    seen = Snapshot.of(d.history._replace(talk=talk), d.file_end, d.known_names, unfinished=())
    return seen.model_copy(update={"writing": d.writing})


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
    digest = zlib.crc32(f"{d.topic} {d.started} {d.settings.fingerprints} {last_words}".encode(errors="replace"))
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
