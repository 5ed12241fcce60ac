"""A run's `--context` and `--diff`: where they come from, how they are recorded, and how they have changed since."""

from collections.abc import Callable, Iterable, Sequence

from ..errors import InputError
from ..format.settings import Settings
from . import piped
from .briefing import DIFF, MAX_BYTES, Briefing, Input, Part, counted_files, size_of
from .context import TOO_LARGE, FileReader
from .gate import Gate
from .masks import Masks
from .recording import Recording

_LARGE_BYTES = 100 << 10
_BYTES_PER_TOKEN = 4

_Context = dict[str, tuple[Part, ...]]
"""By the pattern that is recorded."""


class Inputs:
    """Each file is read once, so that a seat's prompt begins the same from turn to turn."""

    def __init__(self, recording: Recording, gate: Gate, masks: Masks, notice: Callable[[str], None]) -> None:
        self._recording, self._gate, self._masks, self._notice = recording, gate, masks, notice
        self._instructions = self._reader.instructions()
        self._context: _Context = {}
        self._respelled: dict[str, str] = {}
        """An older file's patterns, as they are recorded from now on."""
        self._base: str | None = None
        self._changes: tuple[Part, ...] = ()
        self.typed_context: list[str] = []

    def read_context(self, typed: Sequence[str], saved: Sequence[str], recorded: Settings, *, follows: bool) -> None:
        """Only the first of the three that has any pattern is read. `follows` is true of a follow-up."""
        if typed:
            self._read_typed(typed, recorded)
        elif recorded.context:
            self._context = self._recorded_context(recorded)
        else:
            for text in saved:
                try:
                    self._read_saved(text)
                except InputError as error:
                    if not follows:
                        raise
                    # The earlier decision may well have moved or deleted a file, and that must not stop its follow-up.
                    self._notice(f"This follow-up goes on without {text}. {error}")

    def read_diff(self, ref: str | None, recorded: Settings) -> None:
        """A bare `--diff` keeps the recorded base, so that the command which started a discussion resumes it."""
        if ref is None and not recorded.diff:
            return
        from . import diff

        if recorded.diff and not ref:
            base = diff.recorded_base(self._gate.root, recorded.diff)
        else:
            base = diff.merge_base(self._gate.root, ref or "")
        changes = diff.changes_since(base, self._gate, self._masks, self._notice)
        if not changes and base.commit != recorded.diff:
            raise InputError(
                f"--diff finds no change that seats may see since {base.description}. "
                "Name an earlier commit, such as: --diff HEAD~1"
            )
        self._base, self._changes = base.commit, changes
        self._notice(f"--diff gives seats the changes to {counted_files(len(changes))} since {base.description}.")

    def follow(self, recorded: Settings, gate: Gate) -> None:
        """Take up a later joiner's inputs, if they can be had here. They must not stop this run's seats."""
        if gate != self._gate:
            self._narrow(gate)
        own = self._context, self._base, self._changes
        try:
            if recorded.context and recorded.context != tuple(self._context):
                self._context = self._recorded_context(recorded)
            if recorded.diff and recorded.diff != self._base:
                self.read_diff(None, recorded)
            self._check_size()
        except InputError as error:
            self._notice(f"This run's seats keep their own input. {error}")
            self._context, self._base, self._changes = own

    def briefing(self) -> Briefing:
        self._check_size()
        return Briefing.of(self._all(), self._instructions, self._gate.root)

    def to_record(self) -> Settings:
        settings = Settings(context=tuple(self._context)) if self._context else Settings()
        if self._base:
            settings = settings.merged(Settings(diff=self._base))
        if self._context or self._base:
            settings = settings.merged(Settings(fingerprints=self._fingerprints()))
        return settings

    def differences_from(self, recorded: Settings) -> list[str]:
        """An older file has no fingerprints, so only its patterns can be compared."""
        now = self._fingerprints()
        names_before = [_name_of(self._respelled.get(pattern, pattern)) for pattern in recorded.context]
        if recorded.diff:
            names_before.append(DIFF)
        differences = [f"{name} is no longer given" for name in names_before if name not in now]
        for name, fingerprint in now.items():
            if name not in names_before:
                differences.append(f"{name} is new")
            elif recorded.fingerprints.get(name, fingerprint) != fingerprint:
                differences.append(f"{name} has changed")
        same_files = bool(now) and sorted(now.values()) == sorted(recorded.fingerprints.values())
        return [] if same_files else differences

    def save_piped(self) -> None:
        for name, parts in self._context.items():
            if piped.is_copy(name) and name in self.typed_context:
                piped.save(parts[0].text, self._recording.file)

    def report_size(self, briefing: Briefing) -> None:
        size = len(briefing.text.encode(errors="replace"))
        if size >= _LARGE_BYTES:
            tokens = round(size / _BYTES_PER_TOKEN, -3)
            self._notice(f"The input is large: every seat is given {size >> 10:,} KiB, roughly {tokens:,.0f} tokens.")

    @property
    def _reader(self) -> FileReader:
        return FileReader(self._gate, self._masks, self._notice)

    def _read_typed(self, typed: Sequence[str], recorded: Settings) -> None:
        earlier_copies = [name for name in recorded.context if piped.is_copy(name)]
        for text in dict.fromkeys(typed):
            if piped.is_copy(text) or piped.is_piped(text):
                content = self._piped_text(text, earlier_copies.pop(0) if earlier_copies else None)
                self._context[piped.name_of(content)] = (Part(None, content),)
                self.typed_context.append(piped.name_of(content))
            else:
                pattern = self._reader.typed_pattern(text)
                name = self._recording.spelled_context(text, pattern)
                self._context[name] = self._reader.context(text, pattern, typed=True)
                self.typed_context.append(text)

    def _read_saved(self, text: str) -> None:
        pattern = self._reader.recorded_pattern(text, self._recording.saved_readings(text))
        name = self._recording.spelled_context(text, pattern)
        self._context[name] = self._reader.context(text, pattern, typed=False)

    def _piped_text(self, name: str, earlier_copy: str | None) -> str:
        """With nothing in the pipe, the command that started a discussion resumes it with the same input."""
        if piped.is_copy(name):
            return piped.load(name, self._recording.file)
        text = piped.read(name, self._masks)
        if text.strip():
            return text
        if earlier_copy:
            return piped.load(earlier_copy, self._recording.file)
        raise InputError(f"--context {name} gives seats nothing. Pipe text into it, and check what gives that text.")

    def _recorded_context(self, recorded: Settings) -> _Context:
        context: _Context = {}
        for text in recorded.context:
            if piped.is_copy(text):
                context[text] = (Part(None, piped.load(text, self._recording.file)),)
            else:
                is_older = _name_of(text) not in recorded.fingerprints
                pattern = self._reader.recorded_pattern(text, self._recording.context_readings(text, is_older=is_older))
                if is_older:
                    self._respelled[text] = self._recording.spelled_context(text, pattern)
                context[self._respelled.get(text, text)] = self._reader.context(text, pattern, typed=False)
        return context

    def _narrow(self, gate: Gate) -> None:
        def still_allowed(parts: Iterable[Part]) -> tuple[Part, ...]:
            return tuple(part for part in parts if not (part.path and gate.hides(part.path, named_by_user=True)))

        self._gate = gate
        self._context = {name: still_allowed(parts) for name, parts in self._context.items()}
        self._changes = still_allowed(self._changes)
        self._instructions = list(still_allowed(self._instructions))

    def _all(self) -> list[Input]:
        inputs = [Input(_name_of(pattern), parts) for pattern, parts in self._context.items()]
        return [*inputs, Input(DIFF, self._changes)] if self._base else inputs

    def _fingerprints(self) -> dict[str, str]:
        return {each.name: each.fingerprint(self._recording.context_origin) for each in self._all()}

    def _check_size(self) -> None:
        size = size_of({*self._instructions, *(part for each in self._all() for part in each.parts)})
        if size > MAX_BYTES:
            raise InputError(f"{TOO_LARGE} They come to {size >> 10:,} KiB. Name fewer files.")


def _name_of(pattern: str) -> str:
    return f"--context {pattern}"
