"""What a seat's reply holds, and whether it must be sent back to be written again."""

import re
from collections.abc import Callable
from typing import NamedTuple

from ..format import fences, syntax, why
from ..format.model import Discussion, Stance
from ..format.names import fold, same
from ..format.stance import read_stance, split_last_line, wording
from ..format.words import count_words
from . import proposals, quoting, review_rules, texts
from .cleaning import HEADING_LINE
from .snapshot import Snapshot

MAX_TITLE_WORDS = 60
_MESSAGE_LEEWAY = 1.5
_TEXT_LEEWAY = 1.05  # models cannot count, and a second call costs more than a few words too many
_LEAST_KEPT = 0.5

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
    message = reply
    try:
        if texts.has_text_before_edits(reply):
            message, text = texts.split_text(reply)
            if texts.split_edits(message)[1]:
                raise texts.BadText("It has both a whole text and edits. Give one or the other.")
            return _with_whole_text(message, text, seen) if text else Parts(_why_above_stance(message))
        message, edits = texts.split_edits(reply)
        if not edits:
            return Parts(_why_above_stance(reply))
        if texts.split_text(message)[1] is not None:
            raise texts.BadText("It has both edits and a whole text. Give one or the other.")
        new_words = "\n".join(edit.new for edit in edits)
        return Parts(_why_above_stance(message), _revised(edits, seen), edits[0].round, new_words)
    except texts.BadText as fault:
        return Parts(message or reply, fault=str(fault))


def _why_above_stance(message: str) -> str:
    rest, reasons = why.split_why(message)
    before, last = split_last_line(rest)
    if reasons and message.lower().endswith("</why>") and (read_stance(last, literally=True) or says_undecided(last)):
        return quoting.joined(before.strip(), f"<why>\n{reasons}\n</why>", last)
    return message


def _with_whole_text(message: str, text: str, seen: Snapshot) -> Parts:
    document = seen.document.text if seen.document else None
    text = texts.unwrapped(text, document)
    if document is not None and why.split_why(text)[1] and not why.split_why(document)[1]:
        raise texts.BadText("Its <why> would become part of the user's document. Put it below </proposal>.")
    return Parts(_why_above_stance(message), text, new_words=text)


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
    if revised == base:
        raise texts.BadText(
            f"Its edits change nothing. To back that text as it is, end with `Accepts: Round {number}`."
        )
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
    message = why.split_why(parts.message)[0]
    before, last = split_last_line(message)
    fault = too_long(before if read_stance(last) else message, d.words)
    if fault:
        return f"{fault} A plan or any other long text goes between <proposal> tags." if d.round else fault
    if count := words_over_limit(parts.proposed_text, d):
        return f"Its text has {count} words, and the limit is {d.text_words}. Cut what matters least."
    return why_fault(parts.message)


def words_over_limit(text: str | None, d: Discussion) -> int | None:
    """The length of a proposed text, if that is too long."""
    count = count_words(text or "")
    return count if count > d.text_words * _TEXT_LEEWAY else None


def why_fault(message: str) -> str | None:
    fault = too_long(why.split_why(message)[1] or "", why.MAX_WORDS)
    return fault and f"Shorten its <why>. {fault}"


def cut_fault(parts: Parts, seen: Snapshot) -> str | None:
    """A whole text that is far shorter than the one it replaces may only point to the rest, so its seat is asked."""
    text = parts.proposed_text
    offered = [proposal for proposal in quoting.on_the_table(seen) if proposal.text]
    if text is None or parts.revises is not None or not offered or seen.settings.review:
        return None
    replaced = max(reversed(offered), key=lambda proposal: texts.shared_lines(text, proposal.text or ""))
    count, earlier_count = count_words(text), count_words(replaced.text or "")
    if count >= _LEAST_KEPT * min(earlier_count, seen.text_words):
        return None
    return (
        f"Its text has {count} words, and that of Round {replaced.round} has {earlier_count}. Nothing is filled in "
        "from an earlier text, so whatever it does not spell out is deleted. If you mean that cut, give the same "
        "reply again. If not, give edits, or write every part out."
    )


def secret_fault(parts: Parts, mask: Callable[[str], str]) -> str | None:
    """A mask would change the words that others are to back, so other words must be chosen."""
    stance = read_stance(split_last_line(parts.message)[1], literally=True)
    words = f"{stance.text if stance else ''}\n{parts.proposed_text or ''}"
    if mask(words) != words:
        return (
            "Its stance or its text holds a secret value, such as a key or a password. Name where that is kept instead."
        )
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
    if stance and stance.kind == "proposal":
        text = parts.proposed_text
        fault = review_rules.fault(text, seen) or _holds_a_mask(f"{stance.text}\n{text or ''}", seen)
        if fault or (wording(stance.text), text) in seen.proposals:
            return fault
        if text is None:
            return _lacks_its_text(stance, seen)
        if seen.document and text == seen.document.text:
            return "Its text is the user's document, unchanged. To back that, end with `Accepts: Round 0`."
    return None


def _holds_a_mask(words: str, seen: Snapshot) -> str | None:
    """It was copied from a masked file, unless the user wrote of it first."""
    if syntax.REDACTED not in words:
        return None
    notes = (seen.messages[index].text for index in seen.note_indexes)
    from_the_user = [seen.topic, seen.background, *seen.settings.options, *notes, texts.text_of(seen, 0) or ""]
    if any(syntax.REDACTED in given for given in from_the_user):
        return None
    return (
        f"It proposes `{syntax.REDACTED}`, which only hides a secret value from you. Name where that is kept instead."
    )


def _lacks_its_text(stance: Stance, seen: Snapshot) -> str | None:
    for proposal in reversed(quoting.on_the_table(seen)):
        if wording(proposal.title) == wording(stance.text):
            return (
                f"Its line is that of Round {proposal.round}, without that Round's text. To back both, end with "
                f"`Accepts: Round {proposal.round}`. To change the text, give edits."
            )
    if seen.document:
        return "The user wants the document back, so a Proposal needs edits or a whole text. Round 0 can be accepted."
    return None
