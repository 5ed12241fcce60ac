"""`export --output` destroys nothing, and output that cannot be written is a failure."""

import os
import subprocess
import sys

import pytest

from . import records
from .conftest import PROGRAM

FORMATS = ["adr", "html", "brief", "text", "diff"]
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs links, devices or resource limits")


def agree_again(discussion):
    discussion.reopen()
    records.post(discussion, "bo", "One more thing.\n\nProposal: Shorter.", "Just do it.", 2)
    records.post(discussion, "ada", "Yes.\n\nAccepts: Round 4")


@pytest.mark.parametrize("kind", FORMATS)
def test_only_an_unedited_export_is_replaced_without_force(shell, kind):
    discussion, output = records.revised_plan(shell.file), shell.folder / "out"
    export = ("export", "--format", kind, "--output", "out")
    shell(*export)
    agree_again(discussion)
    shell(*export)
    assert b"Just do it." in output.read_bytes()
    edited = output.read_bytes() + b"My own words.\n"
    output.write_bytes(edited)
    assert "--force" in shell(*export, code=2)
    assert output.read_bytes() == edited
    shell(*export, "--force")
    assert b"My own words." not in output.read_bytes()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_someones_own_file_is_replaced_only_with_force(shell, encoding):
    records.agreed(shell.file)
    readme = shell.folder / "README.md"
    readme.write_text("# Café\n", encoding)
    assert "--force" in shell("export", "-o", "README.md", code=2)
    assert readme.read_text(encoding) == "# Café\n"
    shell("export", "-o", "README.md", "--force")
    assert readme.read_text("utf-8").startswith("---")


def test_the_export_of_an_earlier_discussion_in_a_file_of_the_same_name_is_kept(shell):
    records.agreed(shell.file)
    shell("export", "-o", "0001.md")
    shell.file.unlink()
    records.deadlocked(shell.file)
    shell("export", "-o", "0001.md", code=2)
    assert "status: accepted" in (shell.folder / "0001.md").read_text("utf-8")


@posix_only
@pytest.mark.parametrize("target", ["discussion.md", "other.md", "link.html", "wide.md"])
def test_output_never_overwrites_a_discussion(shell, target):
    records.agreed(shell.file)
    records.introduced(shell.folder / "other.md")
    os.symlink(shell.file, shell.folder / "link.html")
    (shell.folder / "wide.md").write_text(shell.text(), "utf-16")
    before = (shell.folder / target).read_bytes()
    assert "name another --output" in shell("export", "-f", "discussion.md", "--output", target, "--force", code=2)
    assert (shell.folder / target).read_bytes() == before


@pytest.mark.parametrize(
    ("target", "start"), [("page.html", "<!doctype html>"), ("0001.md", "---"), ("plan.patch", "diff --git")]
)
def test_output_takes_its_format_from_its_name_and_replaces_an_earlier_export(shell, target, start):
    records.revised_plan(shell.file)
    for _ in range(2):
        shell("export", "--output", target)
    assert (shell.folder / target).read_text("utf-8").startswith(start)


@posix_only
def test_a_write_that_fails_halfway_leaves_the_old_file_and_nothing_else(shell):
    import resource

    records.agreed(shell.file)
    (shell.folder / "page.html").write_text("Old.")
    before = sorted(os.listdir(shell.folder))

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    assert "left as it was" in shell("export", "-o", "page.html", "--force", code=5, preexec_fn=limit_file_size)
    assert (shell.folder / "page.html").read_text() == "Old." and sorted(os.listdir(shell.folder)) == before


@posix_only
def test_a_link_stays_a_link_and_a_private_file_stays_private(shell):
    records.agreed(shell.file)
    target = shell.folder / "private.md"
    target.touch(0o600)
    os.symlink(target, shell.folder / "link.md")
    shell("export", "-o", "link.md")
    assert (shell.folder / "link.md").is_symlink() and target.stat().st_mode & 0o777 == 0o600
    assert target.read_text("utf-8").startswith("---")
    assert shell("export", "-o", "/dev/stdout", stderr=None).startswith("---")


def test_a_missing_file_or_folder_is_explained(shell):
    assert "There is no discussion" in shell("export", code=2)
    records.agreed(shell.file)
    assert "cannot be written" in shell("export", "--output", "discussion.md/a.md", code=2)
    assert "cannot be written" in shell("export", "--output", ".", code=2)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
@pytest.mark.parametrize(
    "command",
    ["status", "status --json", "list", "list --json", "watch", "watch --json", "export -o /dev/full"]
    + [f"export --format {kind}" for kind in FORMATS],
)
def test_output_to_a_full_disk_is_a_failure(shell, command):
    records.revised_plan(shell.file)
    with open("/dev/full", "w") as full:
        options = {"stdin": subprocess.DEVNULL, "stdout": full, "stderr": subprocess.PIPE, "text": True}
        done = subprocess.run([PROGRAM, *command.split()], cwd=shell.folder, **options)
    assert done.returncode == 5 and "No space left" in done.stderr and "Traceback" not in done.stderr
