"""The Chat Completions API, with the variations of the servers that copy it."""

import json
from typing import Any

from ...events import Usage
from .exchange import Exchange, Json, ToolCall

_REASONING_TEXTS = ("reasoning", "reasoning_content")


class Completions(Exchange):
    """Reasoning is never part of the text, but goes back with tool results, as DeepSeek and OpenRouter require."""

    path = "chat/completions"
    # OpenAI's words, and those of Together and TGI, and of gateways that pass on Anthropic's.
    proper_ends = ("stop", "tool_calls", "function_call", "eos", "eos_token", "stop_sequence", "end_turn", "tool_use")
    optional_fields = ("stream_options",)

    def body(self, *, may_call_tools: bool) -> Json:
        query = self.query
        messages = [{"role": "user", "content": self._prompt_content()}]
        for use in self.earlier:
            messages += use.answer.as_sent
            messages += [{"role": "tool", "tool_call_id": call.id, "content": text} for call, text in use.pairs()]
        body: Json = {"model": query.model.name, "messages": messages, "stream": True}
        if "stream_options" not in query.unknown_fields:
            body["stream_options"] = {"include_usage": True}
        if query.effort:
            body["reasoning_effort"] = query.effort
        if query.tools:
            body["tools"] = [{"type": "function", "function": function_of(tool)} for tool in query.tools]
            if not may_call_tools:
                body["tool_choice"] = "none"
        return body

    def _prompt_content(self) -> Any:
        return self.query.prompt

    def take(self, event: Json) -> None:
        self.answer.model = event.get("model") or self.answer.model
        if event.get("usage"):
            self._take_usage(event["usage"])
        for choice in event.get("choices") or ():
            # A server that does not stream gives the whole `message`.
            self._take_delta(choice.get("delta") or choice.get("message") or {})
            if choice.get("finish_reason"):
                self._finish(choice["finish_reason"])

    def _take_usage(self, usage: Json) -> None:
        details = usage.get("prompt_tokens_details") or {}
        self.answer.usage = Usage(
            input_tokens=usage.get("prompt_tokens"),
            output_tokens=usage.get("completion_tokens"),
            cost=_cost(usage),
            cache_read_tokens=details.get("cached_tokens"),
            cache_write_tokens=details.get("cache_write_tokens"),
        )

    @property
    def _message(self) -> Json:
        if not self.answer.as_sent:
            self.answer.as_sent.append({"role": "assistant"})
        return self.answer.as_sent[0]

    def _take_delta(self, delta: Json) -> None:
        piece = _text_of(delta.get("content"))
        if piece:
            self._write(piece)
        elif any(delta.values()):
            self._alive()
        for key in _REASONING_TEXTS:
            if isinstance(delta.get(key), str):
                self._message[key] = self._message.get(key, "") + delta[key]
        for fragment in delta.get("reasoning_details") or ():
            _add_reasoning(self._message.setdefault("reasoning_details", []), fragment)
        for fragment in delta.get("tool_calls") or ():
            _add_call(self._message.setdefault("tool_calls", []), fragment)

    def _finish(self, reason: str) -> None:
        answer = self.answer
        answer.end = reason.lower()
        self._message["content"] = answer.text
        answer.calls = []
        for number, call in enumerate(self._message.get("tool_calls", ())):
            call.pop("index", None)
            call.setdefault("id", f"call_{len(self.earlier)}_{number}")
            answer.calls.append(ToolCall(call["id"], call["function"]["name"], call["function"]["arguments"]))
            if not _is_json_object(call["function"]["arguments"]):  # servers refuse to be sent that back
                call["function"]["arguments"] = "{}"


def function_of(tool: Json) -> Json:
    """One of our tools as OpenAI describes a function."""
    return {"name": tool["name"], "description": tool["description"], "parameters": tool["inputSchema"]}


def _cost(usage: Json) -> float | None:
    """If the user brings their own key to OpenRouter, its `cost` is only its fee, and the maker bills the rest."""
    parts = [usage.get("cost")]
    if usage.get("is_byok"):
        parts.append((usage.get("cost_details") or {}).get("upstream_inference_cost"))
    known = [part for part in parts if isinstance(part, int | float)]
    return sum(known) if known == parts else None


def _text_of(content: Any) -> str:
    """Mistral sends a list of parts, with its thinking among them."""
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return content or ""


def _is_json_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except ValueError:
        return False


def _add_call(calls: list[Json], fragment: Json) -> None:
    """A fragment continues the call with its id or else its index. Gemini gives every call the same index, or none."""
    key = "id" if fragment.get("id") else "index"
    continued = [call for call in calls if call.get(key) == fragment.get(key)]
    if continued:
        call = continued[-1]
    else:
        call = {"type": "function", "function": {"name": "", "arguments": ""}}
        calls.append(call)
    call.update({name: value for name, value in fragment.items() if name != "function" and value not in (None, "")})
    function = fragment.get("function") or {}
    arguments = function.get("arguments") or ""
    call["function"]["name"] = function.get("name") or call["function"]["name"]
    call["function"]["arguments"] += arguments if isinstance(arguments, str) else json.dumps(arguments)


def _add_reasoning(details: list[Json], fragment: Json) -> None:
    """OpenRouter streams a block of reasoning in pieces, and its signature holds only for the whole."""
    text_key = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(fragment.get("type", ""))
    last = details[-1] if details else {}
    if text_key and all(last.get(key) == fragment.get(key) for key in ("type", "index")):
        whole = (last.get(text_key) or "") + (fragment.get(text_key) or "")
        last.update({key: value for key, value in fragment.items() if value})
        last[text_key] = whole
    else:
        details.append(dict(fragment))
