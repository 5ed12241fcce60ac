"""Every option of a run, declared once. The flags, the library's keywords and a panel's keys all come from here."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, ValidationError, field_validator, model_validator

from .errors import InputError
from .events import Event
from .format.model import SEAT_TIMEOUT
from .format.settings import MAX_ROUNDS, MAX_TEXT_WORDS
from .format.value import Model

NOT_FOR_CODE_REVIEW = "Roundtables are for decisions and designs, and not for code review. Use: agent-discussion review"
_Level = Annotated[str, Field(pattern=r"^\w[\w-]{0,31}$")]


@dataclass(frozen=True)
class Flag:
    """Makes a field of `Options` a flag of every command that runs seats, and a key of a saved panel."""

    help: str
    value: str | None = None
    """What --help calls its value. With `=` in it, the values are gathered by name. None for a switch."""
    spellings: tuple[str, ...] = ()
    """If they are not simply the field's name."""
    is_everyday: bool = False
    """Whether the short --help shows it."""
    is_recorded: bool = False
    """Whether it goes into the discussion's file as it is, as the field of `Settings` that has its name."""
    saved_by: Literal["anyone", "the user", "nobody"] = "anyone"
    """A project's file may be someone else's, so it cannot run code or let more out of the machine."""
    not_at_a_table: str | None = None
    """What to tell someone who gives it to a roundtable, if that has no use for it."""


class BadOption(InputError):
    """One option has a value that it cannot take."""

    def __init__(self, keyword: str, reason: str) -> None:
        self.keyword, self.reason = keyword.replace("efforts", "effort"), reason
        super().__init__(f"{spelling_of(self.keyword)}: {reason}")


