"""Anthropic's Messages API."""

import json

from ..tokens import from_anthropic
from .exchange import Exchange, Json, ToolCall

CACHE_MARK = {"cache_control": {"type": "ephemeral"}}
# The API demands a limit, thinking counts towards it, and this is the most that every current model allows.
_MAX_OUTPUT_TOKENS = 32_000
_NORMAL_ENDS = ("end_turn", "tool_use", "stop_sequence")
_TOKEN_LIMITS = ("max_tokens", "model_context_window_exceeded")


class Messages(Exchange):
    """Two places are marked for the cache: the end of the prompt's stable beginning, and the latest tool result."""

    path = "messages"
    _counts: Json

    def body(self, *, may_call_tools: bool) -> Json:
        question = self.question
        messages: list[Json] = [{"role": "user", "content": question.prompt_blocks("text", CACHE_MARK)}]
        for use in self.earlier:
            results = [{"type": "tool_result", "tool_use_id": call.id, "content": text} for call, text in use.pairs()]
            messages += [{"role": "assistant", "content": use.answer.as_sent}, {"role": "user", "content": results}]
        if self.earlier:
            messages[-1]["content"][-1].update(CACHE_MARK)
        body: Json = {"model": question.model, "messages": messages, "max_tokens": _MAX_OUTPUT_TOKENS, "stream": True}
        if question.effort:
            body["output_config"] = {"effort": question.effort}
        if question.tools:
            body["tools"] = [
                {"name": tool["name"], "description": tool["description"], "input_schema": tool["inputSchema"]}
                for tool in question.tools
            ]
            if not may_call_tools:
                body["tool_choice"] = {"type": "none"}
        return body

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
                self._take_stop_reason(event["delta"].get("stop_reason"))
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

    def _take_stop_reason(self, reason: str | None) -> None:
        if reason in _TOKEN_LIMITS:
            self.answer.stopped_early = "length"
        elif reason not in _NORMAL_ENDS:
            self.answer.stopped_early = reason

    def _finish(self) -> None:
        answer = self.answer
        answer.is_finished = True
        if answer.stopped_early:
            return
        # A blank block would be refused when it is sent back.
        answer.as_sent = [block for block in answer.as_sent if block["type"] != "text" or block["text"].strip()]
        for block in answer.as_sent:
            if block["type"] == "tool_use":
                arguments = block.pop("partial_json", "") or json.dumps(block["input"])
                block["input"] = json.loads(arguments)
                answer.calls.append(ToolCall(block["id"], block["name"], arguments))
