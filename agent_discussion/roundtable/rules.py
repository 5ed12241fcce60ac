"""Who sits at the table, and what each stage of the procedure appends. Pure."""

import random
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..discussion import rules as discussion_rules
from ..discussion import starting
from ..discussion.snapshot import Snapshot
from ..errors import InputError, Refused
from ..format import names, writer
from ..format.escape import one_line
from ..format.names import NEXT
from ..format.settings import Settings
from . import replies
from .history import CHAIR, MOTION, STATEMENT, VERDICT, Roundtable, TableSeat, dissenters, vote_table
from .replies import Outcome

FEWEST_SEATS, MOST_SEATS = 3, 5
DEFAULT_WORDS = 300
_QUOTED_CHARACTERS = 20_000  # five of these must fit in one message; the whole text stands above it in the file
_TOP_HEADING = re.compile(r"^ [ ]{0,3}+ \#{1,2}+ (?=[ ])  # the marks of `## Appendix`", re.MULTILINE | re.VERBOSE)


class Role(NamedTuple):
    """A default seat. Its brief is both sentences."""

    question: str
    interest: str
    """What puts it on one side of any motion."""


ROLES = {
    "Skeptic": Role(
        "Say why it will go wrong, what is being taken for granted, and what need not be built.",
        "You are against the motion until the evidence leaves you no objection.",
    ),
    "Architect": Role(
        "Say what it does to the design over years.",
        "You want whichever choice leaves the soundest design, even if that is much more work now.",
    ),
    "User-Advocate": Role(
        "Say what changes for those who use it.",
        "You want whichever choice serves them best, however inconvenient that is to those who build it.",
    ),
    "Pragmatist": Role(
        "Say what is the least work that would do, and what its upkeep would be.",
        "You want whichever choice meets today's need most cheaply, and you will not pay now for distant gains.",
    ),
}


def given_briefs(wanted: Sequence[str]) -> dict[str, str]:
    """The name and the brief in each `NAME[=BRIEF]`. The brief is empty if none is given."""
    briefs: dict[str, str] = {}
    for seat in wanted:
        name, _, brief = seat.partition("=")
        name = names.checked("-".join(name.split()))
        name = names.find(name, ROLES) or name
        if names.find(name, [CHAIR, *briefs]):
            raise InputError(f"The name {name} is taken. Give each seat its own.")
        discussion_rules.check_length(brief)
        briefs[name] = one_line(brief)
    if not FEWEST_SEATS <= len(briefs) <= MOST_SEATS:
        raise InputError(
            f"A table has {FEWEST_SEATS} to {MOST_SEATS} seats, not {len(briefs)}. Give --seat once for each."
        )
    return briefs


def compose(wanted: Sequence[str]) -> dict[str, str]:
    """The same, with a brief for every seat."""
    return {name: brief or _default_brief(name) for name, brief in given_briefs(wanted).items()}


def _default_brief(name: str) -> str:
    if name in ROLES:
        return " ".join(ROLES[name])
    return f"Say what matters most from the side of: {name}."


def question_in(seat: TableSeat) -> str:
    """A seat's brief without a default role's interest, for a small model that can follow only one instruction."""
    role = ROLES.get(seat.name)
    return role.question if role and seat.brief == " ".join(role) else seat.brief


def words_allowed(d: Snapshot) -> int:
    """For a statement or a review. Format 1 had no setting for it."""
    return d.settings.words if d.settings.format >= 2 else DEFAULT_WORDS


def letterings(table: Roundtable) -> dict[str, tuple[str, ...]]:
    """The order in which each seat is shown the statements.

    The seats sit round a shuffled circle, and each reads on from its neighbour, with its own statement last. So with
    a reviewer's own taken out, every statement still stands once in every place, and no place favours any seat.
    """
    circle = [seat.name for seat in table.seats]
    random.Random(f"{table.topic} {table.started} {[seat.statement for seat in table.seats]}").shuffle(circle)
    return {name: (*circle[place + 1 :], *circle[: place + 1]) for place, name in enumerate(circle)}


# What is appended


def start(d: Snapshot, question: str, now: str, settings: Settings) -> str:
    """The header, or only the settings if the file has one."""
    return starting.start(d, "Roundtable", question, [CHAIR], now, settings) or record(d, settings)


def record(d: Snapshot, wanted: Settings) -> str:
    """The settings that the file does not have yet."""
    lines = discussion_rules.record(d, wanted)
    return lines + discussion_rules.marker(d) if lines else ""


def open_table(d: Snapshot, motion: str | None, briefs: Mapping[str, str], drivers: Mapping[str, str]) -> str:
    """The chair's Motion, unless the user's is exact, and the seats."""
    text = writer.message(CHAIR, MOTION, discussion_rules.escaped(d, CHAIR, motion)) if motion else ""
    text += discussion_rules.record(d, Settings(seats=dict(drivers), briefs=dict(briefs)))
    # The list comes last: an append that is cut short must not leave a seat with no brief.
    return text + writer.setting("participants", ", ".join([CHAIR, *briefs])) + writer.turn(NEXT)


def post(d: Snapshot, name: str, label: str, text: str) -> str:
    """A seat's Statement or Review."""
    table = Roundtable.of(d)
    owing = [seat.name for seat in table.seats if not seat.has_written(label)]
    if name not in owing or d.over:
        raise Refused(f"{name}'s {label} is no longer wanted.")
    reviews_follow = label == STATEMENT and not table.quick
    turn = CHAIR if owing == [name] and not reviews_follow else NEXT
    return writer.message(name, label, discussion_rules.escaped(d, name, text)) + writer.turn(turn)


def conclude(d: Snapshot, synthesis: str, outcome: Outcome) -> str:
    """The chair's synthesis, with the vote table and the dissent that code puts in whatever the chair wrote."""
    table = Roundtable.of(d)
    if table.stage != "verdict":
        raise Refused("The synthesis is no longer wanted.")
    written = replies.sections(replies.without_outcome(synthesis))
    sections = {heading: _demoted(written.get(heading) or "The chair left this out.") for heading in replies.HEADINGS}
    sections[replies.DISSENT] = _dissent(table, outcome, sections[replies.DISSENT])
    sections[replies.VOTES] = vote_table(table).markdown()
    parts = [f"## {heading}\n\n{text}" for heading, text in sections.items()]
    text = "\n\n".join([*parts, replies.OUTCOME.write(outcome)])
    marker = writer.end("NO VERDICT" if outcome == "none" else "VERDICT")
    return writer.message(CHAIR, VERDICT, discussion_rules.escaped(d, CHAIR, text)) + marker


def _dissent(table: Roundtable, outcome: Outcome, by_the_chair: str) -> str:
    """The dissenters come first, since the chair may have written that there are none."""
    dissenting = dissenters(table.seats, outcome)
    if not dissenting:
        return by_the_chair
    own_words = [_own_words(seat) for seat in table.seats if seat.name in dissenting]
    return "\n\n".join([*own_words, "What the chair itself lists as unanswered:", by_the_chair])


def _own_words(seat: TableSeat) -> str:
    words = (seat.review if seat.changed_position else seat.statement) or ""
    quotation = "\n".join(f"> {line}".rstrip() for line in words[:_QUOTED_CHARACTERS].split("\n"))
    return f"{seat.name} holds the position `{seat.position}`, in its own words:\n\n{quotation}"


def _demoted(text: str) -> str:
    """The five headings are the only ones of their rank, and an unclosed comment cannot hide what follows."""
    return _TOP_HEADING.sub("###", text).replace("<!--", "&lt;!--")
