"""What a Round backs, and when two proposals are the same."""

from collections.abc import Mapping, Sequence

from ..format.model import Message, Proposal, Standing
from ..format.stance import wording

ProposalKey = tuple[str, str | None]
"""A proposal's line and its text. Two proposals are the same only if both are."""


def key_of(proposal: Proposal) -> ProposalKey:
    return wording(proposal.title), proposal.text


def option_named(words: str, options: Sequence[str]) -> str | None:
    """The option that these words spell, in the user's own spelling."""
    spelled = wording(words.strip("`\"'“”")).casefold()
    return next((option for option in options if wording(option).casefold() == spelled), None)


def put_forward(
    message: Message,
    proposals: Mapping[ProposalKey, Proposal],
    backing: Mapping[int, Proposal | None],
    options: Sequence[str],
) -> Proposal | None:
    """The proposal that a Round makes or accepts. An earlier one with the same line and text is that same proposal."""
    stance = message.stance
    if stance is None or stance.kind == "deadlock":
        return None
    if stance.kind == "accepts":
        if stance.round is None or message.proposed_text is not None:  # a condition, or a text of its own
            return None
        accepted = backing.get(stance.round)
        is_no_option_now = accepted and options and accepted.round and accepted.title not in options
        return None if is_no_option_now else accepted
    title = option_named(stance.text, options) if options else stance.text
    if title is None:
        return None
    earlier = proposals.get((wording(title), message.proposed_text))
    return earlier or Proposal(
        round=message.round or 0,
        speaker=message.speaker,
        title=title,
        text=message.proposed_text,
        revises=message.revises,
    )


def is_opening(message: Message) -> bool:
    """Whether a Round was written before its author had read any other."""
    return message.saw == 0


def binds_its_author(message: Message, options: Sequence[str]) -> bool:
    """Nobody is bound before reading the others, except by a vote between the user's options."""
    return bool(options) or not is_opening(message)


def deadlock_points(message: Message) -> str | None:
    """The words of a Deadlock stance. An opening cannot declare one."""
    if message.stance and message.stance.kind == "deadlock" and not is_opening(message):
        return message.stance.text
    return None


def standing(positions: Mapping[str, Proposal | None]) -> tuple[Standing, ...]:
    """Each proposal that someone backs, the oldest first."""
    backers: dict[int, list[str]] = {}
    backed: dict[int, Proposal] = {}
    for name, proposal in positions.items():
        if proposal:
            # A proposal is one object however often it is backed, and hashing it would read its whole text.
            backed[id(proposal)] = proposal
            backers.setdefault(id(proposal), []).append(name)
    oldest_first = sorted(backed.values(), key=lambda proposal: proposal.round)
    return tuple(Standing(proposal=proposal, backers=tuple(backers[id(proposal)])) for proposal in oldest_first)
