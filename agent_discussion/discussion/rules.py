"""Who may write what now. Each move takes the discussion and gives the text to append, or raises."""

from collections.abc import Mapping

from ..errors import InputError, Refused
from ..format import names, settings, writer
from ..format.entries import Setting
from ..format.escape import escape, one_line, tidy
from ..format.model import EXTERNAL, MAX_MESSAGE_BYTES, MAX_PARTICIPANTS, REOPENED_ROUNDS, Document, Message, Proposal
from ..format.names import NEXT, USER, fold, same
from ..format.settings import DEFAULT_ROUNDS, LATEST_FORMAT, MAX_ROUNDS, Settings
from ..format.stance import is_model_seat, read_question, read_stance, split_last_line, wording
from . import ending, history, limits, order, sight, steps, texts
from .ending import Tally
from .snapshot import Snapshot
from .state import History

TOO_LONG = f"A message is limited to {MAX_MESSAGE_BYTES >> 10} KiB. Shorten it, or cite a file instead."
_LINES_WATCHED = 25  # how far up the original skill's script looks for an end marker


class UnseenNote(Refused):
    """A Note came after the draft was begun. `discussion` holds it, and `notes` are the ones not seen."""

    def __init__(self, discussion: Snapshot, notes: list[Message]) -> None:
        super().__init__("A Note was added, and it binds. Read it, then post again.")
        self.discussion, self.notes = discussion, notes


class Continuation(str):
    """Text that carries on from the file's last byte, with no gap."""


# Starting and joining


def join(
    d: Snapshot,
    seats: Mapping[str, str],
    now: str,
    *,
    topic: str | None = None,
    rounds: int | None = None,
    settings: Settings | None = None,
    document: Document | None = None,
    background: str | None = None,
) -> str:
    """Start the discussion, or record whatever it lacks of these seats and settings."""
    everyone = d.history.everyone(*seats)
    _check_size(everyone)
    wanted = (settings or Settings()).merged(Settings(seats=dict(seats)))
    _check_options(d, wanted, document)
    if d.is_unstarted and (topic or d.topic):
        first_limit = max(rounds or DEFAULT_ROUNDS, limits.fair_limit(0, max(len(seats), 2)))
        first_settings = wanted.merged(Settings(limit=first_limit))
        body = _paragraph(d, background) + _round_zero(d, document)
        begun = start(d, "Discussion", topic or d.topic, list(seats), now, first_settings, body)
        if begun:
            return begun
    require(d, topic)
    if d.over:
        return ""
    newcomers = everyone[len(d.participants) :]
    limit = max(rounds, d.history.limit.least) if rounds and rounds > d.round else d.limit
    text = record(d, wanted) + _limit_setting(d, limit, room_for=len(everyone) if newcomers else None)
    text += _late_document(d, document)
    if background and tidy(background) != d.background and not _has_note(d, background):
        text += _note(d, background, now)  # the header cannot be edited, and a Note reaches everyone too
    if newcomers:
        # The list comes last: an append that is cut short must not leave a participant with no seat.
        text += writer.setting("participants", ", ".join(everyone))
    if not text:
        return ""
    return text + (_marker_on_joining(d, seats) if newcomers else marker(d))


def start(
    d: Snapshot, title: str, topic: str, everyone: list[str], now: str, first_settings: Settings, body: str = ""
) -> str:
    """The header, or the rest of it if the file is empty or holds only its beginning. Otherwise nothing."""
    present = d.file_end.unstarted_bytes
    if present is None:
        return ""
    started = (d.started or "") + now[len(d.started or "") :]
    whole = writer.header(title, topic, started, everyone)
    whole += settings.lines(Settings(format=LATEST_FORMAT).merged(first_settings), Settings())
    whole += "\n" + body + writer.turn(everyone[0] if everyone and not first_settings.asked else NEXT)
    if not present.decode("utf-8-sig", "replace").strip():
        return whole
    if not whole.encode().startswith(present):
        return ""
    return Continuation(whole.encode()[len(present) :].decode(errors="surrogateescape"))


def record(d: Snapshot, wanted: Settings) -> str:
    """The settings that `d` does not have yet."""
    return settings.lines(wanted, d.settings)


