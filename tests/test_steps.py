"""Seats think at the same time, form their own view first, and can ask."""

import asyncio
import threading

import pytest

from agent_discussion import DiscussionFile, InputError, Refused, read, run

from .scripts import introduced, said, stubborn


def merging(request):
    """Opens with a view of its own, and then accepts the first Round that saw all the openings."""
    d = request.discussion
    if request.kind == "intro":
        return f"Facts of {request.name}."
    if d.round == 0:
        return f"View of {request.name}.\n\nProposal: Do as {request.name} says."
    return f"Accepts: Round {d.standing[0].proposal.round}" if d.standing else "Proposal: Do it all."


def test_openings_are_written_side_by_side_and_blind_and_bind_nobody(file):
    everyone_drafts, requests, positions = threading.Barrier(3, timeout=30), [], {}

    def speak(request):
        requests.append(request)
        if request.round in (1, 2, 3):
            everyone_drafts.wait()
        return merging(request)

    def listen(event):
        if event.discussion:
            positions[event.discussion.round] = event.discussion.positions

    d = run(file, dict.fromkeys("abc", speak), topic="Which?", on_event=listen)
    for request in [request for request in requests if request.round in (1, 2, 3)]:
        assert "View of" not in request.prompt + request.discussion.model_dump_json()
        assert all(f"Facts of {name}." in request.prompt for name in "abc")
    assert positions[3] == {"a": None, "b": None, "c": None}
    assert [message.saw for message in d.messages[3:]] == [0, 0, 0, None, None, 4]
    assert (d.state, d.summary, d.round) == ("agreed", "Do it all.", 6)


def test_an_opening_stays_blind_when_its_seat_starts_after_the_others_have_posted(file):
    discussion, requests = introduced(file), []
    discussion.say("a", "View of a.", propose="X.")

    def speak(request):
        requests.append(request)
        discussion.stop()
        return "Undecided"

    run(file, {"b": speak})
    assert "View of a" not in requests[0].prompt + requests[0].discussion.model_dump_json()


def test_wait_holds_the_others_intros_and_openings_back_until_an_open_agent_has_given_its_own(shell):
    with DiscussionFile(shell.file) as discussion:
        for name in "ab":
            discussion.join(name, "Which?")
        discussion.say("a", "Facts of a.")
        assert "Facts of a." not in shell("wait", "--agent", "b")
        discussion.say("b", "Facts of b.")
        discussion.say("a", "View of a.", propose="X.")
        before = shell("wait", "--agent", "b")
        assert ("Facts of a." in before, "View of a." in before, "--seen 2 " in before) == (True, False, True)
        shell("say", "--agent", "b", "--seen", "2", "View of b.", "--propose", "Y.")
        discussion.say("a", "Third.")
    after = shell("wait", "--agent", "b")
    assert ("View of a." in after, "Third." in after, read(shell.file).messages[3].saw) == (True, True, 0)


def test_there_are_no_openings_when_the_limit_cannot_spare_them(file):
    d = run(file, dict.fromkeys("abcd", stubborn), topic="Which?")
    assert [message.saw for message in d.messages[4:8]] == [None, None, 1, 1]


def test_in_turn_is_recorded_and_has_every_round_see_all_before_it(file):
    d = run(file, dict.fromkeys("abc", stubborn), topic="Which?", in_turn=True)
    assert (d.settings.in_turn, {message.saw for message in d.messages}) == (True, {None})
    assert [message.speaker for message in d.messages if message.round] == list("abc" * 4)


def test_a_draft_that_accepts_a_round_that_it_was_not_shown_is_asked_for_again_in_turn(file):
    requests = []

    def seconder(request):
        requests.append(request)
        return "Facts." if request.kind == "intro" else "Accepts: Round 1"

    d = run(file, {"a": stubborn, "b": seconder}, topic="Which?")
    shown = [("Point 1." in request.prompt, bool(request.fault)) for request in requests[1:]]
    assert shown == [(False, False), (True, False)]
    assert (d.summary, d.messages[3].saw) == ("Do as a says.", None)


def test_no_draft_is_started_that_the_limit_would_not_let_in(file):
    rounds = []

    def speak(request):
        rounds.append(None if request.fault else request.round)
        return stubborn(request)

    run(file, dict.fromkeys("abc", speak), topic="Which?", rounds=14)
    assert sorted(filter(None, rounds)) == list(range(1, 15))


