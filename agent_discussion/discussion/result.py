"""What a discussion came to: the decision or each position, and what is left open. Pure."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..format import fences, names
from ..format.model import Discussion, Ending, Message
from ..format.stance import read_question, read_reservations, split_last_line
from ..format.why import split_why
from . import differences, review_rules
from .replies import words_over_limit

NOT_FOUND = " [not found]"
"""Follows, in a message, a citation of a file or a line that the project does not have."""
_FLAGGED = re.compile(rf"(?<![^\s(`])([^\s(`]+)`?{re.escape(NOT_FOUND)}")
_MOST_LEFT_OUT = 20
_USUAL_STATUSES = ("active", "agreed", "deadlocked", "closed")
NOTES = "The user's Notes, which bound everyone"


class Item(NamedTuple):
    """Some words, and whose they are, such as `ada (Round 3)`."""

    source: str
    words: str

    @classmethod
    def said_in(cls, message: Message, words: str) -> "Item":
        # A revision's message speaks of faults that it has mended, which must not be taken for reservations.
        occasion = message.label if message.revises is None else f"{message.label}, on what it changed"
        return cls(f"{message.speaker} ({occasion})", words)


class Section(NamedTuple):
    """A part of the result, which each view lays out in its own way: a proposal's text, or a list."""

    heading: str
    items: Sequence[Item] = ()
    text: str | None = None
    compared_with: str | None = None
    """An earlier section's text. If there is one, only the differences from it are shown."""

    @property
    def shown(self) -> str:
        text = self.text or ""
        return text if self.compared_with is None else differences.as_text(self.compared_with, text)


def brief(d: Discussion) -> str:
    """The whole result, for someone who has not read the discussion."""
    whole = laid_out(f"{_standing(d)}\nThe question: {d.topic}", sections(d))
    return "\n\n".join(filter(None, [whole, verdict(d)]))


def laid_out(opening: str, parts: Iterable[Section]) -> str:
    """Texts are fenced and items are indented, so that nothing in them can pass for a part of the brief."""
    lines = [opening]
    for section in parts:
        lines += ["", f"{section.heading}:"]
        if section.text is not None:
            lines += ["", fences.around(section.shown)]
        for item in section.items:
            first, *rest = item.words.split("\n")
            lines += [f"- {item.source}: {first}", *(f"  {line}".rstrip() for line in rest)]
    return "\n".join(lines)


def sections(d: Discussion) -> list[Section]:
    """All of the result that `outcome` leaves out, with what a reader needs most first."""
    found = [
        *answers(d),
        *gist(d),
        *texts(d),
        Section("Changed, and not shown to the seats", left_out(d)),
        Section("What those who did not confirm it last said", last_words(d, d.unconfirmed)),
        Section("What those who were dropped last said", last_words(d, d.dropped)),
        Section(NOTES, binding_notes(d)),
        *loose_ends(d),
    ]
    distinct = {section.heading: section for section in found}
    return [section for section in distinct.values() if section.items or section.text is not None]


def gist(d: Discussion) -> list[Section]:
    """The sections that a reader needs before acting on the outcome."""
    found = [
        _late_notes(d),
        Section("Unresolved points", unresolved(d)),
        Section("Why", reasons(d)),
        Section("What each backer said", [] if d.why or d.settings.review else backers_words(d)),
        Section("Reservations", reservations(d)),
        Section("Cited, and not found in the project", false_citations(d)),
        _open_questions(d),
    ]
    return [section for section in found if section.items]


def answers(d: Discussion) -> list[Section]:
    """Of a question, as far as they are in."""
    given = [Item(message.speaker, message.text) for message in d.messages if message.kind == "intro"]
    return [Section("The answers", given)] if d.settings.asked and given else []


def reasons(d: Discussion) -> list[Item]:
    """The why of the agreed proposal, or else that of each position."""
    numbers = [d.agreed_round] if d.state == "agreed" else [held.proposal.round for held in d.standing]
    items = []
    for number in numbers:
        given = [] if number is None else [message for message in d.rounds_backing(number) if message.why]
        items += [Item(f"{message.speaker} ({message.label})", message.why or "") for message in given[-1:]]
    return items


def backers_words(d: Discussion) -> list[Item]:
    """What each backer last said for the agreed proposal, without its reservations."""
    said = ((message, _without_reservations(argument(message))) for message in _backers_rounds(d))
    return [Item.said_in(message, words) for message, words in said if words]


def reservations(d: Discussion) -> list[Item]:
    """The risks that the backers see remaining."""
    return [
        Item(f"{message.speaker} ({message.label})", risk)
        for message in _backers_rounds(d)
        for risk in read_reservations(message.text)
    ]


def _backers_rounds(d: Discussion) -> list[Message]:
    """Each backer's latest Round for the agreed proposal that has words, since a bare acceptance takes nothing back."""
    rounds = [] if d.agreed_round is None else d.rounds_backing(d.agreed_round)
    latest = {names.fold(message.speaker): message for message in rounds if argument(message)}
    return [latest[names.fold(name)] for name in backers(d) if names.fold(name) in latest]


