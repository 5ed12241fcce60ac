"""OpenAI's Chat Completions API."""

import json
from uuid import uuid4

from .standin import INPUT_TOKENS, OUTPUT_TOKENS, Call, Message, event, pieces


def _text(content):
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content or [])


def parse(body):
    messages = [Message(message["role"], _text(message.get("content"))) for message in body["messages"]]
    return messages, [tool[tool["type"]]["name"] for tool in body.get("tools") or []]


def _name(call, conversation):
    """qwen ends a turn at the third call to one tool that it lacks, and the script's later calls would go untried."""
    results = conversation.said("tool")
    lacking = sum(f'Tool "{call.name}" not found' in result for result in results) >= 2
    return f"{call.name}_{len(results)}" if lacking else call.name


def render(answer, conversation):
    calling = isinstance(answer, Call)
    text, finish = (answer.chatter, "tool_calls") if calling else (answer.text, answer.finish.replace("cut", "stop"))
    calls = {}
    if calling:
        function = {"name": _name(answer, conversation), "arguments": json.dumps(answer.arguments)}
        calls["tool_calls"] = [{"index": 0, "id": f"call_{uuid4().hex}", "type": "function", "function": function}]
    head = {"id": f"chatcmpl-{uuid4().hex}", "created": 1, "model": conversation.body["model"]}
    usage = {
        "prompt_tokens": INPUT_TOKENS,
        "completion_tokens": OUTPUT_TOKENS,
        "prompt_tokens_details": {"cached_tokens": 0 if calling else answer.cached_tokens},
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    }
    if not conversation.body.get("stream"):
        choice = {"index": 0, "message": {"role": "assistant", "content": text, **calls}, "finish_reason": finish}
        return {**head, "object": "chat.completion", "choices": [choice], "usage": usage}
    deltas = [{"role": "assistant"}, *({"content": piece} for piece in pieces(text)), *([calls] if calls else [])]
    chunks = [{"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    chunks += [{"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]}, {"choices": [], "usage": usage}]
    if finish == "unfinished":
        return [event({**head, "object": "chat.completion.chunk", **chunk}) for chunk in chunks[:-2]]
    return [*(event({**head, "object": "chat.completion.chunk", **chunk}) for chunk in chunks), event("[DONE]")]


def error(failure):
    return {"error": {"message": failure.message, "type": failure.kind, "code": failure.kind}}
