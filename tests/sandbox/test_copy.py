"""What a command finds in its copy, and what it can neither read, change nor reach."""

import base64
import os
import re
import shutil
import socket

import pytest

from agent_discussion.project.gate import Gate
from agent_discussion.project.patterns import as_in_gitignore
from agent_discussion.project.tools import Project, Unreadable
from agent_discussion.sandbox import obstacle

from ..projects import commit, git, put

TOKEN = "Zq8vK2mXw7Lp4Rt9Yb3N"
EVERY_FILE = "find . -name .git -prune -o ! -type d -print | sort"


def everything_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_copy_is_a_clean_repository_with_lock_files_binaries_modes_and_links(project, seat_in):
    files = {"uv.lock": "locked", "logo.png": bytes(range(256)), "run": "#!/bin/sh\necho ran", 'a "b"\\\né': "odd"}
    put(project, files | {".gitattributes": "* text eol=crlf ident\n", "unix.txt": "$Id$\n"})
    (project / "run").chmod(0o755)
    (project / "link").symlink_to("uv.lock")
    commit(project)
    commit(project)
    put(project, {"new.txt": "new"})
    seat = seat_in(project)
    assert seat.output("pwd; ./run; cat link new.txt a*; readlink link") == f"{project}\nran\nlockednewodduv.lock"
    assert base64.b64decode(seat.output("cat logo.png unix.txt | base64")) == bytes(range(256)) + b"$Id$\n"
    assert seat.output("git status --short; git log --all --format=%s") == "Copy"


@pytest.mark.parametrize("base", [False, True])
def test_no_ignored_excluded_or_secret_file_is_in_either_copy_or_behind_a_link(home, project, seat_in, base):
    private = dict.fromkeys([".env", "deep/id_rsa", "customers/list.csv", "dump.sql"], "canary")
    put(project, private | {"app.py": "public"})
    put(home, {"diary.txt": "canary", ".ssh/config": "canary", ".local/share/notes": "canary"})
    targets = [".env", "dump.sql", "customers", project / ".env", "../diary.txt", home / "diary.txt", home]
    for number, target in enumerate(targets):
        (project / f"link{number}").symlink_to(target)
    before = commit(project)
    git(project, "rm", "--cached", "dump.sql")
    put(project, {".gitignore": "*.sql\n*.log\n", "today.log": "canary"})
    commit(project)
    seat = seat_in(project, excluded=["customers"], base=before)
    found = seat("cat link* link*/* ../diary.txt; grep -rs '' ~; git cat-file --batch-all-objects --batch", base=base)
    assert "public" in found
    assert "canary" not in found


@pytest.mark.parametrize("base", [False, True])
def test_secrets_are_masked_in_the_files_so_that_encoding_them_shows_nothing(project, seat_in, base):
    text = f"key = {TOKEN}\n"
    put(project, {"a.py": text, "b.bin": b"\0\xff\xfe" + text.encode(), "c.txt": text.encode("utf-16")})
    put(project, {".gitignore": "*.cfg\n.env\n", ".env": f"API_TOKEN={TOKEN}\n", "local.cfg": text})
    seat = seat_in(project, included=as_in_gitignore("local.cfg", project), base=commit(project))
    assert "Secrets are masked in: a.py, b.bin, c.txt, local.cfg" in seat("true", base=base)
    files = base64.b64decode(seat.output("cat a.py b.bin c.txt local.cfg | base64", base=base)).replace(b"\0", b"")
    assert (files.count(b"key = [redacted]"), TOKEN.encode() in files) == (4, False)


def test_output_is_masked_and_keeps_both_its_ends(project, seat_in):
    put(project, {".env": f"API_TOKEN={TOKEN}\n"})
    answer = seat_in(project)(f"echo {TOKEN}; seq 100000; echo last >&2; exit 3")
    assert answer.startswith("Exit code 3,")
    assert ("\n[redacted]\n1\n" in answer, answer.endswith("100000\nlast"), len(answer) < 24_000) == (True, True, True)


def test_base_runs_the_code_as_it_was_and_shares_tmp(project, seat_in):
    before = commit(put(project, {"kept": "old\n", "deleted": ""}))
    (project / "deleted").unlink()
    put(project, {"kept": "new\n", "added": ""})
    seat = seat_in(project, base=before)
    assert seat.output("echo 'ls; cat kept' > /tmp/try; sh /tmp/try") == "added\nkept\nnew"
    assert seat.output("sh /tmp/try", base=True) == "deleted\nkept\nold"


def test_the_base_has_a_submodules_files_as_they_are_now(project, seat_in):
    commit(put(project / "library", {"code.py": "theirs"}))
    assert seat_in(project, base=commit(project)).output("cat library/code.py", base=True) == "theirs"


