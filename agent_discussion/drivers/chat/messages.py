"""Anthropic's Messages API."""

import json

from ..tokens import from_anthropic
from .exchange import Exchange, Json, ToolCall

CACHE_MARK = {"cache_control": {"type": "ephemeral"}}
# The API demands a limit, and thinking counts towards it. Every current model allows this many.
_USUAL_MAX_TOKENS = 32_000
# Models before 4.6 think within a number of tokens, and most of them take no effort.
_THINKING_TOKENS = {"low": 2_000, "medium": 8_000, "high": 16_000}


class Messages(Exchange):
    """Two places are marked for the cache: the end of the prompt's stable beginning, and the latest tool result."""

    path = "messages"
    proper_ends = ("end_turn", "tool_use", "stop_sequence")
    _counts: Json
    _stop_reason: str | None = None

    def body(self, *, may_call_tools: bool) -> Json:
        query = self.query
        messages: list[Json] = [{"role": "user", "content": query.prompt_blocks("text", CACHE_MARK)}]
        for use in self.earlier:
            results = [{"type": "tool_result", "tool_use_id": call.id, "content": text} for call, text in use.pairs()]
            messages += [{"role": "assistant", "content": use.answer.as_sent}, {"role": "user", "content": results}]
        if self.earlier:
            messages[-1]["content"][-1].update(CACHE_MARK)
        body: Json = {"model": query.model.name, "messages": messages, "stream": True} | self._room_to_think()
        if query.tools:
            body["tools"] = [
                {"name": tool["name"], "description": tool["description"], "input_schema": tool["inputSchema"]}
                for tool in query.tools
            ]
            if not may_call_tools:
                body["tool_choice"] = {"type": "none"}
        return body

    def _room_to_think(self) -> Json:
        """As the Models API describes this model. Before version 5, a model thinks only if it is asked to."""
        facts, effort = self.query.model.facts or {}, self.query.effort
        max_tokens = facts.get("max_tokens") or _USUAL_MAX_TOKENS
        fields: Json = {"max_tokens": max_tokens}
        match facts.get("capabilities"):
            case {"thinking": {"types": {"adaptive": {"supported": True}}}}:
                fields["thinking"] = {"type": "adaptive"}
            case {"thinking": {"types": {"enabled": {"supported": True}}}}:
                half = max_tokens // 2
                tokens = min(_THINKING_TOKENS.get(effort or "medium", half), half)
                fields["thinking"] = {"type": "enabled", "budget_tokens": tokens}
                if not (facts["capabilities"].get("effort") or {}).get(effort, {}).get("supported"):
                    effort = None
        return fields | {"output_config": {"effort": effort}} if effort else fields

    def take(self, event: Json) -> None:
        self._alive()
        match event["type"]:
            case "message_start":
                self.answer.model = event["message"].get("model")
                self._counts = {}
                self._take_usage(event["message"].get("usage") or {})
            case "content_block_start":
                self.answer.as_sent.append(event["content_block"])
            case "content_block_delta":
                self._take_delta(self.answer.as_sent[event["index"]], event["delta"])
            case "message_delta":
                self._take_usage(event.get("usage") or {})
                self._stop_reason = event["delta"].get("stop_reason") or self._stop_reason
            case "message_stop":
                self._finish()

    def _take_delta(self, block: Json, delta: Json) -> None:
        for key in ("text", "thinking", "signature", "partial_json"):
            if key in delta:
                block[key] = block.get(key, "") + delta[key]
        if delta["type"] == "text_delta":
            self._write(delta["text"])

    def _take_usage(self, usage: Json) -> None:
        """Each figure is a total so far."""
        self._counts |= {kind: count for kind, count in usage.items() if count}
        self.answer.usage = from_anthropic(self._counts)

    def _finish(self) -> None:
        answer = self.answer
        answer.end = self._stop_reason
        if answer.end not in self.proper_ends:
            return
        # A blank block would be refused when it is sent back.
        answer.as_sent = [block for block in answer.as_sent if block["type"] != "text" or block["text"].strip()]
        for block in answer.as_sent:
            if block["type"] == "tool_use":
                arguments = block.pop("partial_json", "") or json.dumps(block["input"])
                block["input"] = json.loads(arguments)
                answer.calls.append(ToolCall(block["id"], block["name"], arguments))
