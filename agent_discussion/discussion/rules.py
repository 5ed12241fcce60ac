"""Who may post what now, and what every append has in common. The other moves are in `starting` and `steering`.

Each move takes the discussion and gives the text to append, or raises.
"""

from ..errors import InputError, Refused
from ..format import names, settings, writer
from ..format.escape import escape, one_line, tidy
from ..format.model import EXTERNAL, MAX_MESSAGE_BYTES, MAX_PARTICIPANTS, Message, Proposal
from ..format.names import NEXT, fold, same
from ..format.settings import LATEST_FORMAT, Settings
from ..format.stance import is_model_seat, read_question, read_stance, split_last_line
from . import ending, history, limits, order, sight, steps, texts
from .ending import Tally
from .snapshot import Snapshot
from .state import History

TOO_LONG = f"A message is limited to {MAX_MESSAGE_BYTES >> 10} KiB. Shorten it, or cite a file instead."


class UnseenNote(Refused):
    """A Note came after the draft was begun. `discussion` holds it, and `notes` are the ones not seen."""

    def __init__(self, discussion: Snapshot, notes: list[Message]) -> None:
        super().__init__("A Note was added, and it binds. Read it, then post again.")
        self.discussion, self.notes = discussion, notes


# Posting


def post(
    d: Snapshot,
    name: str,
    text: str,
    *,
    seen: int | None = None,
    allow_stance: bool = True,
    proposed_text: str | None = None,
    revises: int | None = None,
) -> str:
    """`name`'s Intro or Round, and the marker that follows from it. `seen` counts the messages that it has read."""
    _require_turn(d, name, seen)
    name = names.find(name, d.participants) or name
    check_size(d.history.by_waiting(name))
    if name in d.participants and ending.is_due(d):
        return close(d, name, text)
    # With a seat on record, a crash in the middle of this append is told from a by-hand writer's pause.
    seat = "" if d.settings.seat(name) is not None else record(d, Settings(seats={name: EXTERNAL})) + "\n"
    if order.owes_intro(d, name):
        if proposed_text is not None:
            raise Refused("Your first message is a neutral Intro, which carries no text. Post it without one.")
        return seat + _intro(d, name, text)
    message = as_round(d, name, text, seen, allow_stance=allow_stance, proposed_text=proposed_text, revises=revises)
    return seat + _round(d, message, allow_stance)


def as_round(
    d: Snapshot,
    name: str,
    text: str,
    seen: int | None,
    *,
    allow_stance: bool = True,
    proposed_text: str | None = None,
    revises: int | None = None,
) -> Message:
    """The next Round, as it would be read back from the file."""
    text = tidy(text)
    literally = bool(d.settings.options) or is_model_seat(d.settings.seat(name))
    stance = read_stance(split_last_line(text)[1], literally=literally) if allow_stance else None
    if proposed_text is not None and revises is None:
        revises = texts.closest_round(d, proposed_text)
    accepted = stance.round if stance and stance.kind == "accepts" else None
    return Message(
        speaker=name,
        kind="round",
        round=d.round + 1,
        label=f"Round {d.round + 1}",
        text=text,
        stance=stance,
        proposed_text=proposed_text,
        revises=revises,
        saw=_last_round_seen(d, name, seen, accepted),
        question=read_question(text),
    )


def close(d: Snapshot, name: str, last_word: str = "") -> str:
    """End a discussion whose ending `is_due`."""
    if not (ending.is_due(d) and order.has_turn(d, name)):
        raise Refused("The discussion has moved on.")
    remark = writer.message(name, "Closing", escaped(d, name, last_word)) if last_word.strip() else ""
    return remark + _ending(d, name, d.history)


def repeats(d: Snapshot, name: str, text: str, seen: int | None, proposed_text: str | None = None) -> bool:
    """Whether this is `name`'s latest message sent again, by someone who has not seen that it was posted."""
    latest = d.last_spoke.get(fold(name))
    if latest is None or (seen is not None and seen > latest):
        return False
    if latest < d.counted_from and order.has_turn(d, name):  # the positions were cleared, so it says so again
        return False
    message = d.messages[latest]
    if proposed_text is None:
        return (message.text, message.proposed_text) == (tidy(text), None)
    return (message.text.split(), message.proposed_text) == (text.split(), proposed_text)


