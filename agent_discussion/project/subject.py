"""The subject: what a discussion is about. A result speaks only for the subject that its backers saw."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..errors import InputError
from ..format.escape import one_line, tidy
from ..format.model import Discussion, Document
from ..format.settings import Settings
from .briefing import Part, digest, shown
from .diff import Diff, find_base, read_diff
from .document import changed_file
from .gate import Gate
from .masks import Masks

MAX_TOPIC = 4000
EARLIER = "This follows an earlier discussion"
"""How the part of a background begins that we add to the user's own."""
_DIFF, _RUN = "--diff", "--run"


@dataclass(frozen=True)
class Subject:
    """Worked out once, before anything is written. The topic is not here, because it chooses the file."""

    top: Path
    origin: Path
    """The folder that the `context` patterns start from."""
    context: Mapping[str, tuple[Part, ...]]
    """The files of each pattern, and each piped text."""
    typed_context: frozenset[str]
    diff: Diff | None
    instructions: tuple[Part, ...]
    """The project's AGENTS.md and the like. Seats are given them, but a change in them is no new subject."""
    document: Document | None
    """This and the rest are empty where their flags were left out, which is no change."""
    background: str
    options: tuple[str, ...]
    follows: str | None
    may_run: bool
    since_last_pass: str = ""

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        """A digest of each input that is not stored, which is the same in every clone and from every folder."""
        found = {}
        for pattern, parts in self.context.items():
            files = [(shown(path, self.origin) if path else "", text) for path, text in parts]
            found[f"--context {pattern}"] = digest(json.dumps(files))
        if self.diff:
            found[_DIFF] = digest(json.dumps([self.diff.base.commit, self.diff.patches, self.diff.left_out]))
        return found

    def to_record(self, recorded: Settings) -> Settings:
        has_run = self.may_run or _RUN in recorded.fingerprints
        fingerprints = self.fingerprints | ({_RUN: "on"} if has_run else {})
        settings = Settings(context=tuple(self.context), fingerprints=fingerprints)
        if self.options:
            settings = settings.merged(Settings(options=self.options))
        if self.diff:
            base = self.diff.base
            settings = settings.merged(Settings(diff=base.commit, diff_ref=base.ref, left_out=self.diff.left_out))
        return settings

    def changes_since(self, d: Discussion, unjudged: Sequence[str] = ()) -> list[str]:
        """How this differs from the subject of `d`, in phrases such as "--diff has changed". Empty if it does not."""
        changes = self.changed_inputs(d.settings, unjudged)
        if self.may_run and _RUN not in d.settings.fingerprints:
            changes.append("--run is new")
        if self.options and self.options != d.settings.options:
            changes.append("the options have changed")
        if self.adds_background_to(d):
            changes.append("--background has changed")
        if self.follows and self.follows != d.settings.follows:
            changes.append("--follows has changed")
        if d.over and (change := self.changed_document(d)):
            changes.append(change)
        return changes

    def changed_inputs(self, recorded: Settings, unjudged: Sequence[str] = ()) -> list[str]:
        """Of those that are read again at each run, but for the `unjudged` patterns."""
        passed_over = [_RUN, *(f"--context {pattern}" for pattern in unjudged)]
        before = {name: value for name, value in recorded.fingerprints.items() if name not in passed_over}
        if sorted(before.values()) == sorted(self.fingerprints.values()):  # perhaps the same files, by other patterns
            return []
        if not recorded.fingerprints and recorded.context and bool(recorded.diff) == bool(self.diff):
            # Format 1 has no fingerprints, so only its patterns count, as they were typed.
            return ["--context has changed"] if self.typed_context not in (set(), set(recorded.context)) else []
        changes = [f"{name} is no longer given" for name in before if name not in self.fingerprints]
        for name, fingerprint in self.fingerprints.items():
            if name not in before:
                changes.append(f"{name} is new")
            elif before[name] != fingerprint:
                changes.append(f"{name} has changed")
        return changes

    def adds_background_to(self, d: Discussion) -> bool:
        notes = [message.text for message in d.messages if message.kind == "note"]
        return bool(self.background) and self.background not in (own_background(d), *notes)

    def changed_document(self, d: Discussion) -> str | None:
        if self.document is None:
            return changed_file(d, self.top)
        if d.document is None:
            return "--document is new"
        is_same = (d.document.source.path, d.document.text) == (self.document.source.path, self.document.text)
        return None if is_same else f"{self.document.source.path} has changed"


def work_digest(gate: Gate, masks: Masks) -> str | None:
    """Of `HEAD` and the uncommitted changes. None where that cannot be told, as outside git."""
    try:
        diff = read_diff(find_base(gate.top, "HEAD"), gate, masks)
    except InputError:
        return None
    return digest(json.dumps([diff.head, diff.patches, diff.left_out]))


def own_background(d: Discussion) -> str:
    return tidy(d.background.partition(EARLIER)[0])


def checked_topic(topic: str | None, cwd: Path) -> str | None:
    """The topic as it will stand in the file: on one line, with any secret masked."""
    if topic is None:
        return None
    if not topic.strip():
        raise InputError("The topic is empty. Give the question to decide.")
    if len(topic) > MAX_TOPIC:
        raise InputError(f"A topic is limited to {MAX_TOPIC:,} characters. Put the rest in a --context file.")
    return Masks.of(cwd).apply(one_line(topic))
