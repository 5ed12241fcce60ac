"""The installed command in a pseudo-terminal, with pyte as the screen that a person would see."""

import fcntl
import os
import select
import struct
import subprocess
import termios
import time

import pyte

from .conftest import PROGRAM

ENTER, TAB, CTRL_C, CTRL_N, CTRL_O = "\r", "\t", "\x03", "\x0e", "\x0f"


class _Screen(pyte.Screen):
    """Keeps what scrolls off the top."""

    def __init__(self, columns, rows):
        super().__init__(columns, rows)
        self.scrollback = []

    def row(self, number):
        return "".join(self.buffer[number][column].data for column in range(self.columns)).rstrip()

    def select_graphic_rendition(self, *attributes, **options):
        """pyte has no faint text, so that is kept as blinking text, which we never use."""
        faint, blinking = 2, 5
        if not {38, 48} & set(attributes):  # these are followed by numbers that mean something else
            attributes = [blinking if attribute == faint else attribute for attribute in attributes]
        super().select_graphic_rendition(*attributes, **options)

    def index(self):
        if self.cursor.y == self.lines - 1:
            self.scrollback.append(self.row(0))
        super().index()


class Terminal:
    def __init__(self, folder, *arguments, columns=80, rows=30, **variables):
        self.screen, self.raw = _Screen(columns, rows), b""
        self.screen.write_process_input = self.type
        self._stream = pyte.ByteStream(self.screen)
        self._master, theirs = os.openpty()
        self.resize(columns, rows)
        # Like xterm, pyte cuts its lines when it is made narrower, and does not wrap them again.
        inherited = {key: value for key, value in os.environ.items() if key not in ("TMUX", "NO_COLOR")}
        self.process = subprocess.Popen(
            [PROGRAM, *arguments],
            cwd=folder,
            env=inherited | {"TERM": "xterm-256color", "XTERM_VERSION": "pyte"} | variables,
            **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(theirs)

    @property
    def text(self):
        """The scrollback and the screen."""
        return "\n".join([*self.screen.scrollback, *map(self.screen.row, range(self.screen.lines))]).rstrip()

    @property
    def is_restored(self):
        wanted = termios.ECHO | termios.ICANON | termios.ISIG
        pasting = self.raw.rfind(b"\x1b[?2004h") > self.raw.rfind(b"\x1b[?2004l")
        return termios.tcgetattr(self._master)[3] & wanted == wanted and not self.screen.cursor.hidden and not pasting

    def colour_of(self, words):
        """Where they last stand on the screen."""
        row = max(number for number in range(self.screen.lines) if words in self.screen.row(number))
        return self.screen.buffer[row][self.screen.row(row).index(words)].fg

    def type(self, *keys):
        os.write(self._master, "".join(keys).encode())

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        fcntl.ioctl(self._master, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert self._read(deadline), f"It ended first:\n{self.text}"

    def sees(self, *wanted):
        self.until(lambda: all(words in self.text for words in wanted))

    def exit_code(self):
        deadline = time.monotonic() + 60
        while self._read(deadline):
            pass
        assert "Traceback" not in self.text, self.text
        return self.process.wait(60)

    def hang_up(self):
        if self._master is not None:
            os.close(self._master)
            self._master = None

    def end(self):
        self.process.kill()
        self.process.wait()
        self.hang_up()

    def _read(self, deadline):
        ready = select.select([self._master], [], [], max(0, deadline - time.monotonic()))[0]
        assert ready and time.monotonic() < deadline, f"It never happened:\n{self.text}"
        try:
            data = os.read(self._master, 1 << 16)
        except OSError:
            return False
        self.raw += data
        self._stream.feed(data)
        return bool(data)
