"""The record as an architectural decision record, in the MADR layout (https://adr.github.io/madr/)."""

import json
import re
from collections.abc import Iterable, Iterator

from ..format.escape import visible
from ..format.model import Discussion, Message
from ..roundtable import replies as reading
from ..roundtable.history import Roundtable
from . import summary
from .story import Course, Option, argument, phrases

_INLINE = re.compile(r"[\\`*\[<#|~$]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")
# In a quotation, emphasis and lists are left to work. Code spans are matched only to be passed over.
_QUOTED = re.compile(r"(?P<code>(?<!`)`[^`\n|]++`(?!`))|[\\`\[<$]|(?<![^\s>])#(?=#*+(?:\s|$))|~(?=~~)")
_UNDERLINE = re.compile(r"^([ \t>]*+)(?=(?:=++|-++)[ \t]*+$)", re.MULTILINE)
_FENCED = re.compile(r"^```[\w+-]*+\n(.*?)(?:^```[ \t]*+$|\Z)", re.MULTILINE | re.DOTALL)


def render(d: Discussion) -> Iterator[str]:
    table = summary.status(d)
    for block in _discussion(d) if isinstance(table, Discussion) else _roundtable(d, table):
        if block:
            yield f"{block}\n\n"
    yield "Built from the file by `agent-discussion export`, with no model call. Quotations are the speakers' own.\n"


def _discussion(d: Discussion) -> Iterator[str]:
    course = Course(d)
    settled = d.state == "agreed" and not d.unconfirmed
    status = "accepted" if settled else "proposed" if d.state in ("active", "agreed") else "undecided"
    yield from _opening(d, status, "decision-makers", d.participants)
    yield _quote(d.background)
    for message in d.messages:
        if message.kind == "intro":
            yield from _said(message)
    if notes := [step.message for step in course.steps() if step.message.kind == "note"]:
        yield "## Decision Drivers\n\nThe user's Notes, which bound every participant:"
        yield from (_quote(note.text) for note in notes)
    yield "## Considered Options"
    declared = [f"* {_text(d.summary)} (declared by hand)"] if d.summary and not course.chosen else []
    yield "\n".join([*map(_listed, course.options.values()), *declared]) or "No proposal was put in a stance line."
    yield "## Decision Outcome"
    yield from _agreement(d, course) if d.state == "agreed" else _no_agreement(d, course)
    if d.dropped:
        yield f"### Dropped\n\nRemoved, and not counted in the outcome: {_names(d.dropped)}."
        yield from _last_words(course, d.dropped)
    yield from _cases(course)
    yield "## More Information"
    seats = [f"{name} ({d.seats[name].partition(':#')[0]})" if name in d.seats else name for name in d.participants]
    yield f"Participants: {_names(seats) or 'none'}. Rounds: {d.round} of {d.limit}."


def _agreement(d: Discussion, course: Course) -> Iterator[str]:
    if d.summary:
        yield f'Chosen option: "{_text(d.summary)}"'
    yield f"Agreed in Round {d.round}{'' if d.summary else ', with no summary'}."
    if course.backers:
        yield f"Backed by {_names(course.backers)}."
    if course.assenting:
        yield f"Declared or let stand, with no stance line, by {_names(course.assenting)}."
    yield "### Why"
    yield from _last_words(course, [*course.backers, *course.assenting])
    if d.unconfirmed:
        yield f"### Unconfirmed\n\nThe agreement was declared by hand. Not confirmed by: {_names(d.unconfirmed)}."
        yield from _last_words(course, d.unconfirmed)


def _no_agreement(d: Discussion, course: Course) -> Iterator[str]:
    how = {"active": f"is still going, at Round {d.round} of {d.limit}"}.get(d.state)
    yield f"No decision. The discussion {how or f'was {d.state} after Round {d.round}'}."
    yield "\n".join(f"* {_names([name])}: {_text(words or 'undecided')}" for name, words in d.positions.items())
    if points := course.unresolved():
        yield f"### Unresolved Points\n\n{_quote(points)}"
    if last_words := list(_last_words(course, d.participants)):
        yield "### Where Each Stands"
        yield from last_words


def _cases(course: Course) -> Iterator[str]:
    """The Round that put each proposal, and the next by someone else, if that did not back it."""
    rounds = [step for step in course.steps() if step.message.kind == "round"]
    told: set[int] = set()
    for step, following in zip(rounds, [*rounds[1:], None], strict=False):
        if step.option and step.option.number not in told:
            yield "" if told else "## Pros and Cons of the Options"
            told.add(step.option.number)
            yield f"### {step.option.letter}: {_text(step.option.proposal.title)}"
            yield from _case(course, step.message, "The case")
            if following and following.message.speaker != step.message.speaker:
                if following.option is None:
                    yield from _case(course, following.message, "The reply")
                elif following.option is not step.option:
                    yield f"{_names([following.message.speaker])} replied by backing {following.option.letter}."