class Options(Model):
    """What the user asked of a run."""

    model_config = ConfigDict(extra="forbid")

    document: Annotated[
        str | None,
        Flag(
            "A plan or other text to improve.",
            "FILE",
            is_everyday=True,
            saved_by="the user",
            not_at_a_table="It revises no text, so give the file as --context, or use: agent-discussion --document",
        ),
    ] = None
    diff: Annotated[
        str | None,
        Flag("Give seats your branch's changes.", "[REF]", is_everyday=True, not_at_a_table=NOT_FOR_CODE_REVIEW),
    ] = None
    """A ref, or an empty string for the default one."""
    context: Annotated[tuple[str, ...], Flag("Give seats these files; - is piped text.", "GLOB", is_everyday=True)] = ()
    background: Annotated[
        str | None,
        Flag("What everyone should know.", "TEXT", not_at_a_table="Put that in the motion, or in a --context file."),
    ] = None
    follows: Annotated[
        str | None,
        Flag(
            "A finished discussion whose result this one is given.",
            "FILE",
            saved_by="nobody",
            not_at_a_table="Export the earlier result, and give it as --context.",
        ),
    ] = None
    options: Annotated[
        tuple[str, ...],
        Flag(
            "An answer to choose from. Give several.",
            "TEXT",
            ("--option",),
            not_at_a_table="Its seats support or oppose one motion.",
        ),
    ] = ()
    afresh: Annotated[bool, Flag("Start anew, whatever was discussed before.", saved_by="nobody")] = False

    exclude: Annotated[tuple[str, ...], Flag("Keep more files from seats.", "GLOB", is_everyday=True)] = ()
    include: Annotated[tuple[str, ...], Flag("Let git-ignored files through.", "GLOB", saved_by="the user")] = ()
    tools: Annotated[bool | None, Flag("Whether seats may read the project.", None, ("--tools/--no-tools",))] = None
    run: Annotated[
        bool,
        Flag(
            "Let seats run your code, in a sandbox.",
            is_everyday=True,
            saved_by="the user",
            not_at_a_table="Its seats judge the evidence that they are given.",
        ),
    ] = False
    web: Annotated[bool, Flag("Let the seats that can, search the web.", saved_by="the user")] = False
    budget: Annotated[
        float | None, Field(ge=0, allow_inf_nan=False), Flag("The most that it may cost.", "USD", is_everyday=True)
    ] = None

    panel: Annotated[str | None, Flag("A saved set-up from agent-discussion.toml.", "NAME", saved_by="nobody")] = None
    yes: Annotated[
        bool, Flag("Seat agents that you have not named, without asking.", None, ("--yes", "-y"), saved_by="nobody")
    ] = False
    effort: Annotated[_Level | None, Flag("How hard all seats think, or one of them.", "[NAME=]LEVEL")] = None
    seat_timeout: Annotated[
        float | None, Field(gt=0), Flag("End a seat that is silent this long. Default: 600", "SECONDS")
    ] = SEAT_TIMEOUT
    """None means no limit."""
    perspectives: Annotated[
        dict[str, str],
        Flag(
            "A seat's starting side.",
            "NAME=TEXT",
            ("--perspective",),
            not_at_a_table="Give each seat its brief with --seat NAME=BRIEF.",
        ),
    ] = Field(default={})
    rounds: Annotated[
        int | None,
        Field(ge=1, le=MAX_ROUNDS),
        Flag("The last Round. Default: 12", "N", not_at_a_table="It always has two rounds, or one with --quick."),
    ] = None
    words: Annotated[
        int | None, Field(ge=1, le=MAX_ROUNDS), Flag("The length of a message.", "N", is_recorded=True)
    ] = None
    text_words: Annotated[
        int | None,
        Field(ge=1, le=MAX_TEXT_WORDS),
        Flag(
            "The length of a proposed text. Default: 800, or 1500 for a review",
            "N",
            is_recorded=True,
            not_at_a_table="Its seats propose no text.",
        ),
    ] = None
    in_turn: Annotated[
        bool | None,
        Flag(
            "Write each Round after the one before.",
            is_recorded=True,
            not_at_a_table="Its seats always write side by side.",
        ),
    ] = None
    patience: Annotated[
        float | None,
        Field(ge=0),
        Flag(
            "How long seats wait for your answers. Default: 300 in a terminal.",
            "SECONDS",
            not_at_a_table="Its seats ask no questions.",
        ),
    ] = None

    # The rest are no flags.
    efforts: dict[str, _Level] = Field(default={})
    """Each --effort NAME=LEVEL."""
    cwd: Path | None = None
    on_event: Callable[[Any], None] | None = None
    """Called with each `Event`."""
    ask: Callable[[Any], Awaitable[str]] | None = None
    """Gets a human seat's message for a `Request`, in place of standard input."""
    wait_for_answers: Callable[[float], Awaitable[None]] | None = None
    """Returns at Enter, or after so many seconds with no typing. Without it, the run simply waits that long."""
    has_keyboard: bool = False
    """Whether someone could type an answer, so that seats wait for one by default."""
    review: bool = False
    question: bool = False
    """Whether each seat only answers once, as `ask` has it."""
    piped: dict[str, str] = Field(default={})
    """The masked text of each `context` that is a pipe, and so could be read only once."""
    saved_context: tuple[str, ...] = ()
    """From a project's set-up, and so trusted no more than a file's own settings."""
    saved_exclude: tuple[str, ...] = ()
    """From a saved set-up: patterns from the top of the project."""

    @classmethod
    def checked(cls, **given: object) -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as invalid:
            error = invalid.errors()[0]
            keyword = str(error["loc"][0])
            if error["type"] == "extra_forbidden":
                raise InputError(f"There is no option {keyword!r}. There are: {', '.join(FLAGS)}.") from None
            raise BadOption(keyword, _reason(error)) from None

    @model_validator(mode="before")
    @classmethod
    def _efforts_by_name(cls, given: dict[str, Any]) -> dict[str, Any]:
        """`effort` may be a table, in which the level for all seats has no name."""
        if not isinstance(given.get("effort"), dict):
            return given
        by_name = dict(given["effort"])
        return given | {"effort": by_name.pop("", None), "efforts": by_name}

    @field_validator("perspectives")
    @classmethod
    def _named(cls, given: dict[str, str]) -> dict[str, str]:
        if not all(name and text.strip() for name, text in given.items()):
            raise ValueError("it takes NAME=TEXT, such as 'codex=Argue for Postgres'")
        return given

    @field_validator("context", "exclude", "include", mode="before")
    @classmethod
    def _patterns(cls, given: Any) -> Any:
        if isinstance(given, str | Path):
            given = [given]
        if not isinstance(given, Iterable):
            return given
        patterns = [str(pattern) if isinstance(pattern, Path) else pattern for pattern in given]
        if any(isinstance(pattern, str) and not pattern.strip() for pattern in patterns):  # an unset shell variable
            raise ValueError("it is empty. Give a file or a glob")
        return patterns

    @field_validator("document", "follows", mode="before")
    @classmethod
    def _path(cls, given: Any) -> Any:
        if isinstance(given, str) and not given.strip():
            raise ValueError("it is empty. Give a file")
        return str(given) if isinstance(given, Path) else given

    def given(self) -> dict[str, Any]:
        """The options that were not left out. None counts as left out, unless it means no limit."""
        passed = {name: value for name, value in self if name in self.model_fields_set}
        return {name: value for name, value in passed.items() if value not in (None, (), {}) or name == "seat_timeout"}

    def replaced(self, **changes: object) -> Self:
        return self.model_copy(update=changes)

    def over(self, saved: Mapping[str, Any]) -> Self:
        """These options, with `saved` ones wherever none was given. Exclusions add up, and so do those for one name."""
        combined = {**saved, **self.given()}
        combined["saved_exclude"] = (*self.saved_exclude, *saved.get("saved_exclude", ()))
        combined["perspectives"] = saved.get("perspectives", {}) | self.perspectives
        combined["efforts"] = self.efforts if self.effort else saved.get("efforts", {}) | self.efforts
        return self.checked(**combined)

    def as_flags(self) -> list[str]:
        """The words that give these options on a command line."""
        given = self.given() | {"effort": {"": self.effort, **self.efforts}}
        return [word for name in FLAGS if name in given for word in _words_for(name, given[name])]

    def emit(self, event: Event) -> None:
        if self.on_event:
            self.on_event(event)

    def notice(self, text: str) -> None:
        self.emit(Event("notice", text=text))

    @property
    def project_folder(self) -> Path:
        return (self.cwd or Path.cwd()).resolve()


