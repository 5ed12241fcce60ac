"""From what was given to `say` to the text that is appended. Whoever says it means it, so nothing is asked back."""

from dataclasses import dataclass

from ..discussion import order, replies, rules
from ..discussion.replies import Parts
from ..discussion.snapshot import Snapshot
from ..errors import InputError, Refused
from ..format.escape import one_line, tidy
from ..format.model import Stance
from ..format.stance import read_stance, split_last_line
from ..project.masks import Masks


@dataclass
class Saying:
    """The arguments of one `say`."""

    name: str
    text: str
    propose: str | None
    accept: int | None
    deadlock: bool
    proposed_text: str | None
    seen: int | None
    masks: Masks
    was_masked: bool = False
    """Whether the message that `decide` last gave had a secret taken out."""

    def __post_init__(self) -> None:
        rules.check_length(self.text)
        if self._stance_flags() > 1:
            raise InputError("Give only one of --propose, --accept and --deadlock.")

    def decide(self, d: Snapshot) -> str:
        parts = self._parts(d)
        if rules.repeats(d, self.name, parts.message, self.seen, parts.proposed_text):
            self.was_masked = False
            return ""
        written = rules.post(
            d, self.name, parts.message, seen=self.seen, proposed_text=parts.proposed_text, revises=parts.revises
        )
        self._check_stance(d, parts)
        return written

    def _stance_flags(self) -> int:
        return [self.propose is not None, self.accept is not None, self.deadlock].count(True)

    def _parts(self, d: Snapshot) -> Parts:
        parts = replies.take_apart(tidy(self.text), d)
        if parts.fault:
            raise Refused(parts.fault)
        if self.proposed_text is not None:
            if parts.proposed_text is not None:
                raise Refused("The message has a text of its own, and --text gives another. Keep one.")
            parts = parts._replace(proposed_text=self.proposed_text.replace("\r\n", "\n").removesuffix("\n"))
        parts = parts._replace(message=self._with_stance(parts.message))
        if fault := replies.secret_fault(parts, self.masks.apply_known) or replies.why_fault(parts.message):
            raise Refused(fault)
        masked = self.masks.apply_known(parts.message)
        self.was_masked = masked != parts.message
        return parts._replace(message=masked)

    def _with_stance(self, message: str) -> str:
        """The message, with the stance of the flags as its last line."""
        written = _stance_of(message)
        if self.propose is not None:
            line = f"Proposal: {one_line(self.propose)}"
        elif self.accept is not None:
            line = f"Accepts: Round {self.accept}"
        elif self.deadlock and not (written and written.kind == "deadlock"):
            if not message:
                raise InputError("--deadlock needs the unresolved points as its text.")
            message, _, last_paragraph = message.rpartition("\n\n")
            line = f"Deadlock: {one_line(last_paragraph)}"
        else:
            return message
        stance = read_stance(line)
        if stance is None:
            raise InputError(f"{line!r} says nothing. Give the words of the stance.")
        if written and (written.kind, written.round or written.text) == (stance.kind, stance.round or stance.text):
            return message
        if written and stance.kind == "accepts":  # the flag would turn a condition or a refusal into a yes
            raise Refused("The message ends with a stance of its own, and --accept gives another. Keep one.")
        return f"{message}\n\n{line}".strip()

    def _check_stance(self, d: Snapshot, parts: Parts) -> None:
        if order.owes_intro(d, self.name):
            if self._stance_flags():
                raise Refused("Your first message is a neutral Intro, which takes no stance. Post it without one.")
            return
        if self.accept is not None and not d.backing.get(self.accept):
            raise Refused(f"Round {self.accept} has no proposal to accept. To back an idea from it, use --propose.")
        stance = _stance_of(parts.message)
        proposes = stance is not None and stance.kind == "proposal"
        if parts.proposed_text is not None and not proposes:
            raise Refused("A text needs a title. End the message with a Proposal line, or give --propose.")
        # A stance that is quoted above the last line must not spare the proposal its checks.
        last_line = parts._replace(message=split_last_line(parts.message)[1])
        if proposes and (fault := replies.stance_fault(last_line, d)):
            raise Refused(fault if parts.proposed_text else f"{fault} To give a text, use --text FILE.")


def _stance_of(message: str) -> Stance | None:
    return read_stance(split_last_line(message)[1])
