"""Proposed texts: finding one in a message, revising one by edits, and telling what changed."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from ..format import fences, syntax
from ..format.model import Discussion
from . import differences

_TAG = re.compile(rf"^{syntax.INDENT}{syntax.TEXT_TAG}", syntax.FLAGS)
_EDIT_OPENS = re.compile(
    r"""^ [ \t]*+ <edit \s++ round \s*+ = \s*+ ["']?+ (?P<round> [0-9]{1,9}+ ) ["']?+ \s*+ >    # <edit round="2">""",
    syntax.FLAGS,
)
_ANY_EDIT_TAG = re.compile(r"^[ \t]*+<(?:edit\b|old>|new>)|<edit\s++round", re.IGNORECASE | re.MULTILINE)
_ANY_OPENING_TAG = re.compile(r"<proposal\b", re.IGNORECASE)
_OLD_OPENS = re.compile(r"\s*+<old>")
_OLD_TO_NEW = re.compile(r"</old>\s*+<new>")
_NEW_CLOSES = re.compile(r"</new>\s*+(?:(?=<old>)|(?P<last></edit>))")
_EMPTY_LINES_AT_THE_START = re.compile(r"\A(?:[ \t]*+\n)++")
_ALIKE = 0.3
"""The share of its lines that a text must have from an earlier one, to be shown as a revision of it."""


class BadText(Exception):
    """Why a text or its edits cannot be used, in words for whoever wrote them."""


class Edit(NamedTuple):
    """One passage of a Round's text, and what replaces it."""

    round: int
    old: str
    new: str


def split_text(message: str) -> tuple[str, str | None]:
    """The message without the text between its <proposal> tags, and that text."""
    if "<proposal>" not in message.lower():
        return message, None
    opening = next((tag for tag in _TAG.finditer(fences.blanked(message)) if not tag["tag"].startswith("/")), None)
    if opening is None:
        return message, None
    closings = [tag for tag in _TAG.finditer(message, opening.end()) if tag["tag"].startswith("/")]
    if not closings:
        raise BadText("Its text has no end. Put </proposal> alone on the line below the text.")
    text = _EMPTY_LINES_AT_THE_START.sub("", message[opening.end() : closings[-1].start()]).rstrip("\n")
    if not text.strip():
        raise BadText("There is nothing between its <proposal> tags. Give the text, or leave the tags out.")
    return _joined(message[: opening.start()], message[closings[-1].end() :]), text


def has_text_before_edits(message: str) -> bool:
    """Each may quote the other's tags, so the one that opens first is the one that is meant."""
    prose = fences.blanked(message)
    text, edit = _TAG.search(prose), _EDIT_OPENS.search(prose)
    return text is not None and (edit is None or text.start() < edit.start())


def split_edits(message: str) -> tuple[str, list[Edit]]:
    """The message without its <edit> blocks, and the edits."""
    prose: list[str] = []
    edits: list[Edit] = []
    position = 0
    # An edit in a code fence is only quoted. The fences within earlier edits must not count, so they are passed first.
    while block := _EDIT_OPENS.search(fences.blanked(message[position:])):
        prose.append(message[position : position + block.start()])
        position = _read_block(message, int(block["round"]), position + block.end(), edits)
    prose.append(message[position:])
    rest = _joined(*prose)
    _refuse_stray_tags(rest)
    return rest, edits


def _refuse_stray_tags(message: str) -> None:
    """Otherwise a plan would be posted as prose, and only its title agreed."""
    prose = fences.without_code(message)
    if _ANY_EDIT_TAG.search(prose):
        raise BadText('Each edit must begin with <edit round="N"> on a line of its own.')
    if _ANY_OPENING_TAG.search(prose) and "</proposal>" in prose.lower() and split_text(message)[1] is None:
        raise BadText("Put <proposal> and </proposal> each alone on a line, with nothing else in the tags.")


