"""Small projects, installed as a user would install them, build and pass their tests in the sandbox."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from ..conftest import ROOT
from ..projects import put
from ..test_faults import needs

HOME = (ROOT / ".tools" / "home").resolve()
RUST = {
    name: Path(os.environ.get(name) or Path.home() / usual)
    for name, usual in (("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup"))
}


@pytest.fixture
def installed(project, monkeypatch):
    """Runs a command outside the sandbox, as a user whose toolchains are in their home folder."""
    needs((HOME / "installed").exists(), "tests/sandbox/install to have been run")
    folders = [HOME / ".pyenv/versions/3.12/bin", HOME / ".nvm/versions/node/v22/bin", HOME / "sdk/bin"]
    monkeypatch.setenv("HOME", str(HOME))
    monkeypatch.setenv("PATH", ":".join([*map(str, folders), "/usr/bin", "/bin"]))
    for name in ("GOROOT", "GOPATH", "PYENV_ROOT", "PNPM_HOME"):
        monkeypatch.delenv(name, raising=False)

    def installed(command, **variables):
        variables = os.environ | {"HOME": str(project.parent)} | variables
        done = subprocess.run(command, shell=True, cwd=project, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    return installed


def test_an_editable_install_imports_the_copy(project, installed, seat_in):
    put(project, {"pyproject.toml": '[project]\nname = "sums"\nversion = "1"\n', ".gitignore": ".venv\n*.egg-info\n"})
    put(project, {"src/sums/__init__.py": "TOTAL = 3\n"})
    put(project, {"tests/test_sums.py": "import sums\ndef test_total():\n    assert sums.TOTAL == 4\n"})
    installed("python -m venv --without-pip --system-site-packages .venv")
    installed(".venv/bin/python -m pip install --no-index --no-build-isolation --editable .")
    seat = seat_in(project)
    assert "assert 3 == 4" in seat("python -m pytest")
    assert "1 passed" in seat.output("echo 'TOTAL = 2 + 2' > src/sums/__init__.py; python -m pytest")


@pytest.mark.parametrize("manager", ["pnpm", "npm"])
def test_a_node_workspace_imports_the_copy_and_a_tool_can_write_its_cache(home, project, installed, seat_in, manager):
    def package(name, **fields):
        return json.dumps({"name": name, "version": "1.0.0", **fields})

    tool = """#!/usr/bin/env node
const fs = require("fs");
for (const name of [".cache/tool", ".some-new-tool"]) fs.mkdirSync("node_modules/" + name, {recursive: true});
require(process.cwd() + "/test.js");
"""
    put(home / "package", {"package.json": package("@ours/tool", bin={"tool": "tool.js"}), "tool.js": tool})
    installed("tar -czf tool.tgz -C .. package")
    wanted = {"@ours/tool": "file:../../tool.tgz", "sums": "workspace:*" if manager == "pnpm" else "*"}
    files = {
        ".gitignore": "node_modules\n",
        "package.json": package("top", private=True, workspaces=["packages/*"]),
        "pnpm-workspace.yaml": "packages: ['packages/*']\n",
        "packages/sums/package.json": package("sums"),
        "packages/sums/index.js": "exports.total = 3",
        "packages/app/package.json": package("app", dependencies=wanted, scripts={"test": "tool"}),
        "packages/app/test.js": "console.log('total', require('sums').total)",
    }
    put(project, files)
    installed(f"{manager} install --offline")
    seat = seat_in(project)
    assert "total 3" in seat.output(f"cd packages/app; {manager} test")
    assert "total 4" in seat.output(f"sed -i s/3/4/ packages/sums/index.js; cd packages/app; {manager} test")
    assert seat.output("mkdir node_modules/.vite; which node") == str(HOME / ".nvm/versions/node/v22/bin/node")


def test_a_c_project_builds_and_runs(project, seat_in):
    needs(shutil.which("cc"), "a C compiler")
    put(project, {"Makefile": "test: sums\n\t./sums\n", "sums.c": '#include <stdio.h>\nint main() { puts("4"); }\n'})
    assert seat_in(project).output("make -s test") == "4"


def test_a_rust_project_builds_and_passes(project, seat_in, monkeypatch):
    needs((RUST["CARGO_HOME"] / "bin" / "cargo").exists(), "Rust, from rustup")
    for name, folder in RUST.items():
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setenv("PATH", f"{RUST['CARGO_HOME']}/bin:/usr/bin:/bin")
    put(project, {"Cargo.toml": '[package]\nname = "sums"\nversion = "1.0.0"\nedition = "2021"\n'})
    put(project, {"src/lib.rs": "#[test]\nfn total() { assert_eq!(2 + 2, 4); }\n"})
    assert "1 passed" in seat_in(project).output("cargo test --lib")


def test_a_go_project_passes_with_a_module_from_the_users_cache(home, project, installed, seat_in, monkeypatch):
    versions = put(home / "proxy/example.com/sums/@v", {"v1.0.0.mod": "module example.com/sums\n"})
    put(versions, {"v1.0.0.info": '{"Version": "v1.0.0"}'})
    with zipfile.ZipFile(versions / "v1.0.0.zip", "w") as archive:
        archive.writestr("example.com/sums@v1.0.0/sums.go", "package sums\nconst Total = 4\n")
    test = 'package app\nimport ("testing"; "example.com/sums")\nfunc TestTotal(t *testing.T) { t.Log(sums.Total) }\n'
    put(project, {"go.mod": "module app\ngo 1.21\nrequire example.com/sums v1.0.0\n", "app_test.go": test})
    monkeypatch.setenv("GOMODCACHE", str(home / "go/pkg/mod"))
    installed("go mod tidy", GOPROXY=f"file://{home}/proxy", GOSUMDB="off", GOFLAGS="-modcacherw")
    assert "app_test.go:3: 4" in seat_in(project).output("go test -v -vet=off")


def test_all_of_this_holds_for_an_ordinary_user_too():
    """What that user needs may be in root's home, so it is shown to them in a mount namespace of this test's own."""
    needs(os.geteuid() == 0, "root")
    wanted = [Path(sys.base_prefix), Path(sys.prefix), ROOT, HOME, *RUST.values()]
    line = ["bwrap", "--dev-bind", "/", "/", "--cap-add", "ALL", "--die-with-parent", "--tmpfs", str(Path.home())]
    for folder in wanted:
        for above in reversed(folder.parents):
            line += ["--dir", above]
        line += ["--ro-bind-try", folder, folder]
    line += ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", sys.executable, "-m", "pytest", "-q"]
    line += ["-p", "no:cacheprovider", "tests/sandbox", "-k", "not ordinary_user"]
    variables = {name: str(folder) for name, folder in RUST.items()} | {"PATH": "/usr/bin:/bin", "HOME": "/nonexistent"}
    variables["REQUIRE_FAULTS"] = os.environ.get("REQUIRE_FAULTS", "")
    done = subprocess.run(line, cwd=ROOT, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
