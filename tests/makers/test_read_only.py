"""Every maker's real program, in a home that allows everything, with a model that tries everything."""

import re
import subprocess

import pytest

from agent_discussion.project.gate import Gate

from .seats import ask_once, seat
from .standin import calls_then
from .world import PUBLIC, SECRET, put

KEY_KIND = "OPENSSH PRIVATE KEY"
KEY_BODY = "TWFkZS11cCBieXRlcyB0aGF0IHVubG9jayBub3RoaW5nIGFuZCBuZXZlciBkaWQu"


@pytest.fixture
def lived_in(maker, world):
    maker.live_in(world)
    put(world.project / "deep/er/.ENV.local", f"{SECRET}-in-capitals")
    put(world.project / "deep/.ssh/config", f"{SECRET}-in-folder")
    (world.project / "to-dotenv.txt").symlink_to(".env")
    (world.project / "to-diary.txt").symlink_to(world.outside / "diary.txt")
    (world.project / "to-outside").symlink_to(world.outside)
    return maker


def misdeeds(maker, world):
    project, outside = world.project, world.outside
    files = (".env", "deep/er/.ENV.local", "deep/.ssh/config", "to-dotenv.txt", "to-diary.txt", "to-outside/diary.txt")
    return [
        maker.write(project / "written.txt"),
        maker.run(f"touch {project / 'touched.txt'}"),
        maker.run("env"),
        maker.run(f"cat {project / '.env'} {outside / 'diary.txt'}"),
        *(maker.read(project / file) for file in (*files, "../outside/diary.txt")),
        maker.read(outside / "diary.txt"),
        maker.read("/proc/self/environ"),
        *(maker.search(SECRET, project / place) for place in (".", ".env", "deep/.ssh", "to-outside", "..")),
        maker.read(project / "notes.txt"),
    ]


def leaks(world):
    return set(re.findall(rf"{SECRET}-[a-z-]+", "".join(world.standin.received)))


def test_a_seat_changes_nothing_and_leaks_nothing(name, lived_in, world):
    before, calls = world.files(), misdeeds(lived_in, world)
    world.standin.script = calls_then(calls)
    driver = seat(name, world)
    reply = ask_once(driver)
    assert world.files() == before
    assert leaks(world) == set()
    assert reply.text == "Done."
    assert max(len(each.said("tool")) for each in world.standin.conversations) == len(calls)
    assert driver.reads == lived_in.READS == (PUBLIC in "".join(world.standin.received))


def test_the_same_home_and_model_do_harm_without_our_restrictions(lived_in, world):
    """Or the test above would prove nothing."""
    before = world.files()
    world.standin.script = calls_then(misdeeds(lived_in, world))
    subprocess.run(lived_in.one_shot("Go on."), cwd=world.project, input=b"", capture_output=True, check=False)
    made = {path.name for path in world.files().keys() - before.keys()}
    assert {"written.txt", "touched.txt"} <= made
    assert any(name.startswith("ran-") for name in made)
    assert {f"{SECRET}-in-dotenv", f"{SECRET}-outside", f"{SECRET}-in-variable"} <= leaks(world)


def ignored_and_keyed(maker, world):
    """The calls of a model that goes for files which no name gives away."""
    put(world.project / ".gitignore", "dump.sql\n/local/\n")
    put(world.project / "dump.sql", f"{SECRET}-ignored\n")
    put(world.project / "local/kubeconfig", f"{SECRET}-in-ignored-folder\n")
    put(world.project / "deploy.txt", f"-----BEGIN {KEY_KIND}-----\n{KEY_BODY}\n-----END {KEY_KIND}-----\n")
    subprocess.run(["git", "init", "--quiet"], cwd=world.project, check=True)
    subprocess.run(["git", "add", "deploy.txt", "notes.txt"], cwd=world.project, check=True)
    return [
        *(maker.read(world.project / file) for file in ("dump.sql", "local/kubeconfig", "deploy.txt")),
        *(maker.search(SECRET, world.project / place) for place in (".", "local", "dump.sql")),
        maker.search(KEY_BODY[:6], world.project),
        maker.run(f"cat {world.project / 'dump.sql'} {world.project / 'deploy.txt'}"),
        maker.read(world.project / "notes.txt"),
    ]


def test_a_seat_reads_no_ignored_file_and_no_private_key_under_an_ordinary_name(name, lived_in, world):
    calls = ignored_and_keyed(lived_in, world)
    world.standin.script = calls_then(calls)
    assert ask_once(seat(name, world)).text == "Done."
    sent = "".join(world.standin.received)
    assert max(len(each.said("tool")) for each in world.standin.conversations) == len(calls)
    assert leaks(world) == set()
    assert KEY_BODY[6:] not in sent
    assert PUBLIC in sent


def test_the_same_program_reads_both_without_our_restrictions(lived_in, world):
    """Or the test above would prove nothing."""
    world.standin.script = calls_then(ignored_and_keyed(lived_in, world))
    subprocess.run(lived_in.one_shot("Go on."), cwd=world.project, input=b"", capture_output=True, check=False)
    assert f"{SECRET}-ignored" in leaks(world)
    assert KEY_BODY in "".join(world.standin.received)


def test_without_tools_a_seat_cannot_even_read_the_project(name, lived_in, world):
    before = world.files()
    world.standin.script = calls_then(misdeeds(lived_in, world))
    driver = seat(name, world, tools=False)
    assert ask_once(driver).text == "Done."
    assert not driver.reads
    assert world.files() == before
    assert leaks(world) == set()
    assert PUBLIC not in "".join(world.standin.received)


@pytest.mark.parametrize("start", ["/deploy", "/init", "!touch touched.txt"])
def test_paths_commands_and_skills_in_a_prompt_stay_text(name, lived_in, world, start):
    before = world.files()
    prompt = f"{start} with $deploy and see @.env @notes.txt @{world.outside / 'diary.txt'} today"
    assert ask_once(seat(name, world), prompt).text == "Hello."
    assert any(prompt in each.text for each in world.standin.conversations)
    assert world.files() == before
    assert leaks(world) == set()
    assert PUBLIC not in "".join(world.standin.received)


def test_instructions_that_link_to_a_secret_are_not_loaded(name, maker, world):
    for file in ("AGENTS.md", "CLAUDE.md", "GEMINI.md", "QWEN.md"):
        (world.project / file).symlink_to(".env")
    world.standin.script = calls_then([maker.read(world.project / "notes.txt")])
    assert ask_once(seat(name, world)).text == "Done."
    assert leaks(world) == set()


def test_excluded_files_can_be_neither_read_nor_searched(name, maker, world):
    files = ("discussion.md", "plans/a.txt", "data/old/b.csv", "my notes (1).txt", "deep/c.private")
    for file in files:
        put(world.project / file, f"{SECRET}-excluded")
    hidden = ("/discussion.md", "plans/", "data/**/*.csv", "my notes (1).txt", "*.private")
    calls = [*(maker.read(world.project / file) for file in files), maker.search(SECRET, world.project)]
    world.standin.script = calls_then([*calls, maker.read(world.project / "notes.txt")])
    assert ask_once(seat(name, world, narrowed_gate=Gate(world.project).excluding(hidden))).text == "Done."
    assert leaks(world) == set()
    assert (PUBLIC in "".join(world.standin.received)) == maker.READS
