"""The command line. Commands are thin, and only the module of the one that is called is loaded."""

import errno
import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

import typer

from ..errors import DiscussionError

_COMMANDS = {
    "join": "take_part.join",
    "wait": "take_part.wait",
    "say": "take_part.say",
    "note": "steer.note",
    "drop": "steer.drop",
    "stop": "steer.stop",
    "reopen": "steer.reopen",
    "roundtable": "roundtable.roundtable",
    "doctor": "setup.doctor",
    "install-skills": "setup.install_skills",
    "status": "report.status",
    "list": "report.list_folder",
    "watch": "report.watch",
    "export": "report.export",
}
INTERRUPTED = 130


def build(words: Sequence[str] = ("--help",)) -> typer.Typer:
    """As much of the program as this command line needs."""
    called = words[0] if words and words[0] in _COMMANDS else None
    # Help, completion and mistakes need to know every command; a plain run needs none.
    is_run = bool(words) and words[0].startswith("-") and not {"--help", *_COMMANDS}.intersection(words)
    app = typer.Typer(pretty_exceptions_enable=False, add_completion=not called, rich_markup_mode="markdown")
    if called:
        app.callback()(lambda: None)
    else:
        app.callback(invoke_without_command=True)(import_module(f"{__name__}.run").run)
    for name in [called] if called else [] if is_run else _COMMANDS:
        module, function = _COMMANDS[name].split(".")
        app.command(name)(getattr(import_module(f"{__name__}.{module}"), function))
    return app


def stop_signals() -> list[signal.Signals]:
    # Under `nohup`, a closed terminal is meant to change nothing.
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
        return [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
    return [signal.SIGINT, signal.SIGTERM]


def main() -> None:
    gc.set_threshold(50_000)  # importing makes many objects, and none is garbage
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    for number in stop_signals():
        signal.signal(number, signal.default_int_handler)
    code = 0
    try:
        build(sys.argv[1:])(prog_name="agent-discussion")
    except SystemExit as stop:
        code = stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    except KeyboardInterrupt:
        code = INTERRUPTED
    except DiscussionError as error:
        from ..views.plain import write

        write(str(error), sys.stderr)
        code = error.exit_code
    except Exception:  # Python's own exit code, 1, would say that the discussion is over
        sys.excepthook(*sys.exc_info())
        code = DiscussionError.exit_code
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    except OSError as error:
        code = code or (DiscussionError.exit_code if error.errno == errno.ENOSPC else 0)
    finally:
        os._exit(code)  # tearing the interpreter down would take longer than most commands
