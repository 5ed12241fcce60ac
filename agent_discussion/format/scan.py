"""One pass over a text's tokens, which gathers them into entries."""

import re
from typing import NamedTuple

from ..errors import InputError
from . import names, settings, syntax
from .entries import Entry, Marker, MarkerKind, Setting
from .escape import one_line, unescape_inline
from .header import Header, read_header
from .model import MAX_PARTICIPANTS, Kind, LineWarning
from .names import NEXT, USER
from .open_message import FileDialect, OpenMessage
from .stance import is_model_seat
from .tokens import Token

_MOST_NAMES = 8 * MAX_PARTICIPANTS  # those who were dropped or only called count too
_BRACKET_OR_EMPTY_LINE = re.compile(r"[\[\]]|\n[ \t]*+\n")
_END_MARKERS: dict[str, dict[str, MarkerKind]] = {
    "discussion": {"agreed": "agreed", "deadlocked": "deadlocked", "deadlock": "deadlocked"},
    "roundtable": {"verdict": "verdict", "no verdict": "no-verdict"},
}


class Known(NamedTuple):
    """All that the text above a place tells about how to read what is below it."""

    line: int = 0
    header: Header | None = None
    names: frozenset[str] = frozenset({USER})
    dialect: FileDialect = FileDialect()


