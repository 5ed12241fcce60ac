"""Turns a file's bytes, a piece at a time, into its entries."""

import codecs
import re

from ..errors import InputError
from .entries import Entry
from .escape import LINE_END
from .model import LineWarning
from .scan import Known, Scan
from .tokens import tokenize

_BAD_BYTE = re.compile(r"[\udc80-\udcff]")
_BAD_LINE = re.compile(r"[\udc80-\udcff].*+")
_UTF16 = re.compile(r"\0[^\0]\0[^\0]\0")


class Reader:
    """Keeps only the text whose reading could still change, which is normally what follows the last marker."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8-sig")("surrogateescape")
        self._tail = "\n"  # every line follows a line feed, which lets the search skip from one to the next
        self._above_tail = Known()
        self.known_names = self._above_tail.names
        self.lines = 0
        self.gap = ""
        self.has_open_fence = False

    def feed(self, data: bytes) -> tuple[list[Entry], list[Entry]]:
        """The entries that are now settled, and those of the rest, which the next call gives afresh."""
        text, bad_bytes = self._decode(data)
        tokens, open_fence = tokenize(text)
        scan = Scan(text, self._above_tail)
        settled_entries, settled_length = 0, 0
        for index, token in enumerate(tokens):
            next_token_at = tokens[index + 1].match.start() if index + 1 < len(tokens) else len(text)
            scan.take(token, next_token_at)
            if token.kind != "turn" or scan.position != token.match.end():
                continue
            # Later bytes cannot change what stands above a marker whose line is complete.
            line_end = text.find("\n", scan.position, next_token_at + 1)
            if line_end >= 0 and (open_fence is None or line_end < open_fence):
                settled_entries, settled_length = len(scan.entries), line_end
                self._above_tail = scan.known_at(line_end - 1)
        scan.finish()
        self._tail = text[settled_length:]
        self.known_names, self.has_open_fence = scan.names, open_fence is not None
        self.lines = scan.line_at(len(text) - 2)
        # A line feed after `[AGREED: use a[0]` would close a summary that was cut short.
        self.gap = ("..." if scan.summary_is_cut else "") + self._line_feeds_wanted(text)
        return bad_bytes + scan.entries[:settled_entries], scan.entries[settled_entries:]

    def _line_feeds_wanted(self, text: str) -> str:
        """What it takes for an empty line to stand before the next append."""
        is_inside_a_character = bool(self._decoder.getstate()[0])
        if is_inside_a_character:
            return "\n\n"
        if text.endswith("\n\n") or not self.lines:
            return ""
        return "\n" if text.endswith("\n") else "\n\n"

    def _decode(self, data: bytes) -> tuple[str, list[Entry]]:
        added = self._decoder.decode(data)
        if "\0" in added and (wide := _UTF16.search(added)):
            line = self._above_tail.line + self._tail.count("\n") + added.count("\n", 0, wide.start())
            raise InputError(
                f"is UTF-16 from line {line} on, as Windows PowerShell's `>` and `>>` write. Save it as UTF-8."
            )
        text = self._tail + added
        if "\r" in text:
            text = LINE_END.sub("\n", text)
        if self._above_tail.header is None and text.count("\n") == 1 and text.count("\r") > 1:
            raise InputError("ends its lines with carriage returns alone. Save it with LF or CRLF line ends.")
        if added.isascii():
            return text, []
        warnings: list[Entry] = []
        line, counted = self._above_tail.line, 0
        for match in _BAD_LINE.finditer(text):
            line, counted = line + text.count("\n", counted, match.start()), match.start()
            warnings.append(LineWarning(line=line, message="A byte here is not UTF-8. Save the file as UTF-8."))
        return _BAD_BYTE.sub("\ufffd", text), warnings
