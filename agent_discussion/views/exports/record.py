"""The decision record, with the sections of MADR (https://adr.github.io/madr/) and the decision first."""

import json
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from ...discussion import result
from ...discussion.result import Item, Section
from ...format import fences
from ...format.escape import visible
from ...format.model import EXTERNAL, Discussion, Message, Proposal, without_fingerprint
from ...format.names import fold, same
from ...format.stance import wording
from ...roundtable import status_of
from ...roundtable.history import Roundtable, vote_table
from .. import markup
from . import quoting
from .quoting import inline, quotation

_VERDICT_IN_WORDS = {
    "verdict": "The chair's verdict, which is advice:",
    "no-verdict": "No decision. The chair found no verdict.",
    "closed": "No decision. The roundtable was closed.",
    "active": "No decision. The roundtable is unfinished.",
}
_IN_MADR = {
    "Why": "Rationale",
    "What each backer said": "Rationale",
    "Reservations": "Consequences",
    "Unresolved points": "Unresolved Points",
}


def render(d: Discussion, transcript: str) -> str:
    table = status_of(d)
    blocks = _discussion(d) if isinstance(table, Discussion) else _roundtable(d, table)
    return "\n\n".join(block for block in [*blocks, _sources(d, transcript)] if block) + "\n"


def _discussion(d: Discussion) -> Iterator[str]:
    yield _front_matter(d, _status(d), "decision-makers", d.participants)
    # A document's topic is an instruction, such as "Improve this", which would make a poor title.
    title = d.summary if d.document and d.summary else d.topic
    yield f"# {inline(title)}\n\n## Decision Outcome"
    if verdict := result.verdict(d):  # the Proposal line has no say in a review
        yield f"Pass {d.settings.review} of the review. {inline(verdict)}"
        yield "\n".join(f"* Finding {inline(line)}" for line in result.findings(d))
    else:
        yield from _agreement(d) if d.state == "agreed" else _no_agreement(d)
    if d.dropped:
        yield f"Removed, and not counted in the outcome: {_names(d.dropped)}."
    yield from map(inline, result.caveats(d))
    yield from _sections((section for section in result.sections(d) if section.heading != result.NOTES), d)
    if d.state != "agreed" and not result.reasons(d):
        yield from _sections([Section("Where Each Stands", result.last_words(d, d.participants))], d)
    yield from _context(d)
    notes = result.binding_notes(d)
    if notes:
        yield "## Decision Drivers\n\nThe user's Notes, which bound every participant:"
        yield from _quoted(notes)
    options = [] if d.settings.review else _options(d)
    if options:
        yield "## Considered Options\n\n" + "\n".join(f"* {option}" for option in options)
    yield "## More Information"
    yield f"Participants: {_names(_with_driver(name, d) for name in d.participants) or 'none'}."


def _status(d: Discussion) -> str:
    if d.state == "agreed" and not d.unconfirmed:
        return "accepted"
    return "proposed" if d.state in ("active", "agreed") else "undecided"


def _agreement(d: Discussion) -> Iterator[str]:
    backers, assenters = result.backers(d), result.assenters(d)
    if d.summary:
        yield f'Chosen option: "{inline(d.summary)}"'
    sentences = [f"Agreed in Round {d.round}." if d.summary else f"Agreed in Round {d.round}, with no summary."]
    if backers:
        sentences.append(f"Backed by {_names(backers)}.")
    if assenters:
        sentences.append(f"Declared or let stand, with no stance line, by {_names(assenters)}.")
    if d.unconfirmed:
        sentences.append(f"It was declared by hand. Not confirmed by: {_names(d.unconfirmed)}.")
    yield " ".join(sentences)


def _no_agreement(d: Discussion) -> Iterator[str]:
    if d.over:
        yield f"No decision. The discussion was {d.state} after Round {d.round}."
    else:
        yield f"No decision. The discussion is still going, at Round {d.round} of {d.limit}."
    yield "\n".join(f"* {inline(name)}: {inline(words or 'undecided')}" for name, words in d.positions.items())


def _context(d: Discussion) -> Iterator[str]:
    yield f"## Context and Problem Statement\n\nThe question: {inline(d.topic)}"
    if d.document:
        yield f"The discussion began from {inline(d.document.source.path)}."
    if d.settings.follows:
        yield f"It follows from the result of {inline(d.settings.follows)}."
    yield quotation(d.background)
    intros = [Item(message.speaker, result.argument(message)) for message in d.messages if message.kind == "intro"]
    if intros and not d.document:  # they would describe wordings that are superseded
        yield "The facts, as each participant found them before the argument:"
        yield from _quoted(intros)