FLAGS = {name: flag for name, field in Options.model_fields.items() for flag in field.metadata if type(flag) is Flag}


def spelling_of(name: str) -> str:
    spellings = FLAGS[name].spellings if name in FLAGS else ()
    return spellings[0].partition("/")[0] if spellings else f"--{name.replace('_', '-')}"


def _words_for(name: str, value: Any) -> list[str]:
    flag = spelling_of(name)
    if isinstance(value, bool):
        opposite = "".join(FLAGS[name].spellings).partition("/")[2]
        return [flag] if value else opposite.split()
    if isinstance(value, dict):
        value = tuple(f"{key}={each}" if key else each for key, each in value.items())
    words = []
    for each in value if isinstance(value, tuple) else [value]:
        if each is not None:
            words += [flag, str(each)] if each != "" else [f"{flag}="]
    return words


def _reason(error: Mapping[str, Any]) -> str:
    """pydantic's complaint, as the end of a sentence."""
    if error["type"] == "value_error":
        return f"{error['ctx']['error']}."
    if error["type"] == "less_than_equal":
        return f"it can be {error['ctx']['le']:,} at most."
    if error["type"] == "string_pattern_mismatch":
        return "a level is one word, such as low or high."
    return f"{error['msg'].replace('Input should', 'it should')}."
