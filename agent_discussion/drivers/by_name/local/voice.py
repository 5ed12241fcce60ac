"""The model, as one reply uses it: whole sentences and scores, with the tokens counted."""

import math
import re
import zlib
from collections.abc import Iterable, Sequence

from ....errors import SeatError
from ....events import Usage
from ...base import Reply, Request, Setup, Show
from . import questions
from .engine import Completion, Engine, Prompt

_TEMPERATURES = (0.3, 0.7, 1.0)
_SENTENCE_TOKENS = 80
_UNLIKELY = -20.0
_REPEATS = 0.7
_COPIES = 0.85  # higher, because a sentence is meant to share its opening words with an example


def sentences(text: str) -> list[str]:
    return [piece for piece in re.split(r"(?<=[.!?])\s+|\n+", text) if piece]


def excerpt(text: str, words: int) -> str:
    """As many of its first sentences as fit: a small model cannot follow more."""
    fitting = []
    for sentence in sentences(text):
        words -= len(sentence.split())
        if words < 0:
            break
        fitting.append(sentence)
    return " ".join(fitting)


def _stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"\w{4,}", text.lower())}


def overlap(text: str, other: str, given: str = "") -> float:
    """The share of `text`'s longer words that `other` has too, leaving out those of `given`."""
    own = _stems(text) - _stems(given)
    return len(own & _stems(other)) / len(own) if own else float(text == other or bool(given))


class Voice:
    """Gathers one reply, a sentence at a time."""

    def __init__(self, engine: Engine, setup: Setup, request: Request, show: Show) -> None:
        self._engine, self._setup, self._show = engine, setup, show
        # The same question gets the same answer, but another seat, or a draft sent back, gets its own.
        self._seed = zlib.crc32(f"{request.name} {request.round} {request.fault}".encode()) >> 1
        self._requests: list[Usage] = []
        self._text = ""
        self.said: list[str] = []

    async def _complete(self, prompt: Prompt, **sampling: object) -> Completion:
        self._seed += 1
        result = await self._engine.complete(self._setup, prompt, seed=self._seed, **sampling)
        self._requests.append(Usage(1, result.computed, result.written))
        return result

    async def likeliest(self, prompt: Prompt, grammar: str) -> str:
        for temperature in (0.0, *_TEMPERATURES):
            result = await self._complete(prompt, grammar=grammar, temperature=temperature, n_predict=160)
            if result.finished:
                return result.text
        raise SeatError("The model could not put the options into short sentences. Shorten the topic.")

    async def odds(self, prompt: Prompt, answer: str, other: str) -> float:
        """How much likelier `answer` is than `other`, as a logarithm. A first token may be only a part of either."""
        odds = (await self._complete(prompt, temperature=0, n_predict=1, n_probs=20)).odds
        first, second = (
            max((odd for token, odd in odds.items() if token and word.startswith(token)), default=_UNLIKELY)
            for word in (answer, other)
        )
        return first - second

    async def fit(self, fact: str, plan: str) -> float:
        """It leans to yes, so only a comparison means anything."""
        return await self.odds(questions.fit(fact, plan), "Yes", "No")

    async def say(self, prompt: Prompt, words: int, earlier: Iterable[str], given: str) -> None:
        """Add a sentence that keeps the reply in `words` and says something new. Only the first may be a repeat."""
        words_left = words - sum(len(sentence.split()) for sentence in self.said)
        if self.said and words_left < 8:
            return
        staleness, sentence = await self._draw(prompt, words_left, [*earlier, *self.said], given)
        if not sentence and not self.said:
            raise SeatError(f"The model wrote no whole sentence within {words} words. Raise --words.")
        if staleness < _REPEATS or not self.said:
            self._add(" " * bool(self.said), sentence)

    async def fill(self, label: str, prompt: Prompt, words: int, given: str) -> None:
        """Add `label` and a sentence, which a form needs even if it is a repeat."""
        _, sentence = await self._draw(prompt, words, self.said, given)
        if not sentence:
            raise SeatError("The model wrote no whole sentence. Shorten the motion or the briefs.")
        self._add(label, sentence)

    async def _draw(self, prompt: Prompt, words: int, known: Sequence[str], given: str) -> tuple[float, str]:
        """The freshest of up to three sentences, after how stale it is. Empty if none was whole."""
        drafts = [(math.inf, "")]
        for temperature in _TEMPERATURES:
            result = await self._complete(
                prompt, grammar=questions.ONE_SENTENCE, temperature=temperature, n_predict=_SENTENCE_TOKENS
            )
            if result.finished and len(result.text.split()) <= words:
                copied = any(overlap(result.text, example) >= _COPIES for _, example in prompt.examples)
                repeated = max((overlap(result.text, old, given) for old in known), default=0.0)
                drafts.append((copied + questions.strays(result.text, prompt) + repeated, result.text))
                if drafts[-1][0] < _REPEATS:
                    break
        return min(drafts)

    def _add(self, lead: str, sentence: str) -> None:
        self.said.append(sentence)
        self._text += lead + sentence
        self._show(lead + sentence)

    def reply(self, stance: str = "") -> Reply:
        ending = f"\n\n{stance}" if stance else ""
        if ending:
            self._show(ending)
        return Reply(self._text + ending, self._requests)
