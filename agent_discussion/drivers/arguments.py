"""The check of what follows `DRIVER:`, before anything is started or written."""

import re

from .. import shell
from ..errors import InputError
from .facts import Argument, Facts

# For example: opus, claude-opus-4-5[1m], openai/gpt-5.5, qwen3:8b, claude-sonnet-4@20250514
_MODEL_NAME = re.compile(
    r"""
    \w                      # never a dash, which a program could take for a flag
    [\w.:/@+\[\]-]{0,200}
    """,
    re.VERBOSE,
)


def check_argument(facts: Facts, argument: str | None, seat_name: str = "NAME") -> None:
    """Raises `InputError`. Weights are checked by their driver, which knows the working directory."""
    usage = f"{seat_name}={facts.name}"
    if facts.argument is Argument.COMMAND:
        argv = shell.split(argument or "")
        if not argv:
            raise InputError(f"{facts.name} needs a command: --agent '{usage}:COMMAND'.")
        if not shell.find_program(argv[0]):
            raise InputError(f"{argv[0]} was not found, or is not executable. Check {seat_name}'s command.")
    elif facts.argument is Argument.MODEL:
        if argument and not _MODEL_NAME.fullmatch(argument):
            raise InputError(f"{argument[:80]!r} is not a model's name. Give --agent {usage}:MODEL.")
    elif facts.argument is Argument.NOTHING and argument:
        raise InputError(f"{facts.name} takes nothing after its name. Give --agent {usage}.")
