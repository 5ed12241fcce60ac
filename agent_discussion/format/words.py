"""Counting words."""

import re
from functools import lru_cache

_CITATION = re.compile(r"\S:\d")
_UNSPACED_SCRIPT = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")  # Thai, Japanese and Chinese


@lru_cache(maxsize=16)
def count_words(text: str) -> int:
    """Citations aside. In scripts that use no spaces, two characters count as a word."""
    words = text.split()
    count = len(words)
    if _CITATION.search(text):
        count -= sum(1 for word in words if _CITATION.search(word))
    if not text.isascii():
        count += len(_UNSPACED_SCRIPT.findall(text)) // 2
    return count
