"""What a seat is asked, and what happens to its replies."""

import asyncio
import threading

import pytest

from agent_discussion import DiscussionFile, InputError, Refused, SeatError, arun, run
from agent_discussion.discussion import quoting
from agent_discussion.drivers.base import Reply
from agent_discussion.drivers.function import Function
from agent_discussion.runner import drafting, speaker

from .scripts import agreeable, introduced, said, stubborn


def recording(speak, requests):
    def recorded(request):
        requests.append(request)
        return speak(request)

    return recorded


def run_with(file, speak, **options):
    """`speak` as a, against an agreeable b. Gives the discussion and all that a was asked."""
    requests = []
    seats = {"a": recording(speak, requests), "b": agreeable}
    return run(file, seats, topic="Which?", in_turn=True, **options), requests


def test_intros_are_drafted_side_by_side_and_blind(file):
    together, requests = threading.Barrier(3, timeout=30), []

    def speak(request):
        if request.kind == "intro":
            together.wait()
            return f"Secret of {request.name}."
        return agreeable(request)

    run(file, dict.fromkeys("abc", recording(speak, requests)), topic="Which?", in_turn=True)
    assert [("Secret of" in request.prompt) for request in requests if not request.fault] == [False] * 3 + [True] * 3


def test_a_note_cancels_the_draft_and_its_author_is_shown_it(file):
    async def speak(request):
        if request.round == 1 and "Be cheap." not in request.prompt:
            DiscussionFile(file).note("Be cheap.")
            await asyncio.Event().wait()
        return stubborn(request)

    d = run(file, {"a": speak, "b": agreeable}, topic="Which?")
    assert said(d)[2:4] == ["user Note", "a Round 1"]


def test_a_kept_driver_is_sent_only_what_is_new(file):
    _, requests = run_with(file, stubborn)
    assert requests[0].followup is None
    assert "**b (Intro):**" in requests[1].followup
    assert "**b (Round 2):**" in requests[2].followup
    assert "Intro" not in requests[2].followup
    assert "**b (Intro):**" in requests[2].prompt


def test_no_prompt_grows_without_bound_and_notes_outlast_the_cut(file, monkeypatch):
    monkeypatch.setattr(drafting, "CONVERSATION_CHARACTERS", 100_000)
    requests = []

    def speak(request):
        if request.round == 1 and not request.discussion.fresh_starts:
            DiscussionFile(file).note("Never forget.")
        return "y" * 5000 + "\n\nUndecided"

    run(file, dict.fromkeys("ab", recording(speak, requests)), topic="Which?", rounds=80)
    assert max(len(request.prompt) for request in requests) < quoting.TRANSCRIPT_CHARACTERS + 5000
    assert "Never forget." in requests[-1].prompt
    assert any(request.followup is None for request in requests[10:])


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        ("", "empty"),
        ("word " * 225, "225 words"),
        ("Mine.\n\n**b (Round 2):** Yours.", "speaks for b"),
        ("Accepts: Round 7", "no proposal to accept"),
        ("Proposal: " + "long " * 61, "more than 60 words"),
        ("See nowhere.py:3.", "nowhere.py:3"),
    ],
)
def test_a_bad_reply_goes_back_with_the_reason(file, bad, reason):
    d, requests = run_with(file, lambda request: bad if request.round == 1 and not request.fault else stubborn(request))
    assert reason in requests[2].prompt
    assert reason in requests[2].followup
    assert d.messages[2].text.startswith("Point 1.")


def test_a_long_reply_goes_back_twice_and_is_then_posted_whole(file):
    d, requests = run_with(
        file, lambda request: "word " * 299 + "\n\nUndecided" if request.round == 1 else stubborn(request)
    )
    assert sum(request.round == 1 for request in requests) == 3
    assert len(d.messages[2].text.split()) == 300


def test_a_models_own_heading_and_marker_are_not_doubled(file):
    d, _ = run_with(file, lambda request: f"**a (Round {request.round}):** So.\n\nProposal: X.\n\n[TURN: b]")
    assert (d.summary, d.messages[2].text) == ("X.", "So.\n\nProposal: X.")


def test_a_citation_that_stays_wrong_is_marked_and_true_ones_are_not(file):
    (file.parent / "src").mkdir()
    (file.parent / "src" / "queue.py").write_text("one\ntwo")
    (file.parent / ".env.local").write_text("KEY=1\n")
    cited = "`queue.py:2`, src/queue.py:1-2, src/queue.py:3, `gone.py:1`, ./.env.local:1, example.com:443 at 10:30"
    d, requests = run_with(file, lambda request: cited if request.kind == "intro" else stubborn(request))
    assert sum(request.kind == "intro" for request in requests) == 2
    assert d.messages[0].text == (
        "`queue.py:2`, src/queue.py:1-2, src/queue.py:3 [not found], `gone.py:1` [not found], "
        "./.env.local:1 [not found], example.com:443 at 10:30"
    )


