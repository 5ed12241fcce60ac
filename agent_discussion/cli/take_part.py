"""The commands of an agent that is already open. Each ends by printing the exact command that comes next."""

import sys
import time
from typing import Annotated

import typer

from ..actions.discussion_file import DiscussionFile, NameTaken, StillWaiting, command, silence_report
from ..discussion import ending, open_agent, order, quoting, replies, rules
from ..discussion.snapshot import Snapshot
from ..errors import InputError, Refused, StorageError
from ..format import names
from ..format.model import MAX_MESSAGE_BYTES
from ..project.decoding import read_text
from ..views import summary
from ..views.plain import write
from .options import File, Name, Remote, Topic, is_terminal, store_for

HOST_PATIENCE = 100.0
"""Agents' hosts cut a command off after two minutes."""
OVER = 1

Timeout = Annotated[
    float | None,
    typer.Option(metavar="SECONDS", min=0, help="Exit 4 after this long. Default: 100, or no limit in a terminal."),
]
Seen = Annotated[int | None, typer.Option(metavar="N", min=0, help="How many messages you have read, as we print it.")]


def join(agent: Name, topic: Topic = None, timeout: Timeout = None, file: File = None, remote: Remote = None) -> None:
    """Start or join a discussion as an interactive agent, then wait for your turn.

    Example: `agent-discussion join --agent claude --topic "Postgres or SQLite?"`
    """
    deadline = _deadline(timeout)
    with DiscussionFile(store_for(file, remote, topic)) as discussion:
        store = discussion.store
        try:
            d = discussion.join(agent, topic, timeout=deadline - time.monotonic())
        except NameTaken as taken:
            raise Refused(
                f"{taken}\nIf that was you, carry on: {command(store, 'wait', '--agent', agent)}\n"
                f"If not, join as another: {command(store, 'join', '--agent', taken.free)}"
            ) from None
        except StillWaiting as waiting:
            write(f"{waiting} To go on waiting: {command(store, 'join', '--agent', agent)}")
            raise typer.Exit(waiting.exit_code) from None
        others = ", ".join(name for name in d.participants if not names.same(name, agent))
        write(f"You are {agent} in {store.name}, with {others or 'nobody else yet'}.")
        _wait(discussion, agent, deadline)


def wait(agent: Name, timeout: Timeout = None, file: File = None, remote: Remote = None) -> None:
    """Block until your turn (exit 0) or the end (exit 1), and print what is new."""
    with DiscussionFile(store_for(file, remote)) as discussion:
        _wait(discussion, agent, _deadline(timeout), writes=False)


