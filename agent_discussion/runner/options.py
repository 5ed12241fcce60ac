"""A run's options: one validated model, the same for the command and the library."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, Self

from pydantic import ConfigDict, Field, ValidationError, field_validator

from ..errors import InputError
from ..format.model import SEAT_TIMEOUT
from ..format.settings import MAX_ROUNDS, MAX_TEXT_WORDS
from ..format.value import Model
from ..project.access import Wanted


class Options(Model):
    """Each field is the flag of the same name, unless it says otherwise."""

    model_config = ConfigDict(extra="forbid")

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
    tools: bool | None = None
    web: bool = False
    effort: str | None = None
    efforts: dict[str, str] = Field(default={})
    """Each --effort NAME=LEVEL."""
    seat_timeout: float | None = Field(default=SEAT_TIMEOUT, gt=0)
    """None means no limit."""
    budget: float | None = Field(default=None, ge=0)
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
            name = str(error["loc"][0])
            if error["type"] == "extra_forbidden":
                raise InputError(f"There is no option {name!r}. There are: {', '.join(cls.model_fields)}.") from None
            raise InputError(f"--{name.replace('_', '-')}: {error['msg']}.") from None

    @field_validator("context", "exclude", "include", mode="before")
    @classmethod
    def _patterns(cls, given: Any, field: Any) -> tuple[str, ...]:
        patterns = [given] if isinstance(given, str | Path) else list(given)
        if not all(str(pattern).strip() for pattern in patterns):  # as an unset shell variable gives
            raise InputError(f"--{field.field_name} is empty. Give a file or a glob.")
        return tuple(str(pattern) for pattern in patterns)

    @property
    def wanted(self) -> Wanted:
        return Wanted(self.context, self.exclude, self.include, self.tools, self.diff, self.document)
