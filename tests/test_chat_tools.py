"""Chat-API seats read the project by function calling, in each of the three APIs."""

import asyncio
import json
import threading

import pytest

from agent_discussion import drivers, run
from agent_discussion.drivers.base import Setup
from agent_discussion.drivers.chat import tool_runner
from agent_discussion.errors import SeatError
from agent_discussion.project.tools import Project
from agent_discussion.runner import speaker

from .makers import wire_anthropic, wire_chat
from .makers.seats import ask_once, say
from .makers.standin import INPUT_TOKENS, Call, Failure, Text, calls_then, event
from .test_chat import at_openai, delta, server  # noqa: F401 (fixtures)

# ruff: noqa: F811 (pytest passes the fixtures in by name)

READ = Call("read_file", {"path": "queue.py"}, chatter="Let me look.")


@pytest.fixture
def seat(tmp_path):
    (tmp_path / "queue.py").write_text("RETRIES = 7\n")
    (tmp_path / ".env").write_text("PRIVATE=not-for-seats\n")
    return lambda driver="openai", **setup: drivers.load(driver)(Setup(driver, "some-model", tmp_path, **setup))


@pytest.fixture(params=["openai", "responses", "anthropic", "openrouter", "ollama"])
def driver(request):
    if request.param == "responses":
        request.getfixturevalue("at_openai")
        return "openai"
    return request.param


def test_a_seat_lists_searches_and_reads_and_only_its_last_words_are_the_message(server, seat, driver):
    server.script = calls_then([Call("list_files", {}), Call("search_files", {"text": "retries"}), READ], "Seven.")
    looked_at = []
    reply = ask_once(seat(driver, show_read=looked_at.append))
    assert (reply.text, reply.usage.input_tokens) == ("Seven.", 4 * INPUT_TOKENS)
    assert server.conversations[-1].said("tool") == ["queue.py", "queue.py:1: RETRIES = 7", "1: RETRIES = 7"]
    assert looked_at == [".", "retries", "queue.py"]


def test_the_gate_holds_and_a_bad_call_is_answered(server, seat, driver):
    calls = [Call("read_file", {"path": ".env"}), Call("write_file", {}), Call("read_file", {"file": "queue.py"})]
    server.script = calls_then(calls)
    assert ask_once(seat(driver)).text == "Done."
    assert len(server.conversations[-1].said("tool")) == 3
    assert "not-for-seats" not in "".join(server.received)


def test_with_no_tools_none_are_offered_or_run(server, seat, driver):
    server.script = lambda _: READ
    assert ask_once(seat(driver, tools=False)).text == ""
    assert [asked.tools for asked in server.conversations] == [[]]


@pytest.mark.parametrize(("obeys", "text"), [(True, "Enough."), (False, "")])
def test_calls_are_bounded(server, seat, driver, obeys, text, monkeypatch):
    monkeypatch.setattr(tool_runner, "MAX_TOOL_CALLS", 3)
    server.script = lambda asked: "Enough." if obeys and "tool_choice" in asked.body else READ
    assert ask_once(seat(driver)).text == text
    assert len(server.conversations) == 4
    assert "no more tools" in server.conversations[-1].said("tool")[-1]


def test_a_result_that_overflows_the_context_is_taken_back(server, seat, driver):
    def script(asked):
        if "RETRIES" in asked.text:
            return Failure(400, "The request exceeds the available context size")
        return "Unread." if asked.said("tool") else READ

    server.script = script
    assert ask_once(seat(driver)).text == "Unread."


@pytest.mark.parametrize(
    "refusal",
    [
        Failure(400, "gemma3:1b does not support tools"),
        Failure(404, "No endpoints found that support tool use."),
        Failure(400, '"auto" tool choice requires --enable-auto-tool-choice'),
    ],
)
def test_a_model_without_tools_is_said_to_have_none_and_is_not_promised_any(server, file, refusal):
    server.script = lambda asked: refusal if asked.tools else "Point.\n\nProposal: Keep it."
    events = []
    run(
        file,
        {"a": "openai:some-model", "b": lambda _: "Yes.\n\nProposal: Keep it."},
        topic="Which?",
        on_event=events.append,
    )
    with_tools = [asked.text for asked in server.conversations if asked.tools]
    told = [event.text for event in events if event.kind == "notice" and "tools" in event.text]
    assert len(with_tools) == len(told) == 1
    assert "has no tools" in told[0] and "--context" in told[0]

    refused = server.conversations[1].text
    server.conversations.clear()
    agents = {"a": "openai:some-model", "b": lambda _: "Yes.\n\nProposal: Keep it."}
    run(file.with_name("other.md"), agents, topic="Which?", tools=False)
    assert with_tools[0] != refused == server.conversations[0].text


def test_another_refusal_does_not_cost_a_seat_its_tools(server, seat):
    server.script = lambda _: Failure(401, "This key may not use tools")
    with pytest.raises(SeatError, match="401"):
        ask_once(seat())
    assert len(server.conversations) == 1


AGREES = "Yes.\n\nProposal: Keep it."


def first_turn_of(server, file, script, monkeypatch):
    """The requests that a seat makes for its Intro, which `script` answers."""
    monkeypatch.setattr(speaker, "BACKOFF", (0, 0))
    asked = []

    def answer(conversation):
        if "The intro is done." in file.read_text():
            return AGREES
        asked.append(conversation)
        return script(conversation)

    server.script = answer
    run(file, {"a": "openai:some-model", "b": lambda _: AGREES}, topic="Which?", in_turn=True)
    return asked


