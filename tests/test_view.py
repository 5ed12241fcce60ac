"""The live view, through a terminal emulator."""

import re
import shlex
import signal
import sys
import time

import pytest

from agent_discussion import DiscussionFile, read

from . import records
from .conftest import is_running, speaker, until
from .records import introduced, post
from .scripts import said

pytest.importorskip("termios")
from .terminal import CTRL_C, CTRL_N, CTRL_O, ENTER, TAB, Terminal

TOPIC = ("--topic", "Which queue?", "--in-turn")


@pytest.fixture
def terminal(file):
    opened = []

    def start(*arguments, **options):
        opened.append(Terminal(file.parent, *arguments, **options))
        return opened[-1]

    yield start
    for each in opened:
        each.end()


def program(name, source):
    return f"{name}=cmd:{shlex.join([sys.executable, '-S', '-u', '-c', source])}"


def test_a_whole_discussion_with_a_note_a_human_turn_a_resize_a_deadlock_and_a_reopening(terminal, file):
    screen = terminal(*TOPIC, "--rounds", "4", "--agent", speaker("ada", "gate:1", "agree:7"), "--agent", "me=human")
    screen.sees("Your turn: Intro")
    screen.type("First fact.", ENTER, "Second fact.", ENTER, ENTER)
    screen.sees("ada is thinking about Round 1")
    screen.type("No second server.", ENTER)
    screen.sees("● user  Note\n│ No second server.")
    (file.parent / "open").touch()
    screen.sees("Your turn: Round 2", "Round 1 of 4", "Round 1 backed by ada: Plan 1.")
    screen.type("Half a thought")
    screen.sees("me › Half a thought")
    screen.resize(50, 30)
    screen.until(lambda: re.search(r"^(?=.{49}$)── Round 1 of 4 .*──$", screen.text, re.MULTILINE))
    screen.type(", finished.", TAB, TAB, "Mine.", ENTER, ENTER)
    screen.sees("Your turn: Round 4", "Round 2 backed by me: Mine.")
    screen.type("Still no.", ENTER, ENTER)
    screen.sees("Unresolved points", "Intervene?")
    screen.type("Try once more.", ENTER)
    screen.sees("Your turn: Round 6")
    screen.type("Fine.", TAB, ENTER, ENTER)

    assert screen.exit_code() == 0
    assert "AGREED in Round 6: Plan 5." in screen.text
    assert screen.text.count("● me  Intro") == screen.text.count("● ada  Round 1") == 1
    assert "──" not in screen.text and "draft" not in screen.text and screen.is_restored
    assert "me: 4 calls" in screen.text
    assert "No second server." in (file.parent / "prompts-ada.log").read_text().split("\0")[-4]
    texts = [message.text for message in read(file).messages]
    assert {"First fact.\nSecond fact.", "Half a thought, finished.\nProposal: Mine.", "Try once more."} < set(texts)


def test_a_draft_is_shown_as_it_streams(terminal):
    slow = program("ada", "import time; print('The **first** words'); time.sleep(100)")
    screen = terminal(*TOPIC, "--agent", slow, "--agent", "me=human")
    screen.until(lambda: re.search("● ada is writing Intro.*\n│ The first words", screen.text))
    screen.type(CTRL_C)
    assert screen.exit_code() == 130
    assert "first words" not in screen.text


def test_a_humans_draft_survives_a_note_and_a_refusal(terminal, file):
    discussion = introduced(file, "me", "bo")
    screen = terminal("--agent", "me=human")
    screen.sees("Your turn: Round 1")
    screen.type("My point.", ENTER, "Accepts: Round ")
    screen.sees("Accepts: Round")
    discussion.note("From elsewhere.")
    screen.sees("From elsewhere.")
    screen.type(CTRL_N, "From here.", ENTER)
    screen.sees("│ From here.", "me › My point.")
    screen.type("9", ENTER, ENTER)
    screen.sees("Round 9 has no proposal", "Not posted", "me › My point.\n     Accepts: Round 9")
    screen.type(TAB, "Wait.", ENTER, ENTER)
    screen.sees("bo has the turn")
    assert [message.text for message in read(file).messages[2:]] == [
        "From elsewhere.",
        "From here.",
        "My point.\nProposal: Wait.",
    ]


def test_a_draft_does_not_become_a_note_when_the_turn_is_taken_away(terminal, file):
    discussion = introduced(file, "me", "bo")
    screen = terminal("--agent", "me=human")
    screen.sees("Your turn")
    screen.type("Half")
    screen.sees("me › Half")
    discussion.note("Let bo go first.", to="bo")
    screen.sees("Your draft is kept")
    screen.type(" and the rest", ENTER, ENTER, CTRL_C)
    assert screen.exit_code() == 130
    assert "not posted:\n  Half and the rest" in screen.text
    assert said(read(file))[2:] == ["user Note"]


