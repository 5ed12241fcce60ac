"""Tells what a generator made, such as `Zx81Qw7Lp0Mn`, from what a person typed, such as `yourKeyHere1234`."""

import re
from itertools import pairwise

# `sendHTTPReply2` has the pieces send, HTTP, Reply and 2.
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_SYLLABLES = re.compile(r"[^aeiouy]{0,3}(?:[aeiouy]{1,3}+[^aeiouy]{0,5}+)+")
_VOWEL = re.compile("[aeiouy]")
_RARE_LETTER = re.compile("[jqxz]")
# In a name such as `sk-my-v2-API_KEY`, a part that is short or a word in capitals.
_PART_OF_NAME = re.compile(r"[a-z0-9]{,5}|[A-Z0-9]{,5}|[A-Z]{,15}")
_SHORTEST = 10


def is_random(text: str, surprises: int = 6) -> bool:
    """Whether that many characters are left of it without its words and its runs."""
    parts = [part for part in re.split("[-_]", text) if not _PART_OF_NAME.fullmatch(part)]
    odd_pieces = {piece for part in parts for piece in _PIECE.findall(part) if piece.isupper() or not _is_word(piece)}
    return len(text) >= _SHORTEST and sum(map(_surprises, odd_pieces)) >= surprises


def is_plain(text: str) -> bool:
    """Whether it has nothing but words, and runs such as xxxx and 1234."""
    return all(_is_word(piece) or (len(piece) > 2 and _surprises(piece) == 1) for piece in _PIECE.findall(text))


def _is_word(piece: str) -> bool:
    """One that could be spoken. Random letters have too few vowels for that, and too many rare ones."""
    word = piece.lower()
    has_usual_letters = len(_VOWEL.findall(word)) >= len(word) // 4 and len(_RARE_LETTER.findall(word)) <= 1
    return len(word) > 2 and has_usual_letters and _SYLLABLES.fullmatch(word) is not None


def _surprises(piece: str) -> int:
    """The characters that neither repeat the one before nor count on from it."""
    return 1 + sum(ord(after) - ord(before) not in (0, 1) for before, after in pairwise(piece))
