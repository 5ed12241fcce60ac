"""The shape of the code, and that the docs are true."""

import ast
import re
import shlex
import subprocess
import sys
from collections import defaultdict

import pytest
import typer

import agent_discussion
from agent_discussion import cli

from .conftest import ROOT

PACKAGE = ROOT / "agent_discussion"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md"), *ROOT.glob("protocol/skills/*/SKILL.md")]
LAYERS = re.findall(r"^\| `(\w+)(?:/|\.py)` \|", (ROOT / "docs" / "code.md").read_text("utf-8"), re.MULTILINE)
ONLY_IN = {"filelock": "storage", "watchdog": "storage", "typer": "cli", "rich": "views", "prompt_toolkit": "views"}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = path.relative_to(ROOT).parts[: -node.level] if node.level else ()
            yield from ([*base, *filter(None, (node.module or "").split(".")), alias.name] for alias in node.names)


@pytest.mark.parametrize(
    "part", sorted(path.stem for path in PACKAGE.iterdir() if path.stem not in ("py",) and path.stem[0] != "_")
)
def test_each_part_imports_only_those_above_it_in_the_docs(part):
    for path in [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]:
        for top, *below in imports(path):
            if top == "agent_discussion" and below[0] != "__version__":
                assert LAYERS.index(below[0]) <= LAYERS.index(part), f"{path} imports {below[0]}"
            assert ONLY_IN.get(top, part) == part, f"{path} imports {top}"


def test_no_two_classes_share_a_name():
    """Within one file they may: it can define a class once for each operating system."""
    files = defaultdict(set)
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ClassDef):
                files[node.name.lstrip("_")].add(path)
    assert {name: paths for name, paths in files.items() if len(paths) > 1} == {}


def test_every_public_name_loads_and_is_documented():
    page = (ROOT / "docs" / "reference.md").read_text("utf-8")
    assert [name for name in agent_discussion.__all__ if not getattr(agent_discussion, name)] == []
    assert [name for name in agent_discussion.__all__ if not re.search(rf"`{name}\b", page)] == []


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_commands_and_links_in_a_page_exist(page):
    text, program = page.read_text("utf-8"), typer.main.get_command(cli.build())
    for line in re.findall(r"(?:^|`)agent-discussion ([^`\n]*)", text, re.MULTILINE):
        words = shlex.split(line.split(" | ")[0].removesuffix("\\"), comments=True) or ["--help"]
        command = program if words[0][0] in "-[" else program.commands[words[0]]
        flags = {flag for option in command.params for flag in (*option.opts, *option.secondary_opts)}
        flags |= {"--help", "--help-all"}
        assert {word for word in words if word.startswith("--")} <= flags, line
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors_of(linked), f"{target}#{anchor}"


def test_the_files_and_functions_that_the_page_on_the_code_names_exist():
    page = (ROOT / "docs" / "code.md").read_text("utf-8")
    paths = re.findall(r"`(\w+/[\w/]+\.py)`", page)
    assert paths
    assert [path for path in paths if not (PACKAGE / path).exists()] == []
    for name, path in re.findall(r"`(\w+)`,?\s+in\s+`([\w/]+\.py)`", page):
        assert re.search(rf"(def|class) {name}\b", (PACKAGE / path).read_text("utf-8")), f"{name} in {path}"


def test_every_command_and_flag_is_in_the_reference():
    page, program = (ROOT / "docs" / "reference.md").read_text("utf-8"), typer.main.get_command(cli.build())
    options = [option for command in (program, *program.commands.values()) for option in command.params]
    names = [*program.commands, *(flag for option in options for flag in option.opts if flag.startswith("--"))]
    assert [name for name in names if not re.search(rf"(?<![\w-]){name}(?![\w-])", page)] == []


def test_the_python_examples_run(tmp_path):
    examples = [
        code for page in PAGES for code in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    ]
    assert examples
    for number, code in enumerate(examples):
        (folder := tmp_path / str(number)).mkdir()
        printed = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True, check=True)
        assert printed.stdout.splitlines() == re.findall(r"# prints: (.*)", code)


@pytest.mark.parametrize("sample", sorted(ROOT.glob("samples/*.md")), ids=lambda sample: sample.name)
def test_a_sample_says_what_produced_it_and_reads_whole(sample):
    d = agent_discussion.read(sample)
    assert (sample.read_text("utf-8").startswith("<!--"), d.over, d.warnings) == (True, True, ())
