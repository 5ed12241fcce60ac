"""The command line: it reads flags, calls the library, and prints. Only the module of the command in hand is loaded.

`run` is the program with no command, and `attend` gives it a view and ends it at a signal. `take_part` has an open
agent's commands, `steer` a person's, `report` those that only read, and `setup` those that get a machine ready.
`review`, `ask`, `roundtable` and `join` each have a module of their name. `flags` and `common` declare what
several commands share, `help` lays --help out, and `streams` looks after standard input and output.
"""

import errno
import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from ..errors import DiscussionError
from .streams import Output, tell

_COMMANDS = {  # in the order of --help, with the everyday ones first
    "review": "review.review",
    "ask": "ask.ask",
    "apply": "steer.apply",
    "status": "report.status",
    "export": "report.export",
    "list": "report.list_folder",
    "watch": "report.watch",
    "follow-up": "run.follow_up",
    "note": "steer.note",
    "reopen": "steer.reopen",
    "drop": "steer.drop",
    "stop": "steer.stop",
    "roundtable": "roundtable.roundtable",
    "join": "join.join",
    "wait": "take_part.wait",
    "say": "take_part.say",
    "doctor": "setup.doctor",
    "install-skills": "setup.install_skills",
    "reconcile": "steer.reconcile",
}
_HELP = ("--help", "--help-all")
OVER = 1
INTERRUPTED = 130
CLOSED_PIPE = 141


class _OwnHelp:
    """Prints `help.page` in place of typer's."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        from .help import page

        formatter.write(page(self, ctx))


class _Command(_OwnHelp, TyperCommand):
    """One of `_COMMANDS`."""


class _Program(_OwnHelp, TyperGroup):
    """The run, which holds the commands."""


def build(words: Sequence[str] = ("--help",)) -> typer.Typer:
    """As much of the program as this command line needs."""
    is_command = bool(words) and words[0] in _COMMANDS
    app = typer.Typer(
        cls=_Program,
        add_completion=not is_command,
        context_settings={"help_option_names": list(_HELP)},
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    if is_command:
        app.callback()(lambda: None)
        app.command(words[0], cls=_Command)(_load(_COMMANDS[words[0]]))
        return app
    app.callback(invoke_without_command=True)(_load("run.run"))
    # Help, completion and mistakes need to know every command. A plain run needs none.
    is_plain_run = bool(words) and words[0].startswith("-") and not {*_HELP, *_COMMANDS}.intersection(words)
    if not is_plain_run:
        for name, place in _COMMANDS.items():
            app.command(name, cls=_Command)(_load(place))
    return app


def shows_all_help() -> bool:
    return "--help-all" in sys.argv[1:]


def stop_signals() -> list[signal.Signals]:
    # Under `nohup`, a closed terminal is meant to change nothing.
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
        return [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
    return [signal.SIGINT, signal.SIGTERM]


def main() -> None:
    gc.set_threshold(50_000)  # importing makes many objects, and none is garbage
    output = Output()
    for number in stop_signals():
        signal.signal(number, signal.default_int_handler)
    code = DiscussionError.exit_code
    try:
        code = _exit_code(sys.argv[1:], output)
        output.flush()
        if output.failure and code in (0, OVER):
            code = _lost_output(output.failure)
    finally:
        os._exit(code)  # tearing the interpreter down would take longer than most commands


def _exit_code(words: list[str], output: Output) -> int:
    try:
        # Given the words, typer does not expand `*` and `$NAME` in them, as it otherwise would on Windows.
        build(words)(_with_bare_refs_filled(words), prog_name="agent-discussion", windows_expand_args=False)
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    except KeyboardInterrupt:
        return INTERRUPTED
    except DiscussionError as error:
        tell(str(error))
        return error.exit_code
    except Exception as error:
        if error is output.failure:
            return 0  # main reports it
        sys.excepthook(*sys.exc_info())
        return DiscussionError.exit_code  # Python's own exit code, 1, would say that the discussion is over
    return 0


def _lost_output(failure: OSError) -> int:
    if failure.errno == errno.EPIPE:  # as after `| head`, where a message would only be noise
        return CLOSED_PIPE
    tell(f"The output could not be written: {failure.strerror}.")
    return DiscussionError.exit_code


def _load(place: str) -> Any:
    module, function = place.split(".")
    return getattr(import_module(f"{__name__}.{module}"), function)


def _with_bare_refs_filled(words: list[str]) -> list[str]:
    """typer has no flag whose value may be left out, so a --diff or a --review with none is given an empty one."""
    filled = list(words)
    for index, word in enumerate(words):
        if word == "--":
            break
        is_last = index + 1 == len(words)
        if word in ("--diff", "--review") and (is_last or words[index + 1].startswith("-")):
            filled[index] = f"{word}="
    return filled
