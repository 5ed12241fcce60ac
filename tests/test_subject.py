"""A result speaks only for the subject that its backers saw."""

import asyncio
import contextlib
import os
import random
import re
import shlex
import shutil

import pytest

from agent_discussion import DiscussionFile, InputError, Refused, SeatError, arun, ask, read, run
from agent_discussion.runner import start

from .conftest import LONG, speaker
from .projects import commit, git, put
from .scripts import agreeable, introduced

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")
VOTE = {"topic": "Merge?", "diff": "", "options": ["merge", "block"]}


class Seats:
    """Scripted seats that keep what they were asked."""

    def __init__(self, speak=agreeable):
        self.speak, self.requests = speak, []

    def __call__(self, request):
        self.requests.append(request)
        return self.speak(request)

    def run(self, file=None, names="ab", **options):
        self.requests.clear()
        return run(file, dict.fromkeys(names, self), **options)

    def saw(self, text):
        return {request.name for request in self.requests if text in request.prompt}


def merging(request):
    return "Facts." if request.kind == "intro" else "Proposal: merge"


def failing_at(number, speak=agreeable):
    def failing(request):
        if request.round >= number:
            raise SeatError("Out of credit.")
        return speak(request)

    return failing


@pytest.fixture
def branch(file):
    folder = file.parent
    commit(put(folder, {"app.py": "workers = 1\n", ".gitignore": "private/\n"}))
    git(folder, "switch", "--create", "work")
    commit(put(folder, {"app.py": "workers = 2\n"}))
    return folder


def commit_only(folder, files):
    git(put(folder, files), "add", *files)
    git(folder, "commit", "--message=More")


def test_votes_on_old_code_do_not_count_for_new_code(branch):
    with pytest.raises(SeatError):
        run(agents={"a": merging, "b": merging, "c": failing_at(3, merging)}, in_turn=True, **VOTE)
    assert read().positions == {"a": "merge", "b": "merge", "c": None}
    commit_only(branch, {"app.py": "workers = 'a bug'\n"})
    seats = Seats(merging)
    d = seats.run(names="abc", **VOTE)
    assert (d.state, seats.saw("a bug")) == ("agreed", set("abc"))
    assert "The subject has changed: --diff has changed" in d.messages[d.counted_from].text


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"context": "a.md"}, {"context": "b.md"}),
        ({}, {"context": "b.md"}),
        ({"background": "We are two."}, {"background": "We are ten."}),
        ({"document": "a.md"}, {"document": "b.md"}),
        ({}, {"afresh": True}),
    ],
)
def test_one_topic_with_other_input_is_a_new_discussion(file, first, second):
    put(file.parent, ["a.md", "b.md"])
    seats = Seats(lambda request: "Accepts: Round 0" if request.discussion.document else agreeable(request))
    notices = []
    seats.run(topic="Which?", **first)
    for same in (first, {}):
        seats.run(topic="Which?", **same, on_event=lambda event: notices.append(event.text))
        assert not seats.requests
    assert re.search(r"result of 20\d\d-.*, and no model was asked", "\n".join(notices))
    with pytest.raises(InputError, match=r"no --file|new --file"):
        seats.run(file, topic="Which?", **second)
    seats.run(topic="Which?", **second)
    assert seats.requests and read("discussion-which.md").state == "agreed"


def test_other_options_or_other_piped_text_are_a_new_discussion(shell):
    agents = ("-a", speaker("a", "agree:3"), "-a", speaker("b"), "--topic", "Why?", "--in-turn", "--context", "-")
    for log, is_old in (("First log.", False), ("First log.", True), ("Second log.", False)):
        assert ("no model was asked" in shell(*agents, given=log)) == is_old
    assert "Second log." in (shell.folder / "prompts-b.log").read_text()
    seats = Seats(merging)
    for options in (["merge", "block"], ["merge", "wait"]):
        assert seats.run(topic="Merge?", options=options, cwd=shell.folder).settings.options == tuple(options)


def test_a_vote_for_an_option_that_was_withdrawn_cannot_be_accepted(file):
    with pytest.raises(SeatError):
        Seats(failing_at(2, merging)).run(topic="Merge?", options=["merge", "block"], in_turn=True)
    d = Seats(lambda _: "Accepts: Round 1").run(options=["wait", "block"], rounds=5)
    assert (d.state, d.settings.options) == ("deadlocked", ("wait", "block"))


