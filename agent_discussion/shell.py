"""What differs between Windows and other systems: quoting, splitting, finding a program, and knowing a terminal.

Every command imports this module, so what is slow to import is imported where it is used.
"""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from typing import IO, Any

from .errors import InputError

if sys.platform == "win32":
    END_OF_INPUT = "Ctrl-Z and Enter"
else:
    END_OF_INPUT = "Ctrl-D"

_WINDOWS_PROGRAM_SUFFIXES = (".com", ".exe", ".bat", ".cmd")
_NEEDS_NO_QUOTES_ON_WINDOWS = re.compile(r"[\w./:=+-]+")
_BACKSLASHES_BEFORE_A_QUOTE = re.compile(
    r"""
    (\\+)      # in C:\my notes\ the last backslash, and not the first
    (?="|\Z)   # the end counts, because the closing quote will follow it
    """,
    re.VERBOSE,
)


def join(words: Iterable[str]) -> str:
    """A command that the user can paste into their shell."""
    return " ".join(quote(word) for word in words)


def quote(word: str) -> str:
    """One word of a command that the user can paste into their shell."""
    import oslex

    if sys.platform == "win32" and "%" not in word:  # cmd.exe expands %NAME% inside quotes too
        return in_windows_quotes(word)
    return oslex.quote(word)


def in_windows_quotes(word: str) -> str:
    """Double quotes, which cmd.exe, PowerShell and Git Bash all read. Only cmd.exe reads the carets of oslex."""
    if _NEEDS_NO_QUOTES_ON_WINDOWS.fullmatch(word):
        return word
    escaped = _BACKSLASHES_BEFORE_A_QUOTE.sub(r"\1\1", word).replace('"', '""')
    return f'"{escaped}"'


def split(command: str) -> list[str]:
    """The words of a command, by this system's rules for quotes. Nothing is expanded, and `|` or `&` is only text."""
    import oslex

    try:
        return oslex.split(command, ms_like_cmd=False, ms_ucrt=True)
    except ValueError as error:
        raise InputError(f"The command could not be split into words: {error}. Check its quotes.") from None


def find_program(name: str) -> str | None:
    """The absolute path of a program. A bare name is looked for on the PATH, and never in the working directory.

    The working directory is a project that anyone may have written. Windows looks there first, and so does
    `shutil.which`. So start a program by the path that this returns, and never by its name.
    """
    if os.path.dirname(name):
        places = [os.path.abspath(name)]
    else:
        places = [os.path.join(folder, name) for folder in _folders_on_path()]
    for place in places:
        for path in _spellings(place):
            if os.path.isfile(path) and os.access(path, os.X_OK):
                return path
    return None


def _folders_on_path() -> Iterator[str]:
    for entry in os.get_exec_path():
        folder = entry.strip('"')  # Windows allows quotes around an entry
        if os.path.isabs(folder):  # an empty or relative entry would lead into the working directory
            yield folder


def _spellings(path: str) -> list[str]:
    """On Windows, `claude` means claude.exe or claude.cmd, and never the sh script that npm puts beside them."""
    if sys.platform == "win32" and not path.lower().endswith(_WINDOWS_PROGRAM_SUFFIXES):
        return [path + suffix for suffix in _WINDOWS_PROGRAM_SUFFIXES]
    return [path]


def is_terminal(stream: IO[Any] | None) -> bool:
    """Whether a person could be at the other end of this stream."""
    if stream is None or stream.closed or not stream.isatty():
        return False
    if sys.platform == "win32":
        # `isatty` is true for NUL too. Only a console has a mode.
        import ctypes
        import msvcrt
        from ctypes import wintypes

        handle = wintypes.HANDLE(msvcrt.get_osfhandle(stream.fileno()))
        return bool(ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(wintypes.DWORD())))
    return True
