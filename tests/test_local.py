"""The local driver. The smallest model checks structure; a scripted one checks what is made of its choices."""

import asyncio
import hashlib
import json
import os
import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import metadata
from pathlib import Path
from subprocess import run

import httpx2
import pytest

import agent_discussion
from agent_discussion import InputError, SeatError, read, run_roundtable
from agent_discussion.drivers.base import Case, Probe, Request, Setup
from agent_discussion.drivers.by_name.local import Local, weights
from agent_discussion.drivers.by_name.local.engine import Completion, Engine, Prompt

from .scripts import introduced

TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"
needs_extra = pytest.mark.skipif(not Local.probe().found, reason="the extra `local` is not installed")


def ignore(_):
    pass


def seat(model=None, **hooks):
    return Local(Setup("local", model and str(model), Path.cwd(), **hooks))


def asked(file, name="a", kind="round", **more):
    d = read(file)
    return Request(name, kind, d.round + 1, file, str, discussion=d, **more)


def question():
    return Request("a", "statement", 1, Path("unused"), str, case=Case("We should buy a car", "", True, "Say why."))


async def once(driver, request, show=ignore):
    async with driver:
        return await driver.reply(request, show)


# With a scripted model


@pytest.fixture
def speak(file, monkeypatch):
    """Posts a's next Round, from a model that finds a plan fitting the more often the fact names it."""
    monkeypatch.setattr(Local, "probe", lambda *_: Probe(found=True))
    count = iter(range(1000, 9999))

    async def complete(self, seat, prompt, **sampling):
        if "n_probs" in sampling:
            fact, plan = prompt.question.split("\nPlan: ")
            name = "Postgres" if "Postgres" in plan else "SQLite"
            return Completion(odds={"Yes": fact.count(name), "No": 0})
        if "options" in prompt.instruction:
            return Completion("1. Use Postgres.\n2. Use SQLite.", finished=True)
        if "obeys" in prompt.instruction:
            return Completion("Use Postgres.", finished=True)
        return Completion(f"Reason {next(count)} {next(count)} {next(count)}.", finished=True)

    monkeypatch.setattr(Engine, "complete", complete)

    def speak(discussion, **more):
        text = asyncio.run(once(seat(), asked(file, **more))).text
        discussion.say("a", text, seen=len(read(file).messages))
        return text.rpartition("\n")[2]

    return speak


@pytest.mark.parametrize(("side", "plan"), [(0, "Use Postgres."), (1, "Use SQLite.")])
def test_seats_on_one_model_do_not_start_on_the_same_side(file, speak, side, plan):
    assert speak(introduced(file), place_among_alike=side) == f"Proposal: {plan}"


@pytest.mark.parametrize(
    ("argument", "stance"), [("SQLite wins.", "Accepts: Round 2"), ("Postgres wins.", "Proposal: Use Postgres.")]
)
def test_a_seat_accepts_only_the_plan_that_it_prefers(file, speak, argument, stance):
    discussion = introduced(file)
    speak(discussion, place_among_alike=0)
    discussion.say("b", f"{argument}\n\nProposal: Stay on SQLite in WAL mode.")
    assert speak(discussion, place_among_alike=0) == stance


def test_a_seat_does_not_argue_against_its_own_plan_in_other_words(file, speak):
    discussion = introduced(file, "b", "a")
    discussion.say("b", "It is enough.\n\nProposal: Stay on SQLite in WAL mode.")
    assert speak(discussion, place_among_alike=1) == "Accepts: Round 1"


@pytest.mark.parametrize("leak", ["The choice depends on how often we drive.", "Postgres needs a van."])
def test_a_worked_example_is_not_posted_as_an_argument(file, speak, monkeypatch, leak):
    introduced(file)
    fresh = iter(["Postgres scales, while SQLite needs nothing.", "Traffic decides it."])

    async def complete(self, seat, prompt, temperature=0, **_):
        return Completion(leak if temperature < 0.5 else next(fresh), finished=True)

    monkeypatch.setattr(Engine, "complete", complete)
    reply = asyncio.run(once(seat(), asked(file, kind="intro")))
    assert reply.text == "Postgres scales, while SQLite needs nothing. Traffic decides it."


