"""Finds the secrets that can be told by their form: private keys, makers' tokens and passwords in URLs.

Code and manuals are full of likenesses, such as `sk-your-key-here`. Unlike those, a secret is random.
"""

import binascii
import re
from collections.abc import Iterator

from .logins import logins_in
from .randomness import is_random

Span = tuple[int, int]

# What a token starts with, and the pattern of the rest.
_TOKENS = {
    ("sk-ant-", "sk-proj-", "sk-or-", "sk-svcacct-", "sk-admin-"): r"[\w-]{20,}",  # Anthropic, OpenAI, OpenRouter
    ("sk-",): r"[A-Za-z0-9]{20}[\w-]*",  # OpenAI and its imitators, and not sk-learn-compatible-estimators
    ("AIza", "GOCSPX-"): r"[\w-]{28,}",  # Google
    ("ya29.", "hvs."): r"[\w-]{24}[\w.-]*[\w-]",  # Google OAuth, Vault
    ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"): r"[A-Za-z0-9]{20,}",  # GitHub
    ("github_pat_",): r"[A-Za-z0-9]{20}\w*",
    ("glpat-", "dckr_pat_", "pypi-AgE"): r"[\w-]{20,}",  # GitLab, Docker, PyPI
    ("AKIA", "ASIA"): r"[A-Z0-9]{16}\b",  # AWS
    ("xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xapp-"): r"[0-9][\w-]{10,}",  # Slack
    ("hooks.slack.com/services/",): r"T\w+/B\w+/\w{20,}",
    ("sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"): r"[A-Za-z0-9]{16,}",  # Stripe
    ("npm_", "hf_", "gsk_", "xai-", "dop_v1_", "shpat_", "AGE-SECRET-KEY-1"): r"[A-Za-z0-9]{30,}",
    ("SG.",): r"[\w-]{20,}\.[\w-]{20,}",  # SendGrid
    ("eyJ",): r"[\w-]{10,4000}+\.eyJ[\w-]{10,}+\.[\w-]{10,}",  # a signed JSON Web Token
}
_REST_OF_TOKEN = {start: rest for starts, rest in _TOKENS.items() for start in starts}
_TOKEN_START = re.compile("|".join(map(re.escape, _REST_OF_TOKEN)))

# https://0123456789abcdef0123456789abcdef@o1.ingest.sentry.io/2, where the key stands for the user.
_URL_KEY = re.compile(r"://(?P<secret>[A-Za-z0-9]{32,200}+)(?=@|:\w*@)")
# AWS's secret key has no form of its own, so it is known by its label.
_AWS_SECRET = re.compile(
    r"""
    (?:secret_access_key|SECRET_ACCESS_KEY|[Ss]ecretAccessKey) ["'\s:=]{1,20}
    (?P<secret>[A-Za-z0-9/+]{40}) (?![A-Za-z0-9/+])
    """,
    re.VERBOSE,
)

_KEY_HEADER = re.compile(r"BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}|Private-Lines: [0-9]+")
_LONGEST_KEY = 20_000
_BASE64 = r"[A-Za-z0-9+/]"
_FOOTER = r"(?:-{4,5}[ ]?END|Private-MAC)"
_BEFORE_FOOTER = rf"(?:(?!{_FOOTER}).)"
# A header on a line of its own, or before a \n in a string, and all up to the footer.
_WHOLE_KEY = re.compile(
    rf"""
    [ \t]*+ (?:\r?\n|(?:\\r)?\\n)
    (?P<secret>(?:(?!-{{4}}).){{0,{_LONGEST_KEY}}}+)
    -{{4,5}}\ ?END
    """,
    re.VERBOSE | re.DOTALL,
)
# A key that was cut short or is put together in code: long lines of base64, with anything short between them.
_LINES_OF_KEY = re.compile(
    rf"""
    {_BEFORE_FOOTER}{{0,160}}?                # quotes, or a line such as Proc-Type: 4,ENCRYPTED
    (?P<secret>
        {_BASE64}{{40,}}+=*
        (?: {_BEFORE_FOOTER}{{1,40}}? {_BASE64}{{40,}}+=* )*+
        (?: .{{0,100}}?(?={_FOOTER})          # the short last line, before the footer
          | \s+{_BASE64}+(?:=+|\s*\Z)         # or with no footer
        )?
    )
    """,
    re.VERBOSE | re.DOTALL,
)
_KEY_MATERIAL = re.compile(_BASE64 + "{16,}")
# "-----BEGIN " in base64, which is how a kubeconfig or a Kubernetes secret holds a key.
_ENCODED_START = "LS0tLS1CRUdJTi"
_ENCODED_BLOCK = re.compile(_ENCODED_START + r"[A-Za-z0-9+/]{42,}(?:\s+[A-Za-z0-9+/]{40,})*=*")


