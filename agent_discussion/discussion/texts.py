"""Proposed texts: finding one in a message, revising one by edits, and telling what changed."""

import html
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
_CDATA = re.compile(r"\s*+<!\[CDATA\[(?P<inside>.*)\]\]>\s*+", re.DOTALL)
_XML_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|#[0-9]{1,7}+|#x[0-9a-fA-F]{1,6}+);")
_AFTER_OPENING_TAG = re.compile(r"\A[ \t]*+\n")
_BEFORE_CLOSING_TAG = re.compile(r"\n[ \t]*+\Z")
# Characters that a model cannot be relied on to tell apart. Each has one stand-in, so that all keep their places.
_LOOK_ALIKES = {"'": "‘’‚ʼ′", '"': "“”„″", "-": "‐‑‒–—−", " ": "\xa0\u2002\u2003\u2007\u2009\u200a\u202f\u3000"}
_PLAINLY = str.maketrans({fancy: plain for plain, others in _LOOK_ALIKES.items() for fancy in others})
_ALIKE = 0.3
"""The share of its lines that a text must have from an earlier one, to be shown as a revision of it."""


class BadText(Exception):
    """Why a text or its edits cannot be used, in words for whoever wrote them."""


class Edit(NamedTuple):
    """One passage of a Round's text, and what replaces it."""

    round: int
    old: str
    new: str


class _Replacement(NamedTuple):
    """An edit that has been placed."""

    start: int
    end: int
    new: str


def split_text(message: str) -> tuple[str, str | None]:
    """The message without the text between its <proposal> tags, and that text."""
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


def unwrapped(text: str, document: str | None) -> str:
    """A whole text without the CDATA or the code fence all around it, unless the user's document has one too."""
    text = _without_cdata(text, document or "")
    language, inside = fences.around_all(text.strip()) or (None, text)
    if document is None:  # a text may then be meant as one block of code
        return inside if language in fences.NOT_CODE and inside.strip() else text
    return inside if inside.strip() and not fences.around_all(document.strip()) else text


def _without_cdata(passage: str, original: str) -> str:
    wrapped = _CDATA.fullmatch(passage)
    return wrapped["inside"] if wrapped and "<![CDATA[" not in original else passage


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
    text += "\n"  # so that the last line is like any other
    located = [_locate(text, edit) for edit in _without_xml(text, edits)]
    misses = [found for found in located if isinstance(found, str)]
    if misses:
        raise BadText(" ".join(misses))
    in_order = sorted(found for found in located if not isinstance(found, str))
    if any(later.start < earlier.end for earlier, later in pairwise(in_order)):
        raise BadText("Two of its edits overlap. Make them one.")
    pieces, position = [], 0
    for start, end, new in in_order:
        pieces += [text[position:start], new]
        position = end
    return "".join([*pieces, text[position:]]).removesuffix("\n")


def _without_xml(text: str, edits: Sequence[Edit]) -> list[Edit]:
    """A model may take the tags for XML. Its entities are undone if a passage is found only without them."""
    bare = [Edit(number, _without_cdata(old, text), _without_cdata(new, text)) for number, old, new in edits]
    unescaped = [Edit(number, _unescaped(old), _unescaped(new)) for number, old, new in bare]

    def is_found(edit: Edit) -> bool:
        return bool(_places(text, _without_layout(edit).old))

    if all(map(is_found, bare)):
        return bare
    return [meant if is_found(meant) else written for written, meant in zip(bare, unescaped, strict=True)]


def _unescaped(passage: str) -> str:
    """HTML's own rules would also take the `&copy` of an address for an entity."""
    return _XML_ENTITY.sub(lambda entity: html.unescape(entity[0]), passage)


def _is_laid_out(passage: str) -> bool:
    return bool(_AFTER_OPENING_TAG.search(passage) and _BEFORE_CLOSING_TAG.search(passage))


def _without_layout(edit: Edit) -> Edit:
    """Models often put a tag on a line of its own, and those line ends are not part of the passage."""
    old, new = edit.old, edit.new
    if _is_laid_out(old) or _is_laid_out(new):
        for line_end in (_AFTER_OPENING_TAG, _BEFORE_CLOSING_TAG):
            old, new = line_end.sub("", old), line_end.sub("", new)
    return Edit(edit.round, old, new)


def _places(text: str, passage: str) -> list[tuple[int, int]]:
    """Where the passage starts and ends: exactly, or else but for look-alikes and spaces at the ends of its lines."""
    places, start = [], text.find(passage)
    while start >= 0:
        places.append((start, start + len(passage)))
        start = text.find(passage, start + 1)
    if places:
        return places
    *lines, last_line = passage.translate(_PLAINLY).split("\n")
    loosely = "".join(re.escape(line.rstrip(" \t")) + r"(?<![ \t])[ \t]*+\n" for line in lines) + re.escape(last_line)
    return [match.span(1) for match in re.finditer(f"(?=({loosely}))", text.translate(_PLAINLY))]


def _locate(text: str, written: Edit) -> _Replacement | str:
    """Where the edit goes, or why it cannot be placed."""
    edit = _without_layout(written)
    if not edit.old:
        return "An <old> is empty. To add words, quote the passage before them and repeat it in <new>."
    places = _places(text, edit.old)
    whole_lines = [(start, end) for start, end in places if _are_whole_lines(text, start, end)]
    if whole_lines and _is_laid_out(written.old):
        places = whole_lines
    quoted = f"<old>{edit.old[:80]}{'…' if len(edit.old) > 80 else ''}</old>"
    if not places:
        return f"{quoted} is not in the text of Round {edit.round}. Copy the passage exactly."
    if len(places) > 1:
        return f"{quoted} occurs more than once in the text of Round {edit.round}. Quote more of the passage."
    start, end = places[0]
    if whole_lines and not edit.new:  # an empty line in their place would break a table or a list
        return _Replacement(start, end + 1, "")
    # A line that the edit only repeats keeps the text's own spelling.
    as_in_the_text = dict(zip(edit.old.split("\n"), text[start:end].split("\n"), strict=True))
    return _Replacement(
        start, end, "\n".join(as_in_the_text.get(line, line) if line else "" for line in edit.new.split("\n"))
    )


def _are_whole_lines(text: str, start: int, end: int) -> bool:
    return (start == 0 or text[start - 1] == "\n") and text[end : end + 1] == "\n" and text[end - 1] != "\n"


def recent_texts(d: Discussion) -> Iterator[tuple[int, str]]:
    """The number and the text of each Round that put one forward, the latest first."""
    for number in sorted(d.backing, reverse=True):
        proposal = d.backing[number]
        if proposal and proposal.text is not None and proposal.round == number:
            yield number, proposal.text


def closest_round(d: Discussion, text: str) -> int | None:
    """The Round that a whole new text seems to revise, so that views can show only what changed."""
    shares = {number: shared_lines(text, earlier) for number, earlier in recent_texts(d)}
    return max((number for number in shares if shares[number] > _ALIKE), key=shares.__getitem__, default=None)


def shared_lines(one: str, other: str) -> float:
    """The share of their lines that two texts have in common."""
    lines, other_lines = set(one.split("\n")) - {""}, set(other.split("\n")) - {""}
    return len(lines & other_lines) / max(1, len(lines | other_lines))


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
