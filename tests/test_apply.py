"""`apply`: the agreed text goes into the user's document, and nothing of the user's is lost."""

import os
import random
import shutil
import subprocess
import sys

import pytest

from agent_discussion import DiscussionError, InputError, Refused
from agent_discussion.actions import applying
from agent_discussion.actions.applying import MergeConflict

from . import records
from .conftest import LONG, PROGRAM
from .projects import commit, git, put
from .records import AGREED_PLAN, FIRST_REVISION, PLAN

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs links and file modes")
SECTION = "".join(f"setting{number} = 1\n" for number in range(7))
TWINS = f"[prod]\n{SECTION}\n[staging]\n{SECTION}"


def agreed_on(file, before, text, **options):
    discussion = records.on_a_plan(file, data=before.encode(), **options)
    records.post(discussion, "ada", "Better.\n\nProposal: Change it.", text.removesuffix("\n"), 0)
    records.post(discussion, "bo", "Yes.\n\nAccepts: Round 1")
    records.post(discussion, "ada", "Yes.\n\nAccepts: Round 1")
    return discussion


def edit(path, old, new):
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode(), 1))


def test_an_edit_of_the_same_line_is_a_conflict_and_never_changes_a_section_that_looks_alike(shell):
    plan = shell.folder / "plan.md"
    agreed_on(shell.file, TWINS, TWINS.replace("setting3 = 1", "setting3 = 2", 1))
    edit(plan, "setting3 = 1", "setting3 = 9")
    mine = plan.read_bytes()
    for command in (["apply"], ["export", "--format", "diff"]):
        said = shell(*command, code=1)
        assert "conflict with the discussion's at line 5" in said and "@@" not in said
    assert plan.read_bytes() == mine


def test_the_patch_is_against_the_file_as_it_now_is(shell):
    plan, agreed = shell.folder / "plan.md", TWINS.replace("setting3 = 1", "setting3 = 2", 1)
    agreed_on(shell.file, TWINS, agreed)
    edit(plan, "setting1 = 1", "setting1 = 9")
    patch = subprocess.run([PROGRAM, "export", "--format", "diff"], cwd=shell.folder, capture_output=True).stdout
    subprocess.run(["git", "apply"], cwd=shell.folder, input=patch, check=True)
    assert plan.read_text() == agreed.replace("setting1 = 1", "setting1 = 9", 1)


def test_the_document_is_changed_from_a_subfolder_that_does_not_hold_it(shell):
    commit(put(shell.folder, ["src/plan.md"]))
    records.revised_plan(shell.file)
    said = shell("apply", cwd=shell.folder / "src")
    assert "Put the agreed text into ../plan.md." in said
    assert (shell.folder / "plan.md").read_text() == AGREED_PLAN + "\n"
    assert (shell.folder / "src/plan.md").read_text() == "words of src/plan.md\n"


def test_from_another_checkout_the_discussions_own_document_is_changed(tmp_path, monkeypatch):
    for name in ("ours", "other"):
        commit(put(tmp_path / name, {"plan.md": PLAN + "\n"}))
    discussion = records.revised_plan(tmp_path / "ours/discussion.md")
    edit(tmp_path / "ours/plan.md", "# Redelivery", "# Mine")
    monkeypatch.chdir(tmp_path / "other")
    assert discussion.apply().path == tmp_path / "ours/plan.md"
    assert git(tmp_path / "other", "status", "--porcelain") == ""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_document_stays_as_the_user_last_saved_it(file, encoding, line_end):
    def saved(text):
        return text.replace("# Redelivery", "# Réessai").replace("\n", line_end).encode(encoding)

    discussion = records.revised_plan(file)
    put(file.parent, {"plan.md": saved(PLAN)})
    assert discussion.apply().is_merge
    assert (file.parent / "plan.md").read_bytes() == saved(AGREED_PLAN)


@posix_only
def test_a_document_keeps_its_mode_and_a_link_stays_a_link(file):
    discussion, plan, real = records.revised_plan(file), file.parent / "plan.md", file.parent / "real.md"
    plan.rename(real)
    plan.symlink_to("real.md")
    real.chmod(0o750)
    discussion.apply()
    assert (plan.is_symlink(), real.stat().st_mode & 0o777, real.read_text()) == (True, 0o750, AGREED_PLAN + "\n")


def test_what_the_user_took_out_again_comes_back_only_by_force(file):
    discussion, plan = records.revised_plan(file), file.parent / "plan.md"
    discussion.apply()
    again = discussion.apply()
    assert again.before == again.after
    edit(plan, "one queue first", "every queue")
    with pytest.raises(Refused, match="--force"):
        discussion.apply()
    assert "every queue" in plan.read_text()
    discussion.apply(force=True)
    assert plan.read_text() == AGREED_PLAN + "\n"


def test_one_rounds_text_replaces_that_of_another_which_was_applied(file):
    discussion, plan = records.revised_plan(file), file.parent / "plan.md"
    discussion.apply()
    edit(plan, "# Redelivery", "# Mine")
    discussion.apply(round=1, force=True)
    assert plan.read_text() == FIRST_REVISION.replace("# Redelivery", "# Mine") + "\n"


