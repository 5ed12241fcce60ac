"""The lines of a message that have a meaning: its stance, question and reservations, however they are decorated."""

import re
import unicodedata

from . import fences, syntax
from .escape import one_line
from .model import EXTERNAL, Stance

_STANCE = re.compile(syntax.INDENT + syntax.STANCE, syntax.FLAGS)
_ROUND_ALONE = re.compile(
    r"""[*_`]*+ (?:round)?+ [\s#]*+ ([0-9]{1,9}+) [*_`.!。\s]*+    # **Round 2**.""",
    syntax.FLAGS,
)
# A seat is asked what it means. A by-hand writer cannot be, so a line that it plainly had no use for is no stance.
_PLACEHOLDER = re.compile(
    r"""[\W_]*+ (?:
        (?: none | n/a | not[ ]yet | not[ ]applicable | nothing | tbd | unchanged | (?:the[ ])?+same )
        (?: [ ]yet | [ ]so[ ]far | [ ]for[ ]now | [ ]at[ ]this[ ]\w++ | [ ]as[ ]\w++(?:[ ]\w++)?+ )?+
        (?: [ ]?[—–(].*+ | [ ]-[ ].*+ | [\W_]*+ )          # None so far (we are close)
      | as[ ](?:before|above) \W*+
    )?+
    | <[^<>]*+>                                            # <the decision, in one sentence>
    """,
    syntax.FLAGS,
)


def is_model_seat(record: str | None) -> bool:
    """Whether a `seat` setting is that of a model which this package runs, and not a person or an open agent."""
    return record not in (None, EXTERNAL, "human")


def split_last_line(text: str) -> tuple[str, str]:
    """What comes before the last line, and that line. A closing `---` is not a line."""
    before, _, last = text.rpartition("\n")
    if before and not last.strip(syntax.RULE_CHARACTERS):
        before, _, last = before.rstrip().rpartition("\n")
    return before, last


def read_stance(line: str, *, literally: bool = False) -> Stance | None:
    """Unless it is read `literally`, a line such as `Proposal: none` is no stance."""
    match = _STANCE.match(line)
    if not match:
        return None
    words, keyword = _undecorated(match), match["word"].lower()
    if not wording(words):
        return None
    says_no = keyword != "proposal" and wording(words).lower() == "no"
    if not literally and (says_no or _PLACEHOLDER.fullmatch(words)):
        return None
    if keyword == "proposal":
        return Stance(kind="proposal", text=words)
    if keyword.startswith("deadlock"):
        return Stance(kind="deadlock", text=words)
    number = _ROUND_ALONE.fullmatch(words)
    return Stance(kind="accepts", text=words, round=int(number[1]) if number else None)


def _undecorated(match: re.Match[str]) -> str:
    rest = match["rest"].rstrip()
    closer = "" if match["shut"] else match["open"][::-1]
    if closer and rest.lstrip().startswith(closer):  # **Proposal:** words
        rest = rest.lstrip().removeprefix(closer)
    elif closer and rest.endswith(closer + "."):  # **Proposal: words**.
        rest = rest.removesuffix(closer + ".") + "."
    else:  # **Proposal: words**
        rest = rest.removesuffix(closer)
    rest = rest.strip()
    if len(rest) > 4 and rest.startswith("**") and rest.endswith("**") and "**" not in rest[2:-2]:
        rest = rest[2:-2].strip()
    return rest


def wording(words: str) -> str:
    """Two lines are the same if this is. Letter case counts, because `rm -r` is not `rm -R` everywhere."""
    return unicodedata.normalize("NFC", one_line(words)).removesuffix(".")


def read_question(text: str) -> str | None:
    """What a message asks the user. Several such lines are joined, so that none goes unheard."""
    if "uestion for" not in text.lower():
        return None
    return " ".join(_labelled_lines(syntax.QUESTION, text)) or None


def read_reservations(text: str) -> list[str]:
    """The risks that a backer names on lines of their own."""
    return _labelled_lines(syntax.RESERVATION, text)


def _labelled_lines(pattern: str, text: str) -> list[str]:
    lines = re.finditer(rf"^{syntax.INDENT}{pattern}", fences.blanked(text), syntax.FLAGS)
    found = (line["words"].strip().removesuffix("**") for line in lines)
    return [words for words in found if words]