def test_a_new_discussion_takes_over_what_a_left_out_flag_stood_for(branch):
    seats = Seats(merging)
    seats.run(**VOTE, background="We are two.")
    put(branch, {"app.py": "workers = 3\n"})
    with pytest.raises(InputError, match="does not answer this: --diff has changed"):
        run()
    d = seats.run(topic="Merge?")
    assert (seats.saw("+workers = 3"), d.background, d.summary) == (set("ab"), "We are two.", "merge")


@pytest.mark.parametrize("why", ["closed", "another seat", "tracked"])
def test_a_finished_discussion_that_cannot_speak_for_this_run_is_not_reused(branch, why):
    seats = Seats()
    if why == "closed":
        introduced("discussion.md").stop()
    else:
        seats.run(topic="Which queue?")
    if why == "tracked":
        commit(branch)
    assert seats.run("discussion.md", topic="Which queue?").over and not seats.requests
    seats.run(names="ac" if why == "another seat" else "ab", topic="Which queue?")
    assert seats.requests


def test_the_result_says_that_the_subject_changed_while_the_seats_worked(branch, shell):
    def editing(request):
        put(branch, {"app.py": "workers = 3\n"})
        return merging(request)

    d = Seats(editing).run(**VOTE)
    assert "The result does not speak for that" in d.messages[d.ended_after].text
    assert "The subject has changed" in shell("status")
    assert "merge" not in shell("export", "--format", "text", code=1)


def test_an_open_agent_is_told_that_the_subject_changed_meanwhile(branch):
    with DiscussionFile() as discussion:
        for name in "ab":
            discussion.join(name, "Merge?", diff="", options=["merge", "block"])
        for name, text in [("a", "Facts."), ("b", "Facts."), ("a", "Proposal: merge"), ("b", "Proposal: merge")]:
            discussion.say(name, text)
        put(branch, {"app.py": "workers = 3\n"})
        d = discussion.say("a", "Still so.", propose="merge")
    assert (d.state, "does not speak for that" in d.messages[-1].text) == ("agreed", True)


def revising(request):
    if request.kind == "intro" or request.round > 1:
        return "Facts." if request.kind == "intro" else "Accepts: Round 1"
    edit = '<edit round="0"><old>One.</old><new>One, with care.</new></edit>'
    return f"{edit}\n\n<why>\nHaste loses data.\n</why>\n\nProposal: Take care."


def test_a_plan_that_was_edited_is_not_reopened_and_its_next_discussion_knows_the_last(file):
    plan, seats = put(file.parent, {"plan.md": "One.\nTwo.\n"}) / "plan.md", Seats(revising)
    with pytest.raises(SeatError):
        Seats(failing_at(1)).run(topic="Safe?", document=plan, in_turn=True)
    DiscussionFile().note("We have one server.")
    plan.write_text("One.\nTwo.\nThree.\n")
    notices = []
    d = seats.run(topic="Safe?", document=plan, on_event=lambda event: notices.append(event.text))
    assert (d.agreed_text, seats.saw("Three.")) == ("One, with care.\nTwo.", set())
    assert any("plan.md has changed. This goes on with the text that it stored" in text for text in notices)
    with pytest.raises(Refused, match=r"agent-discussion --document plan\.md --topic"):
        DiscussionFile().reopen()
    seats.run(topic="Safe now?", document=plan, in_turn=True)
    assert [seats.saw(text) for text in ("Three.", "We have one server.", "Haste loses data.")] == [set("ab")] * 3


def test_a_private_plan_is_neither_found_by_later_seats_nor_committable(branch):
    put(branch, {"private/plan.md": "One.\nWe will buy Initech.\n"})
    Seats(revising).run(topic="Safe?", document="private/plan.md", in_turn=True)
    assert (git(branch, "status", "--porcelain"), read().topic) == ("", "Safe?")
    seats = Seats()
    seats.run(topic="Tabs?", context=["app.py", "**/*.*"])
    assert not seats.saw("Initech")


