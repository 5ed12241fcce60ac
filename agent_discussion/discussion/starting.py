"""What is appended to start a discussion, or to join one."""

from collections.abc import Mapping

from ..errors import InputError
from ..format import names, settings, writer
from ..format.escape import one_line, tidy
from ..format.model import Document
from ..format.names import NEXT, USER
from ..format.settings import DEFAULT_ROUNDS, LATEST_FORMAT, Settings
from ..format.stance import is_model_seat, read_stance, wording
from . import limits, rules, steering
from .snapshot import Snapshot


class Continuation(str):
    """Text that carries on from the file's last byte, with no gap."""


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
    rules.check_size(everyone)
    wanted = (settings or Settings()).merged(Settings(seats=dict(seats)))
    _check_options(d, wanted, document)
    if d.is_unstarted and (topic or d.topic):
        first_limit = max(rounds or DEFAULT_ROUNDS, limits.fair_limit(0, max(len(seats), 2)))
        first_settings = wanted.merged(Settings(limit=first_limit))
        body = _paragraph(d, background) + _round_zero(d, document)
        begun = start(d, "Discussion", topic or d.topic, list(seats), now, first_settings, body)
        if begun:
            return begun
    rules.require(d, topic)
    if d.over:
        return ""
    newcomers = everyone[len(d.participants) :]
    limit = max(rounds, d.history.limit.least) if rounds and rounds > d.round else d.limit
    text = rules.record(d, wanted) + rules.limit_setting(d, limit, room_for=len(everyone) if newcomers else None)
    text += _late_document(d, document)
    if background and tidy(background) != d.background and not _has_note(d, background):
        text += steering.written_note(
            d, background, now
        )  # the header cannot be edited, and a Note reaches everyone too
    if newcomers:
        # The list comes last: an append that is cut short must not leave a participant with no seat.
        text += writer.setting("participants", ", ".join(everyone))
    if not text:
        return ""
    return text + (_marker_on_joining(d, seats) if newcomers else rules.marker(d))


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


def _marker_on_joining(d: Snapshot, seats: Mapping[str, str]) -> str:
    """A newcomer takes NEXT. Before Round 1 it also goes before our own seats, so as to be in the first step."""
    first = d.history.by_waiting(*seats)[0]
    seat_can_wait = d.round == 0 and is_model_seat(d.settings.seat(d.turn or NEXT))
    if (d.turn == NEXT or seat_can_wait) and names.find(first, seats):
        return writer.turn(first)
    return rules.marker(d)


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
    return rules.escaped(d, USER, text, allow_fences=False) + "\n\n" if text else ""


def _round_zero(d: Snapshot, document: Document | None) -> str:
    if document is None:
        return ""
    line = f"Proposal: Keep {one_line(document.source.path)} as it is."
    announced = settings.lines(Settings(document=document.source), Settings(format=LATEST_FORMAT))
    return announced + rules.round_as_written(d, USER, "Round 0", line, document.text, tags=True)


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
    return rules.format_setting(d) + _round_zero(d, document)


def _has_note(d: Snapshot, text: str) -> bool:
    return any(d.messages[index].text == tidy(text) for index in d.note_indexes)
