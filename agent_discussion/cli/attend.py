"""What surrounds a run: the topic, the choice of seats and of view, signals, and the last words."""

import asyncio
import contextlib
import os
import shlex
import signal
import sys
from collections.abc import Callable, Coroutine
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from ..actions.discussion_file import command
from ..discussion import order
from ..errors import DiscussionError, InputError, StorageError
from ..events import Event, Listener
from ..format.model import EXTERNAL, Discussion
from ..project.masks import Masks
from ..runner import run as session
from ..runner import seats as seating
from ..runner.budget import BudgetSpent
from ..runner.live_file import LiveFile, together
from ..runner.options import Options
from ..runner.speaker import SeatFailed
from ..storage import Store
from ..views import summary
from ..views.base import View
from ..views.json_lines import JsonLines
from ..views.plain import Plain, write
from . import INTERRUPTED, choice, stop_signals
from .options import is_terminal, store_for

T = TypeVar("T")


class Interrupted(Exception):
    pass


def _until_signalled(work: Coroutine[Any, Any, T], store: Store) -> T:
    """Ctrl-C, SIGTERM or a closed terminal cancels `work`, which ends its children, and raises `Interrupted`."""

    async def guarded() -> T:
        loop, task = asyncio.get_running_loop(), asyncio.current_task()

        def cancel(*_: object) -> None:
            if task and not task.cancelling():
                loop.call_soon_threadsafe(task.cancel)

        for number in stop_signals():
            try:
                loop.add_signal_handler(number, cancel)
            except NotImplementedError:  # Windows
                signal.signal(number, cancel)
        with store:
            return await work

    try:
        try:
            store.read()  # it may wait for a remote, which inside the loop would hold the signals up
        except BaseException:
            work.close()
            raise
        return asyncio.run(guarded())
    except (asyncio.CancelledError, EOFError, KeyboardInterrupt):
        raise Interrupted from None


def _same_command(store: Store) -> str:
    """The command that was typed resumes, because the file is the whole state."""
    typed = sys.argv[1:]
    named = any(word.startswith(("--file", "-f")) for word in typed)
    return Masks.of(Path.cwd()).apply(shlex.join(["agent-discussion", *typed, *([] if named else store.arguments[:2])]))


def attend(store: Store, job: Callable[[View], Coroutine[Any, Any, Discussion]], *, as_json: bool) -> int:
    """Give `job` the view that suits the output, run it, say the last words, and give the exit code."""
    view = _view(store, as_json)
    code, fault, resume = DiscussionError.exit_code, None, None
    # Under --json, whatever is meant for a person, a question included, goes to standard error.
    with contextlib.redirect_stdout(sys.stderr if as_json else sys.stdout):
        try:
            d = _until_signalled(job(view), store)
        except Interrupted:
            code, resume = INTERRUPTED, _same_command(store)
            write(f"\nStopped. To resume: {resume}", sys.stderr)
        except (SeatFailed, StorageError, BudgetSpent) as error:
            code, fault, resume = error.exit_code, str(error), _same_command(store)
            write(f"{error}\nTo resume: {resume}", sys.stderr)
            if isinstance(error, SeatFailed):
                _other_ways(store, error.name)
        except Exception as error:
            code, fault = error.exit_code if isinstance(error, DiscussionError) else code, str(error)
            raise
        else:
            code = 0 if d.state == "agreed" else 1
            view.conclude(d)
            write(f"The record is {store.name}.")
            if d.over and d.kind == "discussion":
                write(f"To carry on: {command(store, 'reopen', 'A NOTE')}")
        finally:
            for name, usage in view.usage.items():
                write(f"{name}: {summary.spent(usage)}")
            view.close(code, fault, resume)
    return code


def _view(store: Store, as_json: bool) -> View:
    if as_json:
        return JsonLines(sys.stdout)
    if not is_terminal() or os.environ.get("TERM") in ("dumb", "unknown") or _in_background():
        return Plain()
    from ..views.live import Live

    return Live(store)


def _in_background() -> bool:
    """A shell suspends a background job that takes the keyboard."""
    try:
        return sys.platform != "win32" and os.tcgetpgrp(sys.stdin.fileno()) != os.getpgrp()
    except OSError:  # a terminal that is not ours
        return False


def _other_ways(store: Store, name: str) -> None:
    with contextlib.suppress(InputError, StorageError):
        if (d := store.read()).kind == "roundtable" or not d.topic:
            return
        write(f"To give it another driver: {command(store, '--agent', f'{name}=DRIVER')}", sys.stderr)
        once = "" if len(d.participants) > 2 else ", once a third has joined"
        write(f"To drop it{once}: {command(store, 'drop', name)}", sys.stderr)


def follow(store: Store, *, as_json: bool) -> int:
    async def until_over(view: View) -> Discussion:
        room = LiveFile(store, view)

        async def over() -> None:
            # A by-hand writer may set the status a moment before it adds the marker that says how it ended.
            while not (d := room.discussion).over or (
                order.awaits_marker(d) and store.quiet_for() < order.MARKER_GRACE
            ):
                await room.wait(1.0 if d.over else None)

        if not room.discussion.topic:
            view(Event("notice", text=f"Waiting for {store.name} to appear."))
        await together([over()], [room.follow()])
        return room.discussion

    return attend(store, lambda view: view.during(partial(until_over, view)), as_json=as_json)


def discuss(
    file: str | None,
    remote: str | None,
    agents: list[str],
    topic: str | None,
    options: Options,
    *,
    yes: bool,
    as_json: bool,
) -> int:
    wanted = seating.parse(agents)
    store = store_for(file, remote, topic)
    return attend(store, partial(_discuss, store, wanted, topic, options, yes=yes), as_json=as_json)


async def _discuss(
    store: Store, wanted: list[seating.Seat], topic: str | None, options: Options, view: View, *, yes: bool
) -> Discussion:
    if not store.read().over:
        wanted = await choice.with_drivers(wanted, store.read())
    if not topic and not store.read().topic:
        topic = await _topic(store, view)
    d = store.read()
    if not wanted and not d.over and (topic or d.is_unstarted) and set(d.seats.values()) <= {EXTERNAL}:
        wanted = await choice.best_found(view, yes=yes)
        wanted *= 2 if len(wanted) == 1 else 1
    options = options.model_copy(update={"on_event": view, "ask": view.ask})

    async def hold() -> Discussion:
        nonlocal options
        d = await session.hold_seats(store, wanted, topic, options)
        # If it is reopened, that sets a new limit, and what has been spent stays spent.
        options = options.model_copy(update={"rounds": None})
        return d

    return await view.during(hold)


async def _topic(store: Store, emit: Listener) -> str | None:
    """Typed here, or None once someone else has started the discussion."""
    if not is_terminal():
        emit(Event("notice", text=f"Waiting for {store.name} to appear. To start it from here, give --topic."))
        await session.until_started(store)
        return None
    from ..views.questions import ask

    async def typed() -> str:
        while not (answer := await ask("Topic: ")):
            pass
        return answer

    write(f"Type the question to decide. If another terminal starts {store.name} first, this one joins it.")
    typing, started = asyncio.create_task(typed()), asyncio.create_task(session.until_started(store))
    try:
        await asyncio.wait([typing, started], return_when=asyncio.FIRST_COMPLETED)
        return typing.result() if typing.done() else started.result()
    finally:
        typing.cancel()
        started.cancel()
        await asyncio.wait([typing, started])
