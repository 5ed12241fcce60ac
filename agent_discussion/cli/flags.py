"""Turns the declarations of `Options` into typer's parameters, for every command that runs seats."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import typer

from ..errors import InputError
from ..options import FLAGS, Flag, Options, spelling_of
from . import shows_all_help, streams

Command = TypeVar("Command", bound=Callable[..., None])
_NUMBERS = {"N": int, "SECONDS": float, "USD": float}


def takes_options(is_shown: Callable[[str, Flag], bool] = lambda *_: True) -> Callable[[Command], Command]:
    """Gives a command each flag in place of its `options` parameter. `is_shown` says which --help lists."""

    def decorate(command: Command) -> Any:
        parameters = dict(inspect.signature(command).parameters)
        del parameters["options"]
        for name, flag in FLAGS.items():
            is_hidden = not (is_shown(name, flag) or shows_all_help())
            annotation = _annotation(name, flag, is_hidden=is_hidden)
            parameters[f"_{name}"] = inspect.Parameter(
                f"_{name}", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
            )

        @functools.wraps(command)
        def expanded(**arguments: Any) -> None:
            typed = {name: arguments.pop(f"_{name}") for name in FLAGS}
            given = {name: _value(name, value) for name, value in typed.items() if value is not None}
            command(options=Options.checked(**given), **arguments)

        vars(expanded)["__signature__"] = inspect.Signature(list(parameters.values()))
        expanded.__annotations__ = {name: parameter.annotation for name, parameter in parameters.items()}
        return expanded

    return decorate


def notice_unread_input(options: Options) -> None:
    from ..project import piped

    if not any(map(piped.is_standard_input, options.context)):
        streams.notice_unread_input("To put it before the seats, add: --context -")


def _annotation(name: str, flag: Flag, *, is_hidden: bool) -> Any:
    """Every text may be repeated here, so that `_value` can refuse a second one and not silently drop the first."""
    kind: Any = bool if flag.value is None else _NUMBERS.get(flag.value, list[str])
    spellings = flag.spellings or (spelling_of(name),)
    return Annotated[kind | None, typer.Option(*spellings, metavar=flag.value, help=flag.help, hidden=is_hidden)]


def _value(name: str, typed: Any) -> Any:
    if not isinstance(typed, list) or Options.model_fields[name].default == ():
        return typed
    if "=" in str(FLAGS[name].value):
        pairs = [text.split("=", 1) if "=" in text else ["", text] for text in typed]
        return {key.strip(): value.strip() for key, value in pairs}
    if len(set(typed)) > 1:
        raise InputError(f"{spelling_of(name)} is given more than once, and takes only one value. Keep one.")
    return typed[0]
