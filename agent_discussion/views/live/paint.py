"""Turns messages into coloured lines, with rich. No string is ever read as rich markup."""

import io
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from rich.console import Console, RenderableType
from rich.segment import Segment, Segments
from rich.text import Text

from ...discussion import result
from ...format import findings
from ...format.escape import one_line, visible
from ...format.model import Discussion, Message
from ...format.names import USER, fold
from .. import changes, markup, summary, timeline
from ..wrapping import wrapped
from .prose import THEME, Prose

WIDEST = 100
"""Longer lines are hard to read, however wide the terminal."""
MOST_LINES, MOST_CHARACTERS = 400, 20_000
"""Of one message. rich takes many seconds over the longest that a file may hold."""
MOST_TEXT_LINES, MOST_TEXT_CHARACTERS = 1200, 60_000
"""Of a proposed text, or of a revision's changes."""
DOCUMENT_LINES = 12
"""Of the user's own document, which the user knows."""
# The terminal's own palette suits its background, light or dark. Yellow is the user's.
_COLOURS = ("cyan", "magenta", "bright_blue", "green", "bright_red", "bright_cyan", "bright_magenta", "bright_green")
_SIGNS = {"proposal": "◆", "accepts": "✓", "deadlock": "×"}


def _beginning(text: str, most_lines: int, most_characters: int) -> tuple[str, str]:
    """As much as is shown, and a remark about the rest if there is any."""
    shown = "\n".join(text[:most_characters].split("\n")[:most_lines])
    if shown == text:
        return text, ""
    return shown, f"… and {len(text) - len(shown):,} more characters, which are in the file."


def _clipped(text: str) -> str:
    return "\n\n".join(filter(None, _beginning(text, MOST_LINES, MOST_CHARACTERS)))


def plain(text: str, style: str = "") -> Text:
    return Text(visible(one_line(text)), style)


def words(text: str) -> Text:
    """A topic or a proposal's line, with its code in bold."""
    return Text.assemble(*((piece, "bold" if is_code else "") for piece, is_code in markup.phrases(_clipped(text))))


