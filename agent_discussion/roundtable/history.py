"""How a roundtable stands, worked out from its file: the positions, the tally and the dissent. Pure."""

from collections import Counter
from statistics import fmean
from typing import Literal, Self

from pydantic import Field

from ..format.model import Discussion, LineWarning, Message, without_fingerprint
from ..format.names import fold
from ..format.value import Model
from . import replies as reading
from .replies import Position

CHAIR = "chair"
MOTION, STATEMENT, REVIEW, VERDICT = "Motion", "Statement", "Review", "Verdict"

Stage = Literal["motion", "statements", "reviews", "verdict", "over"]


class TableSeat(Model):
    name: str
    driver: str
    brief: str
    statement: str | None
    position: Position | None
    review: str | None
    lettering: list[str] = Field(description="The seats that this one was shown as Position A, B, and so on.")
    ranking: list[str] | None = Field(description="The other seats as this one ranks them, best first.")
    quoted: str | None = Field(description="The seat whose statement its review really quotes.")
    mean_rank: float | None = Field(description="Where the other seats rank it on average; 1 is best.")


class Roundtable(Model):
    """A roundtable at one moment, and the output of `status --json`."""

    kind: Literal["roundtable"] = "roundtable"
    topic: str = Field(description="The question as the user put it.")
    state: Literal["active", "verdict", "no-verdict", "closed"]
    stage: Stage = Field(description="What is being written now.")
    motion: str | None
    evidence: str
    quick: bool
    chair: str | None = Field(description="The chair's driver.")
    participants: tuple[str, ...]
    seats: list[TableSeat]
    dissenters: list[str] = Field(description="Those outside the largest camp; everyone in a tie.")
    summary: str | None = Field(description="The verdict's paragraph.")
    sections: dict[str, str] = Field(description="The synthesis, by heading.")
    started: str | None
    messages: tuple[Message, ...]
    warnings: tuple[LineWarning, ...]

    @classmethod
    def of(cls, d: Discussion) -> Self:
        said = {(fold(message.speaker), message.label.title()): message.text for message in reversed(d.messages)}
        seats = _seats(d, said)
        motion, _, evidence = said.get((CHAIR, MOTION), d.topic if d.settings.exact else "").partition("\n")
        quick = d.settings.quick
        sections = reading.sections(said.get((CHAIR, VERDICT), ""))
        owed: dict[Stage, bool] = {
            "over": d.over,
            "motion": not motion or not seats,
            "statements": any(seat.statement is None for seat in seats),
            "reviews": not quick and any(seat.review is None for seat in seats),
            "verdict": True,
        }
        return cls(
            topic=d.topic,
            state="verdict" if d.state == "agreed" else "no-verdict" if d.state == "deadlocked" else d.state,
            stage=next(stage for stage, due in owed.items() if due),
            motion=motion or None,
            evidence=evidence.strip(),
            quick=quick,
            chair=_driver(d, CHAIR),
            participants=d.participants,
            seats=seats,
            dissenters=_dissenters(seats),
            summary=sections.get(reading.VERDICT),
            sections=sections,
            started=d.started,
            messages=d.messages,
            warnings=d.warnings,
        )


def _driver(d: Discussion, name: str) -> str | None:
    return without_fingerprint(d.settings.seat(name) or "") or None


def _seats(d: Discussion, said: dict[tuple[str, str], str]) -> list[TableSeat]:
    table = [name for name in d.participants if fold(name) != CHAIR]
    statements = {name: text for name in table if (text := said.get((fold(name), STATEMENT)))}
    reviews = {name: text for name in table if (text := said.get((fold(name), REVIEW)))}
    shown = {name: reading.anonymous(text, table, d.topic) for name, text in statements.items()} if reviews else {}
    letterings = {name: list(d.settings.letterings.get(fold(name), ())) for name in table}
    rankings = {name: reading.ranking(text, letterings[name], name) or None for name, text in reviews.items()}
    seats = []
    for name in table:
        places = [ranked.index(name) + 1 for ranked in rankings.values() if ranked and name in ranked]
        others = {other: text for other, text in shown.items() if other != name}
        seats.append(
            TableSeat(
                name=name,
                driver=_driver(d, name) or "",
                brief=d.settings.briefs.get(fold(name), ""),
                statement=statements.get(name),
                position=reading.position(statements.get(name, "")),
                review=reviews.get(name),
                lettering=letterings[name],
                ranking=rankings.get(name),
                quoted=reading.quoted_seat(reviews.get(name, ""), others),
                mean_rank=round(fmean(places), 2) if places else None,
            )
        )
    return seats


def _dissenters(seats: list[TableSeat]) -> list[str]:
    if not seats or any(seat.statement is None for seat in seats):
        return []
    (largest, size), *rest = Counter(seat.position for seat in seats).most_common()
    tied = bool(rest) and rest[0][1] == size
    return [seat.name for seat in seats if tied or seat.position != largest]
