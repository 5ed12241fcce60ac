"""OpenAI's Responses API."""

from ...events import Usage
from .completions import function_of
from .exchange import Exchange, Json, ToolCall

_CACHE_FIELD = "prompt_cache_breakpoint"


class Responses(Exchange):
    """OpenAI is asked to store nothing, so each request repeats the earlier answers, with their sealed reasoning."""

    path = "responses"
    proper_ends = ("completed",)
    optional_fields = (_CACHE_FIELD,)  # only gpt-5.6 and later know it; earlier models cache without being asked

    def body(self, *, may_call_tools: bool) -> Json:
        query = self.query
        cache_mark = {} if _CACHE_FIELD in query.unknown_fields else {_CACHE_FIELD: {"mode": "explicit"}}
        items: list[Json] = [{"role": "user", "content": query.prompt_blocks("input_text", cache_mark)}]
        for use in self.earlier:
            items += use.answer.as_sent
            items += [
                {"type": "function_call_output", "call_id": call.id, "output": text} for call, text in use.pairs()
            ]
        body: Json = {"model": query.model.name, "input": items, "stream": True, "store": False}
        if query.effort:
            body["reasoning"] = {"effort": query.effort}
        if query.tools:
            # Strict functions cannot have optional arguments.
            body["tools"] = [{"type": "function", "strict": False, **function_of(tool)} for tool in query.tools]
            if not may_call_tools:
                body["tool_choice"] = "none"
        return body

    def take(self, event: Json) -> None:
        self._alive()
        match event["type"]:
            case "response.output_text.delta":
                self._write(event["delta"])
            case "response.output_item.done":
                self._take_item(event["item"])
            case "response.refusal.done":
                self.answer.end = "refusal"
            case "response.completed" | "response.incomplete":
                self._finish(event["response"], event["type"].removeprefix("response."))

    def _take_item(self, item: Json) -> None:
        self.answer.as_sent.append(item)
        if item["type"] == "function_call":
            self.answer.calls.append(ToolCall(item["call_id"], item["name"], item["arguments"]))
        elif item.get("phase") == "commentary":  # a remark on its own progress, before the message
            self.answer.text = ""

    def _finish(self, response: Json, status: str) -> None:
        answer, usage = self.answer, response.get("usage") or {}
        details = usage.get("input_tokens_details") or {}
        answer.model = response.get("model")
        answer.end = answer.end or (response.get("incomplete_details") or {}).get("reason") or status
        answer.usage = Usage(
            input_tokens=usage.get("input_tokens"),
            output_tokens=usage.get("output_tokens"),
            cache_read_tokens=details.get("cached_tokens"),
            cache_write_tokens=details.get("cache_write_tokens"),
        )
