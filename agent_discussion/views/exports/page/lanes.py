"""The picture of how positions moved: a lane for each participant, and a column for each moment. Pure."""

import math
from typing import NamedTuple

from ....discussion import proposals
from ....format.model import MAX_PARTICIPANTS, Discussion, Message
from ....format.names import fold, same
from ... import timeline
from ...timeline import Column, Lettered, Lettering

BAND_WIDTH = 13
"""The most columns that fit a phone. More go into further bands."""
MOST_COLUMNS = 8 * BAND_WIDTH


class Mark(NamedTuple):
    """A Round in its writer's lane. `look` is its class in the style sheet."""

    message: Message
    backs: Lettered | None
    look: str
    sign: str
    meaning: str


class Cell(NamedTuple):
    """One participant at one moment: the position that comes in, its Round if it has one, and what goes on."""

    column: Column
    before: Lettered | None
    mark: Mark | None
    after: Lettered | None


class Band(NamedTuple):
    """As many columns as fit side by side, with each participant's cells."""

    columns: list[Column]
    lanes: dict[str, list[Cell]]
    empty_columns: int


class Picture(NamedTuple):
    """All of the bands, and the proposals that they show."""

    bands: list[Band]
    drawn: list[Lettered]
    is_whole: bool
    has_side_by_side: bool


def picture(d: Discussion, lettering: Lettering) -> Picture | None:
    if not d.round:
        return None
    columns = timeline.columns(d)
    shown = columns[-MOST_COLUMNS:]
    positions: dict[str, Lettered | None] = {}
    for column in columns[:-MOST_COLUMNS]:
        positions = _after(column, positions, d, lettering)
    cells: dict[str, list[Cell]] = {name: [] for name in (*d.participants, *d.dropped)[:MAX_PARTICIPANTS]}
    for column in shown:
        before, positions = positions, _after(column, positions, d, lettering)
        for name, lane in cells.items():
            own = next((message for message in column.messages if same(message.speaker, name)), None)
            mark = _mark(own, lettering) if own else None
            lane.append(Cell(column, before.get(fold(name)), mark, positions.get(fold(name))))
    marks = [cell.mark for lane in cells.values() for cell in lane if cell.mark]
    drawn = {mark.backs.number: mark.backs for mark in marks if mark.backs}
    document = d.backing.get(0) if d.document else None
    if document:
        drawn[lettering.of(document).number] = lettering.of(document)
    return Picture(
        bands=_bands(shown, cells),
        drawn=[drawn[number] for number in sorted(drawn)],
        is_whole=len(shown) == len(columns),
        has_side_by_side=any(len(column.messages) > 1 for column in shown),
    )


def _after(
    column: Column, before: dict[str, Lettered | None], d: Discussion, lettering: Lettering
) -> dict[str, Lettered | None]:
    positions = {} if column.clears_positions else dict(before)
    for message in column.messages:
        binds = proposals.binds_its_author(message, d.settings.options)
        positions[fold(message.speaker)] = lettering.of_message(message) if binds else None
    return positions


def _bands(columns: list[Column], cells: dict[str, list[Cell]]) -> list[Band]:
    """Of even width, so that the last is not left with a column or two."""
    width = math.ceil(len(columns) / math.ceil(len(columns) / BAND_WIDTH))
    bands = []
    for start in range(0, len(columns), width):
        part = slice(start, start + width)
        lanes = {name: lane[part] for name, lane in cells.items()}
        bands.append(Band(columns[part], lanes, empty_columns=width - len(columns[part])))
    return bands


def _mark(message: Message, lettering: Lettering) -> Mark:
    backs, stance = lettering.of_message(message), message.stance
    if backs and stance:
        verb = "proposes" if stance.kind == "proposal" else "accepts"
        return Mark(message, backs, stance.kind, backs.letter, f"{verb} {backs.letter}")
    if stance and stance.kind == "deadlock":
        return Mark(message, None, "undecided", "×", "calls a deadlock")
    return Mark(message, None, "undecided", "", "backs nothing")
