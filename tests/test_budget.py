"""--budget: what starts a call, what is charged, and what the file keeps."""

import asyncio
import contextlib
import re
import shlex
import subprocess
import sys

import pytest

from agent_discussion import DiscussionFile, SeatError, arun, run, run_roundtable
from agent_discussion.drivers.base import Reply
from agent_discussion.drivers.chat.server import Server
from agent_discussion.drivers.function import Function
from agent_discussion.errors import BudgetSpent, InputError
from agent_discussion.events import Usage
from agent_discussion.runner import speaker

from .conftest import until
from .makers import wire_chat
from .makers.standin import Call, StandIn, calls_then


def never_agree(request):
    return "Facts." if request.kind == "intro" else f"Point.\n\nProposal: Plan {request.round} of {request.name}."


def seats(names):
    return dict.fromkeys(names, never_agree)


class Maker:
    """Stands behind every function seat, and keeps the bill that a maker would send."""

    def __init__(self):
        self.used = {"cost": 0.1}
        self.calls, self.at_once, self.most_at_once = [], 0, 0

    async def before(self, request, show):
        await asyncio.sleep(0.02)

    async def reply(self, request, show):
        self.calls.append(request.name)
        self.at_once += 1
        self.most_at_once = max(self.most_at_once, self.at_once)
        try:
            await self.before(request, show)
        finally:
            self.at_once -= 1
        used = dict(self.used)
        model = used.pop("model", None)
        return Reply(never_agree(request), [Usage(**used)], model)


@pytest.fixture
def maker(monkeypatch):
    maker = Maker()
    monkeypatch.setattr(Function, "reply", maker.reply)
    return maker


def spent(file):
    return round(sum(DiscussionFile(file).read().settings.spent.values()), 6)


def pause_of(file, names="ab", **options):
    with pytest.raises(BudgetSpent) as pause:
        run(file, seats(names), topic="Which?", **options)
    return str(pause.value)


def test_no_call_starts_that_what_is_left_would_not_cover(file, maker):
    maker.used = {"cost": 0.4}
    assert re.search(r"spent \$0\.80 of its budget of \$1\.00, and .'s next .* \$0\.40", pause_of(file, budget=1))
    assert len(maker.calls) == 2
    assert len(DiscussionFile(file).read().messages) == 2


def test_eight_seats_do_not_all_start_on_a_small_budget(file, maker):
    maker.used = {"cost": 1.0}
    assert "$1.00 of its budget of $0.50" in pause_of(file, "abcdefgh", budget=0.5)
    assert len(maker.calls) == 1


def test_calls_in_flight_count(file, maker):
    pause_of(file, "abcdefgh", budget=0.55)
    assert len(maker.calls) == 5
    assert spent(file) == 0.5


def test_a_call_that_fits_once_the_others_have_ended_waits_for_them(file, maker):
    maker.used = {"cost": 0.001}
    assert run(file, seats("abcdefgh"), topic="Which?", budget=0.5).state == "deadlocked"
    assert maker.most_at_once > 1


def test_an_ample_budget_holds_nobody_up(file, maker):
    everyone = asyncio.Barrier(8)

    async def meet(request, show):
        if request.kind == "intro":
            await asyncio.wait_for(everyone.wait(), 30)

    maker.before = meet
    assert run(file, seats("abcdefgh"), topic="Which?", budget=20).state == "deadlocked"


def test_a_budget_of_nothing_makes_no_call(file, maker):
    pause_of(file, budget=0)
    assert maker.calls == []


@pytest.mark.parametrize("again", [{}, {"budget": 0.45}])
def test_resuming_does_not_renew_the_budget(file, maker, again):
    pause_of(file, budget=0.45)
    pause_of(file, **again)
    assert len(maker.calls) == 4


def test_a_new_budget_is_the_new_total(file, maker):
    pause_of(file, budget=0.45)
    assert "$0.70 of its budget of $0.75" in pause_of(file, budget=0.75)
    assert len(maker.calls) == 7


def test_reopening_does_not_renew_the_budget(file, maker):
    run(file, seats("ab"), topic="Which?", rounds=3, budget=0.65)
    DiscussionFile(file).reopen()
    pause_of(file)
    assert len(maker.calls) == 6


def test_a_budget_that_another_process_lowers_binds_the_running_seats(file, maker):
    async def lower(request, show):
        if request.round == 4:
            with file.open("a") as text:
                text.write("\n<!-- budget:0.7 -->\n")

    maker.before = lower
    assert "$0.70 of its budget of $0.70" in pause_of(file, budget=50, in_turn=True)


def test_a_roundtable_is_charged_for_the_call_before_its_file_begins(file, monkeypatch):
    calls = []

    async def reply(self, request, show):
        calls.append(request.kind)
        return Reply("Motion: We should move the queue.\n\nEvidence: It is slow.", [Usage(cost=0.3)])

    monkeypatch.setattr(Function, "reply", reply)
    for budget in (0.5, None):
        with pytest.raises(BudgetSpent, match=r"\$0\.30 of its budget of \$0\.50"):
            run_roundtable(file, {"model": never_agree}, motion="Move the queue?", budget=budget)
    assert calls == ["motion"]


