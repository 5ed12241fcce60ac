"""What the seats of one run may see: the gate, the masks, and what is put before them."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..format.model import Document
from ..format.settings import Settings
from .briefing import Briefing
from .citations import Citations
from .context import FileReader
from .exclusions import Exclusions
from .gate import Gate
from .inputs import Inputs
from .masks import Masks
from .recording import Recording


class Wanted(NamedTuple):
    """What the user asked for in this run. Each is the flag of the same name, unless it says otherwise."""

    context: Sequence[str] = ()
    exclude: Sequence[str] = ()
    include: Sequence[str] = ()
    tools: bool | None = None
    diff: str | None = None
    """A ref; an empty string for the default one; None for no --diff."""
    document: str | None = None
    saved_context: Sequence[str] = ()
    """From a file, such as a saved set-up, and from the project's top. It serves if no other is typed or recorded."""
    saved_exclude: Sequence[str] = ()
    """From a file, and from the project's top. It adds to the others."""
    follows: bool = False
    """Whether this is a follow-up, which leaves out any `saved_context` that cannot be had any more."""


class Access:
    """Made before the discussion is written to, so that bad input is refused first."""

    def __init__(
        self, cwd: Path, file: Path, wanted: Wanted, recorded: Settings, notice: Callable[[str], None]
    ) -> None:
        _refuse_malformed(recorded, wanted)
        cwd, file = cwd.resolve(), Path(os.path.realpath(file))
        recording = Recording(cwd, file)
        self._followed = _followed_part(recorded)
        self.masks = Masks.of(cwd)
        self.tools = recorded.tools if wanted.tools is None else wanted.tools

        self._exclusions = Exclusions(recording, recorded)
        self._exclusions.add(typed=wanted.exclude, saved=wanted.saved_exclude)
        self._exclusions.include(wanted.include)

        self.document: Document | None = None
        """The --document file, if this run names one."""
        if wanted.document is not None:
            self.document = FileReader(self.gate, self.masks, notice).document(wanted.document)

        self._inputs = Inputs(recording, self.gate, self.masks, notice)
        self._inputs.read_context(wanted.context, wanted.saved_context, recorded, follows=wanted.follows)
        self._inputs.read_diff(wanted.diff, recorded)
        self.briefing: Briefing = self._inputs.briefing()
        self.changed_inputs = self._inputs.differences_from(recorded)
        """How this run's inputs differ from those on record, in phrases such as "--context a.md has changed"."""

        self._inputs.save_piped()
        for report in self._exclusions.reports(wanted.exclude, wanted.include, self.briefing.files):
            notice(report)
        if self.changed_inputs and (recorded.context or recorded.diff):
            notice(f"Seats get other input than before: {'; '.join(self.changed_inputs)}.")
        self._inputs.report_size(self.briefing)

    @property
    def gate(self) -> Gate:
        """Equal to the one before, until `follow` narrows it."""
        return self._exclusions.gate

    @property
    def context(self) -> list[str]:
        """The typed `--context`, for another run in the same folder. A pipe is replaced by the name of its copy."""
        return self._inputs.typed_context

    def to_record(self) -> Settings:
        """What a resumed run needs to find in the file. `--include` is never recorded."""
        return Settings(tools=self.tools).merged(self._exclusions.to_record()).merged(self._inputs.to_record())

    def follow(self, recorded: Settings) -> None:
        """Take up what a later joiner brings. It may narrow what seats can read, and never widen it."""
        if _followed_part(recorded) == self._followed:
            return
        self._followed = _followed_part(recorded)
        self.tools = self.tools and recorded.tools
        self._exclusions.follow(recorded)
        self._inputs.follow(recorded, self.gate)
        self.briefing = self._inputs.briefing()

    def missing_citations(self, text: str) -> list[str]:
        """Each `path:line` in `text` that the project does not have. May block."""
        return Citations(self.gate, self.briefing.files).missing(text)


def _followed_part(recorded: Settings) -> tuple[object, ...]:
    return recorded.context, recorded.exclude, recorded.diff, recorded.tools


def _refuse_malformed(recorded: Settings, wanted: Wanted) -> None:
    for key, replacement in (("context", wanted.context), ("exclude", wanted.exclude)):
        if key in recorded.malformed and not replacement:
            raise InputError(
                f'The file\'s `{key}` setting must be a list such as ["docs/*.md"]. Give --{key} to replace it.'
            )
