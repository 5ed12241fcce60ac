"""What the drivers of claude and codex have in common, on the real programs."""

import asyncio
import os
import signal
from dataclasses import replace

import pytest

from agent_discussion import drivers
from agent_discussion.errors import SeatError

from ..conftest import until
from .seats import Stall, ask_once, processes, say, seat
from .standin import INPUT_TOKENS, OUTPUT_TOKENS, Failure, Text, calls_then
from .world import PUBLIC

pytestmark = [pytest.mark.parametrize("name", ["claude", "codex"]), pytest.mark.usefixtures("maker")]


def converse(name, world, steps):
    """Run `steps(driver)`, and return the last conversation that the model saw."""

    async def main():
        async with seat(name, world) as driver:
            await steps(driver)

    asyncio.run(main())
    return world.standin.conversations[-1].text


def test_a_kept_process_is_sent_only_what_is_new_and_billed_by_the_call(name, world):
    async def steps(driver):
        first, running = await say(driver, "first-prompt"), processes(world)
        second = await say(driver, "second-prompt", "the-followup")
        assert processes(world) & running
        assert (second.usage.input_tokens, second.usage.output_tokens) == (INPUT_TOKENS, OUTPUT_TOKENS)
        assert second.model == world.standin.conversations[-1].body["model"]
        assert second.usage.cost == (pytest.approx(first.usage.cost) if name == "claude" else None)

    seen = converse(name, world, steps)
    assert "first-prompt" in seen and "the-followup" in seen and "second-prompt" not in seen


def test_earlier_exchanges_are_forgotten_when_there_is_no_followup(name, world):
    async def steps(driver):
        await say(driver, "first-prompt", "unused-followup")
        assert (await say(driver, "second-prompt")).usage.input_tokens == INPUT_TOKENS

    seen = converse(name, world, steps)
    assert "second-prompt" in seen and "first-prompt" not in seen
    assert "unused-followup" not in "".join(world.standin.received)


def test_a_process_that_died_is_replaced_and_told_everything(name, world):
    async def steps(driver):
        await say(driver, "first-prompt")
        with Stall() as world.standin.script:
            turn = asyncio.create_task(say(driver, "second-prompt", "the-followup"))
            await asyncio.to_thread(world.standin.script.reached.wait)
            os.killpg(driver._child.process.pid, signal.SIGKILL)
            with pytest.raises(SeatError, match="ended without a reply") as failure:
                await turn
        assert failure.value.passing
        world.standin.script = lambda _: "Back."
        assert (await say(driver, "second-prompt", "the-followup")).text == "Back."

    seen = converse(name, world, steps)
    assert "second-prompt" in seen and "the-followup" not in seen


@pytest.mark.parametrize("at_once", [False, True])
def test_after_an_interruption_the_same_process_gives_the_new_answer(name, world, at_once):
    async def steps(driver):
        await say(driver, "first-prompt")
        with Stall() as stall:
            world.standin.script = lambda seen: "Noted." if "the-note" in seen.text else stall(seen)
            turn = asyncio.create_task(say(driver, "second-prompt", "the-followup"))
            await (asyncio.sleep(0) if at_once else asyncio.to_thread(stall.reached.wait))
            turn.cancel()
            await asyncio.wait([turn])
            assert (await say(driver, "third-prompt", "the-note")).text == "Noted."

    seen = converse(name, world, steps)
    assert "first-prompt" in seen and "third-prompt" not in seen


def test_an_interruption_during_start_up_does_not_break_the_seat(name, world):
    async def steps(driver):
        turn = asyncio.create_task(say(driver, "first-prompt"))
        await asyncio.sleep(0)
        turn.cancel()
        assert (await say(driver, "second-prompt", "the-followup")).text == "Hello."

    assert "second-prompt" in converse(name, world, steps)


