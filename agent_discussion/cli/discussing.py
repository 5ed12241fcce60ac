"""A discussion's run in the terminal, with the commands that resume it and follow it up."""

from collections.abc import Callable
from functools import partial

from .. import shell
from ..format.model import Discussion
from ..runner import advice, sandbox, seats
from ..runner.options import Options
from ..runner.run import Run
from ..views.base import View
from . import attend
from .flags import DiscussionFlags
from .streams import tell

PATIENCE_IN_A_TERMINAL = 300.0


class Discussing:
    """Made from the command line. `attend` runs it, and gives the exit code."""

    def __init__(
        self, flags: DiscussionFlags, agents: list[str], topic: str | None, file: str | None, remote: str | None
    ) -> None:
        self._flags, self._agents, self._named = flags, agents, seats.parse(agents)
        options = Options.checked(**flags.given())
        sandbox.require_event_loop()
        self._run = Run.open(file, remote, self._named, topic, options, tell)

    def attend(self, *, as_json: bool, is_follow_up: bool = False) -> int:
        resume_words = self._follow_up_words if is_follow_up else self._run_words
        return attend.attend(
            self._run.store,
            self._work,
            as_json=as_json,
            resume_words=resume_words,
            ways_on=self._ways_on,
            ways_past=partial(self._ways_past, resume_words),
        )

    async def _work(self, view: View) -> Discussion:
        run = self._run
        run.options = attend.watched(run.options, view)
        await run.settle(attend.person())
        if view.has_keyboard:
            run.options = run.options.over({"patience": PATIENCE_IN_A_TERMINAL})
        if not (run.store.read().over or run.has_a_person()):
            self._flags.notice_unread_input()
        return await view.during(run.hold_seats)

    def _run_words(self) -> list[str]:
        return [*attend.same_words(self._run.store), *self._default_panel()]

    def _follow_up_words(self) -> list[str]:
        """Its --file is the earlier discussion, and its question leads to the new one again."""
        words = attend.typed_words(self._run.store)
        if not attend.names_a_file(words):
            words += ["--file", str(self._flags.follows)]
        return [*words, *self._default_panel()]

    def _default_panel(self) -> list[str]:
        """It serves only a new discussion, so the command that resumes must name it."""
        panel = self._run.options.panel
        return ["--panel", panel] if panel and not self._flags.panel else []

    def _ways_past(self, resume_words: Callable[[], list[str]], failed: str | None) -> list[str]:
        """A new driver comes with this run's other seats, or it would wait for them for ever."""
        store, ways = self._run.store, []
        if failed:
            words = attend.without_flag(resume_words(), "--agent", "-a")
            for seat in self._run.claimed:
                words += ["--agent", f"{failed}=DRIVER" if seat.name == failed else seat.as_resumed]
            ways.append(f"To give it another driver: {shell.join(['agent-discussion', *words])}")
            when = "before you resume" if len(store.read().participants) > 2 else "once a third has joined"
            ways.append(f"To drop it, {when}: {advice.command(store, 'drop', failed)}")
        return [*ways, f"To give up: {advice.command(store, 'stop')}"]

    def _ways_on(self) -> list[str]:
        """The file does not record a seat's command, so a follow-up must be given it again."""
        again = ["--panel", self._run.options.panel] if self._run.options.panel else []
        if any(seat.runs_or_downloads for seat in self._named):
            again += [word for agent in self._agents for word in ("--agent", agent)]
        return advice.ways_after_the_end(self._run.store, *again)
