"""What surrounds a run in the terminal: the view, the signals that stop it, and the last words."""

import asyncio
import contextlib
import os
import sys
from collections.abc import Callable, Coroutine
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from .. import shell
from ..errors import DiscussionError, InputError, SeatError, StorageError
from ..format.model import Discussion
from ..project import piped
from ..project.masks import Masks
from ..runner import advice, sandbox
from ..runner.budget import BudgetSpent
from ..runner.choosing import Person
from ..runner.options import Options
from ..runner.run import watch
from ..runner.signals import cancel_at
from ..runner.speaker import SeatFailed
from ..storage import Store
from ..views import summary
from ..views.base import View
from ..views.json_lines import JsonLines
from ..views.plain import Plain, write
from . import INTERRUPTED, OVER, stop_signals
from .streams import is_background_job, is_terminal, tell

T = TypeVar("T")


class _Interrupted(Exception):
    """The user, or a signal, stopped the run."""


def attend(
    store: Store,
    job: Callable[[View], Coroutine[Any, Any, Discussion]],
    *,
    as_json: bool,
    resume_words: Callable[[], list[str]] | None = None,
    ways_on: Callable[[], list[str]] | None = None,
    ways_past: Callable[[str | None], list[str]] = lambda _: [],
) -> int:
    """Give `job` the view that suits the output, run it, say the last words, and give the exit code.

    `resume_words` gives the arguments that resume it, and `ways_on` what to suggest once a discussion is over.
    `ways_past` gives what else can be done about a seat that has failed, from its name if that is known.
    """
    sandbox.require_event_loop()
    view = _view(store, as_json)
    code, fault, resume = DiscussionError.exit_code, None, None
    resume_words = resume_words or partial(same_words, store)
    ways_on = ways_on or partial(advice.ways_after_the_end, store)
    # Under --json, whatever is meant for a person, a question included, goes to standard error.
    with contextlib.redirect_stdout(sys.stderr if as_json else sys.stdout):
        try:
            d = _until_signalled(job(view), store)
        except _Interrupted:
            code, resume = INTERRUPTED, _pasteable(resume_words())
            tell(f"\nStopped. To resume: {resume}")
        except BudgetSpent as error:
            code, fault, resume = error.exit_code, str(error), _pasteable(_with_open_budget(resume_words()))
            tell(f"{error}\nTo resume: {resume}")
        except (SeatError, StorageError) as error:
            code, fault, resume = error.exit_code, str(error), _pasteable(resume_words())
            tell(f"{error}\nTo resume: {resume}")
            if isinstance(error, SeatError):
                with contextlib.suppress(InputError, StorageError):
                    for way in ways_past(error.name if isinstance(error, SeatFailed) else None):
                        tell(_masked(way))
        except DiscussionError as error:
            code, fault = error.exit_code, str(error)
            raise
        except Exception as error:
            fault = str(error)
            raise
        else:
            code = 0 if d.state == "agreed" else OVER  # a roundtable's verdict is read as `agreed`
            view.conclude(d)
            write(f"The record is {store.name}.")
            if d.over and d.kind == "discussion":
                write(_masked("\n".join(ways_on())))
        finally:
            for name, usage in view.usage.items():
                write(f"{name}: {summary.spent(usage)}")
            view.close(code, fault, resume)
    return code


def follow(store: Store, *, as_json: bool) -> int:
    """What `watch` does."""
    return attend(store, lambda view: view.during(partial(watch, store, view)), as_json=as_json)


def watched(options: Options, view: View) -> Options:
    """The options, with this view as the one who is told and asked."""
    return options.model_copy(update={"on_event": view, "ask": view.ask, "wait_for_answers": view.wait_for_answers})


def person() -> Person | None:
    """Whoever is at the terminal, if there is one."""
    if not is_terminal():
        return None
    from ..views import questions

    return questions


def names_a_file(words: list[str]) -> bool:
    return any(word.startswith(("--file", "-f")) for word in words)


def same_words(store: Store) -> list[str]:
    """The command that was typed resumes, because the file is the whole state."""
    words = typed_words(store)
    return words if names_a_file(words) else [*words, "--file", store.name]


def typed_words(store: Store) -> list[str]:
    """The arguments that were typed. A pipe cannot be read again, so its saved copy is named in its place."""
    try:
        copies = [pattern for pattern in store.read().settings.context if piped.is_copy(pattern)]
    except DiscussionError:
        copies = []
    words: list[str] = []
    for word in sys.argv[1:]:
        if copies and word.startswith("--context=") and piped.is_piped(word.removeprefix("--context=")):
            word = f"--context={copies.pop(0)}"
        elif copies and words[-1:] == ["--context"] and piped.is_piped(word):
            word = copies.pop(0)
        words.append(word)
    return words


def without_flag(words: list[str], *spellings: str) -> list[str]:
    """Without any use of a flag that takes a value: `--agent a`, `--agent=a`, `-a a` or `-aa`."""
    with_value_attached = tuple(f"{flag}=" if flag.startswith("--") else flag for flag in spellings)
    others, remaining = [], iter(words)
    for word in remaining:
        if word in spellings:
            next(remaining, None)
        elif not word.startswith(with_value_attached):
            others.append(word)
    return others


def _with_open_budget(words: list[str]) -> list[str]:
    """The old figure would only stop it again."""
    return [*without_flag(words, "--budget"), "--budget", "USD"]


def _pasteable(words: list[str]) -> str:
    return _masked(shell.join(["agent-discussion", *words]))


def _masked(text: str) -> str:
    return Masks.of(Path.cwd()).apply(text)


def _view(store: Store, as_json: bool) -> View:
    if as_json:
        return JsonLines(sys.stdout)
    if not is_terminal() or is_background_job():
        return Plain()
    if os.environ.get("TERM") in ("dumb", "unknown"):
        from ..views.plain_terminal import PlainTerminal

        return Plain() if sys.platform == "win32" else PlainTerminal(store)  # there, select takes only sockets
    from ..views.live import Live

    return Live(store)


def _until_signalled(work: Coroutine[Any, Any, T], store: Store) -> T:
    """Ctrl-C, SIGTERM or a closed terminal cancels `work`, which ends its children, and raises `_Interrupted`."""

    async def guarded() -> T:
        cancel_at(stop_signals())
        with store:
            return await work

    try:
        try:
            store.read()  # it may wait for a remote, which inside the loop would hold the signals up
        except BaseException:
            work.close()
            store.close()  # or the next look at it would wait for that remote all over again
            raise
        return asyncio.run(guarded())
    except (asyncio.CancelledError, EOFError, KeyboardInterrupt):
        raise _Interrupted from None
