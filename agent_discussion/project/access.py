"""What the seats of one run may see: the gate, the masks, and the subject, read from the options and the record."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError, Refused
from ..format.escape import tidy
from ..format.settings import Settings
from ..options import Options
from . import exclusions, piped
from .briefing import MAX_BYTES, Briefing, Part, counted_files, few_of
from .citations import Citations
from .context import TOO_LARGE, FileReader, KeptBack
from .diff import Diff, find_base, read_diff
from .gate import Gate
from .masks import Masks
from .patterns import Pattern
from .spelling import Spelling
from .subject import Subject

_LARGE_BYTES = 100 << 10
_BYTES_PER_TOKEN = 4


class Recorded(NamedTuple):
    """What stands in for each flag that is left out: the settings of this discussion, or of the one before it."""

    settings: Settings
    file: Path
    is_binding: bool = True
    """If not, an input that cannot be had any more is passed over. An earlier decision may well have deleted it."""


class Access:
    """Made before the discussion is written to, so that bad input is refused first. Each file is read once."""

    def __init__(
        self, options: Options, file: Path, recorded: Recorded, notice: Callable[[str], object] = lambda _: None
    ) -> None:
        _refuse_malformed(recorded.settings, options)
        cwd = options.project_folder
        self._options, self._recorded, self._notice = options, recorded, notice
        self._spelling, self._old_spelling = Spelling(cwd, file), Spelling(cwd, recorded.file)
        self._followed: Settings | None = None
        self.out_of_reach: list[str] = []
        """The recorded patterns that were passed over because only the command that typed them can read them."""
        self.masks = Masks.of(cwd)
        self.tools = recorded.settings.tools if options.tools is None else options.tools
        self.gate, self._exclusions = self._gate_and_exclusions()
        self.gate_before_renames = self.gate
        """Without the new names of the kept-back files that the change has renamed."""
        diff = self._read_diff()
        if diff:
            renamed = [self.gate.top / name for name in diff.kept_back]
            patterns = [Pattern(path, "") for path in renamed if not self.gate.hides_name(path)]
            self.gate = replace(self.gate, base=diff.base.commit, excluded=(*self.gate.excluded, *patterns))
        self.subject = self._read_subject(diff)
        self.briefing = Briefing.of(self.subject, self.gate)
        if self.briefing.size > MAX_BYTES:
            raise InputError(f"{TOO_LARGE} They come to {self.briefing.size >> 10:,} KiB. Name fewer files.")

    def check_and_report(self) -> None:
        """For a run that will call a model."""
        diff, is_new = self.subject.diff, self._exclusions != list(self._recorded.settings.exclude)
        # Exclusions that are on record were checked then, and their files may have gone since.
        patterns = self._options if is_new else self._options.replaced(exclude=(), saved_exclude=())
        changed = [self.gate.top / name for name in diff.left_out] if diff else []
        exclusions.check(patterns, self.gate, [*self.briefing.files, *changed], self._notice)
        if diff:
            _report_diff(diff, self._notice)
        size = len(self.briefing.text.encode(errors="replace"))
        if size >= _LARGE_BYTES:
            tokens = round(size / _BYTES_PER_TOKEN, -3)
            self._notice(f"The input is large: every seat is given {size >> 10:,} KiB, roughly {tokens:,.0f} tokens.")

    def to_record(self, recorded: Settings) -> Settings:
        """What a resumed run needs to find in the file. Another terminal's limits, which `recorded` has, stay."""
        excluded = tuple(dict.fromkeys([*recorded.exclude, *self._exclusions]))
        tools = self.tools and (recorded.tools or self._options.tools is True)
        return Settings(tools=tools, exclude=excluded).merged(self.subject.to_record(recorded))

    def show_changes(self, patches: str) -> None:
        """Those since a review's last pass. They only point seats at part of the diff, so they yield to the limit."""
        if self.briefing.size + len(patches.encode()) <= MAX_BYTES:
            self.subject = replace(self.subject, since_last_pass=patches)
            self.briefing = Briefing.of(self.subject, self.gate)

    def save_piped(self) -> None:
        for name, parts in self.subject.context.items():
            if piped.is_copy(name):
                piped.save(parts[0].text, self._spelling.file)

    def follow(self, recorded: Settings) -> None:
        """Take up what a later joiner brings. It may narrow what seats can read, and never widen or change it."""
        if recorded is self._followed:
            return
        self._followed = recorded
        if recorded.fingerprints and self.subject.changed_inputs(recorded):
            raise Refused("Another run has changed the subject, which these seats have not seen. Run this again.")
        self.tools = self.tools and recorded.tools
        new = [text for text in recorded.exclude if text not in self._exclusions]
        if new:
            self._exclusions += new
            patterns = self._spelling.exclusions_in(recorded.merged(Settings(exclude=tuple(new))))
            self.gate = replace(self.gate, excluded=(*self.gate.excluded, *patterns))
            self.briefing = Briefing.of(self.subject, self.gate)

    def missing_citations(self, text: str) -> list[str]:
        """Each `path:line` in `text` that the project does not have. May block."""
        return Citations(self.gate, self.briefing.files).missing(text)

    def _gate_and_exclusions(self) -> tuple[Gate, list[str]]:
        """Exclusions only ever add up. They are given as patterns for the gate, and as the file spells them."""
        options, settings, cwd = self._options, self._recorded.settings, self._options.project_folder
        earlier = self._old_spelling.exclusions_in(settings)
        new = exclusions.parsed("--exclude", options.exclude, cwd)
        new += exclusions.parsed("exclude", options.saved_exclude, Gate(cwd).top)
        if settings.format >= 2 and self._old_spelling.file.parent == self._spelling.file.parent:
            spellings = [*settings.exclude, *self._spelling.of_exclusions(new)]
        else:
            spellings = self._spelling.of_exclusions([*earlier, *new])
        never_read = [Pattern(self._spelling.file, ""), *exclusions.decrypted_files(cwd)]
        excluded = tuple(dict.fromkeys([*never_read, *earlier, *new]))
        included = tuple(exclusions.parsed("--include", options.include, cwd))
        return Gate(cwd, excluded, included, may_run=options.run and self.tools), list(dict.fromkeys(spellings))

    def _read_subject(self, diff: Diff | None) -> Subject:
        options, reader = self._options, FileReader(self.gate, self.masks, self._notice)
        document = None if options.document is None else reader.document(options.document)
        context = self._read_context(reader)
        if diff:  # from the base, so that a change cannot instruct its own reviewers
            instructions = [Part(self.gate.top / name, text) for name, text in diff.instructions.items()]
        else:
            instructions = reader.instructions()
        if any(self.masks.apply(text) != text for text in options.options):
            raise InputError("An --option holds a secret, which would be written to the file. Leave it out.")
        background = self.masks.apply(tidy(options.background or ""))
        if background != tidy(options.background or ""):
            self._notice("A secret in the --background was masked.")
        return Subject(
            top=self.gate.top,
            origin=self._spelling.origin,
            context=context,
            typed_context=frozenset(options.context),
            diff=diff,
            instructions=tuple(instructions),
            document=document,
            background=background,
            options=tuple(text.strip() for text in options.options),
            follows=options.follows and Path(options.follows).name,
            may_run=options.run,
        )

    def _read_context(self, reader: FileReader) -> dict[str, tuple[Part, ...]]:
        """The patterns that were typed, or else those on record, or else the saved ones."""
        typed, settings = self._options.context, self._recorded.settings
        if not settings.context:
            origin = self.gate.top
        else:  # a file with no fingerprints has them as they were typed
            origin = self._old_spelling.origin if settings.fingerprints else self.gate.root
        context: dict[str, tuple[Part, ...]] = {}
        for text in dict.fromkeys(typed or settings.context or self._options.saved_context):
            try:
                if piped.is_copy(text) or text in self._options.piped:
                    content = self._piped_text(text)
                    context[piped.name_of(content)] = (Part(None, content),)
                else:
                    pattern = reader.typed_pattern(text) if typed else reader.recorded_pattern(text, origin)
                    context[self._spelling.of_context(text, pattern)] = reader.context(text, pattern, typed=bool(typed))
            except InputError as error:
                if typed or self._recorded.is_binding:
                    raise
                self._notice(f"This goes on without {text}. {error}")
                if isinstance(error, KeptBack) or piped.is_copy(text):
                    self.out_of_reach.append(text)
        return context

    def _piped_text(self, name: str) -> str:
        """With nothing in the pipe, the command that started a discussion resumes it with the same input."""
        pipes = self._options.piped
        if pipes.get(name, "").strip():
            return pipes[name]
        copies = [text for text in self._recorded.settings.context if piped.is_copy(text)]
        copy = dict(zip(pipes, copies, strict=False)).get(name, name)
        if not piped.is_copy(copy):
            raise InputError(
                f"--context {name} gives seats nothing. Pipe text into it, and check what gives that text."
            )
        return piped.load(copy, self._recorded.file)

    def _read_diff(self) -> Diff | None:
        """A bare `--diff` keeps the recorded ref, so that the command which started a discussion resumes it."""
        typed, settings = self._options.diff, self._recorded.settings
        if typed is None and not settings.diff:
            return None
        recorded_ref = settings.diff if settings.diff_ref is None else settings.diff_ref
        diff = read_diff(find_base(self.gate.top, typed or recorded_ref or ""), self.gate, self.masks)
        if diff.patches:
            return diff
        nothing = f"--diff finds no change that seats may see since {diff.base.description}."
        if typed is None and not self._recorded.is_binding:
            self._notice(f"{nothing} This goes on without it.")
            return None
        left_out = f" Left out: {few_of(list(diff.left_out))}." if diff.left_out else ""
        raise InputError(f"{nothing}{left_out} Name an earlier commit, such as HEAD~1.")


def _report_diff(diff: Diff, notice: Callable[[str], object]) -> None:
    notice(f"Seats get the changes to {counted_files(len(diff.patches))} since {diff.base.description}.")
    for reason in dict.fromkeys(diff.left_out.values()):
        names = [name for name, why in diff.left_out.items() if why == reason]
        notice(f"Left out, as {reason}: {few_of(names)}.")


def _refuse_malformed(recorded: Settings, options: Options) -> None:
    for key, replacement in (("context", options.context), ("exclude", options.exclude)):
        if key in recorded.malformed and not replacement:
            raise InputError(
                f'The file\'s `{key}` setting must be a list such as ["docs/*.md"]. Give --{key} to replace it.'
            )
