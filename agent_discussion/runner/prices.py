"""What a call probably cost, from its tokens and the price list that ships with genai-prices. Uses no network."""

import asyncio
import threading
from concurrent.futures import Future
from functools import cache

from ..drivers.base import Reply

# A model on the user's own machine may share its name with a paid one.
_UNBILLED_DRIVERS = ("ollama", "local")


@cache
def loading() -> Future[None]:
    """Begin to load the list, which takes a third of a second, without keeping anyone waiting."""
    progress: Future[None] = Future()
    progress.set_running_or_notify_cancel()  # so that no waiter can cancel it for the others

    def load() -> None:
        try:
            from genai_prices.data_snapshot import get_snapshot

            get_snapshot()
        finally:
            progress.set_result(None)

    threading.Thread(target=load, daemon=True).start()
    return progress


def is_needed(driver: str, reply: Reply) -> bool:
    """Whether the maker gave a model and its tokens, but no cost."""
    has_tokens = bool(reply.usage.input_tokens or reply.usage.output_tokens)
    return reply.usage.cost is None and has_tokens and bool(reply.model) and driver not in _UNBILLED_DRIVERS


async def loaded() -> None:
    if not loading().done():
        await asyncio.wrap_future(loading())


def estimate(driver: str, reply: Reply) -> float | None:
    """Dollars at list price, or None for a model that the list lacks. Blocks until `loading` is done."""
    if not is_needed(driver, reply):
        return None
    import genai_prices

    tokens = genai_prices.Usage(
        input_tokens=reply.usage.input_tokens or 0,
        cache_read_tokens=reply.usage.cache_read_tokens or 0,
        cache_write_tokens=reply.usage.cache_write_tokens or 0,
        output_tokens=reply.usage.output_tokens or 0,
    )
    for provider, model in _listed_as(driver, str(reply.model)):
        try:
            return float(genai_prices.calc_price(tokens, model, provider_id=provider).total_price)
        except (LookupError, ValueError):
            continue
    return None


def _listed_as(driver: str, model: str) -> list[tuple[str | None, str]]:
    """Where a model may be in the list. With no provider, the list goes by the model's maker."""
    if driver == "openrouter":
        return [(driver, model)]
    if "/" in model:
        provider, _, name = model.partition("/")
        return [(provider, name), (None, name)]
    return [(None, model)]
