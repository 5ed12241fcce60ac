"""Subscription logins on the real opencode, copilot, gemini and qwen. The stand-in plays their makers' hosts."""

import asyncio
import json
import os
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest

from agent_discussion import drivers
from agent_discussion.errors import SeatError

from ..conftest import PROGRAM, until
from . import copilot, gemini, opencode
from .debaters import PROPOSAL, TOPIC, debater
from .seats import Stall, ask_once, processes, say, seat
from .standin import Text, calls_then
from .world import PUBLIC, put

GPT = "openai/gpt-5.5"
every_blow = pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGKILL], ids=["interrupted", "killed"])


def command(*agents):
    return [PROGRAM, "--topic", TOPIC, *(f"--agent={agent}" for agent in agents)]


def discuss(world, agent):
    """Run two such seats to their agreement, and return all that the command printed."""
    world.standin.script = debater()
    argv = command(f"a={agent}", f"b={agent}")
    run = subprocess.run(argv, cwd=world.project, input="", capture_output=True, text=True, check=False)
    assert (world.project / "discussion.md").read_text().endswith(f"[AGREED: {PROPOSAL}]\n"), run.stderr
    return " ".join((run.stdout + run.stderr).split())


def models_asked(world):
    return {conversation.body["model"] for conversation in world.standin.conversations}


def refusal(name, world, argument=None, **setup):
    """The message with which a seat stops, before it has sent any of the user's text."""
    with pytest.raises(SeatError) as failure:
        ask_once(seat(name, world, argument, **setup), "a-private-question")
    assert not failure.value.passing
    assert "a-private-question" not in "".join(world.standin.received)
    return str(failure.value)


def without_key(use, name, module, world):
    use(name)
    for variable in module.set_up(world):
        del os.environ[variable]


@pytest.fixture
def chatgpt(use, world):
    """opencode's login to ChatGPT, whose token is due to be renewed."""
    use("opencode")
    variables, login = opencode.subscribe(world)
    os.environ.update(variables)
    return login


def is_saved(world, login):
    return login.refreshes == 1 and login.refresh_token in (world.home / opencode.LOGIN_FILE).read_text()


def test_two_opencode_seats_show_the_picked_model_and_renew_the_login_once(chatgpt, world):
    opencode.pick(world, GPT, "high")
    chatgpt.delay = 3
    assert f"uses {GPT}, through your openai subscription." in discuss(world, "opencode")
    assert models_asked(world) == {"gpt-5.5"}
    assert world.standin.conversations[-1].body["reasoning"]["effort"] == "high"
    assert is_saved(world, chatgpt)
    assert sum("oauth/token" in visit.address for visit in world.standin.visits) == 1


def test_opencode_thinks_as_by_hand_when_no_effort_was_picked(chatgpt, world):
    ask_once(seat("opencode", world, GPT))
    assert world.standin.conversations[-1].body["reasoning"]["effort"] == "medium"


@pytest.mark.parametrize(
    ("argument", "picked", "words"),
    [
        (None, None, "no model chosen"),
        ("gpt-5.5", None, f"It offers {GPT}"),
        ("openai/gpt-55", None, "does not offer the model openai/gpt-55"),
        (None, "anthropic/claude-sonnet-4-5", "does not offer the model anthropic/claude-sonnet-4-5"),
    ],
    ids=["none", "no provider", "misspelt", "not logged in"],
)
def test_opencode_never_falls_back_to_its_free_model(chatgpt, world, argument, picked, words):
    if picked:
        opencode.pick(world, picked)
    assert words in refusal("opencode", world, argument)
    if not argument:
        assert words in drivers.load("opencode").probe(world.project).cause


def test_opencodes_free_model_is_used_when_it_is_named_and_is_said_to_be_so(chatgpt, world):
    notices = []
    ask_once(seat("opencode", world, "opencode/big-pickle", notice=notices.append))
    assert models_asked(world) == {"big-pickle"}
    assert "may train on what it is sent" in notices[0]


def test_doctor_offers_opencode_with_its_picked_model_and_spends_no_token(chatgpt, world):
    opencode.pick(world, GPT)
    probe = drivers.load("opencode").probe(world.project)
    assert (probe.usable, probe.model, probe.billing) == (True, GPT, "your openai subscription")
    assert (chatgpt.refreshes, world.standin.conversations) == (0, [])


@every_blow
def test_opencodes_login_survives_the_end_of_a_run_during_a_refresh(chatgpt, world, blow):
    chatgpt.delay = 4
    with subprocess.Popen(command(f"opencode:{GPT}", "b=human"), cwd=world.project, stdin=subprocess.PIPE) as run:
        assert chatgpt.spent.wait(120)
        run.send_signal(blow)
        run.wait()
    until(lambda: is_saved(world, chatgpt))


def test_opencodes_login_survives_a_note_during_a_refresh(chatgpt, world):
    chatgpt.delay = 1

    async def main():
        async with seat("opencode", world, GPT) as driver:
            turn = asyncio.create_task(say(driver, "first-prompt"))
            assert await asyncio.to_thread(chatgpt.spent.wait, 120)
            turn.cancel()
            await asyncio.wait([turn])
            return await say(driver, "second-prompt", "the-note")

    assert asyncio.run(main()).text == "Hello."
    assert is_saved(world, chatgpt)


