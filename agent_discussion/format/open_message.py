"""A message while it is being read: from its heading to the next heading or marker."""

from typing import NamedTuple

from .escape import unescape, unescape_inline
from .model import Kind, Message
from .names import fold
from .stance import read_question, read_stance, split_last_line


class FileDialect(NamedTuple):
    """What the settings above a message say about how it is read."""

    format: int = 1
    model_seats: frozenset[str] = frozenset()
    has_options: bool = False

    def reads_literally(self, speaker: str) -> bool:
        return self.format >= 2 and (self.has_options or fold(speaker) in self.model_seats)


class OpenMessage:
    """Gathers a message's raw text, and remembers where the tags of its proposed text stand."""

    def __init__(
        self, speaker: str, label: str, kind: Kind, number: int | None, line: int, dialect: FileDialect
    ) -> None:
        self._speaker, self._dialect = speaker, dialect
        self._fields = {"speaker": speaker, "label": label, "kind": kind, "round": number, "line": line}
        self._kind = kind
        self._pieces: list[str] = []
        self._opening_tag: int | None = None
        self._closing_tag: int | None = None
        self.may_hold_text = dialect.format >= 2 and kind in ("round", "document")

    @property
    def is_inside_text(self) -> bool:
        return self._opening_tag is not None and self._closing_tag is None

    def add(self, raw: str) -> None:
        self._pieces.append(raw)

    def add_tag(self, raw: str, *, closes: bool) -> None:
        """The text runs from the first opening tag to the last closing one."""
        if closes and self._opening_tag is not None:
            self._closing_tag = len(self._pieces)
        elif not closes and self._opening_tag is None:
            self._opening_tag = len(self._pieces)
        self._pieces.append(raw)

    def take_setting(self, key: str, value: str) -> bool:
        """Whether the setting is one that says something of this message alone."""
        if not (self.may_hold_text and key in ("saw", "revises")):
            return False
        if value.isascii() and value.isdigit() and len(value) < 9:
            self._fields[key] = int(value)
        return True

    def finished(self) -> Message:
        raw, raw_text = self._split()
        fields: dict[str, object] = {**self._fields, "text": unescape(raw, tags=self.may_hold_text)}
        if raw_text.strip():
            fields["proposed_text"] = unescape(raw_text, tags=True)
        if self._kind in ("round", "document"):
            # A backslash before the line is still there, and keeps it from being a stance.
            last_line = unescape_inline(split_last_line(raw)[1])
            fields["stance"] = read_stance(last_line, literally=self._dialect.reads_literally(self._speaker))
        if self._kind in ("intro", "round") and self._dialect.format >= 2:
            fields["question"] = read_question(str(fields["text"]))
        return Message.model_validate(fields)

    def _split(self) -> tuple[str, str]:
        """The message without its proposed text, and that text."""
        if self._opening_tag is None or self._closing_tag is None:
            return "".join(self._pieces).strip(), ""
        before = "".join(self._pieces[: self._opening_tag]).strip()
        inside = "".join(self._pieces[self._opening_tag + 1 : self._closing_tag])
        after = "".join(self._pieces[self._closing_tag + 1 :]).strip()
        # The opening tag's line ends, and one empty line at each end is layout.
        text = inside.removeprefix("\n").removeprefix("\n").removesuffix("\n")
        return f"{before}\n\n{after}".strip(), text
