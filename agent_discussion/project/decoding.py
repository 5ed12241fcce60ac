"""Text that users bring: a message's file, standard input, `--context` files."""

import json
from typing import BinaryIO

from ..errors import InputError


def read_text(source: BinaryIO, what: str, limit: int, too_large: str) -> str:
    """UTF-8, UTF-16 or UTF-32, with any line ends. Older encodings cannot be told apart, so they are refused."""
    data = source.read(limit + 1)
    if len(data) > limit:
        raise InputError(too_large)
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{what} is not UTF-8 text (line {line}). Save it as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")