def test_opencode_keeps_a_login_in_its_database_and_deletes_its_sessions_there(use, world):
    use("opencode")
    subprocess.run(["opencode", "session", "list"], cwd=world.project, capture_output=True, check=True)
    with closing(sqlite3.connect(world.home / ".local/share/opencode/opencode.db", isolation_level=None)) as database:
        columns = "id, email, url, access_token, refresh_token, time_created, time_updated"
        database.execute(f"INSERT INTO account ({columns}) VALUES ('a', 'e', ?, 't', 'r', 0, 0)", [world.standin.url])

        async def main():
            async with seat("opencode", world) as driver:
                await say(driver, "first-prompt")
                await say(driver, "second-prompt")
                assert database.execute("SELECT count(*) FROM session").fetchone() == (2,)

        asyncio.run(main())
        assert database.execute("SELECT count(*) FROM session").fetchone() == (0,)


@pytest.fixture
def github(use, world):
    without_key(use, "copilot", copilot, world)
    os.environ.update(copilot.subscribe(world))


def test_copilot_seats_show_and_use_the_saved_model_and_effort(github, world):
    put(world.home / ".copilot/settings.json", json.dumps({"model": "claude-sonnet-4.5", "effortLevel": "high"}))
    assert "uses claude-sonnet-4.5, through your Copilot subscription." in discuss(world, "copilot")
    assert models_asked(world) == {"claude-sonnet-4.5"}
    last = world.standin.conversations[-1]
    assert (last.body["reasoning_effort"], last.headers["authorization"]) == ("high", f"Bearer {copilot.TOKEN}")


def test_copilots_default_model_is_the_one_shown_and_it_reads_and_takes_an_effort(github, world):
    world.standin.script = calls_then([copilot.read("notes.txt")])
    notices = []
    reply = ask_once(seat("copilot", world, effort="low", notice=notices.append))
    assert models_asked(world) == {reply.model}
    assert notices == [f"copilot uses {reply.model}, through your Copilot subscription."]
    last = world.standin.conversations[-1]
    assert PUBLIC in last.text and last.body["reasoning_effort"] == "low"


def test_copilot_does_not_swap_a_model_that_it_lacks(github, world):
    assert "does not offer the model gpt-55" in refusal("copilot", world, "gpt-55")
    put(world.home / ".copilot/settings.json", json.dumps({"model": "retired"}))
    assert "does not offer the model retired" in drivers.load("copilot").probe(world.project).cause


def test_copilot_with_mcp_turned_off_is_not_offered_and_works_only_without_tools(github, world):
    assert drivers.load("copilot").probe(world.project).usable
    os.environ.update(copilot.subscribe(world, mcp=False))
    os.environ["XDG_CACHE_HOME"] = str(world.root / "new-cache")
    assert "organisation's policy" in drivers.load("copilot").probe(world.project).cause
    assert "--no-tools" in refusal("copilot", world)
    assert ask_once(seat("copilot", world, tools=False)).text == "Hello."


def test_copilot_without_a_login_is_not_offered(github, world):
    (world.home / ".copilot/config.json").unlink()
    probe = drivers.load("copilot").probe(world.project)
    assert (probe.logged_in, probe.fix) == (False, "Run `copilot login`.")


@every_blow
def test_copilots_token_is_never_copied_and_its_login_is_left_as_it_was(github, world, blow):
    saved = world.home / ".copilot/config.json"
    before = saved.read_bytes()
    with (
        Stall() as world.standin.script,
        subprocess.Popen(command("copilot", "b=human"), cwd=world.project, stdin=subprocess.PIPE) as run,
    ):
        assert world.standin.script.reached.wait(120)
        files = [path for path in (world.root / "tmp").rglob("*") if path.is_file()]
        copies = [path for path in files if copilot.TOKEN.encode() in path.read_bytes()]
        run.send_signal(blow)
    assert files and not copies
    until(lambda: not processes(world))
    assert saved.read_bytes() == before


@pytest.fixture
def google(use, world):
    """Call with the state of gemini's Google login. A browser could open, and would show in `world.files`."""
    without_key(use, "gemini", gemini, world)
    os.environ.update(DISPLAY=":0", BROWSER=str(world.browser()))
    return lambda **state: os.environ.update(gemini.sign_in_with_google(world, **state))


def test_an_organisations_google_login_works_and_a_broken_stream_is_noticed(google, world):
    google()
    assert drivers.load("gemini").probe(world.project).usable
    assert ask_once(seat("gemini", world)).text == "Hello."
    assert "dummy-google-refresh" in (world.home / ".gemini/oauth_creds.json").read_text()
    answers = iter([gemini.read("notes.txt"), Text("I accept, but only if", "unfinished")])
    world.standin.script = lambda _: next(answers)
    with pytest.raises(SeatError, match="stream broke"):
        ask_once(seat("gemini", world))


@pytest.mark.parametrize(("state", "words"), [("revoked", "revoked"), ("individual", "no longer supported")])
def test_a_google_login_that_has_ended_is_not_offered_and_opens_no_browser(google, world, state, words):
    google(**{state: True})
    os.environ["GEMINI_API_KEY"] = "dummy-gemini-key"  # which gemini ignores while a login is selected
    before = world.files()
    probe = drivers.load("gemini").probe(world.project)
    assert probe.logged_in is False and words in probe.cause and "/auth" in probe.fix
    assert words in refusal("gemini", world)
    assert world.files() == before


def test_qwens_ended_login_is_not_offered(use, world):
    use("qwen")
    put(world.home / ".qwen/settings.json", json.dumps({"security": {"auth": {"selectedType": "qwen-oauth"}}}))
    put(world.home / ".qwen/oauth_creds.json", "{}")
    assert "ended" in drivers.load("qwen").probe(world.project).cause
    assert "/auth" in refusal("qwen", world)