def test_a_seat_never_backs_a_text_that_it_has_not_read(file, speak):
    discussion = introduced(file, "b", "a")
    discussion.say("b", "SQLite wins.", propose="Stay on SQLite in WAL mode.", proposed_text="1. Drop the backups.")
    assert speak(discussion, place_among_alike=1) == "Proposal: Use SQLite."


def test_a_document_is_refused_before_anything_is_written(file, monkeypatch):
    monkeypatch.setattr(Local, "is_installed", lambda: True)
    (file.parent / "plan.md").write_text("1. Do it.\n")
    with pytest.raises(InputError, match="too small to revise a document"):
        agent_discussion.run(file, ["a=local", "b=local"], topic="Better?", document="plan.md")
    assert not file.exists()


def test_a_note_outweighs_a_seat_s_side(file, speak):
    discussion = introduced(file)
    discussion.note("It has to be SQLite.")
    assert speak(discussion, place_among_alike=0) == "Proposal: Use SQLite."


def test_a_seat_that_is_not_moved_ends_the_repetition_with_a_deadlock(file, speak):
    discussion = introduced(file)
    for number in range(3):
        assert speak(discussion, perspective="Postgres only.") == "Proposal: Use Postgres."
        discussion.say("b", f"Point {number}.\n\nProposal: Use SQLite.")
    assert speak(discussion, perspective="Postgres only.") == "Deadlock: “Use Postgres.” or “Use SQLite.”"


@pytest.fixture
def panel(file, monkeypatch):
    """Holds a roundtable on a model that echoes each brief, and takes `good` for support and `bad` for opposition."""
    monkeypatch.setattr(Local, "probe", lambda *_: Probe(found=True))
    monkeypatch.setattr(Local, "is_installed", lambda: True)
    count, prompts = iter(range(1000, 9999)), []

    async def complete(self, seat, prompt, **sampling):
        prompts.append(prompt.question)
        if "n_probs" in sampling:
            return Completion(odds={"For": prompt.question.count("good"), "Again": prompt.question.count("bad")})
        return Completion(f"{prompt.question.rpartition('Task: ')[2][:-1]} {next(count)}.", finished=True)

    def panel(*briefs, **flags):
        seats = [f"{name}={brief}" for name, brief in zip("abc", briefs, strict=False)]
        return run_roundtable("table.md", ["local"], motion="We should buy a car", seats=seats, **flags)

    monkeypatch.setattr(Engine, "complete", complete)
    panel.prompts = prompts
    return panel


def test_a_statement_s_reasons_are_on_the_side_of_its_position(panel):
    table = panel("It is good.", "It is bad.", "Who knows.", exact=True, quick=True)
    assert [seat.position for seat in table.seats] == ["support", "oppose", "support-with-conditions"]
    for seat, third in zip(table.seats, ("benefit", "drawback", "worth doing"), strict=True):
        assert re.fullmatch(rf"1\. .+\n2\. .+\n3\. .*{third}.*\n\nMain danger: .+\n\nPosition: \S+", seat.statement)


@pytest.mark.parametrize(
    ("third", "verdict", "dissent"),
    [("It is bad.", "should not do it", "- a: "), ("It is good, good.", "should do it", "- b: ")],
)
def test_the_synthesis_names_those_whom_the_verdict_goes_against(panel, third, verdict, dissent):
    table = panel("It is good.", "It is bad.", third, exact=True, quick=True)
    assert verdict in table.summary and re.findall(r"(?m)^- \w: ", table.sections["Dissent worth weighing"]) == [
        dissent
    ]


def test_a_unanimous_table_still_gets_a_whole_synthesis(panel):
    table = panel(*["It is good."] * 3, exact=True, quick=True)
    assert table.state == "verdict" and "go wrong" in table.sections["Dissent worth weighing"]


