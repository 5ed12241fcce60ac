"""The one place that decides which files seats may read, for tools, `--context`, `--document` and `--diff`."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path

from pydantic import TypeAdapter

from ..format.header import read_header
from . import listing, sidecar_folder
from .decoding import with_line_feeds
from .masks import HashedValue, Masks
from .patterns import Matcher, Pattern, as_in_gitignore
from .repository import project_root
from .secret_variables import secret_values

# The names of files and folders that are kept back, at any depth.
_VARIABLES = (".env*", "*.env", ".dev.vars", "*.tfvars{,.json}", "*.tfstate*", ".secrets")
_KEYS = ("*.{pem,key,p12,pfx,jks,keystore,kdbx,ppk}", "id_{rsa,dsa,ecdsa,ed25519}*", ".ssh", ".gnupg")
_CLOUD_LOGINS = (".aws", ".azure", ".kube", ".docker", "service-account*.json", "auth.json")
_CREDENTIALS = (
    "{secrets,credentials}{,.*}.{json,toml,yml,yaml}",
    "*credentials*.json",
    ".git-credentials",
    ".vault-token",
)
_TOOL_LOGINS = (".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd", ".claude.json", ".mcp.json")
SECRETS = (*_VARIABLES, *_KEYS, *_CLOUD_LOGINS, *_CREDENTIALS, *_TOOL_LOGINS, ".git", sidecar_folder.FOLDER)
AGENT_FOLDERS = (".claude", ".codex", ".gemini", ".copilot", ".qwen", ".discussions")
"""These hold logins or records, and also plans. So they are kept back, but for a Markdown file that the user names."""
# A file called credentials, or data in such a folder. The code in src/credentials/ is no secret.
_IN_CREDENTIALS = re.compile(r"(?:^|/)credentials(?:/.+\.(?:json|toml|ya?ml|ini|xml|csv|txt)|(?:/.+)?/[^./]+)?\Z", re.I)
_ENDING_OF_COPY = re.compile(r"(?:\.(?:bak|backup|old|orig|save)[\d._-]*|~)\Z", re.IGNORECASE)

_BEGINNING_BYTES = 8 << 10
_FENCE = re.compile(r"^ *(?:```|~~~)", re.MULTILINE)
_STATUS_OR_TURN = re.compile(r"^(?:<!-- ?status:|\[TURN:)", re.MULTILINE)


@dataclass(frozen=True)
class Gate:
    """Lets seats read what is below `root`, but for secrets by name, records, the `excluded`, and what git ignores.

    `included` lets through what git ignores, and nothing else.
    """

    root: Path
    excluded: tuple[Pattern, ...] = ()
    included: tuple[Pattern, ...] = ()
    base: str | None = None
    """The commit that the diff is taken from. Seats may read files as they were then."""
    may_run: bool = False
    """Whether seats may run commands, on a copy of what this gate lets through."""
    inherited_secrets: tuple[HashedValue, ...] = field(default=(), compare=False)
    """The secret values of the process that sent this gate, whose variables this process may lack."""

    def allows(self, path: Path) -> bool:
        """Whether a seat may read `path`, which is absolute or relative to `root`. It may ask git."""
        target = Path(os.path.realpath(self.root / path))
        if not target.is_relative_to(self._real_root):
            return False
        return not (self.hides(path) or self.ignores(target) or self.is_record(target))

    def is_record(self, path: Path, data: bytes | None = None) -> bool:
        """Whether it is a discussion's file, whose verdict would sway seats. `data` stands in for what is on disk."""
        if path.suffix.lower() != ".md":
            return False
        if data is None:
            data = _beginning(self.root / path)
        text = with_line_feeds(data[:_BEGINNING_BYTES].decode("utf-8-sig", errors="replace"))
        above_examples = _FENCE.split(text, maxsplit=1)[0]
        return bool(_STATUS_OR_TURN.search(above_examples)) and read_header(above_examples, 1).has_title

    def hides(self, path: Path, *, named_by_user: bool = False) -> bool:
        """Whether `path` is a secret or is excluded, by its own name or by what it links to, wherever it is."""
        for spelling in {Path(os.path.abspath(self.root / path)), Path(os.path.realpath(self.root / path))}:
            is_plan = named_by_user and spelling.suffix.lower() == ".md"
            matcher = self._hidden_even_if_named if is_plan else self._hidden
            if self._hides_file(spelling.as_posix(), matcher):
                return True
        return False

    def hides_name(self, path: Path) -> bool:
        """As `hides`, for an absolute path, without asking the disk where it leads."""
        return self._hides_file(path.as_posix(), self._hidden)

    def ignores(self, path: Path) -> bool:
        """Whether git ignores `path`, which has no link in it, and `included` does not let it through."""
        return not self.includes(path) and listing.is_ignored(path, self.top)

    def includes(self, path: Path) -> bool:
        return self._included.match(path.as_posix())

    def candidates(self, folder: Path, enters: listing.Enters) -> Iterator[str]:
        """The names below `folder` that git does not ignore, or that are included. See `allowed_among`."""
        prefix = folder.as_posix().rstrip("/") + "/"

        def enters_unless_hidden(name: str) -> bool:
            return enters(name) and not self._hidden.match(prefix + name)

        listed = set()
        for name in listing.unignored_files(folder, self.top, enters_unless_hidden):
            listed.add(name)
            yield name
        if self.included:
            for name in listing.every_file(folder, enters_unless_hidden):
                if name not in listed and self._included.match(prefix + name):
                    yield name

    def allowed_among(self, folder: Path, candidates: Iterable[str]) -> Iterator[str]:
        """Those of `folder`'s candidates that are files which a seat may read. It is `allows`, only much faster."""
        prefix = folder.as_posix().rstrip("/") + "/"
        has_link_above: dict[str, bool] = {}
        for name in candidates:
            path = prefix + name
            if self._hides_file(path, self._hidden) or not os.path.isfile(path):
                continue
            if name.lower().endswith(".md") and self.is_record(Path(path)):
                continue
            parent = path.rpartition("/")[0] or "/"
            if parent not in has_link_above:
                has_link_above[parent] = Path(os.path.realpath(parent)) != Path(parent)
            goes_through_link = has_link_above[parent] or os.path.islink(path)
            if not goes_through_link or self.allows(Path(path)):
                yield name

    def masks(self) -> Masks:
        """The secret values as they are now, so that a key which was added to .env a moment ago is among them."""
        return Masks(secret_values(self.root), self.inherited_secrets)

    def excluding(self, patterns: Iterable[str]) -> "Gate":
        """A narrower gate. The patterns are as in a .gitignore at `root`."""
        more = (pattern for text in patterns for pattern in as_in_gitignore(text, self.root))
        return replace(self, excluded=(*self.excluded, *more))

    def to_json(self) -> str:
        """For a tool server in another process. It holds no secret value."""
        sent = replace(self, inherited_secrets=tuple(self.masks().hashed()))
        return json.dumps(asdict(sent), default=str)

    @classmethod
    def from_json(cls, text: str) -> "Gate":
        return TypeAdapter(cls).validate_python(json.loads(text))  # its own reader refuses a name that is not UTF-8

    @cached_property
    def top(self) -> Path:
        """The top of the git work tree, or else `root`."""
        return project_root(self.root)

    @cached_property
    def _real_root(self) -> Path:
        return self.root.resolve()

    @cached_property
    def _hidden(self) -> Matcher:
        return self._matcher_of((*SECRETS, *AGENT_FOLDERS))

    @cached_property
    def _hidden_even_if_named(self) -> Matcher:
        return self._matcher_of(SECRETS)

    @cached_property
    def _included(self) -> Matcher:
        return Matcher(self.included, self.top)

    def _hides_file(self, path: str, matcher: Matcher) -> bool:
        """A copy is as secret as its original, which for env.bak is .env."""
        folder, _, name = path.rpartition("/")
        original = _ENDING_OF_COPY.sub("", name)
        is_copy = original not in (name, "")
        if is_copy and any(self._hides_file(f"{folder}/{each}", matcher) for each in (original, f".{original}")):
            return True
        if "credentials" in path.lower() and _IN_CREDENTIALS.search(path.removeprefix(self.top.as_posix())):
            return not os.path.isdir(path) or matcher.match(path)
        return matcher.match(path)

    def _matcher_of(self, names: Iterable[str]) -> Matcher:
        return Matcher([*(Pattern(None, name) for name in names), *self.excluded], self.top)


def _beginning(path: Path) -> bytes:
    if not os.path.isfile(path):  # opening a pipe would wait for ever
        return b""
    try:
        with path.open("rb") as file:
            return file.read(_BEGINNING_BYTES)
    except OSError:
        return b""
