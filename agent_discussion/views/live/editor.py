"""The place to type: a Note at any time, a human seat's message, and the answers to questions and to a deadlock."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Literal

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import BufferControl, Window
from prompt_toolkit.layout.dimension import Dimension
from prompt_toolkit.layout.processors import AfterInput, ConditionalProcessor
from prompt_toolkit.utils import get_cwidth

from ...drivers.base import Request
from ...errors import InputError
from ...format.model import Discussion, Proposal
from ...format.stance import read_stance
from .. import changes, summary
from . import outside_editor
from .strip import acceptable

TALLEST = 8
_STANCE_BEGINNINGS = ("Proposal: ", "Deadlock: ")

Invitation = Literal["answer", "intervene"]
"""Why the view waits for a Note: the Intros hold questions, or the discussion is deadlocked."""


@dataclass
class _Unposted:
    """A human seat's message, until it is posted."""

    buffer: Buffer = field(default_factory=lambda: Buffer(multiline=True))
    sent: str | None = None
    """What was last sent. A refusal or a Note brings it back."""
    proposed_text: str | None = None
    revised: Proposal | None = None
    text_in_words: str = ""

    def split(self) -> tuple[str, str]:
        """What is typed above the last line, and that line."""
        before, _, last = self.buffer.text.rstrip("\n").rpartition("\n")
        return before, last

    def end_with(self, stance: str, *, replacing: bool) -> None:
        before, last = self.split()
        above = before if replacing else f"{before}\n{last}"
        self.buffer.document = Document(f"{above.strip()}\n{stance}".lstrip())

    def whole(self) -> str:
        """The message, with its text between tags above the stance line."""
        if self.proposed_text is None:
            return self.buffer.text.strip()
        before, last = self.split()
        if read_stance(last) is None:
            before, last = f"{before}\n{last}", ""
        return f"{before.strip()}\n\n<proposal>\n\n{self.proposed_text}\n\n</proposal>\n\n{last}".strip()


