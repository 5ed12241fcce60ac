"""How an open agent comes in: alone, with a run's options, or with seats of its own in the background."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..discussion import rules
from ..discussion.snapshot import Snapshot
from ..errors import InputError
from ..format.model import EXTERNAL
from ..format.settings import Settings
from ..format.writer import now
from ..project.repository import head_commit
from ..runner import sandbox
from ..storage import Store
from . import background

if TYPE_CHECKING:
    from ..runner.options import Options


class Entering:
    """One `join`. Making it checks all that can be checked before a file is chosen."""

    def __init__(
        self,
        name: str,
        topic: str | None,
        with_seats: Sequence[str],
        options: Mapping[str, Any],
        notice: Callable[[str], object],
    ) -> None:
        self._name, self._topic, self._notice = name, topic, notice
        self._agents = [with_seats] if isinstance(with_seats, str) else list(with_seats)
        self.brings_seats = bool(self._agents or options.get("panel"))
        self._options: Options | None = None
        if self.brings_seats:
            sandbox.require_lasting_processes()
        if options or self.brings_seats:
            from ..runner import options as run_options  # a plain `join` starts sooner without the gate

            self._options = run_options.Options.checked(**options)

    def enter(
        self, store: Store, remote: str | None, timeout: float | None, check_name: Callable[[Snapshot], None]
    ) -> None:
        d = store.read()
        if not d.is_unstarted:
            rules.require(d, self._topic)
        check_name(d)
        if d.over:
            self._notice(f"{store.name} was over before this `join`, so nothing was started.")
        elif self._options is None:
            self._append(store, self._plain_joining, check_name)
        elif self.brings_seats:
            options = _with_pipes_saved(self._options, store).model_dump(mode="json", exclude_unset=True)
            job = background.Job(store.name, remote, self._name, self._topic, self._agents, options, timeout)
            background.start(job, self._notice)
        else:
            self._enter_with_options(store, self._options, check_name)

    def _plain_joining(self, d: Snapshot) -> str:
        settings = Settings(commit=head_commit(Path.cwd())) if d.is_unstarted else None
        return rules.join(d, {self._name: EXTERNAL}, now(), topic=self._topic, settings=settings)

    def _enter_with_options(self, store: Store, options: "Options", check_name: Callable[[Snapshot], None]) -> None:
        from ..runner import follow_up
        from ..runner.joining import Joining
        from ..runner.setups import SavedSetups
        from ..runner.shared import Shared

        options = options.model_copy(update={"on_event": lambda event: self._notice(event.text)})
        options = options.over({"saved_exclude": SavedSetups.of(options.project_folder).exclude})
        if options.follows and store.read().is_unstarted:
            options = follow_up.with_its_setup(options, follow_up.followed(options.follows), [])
        joining = Joining(Shared(store, options), {self._name: EXTERNAL}, self._topic)
        joining.explain_limit(self._append(store, joining.decide, check_name))

    @staticmethod
    def _append(store: Store, joining: Callable[[Snapshot], str], check_name: Callable[[Snapshot], None]) -> Snapshot:
        def decide(d: Snapshot) -> str:
            text = joining(d)
            check_name(d)  # again under the lock, as two windows may join at once
            return text

        return store.append(decide)


def _with_pipes_saved(options: "Options", store: Store) -> "Options":
    """The background process cannot read our pipes, so it is given copies."""
    from ..project import piped
    from ..project.masks import Masks

    context = []
    for name in options.context:
        if piped.is_piped(name):
            text = piped.read(name, Masks.of(options.project_folder))
            if not text.strip():
                raise InputError(f"--context {name} gave nothing. Pipe some text into it, or leave it out.")
            piped.save(text, store.path)
            name = piped.name_of(text)
        context.append(name)
    return options.model_copy(update={"context": tuple(context)}) if context else options
