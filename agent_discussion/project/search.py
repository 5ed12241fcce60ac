"""What `search_files` looks for, and how it avoids reading most of a large project."""

import math
import re
import time
from collections.abc import Iterator
from pathlib import Path

import regex

from .decoding import lines_of
from .masks import Masks
from .repository import GitFailed, git, names_in

LONGEST_QUERY = 1_000
_MOST_REPEATS = 20_000
_GLANCE_SECONDS = 0.05
_LEAST_COUNT = re.compile(r"\{\s*([0-9]+)")
# Lookarounds, flags, \A, \z and {,3}: what may match a line and yet not the whole file, or mean something else to git.
_NEEDS_EACH_LINE = re.compile(r"\(\?(?!:)|\(\*|\\[AZzGKmMhNXp<>]|\{(?![0-9]+,?[0-9]*\})|[*+?}]\+")
# Words, alternatives, groups and escaped punctuation, such as (get|set)_user\(. They ignore line ends and encodings.
_PLAIN = re.compile(r"(?:[\w \"'/:=,@#&!%<>|()?+-]|\\[^\w]|\.\*)*", re.ASCII)
_NOT_PLAIN_ASCII = r"[\r\x80-\xff]"


class Query:
    """Matches a line that holds the text, as it stands or as a regular expression. Case is ignored.

    Models send both, without saying which: `items[0]` and `connect(` as text, `def \\w+_user` as an expression.
    """

    def __init__(self, text: str) -> None:
        self._text = text
        self._needs_each_line = False
        self._expressions = [regex.escape(text, literal_spaces=True)]
        if text != self._expressions[0] and _is_expression(text):
            self._needs_each_line = _NEEDS_EACH_LINE.search(text) is not None
            self._expressions.append(text)
        # Two patterns are quicker than one with two branches, which is tried anew at every character.
        self._patterns = [regex.compile(each, regex.IGNORECASE | regex.MULTILINE) for each in self._expressions]

    def hits(self, text: str, masks: Masks, deadline: float) -> Iterator[tuple[int, str, int]]:
        """Each matching line's number, its text, and where the match starts. Raises TimeoutError at `deadline`.

        Only the masked text decides, or a seat could spell a secret out by asking for ever longer beginnings.
        """
        if not self._may_match(text):
            return
        for number, line in enumerate(lines_of(masks.apply(text)), 1):
            for pattern in self._patterns:
                match = pattern.search(line, timeout=max(0.0, deadline - time.monotonic()))
                if match:
                    yield number, line, match.start()
                    break

    def _may_match(self, text: str) -> bool:
        """A glance at the whole file, which spares nearly every file the masks."""
        try:
            return self._needs_each_line or any(each.search(text, timeout=_GLANCE_SECONDS) for each in self._patterns)
        except TimeoutError:
            return True

    def ruled_out_by_git(self, folder: Path, seconds: float) -> set[str]:
        """Files below `folder` in which `git grep` finds nothing, many times sooner than Python could.

        Git only ever saves work. Whatever it does not name is searched here: files with a match, files in UTF-16,
        ignored files that were included, and every file if git is missing or fails.
        """
        if self._needs_each_line:
            return set()
        expressions = list(self._expressions)
        is_plain = len(expressions) == 1 or _PLAIN.fullmatch(self._text)
        if not (is_plain and self._text.isascii()):
            expressions.append(_NOT_PLAIN_ASCII)  # git sees bytes where we see letters, so such files are left to us
        arguments = ["grep", "--no-index", "--exclude-standard", "--files-without-match", "-z", "-I", "-i", "-P"]
        for expression in expressions:
            arguments += ["-e", expression]
        config = {"grep.fullName": "false", "color.grep": "never", "submodule.recurse": "false"}
        try:
            return set(names_in(git(folder, *arguments, config=config, seconds=seconds)))
        except GitFailed as failure:
            return set(names_in(failure.output))


def _is_expression(text: str) -> bool:
    """Whether it compiles, and promptly: the library unrolls counts, so nested ones would fill the memory."""
    if math.prod(max(1, int(count)) for count in _LEAST_COUNT.findall(text)) > _MOST_REPEATS:
        return False
    try:
        regex.compile(text)
    except (regex.error, RecursionError, ValueError, KeyError):  # the last two are for flags that contradict
        return False
    return True
