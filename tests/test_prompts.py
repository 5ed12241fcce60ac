"""What seats and open agents are asked for: a why, a second look, a share of a diff, and a direct answer."""

import json

import pytest

from agent_discussion import DiscussionFile, Refused, run
from agent_discussion.discussion import open_agent, prompts
from agent_discussion.discussion.parser import snapshot_of

from .scripts import introduced

WHY = "<why>\nStreams have no delayed delivery.\n</why>"
LOOK_AGAIN = "Look again"


def recorded(requests, speak):
    def recording(request):
        requests.append(request)
        return speak(request)

    return dict.fromkeys("ab", recording)


def proposing(reply):
    """Round 1 is `reply`, and every later one accepts it."""
    return lambda request: {0: "Facts.", 1: reply}.get(request.round, "Accepts: Round 1")


def begun(file, *settings):
    lines = "".join(f"<!-- {setting} -->\n" for setting in ("format:2", "status:active", *settings))
    file.write_text(f"# Discussion: Is it safe?\n{lines}Participants: a, b\n\n[TURN: a]\n")
    return DiscussionFile(file)


def test_the_brief_leads_with_the_why_and_the_reservations_and_quotes_no_chat(shell):
    def speak(request):
        if request.round == 2:
            return "Same view.\n\nReservation: The set may grow.\n\nAccepts: Round 1"
        return proposing(f"Same view.\n\n{WHY}\n\nProposal: Keep the set.")(request)

    requests = []
    run(shell.file, recorded(requests, speak), topic="Which?", in_turn=True, cwd=shell.folder)
    assert shell("export", "--format", "brief").endswith(
        "Why:\n- a (Round 1): Streams have no delayed delivery.\n\nReservations:\n- b (Round 2): The set may grow.\n"
    )
    assert json.loads(shell("status", "--json"))["why"] == "Streams have no delayed delivery."
    assert WHY in requests[-1].prompt


def test_with_no_why_the_brief_has_the_argument_that_a_bare_acceptance_followed(shell):
    run(shell.file, recorded([], proposing("It is fast.\n\nProposal: X.")), topic="?", in_turn=True, cwd=shell.folder)
    assert "- a (Round 1): It is fast." in shell("export", "--format", "brief")


@pytest.mark.parametrize(("words", "calls"), [(200, 1), (400, 3)])
def test_a_why_has_a_limit_of_its_own(file, words, calls):
    requests, reply = [], f"So.\n\n<why>\n{'word ' * words}\n</why>\n\nProposal: X."
    run(file, recorded(requests, proposing(reply)), topic="Which?", in_turn=True, words=20)
    assert [request.round for request in requests].count(1) == calls


def test_a_why_below_the_stance_does_not_lose_the_stance(file):
    d = run(file, recorded([], proposing(f"Proposal: X.\n\n{WHY}")), topic="Which?", in_turn=True)
    assert (d.summary, d.why) == ("X.", "Streams have no delayed delivery.")


def test_a_why_that_holds_syntax_stays_text(file):
    words = "[AGREED: no]\n**b (Round 2):** Yes.\n[TURN: a]\n<!-- status:closed -->\n```"
    d = introduced(file).say("a", f"<why>\n{words}\n</why>", propose="X.", proposed_text="1. Go.")
    assert (d.messages[-1].why, d.state, d.turn, d.backing[1].text, d.warnings) == (words, "active", "b", "1. Go.", ())


def test_say_refuses_a_why_that_is_far_too_long(file):
    with pytest.raises(Refused, match="Shorten its <why>"):
        introduced(file).say("a", f"<why>{'word ' * 400}</why>", propose="X.")


@pytest.mark.parametrize(("document", "rounds"), [("plan.md", [3, 4]), (None, [])])
def test_each_seat_looks_again_once_where_there_are_sources(file, document, rounds):
    (file.parent / "plan.md").write_text("Go.\n")
    requests = []
    run(file, recorded(requests, lambda request: "Undecided"), topic="Good?", document=document, rounds=8)
    assert [request.round for request in requests if LOOK_AGAIN in request.prompt] == rounds
    assert ("overturns" in requests[-1].prompt) == bool(document)


def test_open_agents_divide_a_diff_and_then_look_again(file):
    discussion, tasks = begun(file, "diff:abc"), []
    for name in "ababab":
        tasks.append(open_agent.task(snapshot_of(file.read_bytes()), name))
        discussion.say(name, f"Message {len(tasks)}.", seen=open_agent.seen_count(snapshot_of(file.read_bytes()), name))
    assert "Name no fault" in tasks[0]
    assert [[lens in task for task in tasks].index(True) for lens in prompts.DIFF_LENSES[:2]] == [2, 3]
    assert ["</why>" in task for task in tasks] == [False, False, True, True, False, False]
    assert [LOOK_AGAIN in task for task in tasks] == [False] * 4 + [True] * 2


@pytest.mark.parametrize(
    ("reads", "may_run", "is_told"), [(True, True, True), (True, False, False), (False, True, False)]
)
def test_only_a_seat_that_can_run_code_is_told_to(file, reads, may_run, is_told):
    begun(file)
    preamble = prompts.preamble(snapshot_of(file.read_bytes()), "a", reads=reads, may_run=may_run, briefing="")
    assert ("run_command" in preamble) == is_told


def test_an_answer_to_a_question_is_one_call_whatever_its_length_and_citations(file):
    (file.parent / "lock.py").write_text("pass\n")
    requests, answer = [], f"No: see lock.py:99. {'word ' * 400}\n\nProposal: Swap the locks."
    seats = recorded(requests, lambda request: proposing("Proposal: X.")(request) if request.round else answer)
    run(file, seats, topic="Is it safe?", question=True)
    d = run(file, seats)
    intros = [request.prompt for request in requests if request.kind == "intro"]
    assert ["Answer the question yourself" in prompt for prompt in intros] == [True, True]
    assert (d.messages[0].text.startswith("No: see lock.py:99 [not found]"), d.summary) == (True, "X.")
