"""No false agreement: where one line decides something, the seat is asked for it."""

import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_discussion import DiscussionFile, SeatError, run, shell

from . import awkward
from .makers.standin import StandIn
from .scripts import introduced, stubborn


@pytest.mark.parametrize("name", awkward.NAMES)
def test_an_awkward_reply_from_a_program(file, name):
    awkward.check(file, name, f"cmd:{shell.join([sys.executable, '-S', awkward.__file__, name])}")


@pytest.mark.parametrize("name", awkward.NAMES)
def test_an_awkward_reply_from_a_chat_api(file, name, monkeypatch):
    with StandIn(lambda conversation: awkward.respond(name, conversation.text)) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        awkward.check(file, name, "openai:stand-in")


@pytest.mark.parametrize("filler", ["My position is unchanged.", "See above.", "Same as before.", "維持原判。"])
def test_two_opposed_seats_with_the_same_filler_do_not_agree(file, filler):
    def speak(request):
        if request.kind == "intro":
            return "Facts."
        return f"Proposal: Do as {request.name} says." if request.fault else f"I still differ.\n\nProposal: {filler}"

    assert run(file, {"a": speak, "b": speak}, topic="Which?").state == "deadlocked"


def test_a_read_back_is_of_the_same_kind_and_round_and_shows_the_exact_words(file):
    introduced(file).say("a", "One.", propose="Keep it.")
    requests = []

    def speak(request):
        requests.append(request)
        if request.round == 3:
            DiscussionFile(file).stop()
        return "It is sound.\n\nAccepts: Round 1"

    run(file, {"a": speak, "b": speak})
    draft, read_back = [request for request in requests if request.name == "b"][-2:]
    assert (draft.fault, read_back.kind, read_back.round) == (None, "round", 2)
    assert "<words>\nKeep it.\n</words>" in read_back.fault
    assert "<reply>\nIt is sound.\n\nAccepts: Round 1\n</reply>" in read_back.prompt


def test_what_a_saved_draft_confirmed_is_not_asked_again_after_a_restart(file):
    discussion, asked = introduced(file, "a", "b", "c"), []
    discussion.note("Go on.", to="a")
    for name in "abc":
        discussion.say(name, f"Thoughts of {name}.", seen=4)
    discussion.say("a", "Four.", propose="X.")

    def speak(request):
        asked.append(request.name)
        if request.name == "b":
            raise OSError("It is down.")
        return "It is sound.\n\nAccepts: Round 4"

    with pytest.raises(Exception, match="It is down"):
        run(file, {"c": speak, "b": speak})
    d = run(file, {"c": speak, "b": lambda request: "Accepts: Round 4"})
    assert (d.summary, asked.count("c")) == ("X.", 2)


LINES = ["Proposal: X.", "Proposal: Y.", "Deadlock: cost", "Undecided", "Hmm.", "Accepts: Round 1, if cheap"]
LINES += [f"Accepts: Round {number}" for number in range(1, 7)]


@settings(max_examples=150)
@given(st.randoms(use_true_random=False), st.sampled_from(["ab", "abc"]), st.booleans())
def test_no_seat_is_counted_as_backing_words_that_its_own_last_answer_did_not_confirm(
    tmp_path_factory, chance, everyone, in_turn
):
    last_answers = {}
    scripts = {name: [chance.choice(LINES) for _ in range(60)] for name in everyone}

    async def speak(request):
        if request.kind == "intro":
            return "Facts."
        line = scripts[request.name].pop() if scripts[request.name] else "Undecided"
        is_read_back = request.is_read_back
        before = last_answers.get((request.name, request.round))
        line = before[0] if is_read_back and len(scripts[request.name]) % 2 else line  # often, it just confirms
        last_answers[request.name, request.round] = line, is_read_back
        return line if is_read_back else f"Words {len(scripts[request.name])}.\n\n{line}"

    file = tmp_path_factory.mktemp("read-back") / "discussion.md"
    d = run(file, dict.fromkeys(everyone, speak), topic="Which?", in_turn=in_turn, cwd=file.parent)
    for message in d.messages:
        backed = d.backing.get(message.round) if message.kind == "round" and message.saw != 0 else None
        if backed:
            line, was_read_back = last_answers[message.speaker, message.round]
            named = d.backing[int(line.split()[-1])].title if line.startswith("Accepts") else line.split(": ")[1]
            assert named == backed.title, file.read_text()
            assert was_read_back or message.round == backed.round


