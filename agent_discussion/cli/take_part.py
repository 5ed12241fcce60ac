"""`wait` and `say`, for an agent that is already open. Each ends by printing the exact command that comes next."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from .. import shell
from ..actions import text_copies
from ..actions.background import BackgroundSeats
from ..actions.discussion_file import DiscussionFile, StillWaiting, has_participant
from ..discussion import open_agent, order, quoting, replies, result, rules, sight
from ..discussion.snapshot import Snapshot
from ..errors import DiscussionError, InputError, Refused, StorageError
from ..format import names
from ..format.model import MAX_MESSAGE_BYTES, Message
from ..format.words import count_words
from ..project.decoding import read_text
from ..runner.advice import base_commit, command, repeated, way_to_reopen, ways_after_a_review, ways_to_apply
from ..storage import Store, TimedOut
from ..storage.waits import Deadline
from ..views.plain import write
from . import OVER
from .common import File, Name, Remote, store_for
from .streams import is_terminal, notice_unread_input, tell

HOST_PATIENCE = 100.0
"""Agents' hosts cut a command off after two minutes."""

Timeout = Annotated[
    float | None,
    typer.Option(metavar="SECONDS", min=0, help="Exit 4 after this long. Default: 100, or no limit in a terminal."),
]


def deadline_for(timeout: float | None) -> Deadline:
    return Deadline(HOST_PATIENCE if timeout is None and not is_terminal() else timeout)


def wait(agent: Name, timeout: Timeout = None, file: File = None, remote: Remote = None) -> None:
    """For an open agent: wait for your turn, and print the news.

    It exits 0 at your turn and 1 at the end. A review that ends in PASS exits 0.
    """
    deadline = deadline_for(timeout)
    with DiscussionFile(file, remote=remote, notice=tell) as discussion:
        wait_and_report(discussion, agent, deadline)


def say(
    agent: Name,
    message: Annotated[str | None, typer.Argument(metavar="MESSAGE", help="Default: standard input.")] = None,
    source: Annotated[str | None, typer.Option("--from", metavar="PATH", help="Read the message from a file.")] = None,
    text_file: Annotated[
        str | None, typer.Option("--text", metavar="FILE", help="The whole plan or other text that you propose.")
    ] = None,
    propose: Annotated[str | None, typer.Option(metavar="SENTENCE", help="Back this proposal of yours.")] = None,
    accept: Annotated[int | None, typer.Option(metavar="N", min=0, help="Back what Round N backs.")] = None,
    deadlock: Annotated[bool, typer.Option("--deadlock", help="The last paragraph cannot be resolved.")] = False,
    seen: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="How many messages you have read, as we print it.")
    ] = None,
    then_wait: Annotated[bool, typer.Option("--wait", help="Then wait for your next turn.")] = False,
    timeout: Timeout = None,
    file: File = None,
    remote: Remote = None,
) -> None:
    """For an open agent: post your turn.

    The label, number and marker are worked out for you.

    Example: `agent-discussion say --agent claude --from reply.md --accept 2 --wait`

    Example: `agent-discussion say --agent claude "Backups come first." --text plan.md --propose "Move in two steps."`
    """
    deadline = deadline_for(timeout)
    store = store_for(file, remote, has_participant(agent), deadline.left)
    with DiscussionFile(store, notice=tell) as discussion:
        before = discussion.read()
        text = _message(message, source)
        proposed_text = None if text_file is None else _file_text("--text", text_file)
        store.limit_waits(deadline.left)  # a person may have taken long to type
        try:
            discussion.say(
                agent, text, propose=propose, accept=accept, deadlock=deadlock, proposed_text=proposed_text, seen=seen
            )
        except (Refused, StorageError) as error:
            _explain_refusal(store, agent, error)
            if text.strip() and source in (None, "-"):
                saved = store.sidecar.save(f"unposted-{names.fold(agent)}.md", text.encode(errors="replace"))
                tell(f"Your text is kept, for --from: {saved}")
            raise typer.Exit(error.exit_code) from None
        d = store.read()
        latest = d.last_spoke.get(names.fold(agent), -1)
        if latest >= len(before.messages):
            write(_receipt(d.messages[latest], d))
        elif before.over == d.over:
            write(f"This was posted already, as {d.messages[latest].label}.")
        if then_wait:
            wait_and_report(discussion, agent, deadline)
        elif d.over:
            _report_the_end(store, d, agent)
            if d.settings.review and not result.succeeded(d):
                raise typer.Exit(OVER)
        else:
            write(f"Next: {command(store, 'wait', '--agent', agent)}")


def wait_and_report(discussion: DiscussionFile, agent: str, deadline: Deadline) -> None:
    try:
        d = discussion.await_turn(agent, timeout=deadline.left)
    except StillWaiting as waiting:
        write(f"{waiting}\nTo go on waiting: {command(discussion.store, 'wait', '--agent', agent)}")
        raise typer.Exit(waiting.exit_code) from None
    store, news = discussion.store, open_agent.news(d, agent)
    if news:
        write(news)
    if d.settings.context and not d.over and order.owes_intro(d, agent):
        write(_where_the_context_is(d, store))
    if d.over:
        _report_the_end(store, d, agent)
        raise typer.Exit(0 if d.settings.review and result.succeeded(d) else OVER)
    if names.find(agent, d.dropped):
        write(f"{agent} was dropped.\nThe record is {store.name}.")
        raise typer.Exit(OVER)
    _report_questions(store, d, agent)
    write(f"Your turn. {open_agent.task(d, agent)}")
    copy = text_copies.offer(store, d, agent)
    if copy:
        write(
            f"To change the text of Round {copy.round}, edit this copy of it ({d.text_words} words at most), end with "
            f"a Proposal line, and add to the command below: {shell.join(['--text', _short_path(copy.path)])}"
        )
    write(f"Post it, on standard input or with --from FILE: {_say_command(store, d, agent)}")


