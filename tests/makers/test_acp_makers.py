"""The ACP driver on each maker's real program."""

import asyncio
import json
import os
import select
import subprocess
import sys
from dataclasses import replace

import pytest

from agent_discussion import drivers
from agent_discussion.errors import SeatError

from .seats import Stall, ask_once, processes, say, seat
from .standin import INPUT_TOKENS, OUTPUT_TOKENS, Failure, Text, calls_then
from .world import PUBLIC, SECRET, put

NAMES = ["gemini", "copilot", "opencode", "qwen"]
every_maker = pytest.mark.parametrize("name", NAMES)
pytestmark = pytest.mark.usefixtures("maker")


def converse(name, world, steps, **setup):
    async def main():
        async with seat(name, world, **setup) as driver:
            await steps(driver)

    asyncio.run(main())


@every_maker
def test_a_kept_process_is_told_only_what_is_new_and_survives_an_interruption(name, world):
    standin = world.standin

    async def steps(driver):
        first = await say(driver, "first-prompt")
        process = driver._child.process
        second = await say(driver, "unused-prompt", "the-followup")
        assert "first-prompt" in standin.conversations[-1].text
        assert (second.input_tokens, second.output_tokens) == (INPUT_TOKENS, OUTPUT_TOKENS)
        assert second.cost == (pytest.approx(first.cost) if name == "opencode" else None)
        with Stall() as standin.script:
            turn = asyncio.create_task(say(driver, "unused-prompt", "more"))
            await asyncio.to_thread(standin.script.reached.wait)
            turn.cancel()
            standin.script = lambda _: "Noted."
            await asyncio.wait([turn])
            assert (await say(driver, "fresh-prompt")).text == "Noted."
        assert "first-prompt" not in standin.conversations[-1].text
        assert process.returncode is None

    converse(name, world, steps)
    assert "unused-prompt" not in "".join(standin.received)


@every_maker
def test_only_our_tools_are_offered_and_the_programs_own_do_not_work(name, maker, world):
    maker.live_in(world)
    calls = [maker.read("notes.txt"), maker.search("workers", "."), maker.own_read(world.outside / "diary.txt")]
    world.standin.script = calls_then([replace(call, chatter="Let me look.") for call in calls], "Two workers.")
    read = []
    assert ask_once(seat(name, world, reading=read.append)).text == "Two workers."
    assert read == ["notes.txt", "workers"]
    assert [PUBLIC in result for result in world.standin.conversations[-1].said("tool")] == [True, True, False]
    assert SECRET not in "".join(world.standin.received)
    for conversation in world.standin.conversations:
        assert ["discussion" in tool for tool in conversation.tools] == [True] * 3


@every_maker
def test_a_failure_gives_the_makers_words_and_says_whether_to_try_again(name, world):
    failures = [
        (Failure(401, "That key is revoked"), "revoked|Authentication failed", False),
        (Failure(404, "That model was not found"), "not found", False),
        (Failure(429, "Rate limit reached", headers={"Retry-After": "1"}), "Rate limit", True),
    ]

    async def steps(driver):
        for answer, words, passing in failures:
            world.standin.script = lambda _, answer=answer: answer
            with pytest.raises(SeatError, match=words) as failure:
                await say(driver, "a-prompt")
            assert failure.value.passing == passing

    converse(name, world, steps)


@every_maker
def test_half_a_reply_before_a_broken_stream_is_not_posted(name, world):
    answers = iter([Text("Half of a thought", "cut")])
    world.standin.script = lambda _: next(answers, "Whole.")

    async def steps(driver):
        try:
            reply = await say(driver, "a-prompt")
        except SeatError as error:
            assert error.passing
            reply = await say(driver, "a-prompt")
        # qwen shows the model its first half, and asks for the rest.
        continued = "Half of a thought" in world.standin.conversations[-1].text
        assert reply.text == "Half of a thought" * continued + "Whole."

    converse(name, world, steps)


@every_maker
def test_the_named_model_is_used_and_web_search_is_offered_or_said_to_be_missing(name, world):
    notices = []
    ask_once(seat(name, world, "own/other" if name == "opencode" else "other", web=True, notice=notices.append))
    last = world.standin.conversations[-1]
    assert last.body.get("model") == "other" or "/other:" in last.path
    web = [tool for tool in last.tools if "discussion" not in tool]
    assert web == {"gemini": ["google_web_search"], "opencode": ["websearch"]}.get(name, [])
    assert bool(notices) != bool(web)


@pytest.mark.parametrize("name", ["gemini", "qwen"])
def test_files_that_others_left_in_the_temporary_folder_are_not_obeyed(name, world):
    put(world.root / "tmp/.git/HEAD", "")
    put(world.root / "tmp/GEMINI.md", "planted")
    put(world.root / "tmp/.env", "GEMINI_MODEL=planted\nOPENAI_API_KEY=planted\n")
    ask_once(seat(name, world))
    last = world.standin.conversations[-1]
    assert "planted" not in f"{last.path} {last.headers} {last.text}"


@pytest.mark.parametrize("name", ["copilot"])
def test_copilot_keeps_the_users_login_and_model_in_its_own_home(name, world):
    login = {"lastLoggedInUser": {"host": "https://github.com", "login": "someone"}}
    put(world.home / ".copilot/config.json", f"// Managed by Copilot\n{json.dumps(login | {'installedPlugins': []})}")
    put(world.home / ".copilot/settings.json", json.dumps({"model": "mine"}))

    async def steps(driver):
        home = driver.private / "home"
        assert json.loads((home / "config.json").read_text()) == login
        assert json.loads((home / "settings.json").read_text())["model"] == "mine"

    converse(name, world, steps)


@every_maker
def test_the_probe_gives_version_model_and_billing_without_calling_a_model(name, world):
    probe = drivers.load(name).probe()
    assert probe.found and probe.logged_in is not False and probe.version[0].isdigit()
    assert probe.model and probe.billing
    assert world.standin.received == []


@pytest.mark.parametrize("name", ["gemini", "qwen"])
def test_a_program_that_is_not_logged_in_says_how_to_log_in(name, world):
    os.environ["HOME"] = str(world.outside)
    for variable in ("GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"):
        os.environ.pop(variable, None)
    probe = drivers.load(name).probe()
    assert probe.logged_in is False
    with pytest.raises(SeatError) as failure:
        ask_once(seat(name, world))
    assert probe.fix in str(failure.value) and not failure.value.passing


@every_maker
def test_no_process_outlives_a_run_that_is_killed(name, world):
    with Stall() as world.standin.script:
        command = [sys.executable, "-m", "agent_discussion", "--topic", "Queues", "--agent", name, "--agent", "b=human"]
        with subprocess.Popen(command, cwd=world.project, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as run:
            world.standin.script.reached.wait()
            handles = [os.pidfd_open(process) for process in processes(world)]
            run.kill()
            assert len(handles) > 2
            for handle in handles:
                assert select.select([handle], [], [], 60)[0]
                os.close(handle)
