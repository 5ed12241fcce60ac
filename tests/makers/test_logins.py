"""Subscription logins on the real claude and codex: the newest that we test, and the oldest that we accept."""

import asyncio
import os
import signal
import subprocess
import time

import pytest

from agent_discussion import drivers
from agent_discussion.drivers.process import program
from agent_discussion.errors import SeatError

from ..conftest import PROGRAM, until
from .debaters import PROPOSAL, TOPIC, debater
from .seats import ask_once, processes, say, seat
from .standin import Failure, calls_then
from .world import PUBLIC, maker_module

pytestmark = pytest.mark.parametrize("name", ["claude", "codex"])

BILLING = {"claude": "your Claude subscription", "codex": "your ChatGPT subscription"}
MODELS = {"claude": "claude-sonnet-4-6", "codex": "gpt-5.5"}


@pytest.fixture(params=["newest", "oldest"])
def release(request, name, use):
    use(name, release=request.param, with_key=False)
    return request.param


def subscribe(name, world, **state):
    variables, login = maker_module(name).subscribe(world, **state)
    os.environ.update(variables)
    return login


def is_saved(name, world, login):
    return login.refreshes > 0 and login.refresh_token in (world.home / maker_module(name).LOGIN_FILE).read_text()


def refuse_until_renewed(login):
    """The maker has ended the access token early, so the program renews it in the middle of a turn."""
    return lambda _: "Hello." if login.refreshes else Failure(401, "The token has expired.", "authentication_error")


def command(*agents):
    return [PROGRAM, "--topic", TOPIC, *(f"--agent={agent}" for agent in agents)]


def test_a_discussion_shows_the_model_and_the_subscription_and_uses_no_other(name, release, world):
    login = subscribe(name, world)
    login.delay = 0.5
    world.standin.script = debater()
    agent = f"{name}:{MODELS[name]}"
    run = subprocess.run(
        command(f"a={agent}", f"b={agent}"), cwd=world.project, input="", capture_output=True, text=True
    )
    assert (world.project / "discussion.md").read_text().endswith(f"[AGREED: {PROPOSAL}]\n"), run.stderr
    assert f"uses {MODELS[name]}, through {BILLING[name]}." in run.stdout + run.stderr
    assert {conversation.body["model"] for conversation in world.standin.conversations} == {MODELS[name]}
    assert is_saved(name, world, login)
    assert len([visit for visit in world.standin.visits if visit.address.endswith("/oauth/token")]) == 1


def test_the_default_model_is_shown_before_any_text_is_sent(name, release, world):
    subscribe(name, world)
    shown = []
    reply = ask_once(seat(name, world, notice=lambda text: shown.append((text, len(world.standin.conversations)))))
    model = world.standin.conversations[-1].body["model"]
    assert shown == [(f"{name} uses {model}, through {BILLING[name]}.", 0)]
    assert reply.model == model


def test_it_reads_through_our_tools_and_takes_an_effort(name, release, world):
    subscribe(name, world)
    world.standin.script = calls_then([maker_module(name).read("notes.txt")])
    ask_once(seat(name, world, effort="low"))
    last = world.standin.conversations[-1]
    assert PUBLIC in last.text
    assert last.body["output_config" if name == "claude" else "reasoning"]["effort"] == "low"


def test_doctor_does_not_cost_an_expired_login(name, release, world):
    login = subscribe(name, world)
    login.delay = 1
    probe = drivers.load(name).probe(world.project)
    assert (probe.usable, probe.billing) == (True, BILLING[name])
    assert is_saved(name, world, login)
    assert world.standin.conversations == []
    assert (probe.version == drivers.load(name).facts.least_version) == (release == "oldest")


@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGKILL], ids=["interrupted", "killed"])
@pytest.mark.parametrize("at_start", [True, False], ids=["at the start", "in a turn"])
def test_a_login_survives_the_end_of_a_run_during_a_refresh(name, release, world, blow, at_start):
    login = subscribe(name, world, expired=at_start)
    login.delay = 1
    world.standin.script = refuse_until_renewed(login)
    with subprocess.Popen(command(name, "b=human"), cwd=world.project, stdin=subprocess.PIPE) as run:
        assert login.spent.wait(60)
        run.send_signal(blow)
        struck = time.monotonic()
        run.wait()
        assert time.monotonic() - struck < 8
    until(lambda: is_saved(name, world, login))


def test_a_login_survives_a_note_during_a_refresh(name, release, world):
    login = subscribe(name, world, expired=False)
    login.delay = 3
    world.standin.script = refuse_until_renewed(login)

    async def main():
        async with seat(name, world) as driver:
            turn = asyncio.create_task(say(driver, "first-prompt"))
            assert await asyncio.to_thread(login.spent.wait, 60)
            turn.cancel()
            await asyncio.wait([turn])
            return await say(driver, "second-prompt", "the-note")

    assert asyncio.run(main()).text == "Hello."
    assert is_saved(name, world, login)


def test_a_revoked_login_stops_the_seat_and_opens_no_browser(name, release, world, monkeypatch):
    monkeypatch.setattr(program, "SECONDS_TO_RENEW", 1)
    login = subscribe(name, world)
    login.refreshes = 1
    world.standin.script = lambda _: Failure(401, "The token has expired.", "authentication_error")
    os.environ["BROWSER"] = str(world.browser())
    before = world.files()
    with pytest.raises(SeatError, match=r"(?i)log ?in|sign in") as failure:
        ask_once(seat(name, world))
    assert not failure.value.passing
    assert world.files() == before


def test_a_seat_leaves_no_history(name, release, world, monkeypatch):
    monkeypatch.setattr(program, "AFTER_A_PAUSE", program.BY_CLOSING_INPUT)
    subscribe(name, world)
    ask_once(seat(name, world), "a-private-question")
    until(lambda: not processes(world))
    files = [path for path in world.home.rglob("*") if path.is_file()]
    assert [path for path in files if b"a-private-question" in path.read_bytes()] == []


def test_a_version_that_is_too_old_is_refused_with_the_least_and_the_update(name, use, world):
    use(name, release="too-old", with_key=False)
    login = subscribe(name, world)
    facts = drivers.load(name).facts
    probe = drivers.load(name).probe(world.project)
    assert not probe.usable and facts.least_version in probe.cause and probe.fix == (facts.update or facts.install)
    with pytest.raises(SeatError) as failure:
        ask_once(seat(name, world))
    assert probe.cause in str(failure.value) and probe.fix in str(failure.value)
    assert world.standin.conversations == []
    assert login.refreshes == 0 or is_saved(name, world, login)
