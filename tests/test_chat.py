"""The chat APIs, against stand-in servers."""

import asyncio
import contextlib
import itertools
import json
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from pathlib import Path

import httpx2
import pytest

from agent_discussion import drivers
from agent_discussion.drivers import network
from agent_discussion.drivers.base import Endpoint, Reply, Request, Setup
from agent_discussion.drivers.facts import Kind
from agent_discussion.errors import InputError, SeatError
from agent_discussion.events import Usage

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
        yield server


def chat(driver="openai", model="some-model", **setup):
    return drivers.load(driver)(Setup(driver, model, Path(), **setup))


@pytest.fixture
def raw(monkeypatch):
    """Ask a server that answers with exactly these pieces of text, and then hangs up."""

    def raw(pieces, driver="openai", status=200, kind="text/event-stream", **setup):
        async def serve(reader, writer):
            with contextlib.suppress(ConnectionError), contextlib.closing(writer):
                if (await reader.readuntil(b"\r\n\r\n")).startswith(b"GET"):
                    writer.write(b"HTTP/1.1 404 Not Found\r\n\r\n")
                    return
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
    reply = ask_once(chat(driver), "Well?", shown.append)
    assert (reply.text, reply.usage.input_tokens, reply.usage.output_tokens) == ("Hello.", INPUT_TOKENS, OUTPUT_TOKENS)
    assert reply.model == "some-model"
    assert shown == ["Hel", "lo."]
    [asked] = server.conversations
    assert (asked.said("user"), asked.body["model"]) == (["Well?"], "some-model")
    if driver == "anthropic":
        assert (asked.path, asked.headers["x-api-key"]) == ("/v1/messages", KEY)
    else:
        assert (asked.path, asked.headers["authorization"]) == ("/v1/chat/completions", f"Bearer {KEY}")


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
        (Text("Half a reply", "aborted"), "aborted", True),
        (Text("Half a reply", "insufficient_system_resource"), "insufficient_system_resource", True),
        (Text("Half a reply", "a_word_of_the_future"), "a_word_of_the_future", False),
    ],
)
def test_a_failure_gives_the_makers_words_and_says_whether_to_try_again(server, answer, words, passing):
    server.script = lambda _: answer
    with pytest.raises(SeatError, match=words) as failure:
        ask_once(chat())
    assert failure.value.passing == passing


