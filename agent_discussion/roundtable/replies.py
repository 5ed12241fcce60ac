"""What code takes from a roundtable's messages: positions, rankings, quotations and sections. Pure."""

import re
from collections.abc import Iterable, Mapping
from string import ascii_uppercase
from typing import Literal

Position = Literal["support", "oppose", "support-with-conditions"]

ROLES = {
    "Skeptic": "Say why it will go wrong, what is being taken for granted, and what need not be built.",
    "Architect": "Say what it does to the design over years.",
    "User-Advocate": "Say what changes for those who use it.",
    "Pragmatist": "Say what is the least work that would do, and what its upkeep would be.",
}
VERDICT, CONSENSUS, DISSENT, VOTES, CHANGE = HEADINGS = (
    "Verdict",
    "Consensus",
    "Dissent worth weighing",
    "Vote table",
    "What would change the verdict",
)

_POSITIONS: dict[str, Position] = {
    "support": "support",
    "oppose": "oppose",
    "support with conditions": "support-with-conditions",
}
_MAKERS = r"claude|codex|gemini|copilot|opencode|qwen|antigravity|chatgpt|gpt|llama|smollm"
_MODEL = rf"(?:{_MAKERS})(?:[- ]?(?:code|opus|sonnet|haiku|pro|flash|\d\w*+(?:\.\d++)?+)){{0,3}}"
_QUOTATION = re.compile(r'["“„]([^"“”]++)["”“]')
_HEDGE = re.compile(r"\b(?:support|oppos|condition|if\b|unless|provided|only|but\b|once\b|long as)")
_SECTION = re.compile(
    rf"^[#*_ ]{{2,9}}+(?:\d[.)] )?+({'|'.join(HEADINGS)})[*_ ]*+(?::[*_ ]*+|$)", re.IGNORECASE | re.MULTILINE
)


def labelled(word: str, text: str) -> list[str]:
    """What follows each `word:` that begins a line, through a model's decoration, or the line below such a heading."""
    label = rf"^[-+*#_`\d.) ]{{0,9}}+{word}[*_` ]{{0,4}}+(?:[:：][*_ ]{{0,4}}+|$)"
    found = re.findall(rf"{label}\n{{0,2}}+(.*+)", text, re.IGNORECASE | re.MULTILINE)
    return [rest.strip().removesuffix("**").strip() for rest in found]


def position(statement: str) -> Position | None:
    """None unless there is exactly one: a position is never guessed."""
    said = {_position(line) for line in labelled("position", statement)}
    return said.pop() if len(said) == 1 else None


def _position(line: str) -> Position | None:
    head, *comment = re.split(r"[—–(:;.]| - ", line.lower(), maxsplit=1)
    words = re.sub(r"\b(support|oppose)(?:s|d|ed)\b", r"\1", " ".join(re.findall(r"[^\W_]++", head)))
    found = _POSITIONS.get(words)
    hedged = found != "support-with-conditions" and _HEDGE.search("".join(comment))
    return None if hedged else found


def ranking(review: str, lettering: list[str], reviewer: str) -> list[str] | None:
    """The other seats, best first. None unless each is ranked exactly once."""
    line = (labelled("ranking", review) or [""])[-1]
    letters = re.findall(r"[^\W_]++|=", re.sub(r"(?i)\b(?:positions?|then|and)\b|\([^()]*+\)", " ", line).upper())
    if line.startswith("1"):
        letters = re.findall(r"\b\d[.)] \**+(?:Position )?+([A-E])\b", review[review.rindex(line) :])
    seats = dict(zip(ascii_uppercase, lettering, strict=False))
    ranked = [seats.get(letter, "") for letter in letters if seats.get(letter) != reviewer]
    return ranked if sorted(ranked) == sorted(name for name in lettering if name != reviewer) else None


def anonymous(statement: str, seats: Iterable[str], motion: str) -> str:
    """Without the seats' names, or a model's way of saying who it is. A name that is in the motion stays."""
    spelled = {name: re.escape(name).replace(r"\-", "[-_ ]?").replace("Skeptic", "S[kc]eptic") for name in seats}
    title = r"(?:(?:the|an?|your|our) )?+(?:(?:resident|designated) )?+\**+"
    role = rf"{title}(?:{'|'.join(spelled.values())})\b(?!['’]s)\**+(?: seat\b)?+"
    model = rf"{title}{_MODEL}\b(?:,? (?:made|built|trained) by \w++)?+"
    forms = [
        rf"(?:speaking as|in my role as|I am|I['’]m|this is) (?:{role}|{model})",
        rf"(?<!such )as (?:{role}|{model})(?=[,.:]| I\b)",  # but not "as Postgres does"
        rf"(?:{role}|{model}) here(?:, (?:made|built|trained) by \w++)?+(?=[,.:])",
    ]
    own_words = rf"\b(?:{'|'.join(forms)})[,.:]?+ ?+|^[-—–]++ ?(?:{role}|{model}) *+$"
    statement = re.sub(own_words, "", statement, flags=re.IGNORECASE | re.MULTILINE)
    # A name such as Security is an ordinary word too, so only the default roles are removed in any letter case.
    names = [
        f"(?i:{form})" if name in ROLES else form
        for name, form in spelled.items()
        if not re.search(rf"(?i)\b{form}\b", motion)
    ]
    return re.sub(rf"(?<![^\W_])(?:{'|'.join(names)})s?(?![^\W_])", "[a seat]", statement) if names else statement


def quoted_seat(review: str, statements: Mapping[str, str]) -> str | None:
    """Whose statement the review really quotes, in three words or more."""
    plain = {name: _words(text) for name, text in statements.items()}
    for quotation in _QUOTATION.findall(review):
        parts = [words for part in re.split(r"\.\.\.|…", quotation) if (words := _words(part)).strip()]
        if len("".join(parts).split()) >= 3:
            for name, words in plain.items():
                if all(part in words for part in parts):
                    return name
    return None


def _words(text: str) -> str:
    # Scripts that use no spaces are compared by the character.
    return f" {' '.join(re.findall(_WORD, text.casefold()))} "


_WORD = r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]++"


def sections(synthesis: str) -> dict[str, str]:
    """The text under each of the five headings that is there."""
    pieces = _SECTION.split(synthesis)
    proper = {heading.lower(): heading for heading in HEADINGS}
    found: dict[str, str] = {}
    for heading, text in zip(pieces[1::2], pieces[2::2], strict=True):
        name = proper[heading.lower()]
        found[name] = f"{found.get(name, '')}\n\n{text.strip()}".strip()
    return found


def is_no_verdict(verdict: str) -> bool:
    opening = re.split(r"[.!]\s", verdict, maxsplit=1)[0]
    none = r"^\W*+none\W*+$|\bno (?:\w++ )?verdict|\b(?:cannot|can't|unable to) (?:reach|give|find) a (?:\w++ )?verdict"
    return re.search(none, opening, re.IGNORECASE) is not None
