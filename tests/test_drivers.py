"""How drivers are found, and what they declare."""

import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from agent_discussion import drivers
from agent_discussion.drivers import by_name
from agent_discussion.drivers.base import Probe, Setup
from agent_discussion.drivers.facts import Facts, Kind, check_argument
from agent_discussion.drivers.process.program import ProgramDriver
from agent_discussion.drivers.process.settings import EVERYTHING, patterns_within
from agent_discussion.errors import InputError


@pytest.mark.parametrize("name", drivers.names())
def test_a_driver_is_declared_under_the_name_of_its_file(name):
    facts = drivers.load(name).facts
    assert facts.name == name
    assert facts.kind is not Kind.MAKER or (facts.program and facts.install)


def python(code, folder):
    return subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True, check=True).stdout


def test_using_one_driver_imports_no_other(tmp_path):
    code = "import sys; from agent_discussion import drivers; drivers.names(); drivers.load('cmd'); print(*sys.modules)"
    loaded = [module for module in python(code, tmp_path).split() if module.startswith(f"{by_name.__name__}.")]
    assert loaded == [f"{by_name.__name__}.cmd"]


def test_the_example_in_the_folders_docstring_is_all_that_a_new_driver_needs(tmp_path):
    example = by_name.__doc__.partition("`reply`:\n")[2].partition("\nAs ")[0]
    (tmp_path / "parrot.py").write_text(textwrap.dedent(example))
    code = """
import agent_discussion
from agent_discussion.drivers import by_name
by_name.__path__.append(".")
print(agent_discussion.run(agents=["parrot", "parrot"], topic="Which queue?", rounds=2).messages[0].text)
"""
    assert "I have no view yet." in python(code, tmp_path)


def test_claude_and_codex_are_offered_first():
    assert drivers.ranked(Kind.MAKER)[:2] == ["claude", "codex"]


def test_claudes_skills_follow_its_configuration_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    assert drivers.load("claude").skills_folder(user=True) == tmp_path / "skills"
    assert drivers.load("claude").skills_folder(user=False) == Path.cwd() / ".claude" / "skills"


@pytest.mark.parametrize("model", ["--yolo", "two words", "a\nb", "x" * 300])
def test_what_is_no_models_name_is_refused(model):
    with pytest.raises(InputError, match="is not a model's name"):
        check_argument(Facts("toy"), model)


@pytest.mark.parametrize(("version", "usable"), [("2.9.0", False), ("2.10.0", True), ("10.0", True), (None, True)])
def test_versions_are_compared_as_numbers(version, usable):
    class Toy(ProgramDriver):
        facts = Facts("toy", program="toy", least_version="2.10.0", update="toy update")
        is_installed = classmethod(lambda _: True)

        async def find_login(self):
            await self.check_version(version)
            return self.report

    probe = Toy.probe()
    assert probe.usable == usable
    assert usable or ("2.10.0" in probe.cause and probe.fix == "toy update")


def test_a_login_that_cannot_be_seen_is_given_the_benefit_of_the_doubt():
    assert [Probe(found=True, logged_in=state).usable for state in (True, None, False)] == [True, True, False]


def test_a_model_is_shown_again_only_when_it_changes(tmp_path):
    shown = []
    setup = Setup("toy", None, tmp_path, notice=shown.append, name="ada")
    for model in ("small", "small", "large"):
        setup.show_model(model, "your account")
    assert shown == ["ada uses small, through your account.", "ada uses large, through your account."]


@pytest.mark.parametrize(
    ("glob", "patterns"),
    [
        ("/srv/app/logs", {"/logs"}),
        ("/srv/*/logs/*.txt", {"/logs/*.txt"}),
        ("/**/app/logs", {"/logs", "/**/app/logs"}),
        ("/srv", {EVERYTHING}),
        ("/srv/other/logs", set()),
    ],
)
def test_a_denied_path_is_found_wherever_it_meets_the_project(glob, patterns):
    assert set(patterns_within(Path(glob), Path("/srv/app"))) == patterns
