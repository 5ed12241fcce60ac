"""The small parts of the page. Whatever comes from the file goes through `text` or `words`."""

from collections.abc import Iterable
from html import escape

from ...format.escape import visible
from ...format.model import EXTERNAL, Discussion, without_fingerprint
from ...format.names import fold
from ..story import Option, phrases

HUES = 6
"""How many `who-N` and `option-N` classes the style sheet has."""


def text(plain: str) -> str:
    return escape(visible(plain))


def words(plain: str) -> str:
    return "".join(f"<code>{escape(piece)}</code>" if code else escape(piece) for piece, code in phrases(plain))


def hue(option: Option) -> str:
    return f"option-{option.number % HUES}"


def badge(option: Option) -> str:
    return f'<span class="badge {hue(option)}">{option.letter}</span>'


class People:
    def __init__(self, d: Discussion) -> None:
        self._places = {fold(name): place for place, name in enumerate((*d.participants, *d.dropped))}
        self._settings = d.settings

    def look(self, name: str) -> str:
        return f"who-{self._places[fold(name)] % HUES}" if fold(name) in self._places else "who-else"

    def driver(self, name: str) -> str:
        """What speaks for `name`, unless its name says so."""
        driver = without_fingerprint(self._settings.seat(name) or "")
        return "" if driver in (name, EXTERNAL) else driver[:80]

    def listed(self, names: Iterable[str]) -> str:
        return ", ".join(f'<bdi class="name {self.look(name)}">{text(name)}</bdi>' for name in names)
