"""One worker for each model, shared by every seat of a run."""

import asyncio
import contextlib
import json
import os
import sys
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx2

from ....errors import InputError, SeatError
from ... import network
from ...base import Setup
from ...event_loop import shared_in_run
from ...process.child import Child
from ...process.guard_link import BY_SIGTERM

CONTEXT_TOKENS = 8192
SLOTS = 8


@dataclass(frozen=True)
class Prompt:
    """A question after worked examples. Prompts with the same `instruction` share a cached prefix."""

    instruction: str
    examples: Sequence[tuple[str, str]]
    question: str

    def messages(self) -> list[dict[str, str]]:
        parts = [("system", self.instruction)]
        for question, answer in self.examples:
            parts += [("user", question), ("assistant", answer)]
        # Quoted text must not be read as one of the template's control tokens.
        parts.append(("user", self.question.replace("<|", "< |")))
        return [{"role": role, "content": text} for role, text in parts]


@dataclass
class Completion:
    """What the model wrote for one prompt, and the work that it took."""

    text: str = ""
    finished: bool = False
    computed: int = 0
    """The prompt's tokens that were not in the cache."""
    written: int = 0
    odds: dict[str, float] = field(default_factory=dict)
    """The log-probabilities of the likeliest first tokens, if `n_probs` asked for them."""


class Engine:
    """Starts a model's worker process when it is first needed, and sends it one prompt at a time."""

    def __init__(self, model: str) -> None:
        self.model = model
        self._seats: list[Setup] = []
        self._one_at_a_time = asyncio.Lock()
        self._child: Child | None = None
        self._client: httpx2.AsyncClient | None = None
        self._slots: dict[str, int] = {}

    @classmethod
    def join(cls, model: str, seat: Setup) -> "Engine":
        engine = shared_in_run(f"engine of {model}", lambda: cls(model))
        engine._seats.append(seat)
        return engine

    async def leave(self, seat: Setup) -> None:
        self._seats.remove(seat)
        if not self._seats:
            await self._end()

    async def complete(self, seat: Setup, prompt: Prompt, **sampling: object) -> Completion:
        # One at a time, so that a prompt has the whole context to itself and a prefix is computed once.
        async with self._one_at_a_time:
            try:
                client = self._client or await self._start(seat)
                return await self._complete(client, prompt, sampling)
            except httpx2.TransportError:
                raise await self._died() from None

    async def _complete(self, client: httpx2.AsyncClient, prompt: Prompt, sampling: dict[str, object]) -> Completion:
        templated = (await client.post("/apply-template", json={"messages": prompt.messages()})).json()
        slot = self._slots.setdefault(prompt.instruction, len(self._slots) % SLOTS)
        body = {"prompt": _checked(templated)["prompt"], "id_slot": slot, "stream": True, "return_progress": True}
        result, ended = Completion(), False
        # Leaving this block early closes the connection, which is how llama.cpp learns of a cancellation.
        async with (
            client.stream("POST", "/completion", json=body | sampling) as response,
            contextlib.aclosing(self._events(response)) as events,
        ):
            async for event in events:
                result.text += event["content"]
                for token in event.get("completion_probabilities", ()):
                    for choice in token["top_logprobs"]:
                        result.odds.setdefault(choice["token"].strip(), choice["logprob"])
                ended = event["stop"]
                if ended:
                    if event["truncated"]:
                        raise _overflow()
                    result.finished = event["stop_type"] != "limit"
                    result.computed, result.written = event["timings"]["prompt_n"], event["tokens_predicted"]
        if not ended:
            raise await self._died()
        return result

    async def _events(self, response: httpx2.Response) -> AsyncGenerator[Any, None]:
        if response.is_error:
            _checked(json.loads(await response.aread()))
        async with contextlib.aclosing(network.json_events(response)) as events:
            async for event in events:
                self._alive()
                yield _checked(event)

    def _alive(self) -> None:
        for seat in self._seats:  # those that wait for their turn are not silent either
            seat.alive()

    async def _start(self, seat: Setup) -> httpx2.AsyncClient:
        """If this is cancelled the worker carries on, and the next call takes up its reports."""
        if self._child is None:
            # Threads that spin while they wait slow each other many times over on a busy machine.
            env = {"OMP_WAIT_POLICY": "PASSIVE", **os.environ, "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
            # -P: a module in the user's project must not stand in for one of ours.
            argv = [sys.executable, "-P", "-m", f"{__package__}.worker", self.model]
            self._child = await Child.start(argv, Path.cwd(), env, BY_SIGTERM)
        while line := await self._child.stdout.readline():
            self._alive()
            match json.loads(line):
                case ["notice", text]:
                    seat.notice(text)
                case ["progress", text]:
                    seat.progress(text)
                case ["ready", [address, key]]:
                    seat.progress("")
                    self._client = network.client_for(
                        address,
                        httpx2.AsyncClient,
                        base_url=address,
                        headers={"Authorization": f"Bearer {key}"},
                        timeout=None,
                        # The server may close a connection just as it is used again, which would look like a crash.
                        limits=httpx2.Limits(max_keepalive_connections=0),
                    )
                    return self._client
                case [kind, text]:
                    await self._end()
                    raise InputError(text) if kind == "input" else SeatError(text)
        raise await self._died()

    async def _died(self) -> SeatError:
        served = self._client is not None
        last_words = await self._child.last_words(self._seats[0].gate.masks()) if self._child else ""
        words = last_words.rpartition("\n")[2].rstrip(".")
        await self._end()
        return SeatError(
            f"The local model's process ended: {words or 'it may have run out of memory'}.", passing=served
        )

    async def _end(self) -> None:
        child, client, self._child, self._client = self._child, self._client, None, None
        if child:
            await child.end()
        if client:
            await client.aclose()


def _checked(answer: Any) -> Any:
    if error := answer.get("error"):
        if error["type"] == "exceed_context_size_error" or "context size" in error["message"].lower():
            raise _overflow()
        raise SeatError(f"llama.cpp refused the request: {error['message']}")
    return answer


def _overflow() -> SeatError:
    return SeatError(
        f"What it must read does not fit in the local model's context of at most {CONTEXT_TOKENS:,} tokens. "
        "Give less --context, background or Notes, or use another driver."
    )