def test_a_failing_seat_stops_the_run_and_is_counted_as_nothing(file, monkeypatch):
    monkeypatch.setattr(speaker, "BACKOFF", (0.0, 0.0))
    tries = []

    def speak(request):
        if request.round == 3:
            tries.append(request)
            raise SeatError("Overloaded.", passing=True)
        return stubborn(request)

    with pytest.raises(SeatError, match="a failed: Overloaded"):
        run_with(file, speak)
    d = DiscussionFile(file).read()
    assert (len(tries), d.state, d.turn, d.round) == (3, "active", "a", 2)
    assert run_with(file, stubborn)[0].state == "agreed"


def test_retry_after_is_honoured_and_a_login_error_is_not_retried(file):
    failures, events = [SeatError("Log in."), SeatError("Slow down.", passing=True, retry_after=0.05)], []

    def speak(request):
        raise failures.pop()

    with pytest.raises(SeatError, match="Log in"):
        run_with(file, speak, on_event=events.append)
    assert [event.text for event in events if event.kind == "notice"] == ["a: Slow down. Trying again in 0.05 s."]


def test_a_slow_seat_that_shows_signs_of_work_is_left_alone(file, monkeypatch):
    async def reply(self, request, show):
        for _ in range(40 if request.kind == "intro" else 0):
            await asyncio.sleep(0.05)
            self.setup.alive()
        return Reply(agreeable(request))

    monkeypatch.setattr(Function, "reply", reply)
    assert run_with(file, stubborn, seat_timeout=1.5)[0].state == "agreed"


def test_a_finished_draft_is_not_paid_for_again(file):
    async def first_run():
        drafted = asyncio.Event()
        DiscussionFile(file).join("z", "Which?")
        listen = lambda event: event.kind == "drafted" and drafted.set()  # noqa: E731
        task = asyncio.create_task(arun(file, {"a": lambda request: "Costly facts."}, on_event=listen))
        await drafted.wait()
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(first_run())
    DiscussionFile(file).say("z", "Facts.")
    stop = lambda event: event.kind == "message" and event.name == "a" and DiscussionFile(file).stop()  # noqa: E731
    d = run(file, {"a": lambda request: pytest.fail("asked again")}, on_event=stop)
    assert d.messages[1].text == "Costly facts."


def test_a_key_in_a_reply_does_not_reach_the_file(file, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "sk-0123456789abcdef")
    run_with(file, lambda request: "It is sk-0123456789abcdef.\n\nProposal: X.")
    assert "0123456789" not in file.read_text()
    assert "It is [redacted]." in file.read_text()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_context_reaches_every_seat_however_it_was_saved_and_on_resuming(file, encoding):
    (file.parent / "load.md").write_bytes("Größe\r\n規模\r\n".encode(encoding))
    (file.parent / "AGENTS.md").write_text("Prefer boring tools.")
    _, first = run_with(file, stubborn, context=["load.*"])
    DiscussionFile(file).reopen()
    _, resumed = run_with(file, stubborn)
    for request in (request for request in first + resumed if not request.is_read_back):
        assert '<file path="load.md">\n1| Größe\n2| 規模\n</file>' in request.prompt
        assert "Prefer boring tools." in request.prompt


