"""How a roundtable stands, worked out from its file: the positions, the votes and the dissent. Pure."""

from collections import Counter
from statistics import fmean
from typing import Literal, NamedTuple, Self, cast

from pydantic import Field

from ..format.model import Discussion, LineWarning, Message, without_fingerprint
from ..format.names import fold, same
from ..format.value import Model
from . import loose_lines, replies
from .anonymity import anonymous_statements
from .replies import Outcome, Position

CHAIR = "chair"
MOTION, STATEMENT, REVIEW, VERDICT = "Motion", "Statement", "Review", "Verdict"
"""The labels of a roundtable's messages."""

Stage = Literal["motion", "statements", "reviews", "verdict", "over"]
TableState = Literal["active", "verdict", "no-verdict", "closed"]

_OVERRULED_BY: dict[Outcome | None, tuple[Position, ...]] = {
    "adopt": ("oppose", "support-with-conditions"),  # its conditions were not taken up
    "adopt-with-conditions": ("oppose",),
    "reject": ("support", "support-with-conditions"),
}


class TableSeat(Model):
    """One seat of a roundtable, and what it has said so far."""

    name: str
    driver: str
    brief: str
    statement: str | None
    position: Position | None = Field(description="The one that counts: its review's, or else its statement's.")
    first_position: Position | None = Field(description="Its statement's.")
    review: str | None
    lettering: list[str] = Field(description="The seats that this one was shown as Position A, B, and so on.")
    ranking: list[str] | None = Field(description="The other seats as this one ranks them, best first.")
    quoted: str | None = Field(description="The seat whose statement its review really quotes.")
    mean_rank: float | None = Field(description="Where the other seats rank it on average; 1 is best.")

    @property
    def changed_position(self) -> bool:
        return self.position != self.first_position

    @property
    def position_in_words(self) -> str:
        """Such as `oppose`, or `support, then oppose`."""
        if self.changed_position:
            return f"{self.first_position or 'none'}, then {self.position}"
        return self.position or "none"

    def has_written(self, label: str) -> bool:
        return (self.statement if label == STATEMENT else self.review) is not None


class Roundtable(Model):
    """A roundtable at one moment, and the output of `status --json`."""

    kind: Literal["roundtable"] = "roundtable"
    topic: str = Field(description="The question as the user put it.")
    state: TableState
    outcome: Outcome | None = Field(description="The chair's Outcome line. Null until then, and in a format 1 verdict.")
    stage: Stage = Field(description="What is being written now.")
    motion: str | None
    evidence: str
    quick: bool
    chair: str | None = Field(description="The chair's driver.")
    participants: tuple[str, ...]
    seats: list[TableSeat]
    dissenters: list[str] = Field(
        description="Those outside the largest camp (everyone, in a tie), and those who are against the outcome."
    )
    summary: str | None = Field(description="The verdict's paragraph.")
    sections: dict[str, str] = Field(description="The synthesis, by heading.")
    started: str | None
    messages: tuple[Message, ...]
    warnings: tuple[LineWarning, ...]

    @property
    def reasons(self) -> dict[str, str]:
        """The synthesis by heading, apart from the verdict and the votes."""
        headings = (replies.CONSENSUS, replies.DISSENT, replies.CHANGE)
        return {heading: self.sections[heading] for heading in headings if self.sections.get(heading)}

    @classmethod
    def of(cls, d: Discussion) -> Self:
        seats = _seats(d)
        motion, evidence = _motion_and_evidence(d)
        outcome, synthesis = _outcome_and_synthesis(d)
        sections = replies.sections(synthesis)
        return cls(
            topic=d.topic,
            state=cast(TableState, d.state),
            outcome=outcome,
            stage=_stage(d, motion, seats),
            motion=motion or None,
            evidence=evidence,
            quick=d.settings.quick,
            chair=_driver(d, CHAIR) or None,
            participants=d.participants,
            seats=seats,
            dissenters=dissenters(seats, outcome),
            summary=sections.get(replies.VERDICT),
            sections=sections,
            started=d.started,
            messages=d.messages,
            warnings=d.warnings,
        )


def _text_by(d: Discussion, name: str, label: str) -> str:
    """A speaker's first message under a label is the one that counts."""
    own = (message for message in d.messages if same(message.speaker, name))
    return next((message.text for message in own if message.label.title() == label), "")


def _stage(d: Discussion, motion: str, seats: list[TableSeat]) -> Stage:
    if d.over:
        return "over"
    if not motion or not seats:
        return "motion"
    if any(seat.statement is None for seat in seats):
        return "statements"
    if not d.settings.quick and any(seat.review is None for seat in seats):
        return "reviews"
    return "verdict"