@pytest.mark.parametrize("everyone", ["ab", "ba"])
def test_a_conditional_vote_is_no_vote_whichever_seat_gives_it(file, everyone):
    def speak(request):
        if request.name == "a":
            return "Proposal: block" if request.fault else "Only once the tests pass.\n\nProposal: merge"
        return "Proposal: merge"

    d = run(file, dict.fromkeys(everyone, speak), topic="Merge it?", options=["merge", "block"])
    assert (d.state, d.positions["a"]) == ("deadlocked", "block")


def test_a_condition_above_an_acceptance_of_ones_own_opening_is_no_agreement(file):
    def a(request):
        if request.round <= 1:
            return "Proposal: X."
        return "Undecided" if request.fault else "Only with backups.\n\nAccepts: Round 1"

    assert run(file, {"a": a, "b": lambda request: "Accepts: Round 1"}, topic="Which?").state == "deadlocked"


def test_a_function_whose_reply_holds_a_changing_number_still_confirms_by_giving_it_again(file):
    clock = iter(range(1000))
    seats = {"a": lambda request: "Proposal: X.", "b": lambda request: f"It took {next(clock)} ms.\n\nAccepts: Round 1"}
    assert run(file, seats, topic="Which?").summary == "X."


def test_a_usage_limit_that_counts_down_stops_the_run(file):
    program = "import time; print('Your limit lifts in', time.time_ns() % 9999, 'seconds.')"
    with pytest.raises(SeatError, match="Your limit lifts in"):
        run(file, {"a": f"cmd:{shell.join([sys.executable, '-c', program])}", "b": stubborn}, topic="Which?")


def test_a_seat_whose_answers_never_fit_its_message_is_not_called_for_ever(file):
    calls = []

    def b(request):
        calls.append(request.round)
        if request.is_read_back:
            return "Accepts: Round 1"
        return '<edit round="1">\n<old>One</old><new>Two</new>\n</edit>\nAccepts: Round 1, with this edit'

    seats = {"a": lambda request: "<proposal>\nOne.\n</proposal>\nProposal: X." if request.round else "Facts.", "b": b}
    d = run(file, seats, topic="Which?", in_turn=True, rounds=3)
    assert (d.state, calls.count(2)) == ("deadlocked", 5)


def test_a_new_condition_from_a_seat_that_backed_the_proposal_before_is_no_agreement(file):
    def b(request):
        if request.round < 3:
            return "Accepts: Round 1"
        return "Undecided" if request.is_read_back else "Now only if we take a backup first.\n\nAccepts: Round 1"

    def a(request):
        return "Proposal: Keep it." if request.round == 1 else "Undecided" if request.round == 3 else "Accepts: Round 1"

    d = run(file, {"a": a, "b": b}, topic="Which?", in_turn=True, rounds=6)
    assert (d.backing[2].title, d.state, d.positions["b"]) == ("Keep it.", "deadlocked", None)


def test_a_model_that_answers_with_its_whole_conditional_reply_again_has_confirmed_nothing(file, monkeypatch):
    with StandIn(lambda conversation: "Only if we take a backup first.\n\nAccepts: Round 1") as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        seats = {
            "a": lambda request: "Proposal: X." if request.round < 3 else "Accepts: Round 1",
            "b": "openai:stand-in",
        }
        d = run(file, seats, topic="Which?", in_turn=True, rounds=3)
    assert (d.state, d.positions["b"]) == ("deadlocked", None)


@pytest.mark.parametrize(("line", "options"), [("Accepts: Round 1", None), ("Proposal: merge", ["merge", "block"])])
def test_a_bare_acceptance_or_vote_costs_no_second_call(file, line, options):
    requests = []

    def speak(request):
        requests.append(request)
        return "Proposal: merge" if request.round == 1 else line

    d = run(
        file, {"a": speak, "b": speak}, topic="Merge it?", in_turn=True, **({"options": options} if options else {})
    )
    assert (d.summary, [request.fault for request in requests]) == ("merge", [None] * 5)


def test_a_read_back_does_not_send_the_document_or_the_context_again(file):
    (file.parent / "plan.md").write_text("Words of the plan.\n")
    (file.parent / "notes.md").write_text("Words of the notes.\n")
    requests = []

    def speak(request):
        requests.append(request)
        return "It is sound.\n\nAccepts: Round 0"

    run(file, {"a": speak, "b": speak}, topic="Good?", document="plan.md", context=["notes.md"], in_turn=True)
    sent = [(request.is_read_back, "Words of the" in request.prompt + request.context) for request in requests]
    assert set(sent) == {(False, True), (True, False)}
