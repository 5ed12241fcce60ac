"""The `<!-- key:value -->` lines of a file, as typed values. `_KEYS` says how each is read and written."""

import json
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from pydantic import Field

from . import names, writer
from .findings import Carried
from .value import Model

LATEST_FORMAT = 2
DEFAULT_ROUNDS = 12
DEFAULT_WORDS = 150
MAX_ROUNDS = 10_000
MAX_TEXT_WORDS = 100_000


class DocumentSource(Model):
    """Where the user's document came from, and what it takes to get its exact bytes back from its text."""

    path: str = Field(description="From the top of the git repository, or else from the working directory.")
    encoding: str = Field(default="utf-8", description="A codec that adds no byte-order mark, such as utf-16-le.")
    byte_order_mark: bool = False
    line_end: str = Field(default="\n", description="What most lines end with.")
    other_line_ends: dict[int, str] = Field(
        default={}, description="By line number, from 1, where a line ends otherwise."
    )
    ends_with_line_end: bool = True


class Settings(Model):
    """The last value of each setting. Those that hold for one name are keyed by that name, in lower case."""

    format: int = 1
    status: str | None = Field(default=None, description="As it was written, such as active, closed or superseded.")
    limit: int = DEFAULT_ROUNDS
    words: int = DEFAULT_WORDS
    text_words: int | None = None
    in_turn: bool = False
    asked: bool = Field(default=False, description="Whether it is a question, whose Intros are direct answers.")
    options: tuple[str, ...] = Field(default=(), description="The only words that a Proposal line may have.")
    document: DocumentSource | None = None
    commit: str | None = Field(default=None, description="The git commit that the project stood at.")
    work: str | None = Field(default=None, description="For a question, a digest of the project as it stood.")
    published: bool = Field(default=False, description="Whether it has been kept on a git remote.")
    follows: str | None = Field(default=None, description="The discussion whose result this one was given.")
    context: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    diff: str | None = Field(default=None, description="The commit that --diff compares with.")
    diff_ref: str | None = Field(default=None, description="The ref that commit is found from; empty for the trunk.")
    left_out: dict[str, str] = Field(default={}, description="Why each changed file was not shown, by its path.")
    fingerprints: dict[str, str] = Field(default={}, description="For each input, a digest of what seats were given.")
    review: int = Field(default=0, description="Which pass of a review this is; 0 if it is no review.")
    branch: str = Field(default="", description="The branch whose passes this is one of.")
    patches: tuple[str, ...] = Field(default=(), description="A digest of each reviewed file's path and patch.")
    differing: tuple[str, ...] | None = Field(default=None, description="The files changed since the last agreed pass.")
    added_exclude: tuple[str, ...] = Field(default=(), description="The patterns that the change itself adds.")
    hidden: tuple[str, ...] = Field(default=(), description="The changed files that those patterns hide.")
    carried: Carried = Field(default_factory=Carried)
    dismissed: tuple[int, ...] = Field(default=(), description="The findings that the user dismissed in this pass.")
    tools: bool = True
    budget: float | None = None
    spent: dict[str, float] = Field(default={}, description="Dollars, by seat. Recorded only under a budget.")
    seats: dict[str, str] = Field(default={})
    perspectives: dict[str, str] = Field(default={})
    efforts: dict[str, str] = Field(default={})
    agenda: str | None = None
    exact: bool = False
    quick: bool = False
    briefs: dict[str, str] = Field(default={})
    letterings: dict[str, tuple[str, ...]] = Field(default={})
    malformed: tuple[str, ...] = Field(default=(), description="The keys whose last value could not be read.")

    def seat(self, name: str) -> str | None:
        return self.seats.get(names.fold(name))

    def perspective(self, name: str) -> str | None:
        return self.perspectives.get(names.fold(name))

    def effort(self, name: str) -> str | None:
        return self.efforts.get(names.fold(name))

    def merged(self, later: "Settings") -> "Settings":
        """These settings, and those that were given to `later`, which win."""
        changes = {}
        for key in _KEYS.values():
            if key.field in later.model_fields_set:
                value = getattr(later, key.field)
                changes[key.field] = getattr(self, key.field) | value if key.per_name else value
        return self.model_copy(update=changes)


class _ValueForm(NamedTuple):
    """How one type of value stands in the file. `read` raises ValueError."""

    read: Callable[[str], Any]
    write: Callable[[Any], str]
    expected: str


def _number_up_to(most: int) -> _ValueForm:
    def read(value: str) -> int:
        if not (value.isascii() and value.isdigit() and len(value) < 9 and 0 < int(value) <= most):
            raise ValueError(value)
        return int(value)

    return _ValueForm(read, str, f"a number from 1 to {most}")


def _read_dollars(value: str) -> float:
    dollars = float(value)
    if not math.isfinite(dollars) or dollars < 0:
        raise ValueError(value)
    return dollars


def _json_of_texts(kind: type, expected: str) -> _ValueForm:
    """`kind` is list or dict."""

    def read(written: str) -> Any:
        value = json.loads(written)
        texts = value.values() if isinstance(value, dict) else value
        if not (isinstance(value, kind) and all(isinstance(text, str) and "\0" not in text for text in texts)):
            raise ValueError(written)
        return tuple(value) if isinstance(value, list) else value

    return _ValueForm(read, partial(json.dumps, ensure_ascii=False), expected)


def _write_switch(is_on: bool) -> str:
    return "on" if is_on else "off"