def test_a_follow_up_keeps_the_diff_and_a_rebase_brings_in_nobody_elses_commits(branch):
    seats = Seats(merging)
    seats.run(**VOTE)
    git(branch, "switch", "main")
    commit_only(branch, {"theirs.py": "their words\n"})
    git(branch, "switch", "work")
    git(branch, "rebase", "main")
    commit_only(branch, {"app.py": "workers = 3\n"})
    DiscussionFile().reopen()
    seats.run()
    assert (seats.saw("+workers = 3"), seats.saw("their words")) == (set("ab"), set())
    seats.run(topic="And next?", follows="discussion.md")
    assert (seats.saw("+workers = 3"), seats.saw("their words")) == (set("ab"), set())


def test_seats_and_the_record_are_told_what_the_diff_leaves_out(branch):
    put(branch, {".npmrc": "token\n"})
    d = (seats := Seats(merging)).run(**VOTE)
    assert ([each.path for each in d.left_out], seats.saw(".npmrc: secret")) == ([".npmrc"], set("ab"))
    git(branch, "reset", "--hard", "main")
    with pytest.raises(InputError, match=r"no change that seats may see.*\.npmrc"):
        seats.run(**VOTE, afresh=True)


def test_a_second_follows_is_never_dropped_in_silence(shell):
    assert "--follows is given more than once" in shell("-t", "Next?", "--follows", "a.md", "--follows", "b.md", code=2)


def test_export_means_the_one_just_finished_and_resuming_the_one_that_was_stopped(shell, file):
    with pytest.raises(SeatError):
        Seats(failing_at(1)).run(topic="Abandoned?")
    Seats().run(topic="Finished?")
    assert "Finished?" in shell("export", "--format", "brief")
    assert Seats().run().topic == "Abandoned?"


def test_two_joins_at_once_on_different_topics_get_a_file_each(shell):
    commands = [("join", "-a", "me", "--with", speaker("b"), "--topic", topic) for topic in ("Tabs?", "Spaces?")]
    try:
        for process in [shell.start(*command) for command in commands]:
            shell.finish(process)
        assert sorted(read(path).topic for path in shell.folder.glob("*.md")) == ["Spaces?", "Tabs?"]
    finally:
        for path in shell.folder.glob("*.md"):
            DiscussionFile(path).stop()


def test_the_library_works_in_the_projects_folder_and_not_the_processes(file):
    secret = "k9Xq2LmZ81pTr4Vw"
    project = put(file.parent / "project", {".env": f"API_KEY={secret}", "agent-discussion.toml": 'folder = "docs"'})
    Seats().run(topic=f"Is {secret} safe?", cwd=project)
    assert read(project / "docs" / "discussion.md").topic == "Is [redacted] safe?"
    Seats().run("named.md", topic="Tabs?", cwd=project)
    assert (project / "named.md").exists() and not list(file.parent.glob("*.md"))


class World:
    """A branch that changes while seats come and go. A seat's message names the version that it was shown."""

    def __init__(self, folder, chance):
        self.folder, self.chance, self.version = folder, chance, 2
        self.terminals, self.permits, self.shown = {}, asyncio.Semaphore(0), {}

    async def speak(self, request):
        await self.permits.acquire()
        if not request.is_read_back:
            self.shown[request.name] = re.search(r"\+workers = (\d+)", request.prompt)[1]
        return "Proposal: merge" if request.is_read_back else f"I saw {self.shown[request.name]}.\n\nProposal: merge"

    def start(self, names):
        if names not in self.terminals:
            agents = dict.fromkeys(names, self.speak)
            self.terminals[names] = asyncio.create_task(arun("talk.md", agents, **VOTE, rounds=500))

    async def kill(self, names):
        if task := self.terminals.pop(names, None):
            task.cancel()
            with contextlib.suppress(asyncio.CancelledError, Refused, InputError):
                await task

    def change(self, how):
        if how == "rebase":
            git(self.folder, "commit", "--all", "--allow-empty", "--message=Work")
            newer = git(self.folder, "commit-tree", "main^{tree}", "-p", "main", "-m", f"Theirs {self.chance.random()}")
            git(self.folder, "branch", "--force", "main", newer)
            git(self.folder, "rebase", "main")
            return
        self.version += 1
        put(self.folder, {"next": f"workers = {self.version}\n"})
        os.replace(self.folder / "next", self.folder / "app.py")
        if how == "commit":
            git(self.folder, "commit", "--all", "--message=Work")

    def counted_versions(self):
        d = read("talk.md")
        latest = {message.speaker: message for message in d.messages if message.kind == "round"}
        return {re.search(r"I saw (\d+)", latest[name].text)[1] for name, backs in d.positions.items() if backs}

    async def step(self):
        action = self.chance.choice(["start", "start", "kill", "change", "talk", "talk", "talk"])
        names = self.chance.choice(["ab", "c"])
        if action == "start":
            self.start(names)
        elif action == "kill":
            await self.kill(names)
        elif action == "change":
            self.change(self.chance.choice(["edit", "commit", "rebase"]))
        else:
            for _ in range(3):
                self.permits.release()
        await asyncio.sleep(0.08)
        for ended in [names for names, task in self.terminals.items() if task.done()]:
            await self.kill(ended)