def _motion_and_evidence(d: Discussion) -> tuple[str, str]:
    framed = _text_by(d, CHAIR, MOTION)
    if not framed and d.settings.exact:
        return d.topic, ""
    motion, _, evidence = framed.partition("\n")
    return motion, evidence.strip()


def _outcome_and_synthesis(d: Discussion) -> tuple[Outcome | None, str]:
    synthesis = _text_by(d, CHAIR, VERDICT)
    outcome = replies.OUTCOME.closing(synthesis) if d.settings.format >= 2 else None
    if outcome:
        return outcome, replies.without_outcome(synthesis)
    return ("none" if d.state == "no-verdict" else None), synthesis


def _driver(d: Discussion, name: str) -> str:
    return without_fingerprint(d.settings.seat(name) or "")


def _seats(d: Discussion) -> list[TableSeat]:
    everyone = [name for name in d.participants if fold(name) != CHAIR]
    statements = {name: _text_by(d, name, STATEMENT) for name in everyone}
    reviews = {name: _text_by(d, name, REVIEW) for name in everyone}
    shown = anonymous_statements(statements, d.topic) if any(reviews.values()) else {}
    letterings = {name: list(d.settings.letterings.get(fold(name), ())) for name in everyone}
    rankings = {name: _ranking(d, reviews[name], letterings[name], name) for name in everyone}
    seats = []
    for name in everyone:
        first_position, position = _positions(d, statements[name], reviews[name])
        places = [ranking.index(name) + 1 for ranking in rankings.values() if name in ranking]
        others = {other: text for other, text in shown.items() if other != name}
        seats.append(
            TableSeat(
                name=name,
                driver=_driver(d, name),
                brief=d.settings.briefs.get(fold(name), ""),
                statement=statements[name] or None,
                position=position,
                first_position=first_position,
                review=reviews[name] or None,
                lettering=letterings[name],
                ranking=rankings[name] or None,
                quoted=replies.quoted_seat(reviews[name], others),
                mean_rank=round(fmean(places), 2) if places else None,
            )
        )
    return seats


def _positions(d: Discussion, statement: str, review: str) -> tuple[Position | None, Position | None]:
    """A seat's first position, and the one that counts."""
    if d.settings.format < 2:
        only = loose_lines.position(statement)
        return only, only
    first = replies.POSITION.closing(statement) or loose_lines.position(statement)
    return first, replies.REVIEW_POSITION.closing(review) or first


def _ranking(d: Discussion, review: str, lettering: list[str], reviewer: str) -> list[str]:
    in_form = replies.ranking_line(lettering, reviewer).closing(review) if d.settings.format >= 2 else None
    return in_form or loose_lines.ranking(review, lettering, reviewer) or []


def dissenters(seats: list[TableSeat], outcome: Outcome | None) -> list[str]:
    """Those outside the largest camp, and those whom the outcome overrules. Nobody, until every seat has spoken."""
    if not seats or any(seat.statement is None for seat in seats):
        return []
    camps = Counter(seat.position for seat in seats)
    largest = [position for position, size in camps.items() if size == max(camps.values())]
    majority = largest if len(largest) == 1 else []
    overruled = _OVERRULED_BY.get(outcome, ())
    return [seat.name for seat in seats if seat.position not in majority or seat.position in overruled]


class VoteTable(NamedTuple):
    """The votes as plain, unescaped text, for the file and for every view."""

    headings: tuple[str, ...]
    rows: list[tuple[str, ...]]
    remarks: list[str]
    """Sentences that name the reviews that were faulty."""

    def markdown(self) -> str:
        lines = [f"| {' | '.join(cell.replace('|', '/') for cell in row)} |" for row in (self.headings, *self.rows)]
        lines.insert(1, "|---" * len(self.headings) + "|")
        return "\n\n".join(["\n".join(lines), *self.remarks])


def vote_table(table: Roundtable) -> VoteTable:
    rows: list[tuple[str, ...]] = []
    for seat in table.seats:
        rank = "not ranked" if seat.mean_rank is None else f"{seat.mean_rank:.2f}"
        rows.append((seat.name, seat.driver, seat.position_in_words, rank))
    reviewers = [seat for seat in table.seats if seat.review]
    faults = {
        "No usable ranking came from": [seat.name for seat in reviewers if not seat.ranking],
        "The quotation was not found in the review by": [seat.name for seat in reviewers if not seat.quoted],
    }
    remarks = [f"{fault}: {', '.join(who)}." for fault, who in faults.items() if who]
    return VoteTable(("Seat", "Driver", "Position", "Ranking by the others (1 is best)"), rows, remarks)
