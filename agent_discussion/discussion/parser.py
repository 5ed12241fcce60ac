"""From a file's bytes to a `Snapshot`. It is incremental, so that a late turn costs no more than an early one."""

from functools import reduce

from ..errors import NotADiscussion
from ..format import names
from ..format.entries import Counted, counted
from ..format.header import ACTIVE
from ..format.model import Discussion
from ..format.reader import Reader
from . import history
from .snapshot import FileEnd, Snapshot
from .state import History


def parse(data: bytes | str) -> Discussion:
    """Read the whole text of a discussion."""
    return snapshot_of(data).plain


def snapshot_of(data: bytes | str) -> Snapshot:
    return Parser().feed(data.encode() if isinstance(data, str) else data)


class Parser:
    """Gives the discussion as it stands after each further piece of its file."""

    def __init__(self) -> None:
        self._reader = Reader()
        self._settled = History()
        """As far as later bytes cannot change it, which is always to a marker."""
        self._has_voided = False
        self._bytes_before_first_turn = b""

    def feed(self, data: bytes) -> Snapshot:
        reader = self._reader
        settled, rest = map(counted, reader.feed(data))
        self._settled = reduce(history.after, settled.entries, self._settled)
        self._has_voided |= settled.has_voided
        self._bytes_before_first_turn = b"" if self._settled.turn else self._bytes_before_first_turn + data
        h = reduce(history.after, rest.entries, self._settled)
        end = h.closure.end
        unstarted_bytes = None if h.turn or end or rest.unfinished else self._bytes_before_first_turn
        if not self._is_discussion(h, rest) and not _may_become_a_header(unstarted_bytes):
            raise NotADiscussion(
                "is not a discussion, so it is left as it is. Name another file with --file, "
                f"or begin this one with the two lines `# Discussion: TOPIC` and `{ACTIVE}`."
            )
        file_end = FileEnd(
            lines=reader.lines,
            gap=reader.gap,
            has_open_fence=reader.has_open_fence,
            unstarted_bytes=unstarted_bytes,
            cut_short=_was_cut_short(h, rest),
            marker_line=h.since_marker.line,
            end_marker_line=end.last_line if end else None,
        )
        return Snapshot.of(h, file_end, reader.known_names, rest.unfinished)

    def _is_discussion(self, h: History, rest: Counted) -> bool:
        if h.header.is_example:
            return False
        someone_spoke = bool(h.talk.last_spoke) or any(
            message.kind in ("intro", "round") for message in rest.unfinished
        )
        someone_spoke |= self._has_voided or rest.has_voided  # or voiding its only message would leave no discussion
        signs = [h.header.has_title, h.settings.status is not None, h.turn is not None, someone_spoke]
        return sum(signs) >= 2 or (h.header.is_only_title and h.closure.end is None)


def _was_cut_short(h: History, rest: Counted) -> bool:
    """Whether a crash of ours left the unfinished messages so."""
    if not rest.unfinished:
        return False
    author = rest.unfinished[0].speaker
    return rest.is_announced if names.same(author, names.USER) else h.settings.seat(author) is not None


def _may_become_a_header(data: bytes | None) -> bool:
    if data is None:
        return False
    start = data.decode("utf-8-sig", "replace").strip()
    return any(title.startswith(start) for title in ("# Discussion:", "# Roundtable:"))
