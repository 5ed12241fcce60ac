"""The header: everything above the first marker or message."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from . import names, syntax
from .escape import unescape, unescape_inline

ACTIVE = "<!-- status:active -->"


def _field(keyword: str) -> re.Pattern[str]:
    return re.compile(
        rf"""^ [ \t\xa0\ufeff]*+                                  # - **Started:** 2027-01-02
        (?: \#{{1,6}}+ [ \t\xa0]*+ | [-*][ \xa0] )?+
        (?P<bold> \*\* | __ )?+
        (?P<keyword> {keyword} )
        (?P<shut_before> \*\* | __ )?+ [ \t\xa0]*+ [:：] (?P<shut_after> \*\* | __ )?+
        (?P<value> .*+ )""",
        syntax.FLAGS,
    )


_TITLE = _field("discussion|roundtable")
_TOPIC = _field("topic")
_STARTED = _field("started")
_PARTICIPANTS = _field("participants")
_ANY_TITLE = re.compile(r"^\#++[ \xa0](.*+)", re.MULTILINE)
_FRONT_MATTER = re.compile(r"\s*+---\n.*?\n---$", re.DOTALL | re.MULTILINE)
_CLOSING_RULE = re.compile(r"(?:\A|\n)-{3,}+\Z")


class Header(NamedTuple):
    """What the top of a file says."""

    kind: Literal["discussion", "roundtable"] = "discussion"
    topic: str = ""
    has_title: bool = False
    """Whether it has the format's own title line."""
    is_only_title: bool = False
    is_example: bool = False
    """Whether a code fence opens above the title, as in a page that shows an example."""
    started: str | None = None
    participants: Sequence[str] = ()
    background: str = ""


def read_header(text: str, file_format: int) -> Header:
    front_matter = _FRONT_MATTER.match(text)
    if front_matter and _TITLE.search(text, front_matter.end()):
        text = text[front_matter.end() :]
    title = _TITLE.search(text)
    above, rest = (text[: title.start()], text[title.end() :]) if title else (text, text)
    started, rest = _take_field(_STARTED, rest)
    participants, rest = _take_field(_PARTICIPANTS, rest)
    background = _CLOSING_RULE.sub("", rest.strip()).strip()
    return Header(
        kind="roundtable" if title and title["keyword"].lower() == "roundtable" else "discussion",
        topic=_topic(title, text),
        has_title=title is not None,
        is_only_title=title is not None and title[0].startswith("# ") and not above and ACTIVE.startswith(rest.strip()),
        is_example="```" in above or "~~~" in above,
        started=started,
        participants=names.split(participants or ""),
        background=unescape(background) if file_format >= 2 else background,
    )


def _take_field(pattern: re.Pattern[str], text: str) -> tuple[str | None, str]:
    """A field's value, and the text without that field."""
    field = pattern.search(text)
    if not field:
        return None, text
    return _value(field), text[: field.start()] + text[field.end() :]


def _topic(title: re.Match[str] | None, text: str) -> str:
    field = title or _TOPIC.search(text)
    if field:
        return _value(field)
    heading = _ANY_TITLE.search(text)
    return heading[1].strip() if heading else ""


def _value(field: re.Match[str]) -> str:
    value = field["value"].strip()
    if field["bold"] and not (field["shut_before"] or field["shut_after"]):  # **Started: today**
        value = value.removesuffix(field["bold"])
    return unescape_inline(value)
