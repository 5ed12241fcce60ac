"""Small inputs that every way of starting a discussion checks alike. Cheap to import."""

from pathlib import Path

from ..errors import InputError
from ..format.escape import one_line
from ..format.settings import MAX_ROUNDS

MAX_TOPIC = 4000


def checked_topic(topic: str | None) -> str | None:
    """The topic as it will stand in the file: on one line, with any secret masked."""
    if topic is None:
        return None
    from ..project.masks import Masks

    if not topic.strip():
        raise InputError("The topic is empty. Give the question to decide.")
    if len(topic) > MAX_TOPIC:
        raise InputError(f"A topic is limited to {MAX_TOPIC:,} characters. Put the rest in a --context file.")
    return Masks.of(Path.cwd()).apply(one_line(topic))


def check_rounds(rounds: int | None) -> None:
    if rounds is not None and not 0 < rounds <= MAX_ROUNDS:
        raise InputError(f"--rounds must be from 1 to {MAX_ROUNDS:,}.")