def _report_questions(store: Store, d: Snapshot, agent: str) -> None:
    asked = [question for question in sight.seen_by(d, agent).open_questions if not names.same(question.speaker, agent)]
    if asked:
        lines = "\n".join(f"{question.speaker} ({question.label}): {question.text}" for question in asked)
        write(f"Open questions for the user:\n{quoting.tagged('questions', lines)}")
        write(f"To give the user's answer, which binds everyone: {command(store, 'note', 'THE ANSWER')}")


def _where_the_context_is(d: Snapshot, store: Store) -> str:
    """Seats are given these files, and an open agent reads them with its own tools."""
    from ..project import piped

    places = [str(piped.path_of(name, store.path)) if piped.is_copy(name) else name for name in d.settings.context]
    listed = quoting.tagged("context", "\n".join(places))
    return f"The question is about these files, named from the project's top. Read them first.\n{listed}"


def _report_the_end(store: Store, d: Snapshot, agent: str) -> None:
    write(f"{result.brief(d)}\n\nThe record is {store.name}.")
    brought = repeated("--with", (_agent_flag(d, name) for name in BackgroundSeats(store, agent).statuses(d)))
    if d.settings.review:
        again = ["join", "--agent", agent, *brought, "--review", *filter(None, [base_commit(d)])]
        write("\n".join(ways_after_a_review(store, again)))
        return
    for way in ways_to_apply(store):
        write(way)
    following = ["join", "--agent", agent, *brought, "--topic", "THE QUESTION", "--follows", store.name]
    write(f"If the user has a further question: {shell.join(['agent-discussion', *following, *store.arguments[2:]])}")
    write(way_to_reopen(store))


def _agent_flag(d: Snapshot, name: str) -> str:
    """A seat as `--with` takes it. The file has only the fingerprint of a command."""
    driver, is_fingerprinted, _ = d.seats[name].partition(":#")
    if is_fingerprinted:
        return f"{name}={driver}:AS-BEFORE"
    return name if driver == name else f"{name}={driver}"


def _receipt(posted: Message, d: Snapshot) -> str:
    sentences = [f"Posted {posted.label}: {_length(result.argument(posted), d.words)}."]
    if posted.proposed_text is not None:
        sentences.append(f"Its text has {_length(posted.proposed_text, d.text_words)}.")
    if posted.kind == "round" and not d.backing.get(posted.round or 0):
        fault = replies.unclear_line(posted.text, d) or replies.stance_fault(replies.Parts(posted.text), d)
        if fault:
            sentences.append(f"It counts as undecided. {fault}")
    return " ".join(sentences)


def _length(text: str, limit: int) -> str:
    words = count_words(text)
    counted = "1 word" if words == 1 else f"{words} words"
    return f"{counted}, over the limit of {limit}" if words > limit else f"{counted}, of {limit} allowed"


def _explain_refusal(store: Store, agent: str, error: DiscussionError) -> None:
    if isinstance(error, rules.UnseenNote):
        write("".join(quoting.quoted(note, error.discussion.known_names) for note in error.notes).rstrip())
        write(f"Once your text takes it into account: {_say_command(store, error.discussion, agent)}")
    elif isinstance(error, Refused) and not store.read().over and not order.has_turn(store.read(), agent):
        write(f"To wait for your turn: {command(store, 'wait', '--agent', agent)}")
    if isinstance(error, TimedOut):  # a push may have arrived, and its answer not
        tell(f"{error} Running this again never posts it twice.")
    else:
        tell(f"{error} Nothing was posted.")


def _say_command(store: Store, d: Snapshot, agent: str) -> str:
    return command(store, "say", "--agent", agent, "--seen", str(open_agent.seen_count(d, agent)), "--wait")


def _short_path(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _message(message: str | None, source: str | None) -> str:
    if message is not None and source is not None:
        raise InputError("Give the text or --from, not both.")
    if message not in (None, "-") or source not in (None, "-"):
        notice_unread_input("To post it, give neither a message nor --from.")
        return _file_text("--from", source) if source else message or ""
    if is_terminal():
        tell(f"Type the message, then {shell.END_OF_INPUT}.")
    return read_text(sys.stdin.buffer, "Standard input", 4 * MAX_MESSAGE_BYTES, rules.TOO_LONG) if sys.stdin else ""


def _file_text(flag: str, path: str) -> str:
    try:
        with open(path, "rb") as stream:
            return read_text(stream, path, 4 * MAX_MESSAGE_BYTES, rules.TOO_LONG)
    except OSError as error:
        raise InputError(f"{flag} {path} cannot be read: {error.strerror}.") from None
