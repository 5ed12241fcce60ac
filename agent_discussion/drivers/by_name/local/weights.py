"""Where a model's GGUF is, and fetching it the first time. Blocking: the worker runs this."""

import os
import re
import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import httpx2
import platformdirs

from ....errors import InputError, SeatError
from ....storage.lock import exclusive
from ... import network
from ...base import Show

_PREFERRED = ("q4_k_m", "q8_0", "q4_0")
_NOT_WHOLE = re.compile(
    r"""
    mmproj                  # a vision projector: mmproj-f16.gguf
    | -\d{5}-of-\d{5}       # one part of a split model: q8_0-00001-of-00003.gguf
    """,
    re.IGNORECASE | re.VERBOSE,
)
_SHARD = re.compile(
    r"""
    model (-\d+-of-\d+)? \.safetensors    # model.safetensors, or model-00001-of-00002.safetensors
    """,
    re.VERBOSE,
)


def cache_folder() -> Path:
    return platformdirs.user_cache_path("agent-discussion", appauthor=False, opinion=False) / "models"


def prepare(repo: str, notice: Show, progress: Show) -> Path:
    """The GGUF of a hub model. It gets its name only when it is whole, so one that exists needs no lock or network."""
    target = cache_folder() / f"{repo.replace('/', '--')}.gguf"
    if target.exists():
        return target
    work = target.with_suffix(".work")
    target.parent.mkdir(parents=True, exist_ok=True)
    with exclusive(target.with_suffix(".lock"), waiting=lambda: progress(f"Another process is preparing {repo}")):
        if not target.exists():
            work.mkdir(exist_ok=True)
            # The hub's client never resumes what a killed run left. Finished files are used again.
            for leftover in work.rglob("*.incomplete"):
                leftover.unlink()
            made = _make(_Hub(repo, work, notice, progress), work / "converted")
            with made.open("rb+") as file:
                os.fsync(file.fileno())
            made.replace(target)
        shutil.rmtree(work, ignore_errors=True)
    return target


def _make(hub: "_Hub", made: Path) -> Path:
    from .convert import DESCRIPTIONS, Llama

    names = hub.list()
    whole = [name for name in names if name.endswith(".gguf") and not _NOT_WHOLE.search(name)]
    if whole:
        best = next((name for kind in _PREFERRED for name in whole if kind in name.lower()), whole[0])
        [fetched] = hub.fetch([best], announce=True)
        # What the user's own Hugging Face cache holds is not ours to move.
        return fetched if fetched.is_relative_to(hub.work) else Path(shutil.copyfile(fetched, made))
    shards = [name for name in names if _SHARD.fullmatch(name)]
    if not shards or not set(DESCRIPTIONS) <= set(names):
        raise InputError(
            f"{hub.repo} holds neither a GGUF in one file nor safetensors with a tokenizer.json. "
            "Name a chat model that does, or a file: local:PATH.gguf."
        )
    model = Llama(hub.repo, dict(zip(DESCRIPTIONS, hub.fetch(DESCRIPTIONS), strict=True)))
    files = hub.fetch(shards, announce=True)
    hub.notice(f"Converting {hub.repo}, once. It is kept in {cache_folder()}.")
    model.convert(files, made, lambda done: hub.progress(f"Converting {hub.repo}: {done:.0%}"))
    return made


def _connect_to_hub() -> None:
    """Have the hub's library use our client, with its own hooks, which honour HF_HUB_OFFLINE."""
    from huggingface_hub import constants, get_session, set_client_factory

    new_client = partial(network.client_for, constants.ENDPOINT, httpx2.Client, follow_redirects=True, timeout=None)
    new_client().close()  # an unusable proxy gets our message, before the library meets it
    set_client_factory(partial(new_client, event_hooks=get_session().event_hooks))


class _Hub:
    """One model's files on Hugging Face."""

    def __init__(self, repo: str, work: Path, notice: Show, progress: Show) -> None:
        self.repo, self.work, self.notice, self.progress = repo, work, notice, progress

    def list(self) -> Sequence[str]:
        from huggingface_hub import model_info

        self.progress(f"Looking up {self.repo}")
        _connect_to_hub()
        try:
            return [file.rfilename for file in model_info(self.repo, timeout=30).siblings or ()]
        except Exception as error:
            raise self._failure(error) from None

    def fetch(self, names: Sequence[str], *, announce: bool = False) -> Sequence[Path]:
        """Use what the user's Hugging Face cache holds. The rest goes to `work`, so that it is not kept twice."""
        from huggingface_hub import hf_hub_download

        try:
            files = [hf_hub_download(self.repo, name, dry_run=True) for name in names]
            paths = {file.filename: file.local_path for file in files if file.is_cached}
            missing = [file for file in files if not file.is_cached and not (self.work / file.filename).exists()]
            done, total = 0, sum(file.file_size or 0 for file in missing)
            if missing and announce:
                self.notice(f"Downloading {self.repo} from Hugging Face, once: {_size(total)}.")
            for file in missing:
                meter = self._meter(done, total) if announce else None
                hf_hub_download(self.repo, file.filename, local_dir=self.work, tqdm_class=meter)
                done += file.file_size or 0
        except Exception as error:
            raise self._failure(error) from None
        return [Path(paths.get(name, self.work / name)) for name in names]

    def _meter(self, before: int, total: int) -> Any:
        from huggingface_hub.utils.tqdm import tqdm

        hub = self

        class ByteCount(tqdm):
            """Takes the place of the hub's progress bar, and reports to the seat instead."""

            received = 0.0
            most = 0.0  # one download can have two bars: bytes received, and bytes written

            def update(self, n: float | None = 1) -> None:
                self.received += n or 0
                ByteCount.most = max(ByteCount.most, self.received)
                hub.progress(f"Downloading {hub.repo}: {_size(min(total, before + ByteCount.most))} of {_size(total)}")

        return ByteCount

    def _failure(self, error: Exception) -> Exception:
        """The client raises its own errors, its HTTP library's, and the system's."""
        if getattr(getattr(error, "response", None), "status_code", None) in (401, 403, 404):
            return InputError(
                f"Hugging Face has no model {self.repo} that you may read. Check the name, or set HF_TOKEN."
            )
        cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        return SeatError(
            f"{self.repo} could not be downloaded: {cause}. Check the connection and the space in {cache_folder()}, "
            "or name a model that you have: local:PATH.gguf."
        )


def _size(count: float) -> str:
    return f"{count / 1e9:.2f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"