def test_a_seat_is_not_left_without_the_context_files(panel):
    Path("facts.md").write_text("We have no garage.")
    panel(*["It is good."] * 3, exact=True, quick=True, context=["facts.md"])
    assert {"no garage" in prompt for prompt in panel.prompts if "Task: " in prompt} == {True}


@pytest.mark.parametrize("flags", [{}, {"exact": True}, {"quick": True}])
def test_a_roundtable_that_is_beyond_the_model_costs_no_time_and_names_the_flags(panel, flags):
    with pytest.raises(InputError, match="Add --exact --quick"):
        panel(**flags)
    assert panel.prompts == []
    assert panel(exact=True, quick=True).state == "verdict"


@pytest.mark.parametrize(
    ("model", "cause"), [("gone.gguf", "could not be read"), ("page.gguf", "not a GGUF"), ("llama3", "OWNER/NAME")]
)
def test_a_wrong_model_argument_is_explained(file, model, cause):
    Path("page.gguf").write_text("<html>")
    with pytest.raises(InputError, match=cause):
        seat(model)


def test_without_the_extra_the_user_is_told_how_to_install_it(monkeypatch):
    def missing(package):
        raise metadata.PackageNotFoundError(package)

    monkeypatch.setattr(metadata, "version", missing)
    with pytest.raises(InputError, match=r"pip install '\.\[local\]'"):
        asyncio.run(once(seat(), question()))


def test_probing_does_not_load_the_heavy_libraries():
    code = "import sys, agent_discussion.drivers.by_name.local as m; m.Local.probe('local'); print(*sys.modules)"
    loaded = run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"xllamacpp", "numpy", "gguf", "huggingface_hub"} & set(loaded)


