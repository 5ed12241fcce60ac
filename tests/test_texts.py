"""A proposal can carry a text, which seats revise by edits."""

import pytest
from hypothesis import assume, given

from agent_discussion import Refused, parse, run
from agent_discussion.discussion import replies, rules
from agent_discussion.discussion.parser import snapshot_of

from . import scripts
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
    assert consequences.strip() == "a (Round 3):\n\n> The table may grow large."


def test_a_run_that_revised_a_document_ends_with_the_command_that_applies_it(shell):
    (shell.folder / "plan.md").write_text("Step one.\n")

    def speak(request):
        return "Accepts: Round 1" if request.round > 1 else edit(0, "one", "two") + "\nProposal: Two."

    run(shell.file, {"a": speak, "b": speak}, topic="Better?", document="plan.md", in_turn=True, cwd=shell.folder)
    assert "To apply it: agent-discussion apply --file discussion.md" in shell()
    assert "\n# Two.\n" in shell("export")


TABLE = "| Step | Owner |\n|---|---|\n| Build | ada |\n| Test | bo |\n| Ship | cy |"
TASKS = "\n".join(f"{number}. Do the task of day {number}, and check it." for number in range(1, 9))
DONE = "\n\nProposal: The revised plan."


def revised(file, document, *tries, name="plan.md", **options):
    """a gives `tries` in turn for Round 1, and all accept that. Gives the result, and why each try went back."""
    (file.parent / name).write_text(document + "\n", "utf-8")
    faults = []

    def speak(request):
        if request.round == 1:
            faults.extend(filter(None, [request.fault]))
            return tries[min(len(faults), len(tries) - 1)]
        return "Accepts: Round 1" if request.discussion.backing.get(1) else "Undecided"

    seats = {"a": speak, "b": speak}
    return run(file, seats, topic="Better?", document=name, in_turn=True, rounds=3, **options), faults


def whole(text):
    return f"<proposal>\n{text}\n</proposal>"


@pytest.mark.parametrize(
    ("document", "reply", "expected"),
    [
        ("It’s slow.\nGo.", edit(0, "It's slow", "It is fast"), "It is fast.\nGo."),
        ("It's slow.\nGo.", edit(0, "It’s slow", "It is fast"), "It is fast.\nGo."),
        ("Say “go” – now.", edit(0, 'Say "go" - now', "Wait"), "Wait."),
        ("Wait 5\xa0s.", edit(0, "5 s", "9 s"), "Wait 9 s."),
        ("One’s.  \nTwo.  \nEnd.", edit(0, "One's.\nTwo.\nEnd.", "One's.\n2.\nEnd."), "One’s.  \n2.\nEnd."),
        ("It’s so. It's so.", edit(0, "It's so", "No"), "It’s so. No."),
        ("Run a && b.", edit(0, "a &amp;&amp; b", "a &amp;&amp; c &lt; d"), "Run a && c < d."),
        ("a && b\nc", edit(0, "a &amp;&amp; b", "a") + "\n" + edit(0, "c", "c &gt; d"), "a\nc > d"),
        ("Get ?a&b.", edit(0, "?a&amp;b", "?a&copy=1"), "Get ?a&copy=1."),
        ("Write &amp; here.", edit(0, "&amp; here", "&lt; here"), "Write &lt; here."),
        ("Run a && b.", edit(0, "<![CDATA[a && b]]>", "<![CDATA[a || b]]>"), "Run a || b."),
        ("Run a.", edit(0, "Run a", "\n<![CDATA[Run <b>]]>\n"), "Run <b>."),
        ("<![CDATA[a]]>", edit(0, "<![CDATA[a]]>", "<![CDATA[b]]>"), "<![CDATA[b]]>"),
        (TABLE, edit(0, "| Test | bo |", "\n| Test | di |\n"), TABLE.replace("bo", "di")),
        (TABLE, edit(0, "| Test | bo |\n", "\n| Test | di |\n"), TABLE.replace("bo", "di")),
        (TABLE, edit(0, "| Test | bo |", ""), TABLE.replace("| Test | bo |\n", "")),
        (
            TABLE,
            edit(0, "\n| Build | ada |\n", "\n| Build | di |\n") + "\n" + edit(0, "\n| Test | bo |\n", "\n| T | e |\n"),
            TABLE.replace("ada", "di").replace("Test | bo", "T | e"),
        ),
        ("a\nb\nc", edit(0, "\nb\n", "\n") + "\n" + edit(0, "\nc\n", "\n"), "a"),
        ("Test\nTest it.", edit(0, "\nTest\n", "\nCheck\n"), "Check\nTest it."),
        ("Old plan.", whole(f"```markdown\n{PLAN}\n```"), PLAN),
        ("Old plan.", whole("```markdown\nDo:\n```\nmake\n```\nDone.\n```"), "Do:\n```\nmake\n```\nDone."),
        ("Old plan.", whole("<![CDATA[New & better.]]>"), "New & better."),
        ("port: 1", whole("```yaml\nport: 2\n```"), "port: 2"),
        ("```sh\nmake\n```", whole("```sh\nmake all\n```"), "```sh\nmake all\n```"),
        ("Old plan.", whole("```sh\na\n```\nthen\n```sh\nb\n```"), "```sh\na\n```\nthen\n```sh\nb\n```"),
        (
            "Build.",
            "So.\n```xml\n" + edit(0, "Build.", "Run:\n```sh\nmake\n```\nEnd.") + "\n```",
            "Run:\n```sh\nmake\n```\nEnd.",
        ),
        ("Build.", "```\n" + edit(0, "Build.", "Run:\n```\nmake\n```") + "\n```", "Run:\n```\nmake\n```"),
        ("Old plan.", f"So.\n\n```\n{whole(PLAN)}\n```", PLAN),
        ("Old plan.", whole(f"As in:\n```\n{edit(1, 'a', 'b')}\n```"), f"As in:\n```\n{edit(1, 'a', 'b')}\n```"),
        ("Log [redacted] for keys.", edit(0, "keys", "tokens"), "Log [redacted] for tokens."),
        ("Connect.", edit(0, "Connect", "Use postgres://%v:%v@%v/db"), "Use postgres://%v:%v@%v/db."),
        ("Connect.", edit(0, "Connect", "Use postgres://app:$dbPassword@db"), "Use postgres://app:$dbPassword@db."),
        ("Connect.", edit(0, "Connect", "Use amqp://guest:guest@localhost"), "Use amqp://guest:guest@localhost."),
    ],
    ids=lambda _: "",  # pytest puts the id into a variable, where an address's password would count as a known secret
)
def test_a_good_revision_is_neither_lost_nor_damaged_over_its_spelling(file, document, reply, expected):
    d, faults = revised(file, document, reply + DONE)
    assert (faults, d.agreed_text) == ([], expected)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (edit(0, "Go", "Go"), "change nothing"),
        (whole("It’s so. It‘s so. Go."), "unchanged"),
        (edit(0, "It's so", "No"), "more than once"),
        (edit(0, "Go", "Use [redacted]"), "only hides a secret"),
        (edit(0, "Go", "Use hunter2hunter2"), "holds a secret"),
        (whole("It is so, and so. Go.\n\n<why>\nIt was not.\n</why>"), "part of the user's document"),
    ],
)
def test_a_revision_that_is_none_or_is_masked_is_not_backed_even_on_its_last_try(file, monkeypatch, reply, reason):
    monkeypatch.setenv("DB_PASSWORD", "hunter2hunter2")
    d, faults = revised(file, "It’s so. It‘s so. Go.", reply + DONE)
    assert ([reason in fault for fault in faults], d.backing[1]) == ([True, True], None)
    assert "hunter2" not in file.read_text("utf-8")


