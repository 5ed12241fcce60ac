"""What a roundtable's reply says: its deciding lines, its quotation and its sections. Pure.

A line that decides something counts only if it is exactly in form. For any other, the seat is asked for it again.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase
from typing import Any, Generic, Literal, TypeVar, get_args

from ..format import fences

Position = Literal["support", "oppose", "support-with-conditions"]
Outcome = Literal["adopt", "adopt-with-conditions", "reject", "none"]
T = TypeVar("T")

VERDICT = "Verdict"
CONSENSUS = "Consensus"
DISSENT = "Dissent worth weighing"
VOTES = "Vote table"
CHANGE = "What would change the verdict"
HEADINGS = (VERDICT, CONSENSUS, DISSENT, VOTES, CHANGE)

FEWEST_QUOTED_WORDS = 3
_EMPHASIS = str.maketrans("", "", "*_`")


# Deciding lines


def labelled(label: str, text: str) -> list[str]:
    """What follows each `label:` that begins a line, through a model's decoration, or the line below such a heading."""
    pattern = rf"""
        ^ [-+*\#_`\d.) ]{{0,9}}+ {label} [*_` ]{{0,4}}+  # "- **Position", "## 2. Position"
        (?: [:：] [*_ ]{{0,4}}+ | $ )                    # ":** ", or the end of a heading
        \n{{0,2}}+ (.*+)                                 # "oppose", on this line or just below
    """
    found = re.findall(pattern, text, re.IGNORECASE | re.MULTILINE | re.VERBOSE)
    return [rest.strip().removesuffix("**").strip() for rest in found]


def _closing_lines(text: str) -> list[str]:
    """The last two lines. A review ends with two deciding lines, in either order."""
    return [line for line in text.split("\n") if line.strip()][-2:]


@dataclass(frozen=True)
class DecidingLine(Generic[T]):
    """One kind of line, such as `Position: oppose`, whose value is a `T`."""

    label: str
    forms: str
    """How it may be written, as a prompt shows it."""
    read_value: Callable[[str], T | None]
    """Given what follows the colon, in lower case."""
    write_value: Callable[[T], str] = str
    partner: str | None = None
    """The label of another deciding line, which may stand below this one."""

    def read(self, line: str) -> T | None:
        """The value of a line that is in form. Emphasis, letter case and a full stop make no difference."""
        label, _, value = line.translate(_EMPHASIS).replace("：", ":").lower().partition(":")
        if label.strip() != self.label.lower():
            return None
        return self.read_value(value.strip().rstrip(".。"))

    def write(self, value: T) -> str:
        return f"{self.label}: {self.write_value(value)}"

    def closing(self, text: str) -> T | None:
        """The value that `text` ends with. This is what counts in the file."""
        lines = _closing_lines(text)
        if lines and self.partner and labelled(self.partner, lines[-1]):
            lines.pop()
        return self.read(lines[-1]) if lines else None

    def mentions(self, text: str) -> list[str]:
        """What follows each use of the label, outside code."""
        return labelled(self.label, fences.blanked(text))

    def only_value(self, text: str) -> T | None:
        """The value, if every line with this label is in form and gives that one."""
        values = [self.read(f"{self.label}: {rest}") for rest in self.mentions(text)]
        return values[0] if values and values.count(values[0]) == len(values) else None

    def certain(self, draft: str) -> T | None:
        """The value, if there is no need to ask: the draft ends with it, and gives no other."""
        value = self.closing(draft)
        return value if value == self.only_value(draft) else None

    def answered(self, answer: str, *, draft: str) -> T | None:
        """What a seat said when asked for this line alone. To give the draft again confirms a line that is in form."""
        if answer.strip() == draft.strip():
            return self.only_value(answer)
        return self.certain(answer)


def _one_of(label: str, values: Sequence[T]) -> DecidingLine[T]:
    by_spelling = {str(value): value for value in values}
    forms = "\n".join(f"{label}: {value}" for value in values)
    return DecidingLine(label, forms, lambda written: by_spelling.get("-".join(written.split())))


POSITION: DecidingLine[Position] = _one_of("Position", get_args(Position))
REVIEW_POSITION = replace(POSITION, partner="Ranking")
OUTCOME: DecidingLine[Outcome] = _one_of("Outcome", get_args(Outcome))


def letters_of(lettering: Sequence[str]) -> dict[str, str]:
    """Each seat's letter, given the order in which one reviewer is shown them."""
    return dict(zip(lettering, ascii_uppercase, strict=False))


