"""Kills, cut writes and races: each message ends up in the file exactly once."""

import contextlib
import multiprocessing
import os
import random
import signal
import time
from types import SimpleNamespace

import pytest

from agent_discussion import DiscussionFile, InputError, Refused, parse, read, run
from agent_discussion.runner import run as session
from agent_discussion.storage import lock

from .conftest import LONG, speaker, until
from .scripts import said

TOPIC = "Größe oder 規模?"
PROPOSAL = "Keep a[0] at 5 €"
fork = multiprocessing.get_context("fork")
assert session and lock  # loaded before the fork, so that a child's short life is spent on the discussion


def scripted(request):
    if request.kind == "intro":
        return f"Facts from {request.name}, é漢."
    if request.round < request.discussion.limit:
        return f"Round {request.round}:\n\n```\n[TURN: b]\n```\n\nProposal: {PROPOSAL} for {request.name}."
    return f"Yes.\n\nAccepts: Round {request.round - 1}" if request.discussion.words == 150 else "No."


def texts(d):
    return [(message.speaker, message.label, message.text) for message in d.messages]


@pytest.mark.parametrize("words", [None, 99], ids=["agreed", "deadlocked"])
def test_a_write_cut_at_any_byte_resumes_to_the_same_end(tmp_path, monkeypatch, words):
    monkeypatch.setattr(os, "fsync", lambda _: None)

    def finish(file):
        return run(file, {"a": scripted, "b": scripted}, topic=TOPIC, rounds=3, words=words)

    expected = finish(tmp_path / "whole.md")
    whole = (tmp_path / "whole.md").read_bytes()
    for cut in range(len(whole)):
        (file := tmp_path / f"{cut}.md").write_bytes(whole[:cut])
        d = finish(file)
        found = (d.topic, d.state, d.summary, d.participants, texts(d))
        assert found == (TOPIC, expected.state, expected.summary, ("a", "b"), texts(expected)), file.read_bytes()
        assert file.read_bytes().startswith(whole[:cut])


def test_a_note_or_a_reopening_cut_at_any_byte_is_not_half_kept(tmp_path):
    run(source := tmp_path / "whole.md", {"a": scripted, "b": scripted}, topic=TOPIC, rounds=3)
    before = source.stat().st_size
    DiscussionFile(source).reopen("Think again, é.")
    whole = source.read_bytes()
    for cut in range(before, len(whole) - 1):
        (file := tmp_path / f"{cut}.md").write_bytes(whole[:cut])
        d = DiscussionFile(file).reopen("Think again, é.")
        assert (d.state, texts(d)) == ("active", texts(parse(whole))), file.read_bytes()


def long_winded(request):
    """Long enough for a kill to land inside the write."""
    return f"{request.name} {request.round} " + "x" * 30_000 + f"\n\nProposal: As {request.name} says."


def hold(file, name):
    lock.LEASE = 0.3  # a kill between creating a claim and filling it in costs one lease
    run(file, {name: long_winded}, topic=TOPIC, rounds=20, cwd=file.parent)


@pytest.mark.parametrize("everyone", ["ab", "abc"], ids=["two", "three, with drafts in flight"])
def test_sigkill_at_random_moments_loses_and_doubles_nothing(tmp_path, everyone):
    # A whole run loads all that a child needs, which takes longer than a child lives.
    run(tmp_path / "first.md", dict.fromkeys(everyone, long_winded), topic=TOPIC, rounds=4, cwd=tmp_path)
    chance, kills = random.Random(1), 0
    while kills < (500 if LONG else 40):
        file = tmp_path / f"{kills}.md"
        if len(everyone) > 2:  # or two of them could finish before the third has come
            file.write_text(f"# Discussion: {TOPIC}\nParticipants: {', '.join(everyone)}\n\n[TURN: a]\n", "utf-8")
        seats = {name: fork.Process(target=hold, args=(file, name)) for name in everyone}
        deadline = time.monotonic() + 240  # pytest's own timeout is lost if it strikes during a fork
        for seat in seats.values():
            seat.start()
        while all(seat.exitcode in (None, 0) for seat in seats.values()) and any(s.is_alive() for s in seats.values()):
            assert time.monotonic() < deadline, file.read_bytes()[:1000]
            time.sleep(chance.random() * 0.04)
            victim = seats[name := chance.choice(everyone)]
            victim.kill()
            victim.join()
            if victim.exitcode == -signal.SIGKILL and not (file.exists() and parse(file.read_bytes()).over):
                kills += 1
                # A child that the victim was just starting has its locks for an instant longer.
                until(lambda file=file, name=name: not DiscussionFile(file).store.running_seats([name]))
                seats[name] = fork.Process(target=hold, args=(file, name))
                seats[name].start()
                # A restart that waits out a lease must not be killed every time.
                time.sleep(0.4 * (chance.random() < 0.05))
            elif victim.exitcode == -signal.SIGKILL:
                del seats[name]
                break
        for seat in seats.values():
            seat.join(60)
            assert seat.exitcode == 0
        d = read(file)
        assert [message.round for message in d.messages] == [*[None] * len(everyone), *range(1, 21), None]
        assert all(m.text == long_winded(SimpleNamespace(name=m.speaker, round=m.round or 0)) for m in d.messages[:-1])
        file.unlink()
    print(f"{kills} kills")