def test_a_pasted_message_keeps_its_empty_lines(terminal, file):
    introduced(file, "me", "bo")
    screen = terminal("--agent", "me=human")
    screen.sees("Your turn")
    screen.type("\x1b[200~One.\r\rTwo.\x1b[201~", ENTER, ENTER)
    screen.sees("bo has the turn")
    assert read(file).messages[-1].text == "One.\n\nTwo."


@pytest.mark.parametrize("answer", ["", "n"])
def test_declining_to_intervene_leaves_the_deadlock(terminal, file, answer):
    records.deadlocked(file)
    before = file.read_bytes()
    screen = terminal("watch")
    screen.sees("Who pays for the server.", "Intervene?")
    screen.type(answer, ENTER)
    assert screen.exit_code() == 1
    assert "DEADLOCKED after Round 3" in screen.text and file.read_bytes() == before


def test_a_run_carries_on_when_another_terminal_reopens_first(terminal, file):
    screen = terminal(*TOPIC, "--rounds", "3", "--agent", speaker("ada"), "--agent", speaker("bo", "agree:4"))
    screen.sees("Intervene?")
    DiscussionFile(file).reopen()
    assert screen.exit_code() == 0
    assert "AGREED in Round 6" in screen.text


@pytest.mark.parametrize("how", ["Ctrl-C", "SIGTERM", "a closed terminal"])
def test_stopping_leaves_no_child_and_a_working_terminal(terminal, file, how):
    screen = terminal(*TOPIC, "--agent", speaker("ada", "gate:1"), "--agent", speaker("bo"))
    screen.sees("ada is thinking about Round 1")
    child = int(until(lambda: (file.parent / "at-gate").exists() and (file.parent / "at-gate").read_text()))
    if how == "a closed terminal":
        screen.hang_up()
        assert screen.process.wait(60) == 130
    else:
        screen.type(CTRL_C) if how == "Ctrl-C" else screen.process.send_signal(signal.SIGTERM)
        assert screen.exit_code() == 130
        assert "To resume:\n  agent-discussion --topic" in screen.text and screen.is_restored
    assert not is_running(child)


def test_a_failed_seat_is_reported_below_the_transcript(terminal):
    screen = terminal(*TOPIC, "--agent", program("ada", "raise SystemExit('Out of credit')"), "--agent", "me=human")
    assert screen.exit_code() == 5
    assert "ada failed" in screen.text and "Out of credit" in screen.text and screen.is_restored


def test_the_topic_is_asked_before_the_view_starts(terminal):
    screen = terminal("--in-turn", "--agent", speaker("ada", "agree:3"), "--agent", speaker("bo"))
    screen.sees("Topic:")
    screen.type("Tabs?", ENTER)
    assert screen.exit_code() == 0
    assert screen.text.index("Topic: Tabs?") < screen.text.index("● ada  Intro")


def test_watch_waits_for_the_file_follows_it_and_adds_a_note(terminal, file):
    screen = terminal("watch")
    screen.sees("Waiting for discussion.md")
    discussion = introduced(file)
    discussion.say("a", "Because.", propose="Do it.")
    screen.sees("Round 1 backed by a: Do it.", "b has the turn")
    assert len({screen.colour_of("a  Intro"), screen.colour_of("b  Intro"), "default"}) == 3
    screen.type("Mind the cost.", ENTER)
    screen.sees("│ Mind the cost.")
    discussion.stop()
    assert screen.exit_code() == 1
    assert "CLOSED" in screen.text


def test_escapes_and_markup_in_a_message_are_shown_as_text(terminal, file):
    records.agreed(file, records.HOSTILE, "[red]Do[/] \x1b[31m*a*b* it.")
    screen = terminal("watch", columns=101)
    assert screen.exit_code() == 0
    for words in ("<script>", r"\x1b[2J", r"\u202e", "[bold red]markup[/]", "__init__.py", "[click](javascript:"):
        assert words in screen.text
    assert r"AGREED in Round 3: [red]Do[/] \x1b[31m*a*b* it." in screen.text
    assert b"\x1b]" not in screen.raw and b"\x1b[2J" not in screen.raw


def test_cjk_wraps_inside_80_columns_and_no_color_has_no_colour(terminal, file):
    sentence = "数据库队列的写入会互相阻塞" * 9
    introduced(file, "甲", "乙").say("甲", sentence, propose=sentence)
    screen = terminal("watch", NO_COLOR="1")
    screen.sees("乙 has the turn", "Type to cut in")
    assert sentence in "".join(line[2:] for line in screen.text.split("\n") if line.startswith("│ "))
    assert not re.search(rb"\x1b\[(\d+;)*(3\d|9\d)(;\d+)*m", screen.raw)