def say(
    agent: Name,
    text: Annotated[str | None, typer.Argument(help="The message. Default: standard input.")] = None,
    source: Annotated[str | None, typer.Option("--from", metavar="PATH", help="Read the message from a file.")] = None,
    propose: Annotated[str | None, typer.Option(metavar="SENTENCE", help="Back this proposal of yours.")] = None,
    accept: Annotated[int | None, typer.Option(metavar="N", min=0, help="Back what Round N backs.")] = None,
    deadlock: Annotated[bool, typer.Option("--deadlock", help="The last paragraph cannot be resolved.")] = False,
    seen: Seen = None,
    then_wait: Annotated[bool, typer.Option("--wait", help="Then wait for your next turn.")] = False,
    timeout: Timeout = None,
    file: File = None,
    remote: Remote = None,
) -> None:
    """Post your turn. The label, number and marker are worked out for you.

    Example: `agent-discussion say --agent claude --from reply.md --accept 2 --wait`
    """
    deadline = _deadline(timeout)
    with DiscussionFile(store_for(file, remote)) as discussion:
        store, before = discussion.store, discussion.read()
        message = _message(text, source)
        try:
            d = discussion.say(agent, message, propose=propose, accept=accept, deadlock=deadlock, seen=seen)
        except (Refused, StorageError) as error:
            if isinstance(error, rules.UnseenNote):
                write("".join(quoting.quoted(note, error.discussion.known_names) for note in error.notes).rstrip())
                write(f"Once your text takes it into account: {_say_command(discussion, error.discussion, agent)}")
            elif isinstance(error, Refused) and not store.read().over and not order.has_turn(store.read(), agent):
                write(f"To wait for your turn: {command(store, 'wait', '--agent', agent)}")
            write(f"{error} Nothing was posted.", sys.stderr)
            if message.strip() and source is None:
                kept = store.side.keep(f"unposted-{names.fold(agent)}.md", message.encode(errors="replace"))
                write(f"Your text is kept, for --from: {kept}", sys.stderr)
            raise typer.Exit(error.exit_code) from None
        latest = d.last_spoke.get(names.fold(agent), -1)
        if latest >= len(before.messages):
            posted = d.messages[latest]
            undecided = posted.kind == "round" and not d.positions[posted.speaker]
            fault = undecided and (
                replies.unclear_line(posted.text, d) or replies.stance_fault(replies.Parts(posted.text), d)
            )
            write(f"Posted {posted.label}." + (f" It counts as undecided. {fault}" if fault else ""))
        elif before.over == d.over:
            write(f"This was posted already, as {d.messages[latest].label}.")
        if then_wait:
            _wait(discussion, agent, deadline)
        else:
            write(summary.outcome(d) if d.over else f"Next: {command(store, 'wait', '--agent', agent)}")


def _deadline(timeout: float | None) -> float:
    return time.monotonic() + ((float("inf") if is_terminal() else HOST_PATIENCE) if timeout is None else timeout)


def _message(text: str | None, source: str | None) -> str:
    if text is not None and source is not None:
        raise InputError("Give the text or --from, not both.")
    if text not in (None, "-"):
        return str(text)
    if source in (None, "-"):
        if is_terminal():
            write("Type the message, then Ctrl-D.", sys.stderr)
        return read_text(sys.stdin.buffer, "Standard input", 4 * MAX_MESSAGE_BYTES, rules.TOO_LONG) if sys.stdin else ""
    try:
        with open(str(source), "rb") as stream:
            return read_text(stream, str(source), 4 * MAX_MESSAGE_BYTES, rules.TOO_LONG)
    except OSError as error:
        raise InputError(f"--from {source} cannot be read: {error.strerror}.") from None


def _say_command(discussion: DiscussionFile, d: Snapshot, agent: str) -> str:
    return command(discussion.store, "say", "--agent", agent, "--seen", str(open_agent.seen_count(d, agent)), "--wait")


def _wait(discussion: DiscussionFile, agent: str, deadline: float, *, writes: bool = True) -> None:
    store = discussion.store
    try:
        d = discussion.wait(agent, timeout=deadline - time.monotonic())
    except StillWaiting as waiting:
        write(silence_report(store) or summary.waiting_for(store.read()))
        write(f"To go on waiting: {command(store, 'wait', '--agent', agent)}")
        raise typer.Exit(waiting.exit_code) from None
    if writes and ending.is_due(d) and order.has_turn(d, agent):
        d = store.append(lambda d: rules.close(d, agent) if ending.is_due(d) else "")
    if news := open_agent.news(d, agent):
        write(news)
    if d.over or names.find(agent, d.dropped):
        write(f"{summary.outcome(d) if d.over else f'{agent} was dropped.'}\nThe record is {store.name}.")
        if d.over and d.state != "agreed":
            write(f"If the user wants to intervene: {command(store, 'reopen', 'THEIR NOTE')}")
        raise typer.Exit(OVER)
    if ending.is_due(d):
        write(f"No further Round is allowed. Close it with: {_say_command(discussion, d, agent)} ''")
        return
    write(f"Your turn. {open_agent.task(d, agent)}")
    write(f"Post it, on standard input or with --from FILE: {_say_command(discussion, d, agent)}")