def _without_reservations(text: str) -> str:
    risks = read_reservations(text)
    return "\n".join(line for line in text.split("\n") if not set(read_reservations(line)) & set(risks)).strip()


def false_citations(d: Discussion) -> list[Item]:
    """A proposal keeps its exact words, so its flags stand in the message that first made the citation."""
    proposals = [held.proposal for held in d.standing]
    words = "\n".join(f"{proposal.title}\n{proposal.text or ''}" for proposal in proposals)
    found: dict[str, Item] = {}
    for message in d.messages:
        for cited in _FLAGGED.findall(message.text) if NOT_FOUND in message.text else ():
            if re.search(rf"(?<![\w/.-]){re.escape(cited)}(?![0-9])", words):
                found.setdefault(cited, Item(f"{message.speaker} ({message.label})", cited + NOT_FOUND))
    return list(found.values())


def left_out(d: Discussion) -> list[Item]:
    items = [Item(path, why) for path, why in d.settings.left_out.items()]
    if len(items) > _MOST_LEFT_OUT:
        items[_MOST_LEFT_OUT:] = [Item(f"{len(items) - _MOST_LEFT_OUT:,} more", "`status --json` lists them")]
    return items


def _open_questions(d: Discussion) -> Section:
    asked = [Item(f"{question.speaker} ({question.label})", question.text) for question in d.open_questions]
    return Section("Open questions for the user", asked)


def _late_notes(d: Discussion) -> Section:
    later_messages = () if d.ended_after is None else d.messages[d.ended_after :]
    return Section("Notes added after the end", _whole(later for later in later_messages if later.kind == "note"))


def texts(d: Discussion) -> list[Section]:
    """The agreed text, or else the text of each position. One that is much like the first is compared with that."""
    if d.state == "agreed":
        return [] if d.agreed_text is None else [Section(_agreed_text_heading(d), text=d.agreed_text)]
    with_texts = [held for held in d.standing if held.proposal.text is not None]
    found = []
    for held in with_texts:
        first, text = with_texts[0].proposal, held.proposal.text or ""
        heading = f"The text of Round {held.proposal.round}, backed by {', '.join(held.backers)}"
        compared = Section(f"{heading}, where it differs from Round {first.round}", (), text, first.text)
        is_much_alike = held.proposal is not first and len(compared.shown) < len(text)
        found.append(compared if is_much_alike else Section(heading, text=text))
    return found


def loose_ends(d: Discussion) -> list[Section]:
    """What the file holds that the outcome does not settle."""
    endings = [Item(f"Ending {number}", ending_in_words(ending)) for number, ending in enumerate(d.earlier_endings, 1)]
    found = [
        Section("How it ended before it was reopened", endings),
        _late_notes(d),
        Section("Not counted, because no marker follows", _whole(d.unfinished)),
        _open_questions(d),
    ]
    return [section for section in found if section.items]


def outcome(d: Discussion) -> str:
    """How it stands, in a few lines and without the texts."""
    return "\n".join(filter(None, [_standing(d), verdict(d)]))


def succeeded(d: Discussion) -> bool:
    """Whether a run exits 0."""
    if d.settings.review:
        return review_rules.verdict(d).passed
    return d.answered or d.state in ("agreed", "verdict")


def verdict(d: Discussion) -> str | None:
    """The last line of a finished review's result."""
    return str(review_rules.verdict(d)) if d.settings.review and d.over else None


def findings(d: Discussion) -> list[str]:
    """A line for each, the worst first."""
    lines = []
    for finding in d.findings:
        asides = ", ".join(filter(None, [finding.place, review_rules.remark(finding, d)]))
        lines.append(f"{finding.heading} ({asides})" if asides else finding.heading)
    return lines


def not_shown(d: Discussion) -> str | None:
    count = len(d.settings.left_out)
    if count > 1:
        return f"{count:,} changed files were not shown to the seats."
    return "1 changed file was not shown to the seats." if count else None


def _standing(d: Discussion) -> str:
    lines = standing(d)
    if d.settings.review:
        lines.append(f"Pass {d.settings.review} of the review{':' if d.findings else '.'}")
        lines += [f"  {line}" for line in findings(d)]
    return "\n".join(lines)


def standing(d: Discussion) -> list[str]:
    """The outcome's lines, without a review's findings and verdict."""
    if d.state == "agreed":
        lines = _labelled({"Backed by": backers(d), "Declared or let stand by": assenters(d)})
    else:
        lines = _positions(d)
    return [_headline(d), *lines, *_labelled({"Not confirmed by": d.unconfirmed, "Dropped": d.dropped}), *caveats(d)]


def _labelled(people: dict[str, Sequence[str]]) -> list[str]:
    return [f"{label}: {', '.join(named)}" for label, named in people.items() if named]


def caveats(d: Discussion) -> list[str]:
    """Sentences that must stand beside the outcome, in every view of it."""
    marked = unusual_status(d) and f"The file is marked: {unusual_status(d)}"
    return list(filter(None, [outdated(d), overlong(d), not_shown(d), marked]))