def _options(d: Discussion) -> list[str]:
    """The user's options, or else where each participant began and what is backed at the end.

    What was proposed between the two, and any text that only revises another, is a wording on the way.
    """
    if d.settings.options:
        titles = list(d.settings.options)
    else:
        final = [held.proposal.title for held in d.standing] + ([d.summary] if d.summary else [])
        as_it_was = d.backing.get(0) if d.document else None
        titles = [proposal.title for proposal in (as_it_was, *_first_proposals(d)) if proposal] + final
    distinct = {wording(title): title for title in titles}
    chosen = wording(d.summary or "")
    return [f"{inline(title)} (chosen)" if key == chosen else inline(title) for key, title in distinct.items()]


def _first_proposals(d: Discussion) -> list[Proposal]:
    first_rounds: dict[str, Message] = {}
    for message in d.messages:
        if message.kind == "round":
            first_rounds.setdefault(fold(message.speaker), message)
    revised = {message.revises for message in d.messages}
    first = [d.backing.get(message.round or 0) for message in first_rounds.values()]
    return [each for each in first if each and each.round and each.revises is None and each.round not in revised]


def _with_driver(name: str, d: Discussion) -> str:
    driver = without_fingerprint(d.seats.get(name, EXTERNAL))
    return name if driver == EXTERNAL or same(driver, name) else f"{name} ({driver})"


def _roundtable(d: Discussion, table: Roundtable) -> Iterator[str]:
    # A roundtable advises. Whether its verdict is taken up is for people to say.
    status = "proposed" if table.state in ("active", "verdict") else "undecided"
    yield _front_matter(d, status, "consulted", [seat.name for seat in table.seats])
    yield f"# {inline(d.topic)}\n\n## Decision Outcome\n\n{_VERDICT_IN_WORDS[table.state]}"
    yield quotation(table.summary or "")
    if table.outcome:
        yield f"Outcome: {table.outcome}."
    if table.seats:
        yield f"### Votes\n\n{_votes(table)}"
    for heading, text in table.reasons.items():
        yield f"### {heading}\n\n{quotation(text)}"
    yield from _sections(result.loose_ends(d), d)
    yield f"## Context and Problem Statement\n\nThe motion: {inline(table.motion or d.topic)}"
    yield quotation(table.evidence)
    stated = [seat for seat in table.seats if seat.statement]
    if stated:
        yield "## Pros and Cons of the Options"
    for seat in stated:
        yield f"### {inline(seat.name)}: {seat.position_in_words}\n\n{quotation(seat.statement or '')}"
    yield f"## More Information\n\nA roundtable, chaired by {inline(table.chair or 'nobody yet')}."


def _votes(table: Roundtable) -> str:
    votes = vote_table(table)
    # A bar inside code would end the cell, so a cell has no code.
    rows = [tuple(inline(cell.replace("`", "'")) for cell in row) for row in votes.rows]
    return votes._replace(rows=rows, remarks=[inline(remark) for remark in votes.remarks]).markdown()


def _front_matter(d: Discussion, status: str, role: str, people: Iterable[str]) -> str:
    marked = result.unusual_status(d)
    if marked:
        status = marked if marked.isascii() and marked.isalpha() else json.dumps(marked)
    lines = [f"status: {status}"]
    date = re.match(r"\d{4}-\d\d-\d\d", d.started or "")
    if date:
        lines.append(f"date: {date[0]}")
    return "\n".join(["---", *lines, f"{role}: {json.dumps(list(people), ensure_ascii=False)}", "---"])


def _sources(d: Discussion, transcript: str) -> str:
    sentences = []
    if d.settings.commit:
        sentences.append(f"The project was discussed at commit {inline(d.settings.commit)}.")
    sentences.append(f"The transcript is [{inline(transcript)}]({quote(transcript, errors='replace')}).")
    sentences.append("`agent-discussion export` built this record from it, with no model call.")
    return "\n".join(sentences)


def _sections(sections: Iterable[Section], d: Discussion) -> Iterator[str]:
    for section in sections:
        if section.items or section.text is not None:
            yield f"### {inline(_IN_MADR.get(section.heading, section.heading))}"
        if section.text is not None:
            is_prose = markup.texts_are_prose(d) and section.compared_with is None
            yield quoting.document(section.text) if is_prose else fences.around(visible(section.shown))
        yield from _quoted(section.items)


def _quoted(items: Iterable[Item]) -> Iterator[str]:
    return (f"{inline(item.source)}:\n\n{quotation(item.words)}" for item in items if item.words)


def _names(names: Iterable[str]) -> str:
    return ", ".join(map(inline, names))
