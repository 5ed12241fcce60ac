"""Plain lines and --json."""

import json
import os
import shlex
import signal
import sys

import pytest

from agent_discussion.events import Event, Usage
from agent_discussion.storage import Store
from agent_discussion.views.plain import Plain

from . import records
from .conftest import speaker, until
from .records import introduced

RUN = ("--topic", "Which queue?", "--in-turn", "--agent", speaker("ada", "agree:3"), "--agent", speaker("bo"))


def events(output):
    return [json.loads(line) for line in output.splitlines()]


def test_json_is_all_that_standard_output_holds_and_ends_with_the_outcome(shell):
    *before, last = events(shell(*RUN, "--json", stderr=None))
    assert (last["event"], last["state"], last["summary"], last["exit_code"]) == ("outcome", "agreed", "Plan 2.", 0)
    assert [event["message"] for event in before if event["event"] == "message"] == last["status"]["messages"]
    assert {event["event"] for event in before} >= {"seated", "state", "drafting", "text", "drafted", "usage"}
    assert last["usage"]["ada"]["calls"] == 4  # an Intro, two Rounds and a read-back
    assert last["brief"].startswith("AGREED in Round 3: Plan 2.")


def test_json_ends_with_an_outcome_when_the_run_is_stopped(shell):
    process = shell.start("--topic", "Q?", "--agent", speaker("ada", "gate:0"), "--json", stderr=None)
    until((shell.folder / "at-gate").exists)
    process.send_signal(signal.SIGTERM)
    last = events(shell.finish(process, 130))[-1]
    assert (last["event"], last["state"], last["exit_code"]) == ("outcome", "active", 130)
    assert last["resume"].startswith("agent-discussion --topic")


def test_json_ends_with_the_error_when_a_seat_has_no_driver(shell):
    last = events(shell("--topic", "Q?", "--agent", "a=cmd", "--json", code=2, stderr=None))[-1]
    assert (last["event"], last["exit_code"], last["status"]) == ("outcome", 2, None)
    assert "cmd" in last["error"]


def test_a_piped_watch_follows_to_the_end_in_plain_lines(shell):
    discussion = introduced(shell.file)
    process = shell.start("watch")
    seen = "".join(iter(process.stdout.readline, "Waiting for a.\n"))
    discussion.say("a", "Red \x1b[31m text.")
    discussion.stop()
    rest = shell.finish(process, 1)
    assert "**b (Intro):** Facts from b." in seen
    assert "**a (Round 1):** Red" in rest and "CLOSED" in rest and "\x1b" not in rest


def test_watch_and_status_understand_a_roundtable(shell):
    records.roundtable(shell.folder / "roundtable.md")
    for command in ("watch", "status"):
        output = shell(command)
        assert "VERDICT: Move it, after measuring." in output and "Skeptic: oppose, dissents" in output
    assert events(shell("watch", "--json", stderr=None))[-1]["state"] == "verdict"


def test_human_seats_at_a_roundtable_each_read_their_own_lines(shell):
    given = "".join(f"Reason {number}.\nPosition: support\n\n" for number in range(3))
    seats = ("--seat", "A", "--seat", "B", "--seat", "C")
    shell("roundtable", "We should", "--exact", "--quick", "--agent", "human", *seats, given=given, code=5)
    statements = [seat["statement"] for seat in json.loads(shell("status", "--json", stderr=None))["seats"]]
    assert sorted(statements) == [f"Reason {number}.\nPosition: support" for number in range(3)]


def test_plain_lines_show_a_text_once_then_its_changes_and_end_with_the_brief(shell):
    records.revised_plan(shell.file)
    transcript, _, ending = shell("watch").partition("AGREED in Round 3")
    assert transcript.count("Add a lease table.") == 1
    assert "  - 3. Turn redelivery on for every queue.\n  + 3. Turn redelivery on for one queue first." in transcript
    assert records.AGREED_PLAN in ending and "How long is the longest task?" in ending
    assert "Open question from bo: How long" in shell("status")


def test_json_gives_a_text_in_its_message_and_the_outcome_and_in_no_state(shell):
    discussion = records.on_a_plan(shell.file, intro="Facts.\nQuestion for user: Who asks, {}?")
    records.post(discussion, "ada", "So.\n\nProposal: Small.", records.FIRST_REVISION, 0)
    process = shell.start("watch", "--json", stderr=None)
    seen = []
    while not seen or seen[-1]["event"] != "question":
        seen.append(json.loads(process.stdout.readline()))
    process.send_signal(signal.SIGTERM)
    assert seen[-1] == {"event": "question", "name": "ada", "text": "Who asks, ada?"}
    assert [event["event"] for event in seen if "lease table" in json.dumps(event)] == ["message", "message"]
    assert seen[-2]["status"]["standing"][0]["proposal"] == {
        "round": 1,
        "speaker": "ada",
        "title": "Small.",
        "revises": 0,
    }


@pytest.mark.parametrize(("flags", "words"), [((), "  ada: How many?"), (("--json",), '"event": "pause"')])
def test_a_pause_for_answers_is_announced_in_a_pipe(shell, flags, words):
    source = "print('Facts.\\nQuestion for user: How many?\\nProposal: Do it.')"
    seats = [f"--agent={name}=cmd:{shlex.join([sys.executable, '-c', source])}" for name in ("ada", "bo")]
    assert words in shell("--topic", "Q?", "--patience", "0.5", *seats, *flags)


def test_a_cost_that_is_an_estimate_says_so(capsys, file):
    view = Plain(Store(file))
    view(Event("usage", "ada", usage=Usage(1, cost=0.5)))
    view(Event("usage", "bo", usage=Usage(1, cost=0.25, estimated=True)))
    assert capsys.readouterr().out == "So far: 1 call, $0.50\nSo far: 2 calls, $0.75 (estimated)\n"


def test_an_open_agent_is_told_how_to_apply_the_agreed_text(shell):
    records.revised_plan(shell.file)
    assert "To apply it: agent-discussion apply --file discussion.md\n" in shell("wait", "--agent", "bo", code=1)


def test_a_lone_seats_answer_is_printed_once_and_nobody_is_waited_for(shell):
    output = shell("ask", "Is it safe?", "--agent", speaker("ada"))
    assert output.count("Message 0 from ada.") == 1 and "Waiting" not in output


def test_a_download_does_not_flood_a_log(capsys, file):
    view = Plain(Store(file))
    for megabytes in range(500):
        view(Event("progress", "ada", f"Downloading m: {megabytes} MB of 500 MB"))
    view(Event("progress", "ada", "Loading m"))
    assert capsys.readouterr().out == "Downloading m: 0 MB of 500 MB\nLoading m\n"


@pytest.mark.parametrize(
    "arguments",
    [("status",), ("list",), ("export",), ("export", "--format", "html"), ("note", "Hello."), ("watch",), RUN],
)
def test_a_command_does_not_start_slowly_by_loading_the_live_view(shell, arguments):
    if arguments != RUN:
        records.agreed(shell.file)
    output = shell(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("|")[2].strip() for line in output.splitlines() if line.startswith("import time:")}
    # filelock, which a Note needs, may load asyncio itself.
    unwanted = {"rich", "prompt_toolkit"} | ({"asyncio"} if arguments[0] in ("status", "list", "export") else set())
    assert "typer" in loaded and not loaded & unwanted


def test_the_shell_completes_a_command(shell):
    asked = {"_AGENT_DISCUSSION_COMPLETE": "complete_bash", "COMP_WORDS": "agent-discussion ex", "COMP_CWORD": "1"}
    assert shell(env=os.environ | asked).split() == ["export"]
