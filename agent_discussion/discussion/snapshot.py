"""A discussion together with the workings that the rules and the store need. It never leaves the package."""

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, NamedTuple

from pydantic import GetPydanticSchema

from ..format.model import Discussion, Message, Proposal
from ..format.names import NEXT
from . import limits, proposals, steps
from .proposals import ProposalKey
from .state import History, Step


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
    marker_line: int
    """The line of the last marker of any kind."""
    end_marker_line: int | None
    """The line of the last end marker, while one is in force."""


class Snapshot(Discussion):
    """The properties are parts of `history`, and `state.py` says what each holds."""

    history: Annotated[History, GetPydanticSchema(lambda _, schema_of: schema_of(Any))]  # it is never validated
    file_end: FileEnd
    known_names: frozenset[str]
    """The names that can head a remark, folded."""

    @classmethod
    def of(
        cls, h: History, file_end: FileEnd, known_names: frozenset[str], unfinished: tuple[Message, ...]
    ) -> "Snapshot":
        talk, end, positions = h.talk, h.closure.end, h.positions
        agreed = end.agreed if end else None
        return cls.model_construct(
            kind=h.header.kind,
            topic=_topic(h, is_unstarted=file_end.unstarted_bytes is not None),
            state=h.closure.state,
            turn=None if h.is_over else h.turn or NEXT,
            writing=() if h.is_over or h.header.kind == "roundtable" else steps.next_to_post(h, h.step),
            round=talk.round,
            limit=h.limit.rounds,
            words=h.settings.words,
            text_words=limits.text_words(h.settings, h.document),
            participants=tuple(positions),
            dropped=tuple(h.roster.dropped.values()),
            seats={name: record for name in positions if (record := h.settings.seat(name))},
            summary=h.closure.summary,
            agreed_text=agreed.text if agreed else None,
            agreed_round=agreed.round if agreed else None,
            unconfirmed=end.unconfirmed if end else (),
            positions={name: proposal.title if proposal else None for name, proposal in positions.items()},
            standing=proposals.standing(positions),
            backing=talk.backing.as_dict(),
            fresh_starts=talk.fresh_starts.as_tuple(),
            deadlock_points=talk.deadlock_points(),
            open_questions=talk.open_questions.as_tuple(),
            earlier_endings=h.closure.earlier.as_tuple(),
            ended_after=h.ended_after if h.is_over else None,
            document=h.document,
            settings=h.settings,
            started=h.header.started,
            background=h.header.background,
            messages=talk.messages.as_tuple(),
            unfinished=unfinished,
            warnings=tuple(warning for _, warning in sorted(h.warnings.as_dict().items())),
            history=h,
            file_end=file_end,
            known_names=known_names,
        )

    @property
    def proposals(self) -> Mapping[ProposalKey, Proposal]:
        return self.history.talk.proposals

    @property
    def note_indexes(self) -> tuple[int, ...]:
        return tuple(self.history.talk.notes)

    @property
    def last_spoke(self) -> Mapping[str, int]:
        return self.history.talk.last_spoke

    @property
    def step(self) -> Step | None:
        return self.history.step

    @property
    def is_unstarted(self) -> bool:
        """Whether the file is missing, empty, or only a header."""
        return self.file_end.unstarted_bytes is not None

    @cached_property
    def plain(self) -> Discussion:
        """What users of the library are given."""
        return Discussion.model_construct(**{name: getattr(self, name) for name in _PLAIN_FIELDS})


_PLAIN_FIELDS = tuple(Discussion.model_fields)


def _topic(h: History, *, is_unstarted: bool) -> str:
    if not is_unstarted:
        return h.header.topic or "(no topic)"
    return h.header.topic if h.header.has_title else ""
