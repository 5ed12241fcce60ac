"""A statement as its reviewers see it: without the seats' names, or a model's way of saying who it is. Pure."""

import re
from collections.abc import Mapping, Sequence

DEFAULT_SEATS = ("Skeptic", "Architect", "User-Advocate", "Pragmatist")

_TITLE = r"""
    (?: (?:the|an?|your|our) [ ] )?+ (?: (?:resident|designated) [ ] )?+ \**+  # your resident **
"""
_MAKER = r"""
    (?: ,? [ ] (?:made|built|trained) [ ] by [ ] \w++ )?+  # , made by Anthropic
"""
_MODEL = rf"""
    {_TITLE}
    (?: claude|codex|gemini|copilot|opencode|qwen|antigravity|chatgpt|gpt|llama|smollm )
    (?: [- ]? (?: code|opus|sonnet|haiku|pro|flash | \d\w*+ (?:\.\d++)?+ ) ){{0,3}} \b  # Claude Opus 4.1
    {_MAKER}
"""
# Only a whole clause introduces its speaker. "Not as fast as Copilot." and "This is Gemini at its best." are arguments.
_CLAUSE_BEGINS = r"(?: (?<! \w[ ] ) | (?<= \b(?:and|but)[ ] ) )"
_CLAUSE_ENDS = r"(?= [,.:] | [ ]I\b )"


def anonymous_statements(statements: Mapping[str, str], topic: str) -> dict[str, str]:
    """`statements` is by name, and has every seat."""
    return {name: anonymous(text, list(statements), topic) for name, text in statements.items()}


def anonymous(statement: str, seats: Sequence[str], topic: str) -> str:
    """A name that is in the topic stays, but for where the speaker introduces itself by it."""
    spellings = {name: _spelling(name) for name in seats}
    statement = _introductions(list(spellings.values())).sub("", statement)
    hidden = []
    for name, spelling in spellings.items():
        if not re.search(rf"\b{spelling}\b", topic, re.IGNORECASE):
            # A name such as Security is an ordinary word too, so only the default names go in any letter case.
            hidden.append(f"(?i:{spelling})" if name in DEFAULT_SEATS else spelling)
    if not hidden:
        return statement
    whole_name = rf"(?<![^\W_]) (?:{'|'.join(hidden)}) s? (?![^\W_])  # Skeptic or Skeptics, but not Skeptical"
    return re.sub(whole_name, "[a seat]", statement, flags=re.VERBOSE)


def _spelling(name: str) -> str:
    """A pattern that also matches `User Advocate` for User-Advocate, and `Sceptic` for Skeptic."""
    return re.escape(name).replace(r"\-", "[-_ ]?").replace("Skeptic", "S[kc]eptic")


def _introductions(spellings: Sequence[str]) -> re.Pattern[str]:
    seat = rf"{_TITLE} (?:{'|'.join(spellings)}) \b \**+ (?:[ ]seat\b)?+"
    speaker = rf"(?: {seat} | {_MODEL} ) (?! ['’]s | -\w )"  # not Copilot's, nor Copilot-like
    return re.compile(
        rf"""
        \b (?:
            (?: speaking[ ]as | in[ ]my[ ]role[ ]as | I[ ]am | I['’]m ) [ ] {speaker}    # I am the Skeptic
          | {_CLAUSE_BEGINS} (?: as | this[ ]is ) [ ] {speaker} {_CLAUSE_ENDS}           # As Claude, I
          | {_CLAUSE_BEGINS} {speaker} [ ] here {_MAKER} {_CLAUSE_ENDS}                  # Skeptic here.
        ) [,.:]?+ [ ]?+
        | ^ [-—–]++ [ ]? {speaker} [ ]*+ $                      # a signature: — Claude
        """,
        re.IGNORECASE | re.MULTILINE | re.VERBOSE,
    )
