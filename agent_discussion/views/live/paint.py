"""Turns messages into coloured lines, with rich. No string is ever read as rich markup."""

import io
import sys
from collections.abc import Iterable
from typing import ClassVar

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.markdown import CodeBlock, Markdown, MarkdownElement, TableElement
from rich.padding import Padding
from rich.segment import Segment, Segments
from rich.table import Table
from rich.text import Text
from rich.theme import Theme

from ...format.escape import one_line, visible
from ...format.model import Discussion, Message
from ...format.names import USER, fold
from .. import markup, summary
from ..story import argument, backs, brief, phrases

WIDEST = 100
"""Longer lines are hard to read, however wide the terminal."""
MOST_LINES, MOST_CHARACTERS = 400, 20_000
"""Of one text. rich takes many seconds over the longest message that a file may hold."""
# The terminal's own palette suits its background, light or dark. Yellow is the user's.
_COLOURS = ("cyan", "magenta", "bright_blue", "green", "bright_red", "bright_cyan", "bright_magenta", "bright_green")
_OUTCOMES = {"agreed": "green", "deadlocked": "red", "closed": "yellow", "active": "yellow"}
_THEME = Theme(
    {f"markdown.h{level}": "bold" for level in range(1, 7)}
    | {f"markdown.{part}": "dim" for part in ("item.bullet", "item.number", "table.border")}
    | {"markdown.code": "bold", "markdown.block_quote": "italic", "markdown.table.header": "bold"}
    | {"markdown.code_block": "none", "markdown.list": "none"}
)


class _Code(CodeBlock):
    """Not highlighted: a message would choose the lexer, and some lexers can be made to run for minutes."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        self.text.rstrip()
        yield Padding(self.text, (0, 0, 0, 2))


class _Table(TableElement):
    """Folds a long word, where rich would cut it short."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            if isinstance(table, Table):
                table.show_edge = False
                for column in table.columns:
                    column.overflow = "fold"
            yield table


class _Prose(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = Markdown.elements | {
        "fence": _Code,
        "code_block": _Code,
        "table_open": _Table,
    }

    def __init__(self, text: str) -> None:
        super().__init__("")
        self.parsed = markup.parse(_clipped(text))
        for token in self.parsed:
            token.tag = "h2" if token.tag == "h1" else token.tag  # rich would centre it
            for child in token.children or ():
                child.type = "hardbreak" if child.type == "softbreak" else child.type


def _clipped(text: str) -> str:
    kept = "\n".join(text[:MOST_CHARACTERS].split("\n")[:MOST_LINES])
    return (
        text if kept == text else f"{kept}\n\n… and {len(text) - len(kept):,} more characters, which are in the file."
    )


def plain(text: str, style: str = "") -> Text:
    return Text(visible(one_line(text)), style)


def words(text: str) -> Text:
    return Text.assemble(*((piece, "bold" if code else "") for piece, code in phrases(_clipped(text))))


class Painter:
    """Each method gives finished lines, with their escape codes, that fit `width`."""

    def __init__(self) -> None:
        self.width = 80
        # Sixteen colours are all that we use. rich leaves them out under NO_COLOR.
        self._console = Console(
            file=io.StringIO(), force_terminal=True, color_system="standard", theme=_THEME, width=sys.maxsize
        )
        self._colours = {USER: "yellow"}

    def colour(self, name: str) -> str:
        return self._colours.setdefault(fold(name), _COLOURS[(len(self._colours) - 1) % len(_COLOURS)])

    def names(self, names: Iterable[str]) -> Text:
        return Text(", ").join(plain(name, f"bold {self.colour(name)}") for name in names)

    def lines(self, content: RenderableType, margin: Text | None = None, first: Text | None = None) -> list[str]:
        """`content` wrapped, with `margin` before each line; before the first, `first` if there is one."""
        margin = margin or Text()
        options = self._console.options.update_width(max(4, self.width - margin.cell_len))
        lead, rest = (
            [Segment(text.plain, self._console.get_style(text.style or "none"))] for text in (first or margin, margin)
        )
        segments: list[Segment] = []
        for line in self._console.render_lines(content, options, pad=False):
            # Padding would wrap into empty lines when the terminal is made narrower.
            while line and not line[-1].text.strip():
                line.pop()
            line[-1:] = [Segment(last.text.rstrip(), last.style) for last in line[-1:]]
            if line or segments:
                segments += [*(rest if segments else lead), *line, Segment.line()]
        with self._console.capture() as captured:
            self._console.print(Segments(segments), crop=False)
        return captured.get().split("\n")[:-1]

    def line(self, *parts: Text | str | tuple[str, str]) -> list[str]:
        """One line, cut short if need be."""
        return self.lines(Text.assemble(*parts, no_wrap=True, overflow="ellipsis"))

    def heading(self, name: str, label: str) -> list[str]:
        return self.line(("● ", self.colour(name)), self.names([name]), "  ", plain(label, "dim"))

    def prose(self, name: str, text: str) -> list[str]:
        """Behind a bar, so that no text can pass for a heading or a line of ours."""
        return self.lines(_Prose(text), self._bar(name))

    def message(self, message: Message, d: Discussion) -> list[str]:
        name, stance = message.speaker, message.stance
        lines = self.heading(name, message.label) + self.prose(name, argument(message))
        if stance:
            accepted = backs(message, d) if stance.kind == "accepts" else None
            sign = {"proposal": "◆", "accepts": "✓" if accepted else "?", "deadlock": "×"}[stance.kind]
            lead = f"Accepts Round {stance.round}: " if accepted else f"{stance.kind.title()}: "
            quoted = brief(accepted.title) if accepted else stance.text
            said = Text.assemble((lead, f"bold {self.colour(name)}"), words(quoted))
            lines += self.lines(said, Text("  "), Text(f"{sign} ", self.colour(name)))
        return [*lines, ""]

    def title(self, d: Discussion) -> list[str]:
        background = self.lines(_Prose(d.background), Text("│ ", "dim")) if d.background else []
        return ["", *self.lines(plain(d.topic, "bold")), *background, ""]

    def notice(self, text: str, style: str = "dim") -> list[str]:
        return self.lines(Text(visible(text), style), Text("  "), Text("· ", style))

    def outcome(self, d: Discussion) -> list[str]:
        colour, text = _OUTCOMES[d.state], Text(visible(_clipped(summary.outcome(d))))
        text.highlight_regex(r"\A[A-Z ]{4,}[^:.\n]*[:.]", f"bold {colour}")
        return [*self.lines(text, Text("┃ ", colour)), ""]

    def _bar(self, name: str) -> Text:
        return Text("│ ", self.colour(name))
