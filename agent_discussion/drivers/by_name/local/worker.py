"""The program that prepares a model and serves it on loopback. It reports in JSON lines on standard output.

llama.cpp and the hub's client block, log, and can abort. In a process of their own they can be ended at any moment,
and cannot take the terminal or the run with them.
"""

import json
import os
import secrets
import sys
import threading
from functools import partial
from pathlib import Path
from typing import Any

from ....errors import DiscussionError, InputError, SeatError
from .engine import CONTEXT_TOKENS, SLOTS
from .weights import cache_folder, prepare


def main(model: str) -> None:
    reports = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever a library prints must not pass for a report

    last = ""

    def report(kind: str, value: object) -> None:
        nonlocal last
        line = json.dumps([kind, value])
        # A repeat is only a sign of life, and need not be drawn again.
        print(line if line != last else '["alive"]', file=reports, flush=True)
        last = line

    orphaned = threading.Thread(target=_end_with_parent, daemon=True)
    orphaned.start()
    try:
        path = Path(model)
        if not path.is_absolute():
            path = prepare(model, partial(report, "notice"), partial(report, "progress"))
        report("progress", f"Loading {path.name}")
        key = secrets.token_urlsafe()
        server = _serve(path, key)
    except DiscussionError as error:
        report("input" if isinstance(error, InputError) else "failure", str(error))
    except OSError as error:
        report("failure", f"{model} could not be prepared: {error}. Make room in {cache_folder()}.")
    else:
        report("ready", [server.listening_address, key])
        orphaned.join()


def _end_with_parent() -> None:
    # The pipe closes however the parent ends, SIGKILL included.
    os.read(0, 1)
    os._exit(0)


def _serve(path: Path, key: str) -> Any:
    import xllamacpp

    params = xllamacpp.CommonParams()  # type: ignore[attr-defined]
    params.model.path = str(path)
    params.hostnames = ["127.0.0.1"]
    params.api_keys = [key]
    params.ui = params.endpoint_slots = params.warmup = False
    params.verbosity = 1  # errors only
    # A slot holds one prefix. They all draw on one pool of tokens, so an unused slot costs nothing.
    params.n_parallel = SLOTS
    params.n_ctx = CONTEXT_TOKENS
    params.kv_unified = True
    params.cache_idle_slots = False
    params.cache_ram_mib = 0
    params.ctx_shift = False  # it would drop text without a word
    params.n_batch = params.n_ubatch = 128  # a cancelled request is noticed only between batches
    params.flash_attn_type = 0  # faster on a CPU
    params.enable_reasoning = 0
    try:
        return xllamacpp.Server(params)  # type: ignore[attr-defined]
    except RuntimeError:
        raise SeatError(
            f"llama.cpp could not load {path}. It is damaged, of an unknown architecture or too big for the memory. "
            "Delete it and fetch it again, or name another model."
        ) from None


if __name__ == "__main__":
    main(sys.argv[1])