def _require_turn(d: Snapshot, name: str, seen: int | None) -> None:
    require_active(d)
    if names.find(name, d.dropped):
        raise Refused(f"{name} was dropped from this discussion.")
    if not order.has_turn(d, name):
        whose = "someone else's turn: the last message is yours" if d.turn == NEXT else f"{d.turn}'s turn"
        raise Refused(f"It is {whose}.")
    if seen is None:  # a Note that came during this very turn may have come after the writer last looked
        latest = d.last_spoke.get(fold(name), -1)
        turns = d.history.talk.notes.items()
        missed = [index for index, turn in turns if index > latest and (turn == NEXT or same(turn, name))]
    else:
        missed = [index for index in d.note_indexes if index >= seen]
    if missed:
        raise UnseenNote(d, [d.messages[index] for index in missed])


def _last_round_seen(d: Snapshot, name: str, seen: int | None, accepted: int | None) -> int | None:
    """The value of the Round's `saw` setting. A writer has seen its own Rounds, and one that it accepts."""
    read_up_to = len(d.messages) if seen is None else max(seen, d.last_spoke.get(fold(name), -1) + 1)
    unseen = [message.round for message in d.messages[read_up_to:] if message.round]
    saw = max(min(unseen) - 1, accepted or 0) if unseen else d.round
    if saw < d.round or (saw == 0 and sight.writes_opening(d, name)):
        return saw
    return None


def _intro(d: Snapshot, name: str, text: str) -> str:
    h = history.after(d.history, Message(speaker=name, kind="intro", round=None, label="Intro", text=text))
    if name not in d.participants:
        h = h._replace(limit=h.limit.raised_to(limits.fair_limit(d.round, len(h.roster.present))))
    upgrade = format_setting(d) if read_question(text) else ""
    written = upgrade + writer.message(name, "Intro", escaped(d, name, text))
    return written + limit_setting(d, h.limit.rounds) + _hand_over(h, name)


def _round(d: Snapshot, message: Message, allow_stance: bool) -> str:
    h = history.after(d.history, message)
    _check_stance(d, message, h.talk.latest[fold(message.speaker)])
    upgrade = format_setting(d) if _needs_format_2(message) else ""
    tags = bool(upgrade) or d.settings.format >= 2
    body = round_as_written(d, message.speaker, message.label, message.text, message.proposed_text, tags, allow_stance)
    facts = {"revises": message.revises, "saw": message.saw}
    own_settings = "".join(writer.setting(key, number) for key, number in facts.items() if number is not None)
    return upgrade + body + own_settings + (_ending(d, message.speaker, h) or _hand_over(h, message.speaker))


def _needs_format_2(message: Message) -> bool:
    if message.proposed_text is not None or message.saw is not None or message.question is not None:
        return True
    # In format 1, a seat's line such as `Proposal: Nothing — keep it.` is taken for a placeholder.
    return message.stance is not None and read_stance(split_last_line(message.text)[1]) is None


def _check_stance(d: Snapshot, message: Message, proposal: Proposal | None) -> None:
    kind, options = message.stance and message.stance.kind, d.settings.options
    if options and kind == "proposal" and (proposal is None or message.proposed_text is not None):
        raise Refused(f"The Proposal line must be one of the options, with no text: {'; '.join(options)}.")
    if kind == "accepts" and message.proposed_text is not None:
        raise Refused("An acceptance takes a text as it is. To change the text, end with a Proposal line instead.")


def round_as_written(
    d: Snapshot, name: str, label: str, text: str, proposed_text: str | None, tags: bool, allow_stance: bool = True
) -> str:
    if proposed_text is None:
        return writer.message(name, label, escaped(d, name, text, allow_stance=allow_stance, tags=tags))
    if not proposed_text.strip():
        raise InputError("The proposed text is empty. Give the whole text, or leave it out.")
    check_length(text + proposed_text)
    above, below = split_last_line(text)
    if not read_stance(below, literally=True):
        above, below = text, ""
    known, allow_fences = d.known_names | {fold(name)}, not d.file_end.has_open_fence
    above, below = (
        escape(part.strip(), known, allow_fences=allow_fences, allow_stance=allow_stance, tags=True)
        for part in (above, below)
    )
    body = escape(proposed_text, known, allow_fences=allow_fences, tags=True)
    return writer.message_with_text(name, label, above, body, below)


