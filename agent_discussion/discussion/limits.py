"""How many Rounds a discussion may have, and how long a text may be."""

from ..format.model import Document
from ..format.settings import MAX_ROUNDS, Settings
from ..format.words import count_words

FIRST_FINAL_ROUND = 3
DEFAULT_TEXT_WORDS = 800
REVIEW_TEXT_WORDS = 1500
"""Seats stop looking when their list is full, and 800 words hold about ten findings."""
MAX_NOTE_CHARACTERS = 60_000
"""For all Notes together, because every one of them is in every prompt."""


def fair_limit(highest_round: int, participants: int) -> int:
    """The lowest limit under which agreement is still possible: a Round for each participant, and one more."""
    return min(highest_round + participants + 1, MAX_ROUNDS)


def text_words(settings: Settings, document: Document | None) -> int:
    if settings.text_words:
        return settings.text_words
    if settings.review:
        return REVIEW_TEXT_WORDS
    return max(DEFAULT_TEXT_WORDS, count_words(document.text) * 4 // 3 if document else 0)
