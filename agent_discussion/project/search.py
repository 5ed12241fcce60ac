"""What `search_files` looks for, and how it avoids masking and matching most files of a large project.

Only a file's masked text may decide what is found, or a seat could spell a secret out, guess by guess. But masking is
slow. So a file is first sifted by `clues`, which every masked text with a match holds, and holds outside its masks.
A file without any clue can have no match, whatever its secrets are.
"""

import math
import re
import time
from collections.abc import Iterator
from pathlib import Path

import regex

from . import clues
from .decoding import lines_of
from .masks import Masks
from .repository import GitFailed, git, names_in

LONGEST_QUERY = 1_000
_MOST_REPEATS = 20_000
_LEAST_COUNT = re.compile(r"\{\s*([0-9]+)")


class Query:
    """Matches a line that holds the text, as it stands or as a regular expression. Case is ignored.

    Models send both, without saying which: `items[0]` and `connect(` as text, `def \\w+_user` as an expression.
    """

    def __init__(self, text: str) -> None:
        expressions = [regex.escape(text, literal_spaces=True)]
        if text != expressions[0] and _is_expression(text):
            expressions.append(text)
        self._patterns = [regex.compile(expression, regex.IGNORECASE) for expression in expressions]
        self._clues = clues.of_any(expressions)

    def hits(self, text: str, masks: Masks, deadline: float) -> Iterator[tuple[int, str, int]]:
        """Each matching line's number, its masked text, and where the match starts. May raise TimeoutError."""
        if not self._has_clue(text):
            return
        for number, line in enumerate(lines_of(masks.apply(text)), 1):
            if not self._has_clue(line):
                continue
            for pattern in self._patterns:
                match = pattern.search(line, timeout=max(0.0, deadline - time.monotonic()))
                if match:
                    yield number, line, match.start()
                    break

    def ruled_out_by_git(self, folder: Path, seconds: float) -> set[str]:
        """Files below `folder` that hold no clue. `git grep` finds them on every core, far sooner than Python could.

        Git only ever saves work. Whatever it does not name is searched here: files in UTF-16, ignored files that were
        included, and every file if git is missing or fails.
        """
        if not self._clues:
            return set()
        expression = "|".join("".join(map(_as_bytes_in_either_case, clue)) for clue in self._clues)
        arguments = ("grep", "--no-index", "--exclude-standard", "--files-without-match", "-z", "-I", "-i", "-P")
        config = {"grep.fullName": "false", "color.grep": "never", "submodule.recurse": "false"}
        try:
            return set(names_in(git(folder, *arguments, "-e", expression, config=config, seconds=seconds)))
        except GitFailed as failure:
            return set(names_in(failure.output))

    def _has_clue(self, text: str) -> bool:
        if not self._clues:
            return True
        lowered = text.lower()
        return any(clue in lowered for clue in self._clues)


def _as_bytes_in_either_case(character: str) -> str:
    """Git is run with no locale, so it compares bytes, and knows the cases of ASCII letters only."""
    cases = {character} if character.isascii() else {character, character.upper()}
    spellings = ["".join(f"\\x{byte:02x}" for byte in case.encode()) for case in cases]
    return spellings[0] if len(spellings) == 1 else f"(?:{'|'.join(spellings)})"


def _is_expression(text: str) -> bool:
    """Whether it compiles, and promptly: the library unrolls counts, so nested ones would fill the memory."""
    if math.prod(max(1, int(count)) for count in _LEAST_COUNT.findall(text)) > _MOST_REPEATS:
        return False
    try:
        regex.compile(text)
    except (regex.error, RecursionError, ValueError, KeyError):  # the last two are for flags that contradict
        return False
    return True
