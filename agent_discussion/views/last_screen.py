"""How a run in a terminal ends: one screen that tells someone who saw nothing else what happened, and what to do."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..discussion import result, review_rules
from ..format.escape import visible
from ..format.findings import Finding
from ..format.model import Discussion
from . import changes, summary, timeline
from .wrapping import cut, width, wrapped

_ROWS_OF_A_PROMPT = 1
_MOST_ITEMS = 3
_OUTCOME_COLOURS = {"agreed": "green", "verdict": "green", "deadlocked": "red", "no-verdict": "red"}


class Paragraph(NamedTuple):
    """Some lines of the screen, and their colour."""

    text: str
    colour: str | None = None
    hanging: int = 2


def fitted(d: Discussion, remark: str | None, ways_on: Sequence[str], columns: int, rows: int) -> list[Paragraph]:
    """`remark` stands below the outcome. The `ways_on` and a review's verdict are never cut."""
    ending = [Paragraph(way) for way in ways_on]
    if verdict := result.verdict(d):
        ending.append(Paragraph(verdict, _colour(d)))
    ending = [_laid_out(paragraph, columns) for paragraph in ending]
    room = rows - _ROWS_OF_A_PROMPT - sum(_rows(paragraph.text, columns) for paragraph in ending)
    # A message may be far longer than any screen, and is not worth wrapping whole.
    account = [_laid_out(each._replace(text=each.text[: rows * columns]), columns) for each in _account(d, remark)]
    return _shortened(account, columns, max(2, room)) + ending


def _account(d: Discussion, remark: str | None) -> Iterator[Paragraph]:
    """Others' words are indented, so that none can pass for a line of ours."""
    if d.settings.review and d.state == "agreed":  # the Proposal line has no say in a review
        headline, *rest = f"Pass {d.settings.review} of the review, by {', '.join(d.participants)}.", *result.caveats(d)
    else:
        headline, *rest = result.standing(d) if d.kind == "discussion" else summary.outcome(d).split("\n")
    yield Paragraph(headline, _colour(d))
    yield from map(Paragraph, filter(None, [*rest, remark, _size_of_the_text(d)]))
    yield from (_finding(finding, d) for finding in d.findings)
    for section in result.gist(d) if d.kind == "discussion" else summary.sections(d):
        items = section.items[:_MOST_ITEMS]
        share = f" ({len(items)} of {len(section.items)})" if len(section.items) > len(items) else ""
        yield Paragraph(f"{section.heading}{share}:", "bold")
        for item in items:
            lines = [line for line in f"{item.source}: {item.words}".split("\n") if line.strip()]
            yield Paragraph("\n".join(f"  {line}" for line in lines), hanging=0)


def _finding(finding: Finding, d: Discussion) -> Paragraph:
    """The title comes last, so that no cut takes the place or the remark."""
    asides = ", ".join(filter(None, [summary.place(finding, Path()), review_rules.remark(finding, d)]))
    lead = f"{finding.number}. {finding.level.title()}" + (f" ({asides})" if asides else "")
    return Paragraph(f"  {lead}: {finding.title}", summary.level_colour(finding), hanging=3)


def _colour(d: Discussion) -> str:
    if d.settings.review:
        return "green" if result.succeeded(d) else "red"
    return _OUTCOME_COLOURS.get(d.state, "yellow")


def _size_of_the_text(d: Discussion) -> str | None:
    if d.agreed_text is None or d.settings.review:
        return None
    size = f"The agreed text has {summary.length(d.agreed_text)}"
    if d.document is None:
        return f"{size}."
    return f"{size}. In {d.document.source.path}: {changes.in_words(timeline.whole_change(d))}."


def _laid_out(paragraph: Paragraph, columns: int) -> Paragraph:
    return paragraph._replace(text="\n".join(wrapped(visible(paragraph.text), columns, paragraph.hanging)))


def _rows(text: str, columns: int) -> int:
    return sum(max(1, math.ceil(width(line) / columns)) for line in text.split("\n"))


def _shortened(paragraphs: list[Paragraph], columns: int, room: int) -> list[Paragraph]:
    """The longest gives up a row until all fit. If one row each is still too many, the last ones go."""
    if len(paragraphs) > room:
        paragraphs = [*paragraphs[: room - 1], Paragraph(f"… and {len(paragraphs) - room + 1} more lines.")]
    shares = [min(room, _rows(paragraph.text, columns)) for paragraph in paragraphs]
    while sum(shares) > room:
        shares[max(reversed(range(len(shares))), key=shares.__getitem__)] -= 1
    pairs = zip(paragraphs, shares, strict=True)
    return [paragraph._replace(text=_first_rows(paragraph.text, share, columns)) for paragraph, share in pairs]


def _first_rows(text: str, rows: int, columns: int) -> str:
    if _rows(text, columns) <= rows:
        return text
    line, _, rest = text.partition("\n")
    if _rows(line, columns) >= rows:
        # A terminal leaves a row's last cell empty where a wide character would not fit.
        return cut(f"{line} …", rows * (columns - 1))
    return f"{line}\n{_first_rows(rest, rows - _rows(line, columns), columns)}"
