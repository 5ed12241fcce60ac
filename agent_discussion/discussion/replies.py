"""What a seat's reply holds, and whether it must be sent back to be written again."""

import re
from typing import NamedTuple

from ..format import fences, syntax
from ..format.model import Stance
from ..format.names import fold, same
from ..format.stance import read_stance, split_last_line, wording
from ..format.words import count_words
from . import proposals, quoting, texts
from .cleaning import HEADING_LINE
from .snapshot import Snapshot

MAX_TITLE_WORDS = 60
_MESSAGE_LEEWAY = 1.5
_TEXT_LEEWAY = 1.05  # models cannot count, and a second call costs more than a few words too many

_UNDECIDED = re.compile(r"[-*_`# ]*+undecided[*_`. ]*+", re.IGNORECASE)
_DIGITS = re.compile(r"\d++")
UNDECIDED = "Undecided"


class Parts(NamedTuple):
    """A reply, with its edits made and its text taken out."""

    message: str
    proposed_text: str | None = None
    revises: int | None = None
    new_words: str = ""
    """What the seat wrote itself of the text: all of it, or what its edits put in."""
    fault: str | None = None
    """If there is one, the reply cannot count as it stands."""


def take_apart(reply: str, seen: Snapshot) -> Parts:
    """`seen` is the discussion as the seat was shown it."""
    if "<" not in reply:
        return Parts(reply)
    message = reply
    try:
        if texts.has_text_before_edits(reply):
            message, text = texts.split_text(reply)
            if texts.split_edits(message)[1]:
                raise texts.BadText("It has both a whole text and edits. Give one or the other.")
            return Parts(message, text, new_words=text or "")
        message, edits = texts.split_edits(reply)
        if not edits:
            return Parts(reply)
        if texts.split_text(message)[1] is not None:
            raise texts.BadText("It has both edits and a whole text. Give one or the other.")
        return Parts(message, _revised(edits, seen), edits[0].round, "\n".join(edit.new for edit in edits))
    except texts.BadText as fault:
        return Parts(message or reply, fault=str(fault))


def _revised(edits: list[texts.Edit], seen: Snapshot) -> str:
    number = edits[0].round
    if any(edit.round != number for edit in edits):
        raise texts.BadText("Its edits name several Rounds. Pick one text, and make every edit to that one.")
    base = texts.text_of(seen, number)
    if base is None:
        raise texts.BadText(f"Round {number} has no text to edit.")
    revised = texts.apply(base, edits)
    if not revised.strip():
        raise texts.BadText("Its edits leave no text.")
    return revised


def clear_stance(message: str) -> Stance | None:
    """The stance of a message that has exactly one, in form and as its last line."""
    before, last = split_last_line(message)
    stance = read_stance(last, literally=True)
    if stance is None or (stance.kind == "accepts" and stance.round is None):
        return None
    others = (read_stance(line, literally=True) for line in fences.blanked(before).split("\n") if ":" in line)
    return stance if all(other in (None, stance) for other in others) else None


def unclear_line(message: str, d: Snapshot) -> str | None:
    """For those who are not read back: why a message that has a stance line does not count as it seems to."""
    stance = clear_stance(message)
    if stance and stance.kind == "proposal" and d.settings.options:
        is_an_option = proposals.option_named(stance.text, d.settings.options)
        return None if is_an_option else f"The Proposal line must be one of: {'; '.join(d.settings.options)}."
    if stance or not any(map(read_stance, fences.blanked(message).split("\n"))):
        return None
    last = read_stance(split_last_line(message)[1])
    if last is None:
        return "Its stance must be the very last line, all on that one line."
    if last.kind == "accepts" and last.round is None:
        return '"Accepts: Round N" takes nothing after the number. If you have a condition, make it a Proposal.'
    return "It has more than one stance. Keep one."


def are_alike(one: str, other: str) -> bool:
    """Whether two replies are the same but for their numbers, such as a time or a count."""
    return _DIGITS.sub("0", one) == _DIGITS.sub("0", other)


def says_undecided(message: str) -> bool:
    return _UNDECIDED.fullmatch(split_last_line(message)[1]) is not None


def too_long(text: str, limit: int) -> str | None:
    count = count_words(text)
    return f"It has {count} words, and the limit is {limit}." if count >= limit * _MESSAGE_LEEWAY else None


def length_fault(parts: Parts, d: Snapshot) -> str | None:
    """A reply that is still too long after its repairs is posted anyway, and counts."""
    before, last = split_last_line(parts.message)
    fault = too_long(before if read_stance(last) else parts.message, d.words)
    if fault:
        return f"{fault} A plan or any other long text goes between <proposal> tags." if d.round else fault
    count = count_words(parts.proposed_text or "")
    if count > d.text_words * _TEXT_LEEWAY:
        return f"Its text has {count} words, and the limit is {d.text_words}. Cut what matters least."
    return None


def title_fault(parts: Parts) -> str | None:
    stance = clear_stance(parts.message)
    if stance and stance.kind == "proposal" and count_words(stance.text) > MAX_TITLE_WORDS:
        return (
            f"Its Proposal line has more than {MAX_TITLE_WORDS} words. Keep the line to one short sentence, and put "
            "the details between <proposal> tags above it."
        )
    return None


def speaks_for_another(message: str, d: Snapshot, name: str) -> str | None:
    for heading in HEADING_LINE.finditer(fences.blanked(message)):
        if not same(heading["name"], name) and _begins_a_message(heading, d):
            return f"It speaks for {heading['name']}. Write only your own message."
    return None


def _begins_a_message(heading: re.Match[str], d: Snapshot) -> bool:
    is_known = fold(heading["name"]) in d.known_names
    is_labelled = syntax.read_label(heading["label"])[0] in ("intro", "round")
    rest_of_line = heading.string[heading.end() : heading.end() + 3].split("\n")[0]
    if not heading["colon"] and rest_of_line.strip():
        return False
    if heading["bold"] or heading["hash"]:
        return is_known or is_labelled
    return is_known and is_labelled


def stance_fault(parts: Parts, seen: Snapshot) -> str | None:
    """Why a stance that is clear cannot stand with this reply. If it stays so, the Round is undecided."""
    stance = clear_stance(parts.message)
    if seen.settings.options and parts.proposed_text is not None:
        return "This is a vote between the user's options, so it takes no text."
    if stance and stance.kind == "accepts":
        if parts.proposed_text is not None:
            return "It both changes a text and accepts one. With changes, end with a Proposal line instead."
        if not seen.backing.get(stance.round or 0):
            return f"Round {stance.round} has no proposal to accept. To back an idea from it, make that a Proposal."
    if stance and stance.kind == "proposal" and parts.proposed_text is None:
        return _lacks_its_text(stance, seen)
    return None


def _lacks_its_text(stance: Stance, seen: Snapshot) -> str | None:
    if (wording(stance.text), None) in seen.proposals:
        return None
    for proposal in reversed(quoting.on_the_table(seen)):
        if wording(proposal.title) == wording(stance.text):
            return (
                f"Its line is that of Round {proposal.round}, without that Round's text. To back both, end with "
                f"`Accepts: Round {proposal.round}`. To change the text, give edits."
            )
    if seen.document:
        return "The user wants the document back, so a Proposal needs edits or a whole text. Round 0 can be accepted."
    return None