# With the smallest real model


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    if not Local.probe().found:
        pytest.skip("the extra `local` is not installed")
    from huggingface_hub import hf_hub_download

    try:  # into the hub's own cache, so that the next run of the tests downloads nothing
        for name in ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"):
            hf_hub_download(TINY, name)
    except Exception as error:
        pytest.skip(f"{TINY} could not be fetched: {error}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        try:
            return weights.prepare(TINY, ignore, ignore)
        except SeatError as error:
            pytest.skip(str(error))


def test_the_converted_model_still_knows_what_it_knew(tiny):
    async def capital():
        setup = seat(tiny).setup
        engine, prompt = Engine.join(str(tiny), setup), Prompt("Answer.", (), "What is the capital of France?")
        try:
            return await engine.complete(setup, prompt, temperature=0, n_predict=20)
        finally:
            await engine.leave(setup)

    assert "Paris" in asyncio.run(capital()).text


def test_two_seats_write_whole_messages_with_one_model_and_one_warning(tiny, file):
    introduced(file)
    notices, loads, shown = [], [], []

    async def both():
        hooks = {"notice": notices.append, "progress": loads.append}
        async with seat(tiny, **hooks) as a, seat(tiny, **hooks) as b:
            intro = await a.reply(asked(file, kind="intro"), ignore)
            again = await b.reply(asked(file, "b", kind="intro"), ignore)
            return intro, again, await a.reply(asked(file, place_among_alike=0), shown.append)

    intro, again, argued = asyncio.run(both())
    body, stance = argued.text.split("\n\n")
    assert body.endswith(".") and stance.startswith("Proposal: ") and "".join(shown) == argued.text
    assert "\n" not in intro.text and intro.usage.output_tokens > 0
    assert again.usage.input_tokens < intro.usage.input_tokens / 4, "the shared prefix was computed twice"
    assert len(notices) == 1 and loads == [f"Loading {tiny.name}", ""]


def test_too_much_context_is_an_error_and_not_a_silent_cut(tiny, file):
    introduced(file)
    with pytest.raises(SeatError, match="less --context"):
        asyncio.run(once(seat(tiny), replace(asked(file, kind="intro"), context="word " * 9000)))


def test_a_seat_carries_on_after_a_cancellation_or_a_crash_and_leaves_no_process(tiny):
    async def disturbed():
        async with seat(tiny) as driver:
            loop = asyncio.get_running_loop()  # to cancel within the next sentence
            task = asyncio.create_task(driver.reply(question(), lambda _: loop.call_later(0.02, task.cancel)))
            await asyncio.wait([task])
            assert task.cancelled()
            short = question()
            assert (await driver.reply(short, ignore)).text
            driver._engine._child.process.kill()
            with pytest.raises(SeatError, match="process ended") as crash:
                await driver.reply(short, ignore)
            assert crash.value.passing and (await driver.reply(short, ignore)).text
            process, address = driver._engine._child.process, driver._engine._client.base_url
            async with httpx2.AsyncClient(base_url=address, trust_env=False) as keyless:
                assert (await keyless.post("/completion", json={"prompt": "a"})).status_code == 401
        assert process.returncode is not None

    asyncio.run(disturbed())


@needs_extra
def test_a_damaged_model_is_explained_and_logs_nothing(file, capfd):
    Path("cut.gguf").write_bytes(b"GGUF" + bytes(9))
    with pytest.raises(SeatError, match="could not load"):
        asyncio.run(once(seat("cut.gguf"), question()))
    assert capfd.readouterr() == ("", "")


# With a stand-in for the hub


class Hub(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        hub, name = self.server, self.path.rpartition("/")[2]
        hub.calls.append(f"{self.command} {name}")
        listing = json.dumps({"id": "our/model", "siblings": [{"rfilename": each} for each in hub.files]}).encode()
        body = listing if self.path.startswith("/api/models/our/model") else hub.files.get(name)
        self.send_response(404 if body is None else 200)
        etag = hashlib.sha256(body or b"").hexdigest()
        for key, value in {"Content-Length": len(body or b""), "ETag": etag, "X-Repo-Commit": "a" * 40}.items():
            self.send_header(key, value)
        self.end_headers()
        if self.command == "GET" and body:
            self.wfile.write(body[: len(body) // 2])
            if name in hub.stalls:
                self.rfile.read(1)  # until the client is gone
            else:
                self.wfile.write(body[len(body) // 2 :])

    do_HEAD = do_GET


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files, server.calls, server.stalls = {}, [], ()
        for name in [name for name in os.environ if name.startswith("HF_") or name.upper().endswith("_PROXY")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))  # which moves the hub's own cache too
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_an_interrupted_download_is_done_once_by_two_terminals_and_never_again(tiny, hub):
    hub.files = {"model-q8_0.gguf": tiny.read_bytes(), "model-f16.gguf": b"too big"}
    short, heard = question(), []

    async def interrupted():
        def progress(text):
            heard.append(text)
            if text.startswith("Downloading"):
                task.cancel()

        task = asyncio.create_task(once(seat("our/model", notice=heard.append, progress=progress), short))
        await asyncio.wait([task])
        assert task.cancelled(), task.exception()

    hub.stalls = hub.files
    asyncio.run(interrupted())
    assert next(text for text in heard if "Downloading" in text).endswith("once: 145 MB.")
    hub.stalls, hub.calls = (), []

    with ThreadPoolExecutor() as terminals:  # each loop has a worker of its own
        replies = list(terminals.map(lambda _: asyncio.run(once(seat("our/model"), short)), range(2)))
    assert all(reply.text for reply in replies) and hub.calls.count("GET model-q8_0.gguf") == 1
    assert {path.name for path in weights.cache_folder().iterdir()} == {"our--model.gguf", "our--model.lock"}

    hub.calls = []
    assert asyncio.run(once(seat("our/model"), short)).text and hub.calls == []


@needs_extra
def test_a_model_that_cannot_be_converted_is_refused_before_its_weights_are_downloaded(hub):
    hub.files = dict.fromkeys(("tokenizer.json", "tokenizer_config.json", "model.safetensors"), b"{}")
    hub.files["config.json"] = b'{"model_type": "bert"}'
    with pytest.raises(InputError, match="its architecture is bert"):
        asyncio.run(once(seat("our/model"), question()))
    assert "GET model.safetensors" not in hub.calls


@needs_extra
def test_a_mistyped_hub_name_is_explained(hub):
    with pytest.raises(InputError, match="no model our/typo"):
        asyncio.run(once(seat("our/typo"), question()))