def _hand_over(h: History, speaker: str) -> str:
    if h.settings.asked and h.owing_intro():  # answers are posted as they come
        return writer.turn(NEXT)
    coming = [*steps.next_to_post(h, steps.in_force(h)), *h.by_waiting()]
    return writer.turn(next((name for name in coming if not same(name, speaker)), NEXT))


def _ending(d: Snapshot, name: str, h: History) -> str:
    tally = Tally.of(h)
    agreed = tally.agreed()
    if agreed:
        return writer.setting("status", "agreed") + writer.end("AGREED", agreed.title)
    if tally.is_deadlocked():
        remark = writer.message(name, "Closing", escaped(d, name, ending.closing_remark(tally)))
        return remark + writer.setting("status", "deadlocked") + writer.end("DEADLOCKED")
    return ""


# Shared by all the moves


def repair(d: Snapshot) -> str:
    """What must come first in any append: the marker that an unfinished message lacks, or its voiding."""
    if not d.unfinished:
        return ""
    return (writer.setting("void", "cut short") if d.file_end.cut_short else "") + marker(d)


def record(d: Snapshot, wanted: Settings) -> str:
    """The settings that `d` does not have yet."""
    return settings.lines(wanted, d.settings)


def marker(d: Snapshot) -> str:
    """The marker that changes nothing."""
    if d.turn is not None:
        return writer.turn(names.find(d.turn, d.participants) or d.turn)
    if d.kind == "roundtable":
        return writer.end("VERDICT" if d.state == "verdict" else "NO VERDICT", d.summary)
    if d.state == "closed" and d.file_end.end_marker_line is None:
        return ending.stop(d)
    return writer.end("AGREED", d.summary) if d.state == "agreed" else writer.end("DEADLOCKED")


def escaped(
    d: Snapshot, speaker: str, text: str, *, allow_stance: bool = True, allow_fences: bool = True, tags: bool = False
) -> str:
    """A message's text as it will stand in the file."""
    text = tidy(text)
    if not text:
        raise InputError("The message is empty. Give some text.")
    check_length(text)
    allow_fences = allow_fences and not d.file_end.has_open_fence
    known = d.known_names | {fold(speaker)}
    return escape(text, known, allow_fences=allow_fences, allow_stance=allow_stance, tags=tags)


def check_length(text: str) -> None:
    if len(text) > MAX_MESSAGE_BYTES or len(text.encode(errors="replace")) > MAX_MESSAGE_BYTES:
        raise InputError(TOO_LONG)


def require(d: Snapshot, topic: str | None = None) -> None:
    """Raise unless `d` is a discussion that has started, on this topic if one is given."""
    if d.kind != "discussion":
        raise InputError("This file is a roundtable. Carry it on with `agent-discussion roundtable`.")
    if topic and not same_topic(d, topic):
        raise InputError(f"This file is about {d.topic!r}. Leave out --topic to join it, or name another --file.")
    if not d.topic:
        raise InputError("No discussion has been started in this file. Start one with --topic.")
    if d.settings.format > LATEST_FORMAT:
        raise InputError(f"This file has format {d.settings.format}, from a later version. Update agent-discussion.")


def same_topic(d: Snapshot, topic: str) -> bool:
    return fold(one_line(d.topic)).rstrip("?.") == fold(one_line(topic)).rstrip("?.")


def require_active(d: Snapshot) -> None:
    require(d)
    if d.over:
        raise Refused(f"The discussion is over ({d.state}). To carry on, use `reopen`.")


def check_size(everyone: list[str]) -> None:
    if len(everyone) > MAX_PARTICIPANTS:
        raise InputError(f"A discussion is limited to {MAX_PARTICIPANTS} participants. Seat fewer, or drop one.")


def limit_setting(d: Snapshot, limit: int, *, room_for: int | None = None) -> str:
    """The line that sets this limit, raised if need be so that `room_for` participants can still agree."""
    if room_for:
        limit = max(limit, limits.fair_limit(d.round, room_for))
    return writer.setting("limit", limit) if limit != d.limit else ""


def format_setting(d: Snapshot) -> str:
    """The line below which an older file may hold the newer syntax."""
    return writer.setting("format", LATEST_FORMAT) + "\n" if d.settings.format < LATEST_FORMAT else ""