@pytest.mark.parametrize(("columns", "rows"), [(80, 24), (20, 5)])
def test_a_long_discussion_is_all_in_the_scrollback(terminal, columns, rows):
    agents = ("--agent", speaker("ada", "agree:11"), "--agent", speaker("bo"))
    screen = terminal(*TOPIC, *agents, columns=columns, rows=rows)
    assert screen.exit_code() == 0
    assert re.findall(r"^● \w+  Round (\d+)$", screen.text, re.MULTILINE) == [str(number) for number in range(1, 12)]
    assert b"\x1b[?1049h" not in screen.raw


def test_a_roundtable_shows_each_seats_progress_and_takes_no_note(terminal, file):
    seat = (
        "import os, time\n"
        "while os.environ['AGENT_DISCUSSION_NAME'] == 'Architect': time.sleep(1)\n"
        "print('Reasons.\\nPosition: oppose')"
    )
    screen = terminal("roundtable", "We should move", "--exact", "--agent", program("x", seat).partition("=")[2])
    screen.until(lambda: re.search(r"✓ Skeptic +oppose\n● Architect +is thinking about Statement", screen.text))
    screen.type("A note.", ENTER, CTRL_C)
    assert screen.exit_code() == 130
    assert "A note." not in screen.text + (file.parent / "roundtable.md").read_text()


def test_a_huge_message_is_cut_short_and_says_so(terminal, file):
    records.agreed(file, "a\n" * 100_000)
    screen = terminal("watch")
    assert screen.exit_code() == 0
    assert "199,200 more characters, which are in the file" in screen.text


def test_the_same_command_in_two_terminals_keeps_its_two_seats_through_a_reopening(terminal, file):
    screens = [terminal(*TOPIC, "--rounds", "3", "--agent", speaker("ada", "agree:5")) for _ in range(2)]
    for screen in screens:
        screen.sees("Intervene?")
    screens[1].type("Once more.", ENTER)
    assert [screen.exit_code() for screen in screens] == [0, 0]
    assert sorted(read(file).participants) == ["ada", "ada-2"]


def test_a_text_is_shown_once_a_revision_as_coloured_changes_and_not_again_at_the_end(terminal, file):
    discussion = introduced(file, "ada", "bo")
    post(discussion, "ada", "Here.\n\nProposal: A plan.", records.PLAN)
    screen = terminal("watch", rows=60)
    post(discussion, "bo", "Rash.\n\nProposal: A careful plan.", records.FIRST_REVISION, 1)
    screen.sees("Changes to Round 1: 1 line added, 1 removed", "ada has the turn")
    assert screen.text.count("Add a lease table.") == 1 and b"\a" not in screen.raw
    assert (screen.colour_of("every queue"), screen.colour_of("one queue first")) == ("red", "green")
    post(discussion, "ada", "It may still run twice.\n\nAccepts: Round 2")
    assert screen.exit_code() == 0
    ending = screen.text.partition("AGREED in Round 3: A careful plan.")[2]
    assert "Add a lease table." not in ending and "It may still run twice." in ending and screen.raw.count(b"\a") == 1


def test_a_why_has_a_caption_and_no_tags_and_findings_have_their_levels_colour(terminal, file):
    discussion = introduced(file, "ada", "bo", review=1)
    text = "### 1. Must: Paid twice\n`a.py:2`\nIt fails.\n\n### 2. Should: Rename it"
    post(discussion, "ada", "Here.\n\n<why>\nIt is cheap.\n</why>\n\nProposal: These.", text)
    screen = terminal("watch")
    screen.sees("│ Here.\n├─ Why\n│ It is cheap.", "Paid twice\n║    a.py:2\n║    It fails.", "bo has the turn")
    assert screen.colour_of("1. Must") == "red" != screen.colour_of("2. Should") and "why>" not in screen.text


def test_rounds_that_were_written_side_by_side_say_so(terminal, file):
    records.with_openings(file)
    screen = terminal("watch")
    assert screen.exit_code() == 0
    assert "bo  Round 2 · opening, written blind" in screen.text and "● bo  Round 5\n" in screen.text
    assert "cy  Round 6 · written beside Round 5" in screen.text