def test_from_a_subfolder_the_rest_of_the_repository_is_in_neither_copy(project, seat_in):
    seat = seat_in(project / "inner", base=commit(put(project, ["outer.txt", "inner/a.txt"])))
    for base in (False, True):
        assert seat.output(f"basename $PWD; cd ..; {EVERY_FILE}", base=base) == "inner\n./inner/a.txt"


def test_a_new_turn_keeps_build_output_and_forgets_a_tried_fix(project, seat_in):
    makefile = "out/both: out/a out/b\n\tcat $^ > $@\nout/%: %\n\tmkdir -p out; cp $< $@; echo built $<\n"
    put(project, {"Makefile": makefile, ".gitignore": "out/\n", "a": "bug\n", "b": "fine\n", "sub/c": ""})
    seat, other = seat_in(project), seat_in(project)
    seat.output("echo fixed > a; make -s; touch extra /tmp/x ~/x; echo extra >> .gitignore; chmod 0 sub")
    seat.output("git -c user.name=x -c user.email=x commit -qm fix a")
    assert (seat.output("cat out/both"), other.output("cat a")) == ("fixed\nfine", "bug")
    seat.next_turn()
    assert seat.output("make -s; cat out/both; git log --format=%s") == "built a\nbug\nfine\nCopy"
    assert seat.output("ls extra /tmp/x ~/x sub/c 2> /dev/null; git status --short") == "sub/c"


def test_a_new_turn_forgets_a_patched_package(project, seat_in):
    seat = seat_in(put(project, {".gitignore": "node_modules\n", "node_modules/left-pad/index.js": "theirs"}))
    seat.output("cd node_modules; rm left-pad; mkdir left-pad; echo patched > left-pad/index.js")
    seat.next_turn()
    assert seat.output("cat node_modules/left-pad/index.js") == "theirs"


def test_a_new_turn_sees_what_the_user_has_changed_or_made_secret_since(project, seat_in):
    seat = seat_in(put(project, {"a": TOKEN, "b": ""}))
    seat.output("true")
    (project / "b").unlink()
    put(project, {".env": f"API_TOKEN={TOKEN}\n"})
    seat.next_turn()
    assert seat.output("ls; cat a") == "a\n[redacted]"


def test_links_and_git_settings_that_a_command_left_do_nothing_outside(home, project, seat_in):
    put(project, {"src/a": "", "sub/b": "", ".gitignore": "node_modules\n", "sub/node_modules/left-pad/index.js": ""})
    put(home, {"outside/kept": "kept"})
    seat, before = seat_in(project), everything_in(home)
    seat.output(f"git config core.fsmonitor 'touch {home}/outside/ran'; rm -r src; ln -s {home}/outside src")
    seat.output(f"mv sub moved; ln -s {home}/outside sub")
    seat.output("test -f sub/node_modules/.installed/node_modules/left-pad/index.js")
    seat.next_turn()
    assert seat.output("ls src sub/node_modules") == "src:\na\n\nsub/node_modules:\nleft-pad"
    seat.workspace.close()
    assert (everything_in(home), os.listdir(home / "outside")) == (before, ["kept"])


def test_neither_the_project_nor_its_dependencies_nor_a_toolchain_can_be_changed(home, project, seat_in):
    files = ["app.py", "node_modules/left-pad/index.js", ".venv/pyvenv.cfg", "../.cargo/registry/crate"]
    commit(put(put(project, files), {".gitignore": "node_modules\n.venv\n"}))
    seat, before = seat_in(project), everything_in(home)
    assert seat.output(f"cat {' '.join(files)}").count("words of") == 4
    seat(f"for f in {' '.join(files)} .git/HEAD ~/new; do echo changed >> $f; chmod 0 $f; done; rm -rf .venv * .git")
    assert everything_in(home) == before


def test_exclusions_bind_dependencies_and_a_secrets_name_does_not(project, seat_in):
    files = dict.fromkeys(["ours/a.js", "pkg/data.csv", "pkg/inner/ours/b.js", ".cache/built.js"], "canary")
    put(project / "node_modules", files | {"pkg/cacert.pem": "roots"})
    put(project, {".gitignore": "node_modules\n.venv\n", ".venv/pyvenv.cfg": "canary"})
    seat = seat_in(project, excluded=["ours", "*.csv", ".venv"])
    assert seat.output("grep -Rs canary .; cat node_modules/pkg/cacert.pem") == "roots"


def test_no_file_or_link_in_the_project_lets_a_folder_in(home, project, seat_in, monkeypatch):
    python = {"lib/python3.12/os.py": "", "bin/python3": "", "lib/notes": "canary"}
    put(home / "private", python | {"pyvenv.cfg": "canary"})
    put(project, {"env/pyvenv.cfg": f"home = {home}/private/bin", "env/prod.cfg": "canary", "sub/a": ""})
    put(project, {".gitignore": "prod.cfg\n"})
    for name in ("node_modules", ".venv", "sub/venv"):
        (project / name).symlink_to(home / "private")
    monkeypatch.setenv("PATH", f"{project}/.venv/bin:{os.environ['PATH']}")
    assert seat_in(project).output("grep -Rs canary ~; ls env") == "pyvenv.cfg"


