"""`join`, `wait` and `say`, as an agent that is already open uses them."""

import json
import os
import re
import shlex

import pytest

from agent_discussion import Discussion, DiscussionFile, Refused, read
from agent_discussion.storage.lock import Lock

from .conftest import speaker
from .scripts import introduced, said


def printed_command(output):
    return shlex.split(output.strip().rsplit(": agent-discussion ", 1)[1])


def test_an_agent_gets_through_a_discussion_on_the_printed_commands_alone(shell):
    output = shell("join", "--agent", "me", "--topic", "Which queue?")
    seat = shell.start("-a", speaker("b", "agree:2"))
    output = shell(*printed_command(output), given="My facts.")
    assert "Message 0 from b." in output
    output = shell(*printed_command(output), given="Mine is best.\n\nProposal: Mine.")
    assert ("Message 2 from b." in output, "Message 0" in output, "Mine is best" in output) == (True, False, False)
    output = shell(*printed_command(output), "--accept", "2", given="Good.", code=1)
    assert "AGREED in Round 3: Mine." in output
    shell.finish(seat)


def test_a_second_window_of_one_host_is_led_to_a_name_of_its_own(shell):
    shell("join", "--agent", "claude", "--topic", "Which queue?")
    output = shell("join", "--agent", "claude", "--topic", "Which queue?", code=3)
    assert "wait --agent claude " in output
    shell(*printed_command(output), "--timeout", "0", code=4)
    assert read(shell.file).participants == ("claude", "claude-2")


def test_waiting_alone_says_that_nobody_has_joined_and_adds_nothing(shell):
    shell("join", "--agent", "a", "--topic", "Which queue?")
    output = shell("say", "--agent", "a", "Facts.", "--wait", "--timeout", "0.1", code=4)
    assert "nobody has joined yet" in output
    before = shell.text()
    shell(*printed_command(output), "--timeout", "0.1", code=4)
    assert shell.text() == before


def test_a_silent_participant_is_reported_with_the_ways_on(shell):
    introduced(shell.file, "a", "b", "c")
    os.utime(shell.file, (0, shell.file.stat().st_mtime - 600))
    output = shell("wait", "--agent", "b", "--timeout", "0", code=4)
    for expected in ("a has been silent for 10 minutes", "--to b", "drop a", "stop"):
        assert expected in output


def test_an_unseen_note_is_printed_and_the_text_is_kept(shell):
    introduced(shell.file)
    shell("note", "It must be cheap.")
    output = shell("say", "--agent", "a", given="My long argument.", code=3)
    assert "It must be cheap." in output
    shell("say", "--agent", "a", "--seen", "3", "--from", output.split("--from: ")[1].strip())
    assert read(shell.file).messages[-1].text == "My long argument."


def test_a_say_that_is_repeated_after_the_end_reports_the_outcome(shell):
    discussion = introduced(shell.file)
    discussion.say("a", "One.")
    discussion.say("b", "Two.", propose="X.")
    for _ in range(2):
        assert "AGREED" in shell("say", "--agent", "a", "Yes.", "--accept", "2", "--wait", code=1)
    assert said(read(shell.file))[-2:] == ["b Round 2", "a Round 3"]


def test_a_message_saved_by_powershell_is_posted_as_it_was_typed(shell):
    introduced(shell.file)
    (shell.folder / "reply.txt").write_bytes("Größe\r\n\r\nProposal: 規模。\r\n".encode("utf-16"))
    shell("say", "--agent", "a", "--from", "reply.txt")
    assert json.loads(shell("status", "--json"))["backing"]["1"]["title"] == "規模。"


def test_a_deadlock_flag_makes_the_last_paragraph_the_unresolved_points(shell):
    discussion = introduced(shell.file)
    discussion.say("a", "One.")
    discussion.say("b", "Two.")
    shell("say", "--agent", "a", "We are stuck.\n\nThe cost,\nand the risk.", "--deadlock")
    assert "- The cost, and the risk." in read(shell.file).messages[-1].text


def test_bad_use_names_the_fix(shell):
    assert "--topic" in shell("wait", "--agent", "a", code=2)
    introduced(shell.file)
    assert "join --agent typo" in shell("wait", "--agent", "typo", code=2)
    assert "empty" in shell("say", "--agent", "a", given=" \n", code=2)
    assert "only one of" in shell("say", "--agent", "a", "T", "--propose", "X", "--accept", "1", code=2)
    assert "no proposal to accept" in shell("say", "--agent", "a", "T", "--accept", "1", code=3)
    assert "participants are: a, b" in shell("note", "T", "--to", "z", code=2)
    assert "still going" in shell("reopen", code=3)
    assert read(shell.file).round == 0