class Scan:
    """Text between the tokens belongs to the header, to the open message, or to nothing."""

    def __init__(self, text: str, known: Known) -> None:
        self.text = text
        self.entries: list[Entry] = []
        self.position = 0
        """How far the text has been used up."""
        self.names = known.names
        self.summary_is_cut = False
        self._header, self._dialect = known.header, known.dialect
        self._line, self._counted = known.line, 0
        self._header_pieces: list[str] = []
        self._message: OpenMessage | None = None
        self._slot = 0  # where the open message goes among the entries

    def known_at(self, position: int) -> Known:
        return Known(self.line_at(position), self._header, self.names, self._dialect)

    def line_at(self, position: int) -> int:
        if position >= self._counted:
            self._line += self.text.count("\n", self._counted, position + 1)
            self._counted = position + 1
        return self._line

    def take(self, token: Token, next_token_at: int) -> None:
        match = token.match
        if token.kind == "heading":
            self._take_heading(match)
        elif token.kind == "setting":
            self._take_setting(match)
        elif token.kind == "tag" and self._message and self._message.may_hold_text:
            self._use_up_to(match.start(), match.end())
            self._message.add_tag(match[0], closes=match["tag"].startswith("/"))
        elif token.kind == "user" and self._is_after_marker:
            self._begin_message(match, match["user"], "Note", "note", None)
        elif token.kind == "misnamed" and self._message is None:
            self._warn(match.start(), f"{match['misnamed'].strip()!r} is not a name, so this begins no message.")
        elif token.kind == "end":
            self._take_end(match, next_token_at)
        elif token.kind == "turn" or (token.kind == "inline turn" and self._message):
            self._take_turn(token)

    def finish(self) -> None:
        self._close(len(self.text), len(self.text))

    @property
    def _is_after_marker(self) -> bool:
        return self._header is not None and self._message is None

    def _warn(self, position: int, message: str) -> None:
        self.entries.append(LineWarning(line=self.line_at(position), message=message))

    def _learn(self, *learnt: str) -> None:
        self.names |= {names.fold(name) for name in learnt}
        if len(self.names) > _MOST_NAMES:
            raise InputError(f"names over {_MOST_NAMES} speakers. The limit is {MAX_PARTICIPANTS} participants.")

    def _take_turn(self, token: Token) -> None:
        if token.turn == NEXT or names.is_name(token.turn):
            self._learn(token.turn)
            self._take_marker("turn", token.turn, token.match.start(), token.match.end())
        else:
            self._warn(token.match.start(), f"{token.turn!r} is not a name, so this line does not pass the turn.")

    def _take_heading(self, match: re.Match[str]) -> None:
        speaker, label = match["name"], match["label"].strip()
        kind, number = syntax.read_label(label)
        line_ends = self.text[match.end() : match.end() + 8].lstrip(" ")[:1] in ("", "\n")
        stands_out = (match["bold"] or match["hash"]) and (match["colon"] or line_ends)
        if not stands_out and (kind == "remark" or not self._is_after_marker):
            return
        if names.same(speaker, USER):
            if number == 0 and self._dialect.format >= 2:
                self._begin_message(match, speaker, label, "document", 0)
            else:
                self._begin_message(match, speaker, label, "note", None)
        elif names.fold(speaker) in self.names:
            # A participant cannot bind the others, so its Note is a remark.
            self._begin_message(match, speaker, label, "remark" if kind == "note" else kind, number)
        elif kind in ("intro", "round") or (kind == "note" and stands_out and self._is_after_marker):
            self._begin_message(match, speaker, label, kind, number)

    def _begin_message(self, heading: re.Match[str], speaker: str, label: str, kind: Kind, number: int | None) -> None:
        self._close(heading.start(), heading.end())
        if kind != "note":
            self._learn(speaker)
        self._message = OpenMessage(speaker, label, kind, number, self.line_at(heading.start()), self._dialect)

    def _take_setting(self, match: re.Match[str]) -> None:
        key, value = match["key"].lower(), unescape_inline(match["value"].strip())
        is_ours = settings.is_known(key) or key in ("void", "participants", "noted")
        if self._message and self._message.is_inside_text and not is_ours:
            return  # a comment in a by-hand writer's text, such as <!-- todo: ask -->
        self._use_up_to(match.start(), match.end())
        if self._message and self._message.take_setting(key, value):
            return
        if key == "void":
            self._close(self.position, self.position)
        elif key == "participants":
            self._learn(*names.split(value))
        else:
            self._update_dialect(key, value)
        self.entries.append(Setting(key, value, self.line_at(match.start()), self._header is None))

    def _update_dialect(self, key: str, value: str) -> None:
        dialect = self._dialect
        if key == "seat":
            name, _, record = (part.strip() for part in value.partition("="))
            self._learn(name)
            others = dialect.model_seats - {names.fold(name)}
            self._dialect = dialect._replace(
                model_seats=others | {names.fold(name)} if is_model_seat(record) else others
            )
        elif key in ("format", "options"):
            read, _ = settings.updated(settings.Settings(format=dialect.format), key, value)
            has_options = bool(read.options) if key == "options" else dialect.has_options
            self._dialect = dialect._replace(format=read.format, has_options=has_options)

    def _take_end(self, match: re.Match[str], next_token_at: int) -> None:
        kind = _END_MARKERS[self._header.kind if self._header else "discussion"].get(match["end"].lower())
        if kind is None:
            return
        end = match.end() if match["after"] == "]" else _summary_end(self.text, match.end(), next_token_at)
        if end is None:
            self.summary_is_cut = self.text.find("\n", match.end()) < 0
            self._warn(match.start(), "This marker's bracket never closes, so it ends nothing.")
            return
        summary = self.text[match.end() : end - 1].strip()
        if summary.startswith("** ") and "**" in match[0]:  # [**AGREED:** words]
            summary = summary[3:]
        if "\n" in summary:
            summary = one_line(summary)
        self._take_marker(kind, unescape_inline(summary), match.start(), end)

    def _take_marker(self, kind: MarkerKind, value: str, start: int, end: int) -> None:
        self._close(start, end)
        self.entries.append(Marker(kind, value, self.line_at(start)))
        self.summary_is_cut = False

    def _use_up_to(self, end: int, resume: int) -> None:
        """Give the text before `end` to whatever it belongs to, and go on from `resume`."""
        if self._message:
            self._message.add(self.text[self.position : end])
        elif self._header is None:
            self._header_pieces.append(self.text[self.position : end])
        self.position = resume

    def _close(self, end: int, resume: int) -> None:
        """End the header or the open message at `end`."""
        self._use_up_to(end, resume)
        if self._header is None:
            self._header = read_header("".join(self._header_pieces).strip(), self._dialect.format)
            self._learn(*self._header.participants)
            self.entries.insert(0, self._header)
        elif self._message:
            self.entries.insert(self._slot, self._message.finished())
        self._message, self._slot = None, len(self.entries)


def _summary_end(text: str, start: int, limit: int) -> int | None:
    """Just past the bracket that closes a summary, which may hold brackets and wrap over lines."""
    depth, lowest, end = 1, 1, None
    for stop in _BRACKET_OR_EMPTY_LINE.finditer(text, start, limit):
        if stop[0][0] == "\n" or stop.start() >= limit:
            limit = min(limit, stop.start())
            break
        depth += 1 if stop[0] == "[" else -1
        if depth < lowest:
            if end is None:  # it has closed, so only a further `]` on this same line can extend it
                line_end = text.find("\n", stop.end(), limit)
                limit = line_end if line_end >= 0 else limit
            lowest, end = depth, stop.end()
    if end is None:  # more open than close, as in `[AGREED: keep to [0, 1)]`
        words = text[start:limit].rstrip(" \t\n*")
        if words.endswith("]") and "\n" in text[start + len(words) : limit + 1]:
            return start + len(words)
    return end