def ranked_seats(letters: Sequence[str], lettering: Sequence[str], reviewer: str) -> list[str] | None:
    """The other seats, best first. None unless each is ranked exactly once."""
    seats = {letter: name for name, letter in letters_of(lettering).items()}
    ranked = [seats.get(letter, "") for letter in letters if seats.get(letter) != reviewer]
    others = [name for name in lettering if name != reviewer]
    return ranked if sorted(ranked) == sorted(others) else None


def ranking_line(lettering: Sequence[str], reviewer: str) -> DecidingLine[list[str]]:
    """One reviewer's `Ranking: B, A, C`, whose value is the other seats' names."""
    letters = letters_of(lettering)

    def read(value: str) -> list[str] | None:
        return ranked_seats([letter.strip() for letter in re.split("[,，、>]", value.upper())], lettering, reviewer)

    def write(ranked: list[str]) -> str:
        return ", ".join(letters[name] for name in ranked)

    others = ", ".join(letter for name, letter in letters.items() if name != reviewer)
    forms = f"Ranking: <each of {others} once, best first, with commas between>"
    return DecidingLine("Ranking", forms, read, write, partner="Position")


def ending_with(draft: str, decided: Sequence[tuple[DecidingLine[Any], Any]]) -> str:
    """`draft`, closed by these lines in form. A line that says more than its form stays above them."""
    if all(line.closing(draft) == value for line, value in decided):
        return draft
    body = draft.split("\n")
    while body and (not body[-1].strip() or any(line.read(body[-1]) for line, _ in decided)):
        body.pop()
    closing = "\n".join(line.write(value) for line, value in decided)
    return "\n".join([*body, "", closing]).lstrip()


# Quotations

_QUOTATION_MARK = re.compile(
    r"""
      ["“”„‟«»‹›「」『』《》〈〉〝〞〟＂｢｣‘‚‛״]  # "so", „so“, «so», 「so」
    | (?<![A-Za-z]) ['’] | ['’] (?![A-Za-z])   # 'so', but not the apostrophe of don't
    """,
    re.VERBOSE,
)
_UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(
    rf"""
      [{_UNSPACED}]         # one character of Chinese, Japanese, Thai, Lao, Burmese or Khmer
    | [^\W_{_UNSPACED}]++   # a word of any other script
    """,
    re.VERBOSE,
)


def quoted_seat(review: str, statements: Mapping[str, str]) -> str | None:
    """Whose statement the review really quotes. An ellipsis may stand for words that are left out."""
    searchable = {name: _searchable(text) for name, text in statements.items()}
    # Languages disagree on which mark opens a quotation, so whatever stands between two marks is tried.
    for quotation in _QUOTATION_MARK.split(review)[1:-1]:
        parts = [_searchable(part) for part in quotation.replace("...", "…").split("…") if _WORD.search(part)]
        if len("".join(parts).split()) < FEWEST_QUOTED_WORDS:
            continue
        for name, statement in searchable.items():
            if all(part in statement for part in parts):
                return name
    return None


def _searchable(text: str) -> str:
    """Its words in lower case, with a space on each side of each."""
    return f" {' '.join(_WORD.findall(text.casefold()))} "


# The synthesis

_HEADING = re.compile(
    rf"""
    ^ (?P<markup> [\#*_ ]{{2,9}}+ ) (?: \d [.)] [ ] )?+            # "## ", "**1. "
    (?P<heading> {"|".join(map(re.escape, HEADINGS))} ) [*_ ]*+    # "Verdict**"
    (?: : [*_ ]*+ | $ )                                            # text may follow a colon
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)


def sections(synthesis: str) -> dict[str, str]:
    """The text under each of the five headings that is there."""
    _, *pieces = _HEADING.split(synthesis)
    spelled = {heading.casefold(): heading for heading in HEADINGS}
    found: dict[str, str] = {}
    for written, text in zip(pieces[1::3], pieces[2::3], strict=True):
        heading = spelled.get(written.casefold(), written)
        found[heading] = f"{found.get(heading, '')}\n\n{text.strip()}".strip()
    return found


def last_synthesis(reply: str) -> str:
    """A reply that echoes its prompt, or starts again, has several Verdict headings. The last one begins the answer."""
    starts = [
        match.start()
        for match in _HEADING.finditer(reply)
        if "#" in match["markup"] and match["heading"].title() == VERDICT
    ]
    return reply[starts[-1] :] if len(starts) > 1 else reply


def without_outcome(synthesis: str) -> str:
    if OUTCOME.closing(synthesis) is None:
        return synthesis
    return synthesis.rstrip().rpartition("\n")[0]


def lacking_headings(synthesis: str) -> list[str]:
    """Those that the chair must write, and that have no text. The vote table is not the chair's."""
    found = sections(without_outcome(synthesis))
    return [heading for heading in HEADINGS if heading != VOTES and not found.get(heading)]
