"""A finished discussion whose subject has changed since the seats began. A Note says so, and so every view does."""

from ..discussion import result, steering
from ..discussion.review_rules import SUBJECT_CHANGED
from ..discussion.snapshot import Snapshot
from ..format.model import Discussion, Message
from ..format.names import USER
from ..format.writer import now
from ..options import Options
from ..storage import Store
from . import files, start


def note_changes(options: Options, store: Store) -> Snapshot:
    d = store.read()
    changes = start.changes_meanwhile(options, store) if files.is_finished(d) and d.messages else []
    return note(store, changes) if changes else d


def note(store: Store, changes: list[str]) -> Snapshot:
    text = _note_of(changes)
    return store.append(lambda d: steering.note(d, text, now()) if d.messages[-1].text != text else "")


def as_if_noted(d: Snapshot, options: Options, store: Store) -> Discussion:
    """For a reader, who takes a PASS to be for the present code. No Note is written, since an edit can be undone."""
    changes = start.changes_meanwhile(options, store) if d.settings.review and result.succeeded(d) else []
    if not changes:
        return d.plain
    unwritten = Message(speaker=USER, kind="note", round=None, label="Note", text=_note_of(changes))
    return d.plain.model_copy(update={"messages": (*d.messages, unwritten)})


def _note_of(changes: list[str]) -> str:
    return f"{SUBJECT_CHANGED} since the seats began: {'; '.join(changes)}. The result does not speak for that."