def test_four_drafts_with_windows_line_ends_are_all_in_sight_at_80_by_24(terminal):
    source = (
        "import os, sys, time; name = os.environ['AGENT_DISCUSSION_NAME']\n"
        "sys.stdout.write('Many words. ' * 60 + f'\\r\\nThe end from {name}.\\r'); time.sleep(100)"
    )
    everyone = ("ada", "bo", "cy", "di")
    screen = terminal(*TOPIC, *(f"--agent={program(name, source)}" for name in everyone), rows=24)
    screen.sees(*(f"The end from {name}." for name in everyone), "Type to cut in")
    in_sight = "\n".join(screen.screen.display)
    assert all(f"{name} is writing Intro" in in_sight for name in everyone) and "\\r" not in screen.text


ASKING = (
    "import os; name, kind = os.environ['AGENT_DISCUSSION_NAME'], os.environ['AGENT_DISCUSSION_KIND']\n"
    "print(f'Facts.\\nQuestion for user: How many, asks {name}?' if kind == 'intro' else 'So.\\nProposal: Do it.')"
)
PAUSED = "press Enter to go on"


@pytest.mark.parametrize("answer", ["Three hosts.", ""])
def test_two_terminals_ring_and_show_the_questions_and_an_answer_in_either_sets_both_going(terminal, file, answer):
    screens = [terminal(*TOPIC, "--agent", program(name, ASKING)) for name in ("ada", "bo")]
    for screen in screens:
        screen.sees("? ada: How many, asks ada?", "? bo: How many, asks bo?", PAUSED)
        assert b"\a" in screen.raw
    assert read(file).round == 0
    screens[1].type(answer, ENTER)
    assert [screen.exit_code() for screen in screens] == [0, 0]
    assert ("user Note" in said(read(file))) == bool(answer)
    assert all(("Open questions for the user" in screen.text) != bool(answer) for screen in screens)


def test_typing_keeps_the_seats_waiting_past_the_patience_and_silence_does_not(terminal, file):
    seats = (f"--agent={program(name, ASKING)}" for name in ("ada", "bo"))
    screen = terminal(*TOPIC, "--patience", "3", *seats)
    screen.sees(PAUSED)
    for letter in "slowly":
        screen.type(letter)
        time.sleep(0.8)
    assert read(file).round == 0
    assert screen.exit_code() == 0
    assert "not posted:\n  slowly" in screen.text


def editor_that(source):
    return shlex.join([sys.executable, "-c", f"import pathlib, sys; path = pathlib.Path(sys.argv[1]); {source}"])


def test_a_person_revises_a_text_in_their_editor(terminal, file):
    records.on_a_plan(file, "me", "bo")
    as_notepad_saves = (
        "path.write_text(path.read_text().replace('every queue', 'one queue first'), 'utf-8-sig', None, '\\r\\n')"
    )
    screen = terminal("--agent", "me=human", VISUAL="", EDITOR=editor_that(as_notepad_saves))
    screen.sees("Your turn: Round 1")
    screen.type("All at once is rash.", CTRL_O)
    screen.sees("Your revision of Round 0 goes with this message: 1 line added, 1 removed.")
    screen.type("Start small.", ENTER, ENTER)
    screen.sees("bo has the turn", "Changes to the document")
    message = read(file).messages[-1]
    assert (message.proposed_text, message.revises) == (records.FIRST_REVISION, 0)
    assert message.text == "All at once is rash.\n\nProposal: Start small."


@pytest.mark.parametrize(
    ("editor", "explanation"), [("no-such-editor", "was not found"), (editor_that("sys.exit(3)"), "exit code 3")]
)
def test_an_editor_that_fails_costs_the_person_nothing(terminal, file, editor, explanation):
    records.on_a_plan(file, "me", "bo")
    screen = terminal("--agent", "me=human", VISUAL=editor, columns=400)
    screen.sees("Your turn: Round 1")
    screen.type("My point.", CTRL_O)
    screen.until(lambda: explanation in " ".join(screen.text.split()))
    screen.type(ENTER, ENTER)
    screen.sees("bo has the turn")
    assert (read(file).messages[-1].text, read(file).messages[-1].proposed_text) == ("My point.", None)


@pytest.mark.parametrize("answer", ["Three hosts.", ""])
def test_in_a_dumb_terminal_the_pause_ends_at_enter_and_what_was_typed_is_a_note(terminal, file, answer):
    screen = terminal(*TOPIC, *(f"--agent={program(name, ASKING)}" for name in ("ada", "bo")), TERM="dumb", columns=120)
    screen.sees("press Enter alone to go on", "bo: How many, asks bo?")
    assert read(file).round == 0
    screen.type(answer, ENTER)
    assert screen.exit_code() == 0
    assert [message.text for message in read(file).messages if message.kind == "note"] == [answer] * bool(answer)
