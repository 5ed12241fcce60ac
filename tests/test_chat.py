"""The chat APIs, against stand-in servers."""

import asyncio
import contextlib
import itertools
import json
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from pathlib import Path

import pytest

from agent_discussion import drivers
from agent_discussion.drivers.base import Reply, Setup
from agent_discussion.drivers.facts import Kind
from agent_discussion.errors import InputError, SeatError

from .makers.seats import Stall, ask_once, say
from .makers.standin import INPUT_TOKENS, OUTPUT_TOKENS, Failure, StandIn, Text, event

KEY = "the-users-key"

APIS = {name: drivers.load(name).api for name in drivers.ranked(Kind.CHAT_API)}


@pytest.fixture(autouse=True)
def server(monkeypatch):
    with StandIn() as server:
        for name, api in APIS.items():
            monkeypatch.setenv(api.key_variable, KEY)
            monkeypatch.setenv(api.url_variable, server.url + ("/v1" if name.startswith("open") else ""))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server


def chat(driver="openai", model="some-model", **setup):
    return drivers.load(driver)(Setup(driver, model, Path(), **setup))


@pytest.fixture
def raw(monkeypatch):
    """Ask a server that answers with exactly these pieces of text, and then hangs up."""

    def raw(pieces, driver="openai", status=200, kind="text/event-stream", **setup):
        async def serve(reader, writer):
            with contextlib.suppress(ConnectionError), contextlib.closing(writer):
                await reader.readuntil(b"\r\n\r\n")
                await reader.read(65536)
                for piece in itertools.chain([f"HTTP/1.1 {status} Status\r\nContent-Type: {kind}\r\n\r\n"], pieces):
                    writer.write(piece.encode())
                    await writer.drain()

        async def main():
            async with await asyncio.start_server(serve, "127.0.0.1") as server:
                monkeypatch.setenv(APIS[driver].url_variable, f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}")
                async with chat(driver, **setup) as seat:
                    return await say(seat, "Well?")

        return asyncio.run(main())

    return raw


def delta(finish=None, **delta):
    return event({"choices": [{"delta": delta, "finish_reason": finish}]})


@pytest.mark.parametrize("driver", APIS)
def test_each_api_is_reached_with_its_usual_variables(server, driver):
    shown = []
    assert ask_once(chat(driver), "Well?", shown.append) == Reply("Hello.", INPUT_TOKENS, OUTPUT_TOKENS)
    assert shown == ["Hel", "lo."]
    [asked] = server.conversations
    assert (asked.path, asked.text, asked.body["model"]) == ("/v1/chat/completions", "Well?", "some-model")
    assert asked.headers["authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize(
    ("answer", "words", "passing"),
    [
        (Failure(401, f"Incorrect key: {KEY}"), r"Incorrect key: \[redacted\] \(HTTP 401\)", False),
        (Failure(404, "The model does not exist"), "does not exist", False),
        (Failure(400, "The maximum context length is 8192 tokens"), "8192", False),
        (Failure(429, "Check your plan", "insufficient_quota"), "Check your plan", False),
        (Failure(429, "Request too large for this model's tokens per min"), "too large", False),
        (Failure(429, "Slow down"), "Slow down", True),
        (Failure(500, "Our fault"), "Our fault", True),
        (Failure(529, "Overloaded"), "Overloaded", True),
        (Text("Half a reply", "cut"), "connection", True),
        (Text("Half a reply", "length"), "token limit", False),
        (Text("Half a reply", "content_filter"), "content_filter", False),
    ],
)
def test_a_failure_gives_the_makers_words_and_says_whether_to_try_again(server, answer, words, passing):
    server.script = lambda _: answer
    with pytest.raises(SeatError, match=words) as failure:
        ask_once(chat())
    assert failure.value.passing == passing


def test_an_empty_reply_is_passed_on_to_be_sent_back_and_is_still_billed(server):
    server.script = lambda _: ""
    assert ask_once(chat()) == Reply("", INPUT_TOKENS, OUTPUT_TOKENS)


def wait_asked_by(server, header):
    server.script = lambda _: Failure(429, "Slow down", headers={"Retry-After": header})
    with pytest.raises(SeatError) as failure:
        ask_once(chat())
    return failure.value.retry_after


