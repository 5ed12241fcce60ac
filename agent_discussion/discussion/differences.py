"""Where two sequences differ, in bounded time."""

from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

MOST_COMPARISONS = 20_000_000
"""That difflib could need. Past this, a match must begin at an item that is not repeated, as an empty line is."""


class Change(NamedTuple):
    """The `old` items give way to the `new` ones. Either range may be empty."""

    old: range
    new: range


def between(old: Sequence[object], new: Sequence[object]) -> list[Change]:
    """Where two sequences differ, in order."""
    shorter = min(len(old), len(new))
    head = next((place for place in range(shorter) if old[place] != new[place]), shorter)
    tail = next((place for place in range(shorter - head) if old[-1 - place] != new[-1 - place]), shorter - head)
    old_middle, new_middle = old[head : len(old) - tail], new[head : len(new) - tail]
    counts = Counter(new_middle)
    equal_pairs = sum(counts[item] for item in old_middle)
    is_costly = equal_pairs * min(len(old_middle), len(new_middle)) > MOST_COMPARISONS
    matcher = SequenceMatcher(lambda item: is_costly and counts[item] > 1, old_middle, new_middle, autojunk=False)
    return [
        Change(range(head + old_start, head + old_stop), range(head + new_start, head + new_stop))
        for tag, old_start, old_stop, new_start, new_stop in matcher.get_opcodes()
        if tag != "equal"
    ]


def as_text(old_text: str, new_text: str) -> str:
    """Each changed passage, with `-` and `+` before its lines, below the number of the line where it begins."""
    old, new = old_text.split("\n"), new_text.split("\n")
    lines = []
    for change in between(old, new):
        lines.append(f"At line {change.old.start + 1}:")
        lines += [f"- {old[place]}" for place in change.old] + [f"+ {new[place]}" for place in change.new]
    return "\n".join(lines) or "No difference."