def test_terminal_escapes_in_a_message_are_shown_as_text(shell):
    discussion = introduced(shell.file)
    discussion.say("a", "One.")
    discussion.say("b", "Two.")
    discussion.say("a", "Look\x1b[2J\x9b1m", propose="Hide\x1b]0;x\x07 it.")
    for output in (shell("wait", "--agent", "b"), shell("status"), shell("status", "--json"), shell.text()):
        assert "Hide" in output
        assert not set(output) & {"\x1b", "\x9b", "\x07"}


def test_a_stance_that_does_not_count_is_pointed_out(shell):
    introduced(shell.file)
    assert "counts as undecided. Round 9 has no proposal" in shell("say", "--agent", "a", "So.\nAccepts: Round 9")


def test_intros_and_openings_are_held_back_until_the_agent_has_given_its_own(shell):
    discussion = DiscussionFile(shell.file)
    for name in "ab":
        discussion.join(name, "Which queue?")
    discussion.say("a", "The first Intro.")
    output = shell("wait", "--agent", "b")
    assert "The first Intro." not in output
    assert discussion.wait("b").messages == ()
    shell(*printed_command(output), "--timeout", "0", given="The second Intro.", code=4)
    discussion.say("a", "The first opening.", propose="Redis.")
    output = shell("wait", "--agent", "b")
    assert ("The first Intro." in output, "first opening" in output, "Redis" in output) == (True, False, False)
    assert said(discussion.wait("b")) == ["a Intro", "b Intro"]
    shell(*printed_command(output), "--timeout", "0", given="Mine.\n\nProposal: SQLite.", code=4)
    assert discussion.say("a", "Still.", accept=1).messages[-2].saw == 0
    assert "The first opening." in shell("wait", "--agent", "b")


def test_an_opening_through_the_library_is_recorded_as_one_and_each_method_gives_a_plain_value(file):
    discussion = introduced(file)
    discussion.say("a", "One.", propose="Redis.")
    results = [discussion.wait("b"), discussion.say("b", "Two.", propose="SQLite.")]
    assert (results[1].messages[-1].saw, results[1].positions["b"]) == (0, None)
    results += [discussion.read(), discussion.join("c"), discussion.note("N."), discussion.drop("c")]
    results += [discussion.stop(), discussion.reopen()]
    assert {type(each) for each in results} == {Discussion}


PLAN = "# Plan\n\n1. Add a table.  \n2. Turn it on.\n"


def with_a_document(shell):
    (shell.folder / "plan.md").write_text(PLAN)
    shell("join", "--agent", "a", "--topic", "Make it safe", "--document", "plan.md", "--in-turn")
    discussion = DiscussionFile(shell.file)
    discussion.join("b")
    for name in "ab":
        discussion.say(name, "Facts.")
    return discussion


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_an_agent_revises_a_text_by_editing_the_copy_that_it_is_offered(shell, encoding, line_end):
    discussion = with_a_document(shell)
    output = shell("wait", "--agent", "a")
    copy = shell.folder / re.search(r'--text "?([^\s"]+)', output)[1]
    assert (copy.read_text(), copy.is_relative_to(shell.folder / ".agent-discussion")) == (PLAN, True)
    revised = PLAN.replace("2. Turn", "2. Back up.\n3. Turn")
    copy.write_text(revised, encoding, newline=line_end)
    assert shell("wait", "--agent", "a") == output  # and the edit is not written over
    say = [word for word in printed_command(output) if word != "--wait"]
    for expected in ("Round 1: 3 words, of 150 allowed. Its text has ", "posted already"):
        assert expected in shell(*say, "Backups come first.", "--text", str(copy), "--propose", "Three steps.")
    discussion.say("b", "Good.", accept=1)
    ending = shell("say", "--agent", "a", "Yes.", "--accept", "1", "--wait", code=1)
    d = read(shell.file)
    assert (d.agreed_text + "\n", d.backing[1].revises, (shell.folder / "plan.md").read_text()) == (revised, 0, PLAN)
    assert revised in ending
    assert "--follows discussion.md" in ending


def test_a_message_can_carry_its_text_in_tags_or_as_edits(shell):
    discussion = with_a_document(shell)
    discussion.say("a", "New.\n\n<proposal>\nOne step.\n</proposal>", propose="Do less.")
    edit = '<edit round="1">\n<old>One</old>\n<new>A safe</new>\n</edit>'
    d = discussion.say("b", f"Safer.\n\n{edit}\n\nProposal: Do less.")
    assert [(message.proposed_text, message.revises) for message in d.messages[-2:]] == [
        ("One step.", None),
        ("A safe step.", 1),
    ]


