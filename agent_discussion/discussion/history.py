"""What each entry of the file changes. The parser reads with `after`, and a writer looks ahead with it."""

from collections.abc import Sequence

from ..format import names, settings
from ..format.entries import Entry, Marker, Setting
from ..format.header import Header
from ..format.model import REOPENED_ROUNDS, Document, Ending, LineWarning, Message, Proposal, Question
from ..format.names import NEXT, USER, fold
from ..format.settings import MAX_ROUNDS, DocumentSource
from ..format.stance import wording
from . import limits, proposals, steps
from .log import Log
from .state import STATUSES_OF_END_MARKERS, Closure, End, History, Limit, Roster, SinceMarker


def after(h: History, entry: Entry) -> History:
    """The history once `entry` counts."""
    match entry:
        case Message():
            return _after_message(h, entry)
        case Marker():
            h = _after_turn(h, entry) if entry.kind == "turn" else _after_end(h, entry)
            return h._replace(since_marker=SinceMarker(entry.line))
        case Setting():
            return _after_setting(h, entry)
        case Header():
            return _after_participants(h._replace(header=entry), entry.participants, 1)
        case LineWarning():
            return _warned(h, entry.line, entry.message)


def _warned(h: History, line: int, words: str) -> History:
    return h._replace(warnings=h.warnings.with_item((line, words), LineWarning(line=line, message=words)))


# Messages


def _after_message(h: History, message: Message) -> History:
    h = _turn_checked(h, message)
    if message.kind in ("intro", "round"):
        h = _after_speech(h, message)
    elif message.kind == "note":
        h = _after_note(h)
    elif message.kind == "document":
        h = _after_document(h, message)
    talk = h.talk._replace(messages=h.talk.messages.appended(message))
    if message.question:
        question = Question(speaker=message.speaker, label=message.label, text=message.question)
        talk = talk._replace(open_questions=talk.open_questions.appended(question))
    return h._replace(talk=talk, since_marker=h.since_marker._replace(last_message=message))


def _turn_checked(h: History, message: Message) -> History:
    previous = h.since_marker.last_message
    if previous and previous.kind in ("intro", "round") and message.kind != "remark":
        return _warned(h, message.line, "No marker stands between this message and the one before.")
    if message.kind in ("intro", "round") and h.turn not in (None, NEXT) and not names.same(h.turn, message.speaker):
        return _warned(h, message.line, f"{message.speaker} spoke on {h.turn}'s turn.")
    return h


def _after_speech(h: History, message: Message) -> History:
    """An Intro or a Round makes its speaker a participant."""
    key = fold(message.speaker)
    h = h._replace(roster=h.roster.listing({**h.roster.present, key: message.speaker}))
    if message.round is not None:
        h = _after_round(h, message, message.round)
    return h._replace(talk=h.talk._replace(last_spoke={**h.talk.last_spoke, key: len(h.talk.messages)}))


def _after_round(h: History, message: Message, number: int) -> History:
    key, highest = fold(message.speaker), max(h.talk.round, number)
    if h.closure.end or (h.closure.status and not h.closure.status.in_header):
        h = _reopened(h, by_hand=True)
        rounds = max(h.limit.rounds, min(highest + REOPENED_ROUNDS, MAX_ROUNDS))
        h = h._replace(limit=h.limit._replace(rounds=rounds))
    if key not in h.talk.last_spoke:
        h = _warned(h, message.line, f"{message.speaker} gave no Intro.")
    if number != h.talk.round + 1:
        h = _warned(h, message.line, f"This is numbered Round {number}, where Round {h.talk.round + 1} was due.")
    if number > h.limit.rounds:
        h = _warned(h, message.line, f"Round {number} is past the limit of {h.limit.rounds}.")
    h, proposal = _put_forward(h, message, number)
    position = proposal if proposals.binds_its_author(message, h.settings.options) else None
    talk = h.talk._replace(
        round=highest,
        latest={**h.talk.latest, key: proposal},
        positions={**h.talk.positions, key: position},
        have_argued=h.talk.have_argued | {key},
    )
    return h._replace(talk=talk, step=steps.after_round(h.step, message.speaker))


def _put_forward(h: History, message: Message, number: int) -> tuple[History, Proposal | None]:
    proposal = proposals.put_forward(message, h.talk.proposals, h.talk.backing, h.settings.options)
    stance = message.stance.kind if message.stance else None
    if proposal is None and stance == "accepts":
        reason = "it adds a condition or a text, or its Round backs nothing"
        h = _warned(h, message.line, f"This acceptance backs nothing: {reason}.")
    elif proposal is None and stance == "proposal":
        h = _warned(h, message.line, "This proposal backs nothing, because it is not one of the options.")
    return h._replace(talk=h.talk.with_backing(number, proposal)), proposal


def _after_note(h: History) -> History:
    notes = h.talk.notes.with_item(len(h.talk.messages), None if h.is_over else h.turn or NEXT)
    h = h._replace(talk=h.talk._replace(notes=notes, open_questions=Log()))
    if h.is_over and not h.since_marker.is_reopening:
        return h
    limit = h.limit.raised_to(limits.fair_limit(h.talk.round, len(h.roster.present)))
    return h._replace(talk=h.talk.started_afresh(), step=None, limit=limit)


def _after_document(h: History, message: Message) -> History:
    if h.document or h.talk.round or message.proposed_text is None:
        return _warned(h, message.line, "Round 0 needs a text, and counts only once, before Round 1.")
    source = h.settings.document or DocumentSource(path="document.md")
    h, _ = _put_forward(h, message, 0)
    return h._replace(document=Document(source=source, text=message.proposed_text))


