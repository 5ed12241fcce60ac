import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from agent_discussion.shell import join as shell_join

from .processes import has_gone

ROOT = Path(__file__).parent.parent
PROGRAM = str(Path(sys.executable).with_name("agent-discussion"))
# The same tests make the long run that docs/code.md reports: LONG=1 pytest
LONG = bool(os.environ.get("LONG"))

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=5000 if LONG else 300,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def until(condition, seconds=60):
    """For what another process brings about, and no event tells."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result


def is_running(pid):
    return not has_gone(pid)


def speaker(name, *script):
    """An `--agent` that is tests/speaker.py."""
    return f"{name}=cmd:{shell_join([sys.executable, '-S', str(ROOT / 'tests' / 'speaker.py'), *script])}"


class Shell:
    """The installed command, in a folder of its own."""

    def __init__(self, folder):
        self.folder, self.file, self._started = folder, folder / "discussion.md", []

    def start(self, *arguments, before=(), **options):
        options = {"stdin": subprocess.DEVNULL, "stderr": subprocess.STDOUT, "cwd": self.folder} | options
        process = subprocess.Popen([*before, PROGRAM, *arguments], stdout=subprocess.PIPE, encoding="utf-8", **options)
        self._started.append(process)
        return process

    def __call__(self, *arguments, code=0, given=None, **options):
        process = self.start(*arguments, **options, **({} if given is None else {"stdin": subprocess.PIPE}))
        return self.finish(process, code, given)

    def finish(self, process, code=0, given=None):
        output = process.communicate(given, timeout=120)[0]
        assert process.returncode == code, output
        assert "Traceback" not in output
        return output

    def text(self):
        return self.file.read_text("utf-8", "replace") if self.file.exists() else ""

    def end_all(self):
        for process in self._started:
            process.kill()
            process.communicate()


@pytest.fixture(autouse=True)
def no_saved_set_ups(tmp_path_factory, monkeypatch):
    """A developer's own agent-discussion.toml must not reach the tests."""
    for variable in ("XDG_CONFIG_HOME", "XDG_STATE_HOME"):
        monkeypatch.setenv(variable, str(tmp_path_factory.mktemp("user")))


@pytest.fixture
def shell(tmp_path):
    shell = Shell(tmp_path)
    yield shell
    shell.end_all()


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "discussion.md"
