"""A discussion together with the workings that the rules and the store need. It never leaves the package."""

from functools import cached_property
from typing import NamedTuple

from ..format.model import Discussion, Proposal
from .proposals import ProposalKey
from .steps import Step


class FileEnd(NamedTuple):
    """What a writer must know about the bytes that it appends to."""

    lines: int
    gap: str
    """What an append must begin with to stand apart from the last line."""
    has_open_fence: bool
    """Whether a code fence that was never closed could still be closed by the next append."""
    unstarted_bytes: bytes | None
    """The whole file, until it has a marker or a message."""
    cut_short: bool
    """Whether the first unfinished message was one of our appends, so that no marker will ever follow it."""
    marker_line: int = 0
    """The line of the last marker of any kind."""
    end_marker_line: int | None = None
    """The line of the last end marker, while one is in force."""


class Snapshot(Discussion):
    """Names are folded (see `names.fold`) wherever they are keys here."""

    file_end: FileEnd
    known_names: frozenset[str]
    """The names that can head a remark."""
    proposals: dict[ProposalKey, Proposal]
    backed_by: dict[str, Proposal | None]
    """Each participant's position."""
    stood_before: tuple[Proposal, ...]
    """The proposals on the table when the positions were last cleared."""
    note_indexes: tuple[int, ...]
    interrupted_turns: dict[int, str]
    """Whose turn each Note came in, by its index."""
    last_spoke: dict[str, int]
    """The index of each name's latest Intro or Round."""
    have_argued: frozenset[str]
    """Who has had a Round since the start or the last reopening."""
    least_limit: int
    """The lowest limit that leaves agreement possible after the last join, drop, Note or reopening."""
    step: Step | None

    @property
    def is_unstarted(self) -> bool:
        """Whether the file is missing, empty, or only a header."""
        return self.file_end.unstarted_bytes is not None

    @cached_property
    def plain(self) -> Discussion:
        """What users of the library are given."""
        return Discussion.model_construct(**{name: getattr(self, name) for name in _PLAIN_FIELDS})


_PLAIN_FIELDS = tuple(Discussion.model_fields)
