"""The model and the effort that a session offers. The protocol calls them configuration options."""

from dataclasses import dataclass
from typing import Any

MODEL = "model"
EFFORT = "thought_level"
_MOST_LISTED = 8


@dataclass(frozen=True)
class Selector:
    """One setting of a session, with the values that it can take."""

    id: str
    current: str
    offered: tuple[str, ...]

    def suggestions(self, wanted: str) -> str:
        """Some of the values, for a message. Those that contain `wanted` come first."""
        values = sorted(self.offered, key=lambda value: wanted.lower() not in value.lower())
        listed = ", ".join(values[:_MOST_LISTED])
        if len(values) > _MOST_LISTED:
            return f"{listed} and {len(values) - _MOST_LISTED} more"
        return listed


def read_selectors(answer: dict[str, Any]) -> dict[str, Selector]:
    """The selectors in an answer to `session/new` or `session/set_config_option`, by their category."""
    selectors = {}
    for option in answer.get("configOptions") or ():
        match option:
            case {"id": str(name), "currentValue": str(current), "options": list(choices)}:
                selectors[option.get("category") or name] = Selector(name, current, _values(choices))
    return selectors


def _values(choices: list[Any]) -> tuple[str, ...]:
    values = []
    for choice in choices:
        match choice:
            case {"value": str(value)}:
                values.append(value)
            case {"options": list(group)}:
                values.extend(_values(group))
    return tuple(dict.fromkeys(values))
