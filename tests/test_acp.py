"""`acp:COMMAND`, with a scripted agent."""

import asyncio
import json
import os
import sys
from pathlib import Path

import pytest

from agent_discussion import drivers, shell
from agent_discussion.drivers.base import Request, Setup
from agent_discussion.drivers.process import settings
from agent_discussion.errors import InputError, SeatError
from agent_discussion.project.gate import Gate

from .makers.seats import ask_once, say

AGENT = shell.join([sys.executable, str(Path(__file__).with_name("acp_agent.py"))])


@pytest.fixture
def project(tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    for path in (project / "notes.txt", project / ".env", tmp_path / "diary.txt"):
        path.write_text(f"This is {path.name}")
    (project / "link.txt").symlink_to(".env")
    return project


def step(step, /, **arguments):
    return [step, arguments]


def script(*steps):
    return json.dumps(steps)


def agent(project, command=AGENT, **setup):
    return drivers.load("acp")(Setup("acp", command, project, **setup))


def converse(project, steps):
    async def main():
        async with agent(project) as driver:
            await steps(driver)

    asyncio.run(main())


async def describe(driver, followup=True):
    asked = script(step("describe"))
    return json.loads((await say(driver, f"whole\n{asked}", f"new\n{asked}" if followup else None)).text)


def permission(project, call, **setup):
    answer = json.loads(ask_once(agent(project, **setup), script(step("ask", **call))).text)
    return answer["result"]["outcome"].get("optionId")


@pytest.mark.parametrize("kind", ["read", "search", "fetch", "edit", "execute", None])
@pytest.mark.parametrize("path", ["notes.txt", ".env", "."])
def test_an_agents_own_tools_are_refused_as_they_would_pass_by_the_masks(project, kind, path):
    call = {"kind": kind, "locations": [{"path": str(project / path)}]}
    assert permission(project, call) == "reject_once"


def test_a_command_cannot_pass_for_one_of_our_tools(project):
    assert permission(project, {"kind": "other", "title": "mcp__discussion__read_file"}) == "allow_once"
    assert permission(project, {"kind": "execute", "title": "mcp__discussion__read_file"}) == "reject_once"


@pytest.mark.skipif(sys.platform != "linux", reason="--run works only on Linux")
def test_an_unknown_agents_shell_cannot_pass_for_our_run_command(project):
    call = {"kind": "execute", "title": "mcp__discussion__run_command"}
    assert permission(project, call, narrowed_gate=Gate(project, may_run=True)) == "reject_once"


def test_a_request_that_makes_no_sense_is_not_permitted(project):
    assert permission(project, {"kind": "read", "title": 7}) is None


def test_without_tools_nothing_is_permitted_or_offered(project):
    call = {"kind": "other", "title": "mcp__discussion__read_file"}
    assert permission(project, call, tools=False) == "reject_once"
    assert json.loads(ask_once(agent(project, tools=False), script(step("describe"))).text)["mcpServers"] == []


@pytest.mark.parametrize("method", ["fs/write_text_file", "terminal/create"])
def test_we_do_not_write_or_run_things_for_an_agent(project, method):
    reply = ask_once(agent(project), script(step("request", method=method, path=str(project / "new"), content="")))
    assert "error" in json.loads(reply.text)
    assert not (project / "new").exists()


def test_an_agent_reads_the_project_through_our_tools_and_the_user_sees_it(project):
    read, notices = [], []
    steps = [step("use", name="read_file", arguments={"path": path}) for path in ("notes.txt", ".env")]
    reply = ask_once(agent(project, show_read=read.append, notice=notices.append), script(*steps))
    assert "This is notes.txt" in reply.text and "This is .env" not in reply.text
    assert read == ["notes.txt"]
    assert "cannot stop" in notices[0]


def test_an_agent_that_acts_without_asking_is_stopped(project):
    acted = step("update", sessionUpdate="tool_call", toolCallId="1", kind="edit", title="Edit a", status="completed")
    with pytest.raises(SeatError, match=r"without asking \(Edit a\)") as failure:
        ask_once(agent(project), script(acted, step("think", obedient=False)))
    assert not failure.value.passing


def finished_call(**call):
    return step("update", sessionUpdate="tool_call", toolCallId="1", title="Look", status="completed", **call)


@pytest.mark.parametrize("place", ["{project}/notes.txt", "{project}/../diary.txt", "../gate.json"])
def test_an_agent_that_reads_past_the_gate_is_stopped(project, place):
    looked = finished_call(kind="read", locations=[{"path": place.format(project=project)}])
    with pytest.raises(SeatError, match="read files with a tool of its own"):
        ask_once(agent(project), script(looked, step("say", text="I saw it.")))


def test_an_agent_may_look_at_its_own_empty_folder(project):
    looked = finished_call(kind="search", locations=[{"path": "."}])
    assert ask_once(agent(project), script(looked, step("say", text="Nothing."))).text == "Nothing."


def test_an_agent_uses_the_web_only_with_the_users_leave(project):
    asked = script(finished_call(kind="fetch"), step("say", text="Found."))
    assert ask_once(agent(project, web=True), asked).text == "Found."
    with pytest.raises(SeatError, match="used the web"):
        ask_once(agent(project), asked)


def test_a_key_in_an_ordinary_file_is_masked_for_an_agent(project):
    token = "ghp_" + "a1B2" * 9
    (project / "deploy.sh").write_text(f"login --with {token}")
    reply = ask_once(agent(project), script(step("use", name="read_file", arguments={"path": "deploy.sh"})))
    assert "login --with" in reply.text and token not in reply.text


def test_an_agents_model_is_shown_and_its_effort_is_set(project):
    notices = []
    reply = ask_once(agent(project, effort="high", notice=notices.append), script(step("describe")))
    assert json.loads(reply.text)["selected"] == {"model": "small", "thinking": "high"}
    assert reply.model == "small"
    assert "acp uses small, through its own login." in notices


def test_an_effort_that_the_agent_lacks_is_refused_with_those_that_it_has(project):
    with pytest.raises(SeatError, match=r"no effort called 'utmost'.*low, high"):
        ask_once(agent(project, effort="utmost"))


@pytest.fixture
def agy(tmp_path, monkeypatch):
    """Call with a version, to put the scripted agent on the PATH in place of Antigravity."""

    def install(version):
        program = tmp_path / "bin/agy"
        program.parent.mkdir()
        program.write_text(f'#!/bin/sh\n[ "$1" = --version ] && echo {version} && exit\nexec {AGENT} "$@"\n')
        program.chmod(0o755)
        monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
        monkeypatch.setenv("AGENT_VERSION", version)
        return drivers.load("antigravity")

    if sys.platform == "win32":
        pytest.skip("the stand-in for agy is a shell script")
    return install


def test_antigravity_is_started_with_its_safety_flags_and_the_named_model(project, agy):
    seen = json.loads(ask_once(agy("1.5.9")(Setup("antigravity", "large", project)), script(step("describe"))).text)
    assert {"--sandbox", "--include-default-customizations=false"} <= set(seen["argv"])
    assert (seen["selected"]["model"], seen["mcpServers"]) == ("large", [])


@pytest.mark.parametrize(("model", "words"), [("huge", "does not offer the model huge"), ("retired", "chose small")])
def test_a_model_that_is_not_confirmed_stops_the_seat(project, agy, model, words):
    with pytest.raises(SeatError, match=words) as failure:
        ask_once(agy("1.5.9")(Setup("antigravity", model, project)), script(step("say", text="Sent.")))
    assert not failure.value.passing


def test_a_version_that_is_too_old_is_neither_offered_nor_used(project, agy):
    driver = agy("1.4.0")
    assert "1.5.1 or later" in driver.probe(project).cause
    with pytest.raises(SeatError, match=r"1\.5\.1 or later.*agy update"):
        ask_once(driver(Setup("antigravity", None, project)), script(step("say", text="Sent.")))


def test_an_agent_that_waits_in_silence_is_given_up(project, monkeypatch):
    monkeypatch.setattr("agent_discussion.drivers.acp.driver._SECONDS_TO_START", 0.5)
    with pytest.raises(SeatError, match="waiting for you to log in"):
        ask_once(agent(project, shell.join([sys.executable, "-c", "import sys; sys.stdin.read()"])))


@pytest.mark.parametrize(("tokens_in", "tokens_out"), [(100, 23), (7, 3)], ids=["as parts", "apart"])
def test_cached_and_thinking_tokens_are_counted_once(project, tokens_in, tokens_out):
    usage = {"inputTokens": tokens_in, "outputTokens": tokens_out, "totalTokens": 123}
    usage |= {"cachedReadTokens": 90, "cachedWriteTokens": 3, "thoughtTokens": 20}
    end = step("end", result={"stopReason": "end_turn", "usage": usage})
    reply = ask_once(agent(project), script(step("say", text="Yes."), end))
    assert (reply.usage.input_tokens, reply.usage.cache_read_tokens, reply.usage.cache_write_tokens) == (100, 90, 3)
    assert reply.usage.output_tokens == 23


def test_chatter_and_thoughts_stay_out_of_the_reply(project):
    reply = ask_once(
        agent(project),
        script(
            step("say", text="Let me look."),
            step("update", sessionUpdate="tool_call", toolCallId="1", title="Look"),
            step("say", text="Two "),
            step("update", sessionUpdate="agent_thought_chunk", content={"type": "text", "text": "Hmm."}),
            step("update", sessionUpdate="something_new"),
            step("update", sessionUpdate="tool_call_update", toolCallId="1", status="completed"),
            step("say", text="workers."),
        ),
    )
    assert reply.text == "Two workers."


def test_a_session_is_told_only_what_is_new_until_there_is_no_followup(project):
    async def steps(driver):
        first, second, third = await describe(driver), await describe(driver), await describe(driver, followup=False)
        assert [prompt.splitlines()[-2] for prompt in second["prompts"]] == ["whole", "new"]
        assert third["prompts"] == first["prompts"]
        assert first["pid"] == third["pid"]
        assert os.listdir(first["cwd"]) == []

    converse(project, steps)


def test_each_reply_is_billed_for_itself(project):
    async def steps(driver):
        for total, cost in ((0.25, 0.25), (1.0, 0.75)):
            usage = step("update", sessionUpdate="usage_update", cost={"amount": total, "currency": "USD"})
            end = step("end", result={"stopReason": "end_turn", "usage": {"inputTokens": 7, "outputTokens": 3}})
            asked = script(step("say", text="Yes."), usage, end)
            reply = await say(driver, asked, asked)
            assert (reply.usage.input_tokens, reply.usage.output_tokens, reply.usage.cost) == (7, 3, cost)

    converse(project, steps)


def test_an_agent_that_died_is_replaced_and_told_everything(project):
    async def steps(driver):
        before = await describe(driver)
        with pytest.raises(SeatError, match="Out of memory") as failure:
            await say(driver, "", script(step("die")))
        assert failure.value.passing
        after = await describe(driver)
        assert after["pid"] != before["pid"] and after["prompts"] == before["prompts"]

    converse(project, steps)


def test_an_agent_that_was_replaced_for_a_read_back_is_told_everything_afterwards(project):
    async def steps(driver):
        asked = script(step("describe"))
        await driver.reply(Request("seat", "round", 1, Path(), lambda: asked, asked, is_read_back=True), print)
        assert ["whole" in prompt for prompt in (await describe(driver))["prompts"]] == [True]

    converse(project, steps)


@pytest.mark.parametrize("obedient", [True, False])
def test_an_interrupted_agent_is_kept_only_if_it_stops(project, obedient):
    async def steps(driver):
        before, thinking = await describe(driver), asyncio.Event()
        turn = asyncio.create_task(say(driver, "", script(step("think", obedient=obedient)), lambda _: thinking.set()))
        await thinking.wait()
        turn.cancel()
        await asyncio.wait([turn])
        assert ((await describe(driver))["pid"] == before["pid"]) == obedient

    converse(project, steps)


@pytest.mark.parametrize(
    ("ending", "words", "passing"),
    [
        (step("end", result={"stopReason": "max_tokens"}), "token limit", False),
        (step("end", result={"stopReason": "refusal"}), "refusal", False),
        (step("end", error={"code": -32000, "message": "Log in first"}), "Log in first", False),
        (step("end", error={"code": -32603, "message": "Oops", "data": {"details": "503 Busy"}}), "503 Busy", True),
        (step("end", error={"code": 429, "message": "Your quota is used up"}), "quota", False),
        (step("end", error={"code": 401, "message": "Bad key sk-1234567890abc"}), r"Bad key \[redacted\]", False),
        (step("update", sessionUpdate="tool_call", toolCallId="1"), "no reply", True),
        (step("say", text="on and " * 1000, times=10**9), "256 KiB", False),
    ],
)
def test_an_unfinished_reply_is_an_error(project, monkeypatch, ending, words, passing):
    monkeypatch.setenv("SOME_API_KEY", "sk-1234567890abc")
    with pytest.raises(SeatError, match=words) as failure:
        ask_once(agent(project), script(step("say", text="Half"), ending))
    assert failure.value.passing == passing


def test_a_program_that_is_no_agent_is_not_tried_again(project):
    with pytest.raises(SeatError, match="Unknown option") as failure:
        ask_once(agent(project, shell.join([sys.executable, "-c", "raise SystemExit('Unknown option')"])))
    assert not failure.value.passing


@pytest.mark.parametrize("model", ["--yolo", "a\n--yolo", "{file:~/.ssh/id_rsa}", "a&calc"])
def test_a_models_name_from_a_file_cannot_be_anything_else(project, model):
    with pytest.raises(InputError, match="not a model's name"):
        drivers.load("opencode")(Setup("opencode", model, project))


def test_a_missing_program_is_reported_with_its_fix(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    probe = drivers.load("gemini").probe()
    assert not probe.found and "npm install" in probe.fix


def test_comments_in_a_users_settings_do_not_lose_their_provider():
    text = '// "a"\n{"url": "https://host/*,}", /* b */ "list": [1,], // c\n}'
    assert settings.parse(text) == {"url": "https://host/*,}", "list": [1]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_settings_are_read_however_they_were_saved(tmp_path, encoding):
    path = tmp_path / "settings.json"
    path.write_bytes('// mine\r\n{"model": "modèle"}\r\n'.encode(encoding))
    assert settings.read(path) == {"model": "modèle"}


def test_half_a_key_is_not_shown_where_a_programs_last_words_are_cut(project, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "a1B2" * 10)
    source = "import os; raise SystemExit(os.environ['SOME_API_KEY'] + ' .' * 985)"
    for name in ("acp", "cmd"):
        with pytest.raises(SeatError, match=r"( \.){100}") as failure:
            ask_once(drivers.load(name)(Setup(name, shell.join([sys.executable, "-c", source]), project)))
        assert "a1B2" not in str(failure.value)


def test_doctor_masks_a_key_that_a_program_prints_as_it_fails(project, agy, tmp_path, monkeypatch):
    agy("9.9.9")
    monkeypatch.setenv("SOME_API_KEY", "a1B2" * 10)
    (tmp_path / "bin/agy").rename(tmp_path / "bin/codex")
    (tmp_path / "bin/codex").write_text('#!/bin/sh\necho "Bad key $SOME_API_KEY" >&2\n')
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    assert drivers.load("codex").probe(project).cause.endswith("Bad key [redacted]")


def test_two_antigravity_seats_say_once_that_the_driver_is_untried_and_may_be_forbidden(project, agy):
    driver, notices = agy("1.5.9"), []

    async def main():
        first, second = (driver(Setup("antigravity", None, project, notice=notices.append)) for _ in range(2))
        async with first, second:
            pass

    asyncio.run(main())
    assert driver.facts.only_when_named
    assert len([text for text in notices if "never been run" in text and "terms may forbid" in text]) == 1
