"""What is kept from seats, and out of the file and the terminal."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

# As in .gitignore: a pattern with no slash matches at any depth, and one with a slash starts at the top.
SECRETS = (
    *(
        ".env*",
        "*.env",
        ".dev.vars",
        "*.tfvars",
        "*.tfstate*",
        "secrets.json",
        "secrets.toml",
        "secrets.y*ml",
        ".secrets",
    ),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.keystore", "*.kdbx", "*.ppk"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", ".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker"),
    *(
        "credentials",
        "*credentials*.json",
        "credentials.toml",
        "credentials.y*ml",
        "service-account*.json",
        "auth.json",
    ),
    *(".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd", ".git-credentials", ".vault-token"),
    # Git's folder holds remote URLs with tokens, and the agents' own folders hold logins.
    *(".git", ".claude", ".claude.json", ".codex", ".gemini", ".copilot", ".qwen", ".mcp.json", ".agent-discussion"),
)


@dataclass(frozen=True)
class Gate:
    """Decides which files of a project seats may read."""

    root: Path
    patterns: tuple[str, ...] = SECRETS

    def allows(self, path: Path) -> bool:
        return not is_hidden(path, self.root, self.patterns)

    def excluding(self, patterns: Iterable[str]) -> "Gate":
        """A narrower gate. The patterns are as in a .gitignore at `root`."""
        return Gate(self.root, (*self.patterns, *patterns))

    def to_json(self) -> str:
        """For a tool server in another process."""
        return json.dumps([str(self.root), self.patterns])

    @classmethod
    def from_json(cls, text: str) -> "Gate":
        root, patterns = json.loads(text)
        return cls(Path(root), tuple(patterns))


def is_hidden(path: Path, root: Path, patterns: Iterable[str]) -> bool:
    """Whether `path` leaves `root` or matches a pattern, by its own name or through a link."""
    target, top = (root / path).resolve(), root.resolve()
    if not target.is_relative_to(top):
        return True
    spellings = {target.relative_to(top)}
    if (spelled := Path(os.path.abspath(root / path))).is_relative_to(root):
        spellings.add(spelled.relative_to(root))
    return any(matches(spelling, pattern) for pattern in patterns for spelling in spellings)


def matches(relative: Path, pattern: str) -> bool:
    """Whether a pattern names this path or a folder above it. Case is ignored, as some file systems ignore it."""
    parts = [part.lower() for part in relative.parts]
    pattern = pattern.lower().rstrip("/")
    if "/" not in pattern:
        return any(fnmatchcase(part, pattern) for part in parts)
    pattern = pattern.removeprefix("./").lstrip("/")
    prefixes = ["/".join(parts[: count + 1]) for count in range(len(parts))]
    return any(fnmatchcase(prefix, form) for prefix in prefixes for form in (pattern, pattern.replace("**/", "")))