def keep_looking(file, looking):
    store = DiscussionFile(file).store
    while True:
        store.running_seats("a")
        looking.set()


def test_a_starting_seat_does_not_take_a_look_at_its_name_for_a_holder(file):
    store, looking = DiscussionFile(file).store, fork.Event()
    claim = store.sidecar.make() / "seat-a.claim"
    release = store.hold("a")
    left_by_a_kill = claim.read_bytes()
    release()
    (looker := fork.Process(target=keep_looking, args=(file, looking))).start()
    try:
        assert looking.wait(60)
        for _ in range(300):
            with contextlib.suppress(FileExistsError), claim.open("xb", buffering=0) as stream:
                stream.write(left_by_a_kill)
            release = store.hold("a")
            assert release and store.running_seats("ab") == ["a"]
            release()
    finally:
        looker.kill()
        looker.join()


def test_the_same_command_finishes_after_sigkill(shell):
    agent = ("--agent", speaker("a", "gate:2", "agree:3"), "--topic", "Which?")
    first = shell.start(*agent)
    until(lambda: "(Intro)" in shell.text())
    second = shell.start(*agent)
    until((shell.folder / "at-gate").exists)
    second.kill()
    second.wait()
    (shell.folder / "open").touch()
    shell(*agent)
    shell.finish(first)
    assert said(read(shell.file)) == ["a Intro", "a-2 Intro", "a Round 1", "a-2 Round 2", "a Round 3", "a-2 Round 4"]


def race(file, number, start):
    discussion, name = DiscussionFile(file), f"p{number}"
    start.wait()
    discussion.join(name, TOPIC)
    discussion.note(f"Note from {name}.")
    start.wait()
    while not (d := discussion.wait(name)).over:
        try:
            discussion.say(name, f"{name} after {len(d.messages)} " + "x" * 5000, seen=len(d.messages))
            if number == len(d.messages) % 16 and len(d.messages) < 40:
                discussion.note(f"Later note {len(d.messages)}.")
        except Refused:
            continue


@pytest.mark.parametrize("attempt", range(20 if LONG else 1))
def test_sixteen_racing_processes_make_one_orderly_file(file, attempt):
    start = fork.Barrier(16)
    racers = [fork.Process(target=race, args=(file, number, start)) for number in range(16)]
    for racer in racers:
        racer.start()
    for racer in racers:
        racer.join(120)
    assert [racer.exitcode for racer in racers] == [0] * 16
    d = read(file)
    assert (file.read_text().count("# Discussion:"), len(d.participants), d.warnings) == (1, 16, ())
    assert [message.round for message in d.messages if message.round] == list(range(1, d.limit + 1))
    assert sum(message.text.startswith("Note from") for message in d.messages) == 16
    assert all(m.text.endswith(" " + "x" * 5000) for m in d.messages if m.kind in ("intro", "round"))


def test_two_topics_racing_for_one_file_are_not_mixed(file):
    def start(topic):
        try:
            DiscussionFile(file).join(topic, topic)
        except InputError:
            os._exit(2)

    racers = [fork.Process(target=start, args=(topic,)) for topic in ("one", "two")]
    for racer in racers:
        racer.start()
    for racer in racers:
        racer.join(60)
    assert sorted(racer.exitcode for racer in racers) == [0, 2]
    assert read(file).participants == (read(file).topic,)


def test_eight_processes_that_draft_side_by_side_post_each_round_once_and_in_order(file):
    everyone = [f"p{number}" for number in range(8)]
    file.write_text(f"# Discussion: T\n<!-- limit:40 -->\nParticipants: {', '.join(everyone)}\n\n[TURN: p0]\n")
    racers = [fork.Process(target=run, args=(file, {name: long_winded})) for name in everyone]
    for racer in racers:
        racer.start()
    for racer in racers:
        racer.join(120)
    d = read(file)
    assert ([racer.exitcode for racer in racers], d.warnings) == ([0] * 8, ())
    rounds = [message for message in d.messages if message.round]
    assert [message.text.split()[:2] for message in rounds] == [[everyone[n % 8], str(n + 1)] for n in range(40)]
    assert sum(message.saw is not None for message in rounds) > 25


def test_a_document_cut_at_any_byte_is_never_taken_for_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    (tmp_path / "plan.md").write_text("1. Größe.\n\n2. Two.\n", "utf-8")

    def finish(file):
        seats = dict.fromkeys("ab", lambda request: "Accepts: Round 0")
        return run(file, seats, topic=TOPIC, document="plan.md", cwd=tmp_path)

    finish(tmp_path / "whole.md")
    whole = (tmp_path / "whole.md").read_bytes()
    for cut in range(whole.index(b"<!-- document"), whole.index(b"(Intro)")):
        (file := tmp_path / f"{cut}.md").write_bytes(whole[:cut])
        assert finish(file).agreed_text == "1. Größe.\n\n2. Two.", file.read_bytes()