def _marker_on_joining(d: Snapshot, seats: Mapping[str, str]) -> str:
    """A newcomer takes NEXT. Before Round 1 it also goes before our own seats, so as to be in the first step."""
    first = order.by_waiting(d, *seats)[0]
    seat_can_wait = d.round == 0 and is_model_seat(d.settings.seat(d.turn or NEXT))
    if (d.turn == NEXT or seat_can_wait) and names.find(first, seats):
        return writer.turn(first)
    return marker(d)


def _check_options(d: Snapshot, wanted: Settings, document: Document | None) -> None:
    options = wanted.options or d.settings.options
    if not options:
        return
    if document or d.document:
        raise InputError("--option asks for a vote, and --document for a revised text. Give one or the other.")
    spellings = {wording(option).casefold() for option in options}
    if len(spellings) < max(2, len(options)) or "" in spellings:
        raise InputError("Give --option at least twice, each time with different words.")
    for option in options:
        stance = read_stance(f"Proposal: {option}", literally=True)
        if option != one_line(option) or stance is None or stance.text != option:
            raise InputError(f"--option {option[:80]!r} must be plain words on one line, with no emphasis around them.")


def _paragraph(d: Snapshot, text: str | None) -> str:
    return escaped(d, USER, text, allow_fences=False) + "\n\n" if text else ""


def _round_zero(d: Snapshot, document: Document | None) -> str:
    if document is None:
        return ""
    line = f"Proposal: Keep {one_line(document.source.path)} as it is."
    announced = settings.lines(Settings(document=document.source), Settings(format=LATEST_FORMAT))
    return announced + _round_as_written(d, USER, "Round 0", line, document.text, tags=True)


def _late_document(d: Snapshot, document: Document | None) -> str:
    """A document for a file that has begun: another terminal started it, or its first append was cut short."""
    if document is None and d.settings.document and d.document is None:
        raise InputError(f"The document was not stored whole. Give --document {d.settings.document.path} again.")
    if document is None or (d.document and d.document.text == document.text):
        return ""
    if d.document or d.round:
        raise InputError(
            f"This discussion began without {document.source.path} as it is now. Leave out --document to carry on "
            "with it, or name another --file to start again."
        )
    return _format_setting(d) + _round_zero(d, document)


def _has_note(d: Snapshot, text: str) -> bool:
    return any(d.messages[index].text == tidy(text) for index in d.note_indexes)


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
    _check_size(order.by_waiting(d, name))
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
    _require_active(d)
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
    upgrade = _format_setting(d) if read_question(text) else ""
    written = upgrade + writer.message(name, "Intro", escaped(d, name, text))
    return written + _limit_setting(d, h.limit.rounds) + _hand_over(h, name)


def _round(d: Snapshot, message: Message, allow_stance: bool) -> str:
    h = history.after(d.history, message)
    _check_stance(d, message, h.talk.latest[fold(message.speaker)])
    upgrade = _format_setting(d) if _needs_format_2(message) else ""
    tags = bool(upgrade) or d.settings.format >= 2
    body = _round_as_written(d, message.speaker, message.label, message.text, message.proposed_text, tags, allow_stance)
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


