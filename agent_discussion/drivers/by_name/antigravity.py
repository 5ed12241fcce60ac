"""Google's Antigravity. This follows published descriptions, and has not been run against the real program."""

from pathlib import Path

from ..acp import Acp
from ..acp.maker import UNCHECKED, Launch, Maker
from ..facts import Facts, Kind


class Antigravity(Acp):
    facts = Facts("antigravity", Kind.MAKER, program="agy", install="See https://antigravity.google/docs/cli/install")
    maker = Maker(
        lambda *_: Launch(["agy", "acp"]),
        login="Run `agy` and sign in.",
        reads=False,
        model_by_protocol=True,
        caveat=f"It runs in an empty folder, and sees only the --context files. {UNCHECKED}",
    )

    @classmethod
    def skills_folder(cls, *, user: bool) -> Path:
        if user:
            return Path.home() / ".gemini" / "config" / "skills"
        return super().skills_folder(user=False)


DRIVER = Antigravity
