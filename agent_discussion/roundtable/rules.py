"""Who sits at the table, and what each step of the procedure appends. Pure."""

import random
import re
from collections.abc import Mapping, Sequence

from ..discussion import rules
from ..discussion.snapshot import Snapshot
from ..errors import InputError, Refused
from ..format import names, writer
from ..format.escape import one_line
from ..format.names import NEXT
from ..format.settings import Settings
from . import replies as reading
from .history import CHAIR, STATEMENT, VERDICT, Roundtable, TableSeat

FEWEST, MOST = 3, 5
_QUOTED_CHARACTERS = 20_000  # five of these must fit in one message; the whole statement stands above
_DIFF = re.compile(r"^diff --git |^@@ -\d[\d,]*+ \+\d|^--- \S.*+\n\+\+\+ \S|\A\S*\.(?:diff|patch)\Z", re.MULTILINE)


def check_motion(motion: str) -> None:
    if _DIFF.search(motion.strip()):
        raise InputError(
            "That is a diff. A roundtable is for decisions and designs: take a diff to code review, "
            "or state the decision behind it in a sentence."
        )


def compose(wanted: Sequence[str]) -> dict[str, str]:
    """Names and briefs, from what `--seat` takes."""
    briefs: dict[str, str] = {}
    for seat in wanted:
        name, _, brief = seat.partition("=")
        name = names.checked("-".join(name.split()))
        name = names.find(name, reading.ROLES) or name
        if names.find(name, [CHAIR, *briefs]):
            raise InputError(f"The name {name} is taken. Give each seat its own.")
        rules.check_length(brief)
        briefs[name] = one_line(brief) or reading.ROLES.get(name, f"Say what matters most from the side of: {name}.")
    if not FEWEST <= len(briefs) <= MOST:
        raise InputError(f"A table has {FEWEST} to {MOST} seats, not {len(briefs)}. Give --seat once for each.")
    return briefs


def seat(d: Snapshot, briefs: Mapping[str, str], records: Mapping[str, str], motion: str | None) -> str:
    """The chair's Motion, unless the user's is exact, and the seats."""
    text = writer.message(CHAIR, "Motion", rules.escaped(d, CHAIR, motion)) if motion else ""
    text += rules.record(d, Settings(seats=dict(records), briefs=dict(briefs)))
    return text + writer.setting("participants", ", ".join([CHAIR, *briefs])) + writer.turn(NEXT)


def letterings(table: Roundtable) -> Settings:
    """One shuffle, turned by a step for each reviewer, so that every statement stands once in every place."""
    order = [seat.name for seat in table.seats]
    random.Random(f"{table.topic} {table.started} {[seat.statement for seat in table.seats]}").shuffle(order)
    return Settings(letterings={seat.name: (*order[turn:], *order[:turn]) for turn, seat in enumerate(table.seats)})


def settle(d: Snapshot, settings: Settings) -> str:
    recorded = rules.record(d, settings)
    return recorded and recorded + rules.marker(d)


def post(d: Snapshot, name: str, label: str, text: str) -> str:
    """A seat's Statement or Review."""
    table = Roundtable.of(d)
    owing = [seat.name for seat in table.seats if (seat.statement if label == STATEMENT else seat.review) is None]
    if name not in owing or d.over:
        raise Refused(f"{name}'s {label} is no longer wanted.")
    last = len(owing) == 1 and (label != STATEMENT or table.quick)
    return writer.message(name, label, rules.escaped(d, name, text)) + writer.turn(CHAIR if last else NEXT)


def conclude(d: Snapshot, synthesis: str) -> str:
    """The chair's synthesis, with the vote table and the dissent that code puts in whatever the chair wrote."""
    table = Roundtable.of(d)
    if table.stage != "verdict":
        raise Refused("The synthesis is no longer wanted.")
    sections = {heading: _demoted(text) for heading, text in reading.sections(synthesis).items()}
    dissent = [_own_words(seat) for seat in table.seats if seat.name in table.dissenters]
    sections[reading.DISSENT] = "\n\n".join([sections[reading.DISSENT], *dissent])
    sections[reading.VOTES] = vote_table(table)
    text = "\n\n".join(f"## {heading}\n\n{sections[heading]}" for heading in reading.HEADINGS)
    ending = "NO VERDICT" if reading.is_no_verdict(sections[reading.VERDICT]) else "VERDICT"
    return writer.message(CHAIR, VERDICT, rules.escaped(d, CHAIR, text)) + writer.end(ending)


def vote_table(table: Roundtable) -> str:
    rows = ["| Seat | Driver | Position | Ranking by the others (1 is best) |", "|---|---|---|---|"]
    for seat in table.seats:
        rank = "not ranked" if seat.mean_rank is None else f"{seat.mean_rank:.2f}"
        rows.append(f"| {seat.name} | {seat.driver.replace('|', '/')} | {seat.position or 'none'} | {rank} |")
    faults = {
        "No usable ranking came from": [seat.name for seat in table.seats if seat.review and not seat.ranking],
        "The quotation was not found in the review by": [s.name for s in table.seats if s.review and not s.quoted],
    }
    return "\n".join([*rows, *(f"\n{fault}: {', '.join(who)}." for fault, who in faults.items() if who)])


def _own_words(seat: TableSeat) -> str:
    statement = (seat.statement or "")[:_QUOTED_CHARACTERS]
    quotation = "\n".join(f"> {line}".rstrip() for line in statement.split("\n"))
    return f"{seat.name} holds the position `{seat.position}`, in its own words:\n\n{quotation}"


def _demoted(text: str) -> str:
    """The five headings are the only ones of their rank, and an unclosed comment cannot hide what follows."""
    return re.sub(r"^ {0,3}+#{1,2}+(?= )", "###", text, flags=re.MULTILINE).replace("<!--", "&lt;!--")