def test_a_draft_begun_before_a_drop_counts_only_once_its_seat_has_seen_the_objection(file):
    read_backs = []

    async def speak(request):
        if request.name == "c" and request.round == 3:
            return "It loses data.\n\nProposal: Y."
        if request.round == 5 and not request.fault:
            DiscussionFile(file).drop("c")
        if request.fault and request.name == "b":
            read_backs.append(request.fault)
        return "Accepts: Round 4" if request.round > 4 else merging(request)

    d = run(file, dict.fromkeys("abc", speak), topic="Which?")
    assert (d.state, said(d)[-2:], d.dropped) == ("agreed", ["b Round 5", "a Round 6"], ("c",))
    assert "It loses data." in read_backs[-1]


def test_three_seats_that_vote_alike_are_done_and_the_users_words_are_recorded(file):
    requests = []

    def speak(request):
        requests.append(request)
        return "Facts." if request.kind == "intro" else "It is safe.\n\nProposal: **MERGE**"

    d = run(file, dict.fromkeys("abc", speak), topic="Merge it?", options=["merge", "block"])
    assert (d.summary, d.round, sum(bool(request.fault) for request in requests)) == ("merge", 3, 3)
    assert not any("It is safe" in request.prompt for request in requests if not request.fault)


def test_a_vote_for_something_else_is_asked_for_again(file):
    def speak(request):
        return "Proposal: block" if request.fault else "Risky.\n\nProposal: Do not merge yet."

    assert run(file, dict.fromkeys("ab", speak), topic="Merge it?", options=["merge", "block"]).summary == "block"


def test_an_open_agent_cannot_vote_for_something_else(file):
    file.write_text('# Discussion: Which queue?\n<!-- format:2 -->\n<!-- options:["merge", "block"] -->\n\n[TURN: a]\n')
    with pytest.raises(Refused, match="merge; block"):
        introduced(file).say("a", "Hmm.", propose="Wait.")


@pytest.mark.parametrize("options", [["merge"], ["merge", "Merge."], ["merge", "a\nb"]])
def test_options_that_cannot_be_told_apart_are_refused(file, options):
    with pytest.raises(InputError, match="--option"):
        run(file, dict.fromkeys("ab", stubborn), topic="Merge it?", options=options)
    assert not file.exists()


def asking(request):
    return "I assume one.\n\n**Question for user:** How many hosts?" if request.kind == "intro" else merging(request)


def test_the_intros_questions_hold_the_seats_back_until_a_note_answers(file):
    prompts = []

    def speak(request):
        prompts.append((request.kind, "Three hosts." in request.prompt))
        return asking(request)

    async def answer(patience):
        assert [question.text for question in read(file).open_questions] == ["How many hosts?"] * 2
        DiscussionFile(file).note("Three hosts.")
        await asyncio.Event().wait()

    d = run(file, {"a": speak, "b": speak}, topic="Which?", patience=300, wait_for_answers=answer)
    assert set(prompts) == {("intro", False), ("round", True)}
    assert (d.state, d.open_questions, d.messages[3].saw) == ("agreed", (), 0)


def test_going_on_without_an_answer_in_one_terminal_sets_the_other_going(file):
    async def enter(patience):
        pass

    other = threading.Thread(target=run, args=(file, {"b": asking}), kwargs={"patience": 300}, daemon=True)
    other.start()
    d = run(file, {"a": asking}, topic="Which?", patience=300, wait_for_answers=enter)
    other.join(30)
    assert (d.state, len(d.open_questions), other.is_alive()) == ("agreed", 2, False)


def test_a_newcomer_does_not_call_off_openings_that_are_being_written(file):
    openings = []

    async def speak(request):
        if request.kind == "round" and request.discussion.round == 0:
            openings.append(request.name)
            if len(openings) == 3:
                newcomer.start()
            while len(openings) < 4:
                await asyncio.sleep(0.01)
        return stubborn(request)

    newcomer = threading.Thread(target=run, args=(file, {"d": speak}), daemon=True)
    d = run(file, dict.fromkeys("abc", speak), topic="Which?")
    newcomer.join(30)
    assert (sorted(openings), [message.saw for message in d.messages[4:8]]) == (list("abcd"), [0] * 4)
