"""Puts what people and models wrote into a prompt, so that it stays text and the prompt stays bounded."""

import re
from collections.abc import Container, Iterable
from functools import lru_cache

from ..format import writer
from ..format.escape import escape
from ..format.model import Message, Proposal
from ..format.names import same
from ..format.words import count_words
from . import proposals, texts
from .snapshot import Snapshot

TRANSCRIPT_CHARACTERS = 60_000
_MOST_CHANGED = 0.5
"""Changes that are longer than this share of the text tell less than the text does."""


def joined(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def tagged(tag: str, text: str, attributes: str = "") -> str:
    """`text` between tags that it cannot close."""
    inside = re.sub(rf"<(?=/{tag}\b)", "&lt;", text.strip("\n"), flags=re.IGNORECASE)
    return f"<{tag}{attributes}>\n{inside}\n</{tag}>"


def transcript(d: Snapshot, since: int = 0, *, leave_out: str | None = None) -> str:
    """The messages from index `since` on. Beyond a fixed size the oldest are left out, but never a Note."""
    newest_first = (
        index
        for index in range(len(d.messages) - 1, since - 1, -1)
        if d.messages[index].kind != "document" and not same(leave_out, d.messages[index].speaker)
    )
    shown, is_whole = _as_many_as_fit(d, newest_first)
    shown.update(index for index in d.note_indexes if index >= since)
    body = "".join(quoted(d.messages[index], d.known_names) for index in sorted(shown))
    if not body:
        return ""
    return tagged("messages", body if is_whole else f"(Earlier messages are left out for length.)\n\n{body}")


def _as_many_as_fit(d: Snapshot, indexes: Iterable[int]) -> tuple[set[int], bool]:
    """At least one; and whether that is all of them."""
    taken: set[int] = set()
    characters_left = TRANSCRIPT_CHARACTERS
    for index in indexes:
        characters_left -= len(d.messages[index].text) + 200
        if characters_left < 0 and taken:
            return taken, False
        taken.add(index)
    return taken, True


def quoted(message: Message, known: frozenset[str]) -> str:
    """A message as the file spells it, so that nothing in it can pass for another's. Its text is only mentioned."""
    remarks = []
    if message.saw is not None:
        remarks.append("an opening" if message.saw == 0 else f"written after Round {message.saw}")
    if message.proposed_text is not None:
        remarks.append("with a text" if message.revises is None else f"revises the text of Round {message.revises}")
    return _quoted(message.speaker, ", ".join([message.label, *remarks]), message.text, known)


@lru_cache(maxsize=512)
def _quoted(speaker: str, label: str, text: str, known: frozenset[str]) -> str:
    return writer.message(speaker, label, escape(text, known))


def on_the_table(d: Snapshot) -> list[Proposal]:
    """What is backed, what was offered in an opening and awaits an answer, and what stood before a Note or a drop."""
    found = [d.backing.get(0), *d.history.talk.stood_before, *(standing.proposal for standing in d.standing)]
    for index in d.last_spoke.values():
        message = d.messages[index]
        if index >= d.counted_from and proposals.is_opening(message):
            found.append(d.backing.get(message.round or 0))
    each_once = {id(proposal): proposal for proposal in found if proposal}
    return sorted(each_once.values(), key=lambda proposal: proposal.round)


def document(d: Snapshot) -> str:
    if d.document is None:
        return ""
    path = d.document.source.path
    return f"The user's document, {path}, is Round 0:\n{_tagged_text(0, d.document.text)}"


def texts_on_the_table(d: Snapshot, already_shown: Container[int] = ()) -> str:
    """Each text in full, because an edit must quote it exactly; and what a revision changed."""
    parts = []
    for proposal in on_the_table(d):
        if proposal.text is not None and proposal.round != 0 and proposal.round not in already_shown:
            parts += [proposed_text(proposal), changes(d, proposal)]
    return joined(*parts)


def proposed_text(proposal: Proposal) -> str:
    text = proposal.text or ""
    return f"The text of Round {proposal.round}, {count_words(text)} words:\n{_tagged_text(proposal.round, text)}"


def changes(d: Snapshot, proposal: Proposal) -> str:
    earlier = None if proposal.revises is None else texts.text_of(d, proposal.revises)
    if earlier is None or proposal.text is None:
        return ""
    changed = texts.changes(earlier, proposal.text)
    if not changed or len(changed) > _MOST_CHANGED * len(proposal.text):
        return ""
    return f"What Round {proposal.round} changed in the text of Round {proposal.revises}:\n{tagged('changes', changed)}"


def _tagged_text(number: int, text: str) -> str:
    return tagged("proposed-text", text, f' round="{number}"')
