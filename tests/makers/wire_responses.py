"""OpenAI's Responses API."""

import json
from uuid import uuid4

from .standin import INPUT_TOKENS, OUTPUT_TOKENS, Call, Message, event, pieces


def _text(content):
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


def _names(tools):
    return [name for tool in tools for name in _names(tool.get("tools", [])) or [tool.get("name", tool["type"])]]


def parse(body):
    messages, tools = [Message("system", body.get("instructions", ""))], _names(body.get("tools", []))
    for item in body["input"]:
        if "tools" in item:
            tools += _names(item["tools"])
        elif "output" in item:
            messages.append(Message("tool", _text(item["output"])))
        elif "role" in item:
            messages.append(Message(item["role"].replace("developer", "system"), _text(item["content"])))
    return messages, tools


def render(answer, conversation):
    response = {"id": f"resp_{uuid4().hex}"}
    events = [("created", {"response": response})]
    if isinstance(answer, Call):
        events += _message(answer.chatter, "commentary") if answer.chatter else []
        events.append(("output_item.done", {"item": _call(answer)}))
    else:
        events += _message(answer.text, "final_answer")
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS}
    usage["input_tokens_details"] = {"cached_tokens": getattr(answer, "cached_tokens", 0)}
    if getattr(answer, "finish", "") == "length":
        events.append(("incomplete", {"response": {**response, "incomplete_details": {"reason": "max_output_tokens"}}}))
    else:
        events.append(("completed", {"response": {**response, "usage": usage}}))
    return [event({"type": f"response.{name}", **data}, f"response.{name}") for name, data in events]


def _message(text, phase):
    item = {"type": "message", "id": f"msg_{uuid4().hex}", "role": "assistant", "phase": phase, "content": []}
    return [
        ("output_item.added", {"output_index": 0, "item": item}),
        *(("output_text.delta", {"item_id": item["id"], "delta": piece}) for piece in pieces(text)),
        ("output_item.done", {"output_index": 0, "item": {**item, "content": [{"type": "output_text", "text": text}]}}),
    ]


def _call(call):
    item = {"call_id": f"call_{uuid4().hex}", "name": call.name}
    if isinstance(call.arguments, str):
        return {**item, "type": "custom_tool_call", "input": call.arguments}
    return {**item, "type": "function_call", "arguments": json.dumps(call.arguments)}


def error(failure):
    return {"error": {"type": failure.kind, "code": failure.kind, "message": failure.message}}