def test_a_call_that_a_note_cancels_is_charged(file, maker):
    async def interrupt(request, show):
        if len(maker.calls) == 3:
            DiscussionFile(file).note("Be cheap.")
            await asyncio.Event().wait()

    maker.before = interrupt
    run(file, seats("ab"), topic="Which?", rounds=3, in_turn=True, budget=10)
    assert spent(file) == round(0.1 * len(maker.calls), 6) == 0.6


def test_calls_that_are_interrupted_by_the_user_are_charged(file, maker):
    async def main():
        reached = asyncio.Event()

        async def stall(request, show):
            if request.kind == "round":
                reached.set()
                await asyncio.Event().wait()

        maker.before = stall
        running = asyncio.create_task(arun(file, seats("ab"), topic="Which?", in_turn=True, budget=10))
        await reached.wait()
        running.cancel()
        await asyncio.wait([running])

    asyncio.run(main())
    assert spent(file) == 0.3


@pytest.mark.parametrize(("begins", "dollars"), [(True, 0.6), (False, 0.5)])
def test_a_failed_call_is_charged_if_the_model_had_begun(file, maker, monkeypatch, begins, dollars):
    async def fail_once(request, show):
        if len(maker.calls) == 3:
            if begins:
                show("Half a reply")
            raise SeatError("Try again.", passing=True)

    monkeypatch.setattr(speaker, "BACKOFF", (0,))
    maker.before = fail_once
    run(file, seats("ab"), topic="Which?", rounds=3, in_turn=True, budget=10)
    assert spent(file) == dollars


def usage_after(file, **options):
    events = []
    run(file, seats("ab"), topic="Which?", rounds=4, on_event=events.append, **options)
    notices = [event.text for event in events if event.kind == "notice"]
    return {event.name: event.usage for event in events if event.kind == "usage"}, notices


@pytest.mark.parametrize("model", ["claude-sonnet-4-5", "anthropic/claude-sonnet-4-5"])
@pytest.mark.parametrize("budget", [None, 10])
def test_tokens_are_priced_and_called_an_estimate(file, maker, model, budget):
    # Anthropic's prices for a million tokens: $3 in, $0.30 from the cache, $3.75 into it, and $15 out.
    maker.used = {"input_tokens": 30_000, "cache_read_tokens": 10_000, "cache_write_tokens": 10_000}
    maker.used |= {"output_tokens": 1000, "model": model}
    usage, _ = usage_after(file, budget=budget)
    assert usage["a"].estimated
    assert usage["a"].cost == pytest.approx(3 * (0.03 + 0.003 + 0.0375 + 0.015))


def test_a_reported_cost_is_no_estimate(file, maker):
    maker.used = {"cost": 0.1, "input_tokens": 30_000, "model": "claude-sonnet-4-5"}
    usage, _ = usage_after(file, budget=10)
    assert (usage["a"].cost, usage["a"].estimated) == (pytest.approx(0.3), False)


def test_a_seat_that_cannot_be_priced_is_named_once(file, maker):
    maker.used = {"input_tokens": 100, "model": "my-own-model"}
    usage, notices = usage_after(file, budget=0.01)
    assert usage["a"].cost is None
    assert sum(notice.startswith("a reports no cost") for notice in notices) == 1


def test_without_a_budget_nothing_is_written(file, maker):
    run(file, seats("ab"), topic="Which?")
    assert not re.search("budget|spent", file.read_text())


