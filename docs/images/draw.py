"""Draws the README's two pictures from a discussion file. It needs Chromium on PATH and the development packages.

    python docs/images/draw.py samples/plan.md

terminal.png is the real `watch` command, on the file as it stood after that Round. page.png is the page, from
the section that --page-from names.
"""

import argparse
import html
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from agent_discussion import read

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent.parent))
from tests.terminal import Terminal  # noqa: E402

# pyte's names for the sixteen colours, and a dark theme for them.
PALETTE = {
    "default": "#e4e7eb",
    "red": "#ff8e80",
    "green": "#66cf90",
    "brown": "#e6b450",
    "cyan": "#56c7da",
    "magenta": "#e98fd2",
    "brightblue": "#8aabff",
    "brightblack": "#8b939f",
}
TERMINAL_STYLE = """
body { margin: 0; background: #14171c; }
pre { display: inline-block; margin: 0; padding: 14px 18px; font: 14px/17px "DejaVu Sans Mono", monospace; }
"""


def as_it_stood(file: Path, last_round: int) -> str:
    """The file down to the turn marker that follows a Round."""
    lines = file.read_text("utf-8").split("\n")
    heading = next(message.line for message in read(file).messages if message.round == last_round)
    markers = [number for number in range(heading, len(lines)) if lines[number].startswith("[TURN: ")]
    if not markers:
        sys.exit(f"The discussion ended in Round {last_round}. Name an earlier --round.")
    return "\n".join(lines[: markers[0] + 1]) + "\n"


def terminal_html(text: str, columns: int, rows: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "discussion.md").write_text(text, "utf-8")
        terminal = Terminal(folder, "watch", columns=columns, rows=rows)
        try:
            terminal.sees("has the turn", "Type to cut in")
        finally:
            terminal.end()
    screen = terminal.screen
    lines = ["".join(cell_html(screen.buffer[row][column]) for column in range(columns)) for row in range(rows)]
    return f"<style>{TERMINAL_STYLE}</style><pre>" + "\n".join(lines[: screen.cursor.y + 1]) + "</pre>"


def cell_html(cell) -> str:
    styles = [f"color: {PALETTE.get(cell.fg) or PALETTE.get(cell.fg.removeprefix('bright'), PALETTE['default'])}"]
    looks = {
        "font-weight: bold": cell.bold,
        "font-style: italic": cell.italics,
        "text-decoration: underline": cell.underscore,
        "opacity: .6": cell.blink,
    }
    styles += [look for look, is_on in looks.items() if is_on]
    return f'<span style="{"; ".join(styles)}">{html.escape(cell.data)}</span>'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("file", type=Path)
    parser.add_argument("--round", type=int, help="default: the last revision before the end, or else the last but one")
    parser.add_argument("--columns", type=int, default=101)
    parser.add_argument("--rows", type=int, default=40)
    parser.add_argument("--page-from", choices=["outcome", "change", "positions"], default="outcome")
    parser.add_argument("--page-height", type=int, default=1200, help="in CSS pixels")
    parser.add_argument("--into", type=Path, default=HERE)
    arguments = parser.parse_args()

    d = read(arguments.file)
    revisions = [message.round for message in d.messages if message.revises is not None and message.round < d.round]
    last_round = arguments.round or max(revisions, default=d.round - 1)
    terminal = terminal_html(as_it_stood(arguments.file, last_round), arguments.columns, arguments.rows)
    export = [sys.executable, "-m", "agent_discussion", "export", "--format", "html", "--file", arguments.file]
    page = subprocess.run(export, check=True, capture_output=True).stdout.decode()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 840, "height": arguments.page_height}, device_scale_factor=1.5)
        tab.set_content(terminal)
        tab.locator("pre").screenshot(path=arguments.into / "terminal.png")
        tab.set_content(page)
        start = "html" if arguments.page_from == "outcome" else f"#{arguments.page_from}"
        top = max(0, tab.locator(start).bounding_box()["y"] - 20)
        height = min(arguments.page_height, tab.locator("#transcript").bounding_box()["y"] - top)
        clip = {"x": 0, "y": top, "width": 840, "height": height}
        tab.screenshot(path=arguments.into / "page.png", full_page=True, clip=clip)


if __name__ == "__main__":
    main()