@pytest.mark.parametrize("seed", range(40 if LONG else 4))
def test_no_backer_is_ever_counted_on_a_subject_that_it_was_not_shown(branch, seed):
    put(branch, {".git/info/exclude": "next\n"})

    async def live():
        world = World(branch, random.Random(seed))
        with pytest.raises(SeatError):
            await arun("talk.md", dict.fromkeys("abc", failing_at(1, merging)), **VOTE)
        for _ in range(40):
            await world.step()
            assert len(world.counted_versions()) <= 1
            if read("talk.md").over:
                DiscussionFile("talk.md").reopen(rounds=100)
        for names in list(world.terminals):
            await world.kill(names)
        if read("talk.md").over:
            DiscussionFile("talk.md").reopen(rounds=100)
        world.change("edit")
        world.permits = asyncio.Semaphore(1000)
        d = await arun("talk.md", dict.fromkeys("abc", world.speak), **VOTE)
        assert (d.state, world.counted_versions()) == ("agreed", {str(world.version)})

    asyncio.run(live())


def test_an_old_file_with_no_fingerprints_does_not_answer_for_other_context(file):
    seats = Seats()
    put(file.parent, {"one.md": "First\n", "two.md": "Second\n"})
    seats.run(topic="Which?", context="one.md")
    file.write_text(re.sub("<!-- fingerprints:.*\n", "", file.read_text()))
    seats.run(topic="Which?", context="one.md")
    assert not seats.requests
    seats.run(topic="Which?", context="two.md")
    assert seats.saw("Second") == set("ab")


def test_the_command_that_starts_anew_names_the_same_agents(shell):
    agents = ["--agent", speaker("a", "agree:3"), "--agent", speaker("b", "agree:3")]
    shell("--topic", "Which?", *agents)
    refusal = shell(*agents, "--background", "We have no budget.", code=2)
    assert "AGREED" in shell(*shlex.split(re.search("To start anew.*: agent-discussion (.*)", refusal)[1]))


def test_a_file_that_another_topic_took_since_it_was_chosen_is_left_to_that_topic(file, monkeypatch):
    choose = start.open_file

    def choose_and_be_overtaken(asked, notice):
        monkeypatch.setattr(start, "open_file", choose)
        chosen = choose(asked, notice)
        DiscussionFile(file).join("c", "Spaces?")
        return chosen

    monkeypatch.setattr(start, "open_file", choose_and_be_overtaken)
    assert (Seats().run(topic="Tabs?").state, read(file).participants) == ("agreed", ("c",))


def test_one_topic_for_two_plans_gives_each_its_own_discussion_and_its_own_changes(shell, file):
    folder, seats = put(file.parent, {"a.md": "One.\nA.\n", "b.md": "One.\n\nB.\n"}), Seats(revising)
    with pytest.raises(SeatError):
        Seats(failing_at(1)).run(topic="Safe?", document="a.md", in_turn=True)
    with pytest.raises(InputError, match=r"is about a\.md"):
        seats.run(file, document="b.md")
    for name in ("b.md", "a.md"):
        assert seats.run(topic="Safe?", document=name, in_turn=True).document.source.path == name
    assert (seats.run(topic="Safe?", document="b.md").state, seats.requests) == ("agreed", [])
    ask("Why?", {"a": lambda _: "Because."})
    assert "is about a.md" in shell("apply", "--document", "b.md", "--file", "discussion.md", code=2)
    assert "Reopened" in shell("reopen")
    shell("apply", "--document", "b.md")
    assert [(folder / name).read_text() for name in ("a.md", "b.md")] == ["One.\nA.\n", "One, with care.\n\nB.\n"]


