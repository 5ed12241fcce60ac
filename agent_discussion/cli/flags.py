"""The flags that become a run's `Options`, each declared once for all the commands that take it."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import typer

from ..errors import InputError
from . import streams

_SEATS = "What seats may see and spend"
_PROCEDURE = "How the discussion goes"


def _seat_flag(*spellings: str, metavar: str | None = None, help: str) -> Any:
    return typer.Option(*spellings, metavar=metavar, help=help, rich_help_panel=_SEATS)


def _procedure_flag(*spellings: str, metavar: str | None = None, help: str) -> Any:
    return typer.Option(*spellings, metavar=metavar, help=help, rich_help_panel=_PROCEDURE)


@dataclass
class SeatFlags:
    """For every command that runs seats. None stands for a flag that was not given, which a saved panel may fill."""

    panel: Annotated[str | None, typer.Option(metavar="NAME", help="A saved set-up from agent-discussion.toml.")] = None
    yes: Annotated[
        bool | None, typer.Option("--yes", "-y", help="Seat agents that you have not named, without asking.")
    ] = None
    context: Annotated[
        list[str] | None, _seat_flag(metavar="GLOB", help="Files to put before every seat; - for standard input.")
    ] = None
    exclude: Annotated[list[str] | None, _seat_flag(metavar="GLOB", help="More files to keep from seats.")] = None
    include: Annotated[list[str] | None, _seat_flag(metavar="GLOB", help="Git-ignored files to let through.")] = None
    tools: Annotated[bool | None, _seat_flag("--tools/--no-tools", help="Whether seats may read the project.")] = None
    web: Annotated[bool | None, _seat_flag("--web", help="Let the seats that can, search the web.")] = None
    effort: Annotated[
        list[str] | None, _seat_flag(metavar="[NAME=]LEVEL", help="How hard all seats think, or one of them.")
    ] = None
    seat_timeout: Annotated[
        float | None, _seat_flag(metavar="SECONDS", help="End a seat that is silent this long. Default: 600")
    ] = None
    budget: Annotated[float | None, _seat_flag(metavar="USD", help="What the whole discussion may cost.")] = None

    def given(self) -> dict[str, Any]:
        """The flags that were given, as keywords of `Options`."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        for effort in given.pop("effort", ()):
            name, has_name, level = effort.rpartition("=")
            if has_name:
                given.setdefault("efforts", {})[name.strip()] = level.strip()
            else:
                given["effort"] = level.strip()
        return given

    def notice_unread_input(self) -> None:
        from ..project import piped

        if not any(map(piped.is_standard_input, self.context or ())):
            streams.notice_unread_input("To put it before the seats, add: --context -")


@dataclass
class DiscussionFlags(SeatFlags):
    """For every command that can start a discussion."""

    document: Annotated[
        str | None, _procedure_flag(metavar="FILE", help="A plan or other text to improve. It is never changed.")
    ] = None
    diff: Annotated[
        str | None, _seat_flag(metavar="[REF]", help="Put the changes since the merge base before every seat.")
    ] = None
    background: Annotated[
        str | None, _procedure_flag(metavar="TEXT", help="What everyone should know, or what you want of the result.")
    ] = None
    follows: Annotated[
        str | None, _procedure_flag(metavar="FILE", help="A finished discussion whose result this one is given.")
    ] = None
    options: Annotated[
        list[str] | None, _procedure_flag("--option", metavar="TEXT", help="An answer to choose from. Give several.")
    ] = None
    perspectives: Annotated[
        list[str] | None, _procedure_flag("--perspective", metavar="NAME=TEXT", help="A seat's starting side.")
    ] = None
    rounds: Annotated[int | None, _procedure_flag(metavar="N", help="The last Round. Default: 12")] = None
    words: Annotated[int | None, _procedure_flag(metavar="N", help="The length of a message. Default: 150")] = None
    text_words: Annotated[
        int | None, _procedure_flag(metavar="N", help="The length of a proposed text. Default: 800")
    ] = None
    in_turn: Annotated[
        bool | None, _procedure_flag("--in-turn", help="Write each Round after the one before, not side by side.")
    ] = None
    patience: Annotated[
        float | None,
        _procedure_flag(metavar="SECONDS", help="How long seats wait for your answers. Default: 300 in a terminal."),
    ] = None

    def given(self) -> dict[str, Any]:
        given = super().given()
        if self.perspectives:
            given["perspectives"] = dict(map(_name_and_perspective, self.perspectives))
        return given


def _name_and_perspective(flag: str) -> tuple[str, str]:
    name, _, text = flag.partition("=")
    if not text.strip():
        raise InputError("--perspective takes NAME=TEXT, such as: --perspective 'codex=Argue for Postgres.'")
    return name.strip(), text


def expands_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer each field of the command's `flags` parameter as a parameter of its own."""
    parameters = dict(inspect.signature(command).parameters)
    flags_class = parameters.pop("flags").annotation
    fields = dataclasses.fields(flags_class)
    for field in fields:
        parameters[field.name] = inspect.Parameter(
            field.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=field.type
        )

    @functools.wraps(command)
    def expanded(**arguments: Any) -> None:
        flags = flags_class(**{field.name: arguments.pop(field.name) for field in fields})
        command(flags=flags, **arguments)

    vars(expanded)["__signature__"] = inspect.Signature(list(parameters.values()))
    expanded.__annotations__ = {name: parameter.annotation for name, parameter in parameters.items()}
    return expanded
