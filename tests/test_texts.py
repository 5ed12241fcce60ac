"""A proposal can carry a text, which seats revise by edits."""

import pytest
from hypothesis import assume, given

from agent_discussion import parse, run
from agent_discussion.discussion import replies, rules
from agent_discussion.discussion.parser import snapshot_of

from .test_text_stays_text import introduced, texts

PLAN = "## Steps\n1. Add a table.  \n2. Turn it on.\n\n```sh\nmake table\n```"


def edit(number, old, new):
    return f'<edit round="{number}">\n<old>{old}</old>\n<new>{new}</new>\n</edit>'


def revising(file, revision, **options):
    """a proposes PLAN, b answers with `revision`, and a accepts Round 2. Gives the result and what b was asked."""
    requests = []

    def a(request):
        if request.round == 1:
            return f"Two steps.\n\n<proposal>\n{PLAN}\n</proposal>\n\nProposal: The plan."
        return "Accepts: Round 2" if request.discussion.backing.get(2) else "Undecided"

    def b(request):
        requests.append(request)
        return revision if request.round == 2 else "Undecided"

    return run(file, {"a": a, "b": b}, topic="How?", in_turn=True, rounds=3, **options), requests[1:]


def test_an_edit_gives_the_whole_new_text_and_says_which_round_it_revises(file):
    d, _ = revising(file, f"Test first.\n\n{edit(1, '2. Turn it on.', '2. Test it.')}\n\nProposal: The plan.")
    assert (d.summary, d.agreed_text) == ("The plan.", PLAN.replace("Turn it on", "Test it"))
    assert (d.messages[3].revises, d.messages[3].text) == (1, "Test first.\n\nProposal: The plan.")
    assert "<edit" not in file.read_text()


def test_tags_on_lines_of_their_own_are_only_layout(file):
    d, _ = revising(file, edit(1, "\nAdd a table.\n", "\nAdd two.\n") + "\nProposal: Two tables.")
    assert d.agreed_text == PLAN.replace("Add a table", "Add two")


@pytest.mark.parametrize(
    ("revision", "reason"),
    [
        (edit(1, "Turn it off.", "x"), "is not in the text"),
        (edit(1, "table", "x"), "more than once"),
        (edit(1, "", "x"), "is empty"),
        (edit(1, "Turn it", "x") + "\n" + edit(1, "it on", "y"), "overlap"),
        (edit(1, "Steps", "x") + "\n" + edit(2, "Turn", "y"), "several Rounds"),
        (edit(7, "Steps", "x"), "no text to edit"),
        ('<edit round="1">\n<old>Steps</old>\n</edit>', "not in the form"),
        ("<edit>\n<old>Steps</old><new>x</new>\n</edit>", "must begin with"),
        ("<proposal>\nHalf of a text", "has no end"),
        ("<proposal>\nA text\n</proposal>\n" + edit(1, "Steps", "x"), "both"),
        ("<proposal>1. Back up.</proposal>", "alone on a line"),
        ('Here: <proposal title="x">\n1. Back up.\n</proposal>', "alone on a line"),
        ("One fix: " + edit(1, "Steps", "x").replace("\n", ""), "must begin with"),
        ("Yes.", "without that Round's text"),
    ],
)
def test_a_revision_that_cannot_be_made_goes_back_and_in_the_end_backs_nothing(file, revision, reason):
    d, requests = revising(file, f"{revision}\n\nProposal: The plan.")
    assert [reason in (request.fault or "") for request in requests] == [False, True, True]
    assert (d.state, d.backing[2]) == ("deadlocked", None)


@pytest.mark.parametrize(("new", "lines"), [("", ""), ("2. Wait.", "2. Wait.\n"), ("\n2. Wait.\n", "2. Wait.\n")])
def test_an_edit_of_a_whole_line_does_not_join_its_neighbours(file, new, lines):
    d, _ = revising(file, edit(1, "\n2. Turn it on.\n", new) + "\nProposal: Not yet.")
    assert d.agreed_text == PLAN.replace("2. Turn it on.\n", lines)


def test_a_seats_edits_in_a_code_fence_are_made(file):
    d, _ = revising(file, f"So.\n\n```xml\n{edit(1, 'Steps', 'Stages')}\n```\n\nProposal: Stages.")
    assert (d.agreed_text, d.messages[3].text) == (PLAN.replace("Steps", "Stages"), "So.\n\nProposal: Stages.")


