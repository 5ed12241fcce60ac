"""The record as one HTML page that needs nothing else: the outcome, a picture of the argument, the transcript.

The templates beside this file hold all of the HTML, and jinja2 escapes whatever they are given. The one exception is a
message's Markdown, which `markup` renders with HTML, links and images turned off. `lanes` works out the picture.
"""

from pathlib import Path
from string import ascii_uppercase
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ....discussion import result, review_rules
from ....format.escape import visible
from ....format.findings import Finding
from ....format.model import EXTERNAL, MAX_PARTICIPANTS, Discussion, Message, without_fingerprint
from ....format.names import fold, same
from ....roundtable.history import Roundtable
from ... import changes, markup, summary, timeline
from . import lanes

HUES = 6
"""How many `who-N` and `option-N` classes the style sheet has."""
LONGEST_DRIVER = 80


class Page:
    """What the templates ask about a discussion."""

    def __init__(self, d: Discussion, folder: Path) -> None:
        self._d, self._folder = d, folder
        self._places = {fold(name): place for place, name in enumerate((*d.participants, *d.dropped))}
        self.table = Roundtable.of(d) if d.kind == "roundtable" else None
        self.lettering = timeline.Lettering(d)
        self.picture = lanes.picture(d, self.lettering)

    def colour_of(self, name: str) -> str:
        return f"who-{self._places[fold(name)] % HUES}" if fold(name) in self._places else "who-else"

    def hue_of(self, lettered: timeline.Lettered) -> str:
        return f"option-{lettered.number % HUES}"

    def label_of(self, message: Message) -> str:
        """Its heading, what its writer had not seen, and what speaks for the writer unless the name says so."""
        driver = without_fingerprint(self._d.settings.seat(message.speaker) or EXTERNAL)
        if driver == EXTERNAL or same(driver, message.speaker):
            driver = ""
        return " · ".join(filter(None, [message.label, timeline.unseen_in_words(message), driver[:LONGEST_DRIVER]]))

    def letters_shown_to(self, message: Message) -> list[tuple[str, str]]:
        """For a roundtable's Review, the seat that each letter stood for."""
        for seat in self.table.seats if self.table else ():
            if same(seat.name, message.speaker) and seat.review == message.text:
                return list(zip(ascii_uppercase, seat.lettering, strict=False))
        return []

    def endings_before(self, index: int) -> list[str]:
        """How the discussion ended, and was later reopened, just before this message."""
        return [result.ending_in_words(ending) for ending in self._d.earlier_endings if ending.messages == index]

    def link_to(self, finding: Finding) -> str | None:
        """Its file, from where the page will be. A code host opens it at the line."""
        path = summary.path_from(self._folder, finding)
        return path and quote(path, errors="replace") + (f"#L{finding.line}" if finding.line else "")

    def message_html(self, text: str) -> Markup:
        return Markup(markup.html(markup.parse(text)))

    def text_html(self, proposed_text: str) -> Markup:
        return Markup(markup.html(markup.parse_proposed(proposed_text, self._d)))


def render(d: Discussion, folder: Path = Path()) -> str:
    environment = Environment(
        loader=PackageLoader(__name__, ""),
        autoescape=True,
        finalize=_without_control_characters,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    shared = {"d": d, "page": Page(d, folder), "review_rules": review_rules, "most_participants": MAX_PARTICIPANTS}
    modules = {"changes": changes, "markup": markup, "result": result, "summary": summary, "timeline": timeline}
    environment.globals.update(shared | modules)
    return environment.get_template("page.html").render()


def _without_control_characters(value: object) -> object:
    return visible(value) if type(value) is str else value
