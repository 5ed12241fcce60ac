"""What a revision changed, by line and within a line by word. Pure."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from ..discussion.differences import between
from .summary import counted

MOST_WORDS = 1000
"""In a changed passage. A longer one is not compared word by word."""

# A word in a script that has spaces, or any other single character: "3. 加 it" is "3", ".", " ", "加", " ", "it".
_WORD = re.compile(
    r"""
    [^\W\u2e80-\U0003ffff]+  # letters and digits below the Chinese, Japanese and Korean blocks
    | .
    """,
    re.VERBOSE | re.DOTALL,
)


class Span(NamedTuple):
    """A part of a line. It is `marked` if it differs in a line that is otherwise much the same."""

    text: str
    marked: bool = False


class Row(NamedTuple):
    """One line of a revision as a view shows it. A `gap` stands for unchanged lines."""

    kind: Literal["same", "removed", "added", "gap"]
    spans: list[Span]

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)

    @property
    def sign(self) -> str:
        return {"same": " ", "removed": "-", "added": "+", "gap": "⋮"}[self.kind]

    @property
    def colour(self) -> str:
        return {"removed": "red", "added": "green"}.get(self.kind, "dim")


def rows(old_text: str, new_text: str) -> list[Row]:
    """Each changed passage, below the nearest line above it that holds any words."""
    old, new = old_text.split("\n"), new_text.split("\n")
    found: list[Row] = []
    shown_up_to = 0
    for change in between(old, new):
        unchanged = [line for line in old[shown_up_to : change.old.start] if line.strip()]
        if found and len(unchanged) > 1:
            found.append(Row("gap", []))
        if unchanged:
            found.append(Row("same", [Span(unchanged[-1])]))
        found += _passage([old[place] for place in change.old], [new[place] for place in change.new])
        shown_up_to = change.old.stop
    return found


def in_words(changed: Sequence[Row]) -> str:
    """Such as `3 lines added, 1 removed`."""
    added = sum(row.kind == "added" for row in changed)
    removed = sum(row.kind == "removed" for row in changed)
    if not added and not removed:
        return "no change"
    return f"{counted(added, 'line')} added, {removed:,} removed"


def _passage(old: list[str], new: list[str]) -> list[Row]:
    old_words, new_words = _WORD.findall("\n".join(old)), _WORD.findall("\n".join(new))
    old_marks, new_marks = _marks(old_words, new_words)
    removed = [Row("removed", spans) for spans in _lines(old_words, old_marks)] if old else []
    added = [Row("added", spans) for spans in _lines(new_words, new_marks)] if new else []
    return removed + added


def _marks(old: list[str], new: list[str]) -> tuple[set[int], set[int]]:
    """The places of the words that differ. None are marked in a passage that was rewritten."""
    old_places = [place for place, word in enumerate(old) if not word.isspace()]
    new_places = [place for place, word in enumerate(new) if not word.isspace()]
    if max(len(old_places), len(new_places)) > MOST_WORDS:
        return set(), set()
    old_marks: set[int] = set()
    new_marks: set[int] = set()
    words_in_common = len(old_places)
    for change in between([old[place] for place in old_places], [new[place] for place in new_places]):
        words_in_common -= len(change.old)
        old_marks.update(_stretch(old_places, change.old))
        new_marks.update(_stretch(new_places, change.new))
    if 2 * words_in_common <= min(len(old_places), len(new_places)):
        return set(), set()
    return old_marks, new_marks


def _stretch(places: list[int], changed: range) -> range:
    """From the first changed word to the last, with the spaces between them."""
    return range(places[changed[0]], places[changed[-1]] + 1) if changed else range(0)


def _lines(words: list[str], marks: set[int]) -> Iterator[list[Span]]:
    spans: list[Span] = []
    for place, word in enumerate(words):
        marked = place in marks
        if word == "\n":
            yield spans
            spans = []
        elif spans and spans[-1].marked == marked:
            spans[-1] = Span(spans[-1].text + word, marked)
        else:
            spans.append(Span(word, marked))
    yield spans
