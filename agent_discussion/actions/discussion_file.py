"""Taking part one step at a time, as an interactive agent or a person does. Plain blocking code."""

import shlex
import threading
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Self

from ..discussion import order, rules
from ..discussion.snapshot import Snapshot
from ..errors import DiscussionError, InputError, Refused
from ..format import names
from ..format.escape import one_line, tidy
from ..format.model import EXTERNAL, Discussion
from ..format.names import NEXT
from ..format.settings import MAX_ROUNDS
from ..format.stance import read_stance, split_last_line
from ..format.writer import now
from ..project.masks import Masks
from ..storage import DEFAULT_FILE, Store, open_store

SILENCE = 120.0
MAX_TOPIC = 4000


class StillWaiting(DiscussionError):
    """The timeout ran out."""

    exit_code = 4


class NameTaken(Refused):
    def __init__(self, name: str, free: str, topic: str) -> None:
        super().__init__(f"{name} has already joined {topic!r}. The next free name is {free}.")
        self.name, self.free = name, free


def checked_topic(topic: str | None) -> str | None:
    if topic is None:
        return None
    if not topic.strip():
        raise InputError("The topic is empty. Give the question to decide.")
    if len(topic) > MAX_TOPIC:
        raise InputError(f"A topic is limited to {MAX_TOPIC:,} characters. Put the rest in a --context file.")
    return _keyless(one_line(topic))


def checked_count(what: str, number: int | None) -> int | None:
    if number is not None and not 0 < number <= MAX_ROUNDS:
        raise InputError(f"--{what} must be from 1 to {MAX_ROUNDS:,}.")
    return number


def _keyless(text: str) -> str:
    return Masks.of(Path.cwd()).apply(text)


def command(store: Store, *words: str) -> str:
    """A command on this store, as it can be pasted into a shell."""
    return shlex.join(["agent-discussion", *words, *store.arguments])


def silence_report(store: Store) -> str | None:
    """Who has been silent for a while, with the commands that move on."""
    d, quiet = store.read(), store.quiet_for()
    if d.turn is None or quiet < SILENCE:
        return None
    if d.turn == NEXT and len(d.participants) < 2:
        return f"Nobody else has joined yet. To seat someone: {command(store, '--agent', 'claude')}"
    silent = order.by_waiting(d)[0] if d.turn == NEXT else d.turn
    other = next((name for name in order.by_waiting(d) if not names.same(name, silent)), None)
    ways = [command(store, "note", f"Carry on without {silent} for now.", "--to", other)] if other else []
    ways += [command(store, "drop", silent)] if len(d.participants) > 2 else []
    unfinished = ", and its message has no marker after it" if d.unfinished else ""
    lines = [f"{silent} has been silent for {quiet / 60:.0f} minutes{unfinished}. The user can move on with one of:"]
    return "\n  ".join([*lines, *ways, command(store, "stop")])


def with_stance(text: str, propose: str | None = None, accept: int | None = None, deadlock: bool = False) -> str:
    """`text` with the stance as its last line."""
    if (propose is not None) + (accept is not None) + deadlock > 1:
        raise InputError("Give only one of --propose, --accept and --deadlock.")
    text = tidy(text)
    written = read_stance(split_last_line(text)[1])
    if propose is not None:
        line = f"Proposal: {one_line(propose)}"
    elif accept is not None:
        line = f"Accepts: Round {accept}"
    elif deadlock and not (written and written.kind == "deadlock"):
        if not text:
            raise InputError("--deadlock needs the unresolved points as its text.")
        # The points are the text itself, or its last paragraph.
        text, _, points = text.rpartition("\n\n")
        line = f"Deadlock: {one_line(points)}"
    else:
        return text
    if (stance := read_stance(line)) is None:
        raise InputError(f"{line!r} says nothing. Give the words of the stance.")
    same = written and (written.kind, written.round or written.text) == (stance.kind, stance.round or stance.text)
    return text if same else f"{text}\n\n{line}".strip()


