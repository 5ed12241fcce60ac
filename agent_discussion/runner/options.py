"""A run's options: one validated model, the same for the command and the library."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, ValidationError, field_validator

from ..errors import InputError
from ..events import Event
from ..format.model import SEAT_TIMEOUT
from ..format.settings import MAX_ROUNDS, MAX_TEXT_WORDS
from ..format.value import Model
from ..project.access import Wanted

_Level = Annotated[str, Field(pattern=r"^\w[\w-]{0,31}$")]
_FLAGS = {"options": "option", "perspectives": "perspective", "efforts": "effort"}


class BadOption(InputError):
    """One option has a value that it cannot take."""

    def __init__(self, keyword: str, reason: str) -> None:
        super().__init__(f"--{_FLAGS.get(keyword, keyword).replace('_', '-')}: {reason}")
        self.keyword, self.reason = keyword, reason


class Options(Model):
    """Each field is the flag of the same name, unless it says otherwise."""

    model_config = ConfigDict(extra="forbid")

    panel: str | None = None
    yes: bool = False
    rounds: int | None = Field(default=None, ge=1, le=MAX_ROUNDS)
    words: int | None = Field(default=None, ge=1, le=MAX_ROUNDS)
    text_words: int | None = Field(default=None, ge=1, le=MAX_TEXT_WORDS)
    perspectives: dict[str, str] = Field(default={})
    options: tuple[str, ...] = ()
    """Each --option."""
    in_turn: bool | None = None
    patience: float = Field(default=0.0, ge=0)
    background: str | None = None
    follows: str | None = None
    """The file of a finished discussion, whose result this one is given."""
    document: str | None = None
    diff: str | None = None
    """A ref, or an empty string for the default one."""
    context: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    saved_context: tuple[str, ...] = ()
    """From a project's set-up or a followed discussion, and so trusted no more than a file's own settings."""
    saved_exclude: tuple[str, ...] = ()
    """From a saved set-up or a followed discussion: patterns from the top of the project."""
    tools: bool | None = None
    web: bool = False
    effort: _Level | None = None
    efforts: dict[str, _Level] = Field(default={})
    """Each --effort NAME=LEVEL."""
    seat_timeout: float | None = Field(default=SEAT_TIMEOUT, gt=0)
    """None means no limit."""
    budget: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    cwd: Path | None = None
    on_event: Callable[[Any], None] | None = None
    """Called with each `Event`."""
    ask: Callable[[Any], Awaitable[str]] | None = None
    """Gets a human seat's message for a `Request`, in place of standard input."""
    wait_for_answers: Callable[[float], Awaitable[None]] | None = None
    """Returns at Enter, or after so many seconds with no typing. Without it, the run simply waits that long."""

    @classmethod
    def checked(cls, **given: object) -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as invalid:
            error = invalid.errors()[0]
            keyword = str(error["loc"][0])
            if error["type"] == "extra_forbidden":
                raise InputError(f"There is no option {keyword!r}. There are: {', '.join(cls.model_fields)}.") from None
            raise BadOption(keyword, _reason(error)) from None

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
        """The options that were not left to their defaults."""
        return {name: getattr(self, name) for name in self.model_fields_set}

    def over(self, saved: Mapping[str, Any]) -> Self:
        """These options, with `saved` ones wherever none was given. Exclusions add up, and so do those for one name."""
        given = {name: value for name, value in self.given().items() if value is not None or name == "seat_timeout"}
        combined = {**saved, **given}
        combined["saved_exclude"] = (*self.saved_exclude, *saved.get("saved_exclude", ()))
        combined["perspectives"] = saved.get("perspectives", {}) | self.perspectives
        combined["efforts"] = self.efforts if self.effort else saved.get("efforts", {}) | self.efforts
        return self.checked(**{name: value for name, value in combined.items() if value not in ((), {})})

    def emit(self, event: Event) -> None:
        if self.on_event:
            self.on_event(event)

    def notice(self, text: str) -> None:
        self.emit(Event("notice", text=text))

    @property
    def project_folder(self) -> Path:
        return (self.cwd or Path.cwd()).resolve()

    @property
    def wanted(self) -> Wanted:
        return Wanted(
            context=self.context,
            exclude=self.exclude,
            include=self.include,
            tools=self.tools,
            diff=self.diff,
            document=self.document,
            saved_context=self.saved_context,
            saved_exclude=self.saved_exclude,
            follows=self.follows is not None,
        )


def _reason(error: Mapping[str, Any]) -> str:
    """pydantic's complaint, as the end of a sentence."""
    if error["type"] == "value_error":
        return f"{error['ctx']['error']}."
    if error["type"] == "less_than_equal":
        return f"it can be {error['ctx']['le']:,} at most."
    if error["type"] == "string_pattern_mismatch":
        return "a level is one word, such as low or high."
    return f"{error['msg'].replace('Input should', 'it should')}."