def test_reading_is_shown_and_chatter_stays_out_of_the_reply(name, maker, world):
    calls = [maker.read(world.project / "notes.txt"), maker.search("workers", world.project)]
    world.standin.script = calls_then([replace(call, chatter="Let me look.") for call in calls], "Two workers.")
    read, shown = [], []
    reply = ask_once(seat(name, world, show_read=read.append), show=shown.append)
    assert reply.text == "".join(shown[-2:]) == "Two workers."
    assert read == ["notes.txt", "workers"]
    assert [PUBLIC in result for result in world.standin.conversations[-1].said("tool")] == [True, True]
    assert reply.usage.input_tokens == 3 * INPUT_TOKENS


@pytest.mark.parametrize(
    ("answer", "words", "passing"),
    [
        (Failure(429, "Slow down", "rate_limit_error"), "429", True),
        (Failure(503, "Overloaded", "overloaded_error"), "Overloaded", True),
        (Text("Half a reply", "cut"), "(?i)connect", True),
        (Failure(401, "That key is revoked", "authentication_error"), "That key is revoked", False),
        (Failure(404, "No such model", "model_not_found"), "model", False),
        (Text("Half a reply", "length"), "token", False),
    ],
    ids=["rate limit", "overload", "lost connection", "login", "model name", "token limit"],
)
def test_a_failure_gives_the_makers_words_and_the_seat_can_go_on(name, world, answer, words, passing):
    async def steps(driver):
        world.standin.script = lambda _: answer
        with pytest.raises(SeatError, match=words) as failure:
            await say(driver, "first-prompt")
        assert failure.value.passing == passing
        assert len(world.standin.conversations) <= 3 or not passing
        world.standin.script = lambda _: "Better."
        assert (await say(driver, "second-prompt")).text == "Better."

    converse(name, world, steps)


def test_a_server_that_is_down_is_a_passing_failure(name, world):
    world.standin.__exit__()
    with pytest.raises(SeatError) as failure:
        ask_once(seat(name, world))
    assert failure.value.passing


@pytest.mark.parametrize("model", ["some-model", "--dangerously-skip-permissions"])
def test_the_argument_is_only_ever_the_models_name(name, world, model):
    ask_once(seat(name, world, model))
    assert world.standin.conversations[-1].body["model"] == model


@pytest.mark.parametrize("web", [False, True])
def test_web_search_is_offered_only_when_asked_for(name, world, web):
    ask_once(seat(name, world, "some-model", web=web))
    assert any("web" in tool.lower() for tool in world.standin.conversations[-1].tools) == web


def test_the_probe_names_the_key_that_would_be_billed(name, world):
    probe = drivers.load(name).probe()
    assert probe.found and probe.logged_in and probe.version[0].isdigit()
    assert probe.billing.removeprefix("the key in ") in world.env
    assert world.standin.received == []


def test_tokens_that_were_read_from_the_cache_are_told_apart(name, world):
    world.standin.script = lambda _: Text("Hello.", cached_tokens=60)
    reply = ask_once(seat(name, world))
    assert (reply.usage.input_tokens, reply.usage.cache_read_tokens) == (INPUT_TOKENS, 60)


def test_an_effort_that_does_not_exist_is_refused_before_any_text_is_sent(name, world):
    with pytest.raises(SeatError, match=r"no effort called 'huge'.*one of: low, medium, high"):
        ask_once(seat(name, world, effort="huge"))
    assert world.standin.received == []


def test_a_gateway_is_named_with_the_model(name, world):
    shown = []
    ask_once(seat(name, world, "some-model", notice=shown.append))
    assert len(shown) == 1
    assert shown[0].startswith(f"{name} uses some-model, through the key in ") and shown[0].endswith(", at 127.0.0.1.")


def test_a_missing_program_is_reported_with_its_fix(name, world):
    os.environ["PATH"] = str(world.outside)
    probe = drivers.load(name).probe()
    assert not probe.found and "npm install" in probe.fix
    with pytest.raises(SeatError, match="could not be started"):
        ask_once(seat(name, world))
    until(lambda: not list((world.root / "tmp").iterdir()))
