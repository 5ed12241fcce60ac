import json
import re

import pytest

from agent_discussion import __version__
from agent_discussion.actions import skills

from .conftest import ROOT


@pytest.mark.parametrize("path", sorted(ROOT.glob("protocol/skills/*/SKILL.md")), ids=lambda path: path.parent.name)
def test_a_skill_keeps_to_the_limits_that_hosts_do_not_check(path):
    fields = dict(re.findall(r"^([\w-]+): (.*)", path.read_text("utf-8").split("---\n")[1], re.MULTILINE))
    assert fields["name"] == path.parent.name
    assert re.fullmatch(r"[a-z0-9-]{1,64}", fields["name"])
    assert 0 < len(fields["description"]) <= 1024


def test_the_plugin_has_the_packages_version():
    assert json.loads((ROOT / ".claude-plugin" / "plugin.json").read_text())["version"] == __version__


def test_skills_go_where_each_host_looks_and_an_edit_is_never_overwritten(shell):
    output = shell("install-skills", "--host", "claude", "--host", "codex", "--host", "gemini")
    for folder in (".claude", ".agents"):
        assert output.count(f"Wrote {shell.folder / folder}/skills/agent-discussion/SKILL.md") == 1
    edited = shell.folder / ".claude/skills/roundtable/SKILL.md"
    edited.write_text(mine := edited.read_text().replace("Skeptic", "Cynic"))
    output = shell("install-skills", "--host", "claude")
    assert ("Left alone" in output, "Wrote" in output, edited.read_text()) == (True, False, mine)


def test_an_older_release_of_a_skill_is_replaced(tmp_path, monkeypatch):
    source = tmp_path / "source" / "demo" / "SKILL.md"
    source.parent.mkdir(parents=True)
    monkeypatch.setattr(skills, "_source", lambda: source.parent.parent)
    monkeypatch.chdir(tmp_path)
    for text in ("old\n", "new\n"):
        source.write_text(text)
        assert next(skills.install(["codex"], user=False)).startswith("Wrote")
    assert (tmp_path / ".agents/skills/demo/SKILL.md").read_text().startswith("new\n")


def test_user_skills_go_under_the_home_folder(shell):
    shell("install-skills", "--user", "--host", "qwen", env={"HOME": str(shell.folder / "home")})
    assert (shell.folder / "home/.agents/skills/roundtable/SKILL.md").is_file()
    assert "no host called" in shell("install-skills", "--host", "emacs", code=2)


def test_claudes_user_skills_go_where_its_variable_says(shell):
    environment = {"HOME": str(shell.folder / "home"), "CLAUDE_CONFIG_DIR": str(shell.folder / "elsewhere")}
    shell("install-skills", "--user", "--host", "claude", env=environment)
    assert (shell.folder / "elsewhere/skills/agent-discussion/SKILL.md").is_file()
    assert not (shell.folder / "home").exists()
