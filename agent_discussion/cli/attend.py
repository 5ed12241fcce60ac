"""What surrounds a run in the terminal: the view, the signals that stop it, and the last words."""

import asyncio
import contextlib
import os
import sys
from collections.abc import Coroutine, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from .. import shell
from ..discussion import result
from ..errors import BudgetSpent, DiscussionError, InputError, SeatError, StorageError
from ..format.model import Discussion
from ..project import piped
from ..project.masks import Masks
from ..runner import advice, files, host, meanwhile, start
from ..runner.choosing import Person
from ..runner.live_file import cancel_at
from ..runner.run import Begin, Run, begin, watch
from ..runner.seats import Seat
from ..runner.speaker import SeatFailed
from ..runner.start import Asked
from ..storage import Store
from ..views import summary
from ..views.base import View
from ..views.json_lines import JsonLines
from ..views.plain import Plain, columns_of, explain, write
from . import INTERRUPTED, OVER, stop_signals
from .flags import notice_unread_input
from .streams import is_background_job, is_terminal, tell

T = TypeVar("T")


class _Interrupted(Exception):
    """The user, or a signal, stopped the run."""


class Attendance:
    """One command that runs seats, or only watches. `attend` does it, and gives the exit code."""

    def __init__(self, asked: Asked, as_json: bool, command: Sequence[str] = (), begins: Begin = begin) -> None:
        """`command` is how it is typed, up to a run's own flags. Without it, that is the --topic."""
        self._asked, self._as_json, self._command, self._begin = asked, as_json, command, begins
        self._agents = [seat.as_flag for seat in asked.seats]
        self._run: Run | None = None
        self._was_finished = False

    def attend(self, watched: Store | None = None) -> int:
        """Give the work the view that suits the output, and say the last words. It only follows a `watched` file."""
        host.require_event_loop()
        # Choosing the file may wait for a remote, which inside the event loop would hold the signals up.
        store = watched or start.open_file(self._asked, tell)
        view = self._view = _view(store, self._as_json)
        work = view.during(partial(watch, store, view)) if watched else self._take_part(store)
        d, code, fault, resume = None, DiscussionError.exit_code, None, None
        # Under --json, whatever is meant for a person, a question included, goes to standard error.
        with contextlib.redirect_stdout(sys.stderr if self._as_json else sys.stdout):
            try:
                d = _until_signalled(work, store)
            except _Interrupted:
                code, resume = INTERRUPTED, self._command_that_resumes()
                tell(f"\nStopped. To resume: {resume}")
            except BudgetSpent as error:  # the old figure would only stop it again
                code, fault = error.exit_code, str(error)
                resume = f"{self._command_that_resumes(budget=None)} --budget USD"
                tell(f"{error}\nTo resume: {resume}")
            except (SeatError, StorageError) as error:
                code, fault, resume = error.exit_code, str(error), self._command_that_resumes()
                tell(f"{error}\nTo resume: {resume}")
                if isinstance(error, SeatFailed):
                    with contextlib.suppress(InputError, StorageError):
                        tell("\n".join(self._ways_past(error.name)))
            except Exception as error:
                code, fault = error.exit_code if isinstance(error, DiscussionError) else code, str(error)
                raise
            else:
                if watched and self._asked.file is None:
                    d = meanwhile.as_if_noted(store.read(), self._asked.options, store)
                code = 0 if result.succeeded(d) else OVER
                view.conclude(d)
            finally:
                for name, usage in view.usage.items():
                    write(f"{name}: {summary.spent(usage)}")
                view.close(code, fault, resume)
            if d:
                self._say_the_result(d)
        return code

    def _say_the_result(self, d: Discussion) -> None:
        """A terminal gets one screen, and a pipe the whole brief. A question's answers were shown as they came."""
        store, columns = self._view.store, columns_of(sys.stdout)
        record = f"The record is {store.name}."
        has_ways_on = (d.over or d.answered) and d.kind == "discussion"
        ways = [self._masked(way) for way in self._ways_on()] if has_ways_on else []
        if self._as_json:
            explain("\n".join([record, *ways]))
        elif not columns:
            write("\n".join(["", summary.outcome(d) if d.answered else summary.brief(d), "", record, *ways]))
        else:
            from ..views import last_screen

            is_old = self._was_finished and not self._view.usage
            remark = f"This is the result of {d.started or 'an earlier day'}: no model was asked." if is_old else None
            likeliest = ways[: 1 if d.state == "agreed" and not d.settings.review else 2]
            reading = [] if d.answered else [f"To read it all: {advice.command(store, 'export', '--format', 'brief')}"]
            explain(f"{record}\n")
            rows = os.get_terminal_size(sys.stdout.fileno()).lines
            for paragraph in last_screen.fitted(d, remark, [*reading, *likeliest], columns, rows):
                write(paragraph.text, colour=paragraph.colour)

    async def _take_part(self, store: Store) -> Discussion:
        view, typed = self._view, self._asked.options
        ears = {"on_event": view, "ask": view.ask, "wait_for_answers": view.wait_for_answers}
        asked = replace(self._asked, options=typed.replaced(**ears, has_keyboard=view.has_keyboard))
        with ExitStack() as held:
            self._run = await self._begin(asked, held, _person(), store)
            view.store = self._run.store
            self._was_finished = not self._run.claimed and files.is_finished(view.store.read())
            if self._run.claimed and all(seat.driver != "human" for seat in self._run.claimed):
                notice_unread_input(typed)
            waiting = [self._run]

            async def take_part() -> Discussion:
                """It is called again if the user reopens a deadlock, and the reopening has set its own limit."""
                if not waiting:
                    options = asked.options.replaced(**self._for_resuming(), rounds=None)
                    waiting.append(await begin(replace(asked, options=options, file=view.store.name), held, None, None))
                self._run = waiting.pop()
                return await self._run.take_part()

            return await view.during(take_part)

    def _for_resuming(self) -> dict[str, Any]:
        """A pipe cannot be read again, and the default panel serves only a new discussion."""
        typed = self._asked.options
        copies = {name: piped.name_of(text) for name, text in typed.piped.items() if text.strip() and self._run}
        panel = self._run.options.panel if self._run else typed.panel
        return {"context": tuple(copies.get(name, name) for name in typed.context), "panel": panel, "afresh": False}

    def _command_that_resumes(self, agents: Sequence[str] | None = None, **changes: object) -> str:
        asked, store = self._asked, self._view.store
        topic = self._run.topic if self._run and not store.path.exists() else asked.topic
        words = list(self._command or (["--topic", topic] if topic else []))
        words += advice.repeated("--agent", self._agents if agents is None else agents)
        # Until the new discussion stands in its file, the old one would answer in its place.
        has_begun = self._run is not None and store.path.exists()
        changes["afresh"] = asked.options.afresh and not has_begun
        if has_begun and asked.options.diff:  # HEAD~1 would move on, and a bare --diff keeps the recorded base
            changes["diff"] = ""
        words += asked.options.replaced(**self._for_resuming() | changes).as_flags()
        words += ["--json"] * self._as_json
        is_chosen = self._run is not None or not asked.topic or asked.file is not None
        words += store.arguments if is_chosen else store.arguments[2:]
        return self._masked(shell.join(["agent-discussion", *words]))

    def _ways_past(self, failed: str) -> list[str]:
        """A new driver comes with this run's other seats, or it would wait for them for ever."""
        store, claimed = self._view.store, self._run.claimed if self._run else ()
        if self._asked.kind == "roundtable" or self._asked.options.question:
            return []
        is_on_record = store.path.exists()

        def again(seat: Seat) -> str:
            return seat.as_resumed if is_on_record else seat.as_flag

        agents = [f"{failed}=DRIVER" if seat.name == failed else again(seat) for seat in claimed]
        ways = [f"To give it another driver: {self._command_that_resumes(agents)}"]
        if is_on_record:
            when = "before you resume" if len(store.read().participants) > 2 else "once a third has joined"
            ways.append(f"To drop it, {when}: {advice.command(store, 'drop', failed)}")
            ways.append(f"To give up: {advice.command(store, 'stop')}")
        return ways

    def _ways_on(self) -> list[str]:
        """The file does not record a seat's command, so a follow-up must be given it again."""
        if self._view.store.read().settings.review:
            return advice.ways_after_a_review(self._view.store, self._words_of_the_next_pass())
        if self._view.store.read().answered:
            return [advice.way_to_argue(self._view.store, self._agents)]
        panel = self._for_resuming()["panel"]
        again = ["--panel", panel] if panel else []
        if any(seat.runs_or_downloads for seat in self._asked.seats):
            again += advice.repeated("--agent", self._agents)
        return advice.ways_after_the_end(self._view.store, *again, document=self._asked.options.document)

    def _words_of_the_next_pass(self) -> list[str]:
        typed = self._asked.options
        ref = (advice.base_commit(self._view.store.read()) or typed.diff) if typed.diff else None
        options = typed.replaced(**self._for_resuming(), follows=None, diff=ref)
        return ["review", *advice.repeated("--agent", self._agents), *options.as_flags()]

    def _masked(self, text: str) -> str:
        return Masks.of(self._asked.options.project_folder).apply(text)


def _person() -> Person | None:
    """Whoever is at the terminal, if there is one."""
    if not is_terminal():
        return None
    from ..views import questions

    return questions


def _view(store: Store, as_json: bool) -> View:
    if as_json:
        return JsonLines(store, sys.stdout)
    if not is_terminal() or is_background_job():
        return Plain(store)
    if os.environ.get("TERM") in ("dumb", "unknown"):
        from ..views.plain_terminal import PlainTerminal

        return Plain(store) if sys.platform == "win32" else PlainTerminal(store)  # there, select takes only sockets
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
