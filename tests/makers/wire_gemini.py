"""Google's Gemini API."""

import json

from .standin import INPUT_TOKENS, OUTPUT_TOKENS, Call, Message, event, pieces


def _text(content):
    return "\n".join(part["text"] for part in content.get("parts", []) if "text" in part)


def parse(body):
    body = body.get("request", body)  # Code Assist, which serves a Google login, wraps both ways
    messages = [Message("system", _text(body.get("systemInstruction", {})))]
    for content in body["contents"]:
        results = [part["functionResponse"] for part in content["parts"] if "functionResponse" in part]
        messages += [Message("tool", json.dumps(result["response"], ensure_ascii=False)) for result in results]
        if text := _text(content):
            messages.append(Message("assistant" if content["role"] == "model" else "user", text))
    return messages, [each["name"] for tool in body.get("tools", []) for each in tool.get("functionDeclarations", [])]


def render(answer, conversation):
    calling = isinstance(answer, Call)
    parts = [{"text": piece} for piece in pieces(answer.chatter if calling else answer.text)]
    if calling:
        parts.append({"functionCall": {"name": answer.name, "args": answer.arguments}})
    finish = "MAX_TOKENS" if not calling and answer.finish == "length" else "STOP"
    usage = {
        "promptTokenCount": INPUT_TOKENS,
        "cachedContentTokenCount": 0 if calling else answer.cached_tokens,
        "candidatesTokenCount": OUTPUT_TOKENS,
        "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
    }

    def last(parts):
        candidate = {"content": {"role": "model", "parts": parts}, "finishReason": finish}
        return {"candidates": [candidate], "usageMetadata": usage}

    def wrapped(chunk):
        return {"response": chunk} if "request" in conversation.body else chunk

    if ":stream" not in conversation.path:
        return wrapped(last(parts))
    first = [{"candidates": [{"content": {"role": "model", "parts": [part]}}]} for part in parts[:-1]]
    if not calling and answer.finish == "unfinished":
        return [event(wrapped(chunk)) for chunk in first]
    return [event(wrapped(chunk)) for chunk in (*first, last(parts[-1:]))]


def error(failure):
    return {"error": {"code": failure.status, "message": failure.message, "status": failure.kind}}