def spans(text: str) -> Iterator[Span]:
    """Where the secrets in `text` start and end, in no order. They may overlap."""
    yield from sure_spans(text)
    yield from (login.span for login in logins_in(text) if login.may_be_real)


def sure_spans(text: str) -> Iterator[Span]:
    """Only those that nobody would make up for an example."""
    yield from _tokens(text)
    yield from (login.span for login in logins_in(text) if login.is_generated)
    yield from (match.span("secret") for match in _keys_by_place(text) if _is_no_example(match["secret"]))
    if "PRIVATE KEY" in text or "Private-Lines" in text:
        yield from _private_keys(text)
    for block in _ENCODED_BLOCK.finditer(text):
        if b"PRIVATE" in binascii.a2b_base64(block[0][:56]):
            yield block.span()


def _tokens(text: str) -> Iterator[Span]:
    searched_to = 0
    for start in _TOKEN_START.finditer(text):
        if start.start() < searched_to or not _starts_word(text, start.start()):
            continue
        rest = re.compile(_REST_OF_TOKEN[start[0]], re.ASCII).match(text, start.end())
        if rest:
            searched_to = rest.end()
            if _is_no_example(rest[0]):
                yield start.start(), rest.end()


def _is_no_example(key: str) -> bool:
    """For what has a key's form, so that a little randomness is enough. AWS marks the keys in its manuals."""
    return is_random(key, surprises=4) and "EXAMPLE" not in key


def _starts_word(text: str, index: int) -> bool:
    """`task-` does not hold `sk-`. A word also starts after the two characters \\n in a string."""
    before = text[max(0, index - 2) : index]
    letter = before[-1:]
    return not (letter.isascii() and letter.isalnum()) or before.startswith("\\")


def _keys_by_place(text: str) -> Iterator[re.Match[str]]:
    yield from _URL_KEY.finditer(text)
    if "ccess" in text or "CCESS" in text:  # far quicker to rule out than the pattern
        yield from _AWS_SECRET.finditer(text)


def _private_keys(text: str) -> Iterator[Span]:
    """A header with no key after it, as in a manual or in code that reads or writes keys, is no secret."""
    searched_to = 0
    for header in _KEY_HEADER.finditer(text):
        if header.start() < searched_to:
            continue
        key = _WHOLE_KEY.match(text, header.end()) or _LINES_OF_KEY.match(text, header.end())
        if key and any(map(is_random, _KEY_MATERIAL.findall(key["secret"]))):
            searched_to = key.start("secret") + len(key["secret"].rstrip())
            yield key.start("secret"), searched_to


# Each of these, in the last word of a stream, may be followed by a secret.
_OPENERS = (*_REST_OF_TOKEN, _ENCODED_START, "://", "?password=", "&password=", ";password=", ";Password=")
# After each of these, a secret may be several words away.
_LABELS = ("BEGIN ", "Private-Lines: ", "secret_access_key", "SECRET_ACCESS_KEY", "secretAccessKey", "SecretAccessKey")
_BEGINNINGS = frozenset(sign[:length] for sign in (*_OPENERS, *_LABELS) for length in range(1, len(sign) + 1))
_LONGEST_BEGINNING = max(map(len, _BEGINNINGS))
_OPENER = re.compile("|".join(map(re.escape, _OPENERS)))
_OPEN_LABEL = re.compile(
    r"""
      BEGIN\ [A-Z0-9 ]{0,50}-{0,4}\Z                                 # the header is still arriving
    | (?:BEGIN\ [A-Z0-9 ]{0,30}PRIVATE\ KEY | Private-Lines:\ )
      (?!.*?(?:-{4}\ ?END|Private-MAC))                              # or the key is
    | (?:secret_access_key|SECRET_ACCESS_KEY|[Ss]ecretAccessKey).{0,61}\Z
    """,
    re.VERBOSE | re.DOTALL,
)


def unfinished_from(text: str) -> int:
    """Where, in a text that is still arriving, a secret may have begun and not ended. `len(text)` if nowhere."""
    starts = [len(text)]
    last_word = max(text.rfind(" "), text.rfind("\n")) + 1
    for sign in (_OPENER.search(text, last_word), _OPEN_LABEL.search(text, max(0, len(text) - _LONGEST_KEY))):
        if sign:
            starts.append(sign.start())
    for index in range(max(0, len(text) - _LONGEST_BEGINNING), len(text)):
        if text[index:] in _BEGINNINGS and _may_open(text, index):
            starts.append(index)
    return min(starts)


def _may_open(text: str, index: int) -> bool:
    """So that a word which merely ends as a token starts, as `users` does, is not held back."""
    return not text[index].islower() or _starts_word(text, index)
