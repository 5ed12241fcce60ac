"""The terminal: lines that scroll away into its own scrollback, above a part that is redrawn."""

import contextlib
import os
from collections.abc import Callable
from itertools import zip_longest

from prompt_toolkit.application import Application
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import ANSI, StyleAndTextTuples, fragment_list_width, to_formatted_text
from prompt_toolkit.key_binding import KeyBindings, merge_key_bindings
from prompt_toolkit.layout import ConditionalContainer, HSplit, Layout, UIContent, UIControl, VerticalAlign, Window
from prompt_toolkit.renderer import CPR_Support

from .editor import Editor

FRAME = 0.08
"""Seconds between redraws, however fast a seat streams."""


class _Lines(UIControl):
    """Lines that are already painted and wrapped."""

    def __init__(self) -> None:
        self.lines: list[StyleAndTextTuples] = []

    def create_content(self, width: int, height: int) -> UIContent:
        return UIContent(self.lines.__getitem__, len(self.lines), show_cursor=False)


class Screen:
    """Holds the keyboard, and asks the view for lines before each frame."""

    def __init__(
        self,
        editor: Editor,
        is_editable: Callable[[], bool],
        scrolled: Callable[[int], list[str]],
        redrawn: Callable[[int], list[str]],
    ) -> None:
        """`scrolled` is given the columns, and hands over the new lines. `redrawn` is given the rows."""
        self._scrolled, self._redrawn = scrolled, redrawn
        self._strip, self._columns = _Lines(), 0
        self._widths: list[int] = []
        keys = KeyBindings()
        keys.add("c-c")(lambda event: None if event.app.is_done else event.app.exit(exception=EOFError))
        keys.add("c-z")(lambda event: event.app.suspend_to_background())
        editable = Condition(is_editable)
        # Keys go to the editor even while it is hidden, so they must be swallowed.
        for key in ("<any>", "enter", "<bracketed-paste>"):
            keys.add(key, filter=~editable)(lambda _: None)
        parts = [
            Window(self._strip, height=lambda: len(self._strip.lines)),
            ConditionalContainer(editor.window, editable),
        ]
        self._app = Application[None](
            Layout(HSplit(parts, align=VerticalAlign.TOP), editor.window),
            key_bindings=merge_key_bindings([editor.keys(), keys]),
            erase_when_done=True,
            min_redraw_interval=FRAME,
            before_render=lambda _: self._prepare(),
            terminal_size_polling_interval=1.0 if os.name == "nt" else None,
        )
        # We never need to know the cursor's row, and the terminal's answer could arrive after we have gone.
        self._app.renderer.cpr_support = CPR_Support.NOT_SUPPORTED

    async def run(self) -> None:
        """Until cancelled. Raises `EOFError` on Ctrl-C, and when the terminal is closed."""
        try:
            await self._app.run_async(handle_sigint=False, set_exception_handler=False)
        except OSError:
            raise EOFError from None

    def refresh(self) -> None:
        if self._app.is_running:
            self._app.invalidate()
            return
        with contextlib.suppress(OSError):
            self._print(self._scrolled(self._app.output.get_size().columns))
            self._app.output.flush()

    def ring(self) -> None:
        with contextlib.suppress(OSError):
            self._app.output.bell()

    def _prepare(self) -> None:
        # prompt_toolkit's own way to print leaves raw mode for a moment, in which typed keys are echoed and altered.
        size = self._app.output.get_size()
        if size.columns < self._columns:
            self._erase_rewrapped(size.columns)
        lines = self._scrolled(size.columns)
        if lines:
            self._erase()
            self._print(lines)
        self._strip.lines = [to_formatted_text(ANSI(line)) for line in self._redrawn(size.rows)]
        self._columns = size.columns
        # To tmux, a row stays as wide as the most that it has held.
        before = self._widths[: len(self._strip.lines)] if "TMUX" in os.environ else []
        now = map(fragment_list_width, self._strip.lines)
        self._widths = [max(pair) for pair in zip_longest(now, before, fillvalue=0)]

    def _erase(self) -> None:
        self._app.renderer.erase()
        self._widths = []

    def _print(self, lines: list[str]) -> None:
        self._app.output.write_raw("".join(f"{line}\r\n" for line in lines))

    def _erase_rewrapped(self, columns: int) -> None:
        """A terminal that is made narrower wraps the strip onto more rows than were drawn. xterm cuts it instead."""
        extra = sum(max(0, width - 1) // columns for width in self._widths)
        self._erase()
        if "XTERM_VERSION" not in os.environ or "TMUX" in os.environ:
            self._app.output.cursor_up(extra)
            self._app.output.erase_down()