class DiscussionFile:
    """One discussion, and each command as a method. Keep it between calls, and only new bytes are parsed."""

    def __init__(self, file: str | Path | Store = DEFAULT_FILE, *, remote: str | None = None) -> None:
        self.store = file if isinstance(file, Store) else open_store(file, remote)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.store.close()

    def read(self) -> Snapshot:
        d = self.store.read()
        if not d.topic:
            raise InputError(
                f"There is no discussion in {self.store.name}. Name another --file, or start one with --topic."
            )
        return d

    def join(self, name: str, topic: str | None = None, *, timeout: float | None = None) -> Snapshot:
        """Start the discussion or join it. With no topic, wait for someone else to start it."""
        names.checked(name)
        topic = checked_topic(topic)
        if topic is None:
            self._until(lambda d: 0.0 if d.topic else None, timeout, f"Nobody has started {self.store.name} yet.")

        def is_taken(d: Snapshot, name: str) -> bool:
            return bool(names.find(name, d.seats)) or not order.owes_intro(d, name)

        def decide(d: Snapshot) -> str:
            text = rules.join(d, {name: EXTERNAL}, now(), topic=topic)
            if not d.is_unstarted and not d.over and is_taken(d, name):
                others = (f"{name}-{number}" for number in count(2))
                raise NameTaken(name, next(other for other in others if not is_taken(d, other)), d.topic)
            return text

        return self.store.append(decide)

    def wait(self, name: str, *, timeout: float | None = None) -> Snapshot:
        """Block until it is `name`'s turn, it is dropped, or the discussion is over."""
        d = self.read()
        rules.require(d)
        if not d.over and names.fold(names.checked(name)) not in d.known_names and d.turn != NEXT:
            raise InputError(f"{name} is not in this discussion. First: {command(self.store, 'join', '--agent', name)}")
        return self._until(
            lambda d: order.delay(d, name, self.store.quiet_for()), timeout, f"It is not {name}'s turn yet."
        )

    def say(
        self,
        name: str,
        text: str = "",
        *,
        propose: str | None = None,
        accept: int | None = None,
        deadlock: bool = False,
        seen: int | None = None,
    ) -> Snapshot:
        """Post `name`'s turn. Saying the same again, after a reply was lost, posts nothing."""
        names.checked(name)
        rules.check_length(text)
        text = _keyless(with_stance(text, propose, accept, deadlock))
        self.read()

        def decide(d: Snapshot) -> str:
            if rules.repeats(d, name, text, seen):
                return ""
            written = rules.post(d, name, text, seen=seen)
            if (propose is not None or accept is not None or deadlock) and order.owes_intro(d, name):
                raise Refused("Your first message is a neutral Intro, which takes no stance. Post it without one.")
            if accept is not None and not d.backing.get(accept):
                raise Refused(f"Round {accept} has no proposal to accept. To back an idea from it, use --propose.")
            return written

        return self.store.append(decide)

    def note(self, text: str, *, to: str | None = None) -> Snapshot:
        self.read()
        return self.store.append(lambda d: rules.note(d, _keyless(text), now(), to))

    def drop(self, name: str) -> Snapshot:
        self.read()
        return self.store.append(lambda d: rules.drop(d, name))

    def stop(self) -> Snapshot:
        self.read()
        return self.store.append(rules.stop)

    def reopen(self, text: str | None = None, *, rounds: int | None = None) -> Snapshot:
        self.read()
        checked_count("rounds", rounds)
        return self.store.append(lambda d: rules.reopen(d, text and _keyless(text), now(), rounds))

    def _until(self, delay: Callable[[Snapshot], float | None], timeout: float | None, otherwise: str) -> Snapshot:
        """`delay` gives the seconds that are still to pass, or None if the file must change first."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        if delay(d := self.store.read()) == 0:
            return d
        stirred = threading.Event()
        with self.store.watch(stirred.set):
            while (left := delay(d := self.store.read())) != 0:
                if (patience := deadline - time.monotonic()) <= 0:
                    raise StillWaiting(otherwise)
                stirred.wait(min(left or 60.0, patience))
                stirred.clear()
        return d


def read(file: str | Path = DEFAULT_FILE) -> Discussion:
    """A discussion as it stands."""
    return DiscussionFile(file).read().plain