class Editor:
    """One input line, which holds either a Note or the draft of the human seat whose turn it is."""

    def __init__(
        self, send_note: Callable[[str], None], decline: Callable[[], None], notice: Callable[[str], None]
    ) -> None:
        self._send_note, self._decline, self._notice = send_note, decline, notice
        self.invitation: Invitation | None = None
        self.typed_at = 0.0
        self.request: Request | None = None
        """What the human seat is asked now."""
        self._reply: asyncio.Future[str] | None = None
        self._keyboard = asyncio.Lock()
        self._seat: str | None = None
        self._note = Buffer(multiline=True, on_text_changed=self._mark_typing)
        self._drafts: dict[str, _Unposted] = {}
        hint = AfterInput(lambda: [("italic fg:ansibrightblack", self._placeholder())])
        self._control = BufferControl(
            self._note, input_processors=[ConditionalProcessor(hint, Condition(lambda: not self._control.buffer.text))]
        )
        self.window = Window(
            self._control,
            wrap_lines=True,
            dont_extend_height=True,
            height=Dimension(min=1, max=TALLEST),
            get_line_prefix=self._prefix,
        )

    @property
    def writer(self) -> str | None:
        """The human seat whose draft is in the editor. None while a Note is."""
        return None if self._control.buffer is self._note else self._seat

    @property
    def _draft(self) -> _Unposted:
        return self._drafts[self._seat or ""]

    @property
    def _discussion(self) -> Discussion | None:
        """The discussion, while a Round for it is in the editor."""
        if self.writer and self.request and self.request.kind == "round":
            return self.request.discussion
        return None

    async def ask(self, request: Request) -> str:
        async with self._keyboard:
            draft = self._drafts.setdefault(request.name, _Unposted())
            if draft.sent and not draft.buffer.text:
                draft.buffer.document = Document(draft.sent)
            draft.sent = None
            self.request, self._seat, self._reply = request, request.name, asyncio.get_running_loop().create_future()
            # Keys that were meant for a half-typed Note must not land in the draft, nor the other way about.
            if not self._note.text:
                self._control.buffer = draft.buffer
            try:
                return await self._reply
            finally:
                self.request = None
                if not draft.buffer.text:
                    self._control.buffer = self._note

    def posted(self, name: str) -> None:
        draft = self._drafts.get(name)
        if draft and draft.sent is not None:
            self._drafts[name] = _Unposted(draft.buffer)

    def give_back(self, note: str) -> None:
        self._note.document = Document(f"{note} {self._note.text}".strip())

    def invite(self, invitation: Invitation | None) -> None:
        self.invitation = invitation
        if invitation:
            self._control.buffer = self._note

    def unsent(self) -> list[str]:
        texts = []
        for draft in self._drafts.values():
            texts += [draft.sent or "", draft.buffer.text, draft.proposed_text or ""]
        return [text for text in [*texts, self._note.text] if text.strip()]

    def help(self) -> list[str]:
        if self.invitation == "intervene":
            return ["Intervene? A Note reopens the discussion. Enter alone leaves."]
        if not self.writer:
            return [f"It is your turn, {self._seat}. Ctrl-N goes to your message."] if self.request else []
        if not self.request:
            return ["Your draft is kept for your turn. Ctrl-N goes to a Note."]
        if self._discussion is None:
            return ["Enter twice sends · Ctrl-N for a Note"]
        keys = "Enter twice sends · Tab picks a stance · Ctrl-O edits a text · Ctrl-N: a Note"
        return [keys] if self._draft.proposed_text is None else [self._draft.text_in_words, keys]

    def _placeholder(self) -> str:
        if self.writer and self.request and self.request.kind == "round":
            return f"Your turn: Round {self.request.round}"
        if self.writer and self.request:
            return f"Your turn: {self.request.kind.title()}"
        return "" if self.writer or self.invitation else "Type to cut in. Ctrl-C stops."

    def _prefix(self, line: int, wraps: int) -> StyleAndTextTuples:
        prompt = f"{(self.writer or 'Note')[:16]} › "
        return [("", " " * get_cwidth(prompt)) if line or wraps else ("bold fg:ansiyellow", prompt)]

    def _mark_typing(self, _: Buffer) -> None:
        self.typed_at = time.monotonic()

    def keys(self) -> KeyBindings:
        writes_round = Condition(lambda: self._discussion is not None)
        keys = KeyBindings()
        keys.add("enter")(self._enter)
        keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
        keys.add("c-d", filter=Condition(lambda: not self._control.buffer.document.text_after_cursor))(self._send)
        keys.add("tab", filter=Condition(lambda: bool(self.writer)))(self._next_stance)
        keys.add("c-o", filter=writes_round)(self._edit_text)
        keys.add("c-n", filter=Condition(lambda: bool(self._seat) and not self.invitation))(self._switch)
        return keys

    def _enter(self, event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if not self.writer or (buffer.text.endswith("\n") and buffer.document.is_cursor_at_the_end):
            self._send(event)
        elif buffer.text:
            buffer.insert_text("\n")

    def _send(self, event: KeyPressEvent) -> None:
        if self.writer:
            self._send_draft()
            return
        text = self._note.text.strip()
        self._note.reset(append_to_history=True)
        # "Intervene?" invites a yes or a no, and neither is meant as a Note.
        reply_to_intervene = text.lower() if self.invitation == "intervene" else None
        if self.invitation and (not text or reply_to_intervene in ("n", "no")):
            self._decline()
        elif text and reply_to_intervene not in ("y", "yes"):
            self._send_note(text)
        if self.request:
            self._switch(event)

    def _send_draft(self) -> None:
        draft = self._draft
        if draft.buffer.text.strip() and self._reply and not self._reply.done():
            self._reply.set_result(draft.whole())
            draft.sent = draft.buffer.text.strip()
            draft.buffer.reset()

    def _switch(self, _: KeyPressEvent) -> None:
        self._control.buffer = self._note if self.writer else self._draft.buffer

    def _next_stance(self, _: KeyPressEvent) -> None:
        """Put the next stance on the last line, but never over words that the person wrote there."""
        d = self._discussion
        if d is None:
            return
        stances = [f"Accepts: Round {proposal.round}" for proposal in acceptable(d)]
        stances += [f"Proposal: {option}" for option in d.settings.options]
        stances += _STANCE_BEGINNINGS[1:] if d.settings.options else _STANCE_BEGINNINGS
        last = self._draft.split()[1]
        own = read_stance(last)
        if last in stances:
            self._draft.end_with(stances[(stances.index(last) + 1) % len(stances)], replacing=True)
        elif own is None or own.kind == "accepts":
            self._draft.end_with(stances[0], replacing=own is not None)

    async def _edit_text(self, _: KeyPressEvent) -> None:
        d, draft = self._discussion, self._draft
        if d is None:
            return
        if draft.proposed_text is None:
            draft.revised = _to_revise(d, draft)
        original = draft.revised.text if draft.revised else None
        suffix = PurePosixPath(d.document.source.path).suffix if d.document else ".md"
        try:
            text = await outside_editor.edited(draft.proposed_text or original or "", suffix)
        except InputError as error:
            self._notice(str(error))
            return
        if not text.strip() or text == original:
            draft.proposed_text = None
            self._notice("The text is empty or unchanged, so your message carries none.")
            return
        draft.proposed_text, draft.text_in_words = text, _in_words(text, draft.revised)
        last = draft.split()[1]
        own = read_stance(last)
        if own is None or own.kind != "proposal":
            # Round 0's line says to keep the document as it is, so it cannot be a revision's.
            title = draft.revised.title if draft.revised and draft.revised.round else ""
            is_stance = last in _STANCE_BEGINNINGS or (own is not None and own.kind == "accepts")
            draft.end_with(f"Proposal: {title}", replacing=is_stance)


def _to_revise(d: Discussion, draft: _Unposted) -> Proposal | None:
    """The proposal that the draft's `Accepts` line names, or else the first on offer that has a text."""
    stance = read_stance(draft.split()[1])
    if stance and stance.round is not None:
        return d.backing.get(stance.round)
    candidates = [*acceptable(d), d.backing.get(0)]
    return next((proposal for proposal in candidates if proposal and proposal.text is not None), None)


def _in_words(text: str, revised: Proposal | None) -> str:
    if revised is None or revised.text is None:
        return f"Your text of {summary.length(text)} goes with this message."
    changed = changes.in_words(changes.rows(revised.text, text))
    return f"Your revision of Round {revised.round} goes with this message: {changed}."