def test_after_a_deadlock_the_user_can_take_a_rounds_text_and_it_is_no_agreement(shell):
    discussion = records.on_a_plan(shell.file)
    records.post(discussion, "ada", "Rash.\n\nProposal: Start with one queue.", FIRST_REVISION, 0)
    records.post(discussion, "bo", "It is fine.\n\nAccepts: Round 0")
    records.post(discussion, "ada", "Deadlock: How fast to go.")
    record = shell.text()
    assert "--round N" in shell("apply", code=1)
    assert "These have one: 0, 1, 2." in shell("apply", "--round", "3", code=2)
    assert "--format text" in shell("export", "--round", "1", "--format", "adr", code=2)
    assert shell("export", "--round", "1", "--file", "discussion.md") == FIRST_REVISION + "\n"
    assert "the text of Round 1" in shell("apply", "--round", "1")
    assert ((shell.folder / "plan.md").read_text(), shell.text()) == (FIRST_REVISION + "\n", record)


@pytest.mark.parametrize("path", ["../outside.md", ".git/description", "private/plan.md", ".claude/plan.md", ".npmrc"])
def test_a_record_cannot_choose_a_file_that_is_outside_the_project_or_kept_back(tmp_path, monkeypatch, path):
    project = put(tmp_path / "project", {".gitignore": "private/\n"})
    commit(project)
    monkeypatch.chdir(project)
    discussion = records.revised_plan(project / "discussion.md", path=path)
    edit(project / path, "# Redelivery", "# Private")
    for attempt in (discussion.apply, applying.Applying(discussion.read(), discussion.store, None, None).as_patch):
        with pytest.raises(InputError, match="name it with --document"):
            attempt()
    assert "every queue" in (project / path).read_text()
    discussion.apply(document=path)
    assert "one queue first" in (project / path).read_text()


def test_a_record_in_the_home_folder_cannot_choose_a_shells_settings(file, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(file.parent))
    with pytest.raises(InputError, match="name it with --document"):
        records.revised_plan(file, path=".bashrc").apply()


def test_a_document_that_has_moved_is_asked_for_and_not_made_anew(file):
    discussion = records.revised_plan(file)
    os.rename("plan.md", "moved.md")
    with pytest.raises(InputError, match="has moved"):
        discussion.apply()
    assert discussion.apply(document="moved.md").after == f"{AGREED_PLAN}\n".encode() and not os.path.exists("plan.md")


def test_a_save_during_the_merge_is_not_overwritten(file, monkeypatch):
    discussion, merged = records.revised_plan(file), applying.merged

    def merged_while_the_user_saves(*texts):
        edit(file.parent / "plan.md", "# Redelivery", "# Mine")
        return merged(*texts)

    monkeypatch.setattr(applying, "merged", merged_while_the_user_saves)
    with pytest.raises(DiscussionError, match="Try again"):
        discussion.apply()
    assert (file.parent / "plan.md").read_text() == PLAN.replace("# Redelivery", "# Mine") + "\n"
    assert not list(file.parent.glob(".partial-*"))


def edited(lines, chance, new_line):
    """With one line added, replaced or removed, and the line that went. Empty lines repeat, as they do in a plan."""
    place, kind = chance.randrange(len(lines)), chance.choice(["add", "replace", "remove"])
    gone = [] if kind == "add" else [lines[place]]
    return [*lines[:place], *([] if kind == "remove" else [new_line]), *lines[place + len(gone) :]], gone


@pytest.mark.parametrize("seed", range(500 if LONG else 25))
def test_no_mix_of_edits_and_applying_loses_an_edit_of_the_users(file, seed):
    chance, plan = random.Random(seed), file.parent / "plan.md"
    original = ["" if number % 4 == 1 else f"step {number}" for number in range(40)]
    discussion, texts = records.on_a_plan(file, data="\n".join(original).encode()), {0: original}
    for number, name in enumerate(("ada", "bo", "ada"), 1):
        texts[number] = edited(texts[number - 1], chance, f"seat {number}")[0]
        records.post(discussion, name, f"So.\n\nProposal: Way {number}.", "\n".join(texts[number]), number - 1)
    records.post(discussion, "bo", "Yes.\n\nAccepts: Round 3")
    written, removed = set(), set()
    for step in range(20):
        before = plan.read_bytes()
        if chance.random() < 0.5:
            lines, gone = edited(plan.read_text().split("\n"), chance, f"user {step}")
            written = {line for line in lines if line.startswith("user")}
            # Force is the user's leave to bring back what the seats changed, and nothing else.
            removed |= {line for line in gone if line and all(line in text for text in texts.values())}
            plan.write_bytes("\n".join(lines).encode())
            continue
        number = chance.choice([None, 1, 2])
        try:
            discussion.apply(round=number, force=chance.random() < 0.5)
        except (MergeConflict, Refused):
            assert plan.read_bytes() == before
        now = set(plan.read_text().split("\n"))
        assert written <= now and not removed & now