def test_an_empty_reply_is_passed_on_to_be_sent_back_and_is_still_billed(server):
    server.script = lambda _: ""
    assert ask_once(chat()) == Reply("", [Usage(0, INPUT_TOKENS, OUTPUT_TOKENS, cache_read_tokens=0)], "some-model")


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
    assert raw(pieces, alive=lambda: signs.append(1)) == Reply("Yes", [Usage(cost=0.5)], "some-model")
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
        ("[::1]", "http://[::1]:11434/v1"),
        ("box:80", "http://box:80/v1"),
        ("https://box/", "https://box/v1"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert APIS["ollama"].address() == url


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


def test_content_may_be_a_list_and_thinking_is_not_the_message(raw):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Perhaps not."}]}
    pieces = [
        delta(reasoning_content="No, wait."),
        delta(content=[thinking]),
        delta(content=[{"type": "text", "text": "Ye"}]),
        delta("stop", content="s"),
    ]
    assert raw(pieces).text == "Yes"


def test_a_server_that_refuses_stream_options_is_asked_without_them_from_then_on(server):
    refusal = Failure(422, "{'type': 'extra_forbidden', 'loc': ['body', 'stream_options']}")
    server.script = lambda asked: refusal if "stream_options" in asked.body else "Hello."

    async def main():
        async with chat() as driver:
            return [(await say(driver, prompt)).text for prompt in ("One", "Two")]

    assert asyncio.run(main()) == ["Hello.", "Hello."]
    assert [each.text for each in server.conversations] == ["One", "One", "Two"]


@pytest.mark.parametrize(
    ("cause", "words", "passing"),
    [
        (json.dumps({"error": {"message": "Your credit balance is too low"}}), "error: Your credit balance", False),
        ("some-model is temporarily rate-limited upstream", "rate-limited upstream", True),
    ],
)
def test_openrouters_nested_cause_is_given_and_judged(raw, cause, words, passing):
    body = {"error": {"message": "Provider returned error", "code": 429, "metadata": {"raw": cause}}}
    with pytest.raises(SeatError, match=words) as failure:
        raw([json.dumps(body)], "openrouter", status=429, kind="application/json")
    assert failure.value.passing == passing


@pytest.mark.parametrize(("status", "error"), [(200, "Unexpected endpoint or method."), (404, "Not Found")])
def test_a_wrong_path_names_the_variable_and_is_not_tried_again(raw, status, error):
    with pytest.raises(SeatError, match=r"OPENAI_BASE_URL: most addresses end with /v1") as failure:
        raw([json.dumps({"error": error})], status=status, kind="application/json")
    assert not failure.value.passing


@pytest.fixture
def listing(server, monkeypatch):
    """Have the server list these models under /v1, and answer any other GET as LM Studio does."""

    def listing(*names, owner="organization_owner"):
        def get(handler):
            models = {"data": [{"id": name, "owned_by": owner} for name in names]}
            handler._send(200, models if handler.path == "/v1/models" else {"error": "Unexpected endpoint or method."})

        monkeypatch.setattr(server.RequestHandlerClass, "do_GET", get)

    return listing


def test_an_address_without_v1_works(server, listing, monkeypatch):
    listing("some-model")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    assert ask_once(chat()).text == "Hello."
    assert [each.path for each in server.conversations] == ["/v1/chat/completions"]


def test_nothing_is_sent_while_a_server_cannot_yet_say_what_it_serves(server, monkeypatch):
    loading = {"error": {"message": "Loading model"}}
    monkeypatch.setattr(server.RequestHandlerClass, "do_GET", lambda handler: handler._send(503, loading))
    with pytest.raises(SeatError, match="Loading model") as failure:
        ask_once(chat())
    assert failure.value.passing and server.received == []


def test_nothing_is_sent_to_a_server_that_would_answer_with_another_model(server, listing):
    listing("some-model-mini", "other")
    with pytest.raises(InputError, match=r"no model 'some-model'.*'some-model-mini', 'other'"):
        ask_once(chat())
    assert server.received == []


@pytest.mark.parametrize(
    ("names", "owner", "used"),
    [
        (["maker/Some-Model.gguf", "other"], "organization_owner", "maker/Some-Model.gguf"),
        (["some-model-2026", "other"], "a hosted service", "some-model"),
        (["openai/*"], "a gateway", "some-model"),
    ],
)
def test_the_model_and_the_server_are_shown_before_any_text_is_sent(server, listing, names, owner, used):
    listing(*names, owner=owner)
    notices = []
    ask_once(chat(name="ada", notice=lambda text: notices.append((text, len(server.received)))))
    assert notices == [(f"ada uses {used}, through the server at {server.url.removeprefix('http://')}.", 0)]
    assert server.conversations[0].body["model"] == used


def test_an_endpoint_gets_its_own_key_or_none_and_never_openais(server, monkeypatch):
    monkeypatch.setenv("STUDIO_KEY", "the-studios-key")
    with StandIn() as studio:
        for variable in ("STUDIO_KEY", None):
            ask_once(chat(endpoint=Endpoint(f"{studio.url}/v1", variable)))
        with pytest.raises(InputError, match="Set UNSET_KEY"):
            chat(endpoint=Endpoint(studio.url, "UNSET_KEY"))
    assert [each.headers.get("authorization") for each in studio.conversations] == ["Bearer the-studios-key", None]
    assert server.received == []


@pytest.fixture
def at_openai(server, monkeypatch):
    """With no OPENAI_BASE_URL. What is meant for OpenAI is handed to the stand-in instead."""

    class ToStandIn(httpx2.AsyncHTTPTransport):
        async def handle_async_request(self, request):
            request.url = httpx2.URL(server.url).join(request.url.path)
            return await super().handle_async_request(request)

    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.setattr(network, "client_for", lambda _, kind, **options: kind(transport=ToStandIn(), **options))


def test_openai_itself_is_spoken_to_through_responses_and_stores_nothing(server, at_openai):
    notices = []
    assert ask_once(chat(effort="high", notice=notices.append)).text == "Hello."
    [asked] = server.conversations
    assert (asked.path, asked.body["store"], asked.body["reasoning"]) == ("/v1/responses", False, {"effort": "high"})
    assert notices == ["openai uses some-model, through OpenAI's API."]


@pytest.mark.parametrize("driver", ["openai", "anthropic"])
@pytest.mark.parametrize(("finish", "words"), [("length", "token limit"), ("cut", "connection")])
def test_half_a_reply_is_none_in_the_makers_own_apis_either(server, at_openai, driver, finish, words):
    server.script = lambda _: Text("Half a reply", finish)
    with pytest.raises(SeatError, match=words):
        ask_once(chat(driver))


@pytest.mark.parametrize("driver", APIS)
def test_an_effort_is_passed_on_only_if_one_is_given(server, driver):
    ask_once(chat(driver))
    ask_once(chat(driver, effort="low"))
    without, given = (each.body for each in server.conversations)
    field = {"output_config": {"effort": "low"}} if driver == "anthropic" else {"reasoning_effort": "low"}
    assert given == without | field != without


def ask_with_stable_beginning(driver):
    async def main():
        async with driver:
            await driver.reply(Request("a", "round", 1, Path(), lambda: "Rules. Task.", stable_length=6), print)

    asyncio.run(main())


@pytest.mark.parametrize(("driver", "model"), [("anthropic", "claude"), ("openrouter", "anthropic/claude")])
def test_the_beginning_of_a_prompt_is_marked_for_anthropics_cache(server, driver, model):
    ask_with_stable_beginning(chat(driver, model))
    assert server.conversations[0].body["messages"][0]["content"] == [
        {"type": "text", "text": "Rules.", "cache_control": {"type": "ephemeral"}},
        {"type": "text", "text": " Task."},
    ]


def test_openais_cache_mark_is_left_out_for_a_model_that_refuses_it(server, at_openai):
    refusal = Failure(400, "prompt_cache_breakpoint is not supported on this model")
    server.script = lambda asked: refusal if "prompt_cache_breakpoint" in str(asked.body) else "Hello."
    ask_with_stable_beginning(chat())
    marked, unmarked = (each.body["input"][0]["content"][0] for each in server.conversations)
    assert marked == unmarked | {"prompt_cache_breakpoint": {"mode": "explicit"}}


def anthropic_describes(server, max_tokens, thinking, efforts):
    abilities = {"thinking": {"types": {thinking: {"supported": True}}}}
    abilities["effort"] = {level: {"supported": True} for level in efforts}
    server.routes["/v1/models/claude$"] = lambda _: (200, {"max_tokens": max_tokens, "capabilities": abilities})


@pytest.mark.parametrize("effort", [None, "max"])
def test_anthropics_models_think_and_have_all_the_room_that_they_allow(server, effort):
    anthropic_describes(server, 128_000, "adaptive", ["max"])
    ask_once(chat("anthropic", "claude", effort=effort))
    body = server.conversations[0].body
    assert (body["max_tokens"], body["thinking"]) == (128_000, {"type": "adaptive"})
    assert body.get("output_config") == (effort and {"effort": effort})


@pytest.mark.parametrize(
    ("effort", "tokens", "passed_on"), [(None, 8000, None), ("low", 2000, {"effort": "low"}), ("max", 32_000, None)]
)
def test_anthropics_older_models_think_and_are_sent_no_effort_that_they_refuse(server, effort, tokens, passed_on):
    anthropic_describes(server, 64_000, "enabled", ["low"])
    ask_once(chat("anthropic", "claude", effort=effort))
    body = server.conversations[0].body
    assert (body["thinking"], body.get("output_config")) == ({"type": "enabled", "budget_tokens": tokens}, passed_on)


@pytest.mark.parametrize(("is_byok", "upstream", "cost"), [(True, 2.0, 2.5), (False, 0.5, 0.5), (True, None, None)])
def test_what_a_maker_bills_for_a_key_brought_to_openrouter_counts(raw, is_byok, upstream, cost):
    usage = {"cost": 0.5, "is_byok": is_byok, "cost_details": {"upstream_inference_cost": upstream}}
    assert raw([delta("stop", content="Yes"), event({"usage": usage})], "openrouter").usage.cost == cost


def test_a_key_in_the_address_is_not_repeated_in_an_error(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1?code=opensesame&api-version=2026-01-01")
    server.script = lambda _: Failure(400, "No use for opensesame in 2026-01-01")
    with pytest.raises(SeatError, match=r"No use for \[redacted\] in 2026-01-01"):
        ask_once(chat())


def test_a_login_in_a_servers_error_is_not_repeated(server):
    server.script = lambda _: Failure(502, "Cannot reach http://ann:swordfish@localhost:8080")
    with pytest.raises(SeatError, match="Cannot reach http://localhost:8080"):
        ask_once(chat())


def test_anthropics_cached_tokens_are_part_of_the_input(raw):
    usage = {"input_tokens": 5, "cache_read_input_tokens": 1000, "cache_creation_input_tokens": 200}
    events = [
        {"type": "message_start", "message": {"model": "claude-1", "usage": usage}},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 7}},
        {"type": "message_stop"},
    ]
    assert raw(map(event, events), "anthropic") == Reply("", [Usage(1, 1205, 7, None, False, 1000, 200)], "claude-1")
