"""The text that the user takes away: the agreed one, or that of a Round which the user names."""

from ..errors import DiscussionError, InputError
from ..format.model import Discussion


class NothingAgreed(DiscussionError):
    """The text or the patch was asked for, and the participants did not agree on one."""

    exit_code = 1


def chosen_text(d: Discussion, number: int | None = None) -> str:
    if number is not None:
        return _text_of_round(d, number)
    require_agreement(d)
    if d.agreed_text is None:
        raise NothingAgreed("The agreed proposal has no text. To see it, use `export --format brief`.")
    return d.agreed_text


def require_agreement(d: Discussion) -> None:
    way_on = "To see each position, use `export --format brief`."
    if _texts(d):
        way_on += " To take a Round's text as your own choice, add --round N."
    if d.state != "agreed":
        raise NothingAgreed(f"Nothing is agreed. {way_on}")
    if d.unconfirmed:
        names = ", ".join(d.unconfirmed)
        raise NothingAgreed(f"The agreement was declared by hand, and is not confirmed by {names}. {way_on}")


def _text_of_round(d: Discussion, number: int) -> str:
    texts = _texts(d)
    if number not in texts:
        others = f"These have one: {', '.join(map(str, sorted(texts)))}." if texts else "No Round has one."
        raise InputError(f"Round {number} has no text. {others}")
    return texts[number]


def _texts(d: Discussion) -> dict[int, str]:
    """What each Round proposes or accepts."""
    texts = {number: backed.text for number, backed in d.backing.items() if backed and backed.text is not None}
    for message in d.messages:
        if message.round and message.proposed_text is not None:
            texts[message.round] = message.proposed_text
    return texts