def test_retry_after_is_understood_as_seconds_or_as_a_date(server):
    assert [wait_asked_by(server, header) for header in ("7", "-1", "soon", "inf")] == [7, 0, None, None]
    tomorrow = format_datetime(datetime.now(UTC) + timedelta(days=1), usegmt=True)
    assert round(wait_asked_by(server, tomorrow) / 3600) == 24


@pytest.mark.parametrize(
    ("pieces", "words", "passing"),
    [
        ([], "cut off", True),
        ([delta(content="Half")], "cut off", True),
        ([delta(content="Half"), 'data: {"choi'], "cut off", True),
        ([delta(content="Half"), event({"error": {"message": "Provider down", "code": 502}})], "Provider down", True),
        ([event({"error": {"message": "Pay first", "code": 402}})], "Pay first", False),
        ([event("[7]")], "OPENAI_BASE_URL", False),
        (itertools.repeat(delta(content="on and " * 1000)), "256 KiB", False),
        (itertools.repeat("no line end " * 1000), "256 KiB", False),
    ],
)
def test_a_stream_that_does_not_end_properly_is_never_a_reply(raw, pieces, words, passing):
    with pytest.raises(SeatError, match=words) as failure:
        raw(pieces)
    assert failure.value.passing == passing


def test_a_web_page_at_the_address_names_the_variable(raw):
    with pytest.raises(SeatError, match="OPENAI_BASE_URL"):
        raw(["<html>"], kind="text/html")


def test_thinking_is_a_sign_of_life_and_cost_is_reported(raw):
    signs = []
    pieces = [
        ": waiting\r\n\r\n",
        delta(reasoning="Hmm"),
        delta("stop", content="Yes"),
        event({"usage": {"cost": 0.5}}),
    ]
    assert raw(pieces, alive=lambda: signs.append(1)) == Reply("Yes", cost=0.5)
    assert signs == [1]


def test_ollama_refuses_a_prompt_that_it_would_cut(raw):
    refusal = json.dumps({"error": "the input length exceeds the context length"})
    with pytest.raises(SeatError, match="OLLAMA_CONTEXT_LENGTH") as failure:
        raw([refusal], "ollama", status=400, kind="application/json")
    assert not failure.value.passing


def test_a_server_that_is_down_is_worth_another_try(server):
    server.__exit__()
    with pytest.raises(SeatError, match=r"connection to 127\.0\.0\.1") as failure:
        ask_once(chat())
    assert failure.value.passing
    assert not drivers.load("ollama").probe().found


def test_one_connection_serves_every_turn_and_an_interruption_does_no_harm(server):
    connections = []
    server.verify_request = lambda _, address: connections.append(address) or True

    async def main():
        async with chat() as driver:
            await say(driver, "One")
            await say(driver, "Two", "unused-followup")
            assert len(connections) == 1
            with Stall() as server.script:
                turn = asyncio.create_task(say(driver, "Three"))
                await asyncio.to_thread(server.script.reached.wait)
                turn.cancel()
                server.script = lambda _: "Noted."
                assert (await say(driver, "Four")).text == "Noted."

    asyncio.run(main())
    assert [each.text for each in server.conversations] == ["One", "Two", "Three", "Four"]


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("box", "http://box:11434/v1"),
        (":8000", "http://127.0.0.1:8000/v1"),
        ("box:80", "http://box/v1"),
        ("https://box/", "https://box/v1"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert APIS["ollama"].base_url() == url


@pytest.mark.parametrize(
    ("model", "variables", "words"),
    [
        (None, {}, "openai:MODEL"),
        ("m", {"OPENAI_API_KEY": "", "OPENAI_BASE_URL": ""}, "Set OPENAI_API_KEY"),
        ("m", {"OPENAI_API_KEY": "two\nlines"}, "OPENAI_API_KEY holds"),
        ("m", {"OPENAI_BASE_URL": "localhost:8080"}, "OPENAI_BASE_URL is not an address"),
    ],
)
def test_a_seat_that_cannot_work_says_what_to_set(monkeypatch, model, variables, words):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=words):
        chat(model=model)
