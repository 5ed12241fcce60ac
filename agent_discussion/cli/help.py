"""What --help prints. typer's own boxes take twice the lines, and its plain form breaks flags and examples."""

import inspect
import shutil
from collections.abc import Iterator
from typing import Any

from ..views.wrapping import wrapped
from . import shows_all_help

_WIDEST = 100
_COLUMN = 20
"""Where the explanations begin."""


def page(command: Any, ctx: Any) -> str:
    return "\n".join(_lines(command, ctx, min(shutil.get_terminal_size().columns, _WIDEST)))


def _lines(command: Any, ctx: Any, columns: int) -> Iterator[str]:
    pieces = [piece.replace("[[", "[").replace("]]", "]") for piece in command.collect_usage_pieces(ctx)]
    yield " ".join(["Usage:", ctx.command_path, *pieces])
    for paragraph in inspect.cleandoc(command.help).split("\n\n"):
        is_examples = "agent-discussion " in paragraph
        yield from ["", *wrapped(paragraph.replace("`", "") if is_examples else paragraph.replace("\n", " "), columns)]
    parameters = command.get_params(ctx)
    tables = {
        "Commands": [(name, each.help.partition("\n")[0]) for name, each in getattr(command, "commands", {}).items()],
        "Options": [(_spelled(each), each.help or "") for each in parameters if not each.hidden],
    }
    for heading, rows in tables.items():
        yield from ["", f"{heading}:"] if rows else []
        for name, explanation in rows:
            yield from _row(f"  {name}  ", explanation, columns)
    if any(each.hidden for each in parameters) and not shows_all_help():
        yield from ["", *wrapped(f"For every option: {ctx.command_path} --help-all", columns)]
    if tables["Commands"]:
        yield from wrapped(f"For one command: {ctx.command_path} COMMAND --help", columns)


def _spelled(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return str(parameter.metavar).strip("[]")
    names = ", ".join(name for name in (*parameter.opts, *parameter.secondary_opts) if name != "--help-all")
    return names if parameter.is_flag else f"{names} {parameter.metavar or parameter.opts[0][2:].upper()}"


def _row(name: str, explanation: str, columns: int) -> list[str]:
    first, *rest = wrapped(" " * _COLUMN + explanation, columns)
    return [name + first[len(name) :], *rest] if len(name) <= _COLUMN else [name.rstrip(), first, *rest]
