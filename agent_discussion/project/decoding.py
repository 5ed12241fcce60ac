"""Turns the bytes that users bring into text: UTF-8, UTF-16 or UTF-32, with any line ends.

Older encodings cannot be told apart, so they are never guessed.
"""

import json
import re
from typing import BinaryIO

from ..errors import InputError

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1a]")
# The first bytes of files that people take for documents.
_DOCUMENT_FORMATS = {
    b"%PDF-": "a PDF",
    b"PK\x03\x04": "an Office document or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Office document",
}


class NotText(Exception):
    """Says what the bytes are instead, in words that can follow "it is"."""

    fix = "Save it as plain text or Markdown."


class OtherEncoding(NotText):
    """Probably text, in an encoding that we do not read."""

    fix = "Save it as UTF-8."


def decode(data: bytes) -> str:
    """The text with its own line ends, and without a byte-order mark."""
    for signature, description in _DOCUMENT_FORMATS.items():
        if data.startswith(signature):
            raise NotText(description)
    encoding = json.detect_encoding(data)
    is_wide = not encoding.startswith("utf-8")
    if b"\0" in data and not is_wide:
        raise NotText("binary")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        if is_wide:
            raise NotText("binary") from None
        line = data.count(b"\n", 0, error.start) + 1
        raise OtherEncoding(f"not UTF-8 text (line {line})") from None
    if is_wide and _CONTROL_CHARACTER.search(text):  # almost any bytes pass for UTF-16
        raise NotText("binary")
    return text


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def text_of(data: bytes) -> str:
    """The text of a file that only a model reads, in which a few wrong letters do no harm."""
    try:
        return with_line_feeds(decode(data))
    except OtherEncoding:
        return with_line_feeds(data.decode("utf-8-sig", errors="replace"))


def lines_of(text: str) -> list[str]:
    """The lines that an editor would number. A form feed does not end one."""
    return text.removesuffix("\n").split("\n") if text else []


def read_text(source: BinaryIO, what: str, limit: int, too_large: str) -> str:
    """The text of a stream, with line feeds. `what` names it in an error."""
    data = source.read(limit + 1)
    if len(data) > limit:
        raise InputError(too_large)
    try:
        return with_line_feeds(decode(data))
    except NotText as error:
        raise InputError(f"{what} is {error}. {error.fix}") from None
