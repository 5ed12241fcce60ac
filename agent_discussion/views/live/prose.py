"""Markdown as rich draws it, with the changes that make it safe and quiet enough for a transcript."""

from typing import ClassVar

from markdown_it.token import Token
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Markdown, MarkdownElement, TableElement
from rich.padding import Padding
from rich.table import Table
from rich.theme import Theme

THEME = Theme(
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


class Prose(Markdown):
    """Draws what `markup` has parsed, and parses nothing itself."""

    elements: ClassVar[dict[str, type[MarkdownElement]]] = Markdown.elements | {
        "fence": _Code,
        "code_block": _Code,
        "table_open": _Table,
    }

    def __init__(self, tokens: list[Token]) -> None:
        super().__init__("")
        self.parsed = tokens
        for token in tokens:
            if token.tag == "h1":  # rich would centre it
                token.tag = "h2"
