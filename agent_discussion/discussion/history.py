"""Works out where a discussion stands, one entry of its file after another."""

from collections.abc import Sequence
from copy import copy

from ..format import names, settings
from ..format.entries import Entry, Marker, Setting
from ..format.header import Header
from ..format.model import REOPENED_ROUNDS, Document, Ending, LineWarning, Message, Proposal, Question, State
from ..format.names import NEXT, USER, fold
from ..format.settings import MAX_ROUNDS, DocumentSource, Settings
from ..format.stance import wording
from . import limits, proposals, steps
from .proposals import ProposalKey
from .snapshot import FileEnd, Snapshot

STATUSES_OF_END_MARKERS = ("agreed", "deadlocked")
"""These only repeat what an end marker says."""


class History:
    """Messages and settings wait in `_pending` until a marker follows them. Names that are keys here are folded."""

    def __init__(self) -> None:
        self.header = Header()
        self.turn: str | None = None
        self.end: Marker | None = None
        self._pending: list[Message | Setting] = []
        self._first_pending_message: int | None = None
        self._has_voided_message = False
        self._messages: list[Message] = []
        self._warnings: dict[tuple[int, str], LineWarning] = {}  # a line that arrives in pieces is warned of once
        self._settings = Settings()
        self._limit = self._settings.limit
        self._least_limit = self._round = self._marker_line = 0

        self._participants: dict[str, str] = {}
        self._dropped: dict[str, str] = {}
        self._last_spoke: dict[str, int] = {}
        self._have_argued: set[str] = set()
        self._step: steps.Step | None = None

        self._document: Document | None = None
        self._proposals: dict[ProposalKey, Proposal] = {}
        self._backing: dict[int, Proposal | None] = {}
        self._positions: dict[str, Proposal | None] = {}
        self._latest_proposals: dict[str, Proposal | None] = {}  # as positions, but with openings too
        self._stood_before: tuple[Proposal, ...] = ()
        self._fresh_starts: list[int] = []

        self._note_indexes: list[int] = []
        self._interrupted_turns: dict[int, str] = {}
        self._open_questions: list[Question] = []

        self._end_marker_line: int | None = None
        self._ended_after: int | None = None
        self._closed_by: Setting | None = None
        self._is_reopening = False
        self._agreed: Proposal | None = None
        self._unconfirmed: tuple[str, ...] = ()
        self._earlier_endings: list[Ending] = []

    def copy(self) -> "History":
        twin = copy(self)
        for name, value in vars(self).items():
            if type(value) in (list, dict, set):
                setattr(twin, name, value.copy())
        return twin

    def take(self, entry: Entry) -> None:
        if isinstance(entry, Marker):
            self._take_marker(entry)
        elif isinstance(entry, Header):
            self.header = entry
            self._set_participants(entry.participants, 1)
        elif isinstance(entry, Setting) and entry.key == "void":
            self._void()
        elif isinstance(entry, Setting | Message):
            if isinstance(entry, Message) and self._first_pending_message is None:
                self._first_pending_message = len(self._pending)
            self._pending.append(entry)
        else:
            self._warnings[entry.line, entry.message] = entry

    def set_aside_unfinished(self) -> tuple[tuple[Message, ...], bool]:
        """Apply the settings that no marker follows. Gives the messages, and whether a crash of ours left them so."""
        unfinished: list[Message] = []
        is_announced = False  # we write a setting above each of the user's messages
        for item in self._pending:
            if isinstance(item, Message):
                unfinished.append(item)
            else:
                is_announced |= item.key in ("noted", "document") and not unfinished
                self._take_setting(item)
        if not unfinished:
            return (), False
        author = unfinished[0].speaker
        is_ours = is_announced if names.same(author, USER) else self._settings.seat(author) is not None
        return tuple(unfinished), is_ours

    def is_discussion(self, unfinished: tuple[Message, ...]) -> bool:
        someone_spoke = bool(self._last_spoke) or any(message.kind in ("intro", "round") for message in unfinished)
        someone_spoke |= self._has_voided_message  # or voiding its only message would leave no discussion
        signs = [self.header.has_title, self._settings.status is not None, self.turn is not None, someone_spoke]
        if self.header.is_example:
            return False
        return sum(signs) >= 2 or (self.header.is_only_title and self.end is None)

    def _warn(self, line: int, message: str) -> None:
        self.take(LineWarning(line=line, message=message))

    def _void(self) -> None:
        if self._first_pending_message is None:
            return
        voided, *later = self._pending[self._first_pending_message :]
        self._has_voided_message = True
        del self._pending[self._first_pending_message :]
        self._first_pending_message = None
        for item in later:
            if not (isinstance(item, Message) and isinstance(voided, Message) and item.speaker == voided.speaker):
                self.take(item)

    # Markers

    def _take_marker(self, marker: Marker) -> None:
        last_message: Message | None = None
        for item in self._pending:
            if isinstance(item, Setting):
                self._take_setting(item)
            else:
                self._check_turn(item, last_message)
                self._take_message(item)
                last_message = item
        self._pending, self._first_pending_message, self._marker_line = [], None, marker.line
        if marker.kind == "turn":
            self._take_turn(marker)
        else:
            self._take_end(marker, last_message)
        self._is_reopening = False

    def _check_turn(self, message: Message, previous: Message | None) -> None:
        is_out_of_turn = self.turn not in (None, NEXT) and not names.same(self.turn, message.speaker)
        if previous and previous.kind in ("intro", "round") and message.kind != "remark":
            self._warn(message.line, "No marker stands between this message and the one before.")
        elif message.kind in ("intro", "round") and is_out_of_turn:
            self._warn(message.line, f"{message.speaker} spoke on {self.turn}'s turn.")

    def _take_turn(self, marker: Marker) -> None:
        if self.end and self._is_reopening:
            self._reopen()
        elif self.end:
            self._warn(marker.line, "A turn marker after the end changes nothing.")
        self.turn = marker.value
        self._step = steps.in_force(self._step, self._situation(), marker.value)

    def _situation(self) -> steps.Situation:
        positions = {name: self._positions.get(key) for key, name in self._participants.items()}
        return steps.Situation(
            positions, self._last_spoke, len(self._messages), self._round, self._limit, self._settings
        )

    def _take_end(self, marker: Marker, last_message: Message | None) -> None:
        self._end_marker_line = marker.line
        if self.end:
            return
        self.end, self._ended_after = marker, len(self._messages)
        if marker.kind == "agreed":
            self._agreed = self._proposal_meant_by(marker.value)
            self._unconfirmed = self._not_backing(self._agreed, last_message)

    def _proposal_meant_by(self, summary: str) -> Proposal | None:
        """None if the line fits several texts, unless everyone backs the same one of them."""
        fitting = [proposal for (line, _), proposal in self._proposals.items() if line == wording(summary)]
        for proposal in fitting:
            if all(self._positions.get(key) is proposal for key in self._participants):
                return proposal
        return fitting[0] if len(fitting) == 1 else None

    def _not_backing(self, agreed: Proposal | None, last_message: Message | None) -> tuple[str, ...]:
        """The marker's author is taken to agree, and so is the speaker before, if that one took no stance."""
        author = self._author_of_marker(last_message)
        others_latest = [index for key, index in self._last_spoke.items() if not names.same(author, key)]
        previous = self._messages[max(others_latest)] if others_latest else None
        assenting = [author]
        if previous and previous.kind == "round" and previous.stance is None:
            assenting.append(previous.speaker)
        return tuple(
            name
            for key, name in self._participants.items()
            if not (agreed and self._positions.get(key) is agreed)
            and not any(names.same(other, name) for other in assenting)
        )

    def _author_of_marker(self, last_message: Message | None) -> str | None:
        if last_message:
            return last_message.speaker
        # A marker with no message is taken to be the turn holder's, unless that one would have written through us.
        return self.turn if self.turn and self._settings.seat(self.turn) is None else None

    # Settings

    def _take_setting(self, setting: Setting) -> None:
        if setting.key == "participants":
            self._set_participants(names.split(setting.value), setting.line)
            return
        self._settings, warning = settings.updated(self._settings, setting.key, setting.value)
        if warning:
            self._warn(setting.line, warning)
        elif setting.key == "limit":
            self._limit = self._settings.limit
        elif setting.key == "status":
            self._take_status(setting)

    def _take_status(self, setting: Setting) -> None:
        status = setting.value.lower()
        if status == "active":
            if self._closed_by and not self.end:
                self._reopen()
            self._is_reopening = True
        elif setting.in_header or status not in STATUSES_OF_END_MARKERS:
            self._closed_by, self._is_reopening = setting, False

    def _set_participants(self, listed: Sequence[str], line: int) -> None:
        before, self._participants = self._participants, {}
        for name in listed:
            if not names.is_name(name) or names.same(name, USER):
                self._warn(line, f"{name[:80]!r} cannot be a participant's name, and is left out.")
                continue
            self._participants[fold(name)] = before.get(fold(name), name)
            self._dropped.pop(fold(name), None)
        if self._participants.keys() - before.keys():
            self._least_limit = limits.fair_limit(self._round, len(self._participants))
        left_out = {key: name for key, name in before.items() if key not in self._participants}
        if self.turn and left_out:  # above the first marker, a list is only being corrected
            self._drop(left_out)

    def _drop(self, leaving: dict[str, str]) -> None:
        self._dropped |= leaving
        for key in leaving:
            self._positions.pop(key, None)
            self._step = self._step and self._step.without(key)
        if self._settings.format >= 2 and not self._is_over:
            self._start_afresh()
            drafting = len(self._step.writers) if self._step else 0
            self._raise_limit(limits.limit_after_drop(self._round, len(self._participants), drafting))

    # Messages

    def _take_message(self, message: Message) -> None:
        if message.kind in ("intro", "round"):
            key = fold(message.speaker)
            self._participants[key] = message.speaker
            self._dropped.pop(key, None)
            if message.round is not None:
                self._take_round(message, message.round)
            self._last_spoke[key] = len(self._messages)
        elif message.kind == "note":
            self._take_note()
        elif message.kind == "document":
            self._take_document(message)
        if message.question:
            self._open_questions.append(Question(speaker=message.speaker, label=message.label, text=message.question))
        self._messages.append(message)

    def _take_note(self) -> None:
        self._note_indexes.append(len(self._messages))
        self._open_questions = []
        if not self._is_over:
            self._interrupted_turns[len(self._messages)] = self.turn or NEXT
        if self._is_reopening or not self._is_over:
            self._step = None
            self._start_afresh()
            self._raise_limit(limits.fair_limit(self._round, len(self._participants)))

    def _take_document(self, message: Message) -> None:
        if self._document or self._round or message.proposed_text is None:
            self._warn(message.line, "Round 0 needs a text, and counts only once, before Round 1.")
            return
        source = self._settings.document or DocumentSource(path="document.md")
        self._document = Document(source=source, text=message.proposed_text)
        self._record_proposal(message, 0)

    def _take_round(self, message: Message, number: int) -> None:
        key = fold(message.speaker)
        if self.end or (self._closed_by and not self._closed_by.in_header):
            self._reopen(by_hand=True)
            self._limit = max(self._limit, min(max(self._round, number) + REOPENED_ROUNDS, MAX_ROUNDS))
        if key not in self._last_spoke:
            self._warn(message.line, f"{message.speaker} gave no Intro.")
        if number != self._round + 1:
            self._warn(message.line, f"This is numbered Round {number}, where Round {self._round + 1} was due.")
        if number > self._limit:
            self._warn(message.line, f"Round {number} is past the limit of {self._limit}.")
        proposal = self._record_proposal(message, number)
        self._latest_proposals[key] = proposal
        self._positions[key] = proposal if proposals.binds_its_author(message, self._settings.options) else None
        self._have_argued.add(key)
        self._round = max(self._round, number)
        self._step = steps.after_round(self._step, message.speaker)

    def _record_proposal(self, message: Message, number: int) -> Proposal | None:
        proposal = proposals.put_forward(message, self._proposals, self._backing, self._settings.options)
        if proposal:
            self._proposals.setdefault(proposals.key_of(proposal), proposal)
        elif message.stance and message.stance.kind == "accepts":
            reason = "it adds a condition or a text, or its Round backs nothing"
            self._warn(message.line, f"This acceptance backs nothing: {reason}.")
        elif message.stance and message.stance.kind == "proposal":
            self._warn(message.line, "This proposal backs nothing, because it is not one of the options.")
        is_repeated_number = number in self._backing
        self._backing[number] = None if is_repeated_number else proposal
        return proposal

    def _start_afresh(self) -> None:
        on_the_table = {id(proposal): proposal for proposal in self._latest_proposals.values() if proposal}
        self._stood_before = tuple(on_the_table.values()) or self._stood_before
        self._positions, self._latest_proposals = {}, {}
        self._fresh_starts.append(len(self._messages))

    def _raise_limit(self, least: int) -> None:
        self._least_limit, self._limit = least, max(self._limit, least)

    def _reopen(self, *, by_hand: bool = False) -> None:
        ended_after = len(self._messages) if self._ended_after is None else self._ended_after
        self._earlier_endings.append(
            Ending(state=self._state(), summary=self._summary(), round=self._round, messages=ended_after)
        )
        # A header can be edited at any time, so a Round below it may well be older than its `closed`.
        closed_in_header = self._closed_by and self._closed_by.in_header and not self._status_repeats_marker()
        if not (by_hand and closed_in_header):
            self._closed_by = None
        self.end = self._end_marker_line = self._ended_after = self._agreed = self._step = None
        self._unconfirmed, self._have_argued = (), set()
        self._start_afresh()
        self._least_limit = max(self._least_limit, self._round + len(self._participants))

    # How it stands

    @property
    def _is_over(self) -> bool:
        return bool(self.end or self._closed_by)

    def _status_repeats_marker(self) -> bool:
        return self._closed_by is not None and self._closed_by.value.lower() in STATUSES_OF_END_MARKERS

    def _state(self) -> State:
        if self.end and self.end.kind == "agreed":
            return "agreed"
        if self._closed_by and not (self.end and self._status_repeats_marker()):
            return "closed"
        return "deadlocked" if self.end else "active"

    def _summary(self) -> str | None:
        if self.end and self.end.kind == "agreed" and self.end.value:
            return self.end.value
        return None

    def _topic(self, is_unstarted: bool) -> str:
        if not is_unstarted:
            return self.header.topic or "(no topic)"
        return self.header.topic if self.header.has_title else ""

    def _deadlock_points(self) -> str | None:
        last = max(self._last_spoke.values(), default=-1)
        if last < (self._fresh_starts[-1] if self._fresh_starts else 0):
            return None
        return proposals.deadlock_points(self._messages[last])

    def snapshot(self, file_end: FileEnd, known_names: frozenset[str], unfinished: tuple[Message, ...]) -> Snapshot:
        state, now = self._state(), self._situation()
        is_active = state == "active"
        seats = {name: self._settings.seat(name) for name in now.positions}
        ended_after = len(self._messages) if self._ended_after is None else self._ended_after
        return Snapshot.model_construct(
            kind=self.header.kind,
            topic=self._topic(file_end.unstarted_bytes is not None),
            state=state,
            turn=(self.turn or NEXT) if is_active else None,
            writing=steps.next_to_post(self._step, now) if is_active and self.header.kind == "discussion" else (),
            round=self._round,
            limit=self._limit,
            words=self._settings.words,
            text_words=limits.text_words(self._settings, self._document),
            participants=tuple(now.positions),
            dropped=tuple(self._dropped.values()),
            seats={name: record for name, record in seats.items() if record},
            summary=self._summary(),
            agreed_text=self._agreed.text if self._agreed else None,
            agreed_round=self._agreed.round if self._agreed else None,
            unconfirmed=self._unconfirmed,
            positions={name: proposal.title if proposal else None for name, proposal in now.positions.items()},
            standing=proposals.standing(now.positions),
            backing=self._backing,
            fresh_starts=tuple(self._fresh_starts),
            deadlock_points=self._deadlock_points(),
            open_questions=tuple(self._open_questions),
            earlier_endings=tuple(self._earlier_endings),
            ended_after=None if is_active else ended_after,
            document=self._document,
            settings=self._settings,
            started=self.header.started,
            background=self.header.background,
            messages=tuple(self._messages),
            unfinished=unfinished,
            warnings=tuple(self._warnings[key] for key in sorted(self._warnings)),
            file_end=file_end._replace(marker_line=self._marker_line, end_marker_line=self._end_marker_line),
            known_names=known_names,
            proposals=self._proposals,
            backed_by=dict(now.positions),
            stood_before=self._stood_before,
            note_indexes=tuple(self._note_indexes),
            interrupted_turns=self._interrupted_turns,
            last_spoke=self._last_spoke,
            have_argued=frozenset(self._have_argued),
            least_limit=self._least_limit,
            step=self._step,
        )