class Painter:
    """Each method gives finished lines, with their escape codes, that fit `width`."""

    def __init__(self) -> None:
        self.width = 80
        # Sixteen colours are all that we use. rich leaves them out under NO_COLOR.
        self._console = Console(
            file=io.StringIO(), force_terminal=True, color_system="standard", theme=THEME, width=sys.maxsize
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
        first_margin, later_margin = self._segments(first or margin), self._segments(margin)
        segments: list[Segment] = []
        for line in self._console.render_lines(content, options, pad=False):
            # Padding would wrap into empty lines when the terminal is made narrower.
            while line and not line[-1].text.strip():
                line.pop()
            if line:
                line[-1] = Segment(line[-1].text.rstrip(), line[-1].style)
            if line or segments:
                segments += [*(later_margin if segments else first_margin), *line, Segment.line()]
        return self._printed(segments)

    def _printed(self, segments: Iterable[Segment]) -> list[str]:
        with self._console.capture() as captured:
            self._console.print(Segments(segments), crop=False)
        return captured.get().split("\n")[:-1]

    def _segments(self, margin: Text) -> list[Segment]:
        return list(Text.assemble(margin).render(self._console))

    def line(self, *parts: Text | str | tuple[str, str]) -> list[str]:
        """One line, cut short if need be."""
        return self.lines(Text.assemble(*parts, no_wrap=True, overflow="ellipsis"))

    def prose(self, name: str, text: str) -> list[str]:
        """Behind a bar, so that no text can pass for a heading or a line of ours."""
        return self.lines(Prose(markup.parse(_clipped(text))), Text("│ ", self.colour(name)))

    def title(self, d: Discussion) -> list[str]:
        background = self.lines(Prose(markup.parse(_clipped(d.background))), Text("│ ", "dim"))
        return ["", *self.lines(plain(d.topic, "bold")), *background, ""]

    def notice(self, text: str, style: str = "dim") -> list[str]:
        first, *rest = wrapped(visible(text), self.width - 2)
        return self._printed(Text("\n  ".join([f"· {first}", *rest]) + "\n", style).render(self._console))

    def command(self, name: str, line: str) -> list[str]:
        """One that a seat runs. It is left for the terminal to fold."""
        text = Text.assemble(self.names([name]), (" runs ", "dim"), plain(_clipped(line)), "\n")
        return self._printed(text.render(self._console))

    def message(self, message: Message, d: Discussion) -> list[str]:
        name = message.speaker
        label = " · ".join(filter(None, [message.label, timeline.unseen_in_words(message)]))
        lines = self.line(("● ", self.colour(name)), self.names([name]), "  ", plain(label, "dim"))
        lines += self.prose(name, result.argument(message))
        if message.why:
            lines += self.line(("├─ Why", f"bold {self.colour(name)}")) + self.prose(name, message.why)
        lines += self._proposed_text(message, d)
        if message.question:
            lines += self.question(Text("Asks you", "bold yellow"), message.question)
        return [*lines, *self._stance(message, d), ""]

    def question(self, lead: Text, question: str) -> list[str]:
        return self.lines(Text.assemble(lead, ": ", words(question)), Text("  "), Text("? ", "bold yellow"))

    def _stance(self, message: Message, d: Discussion) -> list[str]:
        if message.stance is None:
            return []
        (lead, said), colour = timeline.stance_in_words(message, d), self.colour(message.speaker)
        sign = Text(f"{_SIGNS[message.stance.kind]} ", colour)
        return self.lines(Text.assemble((f"{lead}: ", f"bold {colour}"), words(said)), Text("  "), sign)

    def _proposed_text(self, message: Message, d: Discussion) -> list[str]:
        shown, colour = timeline.shown_text(message, d), self.colour(message.speaker)
        if shown is None:
            return []
        caption, margin = self.line(("╟─ ", colour), plain(shown.caption, f"bold {colour}")), Text("║ ", colour)
        if shown.whole is None:
            return caption + self._changes(shown.rows, margin)
        most_lines = DOCUMENT_LINES if message.kind == "document" else MOST_TEXT_LINES
        text, remark = _beginning(shown.whole, most_lines, MOST_TEXT_CHARACTERS)
        as_findings = self._findings(text, margin) if d.settings.review else []
        body = as_findings or self.lines(Prose(markup.parse_proposed(text, d)), margin)
        return caption + body + self.lines(Text(remark, "dim"), margin)

    def _findings(self, text: str, margin: Text) -> list[str]:
        """Nothing for a text that lists none."""
        try:
            preface, listed = findings.read(text)
        except findings.NotInForm:
            return []
        lines = self.lines(Prose(markup.parse(preface)), margin) if listed else []
        for finding in listed:
            lines += self.lines(plain(finding.heading, f"bold {summary.level_colour(finding)}"), margin)
            lines += self.lines(plain(summary.place(finding, Path()) or "", "underline"), Text.assemble(margin, "   "))
            lines += self.lines(Prose(markup.parse(finding.body)), Text.assemble(margin, "   "))
        return lines

    def _changes(self, rows: Sequence[changes.Row], margin: Text) -> list[str]:
        lines: list[str] = []
        characters = 0
        for place, row in enumerate(rows):
            characters += len(row.text)
            if place >= MOST_TEXT_LINES or characters > MOST_TEXT_CHARACTERS:
                rest = f"… and {summary.counted(len(rows) - place, 'more line')}, which the file has."
                return lines + self.lines(Text(rest, "dim"), margin)
            lines += self._change(row, margin)
        return lines

    def _change(self, row: changes.Row, margin: Text) -> list[str]:
        style = row.colour
        if not row.text.strip():
            return self.lines(Text(row.sign, style), margin)
        text = Text(style=style)
        for span in row.spans:
            text.append(visible(span.text), "bold underline" if span.marked else "")
        if row.kind == "same":  # it only says where the change is
            text.no_wrap, text.overflow = True, "ellipsis"
        signed_margin = Text.assemble(margin, (f"{row.sign} ", style))
        return self.lines(text, Text.assemble(margin, "  "), signed_margin)