def test_a_follow_up_that_is_given_again_is_paid_for_only_if_the_result_before_it_has_changed(shell, file):
    agents = ("--agent", speaker("a", "agree:3"), "--agent", speaker("b", "agree:3"))
    shell("--topic", "Which?", *agents)
    shell("follow-up", "How?", *agents)
    assert "no model was asked" in shell("follow-up", "How?", *agents)
    DiscussionFile(file).reopen("Ten times the traffic.")
    shell(*agents)
    assert "the result that it follows has changed" in shell("follow-up", "How?", *agents)


LIMITS = {"exclude": ["app.py"], "tools": False, "budget": 0.5}


def limits_of(d):
    return {"exclude": d.settings.exclude[:1], "tools": d.settings.tools, "budget": d.settings.budget}


@pytest.mark.parametrize("again", [{"names": "ac"}, {"background": "We are ten."}])
def test_a_discussion_that_starts_anew_by_itself_keeps_the_limits(branch, again):
    first, second = Seats().run(topic="Which?", **LIMITS), Seats().run(topic="Which?", **again)
    assert read("discussion-which.md") == second
    assert limits_of(second) == limits_of(first) == LIMITS | {"exclude": ("app.py",)}


def test_the_printed_command_that_starts_anew_keeps_the_limits(branch, shell):
    put(branch, {"agent-discussion.toml": 'exclude = ["absent"]'})
    agents = ("--agent", speaker("a", "agree:3"), "--agent", speaker("b"))
    first = Seats().run("own.md", topic="Which?", **LIMITS)
    refusal = shell("--file", "own.md", "--background", "We are ten.", *agents, code=2)
    shell(*shlex.split(re.search(r"no --file: agent-discussion (.*)", refusal)[1]))
    assert limits_of(read("discussion.md")) == limits_of(first)


def test_a_result_that_is_read_from_another_project_is_judged_by_its_own(branch, tmp_path_factory, monkeypatch):
    Seats(merging).run(**VOTE)
    monkeypatch.chdir(other := tmp_path_factory.mktemp("other"))
    commit(put(other, ["README.md"]))
    with DiscussionFile(branch / "discussion.md") as discussion:
        assert discussion.wait("a").messages[-1].kind != "note"
        put(branch, {"app.py": "workers = 3\n"})
        assert "--diff has changed" in discussion.wait("a").messages[-1].text


def test_a_document_is_applied_from_a_project_that_has_a_file_of_its_name(file, tmp_path_factory, monkeypatch):
    commit(folder := put(file.parent, {"a.md": "One.\n"}))
    Seats(revising).run(topic="Safe?", document="a.md", in_turn=True)
    monkeypatch.chdir(put(tmp_path_factory.mktemp("other"), ["a.md"]))
    DiscussionFile(file).apply(document=folder / "a.md")
    assert (folder / "a.md").read_text() == "One, with care.\n"


def test_a_document_gets_its_own_text_and_not_that_of_one_which_has_moved(file):
    folder = put(file.parent, {"a.md": "One.\nA.\n", "b.md": "One.\nB.\n"})
    for name in ("b.md", "a.md"):
        Seats(revising).run(topic="Safe?", document=name, in_turn=True)
    (folder / "a.md").unlink()
    with DiscussionFile() as discussion:
        discussion.apply(document="b.md")
        assert discussion.store.path.name == "discussion.md"


def test_an_open_agent_is_told_where_the_context_is(shell):
    put(shell.folder, ["load.md"])
    shell("join", "--agent", "a", "--topic", "Why?", "--context", "load.md", "--context", "-", given="The log.")
    named, copy = re.search(r"<context>\n(.*)\n(.*)\n</context>", shell("wait", "--agent", "a")).groups()
    assert (named, (shell.folder / copy).read_text()) == ("load.md", "The log.")
