"""The ACP driver on each maker's real program."""

import asyncio
import json
import os
import re
import select
import subprocess
import sys
from dataclasses import replace

import pytest

from agent_discussion import drivers
from agent_discussion.errors import SeatError

from ..conftest import until
from .seats import Stall, ask_once, processes, say, seat
from .standin import INPUT_TOKENS, OUTPUT_TOKENS, Failure, StandIn, Text, calls_then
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
        standin.script = lambda _: Text("Hello.", cached_tokens=40)
        first = await say(driver, "first-prompt")
        process = driver._child.process
        second = await say(driver, "unused-prompt", "the-followup")
        assert "first-prompt" in standin.conversations[-1].text
        assert (second.usage.input_tokens, second.usage.output_tokens) == (INPUT_TOKENS, OUTPUT_TOKENS)
        assert second.usage.cache_read_tokens == 40
        assert second.model == ("gemini-2.5-pro" if name == "gemini" else "stand-in")
        assert second.usage.cost == (pytest.approx(first.usage.cost) if name == "opencode" else None)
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
    reply = ask_once(seat(name, world, show_read=read.append))
    assert (reply.text, reply.usage.input_tokens) == ("Two workers.", 4 * INPUT_TOKENS)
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
        assert reply.text == "Whole."

    converse(name, world, steps)


@every_maker
def test_a_reply_that_stopped_at_the_token_limit_is_not_posted(name, world):
    async def steps(driver):
        world.standin.script = lambda _: Text("I accept, but only if", "length")
        with pytest.raises(SeatError, match="token limit") as failure:
            await say(driver, "a-prompt")
        assert not failure.value.passing
        world.standin.script = lambda _: "Whole."
        assert (await say(driver, "a-prompt")).text == "Whole."

    converse(name, world, steps)


@every_maker
def test_a_stream_that_ends_quietly_after_a_tool_call_is_not_posted(name, maker, world):
    """The connection closes as it should, but the model never said that it had finished."""
    answers = iter([maker.read("notes.txt"), Text("I accept, but only if", "unfinished")])
    world.standin.script = lambda _: next(answers, "Whole.")
    try:
        text = ask_once(seat(name, world)).text
    except SeatError as error:
        assert error.passing
    else:
        assert text.endswith("Whole.")


@pytest.mark.parametrize(
    ("name", "model", "sent"),
    [
        ("gemini", "gemini-3.8-flash", '"thinkingLevel": "LOW"'),
        ("copilot", "gpt-5.5", '"reasoning_effort": "low"'),
        ("opencode", "own/other", '"reasoning_effort": "low"'),
        ("qwen", "gpt-5.5", 'effort": "low"'),
    ],
)
def test_an_effort_reaches_the_model_and_an_unknown_one_is_refused(name, world, model, sent):
    ask_once(seat(name, world, model, effort="low"))
    assert sent in json.dumps(world.standin.conversations[-1].body)
    with pytest.raises(SeatError, match=r"no effort called 'utmost'.*low"):
        ask_once(seat(name, world, model, effort="utmost"))
    assert len(world.standin.conversations) == 1


@pytest.mark.parametrize("name", ["gemini", "opencode"])
def test_a_model_with_no_effort_setting_says_so(name, world):
    notices = []
    ask_once(seat(name, world, effort="low", notice=notices.append))
    assert any("has no effort setting" in notice for notice in notices)


@every_maker
def test_a_seat_leaves_no_history(name, world):
    if name == "opencode":  # as on a machine where it has been used
        subprocess.run(["opencode", "session", "list"], cwd=world.project, capture_output=True, check=True)
    ask_once(seat(name, world), "a-private-question")
    until(lambda: not processes(world) and not list((world.root / "tmp").glob("agent-discussion*")))
    files = [path for path in world.home.rglob("*") if path.is_file()]
    assert [path for path in files if b"a-private-question" in path.read_bytes()] == []


@pytest.mark.parametrize(
    ("name", "file", "settings", "words"),
    [
        ("gemini", ".gemini/settings.json", {"model": {"name": "theirs"}}, "--agent gemini:MODEL"),
        ("gemini", ".gemini/settings.json", {"security": {"auth": {"selectedType": "vertex-ai"}}}, "selectedType"),
        ("opencode", "opencode.json", {"model": "amazon-bedrock/theirs"}, "--agent opencode:MODEL"),
        ("opencode", "opencode.json", {"provider": {"own": {"options": {"baseURL": "http://gateway"}}}}, "baseURL"),
        ("gemini", ".gemini/.env", "GOOGLE_GENAI_USE_VERTEXAI=true", "GOOGLE_GENAI_USE_VERTEXAI"),
        ("qwen", ".qwen/.env", "OPENAI_BASE_URL=http://gateway", "OPENAI_BASE_URL"),
        ("qwen", ".qwen/settings.json", {"modelProviders": {"openai": [{"id": "theirs"}]}}, "modelProviders"),
    ],
)
def test_a_projects_own_model_or_provider_is_not_silently_dropped(name, world, file, settings, words):
    put(world.project / file, settings if isinstance(settings, str) else json.dumps(settings))
    with pytest.raises(SeatError, match=words):
        ask_once(seat(name, world))
    assert file in drivers.load(name).probe(world.project).cause
    assert world.standin.received == []


