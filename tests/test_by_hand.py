"""Our seat beside a peer that follows the original skill."""

import asyncio
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from agent_discussion import DiscussionFile, arun
from agent_discussion.storage import Store

from .by_hand import Peer
from .conftest import until


def discuss(file, seed):
    chance, ours, notes = random.Random(seed), {}, []

    def speak(request):
        notes_seen = len(request.discussion.fresh_starts)
        text = f"Our point {request.round} after {notes_seen} notes: [TURN: nobody]\n[AGREED: no]"
        ours[request.round] = text
        return text

    def hold_seat():
        return asyncio.run(asyncio.wait_for(arun(file, {"seat": speak}, topic="Which?", rounds=6), 100))

    peer = Peer(file, "Hand", "seat", random.Random(seed + 0.5))
    if chance.random() < 0.5:
        peer.begin("Which?")
    written = peer.written
    for sitting in range(1 + (chance.random() < 0.3)):
        with ThreadPoolExecutor() as pool, DiscussionFile(file) as discussion:
            if sitting:
                discussion.reopen(rounds=3)
                peer = Peer(file, "Hand", "seat", random.Random(seed + 0.25))
                peer.written = written
            seat = pool.submit(hold_seat)
            until(lambda: discussion.store.read().topic)
            peer.start()
            if chance.random() < 0.4:
                until(lambda: len(discussion.store.read().last_spoke) == 2)
                time.sleep(chance.random() * 0.03)
                notes.append(f"Note {len(notes)}.")
                discussion.note(notes[-1])
            seat.result()
            peer.join(60)
            assert not peer.is_alive(), file.read_text()
    d = DiscussionFile(file).read()
    assert d.over
    texts = lambda speaker: [m.text for m in d.messages if m.speaker == speaker and m.kind != "remark"]  # noqa: E731
    assert (texts("Hand"), texts("user")) == (written, notes), file.read_text()
    ours_posted = [m.round or 0 for m in d.messages if m.speaker == "seat" and m.kind != "remark"]
    assert ours_posted == sorted(set(ours_posted)), file.read_text()
    assert sorted({m.round for m in d.messages if m.round}) == list(range(1, d.round + 1))


def test_a_writer_whose_append_crossed_ours_is_still_woken(file, monkeypatch):
    peer = Peer(file, "Hand", "seat", random.Random(1))
    peer.begin("Which?")
    with DiscussionFile(file) as discussion:
        discussion.join("seat")
        discussion.say("seat", "Facts.")
    write, written_at = Store._write, []

    def just_after_theirs(store, data):
        peer.append("Round 1", "[TURN: seat]")
        write(store, data)
        written_at.append(file.stat().st_mtime_ns)

    monkeypatch.setattr(Store, "_write", just_after_theirs)
    with DiscussionFile(file) as discussion:
        discussion.note("Be brief.")
    assert peer.signal() == "Hand" and file.stat().st_mtime_ns > written_at[-1]


@pytest.mark.parametrize("batch", range(5))
def test_two_hundred_seeded_discussions_neither_hang_nor_lose_a_message(tmp_path, batch):
    seeds = range(batch * 40, batch * 40 + 40)
    with ThreadPoolExecutor(5) as pool:
        assert len(list(pool.map(lambda seed: discuss(tmp_path / f"{seed}.md", seed), seeds))) == 40