# Markers


def _after_turn(h: History, marker: Marker) -> History:
    if h.closure.end and h.since_marker.is_reopening:
        h = _reopened(h)
    elif h.closure.end:
        h = _warned(h, marker.line, "A turn marker after the end changes nothing.")
    return h._replace(turn=marker.value, step=steps.in_force(h, marker.value))


def _after_end(h: History, marker: Marker) -> History:
    end = End(marker, marker.line, len(h.talk.messages))
    if h.closure.end:
        end = h.closure.end._replace(last_line=marker.line)
    elif marker.kind == "agreed":
        agreed = _proposal_meant_by(h, marker.value)
        end = end._replace(agreed=agreed, unconfirmed=_not_backing(h, agreed))
    return h._replace(closure=h.closure._replace(end=end))


def _proposal_meant_by(h: History, summary: str) -> Proposal | None:
    """None if the line fits several texts, unless everyone backs the same one of them."""
    meant = wording(summary)
    fitting = [proposal for (line, _), proposal in h.talk.proposals.as_dict().items() if line == meant]
    for proposal in fitting:
        if all(position is proposal for position in h.positions.values()):
            return proposal
    return fitting[0] if len(fitting) == 1 else None


def _not_backing(h: History, agreed: Proposal | None) -> tuple[str, ...]:
    """The marker's author is taken to agree, and so is the speaker before, if that one took no stance."""
    author = _author_of_marker(h)
    others_latest = [index for key, index in h.talk.last_spoke.items() if not names.same(author, key)]
    previous = h.talk.messages[max(others_latest)] if others_latest else None
    assenting = [author] if author else []
    if previous and previous.kind == "round" and previous.stance is None:
        assenting.append(previous.speaker)
    assenting += [name for name, position in h.positions.items() if agreed and position is agreed]
    return tuple(name for name in h.everyone() if not names.find(name, assenting))


def _author_of_marker(h: History) -> str | None:
    if h.since_marker.last_message:
        return h.since_marker.last_message.speaker
    # A marker with no message is taken to be the turn holder's, unless that one would have written through us.
    return h.turn if h.turn and h.settings.seat(h.turn) is None else None


def _reopened(h: History, *, by_hand: bool = False) -> History:
    closure, talk = h.closure, h.talk
    ending = Ending(state=closure.state, summary=closure.summary, round=talk.round, messages=h.ended_after)
    # A header can be edited at any time, so a Round below it may well be older than its `closed`.
    stays_closed = by_hand and closure.status and closure.status.in_header and not closure.status_repeats_marker
    return h._replace(
        closure=Closure(status=closure.status if stays_closed else None, earlier=closure.earlier.appended(ending)),
        talk=talk.started_afresh()._replace(have_argued=frozenset()),
        limit=Limit(h.limit.rounds, max(h.limit.least, talk.round + len(h.roster.present))),
        step=None,
    )


# Settings


def _after_setting(h: History, setting: Setting) -> History:
    if setting.key == "participants":
        return _after_participants(h, names.split(setting.value), setting.line)
    updated, warning = settings.updated(h.settings, setting.key, setting.value)
    h = h._replace(settings=updated)
    if warning:
        return _warned(h, setting.line, warning)
    if setting.key == "limit":
        return h._replace(limit=h.limit._replace(rounds=updated.limit))
    return _after_status(h, setting) if setting.key == "status" else h


def _after_status(h: History, setting: Setting) -> History:
    status = setting.value.lower()
    if status in STATUSES_OF_END_MARKERS and not setting.in_header:
        return h
    if status != "active":
        h = h._replace(closure=h.closure._replace(status=setting))
    elif h.closure.status and not h.closure.end:
        h = _reopened(h)
    return h._replace(since_marker=h.since_marker._replace(is_reopening=status == "active"))


def _after_participants(h: History, listed: Sequence[str], line: int) -> History:
    before, present = h.roster.present, {}
    for name in listed:
        if names.is_name(name) and not names.same(name, USER):
            present[fold(name)] = before.get(fold(name), name)
        else:
            h = _warned(h, line, f"{name[:80]!r} cannot be a participant's name, and is left out.")
    h = h._replace(roster=h.roster.listing(present))
    if present.keys() - before.keys():
        h = h._replace(limit=h.limit._replace(least=limits.fair_limit(h.talk.round, len(present))))
    leaving = {key: name for key, name in before.items() if key not in present}
    return _after_drop(h, leaving) if h.turn and leaving else h  # above the first marker, a list is only corrected


def _after_drop(h: History, leaving: dict[str, str]) -> History:
    step, limit = h.step, h.limit
    talk = h.talk._replace(positions={key: held for key, held in h.talk.positions.items() if key not in leaving})
    for key in leaving:
        step = step and step.without(key)
    if h.settings.format >= 2 and not h.is_over:
        talk = talk.started_afresh()
        also_drafting = len(step.writers[1:]) if step else 0  # Rounds written side by side come in first
        limit = limit.raised_to(limits.fair_limit(talk.round + also_drafting, len(h.roster.present)))
    if step and len(step.seen.messages) == len(talk.messages):  # nothing is hidden yet, so its writers see the drop
        step = step._replace(seen=talk)
    return h._replace(
        roster=Roster(h.roster.present, {**h.roster.dropped, **leaving}), talk=talk, step=step, limit=limit
    )
