"""What the user appends: a Note, a drop, a stop or a reopening."""

from ..errors import InputError, Refused
from ..format import names, writer
from ..format.entries import Setting
from ..format.escape import tidy
from ..format.model import REOPENED_ROUNDS
from ..format.names import NEXT, USER, same
from ..format.settings import LATEST_FORMAT, MAX_ROUNDS
from . import ending, history, limits, rules
from .snapshot import Snapshot

_LINES_WATCHED = 25  # how far up the original skill's script looks for an end marker


def note(d: Snapshot, text: str, now: str, to: str | None = None) -> str:
    rules.require(d)
    written = written_note(d, text, now)
    if d.over and to is None:
        return written + rules.marker(d)
    rules.require_active(d)
    if to is None and same(d.turn, USER) and d.participants:  # someone asked the user, and this is the answer
        to = d.history.by_waiting()[0]
    # A reader raises the limit by itself. It is written down too, for by-hand writers, who only look for this setting.
    written += rules.limit_setting(d, d.limit, room_for=len(d.participants))
    return written + (writer.turn(_participant(d, to)) if to else rules.marker(d))


def drop(d: Snapshot, name: str) -> str:
    """The list of participants without `name`. Reading it clears every position, and raises the limit if need be."""
    rules.require_active(d)
    if same(d.turn, name) and d.participants and not names.find(name, d.participants):
        # It was called, and never came.
        return writer.turn(d.history.by_waiting()[0] if len(d.participants) > 1 else NEXT)
    name = _participant(d, name)
    remaining = [other for other in d.participants if other != name]
    if len(remaining) < 2:
        raise Refused(f"Two participants must remain. Have another join before dropping {name}, or use `stop`.")
    listed, h = ", ".join(remaining), d.history
    for key, value in (("format", str(LATEST_FORMAT)), ("participants", listed)):
        h = history.after(h, Setting(key, value, line=0, in_header=False))
    written = rules.format_setting(d) + rules.limit_setting(d, h.limit.rounds) + writer.setting("participants", listed)
    rest_of_step = h.step.writers if h.step else ()
    return written + (writer.turn([*rest_of_step, *h.by_waiting()][0]) if same(d.turn, name) else rules.marker(d))


def stop(d: Snapshot) -> str:
    """A roundtable can be stopped too."""
    if d.kind == "discussion":
        rules.require_active(d)
    elif d.over:
        raise Refused(f"The roundtable is over ({d.state}).")
    return ending.stop(d)


def reopen(d: Snapshot, text: str | None, now: str, rounds: int | None = None) -> str:
    rules.require(d)
    if not d.over:
        raise Refused("The discussion is still going. To add to it, use `note`.")
    limit = d.round + max(rounds, len(d.participants)) if rounds else max(d.limit, d.round + REOPENED_ROUNDS)
    if text:
        limit = max(limit, limits.fair_limit(d.round, len(d.participants)))
    if limit > MAX_ROUNDS:
        raise InputError(f"A discussion is limited to {MAX_ROUNDS:,} rounds. Ask for fewer, or start a new one.")
    written = writer.setting("limit", limit) + writer.setting("status", "active")
    if text:
        written += "\n" + written_note(d, text, now)
    # Empty lines push the old end marker up, to where the original skill's script no longer sees it.
    end_marker_line = d.file_end.end_marker_line or -_LINES_WATCHED
    lines_below_end = d.file_end.lines - end_marker_line + written.count("\n")
    padding = "\n" * max(0, _LINES_WATCHED - lines_below_end)
    return padding + written + writer.turn(next(iter(d.history.by_waiting()), NEXT))


def written_note(d: Snapshot, text: str, now: str) -> str:
    written = writer.setting("noted", now) + writer.message(USER, "Note", rules.escaped(d, USER, text))
    left = limits.MAX_NOTE_CHARACTERS - sum(len(d.messages[index].text) for index in d.note_indexes)
    if len(tidy(text)) > left:
        raise InputError(
            f"Every Note goes into every prompt, so together they are limited to {limits.MAX_NOTE_CHARACTERS:,} "
            f"characters, of which {max(0, left):,} are left. Shorten this one, or put its text in a --context file."
        )
    return written


def _participant(d: Snapshot, name: str) -> str:
    found = names.find(name, d.participants)
    if not found:
        everyone = ", ".join(d.participants) or "none"
        raise InputError(f"{name[:80]!r} is not a participant. The participants are: {everyone}.")
    return found