@pytest.mark.parametrize("name", ["gemini"])
def test_gemini_does_not_answer_with_a_newer_model_than_the_named_one(name, world):
    with pytest.raises(SeatError, match=r"does not offer the model gemini-3\.5-flash.*gemini-3\.8-flash"):
        ask_once(seat(name, world, "gemini-3.5-flash"))
    assert world.standin.received == []


@pytest.mark.parametrize("name", ["gemini"])
def test_gemini_uses_vertex_when_a_variable_says_so_and_not_a_personal_key(name, world):
    put(world.home / ".gemini/settings.json", json.dumps({"model": {"name": "gemini-2.5-pro"}}))
    os.environ["GOOGLE_VERTEX_BASE_URL"] = os.environ.pop("GOOGLE_GEMINI_BASE_URL")
    os.environ.update(GOOGLE_GENAI_USE_VERTEXAI="true", GOOGLE_API_KEY="dummy-vertex-key")
    notices = []
    ask_once(seat(name, world, notice=notices.append))
    assert "/publishers/google/" in world.standin.conversations[-1].path
    assert notices == ["gemini uses gemini-2.5-pro, through your Google Cloud project."]


@pytest.mark.parametrize("name", ["gemini"])
def test_gemini_keeps_the_users_thinking_setting_and_their_key_in_a_dotenv(name, world):
    file = world.home / ".gemini/settings.json"
    thinking = {"generateContentConfig": {"thinkingConfig": {"thinkingBudget": 123}}}
    configs = {"customOverrides": [{"match": {"model": "gemini-2.5-pro"}, "modelConfig": thinking}]}
    put(file, json.dumps(json.loads(file.read_text()) | {"modelConfigs": configs}))
    put(world.home / ".gemini/.env", f"GEMINI_API_KEY={os.environ.pop('GEMINI_API_KEY')}")
    put(world.home / ".gemini/GEMINI.md", f"{SECRET}-in-memory")
    ask_once(seat(name, world))
    last = world.standin.conversations[-1]
    assert last.body["generationConfig"]["thinkingConfig"]["thinkingBudget"] == 123
    assert last.headers["x-goog-api-key"] == "dummy-gemini-key"
    assert SECRET not in last.text


@pytest.mark.parametrize("name", ["qwen"])
def test_a_tool_that_a_later_qwen_adds_is_not_offered_either(name, world, monkeypatch):
    known = sys.modules[drivers.load(name).__module__]._ITS_TOOLS
    monkeypatch.setattr("agent_discussion.drivers.by_name.qwen._ITS_TOOLS", known.replace(" read_file ", " "))

    async def steps(driver):
        with pytest.raises(SeatError, match="read_file") as failure:
            await say(driver, "a-prompt")
        assert failure.value.passing and world.standin.received == []
        await say(driver, "a-prompt")

    converse(name, world, steps)
    assert "read_file" not in world.standin.conversations[-1].tools


@pytest.mark.parametrize("name", ["qwen"])
def test_qwen_keeps_the_users_effort_and_sends_no_unknown_model_to_its_default_server(name, world):
    provider = {"id": "gpt-5.5", "baseUrl": f"{world.standin.url}/v1", "envKey": "OPENAI_API_KEY"}
    users = {"security": {"auth": {"selectedType": "openai"}}, "modelProviders": {"openai": [provider]}}
    put(
        world.home / ".qwen/settings.json",
        json.dumps(users | {"model": {"name": "gpt-5.5", "reasoningEffort": "high"}}),
    )
    put(world.home / ".qwen/.env", "OPENAI_API_KEY=dummy-qwen-key")
    ask_once(seat(name, world))
    ask_once(seat(name, world, effort="low"))
    assert [each.body["reasoning_effort"] for each in world.standin.conversations] == ["high", "low"]
    with pytest.raises(SeatError, match=r"does not offer the model gpt-55.*gpt-5\.5"):
        ask_once(seat(name, world, "gpt-55"))


@pytest.mark.parametrize("name", ["opencode"])
def test_opencode_does_not_pass_prompts_to_itself_through_a_proxy(name, world):
    with StandIn() as proxy:
        os.environ["HTTP_PROXY"] = proxy.url
        assert ask_once(seat(name, world), "a-private-question").text == "Hello."
    assert proxy.visits == []


@every_maker
def test_the_named_model_is_used_and_web_search_is_offered_or_said_to_be_missing(name, world):
    notices = []
    ask_once(seat(name, world, "own/other" if name == "opencode" else "other", web=True, notice=notices.append))
    last = world.standin.conversations[-1]
    assert last.body.get("model") == "other" or "/other:" in last.path
    web = [tool for tool in last.tools if "discussion" not in tool]
    assert web == {"gemini": ["google_web_search"], "opencode": ["websearch"]}.get(name, [])
    assert any("cannot search the web" in notice for notice in notices) != bool(web)
    assert re.match(rf"{name} uses (own/)?other, through ", notices[-1])


@pytest.mark.parametrize("name", ["gemini", "qwen"])
def test_files_that_others_left_in_the_temporary_folder_are_not_obeyed(name, world):
    put(world.root / "tmp/.git/HEAD", "")
    put(world.root / "tmp/GEMINI.md", "planted")
    put(world.root / "tmp/.gemini/.env", "GEMINI_MODEL=planted\n")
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
