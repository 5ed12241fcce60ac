"""Seats that call a model's HTTP API directly. A server remembers nothing, so each reply starts from the whole prompt.

| File | Its job |
|---|---|
| `driver.py` | One reply: ask, run the tools that the model calls, and ask again until it writes its message |
| `tool_runner.py` | Running those tools, with a bound on calls |
| `server.py` | Where a server is, its key, and turning whatever goes wrong there into a `SeatError` |
| `models.py` | Checking, before any text is sent, that the server will answer with the model that the user chose |
| `exchange.py` | What the three ways of writing a request have in common |
| `completions.py` | Chat Completions, which nearly every server speaks |
| `responses.py` | OpenAI's Responses API, the only one in which its newer models both reason and use tools |
| `messages.py` | Anthropic's Messages API, the only one in which it caches prompts |

The drivers `openai`, `anthropic`, `openrouter` and `ollama` are subclasses of `Chat`, in `by_name`.
"""

from .driver import Chat
from .server import ChatApi, with_v1

__all__ = ["Chat", "ChatApi", "with_v1"]
