"""What the seats of one run may see: the gate, the masks, and what is put before them."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..format.model import Document
from ..format.settings import Settings
from . import briefing, citations
from .briefing import Briefing
from .gate import SECRETS, Gate
from .masks import Masks


class Wanted(NamedTuple):
    """What the user asked for in this run. Each is the flag of the same name."""

    context: Sequence[str] = ()
    exclude: Sequence[str] = ()
    include: Sequence[str] = ()
    tools: bool | None = None
    diff: str | None = None
    """A ref; an empty string for the default one; None for no --diff."""
    document: str | None = None


class Access:
    """Made before anything is written, so that bad input is refused first."""

    def __init__(
        self, cwd: Path, file: Path, wanted: Wanted, recorded: Settings, notice: Callable[[str], None]
    ) -> None:
        self.cwd, self._notice = cwd, notice
        self.masks = Masks.of(cwd)
        self.document: Document | None = None
        """The --document file, if this run names one."""
        self.tools = recorded.tools if wanted.tools is None else wanted.tools
        for key in ("context", "exclude"):
            if key in recorded.malformed and not getattr(wanted, key):
                raise InputError(
                    f'The file\'s `{key}` setting must be a list such as ["docs/*.md"]. Give --{key} to replace it.'
                )
        excluded = [briefing.exclusion(rule, cwd) for rule in wanted.exclude]
        self._excluded = list(dict.fromkeys([*recorded.exclude, *excluded]))
        self._own = ["/" + file.relative_to(cwd).as_posix()] if file.is_relative_to(cwd) else []
        self._typed = [briefing.portable(glob, cwd) for glob in wanted.context]
        self._patterns = self._typed or list(recorded.context)
        self._followed = (recorded.context, recorded.exclude, recorded.tools)
        self.briefing = self._gather(self._patterns)

    @property
    def gate(self) -> Gate:
        """Equal to the one before, until `follow` narrows it."""
        return Gate(self.cwd, (*SECRETS, *self._excluded, *self._own))

    def to_record(self) -> Settings:
        """What a resumed run needs to find in the file."""
        settings = Settings(tools=self.tools)
        if self._typed:
            settings = settings.merged(Settings(context=tuple(self._typed)))
        return settings.merged(Settings(exclude=tuple(self._excluded))) if self._excluded else settings

    def follow(self, recorded: Settings) -> None:
        """Take up what a later joiner brings. It may narrow what seats can read, and never widen it."""
        if (followed := (recorded.context, recorded.exclude, recorded.tools)) == self._followed:
            return
        self._followed = followed
        self.tools &= recorded.tools
        self._excluded = list(dict.fromkeys([*self._excluded, *recorded.exclude]))
        try:
            patterns = list(recorded.context) or self._patterns
            self.briefing, self._patterns = self._gather(patterns), patterns
        except InputError as error:
            self._notice(f"This run's seats keep their own --context. {error}")
            self.briefing = self._gather(self._patterns)

    def missing_citations(self, text: str) -> list[str]:
        """Each `path:line` in `text` that the project does not have. May block."""
        return citations.Citations(self.cwd, self.gate.patterns, self.briefing.files).missing(text)

    def _gather(self, patterns: list[str]) -> Briefing:
        typed = patterns == self._typed
        return briefing.gather(patterns, self.cwd, self.gate.patterns, typed=typed, notice=self._notice)
