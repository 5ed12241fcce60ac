"""Anthropic's Messages API."""

import json
from uuid import uuid4

from .standin import INPUT_TOKENS, OUTPUT_TOKENS, Call, Message, event, pieces


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text(content):
    return "\n".join(block["text"] for block in _blocks(content) if block["type"] == "text")


def parse(body):
    messages = [Message("system", _text(body.get("system", "")))]
    for message in body["messages"]:
        results = [block for block in _blocks(message["content"]) if block["type"] == "tool_result"]
        messages += [Message("tool", _text(result.get("content", ""))) for result in results]
        if text := _text(message["content"]):
            messages.append(Message(message["role"], text))
    return messages, [tool["name"] for tool in body.get("tools", [])]


def render(answer, conversation):
    calling = isinstance(answer, Call)
    text = answer.chatter if calling else answer.text
    blocks = [{"type": "text", "text": text}] if text else []
    if calling:
        blocks.append(
            {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": answer.name, "input": answer.arguments}
        )
    stop = {"stop_reason": "tool_use" if calling else "max_tokens" if answer.finish == "length" else "end_turn"}
    cached = 0 if calling else answer.cached_tokens
    usage = {"input_tokens": INPUT_TOKENS - cached, "cache_read_input_tokens": cached, "output_tokens": OUTPUT_TOKENS}
    message = {"id": f"msg_{uuid4().hex}", "type": "message", "role": "assistant", "model": conversation.body["model"]}
    if not conversation.body.get("stream"):
        return {**message, **stop, "content": blocks, "usage": usage}
    events = [("message_start", {"message": {**message, "content": [], "usage": {**usage, "output_tokens": 0}}})]
    for index, block in enumerate(blocks):
        events += [(name, {"index": index, **data}) for name, data in _block_events(block)]
    events += [("message_delta", {"delta": stop, "usage": usage}), ("message_stop", {})]
    return [event({"type": name, **data}, name) for name, data in events]


def _block_events(block):
    if block["type"] == "text":
        empty, deltas = {"text": ""}, [{"type": "text_delta", "text": piece} for piece in pieces(block["text"])]
    else:
        empty, deltas = {"input": {}}, [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
    yield "content_block_start", {"content_block": block | empty}
    yield from (("content_block_delta", {"delta": delta}) for delta in deltas)
    yield "content_block_stop", {}


def error(failure):
    return {"type": "error", "error": {"type": failure.kind, "message": failure.message}}
