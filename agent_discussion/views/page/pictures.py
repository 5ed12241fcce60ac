"""The page's pictures. They are tables, so that they reflow on a phone, print, and can be read aloud."""

from collections import deque
from collections.abc import Iterator, Sequence

from ...format.model import MAX_PARTICIPANTS, Discussion
from ...format.names import fold, same
from ...roundtable.history import Roundtable, TableSeat
from ..story import Course, Option, Step
from .pieces import People, badge, hue, text, words

BAND = 13
"""The most columns that fit a phone. More go into further tables."""
MOST_STEPS = 8 * BAND


def positions(d: Discussion, course: Course, people: People) -> Iterator[str]:
    if not d.round:
        return
    held: dict[str, Option | None] = {}
    earlier: deque[Step] = deque()
    for step in course.steps():
        earlier.append(step)
        if len(earlier) > MOST_STEPS:
            _advance(held, earlier.popleft())
    steps = list(earlier)
    yield '<section id="positions"><h2>How positions moved</h2>'
    if held:
        yield f'<p class="about">Only the last {MOST_STEPS} steps are drawn.</p>'
    bands = -(-len(steps) // BAND)
    size = -(-len(steps) // bands)
    for start in range(0, len(steps), size):
        yield from _band(steps[start : start + size], size, (*d.participants, *d.dropped), held, people)
    yield (
        '<p class="key"><span><i class="badge"></i> proposes</span> <span><i class="badge accepts"></i> accepts</span> '
        '<span><i class="badge undecided"></i> backs nothing</span></p>'
    )
    drawn = {step.option.number: step.option for step in steps if step.option}
    yield from legend([drawn[number] for number in sorted(drawn)], people, course.chosen)
    yield "</section>\n"


def _advance(held: dict[str, Option | None], step: Step) -> None:
    if step.afresh:
        held.clear()
    held[fold(step.message.speaker)] = step.option


def _band(
    steps: Sequence[Step], size: int, names: Sequence[str], held: dict[str, Option | None], people: People
) -> Iterator[str]:
    lanes: dict[str, list[str]] = {name: [] for name in names[:MAX_PARTICIPANTS]}
    for step in steps:
        before = {name: held.get(fold(name)) for name in lanes}
        _advance(held, step)
        for name, cells in lanes.items():
            # A cell has two halves: the position that comes in, and the one that goes on.
            halves = "".join(
                f'<i class="{side} {hue(option)}"></i>'
                for side, option in (("in", before[name]), ("out", held.get(fold(name))))
                if option
            )
            mark = _mark(step) if same(step.message.speaker, name) else ""
            cells.append(f"""<td{' class="note"' * (step.message.kind == "note")}>{halves}{mark}</td>""")
    spare = "<td></td>" * (size - len(steps))
    yield '<table class="lanes"><tr><th scope="col">Round</th>'
    for step in steps:
        label = "Note" if step.message.kind == "note" else step.message.round
        yield f'<th scope="col" class="{step.message.kind}"><a href="#line-{step.message.line}">{label}</a></th>'
    yield f"{spare}</tr>"
    for name, cells in lanes.items():
        yield f'<tr><th scope="row">{people.listed([name])}</th>{"".join(cells)}{spare}</tr>'
    yield "</table>\n"


def _mark(step: Step) -> str:
    message, option = step.message, step.option
    if option and message.stance:
        look, sign = f"{message.stance.kind} {hue(option)}", option.letter
        meaning = f"{'proposes' if message.stance.kind == 'proposal' else 'accepts'} {sign}"
    elif message.stance and message.stance.kind == "deadlock":
        look, sign, meaning = "undecided", "×", "calls a deadlock"
    else:
        look, sign, meaning = "undecided", "", "backs nothing"
    title = text(f"{message.label}: {message.speaker} {meaning}")
    return f'<a class="badge {look}" href="#line-{message.line}" title="{title}" aria-label="{title}">{sign}</a>'


def legend(options: Sequence[Option], people: People, chosen: Option | None = None) -> Iterator[str]:
    for option in options:
        proposal = option.proposal
        fate = "agreed" if option is chosen else f"backed by {people.listed(option.backers)}" if option.backers else ""
        origin = " · ".join(filter(None, [f"{text(proposal.speaker)}, Round {proposal.round}", fate]))
        yield (
            f'<p class="option{" chosen" * (option is chosen)}">{badge(option)}'
            f'<span dir="auto">{words(proposal.title)} <small>{origin}</small></span></p>'
        )


def votes(table: Roundtable, people: People) -> Iterator[str]:
    if not table.seats:
        return
    yield '<section id="votes"><h2>Votes and rankings</h2><div class="camps">'
    for position in ("support", "support-with-conditions", "oppose", None):
        if camp := [seat.name for seat in table.seats if seat.position == position]:
            label = (position or "no position").replace("-", " ").capitalize()
            yield (
                f'<p class="{position or "none"}" style="flex-grow:{len(camp)}">'
                f"<b>{label}: {len(camp)}</b>{people.listed(camp)}</p>"
            )
    yield "</div>"
    if rankers := [seat for seat in table.seats[:MAX_PARTICIPANTS] if seat.ranking]:
        yield '<p class="about">Where each seat’s statement was ranked by the others; 1 is best.</p>'
        yield '<table class="ranks"><tr><td></td>'
        yield from (f'<th scope="col"><span>by {text(seat.name)}</span></th>' for seat in rankers)
        yield '<th scope="col">Mean</th></tr>'
        for seat in sorted(table.seats, key=lambda seat: seat.mean_rank or len(table.seats)):
            yield f'<tr><th scope="row">{people.listed([seat.name])}</th>'
            yield from (_rank(seat, ranker.ranking or []) for ranker in rankers)
            yield f"<td><b>{f'{seat.mean_rank:.2f}' if seat.mean_rank else '–'}</b></td></tr>"
        yield "</table>"
    yield "</section>\n"


def _rank(seat: TableSeat, ranking: list[str]) -> str:
    if seat.name not in ranking:
        return "<td>–</td>"
    place = ranking.index(seat.name) + 1
    return f'<td class="place-{place}">{place}</td>'
