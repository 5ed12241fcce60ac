"""Text stays text: nothing that is written through here can be read as syntax, and all of it reads back.

Each step also escapes whatever already looks escaped, which is what makes it reversible.
"""

import re
from collections.abc import Container

from . import fences, syntax
from .names import fold

# Control characters, lone surrogates and direction overrides: `cat` would hand them to the terminal.
UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff]")
LINE_END = re.compile(r"\r(?<!\r\r)\r*+\n")  # converting twice doubles the carriage returns
_REFERENCE = re.compile(r"&#([1-9][0-9]{0,4}|0);")  # &#27;
_BEFORE_COLON = re.compile(
    rf"""( (?: {syntax.TURN_OPEN} | \(Intro\) ) \\*+ )    # `[TURN` or `(Intro)`, and any backslashes
    (?= [:：] )""",
    syntax.FLAGS,
)
_RISKY_LINE = re.compile(
    rf"""^ (?P<slashes> \\*+ ) {syntax.INDENT} (?:
        {syntax.BEFORE_MARKER} {syntax.END_OPEN}                                 # [AGREED
      | <!--
      | (?P<fence> ``` | ~~~ )
      | {syntax.HEADING_OPEN}                                                    # **codex (Round 2)
      | (?P<stance> [-+*•#_` \t]{{0,16}}+ (?: proposal | accept | deadlock ) )   # Proposal
    )""",
    syntax.FLAGS,
)
_TAG_LINE = re.compile(rf"^ \\*+ {syntax.INDENT} {syntax.TEXT_TAG}", syntax.FLAGS)


def tidy(text: str) -> str:
    """The only changes that a message undergoes: line ends become line feeds, and space at both ends goes."""
    return LINE_END.sub("\n", text).strip()


def one_line(text: str) -> str:
    return " ".join(text.split())


def visible(text: str) -> str:
    """`text` made harmless to a terminal."""
    return UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def _is_ours(reference: re.Match[str]) -> bool:
    char = chr(int(reference[1]))
    return char in "&>[]" or bool(UNSAFE.match(char))


def _escape_reference(reference: re.Match[str]) -> str:
    return "&#38;" + reference[0][1:] if _is_ours(reference) else reference[0]


def _unescape_reference(reference: re.Match[str]) -> str:
    return chr(int(reference[1])) if _is_ours(reference) else reference[0]


def escape_inline(text: str, *, brackets: bool = False) -> str:
    """For text in the middle of a line: a topic, a summary, a setting's value."""
    text = _REFERENCE.sub(_escape_reference, text)
    text = UNSAFE.sub(lambda match: f"&#{ord(match[0])};", text)
    if brackets:
        text = text.replace("[", "&#91;").replace("]", "&#93;")
    return _BEFORE_COLON.sub(r"\1\\", text)


def unescape_inline(text: str) -> str:
    if "\\" in text:
        text = _BEFORE_COLON.sub(lambda match: match[1].removesuffix("\\"), text)
    return _REFERENCE.sub(_unescape_reference, text)


def escape(
    text: str, known: Container[str], *, allow_fences: bool = True, allow_stance: bool = True, tags: bool = False
) -> str:
    """Whole lines of text. `known` are the names that can head a remark, and `tags` is for a Round of format 2."""
    text = escape_inline(text)
    safe_fences_end = fences.first_unclosed(text) if allow_fences else 0

    def needs_backslash(line: re.Match[str]) -> bool:
        if line["slashes"]:
            return True
        if line["fence"]:
            return line.start() >= safe_fences_end
        if line["name"]:
            would_count = fold(line["name"]) in known or syntax.read_label(line["label"])[0] != "remark"
            return would_count and bool(line["bold"] or line["hash"])
        return not (line["stance"] and allow_stance)

    text = _RISKY_LINE.sub(lambda line: "\\" + line[0] if needs_backslash(line) else line[0], text)
    if tags:
        text = _TAG_LINE.sub(r"\\\g<0>", text)
    return text


def unescape(text: str, *, tags: bool = False) -> str:
    if "\\" in text:
        if tags:
            text = _TAG_LINE.sub(_without_backslash, text)
        text = _RISKY_LINE.sub(_without_backslash, text)
    return unescape_inline(text)


def _without_backslash(line: re.Match[str]) -> str:
    return line[0].removeprefix("\\")