def _case(course: Course, message: Message, role: str) -> Iterator[str]:
    if message is course.latest_round(message.speaker):
        yield f"{role} is {_text(message.speaker)}'s {_text(message.label)}, quoted above."
    else:
        yield from _said(message, f"{role}, by ")


def _roundtable(d: Discussion, table: Roundtable) -> Iterator[str]:
    # A roundtable advises. Whether its verdict is taken up is for people to say.
    status = "proposed" if table.state in ("active", "verdict") else "undecided"
    yield from _opening(d, status, "consulted", [seat.name for seat in table.seats])
    yield _quote(table.evidence)
    yield f"## Considered Options\n\n* Carry the motion: {_text(table.motion or d.topic)}\n* Do not carry it"
    yield "## Decision Outcome"
    yield {
        "verdict": "The chair's verdict, which is advice:",
        "no-verdict": "No decision. The chair found no verdict.",
        "closed": "No decision. The roundtable was closed.",
        "active": "No decision. The roundtable is unfinished.",
    }[table.state]
    yield _quote(table.summary or "")
    if table.seats:
        yield "### Votes"
        rows = ["| Seat | Driver | Position | Ranking by the others (1 is best) |", "|---|---|---|---|"]
        for seat in table.seats:
            cells = [seat.name, seat.driver.replace("`", "'"), seat.position or "none", str(seat.mean_rank or "none")]
            rows.append(f"| {' | '.join(map(_text, cells))} |")
        yield "\n".join(rows)
    for heading in (reading.CONSENSUS, reading.DISSENT, reading.CHANGE):
        if text := table.sections.get(heading):
            yield f"### {heading}\n\n{_quote(text)}"
    if stated := [seat for seat in table.seats if seat.statement]:
        yield "## Pros and Cons of the Options"
        for seat in stated:
            yield f"### {_text(seat.name)}: {seat.position or 'no position'}\n\n{_quote(seat.statement or '')}"
    yield f"## More Information\n\nA roundtable, chaired by {_text(table.chair or 'nobody yet')}."


def _opening(d: Discussion, status: str, role: str, people: Iterable[str]) -> Iterator[str]:
    date = re.match(r"\d{4}-\d\d-\d\d", d.started or "")
    fields = [f"status: {status}", *([f"date: {date[0]}"] if date else [])]
    yield "\n".join(["---", *fields, f"{role}: {json.dumps(list(people), ensure_ascii=False)}", "---"])
    yield f"# {_text(d.topic)}"
    yield f"## Context and Problem Statement\n\nThe question: {_text(d.topic)}"


def _listed(option: Option) -> str:
    proposal = option.proposal
    return f"* {option.letter}: {_text(proposal.title)} ({_text(proposal.speaker)}, Round {proposal.round})"


def _last_words(course: Course, names: Iterable[str]) -> Iterator[str]:
    for message in filter(None, map(course.latest_round, names)):
        yield from _said(message)


def _said(message: Message, lead: str = "") -> Iterator[str]:
    if text := argument(message):
        yield f"{lead}**{_text(message.speaker)}** ({_text(message.label)}):\n\n{_quote(text)}"


def _names(names: Iterable[str]) -> str:
    return ", ".join(map(_text, names))


def _text(words: str) -> str:
    """Words for the middle of a line, where they can be nothing but words."""
    return "".join(f"`{piece}`" if code else _INLINE.sub(r"\\\g<0>", piece) for piece, code in phrases(words))


def _quote(text: str) -> str:
    """A message as a quotation, which holds no heading, HTML, link or image, and ends where we end it."""
    blocks = []
    for place, piece in enumerate(_FENCED.split(visible(text))):
        if place % 2:
            fence = "`" * max(3, 1 + max(map(len, re.findall("`+", piece)), default=0))
            blocks.append(f"{fence}\n{piece.rstrip()}\n{fence}")
        elif piece.strip():
            defused = _QUOTED.sub(lambda match: match["code"] or "\\" + match[0], piece.strip("\n"))
            blocks.append(_UNDERLINE.sub(r"\1\\", defused))
    return "\n".join(f"> {line}".rstrip() for line in "\n\n".join(blocks).split("\n")) if blocks else ""