def _read_block(message: str, number: int, position: int, edits: list[Edit]) -> int:
    """Add the block's edits to `edits`, and give the place where it ends."""
    while True:
        old = _OLD_OPENS.match(message, position)
        between = old and _OLD_TO_NEW.search(message, old.end())
        closing = between and _NEW_CLOSES.search(message, between.end())
        if not (old and between and closing):
            raise BadText('An edit is not in the form <edit round="N"><old>…</old><new>…</new></edit>.')
        passages = message[old.end() : between.start()], message[between.end() : closing.start()]
        edits.append(Edit(number, *passages))
        position = closing.end()
        if closing["last"]:
            return position


def _joined(*parts: str) -> str:
    return "\n\n".join(part.strip() for part in parts if part.strip())


def text_of(d: Discussion, number: int) -> str | None:
    """The text that Round `number` backs."""
    proposal = d.backing.get(number)
    return proposal.text if proposal else None


def apply(text: str, edits: Sequence[Edit]) -> str:
    """The text with all of the edits made. If any cannot be made, none is."""
    located = [_locate(text, _without_layout(text, edit)) for edit in edits]
    misses = [found for found in located if isinstance(found, str)]
    if misses:
        raise BadText(" ".join(misses))
    in_order = sorted(found for found in located if not isinstance(found, str))
    if any(start < end for (_, end, _), (start, _, _) in pairwise(in_order)):
        raise BadText("Two of its edits overlap. Make them one.")
    pieces, position = [], 0
    for start, end, new in in_order:
        pieces += [text[position:start], new]
        position = end
    return "".join([*pieces, text[position:]])


def _without_layout(text: str, edit: Edit) -> Edit:
    """Models often put each tag on a line of its own, and those line ends are not part of the passage."""
    is_laid_out = len(edit.old) > 2 and edit.old.startswith("\n") and edit.old.endswith("\n")
    if not is_laid_out:
        return edit
    new = edit.new.removeprefix("\n").removesuffix("\n")
    if edit.old not in text:
        return edit._replace(old=edit.old[1:-1], new=new)
    # The passage is whole lines, so the lines around it must stay apart.
    return edit._replace(new=f"\n{new}\n" if new else "\n")


def _locate(text: str, edit: Edit) -> tuple[int, int, str] | str:
    """Where the edit's passage starts and ends, with what replaces it; or why it cannot be placed."""
    start, quoted = text.find(edit.old), f"<old>{edit.old[:80]}{'…' if len(edit.old) > 80 else ''}</old>"
    if not edit.old:
        return "An <old> is empty. To add words, quote the passage before them and repeat it in <new>."
    if start < 0:
        return f"{quoted} is not in the text of Round {edit.round}. Copy the passage exactly."
    if text.find(edit.old, start + 1) >= 0:
        return f"{quoted} occurs more than once in the text of Round {edit.round}. Quote more of the passage."
    return start, start + len(edit.old), edit.new


def recent_texts(d: Discussion) -> Iterator[tuple[int, str]]:
    """The number and the text of each Round that put one forward, the latest first."""
    for number in sorted(d.backing, reverse=True):
        proposal = d.backing[number]
        if proposal and proposal.text is not None and proposal.round == number:
            yield number, proposal.text


def closest_round(d: Discussion, text: str) -> int | None:
    """The Round that a whole new text seems to revise, so that views can show only what changed."""
    lines = set(text.split("\n")) - {""}
    best_round, best_share = None, _ALIKE
    for number, earlier in recent_texts(d):
        earlier_lines = set(earlier.split("\n")) - {""}
        share = len(lines & earlier_lines) / max(1, len(lines | earlier_lines))
        if share > best_share:
            best_round, best_share = number, share
    return best_round


@lru_cache(maxsize=16)
def changes(old: str, new: str) -> str:
    """The lines that go, each after `-`, and those that come, each after `+`."""
    old_lines, new_lines = old.split("\n"), new.split("\n")
    passages = []
    for change in differences.between(old_lines, new_lines):
        going = [f"-{old_lines[place]}" for place in change.old]
        coming = [f"+{new_lines[place]}" for place in change.new]
        passages.append("\n".join(going + coming))
    return "\n…\n".join(passages)