def outdated(d: Discussion) -> str | None:
    """A review says so in its verdict."""
    if d.settings.review or review_rules.outdated(d) != review_rules.NOT_AS_REVIEWED:
        return None
    return "The subject has changed since the seats began, and this does not speak for it as it is now."


def overlong(d: Discussion) -> str | None:
    """A text that stays too long after its repairs still counts, so the user is told."""
    count = words_over_limit(d.agreed_text, d)
    return f"The agreed text has {count:,} words, where {d.text_words:,} were allowed." if count else None


def waiting_for(d: Discussion) -> str:
    if d.turn != names.NEXT:
        return f"Waiting for {d.turn}."
    if len(d.participants) < 2:
        return "Waiting for another participant: nobody has joined yet."
    return "Waiting for anyone."


def ending_in_words(ending: Ending) -> str:
    if ending.state != "agreed":
        return f"{ending.state.upper()} after Round {ending.round}."
    if ending.summary:
        return f"AGREED in Round {ending.round}: {ending.summary}"
    return f"AGREED in Round {ending.round}, with no summary."


def backers(d: Discussion) -> list[str]:
    """Those whose last stance is the agreed proposal."""
    return [name for held in d.standing if held.proposal.round == d.agreed_round for name in held.backers]


def assenters(d: Discussion) -> list[str]:
    """Those who declared an agreement by hand, or let it stand, with no stance that says so."""
    if d.state != "agreed":
        return []
    accounted_for = {*backers(d), *d.unconfirmed}
    return [name for name in d.participants if name not in accounted_for]


def undecided(d: Discussion) -> list[str]:
    return [name for name, position in d.positions.items() if position is None]


def unusual_status(d: Discussion) -> str | None:
    """A word such as `superseded`, which someone put in the file to say more than that it is over."""
    status = d.settings.status
    return status if status and status.lower() not in _USUAL_STATUSES else None


def last_words(d: Discussion, people: Iterable[str]) -> list[Item]:
    """What each of these argued in its latest Round."""
    latest = {names.fold(message.speaker): message for message in d.messages if message.kind == "round"}
    rounds = [latest[names.fold(name)] for name in people if names.fold(name) in latest]
    return [Item.said_in(message, argument(message)) for message in rounds if argument(message)]


def unresolved(d: Discussion) -> list[Item]:
    """What a deadlock left open: the words of its Deadlock line, or else a by-hand writer's last message."""
    spoken = [message for message in d.messages[: d.ended_after] if message.kind != "note"]
    rounds = [message for message in spoken if message.kind == "round"]
    if d.state != "deadlocked" or not rounds:
        return []
    if d.deadlock_points:
        return [Item.said_in(rounds[-1], d.deadlock_points)]
    last = spoken[-1]
    return [Item.said_in(last, last.text)] if d.settings.seat(last.speaker) is None and last.text else []


def binding_notes(d: Discussion) -> list[Item]:
    """Each Note below the questions that it followed, without which an answer would make no sense."""
    items: list[Item] = []
    questions: list[Item] = []
    for message in d.messages[: d.ended_after]:
        if message.question:
            questions.append(Item(f"{message.speaker} asked", message.question))
        elif message.kind == "note":
            items += [*questions, Item.said_in(message, message.text)]
            questions = []
    return items


def argument(message: Message) -> str:
    """A message without its stance, its why and its question, which the views show apart."""
    text = split_last_line(message.text)[0].rstrip() if message.stance else message.text
    if message.why:
        text = split_why(text)[0]
    if message.question is None:
        return text
    return "\n".join(line for line in text.split("\n") if not _is_part_of(message.question, line)).strip()


def _is_part_of(question: str, line: str) -> bool:
    asked = read_question(line)
    return asked is not None and asked in question


def _whole(messages: Iterable[Message]) -> list[Item]:
    items = []
    for message in messages:
        text = "" if message.proposed_text is None else f"\n\n{fences.around(message.proposed_text)}"
        items.append(Item.said_in(message, message.text + text))
    return items


def _headline(d: Discussion) -> str:
    if d.answered:
        return f"ANSWERED by {', '.join(d.participants)}, each alone. Nothing was argued or agreed."
    if d.state == "active":
        return f"Round {d.round} of {d.limit}. {waiting_for(d)}"
    return ending_in_words(Ending(state=d.state, summary=d.summary, round=d.round, messages=len(d.messages)))


def _positions(d: Discussion) -> list[str]:
    lines = [f"  {', '.join(held.backers)}: {held.proposal.title} (Round {held.proposal.round})" for held in d.standing]
    if d.round and undecided(d):
        lines.append(f"  Undecided: {', '.join(undecided(d))}")
    return lines


def _agreed_text_heading(d: Discussion) -> str:
    if d.document is None:
        return "The agreed text"
    if d.agreed_text == d.document.text:
        return f"The agreed text, which is {d.document.source.path} as it is"
    return f"The agreed text for {d.document.source.path}"
