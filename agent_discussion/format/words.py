"""Counting words."""

import re
from functools import lru_cache

_CITATION = re.compile(r"\S:\d")
# Thai, Japanese and Chinese. It is compiled on first use, because that takes longer than a turn does.
_UNSPACED_SCRIPT = r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]"


@lru_cache(maxsize=16)
def count_words(text: str) -> int:
    """Citations aside. In scripts that use no spaces, two characters count as a word."""
    count = sum(1 for word in text.split() if not _CITATION.search(word))
    if not text.isascii():
        count += len(re.findall(_UNSPACED_SCRIPT, text)) // 2
    return count