_TEXT = _ValueForm(str, str, "text")
_OFF_UNLESS_ON = _ValueForm(lambda value: value == "on", _write_switch, "on or off")
_ON_UNLESS_OFF = _ValueForm(lambda value: value != "off", _write_switch, "on or off")
_DOLLARS = _ValueForm(_read_dollars, lambda dollars: repr(round(dollars, 6)), "a number of dollars")
_LIST = _json_of_texts(list, 'a list such as ["docs/*.md"]')
_TABLE = _json_of_texts(dict, "a JSON object of texts")
_NAMES = _ValueForm(lambda value: tuple(names.split(value)), ", ".join, "names with commas between")
_SOURCE = _ValueForm(
    lambda value: DocumentSource.model_validate_json(value),
    lambda source: source.model_dump_json(exclude_defaults=True),
    'a JSON object such as {"path":"plan.md"}',
)
_NUMBERS = _ValueForm(
    lambda value: tuple(map(int, value.split())), lambda numbers: " ".join(map(str, numbers)), "numbers such as 2 5"
)
_WORDS = _ValueForm(lambda value: tuple(value.split()), " ".join, "words with spaces between")
_CARRIED = _ValueForm(
    lambda value: Carried.model_validate_json(value),
    # A setting's runs of space are stored as one, which would flatten the code in a finding.
    lambda carried: carried.model_dump_json(exclude_defaults=True).replace("  ", r" \u0020"),
    'a JSON object such as {"last_number":3}',
)


class _Key(NamedTuple):
    """The field of `Settings` that a key in the file sets. A per-name value is written as `name=value`."""

    field: str
    form: _ValueForm
    per_name: bool = False
    since_format: int = 1


# In the order in which they are written.
_KEYS = {
    "format": _Key("format", _number_up_to(1000)),
    "status": _Key("status", _TEXT),
    "seat": _Key("seats", _TEXT, per_name=True),
    "context": _Key("context", _LIST),
    "exclude": _Key("exclude", _LIST),
    "diff": _Key("diff", _TEXT),
    "diff-ref": _Key("diff_ref", _TEXT),
    "left-out": _Key("left_out", _TABLE),
    "fingerprints": _Key("fingerprints", _TABLE),
    "review": _Key("review", _number_up_to(MAX_ROUNDS)),
    "branch": _Key("branch", _TEXT),
    "patches": _Key("patches", _WORDS),
    "differing": _Key("differing", _LIST),
    "added-exclude": _Key("added_exclude", _LIST),
    "hidden": _Key("hidden", _LIST),
    "carried": _Key("carried", _CARRIED),
    "dismissed": _Key("dismissed", _NUMBERS),
    "tools": _Key("tools", _ON_UNLESS_OFF),
    "words": _Key("words", _number_up_to(MAX_ROUNDS)),
    "text-words": _Key("text_words", _number_up_to(MAX_TEXT_WORDS), since_format=2),
    "in-turn": _Key("in_turn", _OFF_UNLESS_ON, since_format=2),
    "asked": _Key("asked", _OFF_UNLESS_ON, since_format=2),
    "options": _Key("options", _LIST, since_format=2),
    "commit": _Key("commit", _TEXT),
    "work": _Key("work", _TEXT),
    "published": _Key("published", _OFF_UNLESS_ON),
    "follows": _Key("follows", _TEXT),
    "budget": _Key("budget", _DOLLARS),
    "spent": _Key("spent", _DOLLARS, per_name=True),
    "perspective": _Key("perspectives", _TEXT, per_name=True),
    "effort": _Key("efforts", _TEXT, per_name=True),
    "agenda": _Key("agenda", _TEXT),
    "exact": _Key("exact", _OFF_UNLESS_ON),
    "quick": _Key("quick", _OFF_UNLESS_ON),
    "brief": _Key("briefs", _TEXT, per_name=True),
    "lettering": _Key("letterings", _NAMES, per_name=True),
    "limit": _Key("limit", _number_up_to(MAX_ROUNDS)),
    "document": _Key("document", _SOURCE, since_format=2),
}


def is_known(key: str) -> bool:
    return key in _KEYS


def updated(settings: Settings, key: str, written: str) -> tuple[Settings, str | None]:
    """The settings after one more line, and a warning if that line cannot be read."""
    known = _KEYS.get(key)
    if known is None or known.since_format > settings.format:
        return settings, None
    name = ""
    if known.per_name:
        name, _, written = (part.strip() for part in written.partition("="))
    others_malformed = tuple(other for other in settings.malformed if other != key)
    try:
        value = known.form.read(written)
    except (ValueError, RecursionError):
        changes: dict[str, object] = {"malformed": (*others_malformed, key)}
        if key == "exclude":  # whoever typed it meant to hide something, so it is taken for one pattern
            changes["exclude"] = (*settings.exclude, written)
        warning = f"`{key}` must be {known.form.expected}, so this line is ignored."
        return settings.model_copy(update=changes), warning
    if known.per_name:
        value = getattr(settings, known.field) | {names.fold(name): value}
    if key == "format":
        value = max(value, settings.format)
    return settings.model_copy(update={known.field: value, "malformed": others_malformed}), None


def lines(wanted: Settings, present: Settings) -> str:
    """The lines that record whatever was given to `wanted` and differs from `present`."""
    changes = list(_changes(wanted, present))
    needed_format = max((_KEYS[key].since_format for key, _ in changes), default=1)
    if needed_format > max(wanted.format, present.format):
        changes.insert(0, ("format", str(needed_format)))
    return "".join(writer.setting(key, value) for key, value in changes)


def _changes(wanted: Settings, present: Settings) -> Iterator[tuple[str, str]]:
    for key, known in _KEYS.items():
        value, present_value = getattr(wanted, known.field), getattr(present, known.field)
        if known.field not in wanted.model_fields_set or value is None:
            continue
        if known.per_name:
            for name, one_value in value.items():
                if present_value.get(names.fold(name)) != one_value:
                    yield key, f"{name}={known.form.write(one_value)}"
        elif value != present_value or key in present.malformed:
            yield key, known.form.write(value)