def test_a_rate_limit_repeats_only_its_own_request_and_each_has_its_own_retries(server, seat, file, monkeypatch):
    reads = calls_then([READ] * 6, "The intro is done.")

    def script(asked):
        return Failure(429, "Slow down") if len(server.conversations) in (6, 7, 9) else reads(asked)

    asked = first_turn_of(server, file, script, monkeypatch)
    assert [len(each.said("tool")) for each in asked] == [0, 1, 2, 3, 4, 5, 5, 5, 6, 6]


@pytest.mark.parametrize(
    "fault", [Failure(503, "The tool service is restarting"), Failure(500, "error parsing tool call")]
)
def test_a_passing_fault_that_speaks_of_tools_does_not_cost_a_seat_its_own(server, file, monkeypatch, fault):
    asked = first_turn_of(
        server, file, lambda _: fault if len(server.conversations) == 1 else "The intro is done.", monkeypatch
    )
    assert [bool(each.tools) for each in asked] == [True, True]


def test_a_thorough_reader_is_not_cut_short(server, seat):
    server.script = calls_then([READ] * 60)
    assert ask_once(seat()).text == "Done."


def test_a_long_tool_call_is_not_silence_and_does_not_hold_up_a_cancel(server, seat, monkeypatch):
    began, may_end = threading.Event(), threading.Event()
    monkeypatch.setattr(Project, "call", lambda *_: (began.set(), may_end.wait(60), "Late.")[-1])
    server.script = lambda _: READ

    async def main():
        signs = asyncio.Queue()
        async with seat(alive=lambda: began.is_set() and signs.put_nowait(1)) as driver:
            turn = asyncio.create_task(say(driver, "Well?"))
            for _ in range(3):
                await asyncio.wait_for(signs.get(), 30)
            turn.cancel()
            await asyncio.wait([turn])
            server.script = lambda _: "Afresh."
            return await say(driver, "Well?")

    try:
        assert asyncio.run(main()).text == "Afresh."
        assert server.conversations[-1].said("tool") == []
    finally:
        may_end.set()


def test_a_gateway_that_points_to_the_responses_api_is_asked_there(server, seat):
    refusal = Failure(400, "Function tools with reasoning_effort are not supported here. Use /v1/responses.")
    server.script = lambda asked: refusal if asked.wire == "wire_chat" else calls_then([READ])(asked)
    assert ask_once(seat()).text == "Done."
    assert server.conversations[-1].said("tool") == ["1: RETRIES = 7"]


def first_answer_is(monkeypatch, wire, events):
    usual = wire.render
    monkeypatch.setattr(wire, "render", lambda _, asked: usual(Text("Done."), asked) if asked.said("tool") else events)


def test_calls_in_pieces_are_put_together_and_their_reasoning_goes_back(server, seat, monkeypatch):
    def piece(index, arguments, **rest):
        return {"index": index, "function": {"name": "read_file" if rest else None, "arguments": arguments}, **rest}

    signature = {"google": {"thought_signature": "sealed"}}
    events = [
        delta(reasoning_content="Lo", reasoning_details=[{"type": "reasoning.text", "index": 0, "text": "Lo"}]),
        delta(reasoning_content="ok", reasoning_details=[{"type": "reasoning.text", "index": 0, "text": "ok"}]),
        delta(reasoning_details=[{"type": "reasoning.text", "index": 0, "signature": "signed"}]),
        delta(tool_calls=[piece(0, '{"path": ', id="one", extra_content=signature), piece(1, '{"pa', id="two")]),
        delta("stop", tool_calls=[piece(0, '"queue.py"}')]),
    ]
    first_answer_is(monkeypatch, wire_chat, events)
    assert ask_once(seat()).text == "Done."
    _, said, *results = server.conversations[-1].body["messages"]
    assert [(each["tool_call_id"], each["content"]) for each in results] == [
        ("one", "1: RETRIES = 7"),
        ("two", "The arguments are not JSON."),
    ]
    assert said["reasoning_content"] == "Look"
    assert said["reasoning_details"] == [{"type": "reasoning.text", "index": 0, "text": "Look", "signature": "signed"}]
    assert said["tool_calls"][0]["extra_content"] == signature
    assert json.loads(said["tool_calls"][1]["function"]["arguments"]) == {}


def test_anthropics_thinking_goes_back_signed_and_the_last_result_is_cached(server, seat, monkeypatch):
    call = {"type": "tool_use", "id": "one", "name": "list_files", "input": {}}
    events = [
        {"type": "message_start", "message": {}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "thinking", "thinking": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "thinking_delta", "thinking": "Look."}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "signature_delta", "signature": "signed"}},
        {"type": "content_block_start", "index": 1, "content_block": call},
        {"type": "content_block_delta", "index": 1, "delta": {"type": "input_json_delta", "partial_json": ""}},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}},
        {"type": "message_stop"},
    ]
    first_answer_is(monkeypatch, wire_anthropic, [event(each) for each in events])
    shown = []
    assert ask_once(seat("anthropic"), show=shown.append).text == "".join(shown) == "Done."
    _, said, results = server.conversations[-1].body["messages"]
    assert said["content"] == [{"type": "thinking", "thinking": "Look.", "signature": "signed"}, call]
    assert results["content"][-1]["cache_control"] == {"type": "ephemeral"}


def test_every_prompt_of_a_seat_begins_with_the_same_cached_block(server, file):
    server.script = lambda _: f"Point.\n\nProposal: Plan {len(server.conversations)}."
    run(file, {"a": "anthropic:claude", "b": lambda _: "No.\n\nProposal: Keep it."}, topic="Which?")
    beginnings = [(asked.body["tools"], asked.body["messages"][0]["content"][0]) for asked in server.conversations]
    assert len(beginnings) > 5
    assert all(beginning == beginnings[0] for beginning in beginnings)
    assert "cache_control" in beginnings[0][1]