def _round_as_written(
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


# Steering


def note(d: Snapshot, text: str, now: str, to: str | None = None) -> str:
    require(d)
    written = _note(d, text, now)
    if d.over and to is None:
        return written + marker(d)
    _require_active(d)
    if to is None and same(d.turn, USER) and d.participants:  # someone asked the user, and this is the answer
        to = order.by_waiting(d)[0]
    # A reader raises the limit by itself. It is written down too, for by-hand writers, who only look for this setting.
    written += _limit_setting(d, d.limit, room_for=len(d.participants))
    return written + (writer.turn(_participant(d, to)) if to else marker(d))


def drop(d: Snapshot, name: str) -> str:
    """The list of participants without `name`. Reading it clears every position, and raises the limit if need be."""
    _require_active(d)
    if same(d.turn, name) and d.participants and not names.find(name, d.participants):
        return writer.turn(order.by_waiting(d)[0] if len(d.participants) > 1 else NEXT)  # it was called, and never came
    name = _participant(d, name)
    remaining = [other for other in d.participants if other != name]
    if len(remaining) < 2:
        raise Refused(f"Two participants must remain. Have another join before dropping {name}, or use `stop`.")
    listed, h = ", ".join(remaining), d.history
    for key, value in (("format", str(LATEST_FORMAT)), ("participants", listed)):
        h = history.after(h, Setting(key, value, line=0, in_header=False))
    written = _format_setting(d) + _limit_setting(d, h.limit.rounds) + writer.setting("participants", listed)
    rest_of_step = h.step.writers if h.step else ()
    return written + (writer.turn([*rest_of_step, *h.by_waiting()][0]) if same(d.turn, name) else marker(d))


def stop(d: Snapshot) -> str:
    """A roundtable can be stopped too."""
    if d.kind == "discussion":
        _require_active(d)
    elif d.over:
        raise Refused(f"The roundtable is over ({d.state}).")
    return ending.stop(d)


def reopen(d: Snapshot, text: str | None, now: str, rounds: int | None = None) -> str:
    require(d)
    if not d.over:
        raise Refused("The discussion is still going. To add to it, use `note`.")
    limit = d.round + max(rounds, len(d.participants)) if rounds else max(d.limit, d.round + REOPENED_ROUNDS)
    if text:
        limit = max(limit, limits.fair_limit(d.round, len(d.participants)))
    if limit > MAX_ROUNDS:
        raise InputError(f"A discussion is limited to {MAX_ROUNDS:,} rounds. Ask for fewer, or start a new one.")
    written = writer.setting("limit", limit) + writer.setting("status", "active")
    if text:
        written += "\n" + _note(d, text, now)
    # Empty lines push the old end marker up, to where the original skill's script no longer sees it.
    end_marker_line = d.file_end.end_marker_line or -_LINES_WATCHED
    lines_below_end = d.file_end.lines - end_marker_line + written.count("\n")
    padding = "\n" * max(0, _LINES_WATCHED - lines_below_end)
    return padding + written + writer.turn(next(iter(order.by_waiting(d)), NEXT))


def _note(d: Snapshot, text: str, now: str) -> str:
    written = writer.setting("noted", now) + writer.message(USER, "Note", escaped(d, USER, text))
    left = limits.MAX_NOTE_CHARACTERS - sum(len(d.messages[index].text) for index in d.note_indexes)
    if len(tidy(text)) > left:
        raise InputError(
            f"Every Note goes into every prompt, so together they are limited to {limits.MAX_NOTE_CHARACTERS:,} "
            f"characters, of which {max(0, left):,} are left. Shorten this one, or put its text in a --context file."
        )
    return written


# Shared by the moves


def repair(d: Snapshot) -> str:
    """What must come first in any append: the marker that an unfinished message lacks, or its voiding."""
    if not d.unfinished:
        return ""
    return (writer.setting("void", "cut short") if d.file_end.cut_short else "") + marker(d)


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


def _require_active(d: Snapshot) -> None:
    require(d)
    if d.over:
        raise Refused(f"The discussion is over ({d.state}). To carry on, use `reopen`.")


def _check_size(everyone: list[str]) -> None:
    if len(everyone) > MAX_PARTICIPANTS:
        raise InputError(f"A discussion is limited to {MAX_PARTICIPANTS} participants. Seat fewer, or drop one.")


def _participant(d: Snapshot, name: str) -> str:
    found = names.find(name, d.participants)
    if not found:
        everyone = ", ".join(d.participants) or "none"
        raise InputError(f"{name[:80]!r} is not a participant. The participants are: {everyone}.")
    return found


def _limit_setting(d: Snapshot, limit: int, *, room_for: int | None = None) -> str:
    """The line that sets this limit, raised if need be so that `room_for` participants can still agree."""
    if room_for:
        limit = max(limit, limits.fair_limit(d.round, room_for))
    return writer.setting("limit", limit) if limit != d.limit else ""


def _format_setting(d: Snapshot) -> str:
    """The line below which an older file may hold the newer syntax."""
    return writer.setting("format", LATEST_FORMAT) + "\n" if d.settings.format < LATEST_FORMAT else ""
