"""Copies the skills to where agents' hosts look for them."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from .. import drivers
from ..drivers.facts import Kind
from ..errors import InputError
from ..storage import explained

_STAMP = "\n<!-- agent-discussion install-skills: {} -->\n"
_STAMP_AT_THE_END = re.compile(_STAMP.format(r"(\w+)") + r"*\Z")


def _source() -> Path:
    """In a wheel the skills are inside the package; in a checkout they are where they are written."""
    package = Path(__file__).parent.parent
    shipped = package / "skill_files"
    return shipped if shipped.is_dir() else package.parent / "protocol" / "skills"


def _fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def install(hosts: Sequence[str], *, user: bool) -> Iterator[str]:
    """Says what it does. Each copy ends with its own fingerprint, by which an older release is told from an edit."""
    makers = drivers.ranked(Kind.MAKER)
    unknown = [host for host in hosts if host.lower() not in makers]
    if unknown:
        raise InputError(f"There is no host called {unknown[0]!r}. The hosts are: {', '.join(makers)}.")
    chosen = [host.lower() for host in hosts] or [name for name in makers if drivers.load(name).is_installed()]
    if not chosen:
        raise InputError(f"No host is on the PATH. Name yours with --host: {', '.join(makers)}.")
    for folder in dict.fromkeys(drivers.load(host).skills_folder(user=user) for host in chosen):
        for skill in sorted(path for path in _source().rglob("*") if path.is_file()):
            yield _copy(skill.read_text("utf-8"), folder / skill.relative_to(_source()))


def _copy(text: str, target: Path) -> str:
    with explained(target):
        if target.exists() or target.is_symlink():
            present = target.read_text("utf-8-sig", "replace")
            stamp = _STAMP_AT_THE_END.search(present)
            body = present[: stamp.start()] if stamp else present
            if body == text:
                return f"Up to date: {target}"
            if not stamp or stamp[1] != _fingerprint(body):
                return f"Left alone, because it was changed: {target} (delete it to get this version)"
        target.parent.mkdir(parents=True, exist_ok=True)
        last_line = _STAMP.format(_fingerprint(text)) if target.suffix == ".md" else ""
        target.write_text(text + last_line, "utf-8", newline="\n")
    return f"Wrote {target}"