def test_a_change_cannot_pass_a_private_folder_off_as_a_virtual_environment(project, seat_in):
    before = commit(put(project, {".gitignore": "prod.cfg\n", "env/prod.cfg": "canary"}))
    commit(put(project, {"env/pyvenv.cfg": ""}))
    seat = seat_in(project, excluded=["pyvenv.cfg"], base=before)
    assert [seat.output("ls", base=base) for base in (False, True)] == ["", ""]


def test_a_toolchain_brings_neither_its_logins_nor_the_home_folder(home, project, seat_in, monkeypatch):
    for prefix in (home, home / ".local"):
        put(prefix, {"bin/node": "canary", "lib/node_modules/a": "canary", "share/notes": "canary"})
    put(home, {".cargo/credentials.toml": "canary", ".cargo/registry/crate": "crate", "node/etc/npmrc": "canary"})
    put(home, {"node/bin/node": "node", "node/include/node/node.h": ""})
    monkeypatch.setenv("PATH", f"{home}/bin:{home}/.local/bin:{home}/node/bin:{os.environ['PATH']}")
    monkeypatch.setenv("GOMODCACHE", str(home))
    assert seat_in(project).output("grep -Rs canary ~; cat ~/.cargo/registry/crate ~/node/bin/node") == "cratenode"


def test_the_users_variables_and_processes_are_out_of_sight(project, seat_in, monkeypatch):
    monkeypatch.setenv("DEPLOY_PLACE", "canary")
    found = seat_in(project).output("env; cat /proc/[0-9]*/environ /proc/[0-9]*/comm | tr '\\0' '\\n'")
    assert ("HOME=" in found, "canary" in found, "pytest" in found.split("\n")) == (True, False, False)


def test_a_server_outside_cannot_be_reached_and_one_inside_can(home, project, seat_in):
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket(socket.AF_UNIX) as local:
        port = server.getsockname()[1]
        local.bind(f"\0agent-discussion-test-{port}")
        local.listen()
        client = f"""
import socket
for family, address in (socket.AF_INET, ("127.0.0.1", {port})), (socket.AF_UNIX, {local.getsockname()!r}):
    print("refused" if socket.socket(family).connect_ex(address) else "reached")
with socket.create_server(("localhost", {port})):
    socket.create_connection(("localhost", {port}))
"""
        assert seat_in(put(project, {"client.py": client})).output("python3 client.py") == "refused\nrefused"


def test_no_copy_is_made_for_a_seat_that_runs_nothing_and_none_is_left(project, seat_in, temporary):
    seat = seat_in(put(project, ["app.py"]))
    seat.tools.call("read_file", {"path": "app.py"})
    assert list(temporary.rglob("app.py")) == []
    seat.output("mkdir -p locked/in; chmod 0 locked")
    assert len(list(temporary.glob("*/*/*/*/app.py"))) == 1
    seat.workspace.close()
    assert os.listdir(temporary) == []


def test_a_temporary_folder_in_the_project_is_not_copied_into_itself(project, seat_in, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(put(project, ["app.py"])))
    monkeypatch.setattr("tempfile.tempdir", None)
    assert seat_in(project).output(EVERY_FILE) == "./app.py"


@pytest.mark.parametrize("command", ["echo \0", "#" * 200_000, "\ud800"], ids=["null", "long", "surrogate"])
def test_a_command_that_cannot_be_passed_on_is_answered(project, seat_in, command):
    seat = seat_in(project)
    with pytest.raises(Unreadable, match=r"A command has up to|cannot be used"):
        seat(command)
    assert seat.output("echo next") == "next"


def test_without_leave_there_is_no_such_tool(project):
    with pytest.raises(Unreadable, match="no tool called run_command"):
        Project(Gate(project)).call("run_command", {"command": "true"})


@pytest.mark.parametrize(
    ("bwrap", "cause"),
    [
        (None, "not installed"),
        ("echo 'bwrap: No permissions to create new namespace' >&2; exit 1", "No permissions.*user namespaces"),
        ('while [ "$1" != /bin/bash ]; do shift; done; exec "$@"', "could see a file outside"),
    ],
)
def test_a_sandbox_that_is_missing_or_does_not_confine_is_refused(tmp_path, monkeypatch, bwrap, cause):
    if bwrap:
        put(tmp_path, {"bwrap": f"#!{shutil.which('sh')}\n{bwrap}\n"}).joinpath("bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert re.search(cause, obstacle())


def test_other_systems_are_refused_with_the_reason(monkeypatch):
    monkeypatch.setattr("sys.platform", "darwin")
    assert "only Linux" in obstacle()
