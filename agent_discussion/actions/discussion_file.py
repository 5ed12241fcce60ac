"""Taking part one step at a time, as an open agent or a person does."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from .. import shell
from ..discussion import ending, open_agent, order, result, rules, sight, steering
from ..discussion.snapshot import Snapshot
from ..errors import DiscussionError, InputError, Refused, SeatError
from ..format import names
from ..format.model import EXTERNAL, Discussion
from ..format.names import NEXT
from ..format.settings import MAX_ROUNDS
from ..format.writer import now
from ..runner.advice import command, silence_report
from ..runner.files import ANY_KIND, Place, is_running
from ..storage import Store, TimedOut
from ..storage.waits import Deadline
from .background import BackgroundSeats

if TYPE_CHECKING:  # `status` and `wait` start sooner without the masks
    from ..project.masks import Masks
    from .applying import Applying, DocumentChange

_LOOK_EVERY = 2.0
"""Seconds between two looks at what the file does not tell: whether the background seats still run."""


class StillWaiting(DiscussionError):
    """The timeout ran out."""

    exit_code = 4


class NameTaken(Refused):
    """Someone has joined under this name. `free` is the next one that nobody has."""

    def __init__(self, name: str, free: str, topic: str) -> None:
        super().__init__(f"{name} has already joined {topic!r}. The next free name is {free}.")
        self.name, self.free = name, free


class _Shown(NamedTuple):
    """What `wait` last gave one name, which may have had some messages held back."""

    messages: int
    seen: int
    """How far down the file that was."""


class DiscussionFile:
    """One discussion, and each command as a method. Keep it between calls, and only new bytes are parsed.

    With no `file`, the first call chooses one as the commands do. `notice` is called with each sentence for the user.
    """

    def __init__(
        self,
        file: str | Path | Store | None = None,
        *,
        remote: str | None = None,
        notice: Callable[[str], object] = lambda _: None,
    ) -> None:
        self._remote, self._notice = remote, notice
        self._store: Store | None = None
        if isinstance(file, Store):
            self._store = file
        elif file is not None:
            self._store = Place(remote=remote, notice=notice).named(file)
        self._is_named = file is not None
        self._project = Path()
        self._shown: dict[str, _Shown] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._store:
            self._store.close()

    @property
    def store(self) -> Store:
        return self._open()

    def read(self) -> Discussion:
        """A file that is named is a record. Whoever names none takes a PASS to be for the code in front of them."""
        self._open(lambda _: True, kinds=ANY_KIND, writes=False)
        d = self._started()
        if self._is_named or not (d.settings.review and result.succeeded(d)):
            return d.plain
        from ..options import Options
        from ..runner import meanwhile

        return meanwhile.as_if_noted(d, Options(cwd=self._project), self.store)

    def join(
        self,
        name: str,
        topic: str | None = None,
        *,
        timeout: float | None = None,
        with_seats: Sequence[str] = (),
        **options: Any,
    ) -> Discussion:
        """Start the discussion or join it. With no topic, wait for someone else to start it.

        `with_seats`, each as `--agent` takes it, are started in the background. The other keywords are those of `run`.
        """
        from ..options import Options
        from ..runner import host, seats, start
        from . import joining

        deadline = Deadline(timeout)
        checked = Options.checked(**options, on_event=lambda event: self._notice(event.text))
        file: str | Path | None = None
        if self._store:
            file = self._store.path if checked.cwd else self._store.name
        asked = start.Asked(checked, seats.parse(with_seats), topic, file, self._remote, open_agent=names.checked(name))
        if joining.brings_seats(asked):
            host.require_lasting_processes()
        asked, self._project = replace(asked, timeout=timeout).checked(), checked.project_folder
        topic = asked.topic
        # With a topic, the process for the seats chooses the file again, and says which.
        says_which = self._notice if not (topic and joining.brings_seats(asked)) else lambda _: None
        store = self._store = self._store or start.open_file(asked, says_which)
        with self._waits_ending_at(deadline):
            if topic is None and self._until(lambda d: 0.0 if d.topic else None, deadline) is None:
                raise StillWaiting(f"Nobody has started {store.name} yet.")
            # With seats, the same `join` is also the way to bring them back.
            check_name = _refuse_anothers_name if joining.brings_seats(asked) else _refuse_a_taken_name
            asked = replace(asked, timeout=deadline.left)
            self._store = joining.join(asked, store, lambda d: check_name(d, name))
            if self._store is not store:
                store.close()
            return self._store.read().plain

    def wait(self, name: str, *, timeout: float | None = None) -> Discussion:
        """Block until it is `name`'s turn, it is dropped, or the discussion is over, and give what `name` may see."""
        d = self.await_turn(name, timeout=timeout)
        view = sight.seen_by(d, name)
        self._shown[names.fold(name)] = _Shown(len(view.messages), open_agent.seen_count(d, name))
        return view.plain

    def await_turn(self, name: str, *, timeout: float | None = None) -> Snapshot:
        """`wait`, for the package's own use: it holds nothing back."""
        deadline = Deadline(timeout)
        store = self._open(has_participant(name), timeout)
        with self._waits_ending_at(deadline):
            self._require_participant(name)
            d = self._until_turn(name, deadline)
            if ending.is_due(d) and order.has_turn(d, name):  # a by-hand writer passed the turn, where it should end
                d = store.append(lambda d: rules.close(d, name) if ending.is_due(d) else "")
            return self._checked_end(d)

    def say(
        self,
        name: str,
        text: str = "",
        *,
        propose: str | None = None,
        accept: int | None = None,
        deadlock: bool = False,
        proposed_text: str | None = None,
        seen: int | None = None,
    ) -> Discussion:
        """Post `name`'s turn. Saying the same again, after a reply was lost, posts nothing."""
        from .saying import Saying

        self._open(has_participant(name))
        seen = self._seen_in_the_file(names.checked(name), seen)
        saying = Saying(name, text, propose, accept, deadlock, proposed_text, seen, self._masks)
        background = BackgroundSeats(self.store, name)
        if background.statuses(self._started()):
            background.give_sign_of_life()
        d = self.store.append(saying.decide)
        self._shown.pop(names.fold(name), None)
        if saying.was_masked:
            self._notice("A secret in the message was masked.")
        return self._checked_end(d).plain

    def _checked_end(self, d: Snapshot) -> Snapshot:
        """`d`, which says so if it is over and its subject has changed meanwhile."""
        if not (d.over and (d.settings.fingerprints or d.document)):
            return d
        from ..options import Options
        from ..runner import meanwhile

        return meanwhile.note_changes(Options(cwd=self._project), self.store)

    def note(self, text: str, *, to: str | None = None) -> Discussion:
        masked = self._masked_note(text)
        return self._append(lambda d: steering.note(d, masked, now(), to))

    def drop(self, name: str) -> Discussion:
        return self._append(lambda d: steering.drop(d, name))

    def stop(self) -> Discussion:
        self._open(is_running, kinds=ANY_KIND)
        return self._append(steering.stop)

    def reopen(self, text: str | None = None, *, rounds: int | None = None) -> Discussion:
        from ..project.document import changed_file
        from ..project.repository import project_root

        if rounds is not None and not 0 < rounds <= MAX_ROUNDS:
            raise InputError(f"--rounds must be from 1 to {MAX_ROUNDS:,}.")
        self._open(lambda d: d.over)
        d, top = self._started(), project_root(self._project)
        if d.over and d.document and (change := changed_file(d, top)):
            path = os.path.relpath(top / d.document.source.path)
            anew = shell.join(["agent-discussion", "--document", path, "--topic", d.topic])
            raise Refused(f"{change}, and this discussion holds the old text. To discuss it as it is now: {anew}")
        masked = text and self._masked_note(text)
        return self._append(lambda d: steering.reopen(d, masked, now(), rounds))

    def apply(
        self, *, round: int | None = None, document: str | Path | None = None, force: bool = False
    ) -> "DocumentChange":
        """Put the agreed text, or that of a Round, into the user's document. The discussion is not changed."""
        return self.applying(round, document).apply(force=force)

    def applying(self, number: int | None, document: str | Path | None) -> "Applying":
        """For the package's own use. With no file, it means the last discussion of this document, or else the last."""
        from ..project.repository import project_root
        from .applying import Applying

        top, named = project_root(Path.cwd()), document and os.path.realpath(os.path.expanduser(document))

        def fits(d: Snapshot) -> bool:
            return d.document is not None and named in (None, os.path.realpath(top / d.document.source.path))

        self._open(fits, kinds=ANY_KIND, writes=False)
        return Applying(self.read(), self.store, number, document)

    def _open(
        self, acts_on: Callable[[Snapshot], bool] = is_running, timeout: float | None = None, **how: Any
    ) -> Store:
        if self._store is None:
            self._store = Place(remote=self._remote, timeout=timeout, notice=self._notice).meant(acts_on, **how)
        return self._store

    def _started(self) -> Snapshot:
        d = self.store.read()
        if not d.topic:
            raise InputError(
                f"There is no discussion in {self.store.name}. Name another --file, or start one with --topic."
            )
        return d

    def _append(self, decide: Callable[[Snapshot], str]) -> Discussion:
        self._started()
        return self.store.append(decide).plain

    @cached_property
    def _masks(self) -> "Masks":
        from ..project.masks import Masks

        return Masks.of(self._project.resolve())

    def _masked_note(self, text: str) -> str:
        rules.check_length(text)
        masked = self._masks.apply(text)
        if masked != text:
            self._notice("A secret in the Note was masked.")
        return masked

    def _seen_in_the_file(self, name: str, seen: int | None) -> int | None:
        """A caller counts the messages that `wait` gave it, and the rules count those of the file."""
        shown = self._shown.get(names.fold(name))
        if shown is None:
            return seen
        return shown.seen if seen in (None, shown.messages) else seen

    def _require_participant(self, name: str) -> None:
        d = self._started()
        rules.require(d)
        if not d.over and names.fold(names.checked(name)) not in d.known_names and d.turn != NEXT:
            raise InputError(f"{name} is not in this discussion. First: {command(self.store, 'join', '--agent', name)}")

    @contextlib.contextmanager
    def _waits_ending_at(self, deadline: Deadline) -> Iterator[None]:
        """The store's own waits, for a lock or a remote, end at the deadline too."""
        self.store.limit_waits(deadline.left)
        try:
            yield
        except TimedOut as error:
            raise StillWaiting(str(error)) from None
        finally:
            self.store.limit_waits(None)

    def _until_turn(self, name: str, deadline: Deadline) -> Snapshot:
        store, background = self.store, BackgroundSeats(self.store, name)

        def delay(d: Snapshot) -> float | None:
            left = order.delay(d, name, store.quiet_for())
            if not background.statuses(d):
                return left
            background.give_sign_of_life()
            stopped = background.report_of_stopped(d)
            for notice in background.take_notices():
                self._notice(notice)
            if stopped and left != 0:
                raise SeatError(stopped)
            if stopped:
                self._notice(stopped)
            return _LOOK_EVERY if left is None else min(left, _LOOK_EVERY)

        d = self._until(delay, deadline)
        if d is None:
            raise StillWaiting(silence_report(store) or result.waiting_for(store.read()))
        return d

    def _until(self, delay: Callable[[Snapshot], float | None], deadline: Deadline) -> Snapshot | None:
        """None at the deadline. `delay` gives the seconds to the next look, or None if the file must change first."""
        d = self.store.read()
        if delay(d) == 0:
            return d
        stirred = threading.Event()
        with self.store.watch(stirred.set):
            while True:
                d = self.store.read()
                left, patience = delay(d), deadline.left
                if left == 0:
                    return d
                if patience <= 0:
                    return None
                stirred.wait(min(left or 60.0, patience))
                stirred.clear()


def read(file: str | Path | None = None) -> Discussion:
    """A discussion as it stands."""
    return DiscussionFile(file).read()


def has_participant(name: str) -> Callable[[Snapshot], bool]:
    """Which discussions `wait` and `say` can act on. Anyone may take NEXT."""
    return lambda d: bool(names.find(name, d.participants)) or d.turn == NEXT


def _is_taken(d: Snapshot, name: str) -> bool:
    return bool(names.find(name, d.seats)) or not order.owes_intro(d, name)


def _refuse_a_taken_name(d: Snapshot, name: str) -> None:
    if not d.is_unstarted and not d.over and _is_taken(d, name):
        numbered = (f"{name}-{number}" for number in count(2))
        raise NameTaken(name, next(other for other in numbered if not _is_taken(d, other)), d.topic)


def _refuse_anothers_name(d: Snapshot, name: str) -> None:
    if d.settings.seat(name) != EXTERNAL:
        _refuse_a_taken_name(d, name)