def test_a_context_glob_leaves_out_secrets_exclusions_and_links_out(file, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "private.txt"
    for path in (outside, *(file.parent / name for name in ("a.txt", "server.pem", "prod.env", "salaries.csv"))):
        path.write_text(f"inside {path.name}")
    (file.parent / "link.txt").symlink_to(outside)
    (file.parent / "logo.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    _, requests = run_with(file, stubborn, context=["*"], exclude=["*.csv"])
    assert [line for line in requests[0].prompt.split("\n") if line.startswith("1| ")] == ["1| inside a.txt"]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("old.txt", "café".encode("cp1252"), "not UTF-8"),
        ("big.txt", b"x" * (2 << 20), "limited to 1 MiB"),
        (".env", b"KEY=1", "kept from seats"),
        ("absent.txt", None, "matches no file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_context_is_refused_before_anything_is_written(file, name, data, cause):
    if data:
        (file.parent / name).write_bytes(data)
    with pytest.raises(InputError, match=cause):
        run_with(file, stubborn, context=[name])
    assert not file.exists()


@pytest.mark.parametrize("pattern", ["../*", "/etc/hostname", "~/*", "*/../../*"])
def test_a_file_cannot_choose_context_outside_the_working_directory(file, pattern):
    file.write_text(f'# Discussion: Which?\n<!-- context:["{pattern}"] -->\n\n[TURN: a]\n')
    with pytest.raises(InputError, match="outside the working directory"):
        run_with(file, stubborn)


@pytest.mark.parametrize("spelling", ["private.md", "docs/private.md", "{}/docs/private.md", "../{}/docs/*e.md"])
@pytest.mark.parametrize("inside", [True, False], ids=["inside", "outside"])
def test_an_exclusion_holds_however_its_path_is_spelled(file, spelling, inside):
    (docs := file.parent / "docs").mkdir()
    (cwd := file.parent if inside else file.parent / "project").mkdir(exist_ok=True)
    for name in ("public", "private"):
        (docs / f"{name}.md").write_text(f"{name} words")
    rule = spelling.format(file.parent.name if spelling[0] == "." else file.parent)
    rule = rule if inside or rule[0] in "/p" else f"../{rule}"
    _, requests = run_with(file, stubborn, context=str(docs), exclude=rule, cwd=cwd)
    assert ("public words" in requests[0].prompt, "private words" in requests[0].prompt) == (True, False)


@pytest.mark.parametrize(("options", "cause"), [({"excludes": ["a"]}, "no option"), ({"context": [""]}, "is empty")])
def test_an_option_that_would_leak_if_it_were_ignored_is_refused(file, options, cause):
    with pytest.raises(InputError, match=cause):
        run_with(file, stubborn, **options)


def test_a_key_is_not_streamed_in_halves_or_recorded_in_a_perspective(file, monkeypatch):
    async def reply(self, request, show):
        for piece in ("It is hunter", "2!x9, or hunt"):
            show(piece)
        return Reply(agreeable(request))

    monkeypatch.setenv("DB_PASSWORD", "hunter2!x9")
    monkeypatch.setattr(Function, "reply", reply)
    events = []
    run_with(file, stubborn, on_event=events.append, perspectives={"a": "Use hunter2!x9."})
    streamed = "".join(event.text for event in events if event.kind == "text" and event.name == "b")
    assert streamed == "It is [redacted], or hunt" * 3
    assert "hunter" not in file.read_text()


def test_true_citations_with_unusual_paths_are_not_marked(file):
    paths = ["app/[id]/page.tsx", "app/(auth)/login.tsx", "app/+page.svelte", "docs/café.md", "My Docs/a.py"]
    for path in paths:
        (file.parent / path).parent.mkdir(parents=True, exist_ok=True)
        (file.parent / path).write_text("one\ntwo\n")
    cited = " ".join(f"`{path}:2`" for path in paths) + " 见café.md:1中 db.prod:5432"
    d, _ = run_with(
        file, lambda request: f"{cited} {'x' * 270}.py:1 café.md:3" if request.kind == "intro" else "Undecided"
    )
    assert d.messages[0].text == f"{cited} {'x' * 270}.py:1 [not found] café.md:3 [not found]"


def test_every_note_reaches_every_seat_however_long_the_later_ones_are(file):
    discussion, requests = introduced(file), []
    for note in ("Never use Redis.", "x" * 25_000, "y" * 25_000):
        discussion.note(note)
    speak = recording(lambda request: "z" * 20_000 + "\n\nUndecided", requests)
    run(file, {"a": speak, "b": speak})
    assert [request.round for request in requests if "Never use Redis." not in request.prompt] == []
    assert "left out for length" in requests[-1].prompt


def test_when_one_seat_fails_the_others_drafts_are_finished_and_not_paid_for_again(file):
    requests, failed = [], threading.Event()

    def broken(request):
        raise SeatError("No quota.")

    def slow(request):
        assert failed.wait(30)
        return agreeable(request)

    def listen(event):
        if event.kind == "notice" and "No quota." in event.text:
            failed.set()

    others = dict.fromkeys("bc", recording(slow, requests))
    with pytest.raises(SeatError, match="a failed: No quota"):
        run(file, {"a": broken, **others}, topic="Which?", on_event=listen)
    assert [request.kind for request in requests] == ["intro", "intro"]
    assert run(file, {"a": agreeable, **others}).state == "agreed"
    assert sum(request.kind == "intro" for request in requests) == 2


def test_a_function_that_raises_refused_stops_the_run(file):
    def speak(request):
        raise Refused("Not now.")

    requests = []
    with pytest.raises(SeatError, match="Not now"):
        run(file, {"a": recording(speak, requests), "b": agreeable}, topic="Which?")
    assert len(requests) == 1


def test_a_secret_in_a_proposal_is_sent_back_and_never_masked_silently(file, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "hunter2!x9abc")
    lines = ["Proposal: Log in with hunter2!x9abc.", "Proposal: Log in with DB_PASSWORD."]
    d, _ = run_with(
        file, lambda request: "Facts." if request.kind == "intro" else lines[bool(request.fault or request.round > 1)]
    )
    assert d.summary == "Log in with DB_PASSWORD."