def test_edits_that_come_with_an_acceptance_back_nothing(file):
    d, requests = revising(file, edit(1, "Steps", "Stages") + "\n\nAccepts: Round 1")
    assert ("both changes a text and accepts" in requests[1].fault, d.backing[2]) == (True, None)


def test_a_text_is_outside_words_and_has_a_limit_of_its_own(file):
    _, requests = revising(file, edit(1, "Steps", "word " * 300) + "\nProposal: More.", text_words=200)
    assert "the limit is 200" in requests[1].fault
    assert "The text of Round 1, 14 words" in requests[0].prompt


def test_prompts_hold_only_the_texts_that_are_on_the_table(file):
    (file.parent / "plan.md").write_text("Version 0 of the plan.\n")
    requests = []

    def speak(request):
        requests.append(request)
        base = request.discussion.round
        return (
            "Facts."
            if request.kind == "intro"
            else edit(base, f"Version {base} ", f"Version {request.round} ") + "\nProposal: The plan."
        )

    d = run(file, {"a": speak, "b": speak}, topic="Better?", document="plan.md")
    assert [number for number in range(12) if f'<proposed-text round="{number}">' in requests[-1].prompt] == [0, 10, 11]
    assert (d.state, (file.parent / "plan.md").read_text()) == ("deadlocked", "Version 0 of the plan.\n")


def test_a_document_can_be_accepted_as_it_is(file):
    (file.parent / "plan.md").write_text(PLAN + "\n")
    d = run(file, dict.fromkeys("ab", lambda request: "Accepts: Round 0"), topic="Good?", document="plan.md")
    assert (d.state, d.agreed_round, d.agreed_text) == ("agreed", 0, PLAN)


@given(texts, texts, texts, texts)
def test_an_edit_changes_nothing_but_its_passage(before, old, after, new):
    old = f"«{old}»"
    assume("«" not in before + after + old[1:] and "</new>" not in new)
    file = introduced()
    d = file.add(lambda d: rules.post(d, "a", "Proposal: Title.", proposed_text=before + old + after))
    parts = replies.take_apart(f"So.\n\n{edit(1, old, new)}\n\nProposal: Title.", d)
    d = file.add(lambda d: rules.post(d, "b", parts.message, proposed_text=parts.proposed_text, revises=parts.revises))
    assert (parts.fault, d.backing[2].text, d.backing[2].revises) == (None, before + new + after, 1)


@given(texts, texts)
def test_two_texts_under_one_title_are_never_agreement(one, other):
    assume(one != other)
    file = introduced()
    for name, text in (("a", one), ("b", other), ("a", one), ("b", other)):
        d = file.add(lambda d: rules.post(d, name, "Proposal: Title.", proposed_text=text))  # noqa: B023
        assert d.state == "active"
    assert len(snapshot_of(file.text).standing) == 2
    declared = parse((file.text + "\n[AGREED: Title.]\n").encode(errors="replace"))
    assert (declared.agreed_text, declared.unconfirmed) == (None, ("a", "b"))


def test_the_decision_record_lists_the_reservations_and_none_of_the_chat(shell):
    def speak(request):
        if request.round == 1:
            return f"<proposal>\n{PLAN}\n</proposal>\nProposal: The plan."
        if request.round == 2:
            return f"Round 1 is too hasty.\n\n{edit(1, 'Turn it on', 'Test it')}\nProposal: The plan."
        return "b is right.\n\n**Reservation:** The table may grow large.\n\nAccepts: Round 2"

    run(shell.file, {"a": speak, "b": speak}, topic="How?", in_turn=True, cwd=shell.folder)
    consequences = shell("export").partition("### Consequences")[2].partition("\n#")[0]
    assert consequences.strip() == "The risks that its backers see remaining:\n\n* The table may grow large."


def test_a_run_that_revised_a_document_ends_with_the_command_that_applies_it(shell):
    (shell.folder / "plan.md").write_text("Step one.\n")

    def speak(request):
        return "Accepts: Round 1" if request.round > 1 else edit(0, "one", "two") + "\nProposal: Two."

    run(shell.file, {"a": speak, "b": speak}, topic="Better?", document="plan.md", in_turn=True, cwd=shell.folder)
    assert "To apply it: agent-discussion export --format diff --file discussion.md | git apply" in shell()
    assert "\n# Two.\n" in shell("export")
