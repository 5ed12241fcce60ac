"""The record as one HTML page that needs nothing else: the outcome, a picture of the argument, the transcript."""

from collections.abc import Iterator
from importlib.resources import files
from string import ascii_uppercase

from ...format.model import Discussion, Message
from ...roundtable.history import Roundtable
from .. import markup, summary
from ..story import Course, argument, brief
from . import pictures
from .pieces import People, badge, text, words

# Nothing from a message is ever written as HTML. The policy is a second wall.
_HEAD = """<!doctype html>
<html>
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
"""


def render(d: Discussion) -> Iterator[str]:
    people, course, table = People(d), Course(d), summary.status(d)
    style = files(__name__).joinpath("style.css").read_text(encoding="utf-8")
    yield f"{_HEAD}<title>{text(d.topic)}</title>\n<style>\n{style}</style>\n</head>\n<body>\n<main>\n<header>"
    yield f'<p class="about">{" · ".join(filter(None, [d.kind.title(), text(d.started or "")]))}</p>'
    yield f'<h1 dir="auto" class="{"long" * (len(d.topic) > 80)}">{words(d.topic)}</h1></header>\n'
    if isinstance(table, Discussion):
        yield from _outcome(d, course, people)
        yield from pictures.positions(d, course, people)
    else:
        yield from _verdict(table, people)
        yield from pictures.votes(table, people)
    yield '<section id="transcript"><h2>Transcript</h2>\n'
    if d.background:
        yield f'<article class="note"><h3>Background</h3><div dir="auto">{markup.html(d.background)}</div></article>\n'
    seats = [] if isinstance(table, Discussion) else table.seats
    letterings = {(seat.name, seat.review): seat.lettering for seat in seats}
    for message in d.messages:
        yield _message(message, course, people, letterings.pop((message.speaker, message.text), []))
    yield "</section>\n<footer>Built from the file by agent-discussion, with no model call.</footer>\n"
    yield "</main>\n</body>\n</html>\n"


def _outcome(d: Discussion, course: Course, people: People) -> Iterator[str]:
    title = {
        "agreed": f"{'Declared agreed' if d.unconfirmed else 'Agreed'} in Round {d.round}",
        "active": f"Still going: Round {d.round} of {d.limit}",
    }.get(d.state, f"{d.state.title()} after Round {d.round}")
    yield f'<section id="outcome" class="{"active" if d.unconfirmed else d.state}"><h2>{title}</h2>'
    if d.state == "agreed":
        yield f'<p class="decision" dir="auto">{words(d.summary or "No summary was given.")}</p>'
    else:
        yield f'<p class="decision">No decision{"" if d.over else " yet"}.</p>'
        if points := course.unresolved():
            yield f'<h3>Unresolved points</h3><div dir="auto">{markup.html(points)}</div>'
        yield from pictures.legend([option for option in course.options.values() if option.backers], people)
    undecided = [name for name, held in d.positions.items() if held is None and d.state != "agreed"]
    for label, names in (
        ("Backed by", course.backers),
        ("Declared or let stand by", course.assenting),
        ("Not confirmed by", d.unconfirmed),
        ("Undecided:", undecided),
        ("Dropped:", d.dropped),
    ):
        if names:
            yield f'<p class="who">{label} {people.listed(names)}</p>'
    yield "</section>\n"


def _verdict(table: Roundtable, people: People) -> Iterator[str]:
    title, look = {
        "verdict": ("Verdict", "verdict"),
        "no-verdict": ("No verdict", "deadlocked"),
        "closed": ("Closed with no verdict", "closed"),
        "active": (f"Unfinished: {summary.STAGES[table.stage]}", "active"),
    }[table.state]
    yield f'<section id="outcome" class="{look}"><h2>{title}</h2>'
    yield f'<div class="paragraph" dir="auto">{markup.html(table.summary or "No decision.")}</div>'
    if table.motion and table.motion != table.topic:
        yield f'<p class="who" dir="auto">The motion: {words(table.motion)}</p>'
    if table.dissenters:
        yield f'<p class="who">Dissent: {people.listed(table.dissenters)}</p>'
    yield "</section>\n"


def _message(message: Message, course: Course, people: People, lettering: list[str]) -> str:
    stance, option, footer = message.stance, course.option(message), ""
    if stance and option:
        verb = "Proposes" if stance.kind == "proposal" else f"Accepts Round {stance.round}"
        quoted = stance.text if stance.kind == "proposal" else brief(option.proposal.title)
        footer = f"{badge(option)}<span><b>{verb}:</b> {words(quoted)}</span>"
    elif stance:
        verb = "Deadlock" if stance.kind == "deadlock" else "Backs nothing; wrote that it accepts"
        footer = f"<span><b>{verb}:</b> {words(stance.text)}</span>"
    elif lettering:
        shown = (
            f"{letter} is {people.listed([name])}" for letter, name in zip(ascii_uppercase, lettering, strict=False)
        )
        footer = f"<small>This reviewer saw letters, not names: {', '.join(shown)}.</small>"
    look = "note" if message.kind == "note" else people.look(message.speaker)
    label = " · ".join(filter(None, [message.label, people.driver(message.speaker)]))
    return (
        f'<article id="line-{message.line}" class="{look}">'
        f"<h3>{people.listed([message.speaker])} <small>{text(label)}</small></h3>"
        f'<div dir="auto">{markup.html(argument(message))}</div>'
        + (f'<p class="stance" dir="auto">{footer}</p>' if footer else "")
        + "</article>\n"
    )