def test_the_price_list_is_not_loaded_for_seats_that_give_no_tokens(file):
    program = (
        "import sys, agent_discussion as library\n"
        "speak = lambda request: f'Point {request.round}.\\n\\nProposal: As {request.name} says.'\n"
        "library.run('discussion.md', {'a': speak, 'b': speak}, topic='Which?')\n"
        "print('genai_prices' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"


def test_the_marker_stays_in_the_last_ten_lines_and_is_seldom_repeated(file, maker):
    run(file, seats("abcdefgh"), topic="Which?", budget=20)
    lines = file.read_text().splitlines()
    markers = [number for number, line in enumerate(lines) if line.startswith("[")]
    for number, line in enumerate(lines):
        ends_an_append = line.startswith("<!-- spent:") and not lines[number + 1]
        if ends_an_append:
            assert any(number - 9 <= marker <= number for marker in markers)
    assert len(markers) < 1.5 * len(DiscussionFile(file).read().messages)
    assert lines[-1] == "[DEADLOCKED]"
    assert DiscussionFile(file).read().warnings == ()


@pytest.fixture
def server(monkeypatch):
    def answer(conversation):
        return f"Point.\n\nProposal: Plan {len(server.conversations)}."

    with StandIn(answer) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        yield server


def test_a_first_call_is_refused_if_its_prompt_alone_costs_too_much(shell, server):
    (shell.folder / "notes.md").write_text("The queue is slow. " * 4000)
    arguments = shlex.split("--agent a=openai:gpt-5 --agent b=openai:gpt-5 --topic Which? --context notes.md")
    assert "next call would cost about $0.03" in shell(*arguments, "--budget", "0.01", code=5)
    assert server.conversations == []


def test_seats_in_several_processes_share_one_budget(shell, server, monkeypatch):
    # Each call uses 16,720 tokens at $1.25 a million and 10 at $10, which is $0.021. So four calls fit.
    monkeypatch.setattr(wire_chat, "INPUT_TOKENS", 16_720)
    joining = ["--topic", "Which?", "--budget", "0.1"]
    for name in "abcdef":
        DiscussionFile(shell.file).join(name, "Which?")
    with shell.file.open("a") as file:
        file.writelines(f"<!-- seat:{name}=openai:gpt-5 -->\n" for name in "abcdef")
    processes = [shell.start("--agent", f"{name}=openai:gpt-5", *joining) for name in "abcdef"]
    for process in processes[4:]:
        assert "$0.08 of its budget of $0.10" in shell.finish(process, code=5)
    assert (len(server.conversations), spent(shell.file)) == (4, 0.084)


def looks(count):
    return calls_then([Call("list_files", {})] * count, "Point.\n\nProposal: Keep it.")


def test_a_turn_of_many_tool_calls_pauses_between_its_requests(shell, server, monkeypatch):
    monkeypatch.setattr(wire_chat, "INPUT_TOKENS", 39_920)  # $0.05 a request
    server.script = looks(20)
    said = shell(*shlex.split("--agent a=openai:gpt-5 --agent b=openai:gpt-5 --topic Which? --budget 0.27"), code=5)
    assert "$0.25 of its budget of $0.27" in said and "would cost about $0.05" in said
    assert (len(server.conversations), spent(shell.file)) == (5, 0.25)


def test_other_processes_see_what_a_long_turn_has_spent_before_it_ends(file, server, monkeypatch):
    monkeypatch.setattr(wire_chat, "INPUT_TOKENS", 39_920)

    def script(asked):
        if len(asked.said("tool")) == 4:
            until(lambda: spent(file) >= 0.1)
            seen_in_time.append(True)
        return looks(20)(asked)

    server.script, seen_in_time = script, []
    with pytest.raises(BudgetSpent):
        run(file, {"a": "openai:gpt-5", "b": "openai:gpt-5"}, topic="Which?", budget=0.5)
    assert seen_in_time


@pytest.mark.parametrize("requests", [[Usage(1, 40_000)] * 10, [Usage(10, 400_000)]], ids=["each", "their sum"])
def test_many_requests_are_not_priced_as_one_long_one(file, monkeypatch, requests):
    async def reply(self, request, show):
        return Reply(never_agree(request), requests, "claude-sonnet-4-5")

    monkeypatch.setattr(Function, "reply", reply)
    usage, _ = usage_after(file)
    assert (usage["a"].calls, usage["a"].cost) == (3, pytest.approx(3 * 0.4 * 3))  # a long one costs $6 a million


@pytest.fixture
def hosted(server, monkeypatch):
    monkeypatch.setattr(Server, "is_on_own_network", False)
    return server


def test_a_hosted_model_with_no_price_is_refused_before_any_seat_is_asked(file, hosted):
    agents = {"a": "openai:gpt-5", "b": "openai:my-own-model"}
    with pytest.raises(InputError, match="No price is known for my-own-model"):
        run(file, agents, topic="Which?", budget=5)
    assert hosted.conversations == []
    assert run(file, agents, topic="Which?", rounds=2).over


def test_a_model_on_the_users_own_server_needs_no_price(file, server):
    assert run(file, dict.fromkeys("ab", "openai:my-own-model"), topic="Which?", rounds=2, budget=5).over


def test_a_hosted_server_that_reports_no_tokens_is_still_charged_for(file, hosted, monkeypatch):
    monkeypatch.setattr(wire_chat, "INPUT_TOKENS", 0)
    monkeypatch.setattr(wire_chat, "OUTPUT_TOKENS", 0)
    with pytest.raises(BudgetSpent):
        run(file, dict.fromkeys("ab", "openai:gpt-5"), topic="Which?", budget=0.01)


def test_the_budget_follows_a_discussion_to_another_machine(tmp_path, maker):
    subprocess.run(["git", "init", "--quiet", "--bare", tmp_path / "shared.git"], check=True)
    for clone, options in (("here", {"budget": 0.35}), ("there", {})):
        subprocess.run(["git", "clone", "--quiet", "shared.git", clone], cwd=tmp_path, check=True, capture_output=True)
        with contextlib.chdir(tmp_path / clone):
            assert "$0.30 of its budget of $0.35" in pause_of("discussion.md", remote="origin", **options)
    assert len(maker.calls) == 3
