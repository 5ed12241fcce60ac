"""`ask`: one answer from each seat."""

import asyncio
import json
import re
import shlex
import shutil

import pytest

from agent_discussion import InputError, SeatError, ask, read
from agent_discussion.options import Options
from agent_discussion.runner import start
from agent_discussion.runner.start import Asked

from .conftest import speaker
from .projects import commit, git, put

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


def calls(shell, name):
    return (shell.folder / f"prompts-{name}.log").read_text().count("\0")


def test_each_seat_is_called_once_blind_and_side_by_side(file):
    both_have_begun, requests = asyncio.Barrier(2), []

    async def answer(request):
        requests.append(request)
        await both_have_begun.wait()
        return f"Yes, says {request.name}, by missing.py:9. " + "So it is. " * 200

    d = ask("Is it safe?", {"a": answer, "b": answer})
    assert (d.answered, d.state, len(requests)) == (True, "active", 2)
    assert not any("Yes, says" in request.prompt for request in requests)
    assert read(file.parent / ".discussions" / "question.md").messages == d.messages


def test_a_failing_seat_costs_nobody_else_their_answer_and_is_the_only_one_asked_again(file):
    def failing(_):
        raise SeatError("Out of credit.")

    with pytest.raises(SeatError, match="Out of credit"):
        ask("Is it safe?", {"a": failing, "b": lambda _: "Yes."})
    assert [(message.speaker, message.text) for message in read().messages] == [("b", "Yes.")]
    assert ask("Is it safe?", {"a": lambda _: "No.", "b": failing}).answered


@pytest.mark.parametrize("change", ["nothing", "an edit", "a commit", "other seats", "no git"])
def test_old_answers_serve_only_the_same_seats_and_the_same_code(file, change):
    folder, asked = put(file.parent, {"a.py": "one\n"}), []
    if change != "no git":
        commit(folder)

    def answer(request):
        asked.append(request.name)
        return "Yes."

    ask("Is it safe?", {"a": answer, "b": answer})
    if change in ("an edit", "a commit"):
        put(folder, {"a.py": "two\n"})
    if change == "a commit":
        commit(folder)
    asked.clear()
    ask("Is it safe?", dict.fromkeys("a" if change == "other seats" else "ab", answer))
    assert bool(asked) == (change != "nothing")


@pytest.mark.parametrize("change", ["an edit", "other context", "fewer seats", "more words"])
def test_a_question_that_was_cut_short_keeps_no_answer_that_was_given_to_something_else(file, change):
    folder, asked = put(file.parent, {"a.py": "one\n", "b.py": "b\n"}), []
    commit(folder)

    def failing(_):
        raise SeatError("Out of credit.")

    def answer(request):
        asked.append(request.name)
        return "Yes."

    with pytest.raises(SeatError):
        ask("Is it safe?", {"a": lambda _: "No.", "b": failing}, context="a.py")
    put(folder, {"b.py": "changed\n"} if change == "an edit" else {})
    seats = dict.fromkeys("a" if change == "fewer seats" else "ab", answer)
    options = {"other context": {"context": "b.py"}, "more words": {"words": 600}}.get(change, {})
    for _ in range(2):
        d = ask("Is it safe?", seats, **options)
    assert (d.answered, sorted(asked), bool(d.settings.context)) == (True, list(seats), True)


def test_a_seat_that_is_named_without_its_driver_resumes_the_question_that_it_failed_to_answer(file):
    def failing(_):
        raise SeatError("Out of credit.")

    with pytest.raises(SeatError):
        ask("Is it safe?", {"a": lambda _: "No.", "b": failing})
    asked = Asked.of(Options(question=True), ["a", "b"], "Is it safe?", None, None)
    with start.open_file(asked, print) as store:
        assert start.prepare(asked, store, print).store is store


def test_an_option_that_no_seat_would_see_is_refused(file):
    with pytest.raises(InputError, match="Put that in the question"):
        ask("Which?", {"a": lambda _: "Yes."}, options=["one", "two"])


def test_answers_that_are_collected_after_an_edit_say_so_and_every_end_has_its_outcome(shell):
    commit(put(shell.folder, {".gitignore": "*.log\nopen\nat-gate\n"}))
    command = ("ask", "Is it safe?", "--agent", speaker("a", "gate:0"), "--json", "--timeout")

    def outcome(seconds, code):
        return json.loads(re.search(r"^{.*", shell(*command, seconds, code=code), re.MULTILINE)[0])

    assert outcome("0", 4)["exit_code"] == 4
    put(shell.folder, {"a.py": "new\n", "open": ""})
    assert "the project has changed" in outcome("60", 0)["brief"]
    assert "the project has changed" not in outcome("60", 0)["brief"]


def test_the_printed_command_carries_one_seats_answer_on_to_an_agreement(shell):
    commit(put(shell.folder, {".gitignore": "*.log\n"}))
    output = shell("ask", "Is it safe?", "--agent", speaker("a", "agree:3"))
    assert ("Message 0 from a." in output, calls(shell, "a"), git(shell.folder, "status", "-s")) == (True, 1, "")
    command = re.search(r"To argue it out:\s+agent-discussion (.*)", output)[1]
    assert "AGREED" in shell(*shlex.split(command))
    assert [message.speaker for message in read(shell.folder / ".discussions/question.md").messages[:2]] == ["a", "a-2"]


def test_with_a_timeout_the_same_command_collects_the_answer_and_pays_once(shell):
    command = ("ask", "Is it safe?", "--agent", speaker("a", "gate:0"), "--timeout")
    for _ in range(2):
        assert "run the same command again" in shell(*command, "0", code=4)
    (shell.folder / "open").touch()
    assert ("Message 0 from a." in shell(*command, "60"), calls(shell, "a")) == (True, 1)
    shell(*command, "60")
    assert calls(shell, "a") == 2  # outside git, an answer that has been given is never given again


def test_a_background_seat_that_fails_exits_5_with_the_other_answers(shell):
    failing = "b=cmd:sh -c 'echo Not logged in >&2; exit 3'"
    output = shell("ask", "Is it safe?", "-a", failing, "-a", speaker("a"), "--timeout", "60", code=5)
    assert ("Not logged in" in output, "Message 0 from a." in output) == (True, True)


def test_the_agent_that_asked_can_join_the_question_to_argue_it_out(shell):
    shell("ask", "Is it safe?", "--agent", speaker("a"), "--timeout", "60")
    record = ("--file", ".discussions/question.md")
    try:
        shell("join", "--agent", "me", "--with", speaker("a"), *record)
        assert "Message 0 from a." in shell("say", "--agent", "me", "My facts.", "--wait", *record)
    finally:
        shell("stop", *record)


def test_in_a_notebook_the_error_names_the_function_to_await(file):
    async def cell():
        ask("Is it safe?", {"a": lambda _: "Yes."})

    with pytest.raises(InputError, match="await aask"):
        asyncio.run(cell())
