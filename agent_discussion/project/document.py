"""The user's document as a text with line feeds, and the way back from such a text to the file's exact bytes."""

import codecs
import json
import os
import re
from collections import Counter
from pathlib import Path

from ..discussion import differences
from ..errors import InputError
from ..format.model import MAX_DOCUMENT_BYTES, Discussion, Document
from ..format.settings import DocumentSource
from .decoding import NotText, decode
from .repository import project_root

_LINE_END = re.compile(r"(\r\n|\r|\n)")
# UTF-32 comes first, because its little-endian mark begins with that of UTF-16.
_BYTE_ORDER_MARKS = {
    "utf-32-le": codecs.BOM_UTF32_LE,
    "utf-32-be": codecs.BOM_UTF32_BE,
    "utf-16-le": codecs.BOM_UTF16_LE,
    "utf-16-be": codecs.BOM_UTF16_BE,
    "utf-8": codecs.BOM_UTF8,
}


def document_from(data: bytes, path: str) -> Document:
    """`path` is recorded, and names the file in an error. `bytes_of` gives `data` back."""
    if len(data) > MAX_DOCUMENT_BYTES:
        raise InputError(
            f"--document {path} is larger than {MAX_DOCUMENT_BYTES >> 10} KiB. "
            "Give the part that is to be revised, and the rest as --context."
        )
    try:
        whole = decode(data)
    except NotText as error:
        raise InputError(f"--document {path} is {error}. {error.fix}") from None
    if not whole.strip():
        raise InputError(f"--document {path} is empty. Write a first draft, or leave --document out.")

    pieces = _LINE_END.split(whole)
    lines, line_ends = pieces[0::2], pieces[1::2]
    ends_with_line_end = lines[-1] == ""
    if ends_with_line_end:
        lines.pop()
    usual_end = Counter(line_ends).most_common(1)[0][0] if line_ends else "\n"
    encoding, has_mark = _encoding_of(data)
    source = DocumentSource(
        path=path,
        encoding=encoding,
        byte_order_mark=has_mark,
        line_end=usual_end,
        other_line_ends={number: end for number, end in enumerate(line_ends, 1) if end != usual_end},
        ends_with_line_end=ends_with_line_end,
    )
    return Document(source=source, text="\n".join(lines))


def bytes_of(document: Document) -> bytes:
    """The file that holds the document's text, saved as its source says."""
    source = document.source
    if source.encoding not in _BYTE_ORDER_MARKS:
        raise InputError(f"The `document` setting names the encoding {source.encoding!r}, which we never record.")
    pieces = []
    for number, line in enumerate(document.text.split("\n"), 1):
        pieces += [line, source.other_line_ends.get(number, source.line_end)]
    if not source.ends_with_line_end:
        pieces.pop()
    mark = _BYTE_ORDER_MARKS[source.encoding] if source.byte_order_mark else b""
    return mark + "".join(pieces).encode(source.encoding, errors="replace")


def revised(document: Document, text: str) -> Document:
    """The document with a new text, in which each line that stays keeps its own line end."""
    old, new = document.text.split("\n"), text.split("\n")
    changed = differences.between(old, new)
    removed = {place for change in changed for place in change.old}
    added = {place for change in changed for place in change.new}
    staying = zip(
        (place + 1 for place in range(len(old)) if place not in removed),
        (place + 1 for place in range(len(new)) if place not in added),
        strict=True,
    )
    old_ends = document.source.other_line_ends
    new_ends = {new_number: old_ends[old_number] for old_number, new_number in staying if old_number in old_ends}
    return Document(source=document.source.model_copy(update={"other_line_ends": new_ends}), text=text)


def changed_file(d: Discussion, top: Path) -> str | None:
    """Whether the file of the stored document says something else now. It is only compared, and goes to nobody."""
    if d.document is None:
        return None
    name = d.document.source.path
    if not (top / name).is_file():  # as on another machine, where the stored text is all that there is
        return None
    try:
        with (top / name).open("rb") as file:
            is_same = document_from(file.read(MAX_DOCUMENT_BYTES + 1), name).text == d.document.text
    except (OSError, InputError):
        is_same = False
    return None if is_same else f"{name} has changed"


def is_of_another_file(d: Discussion, named: str | Path, folder: Path) -> bool:
    """Whether its document is still in its place, and is not the file that the user has `named` from `folder`."""
    if d.document is None:
        return False
    own = project_root(folder) / d.document.source.path
    return own.is_file() and os.path.realpath(own) != os.path.realpath(folder / os.path.expanduser(named))


def _encoding_of(data: bytes) -> tuple[str, bool]:
    """A codec that adds no byte-order mark, and whether `data` has one."""
    for encoding, mark in _BYTE_ORDER_MARKS.items():
        if data.startswith(mark):
            return encoding, True
    return json.detect_encoding(data), False