def test_a_secret_is_not_backed_as_a_mask_because_the_document_speaks_of_masks(file, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "hunter2hunter2")
    d, _ = revised(file, "Log [redacted]. Go.", edit(0, "Go", "Use hunter2hunter2") + DONE)
    assert d.backing[1] is None


def test_say_refuses_a_masked_text_and_keeps_a_mere_likeness_of_a_secret(file):
    discussion = scripts.introduced(file)
    with pytest.raises(Refused, match="only hides a secret"):
        discussion.say("a", "So.", propose="Connect.", proposed_text="Use postgres://app:[redacted]@db")
    d = discussion.say("a", "So.", propose="Connect.", proposed_text="Use amqp://guest:guest@localhost")
    assert d.backing[1].text == "Use amqp://guest:guest@localhost"


ELIDED = whole("1. Do the first task well.\n[tasks 2 to 8 as before]") + DONE


def test_a_text_that_only_points_to_the_rest_does_not_delete_it(file):
    d, faults = revised(file, TASKS, ELIDED, edit(0, "day 1,", "Monday,") + DONE)
    assert (len(faults), d.agreed_text) == (1, TASKS.replace("day 1,", "Monday,"))
    assert "Its text has 12 words, and that of Round 0 has 80" in faults[0]


def test_a_cut_stands_once_its_seat_has_confirmed_it(file):
    d, faults = revised(file, TASKS, whole("Do it all in one day.") + DONE)
    assert (len(faults), d.agreed_text) == (1, "Do it all in one day.")


def test_a_cut_that_comes_only_with_the_last_try_was_never_confirmed(file):
    missed = edit(0, "day 9", "x") + DONE
    assert revised(file, TASKS, missed, missed, ELIDED)[0].backing[1] is None


def test_a_cut_that_the_limit_asks_for_is_not_questioned(file):
    assert revised(file, TASKS, whole("Do it all in one day.") + DONE, text_words=10)[1] == []


def test_the_result_says_that_a_text_stayed_too_long(shell):
    _, faults = revised(shell.file, TASKS, whole("word " * 2000) + DONE, cwd=shell.folder)
    assert len(faults) == 2
    assert "The agreed text has 2,000 words, where 800 were allowed." in shell("export", "--format", "brief")