@pytest.mark.parametrize(
    ("text", "keywords", "cause"),
    [
        ("No title.", {"proposed_text": "A text."}, "needs a title"),
        ("Forgot the text.", {"propose": "Three steps."}, "--text FILE"),
        ("Both.", {"proposed_text": "A text.", "accept": 0}, "takes a text as it is"),
        ("<proposal>\nOne.\n</proposal>", {"proposed_text": "Two.", "propose": "X."}, "Keep one"),
        ("<proposal>\nNo end.", {"propose": "X."}, "has no end"),
    ],
)
def test_a_text_that_would_not_count_as_meant_is_refused(shell, text, keywords, cause):
    discussion = with_a_document(shell)
    with pytest.raises(Refused, match=cause):
        discussion.say("a", text, **keywords)
    assert discussion.read().round == 0


def test_say_reports_a_message_that_is_too_long(shell):
    introduced(shell.file)
    assert "Round 1: 151 words, over the limit of 150." in shell("say", "--agent", "a", "word " * 151, "--propose", "X")


def test_wait_shows_questions_until_a_note_answers_them(shell):
    discussion = DiscussionFile(shell.file)
    for name in "ab":
        discussion.join(name, "Which queue?")
    discussion.say("a", "Facts.")
    discussion.say("b", "Facts.\n\nQuestion for user: How many hosts?")
    output = shell("wait", "--agent", "a")
    assert "b (Intro): How many hosts?" in output
    shell(*shlex.split(re.search(r"binds everyone: agent-discussion (.*)", output)[1]))
    assert "Open questions" not in shell("wait", "--agent", "a")


def test_a_mask_never_changes_what_is_backed_and_is_never_silent(shell, monkeypatch):
    secret = "hunter2-0f8a7c1d9e5b"
    monkeypatch.setenv("DEPLOY_TOKEN", secret)
    introduced(shell.file)
    (shell.folder / "text.md").write_text(f"Log in with {secret}.")
    assert "holds a secret" in shell("say", "-a", "a", "So.", "--propose", f"Use {secret}.", code=3)
    assert "text holds a secret" in shell("say", "-a", "a", "So.", "--propose", "X.", "--text", "text.md", code=3)
    assert "secret in the message was masked" in shell("say", "-a", "a", f"It is {secret}.", "--propose", "X.")
    assert "secret in the Note was masked" in shell("note", f"Rotate {secret}.")
    assert "masked" not in shell("note", "Nothing secret.")
    assert (secret in shell.text(), read(shell.file).round) == (False, 1)


def test_wait_in_the_library_closes_what_a_by_hand_writer_left_open(file):
    discussion = introduced(file)
    for name, text in (("a", "One."), ("b", "Two."), ("a", "Proposal: X.")):
        discussion.say(name, text)
    with file.open("a") as stream:
        stream.write("\n**b (Round 4):** Fine.\n\nAccepts: Round 3\n\n[TURN: a]\n")
    d = discussion.wait("a", timeout=30)
    assert (d.state, d.summary, d.round) == ("agreed", "X.", 4)


@pytest.mark.parametrize("arguments", [["say", "-a", "a", "One."], ["join", "-a", "c"]])
def test_a_wait_for_the_lock_ends_at_the_timeout(shell, arguments):
    lock = Lock(introduced(shell.file).store.sidecar.path / "append")
    assert lock.try_acquire()
    try:
        assert "time ran out" in shell(*arguments, "--timeout", "0", code=4)
    finally:
        lock.release()


def test_seen_can_be_the_number_of_messages_that_wait_gave_even_if_some_were_held_back(file):
    discussion = DiscussionFile(file)
    for name in "ab":
        discussion.join(name, "Which queue?")
    discussion.say("a", "Facts.")
    discussion.note("Be cheap.")
    seen = len(discussion.wait("b").messages)
    discussion.note("Be quick.")
    with pytest.raises(Refused, match="A Note was added"):
        discussion.say("b", "Facts.", seen=seen)
    assert said(discussion.say("b", "Facts.", seen=len(discussion.wait("b").messages)))[-1] == "b Intro"


@pytest.mark.parametrize("line", ["Accepts: Round 1, but only if we add an index", "Deadlock: the cost"])
def test_accept_does_not_overrule_the_messages_own_stance(file, line):
    discussion = introduced(file)
    discussion.say("a", "One host.", propose="SQLite.")
    with pytest.raises(Refused, match="Keep one"):
        discussion.say("b", f"Hm.\n\n{line}", accept=1)
    assert discussion.say("b", "Yes.\n\nAccepts: Round 1", accept=1).round == 2
