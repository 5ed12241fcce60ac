"""The `local` driver: a small model on this machine, with no account.

A model of this size copies a transcript that it is shown, and agrees with whoever asks. So it is asked one narrow thing
at a time (`questions`, `voice`). It restates the topic as two options, scores each standing proposal alone against the
latest arguments or else the Notes, and writes one sentence for each move. Code writes the stance from those scores
(`debater`, or `panelist` at a roundtable), so it picks between proposals and never blends them. The prompts were tuned
on the demo's topic.

`weights` and `convert` prepare a model once. `engine` starts one `worker` for it, which the seats share, and which
serves llama.cpp on a loopback port that needs a random key. Each kind of question keeps its own cached prefix.
"""

import os
import re
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Self

from ....errors import InputError
from ...base import Driver, Probe, Reply, Request, Setup, Show
from ...event_loop import notice_once
from ...facts import Argument, Facts
from . import panelist
from .debater import Debater
from .engine import Engine
from .voice import Voice

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
_EXTRA = ("xllamacpp", "gguf", "numpy", "huggingface-hub")
_INSTALL = "In a clone of agent-discussion, run: pip install '.[local]'"
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


class Local(Driver):
    """A small model that chooses its stance first, and then writes a sentence at a time."""

    facts = Facts("local", argument=Argument.WEIGHTS, install=_INSTALL, rank=1)
    states_stance_deliberately = True
    handles_texts = False

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._model = _locate(setup)
        self._engine: Engine | None = None

    @classmethod
    def is_installed(cls) -> bool:
        return find_spec("xllamacpp") is not None

    @classmethod
    def probe(cls, project: Path = Path()) -> Probe:
        try:
            version, *_ = [metadata.version(package) for package in _EXTRA]
        except metadata.PackageNotFoundError:
            return Probe(found=False, fix=_INSTALL)
        return Probe(found=True, version=version, logged_in=True, model=DEFAULT_MODEL, billing="nothing")

    async def __aenter__(self) -> Self:
        if not self.probe().found:
            raise InputError(f"The local driver needs the extra `local`. {_INSTALL}")
        return self

    async def stop(self) -> None:
        engine, self._engine = self._engine, None
        if engine:
            await engine.leave(self.setup)

    async def reply(self, request: Request, show: Show) -> Reply:
        engine = self._engine = self._engine or Engine.join(self._model, self.setup)
        notice_once(self.setup, "A small local model is for trying things out. It gets facts wrong: do not rely on it.")
        voice = Voice(engine, self.setup, request, show)
        if request.at_roundtable:
            return await panelist.answer(voice, request)
        assert request.discussion
        debater = Debater(voice, request, request.discussion)
        return await (debater.intro() if request.kind == "intro" else debater.round())


def _locate(setup: Setup) -> str:
    """A hub name, or the absolute path of a GGUF."""
    model = setup.argument or DEFAULT_MODEL
    if not model.lower().endswith(".gguf"):
        if not _HUB_NAME.fullmatch(model):
            raise InputError(f"{model} is no model. Write local:PATH.gguf, or local:OWNER/NAME for Hugging Face.")
        return model
    path = setup.cwd / os.path.expanduser(model)
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise InputError(f"{path} could not be read: {error.strerror}. Check the path after local:.") from None
    if magic != b"GGUF":
        raise InputError(f"{path} is not a GGUF file. Download the model again.")
    return str(path.absolute())


DRIVER = Local
