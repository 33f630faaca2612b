"""Three servers that speak Chat Completions: OpenAI, DeepSeek, and vLLM with a strict template."""

import json
from itertools import pairwise

from tests.support.providers.base import (
    THOUGHT,
    Refusal,
    StandIn,
    arguments_text,
    pieces,
    require,
    require_name,
    require_object_schema,
    subschemas,
)


def check_openai_function(function):
    require_name(function["name"])
    schema = function["parameters"]
    require_object_schema(schema, ("oneOf", "anyOf", "allOf", "enum", "not"))
    for part in subschemas(schema):
        require(part.get("type") != "array" or "items" in part, "array schema missing items")
        if function.get("strict"):
            require("allOf" not in part, "'allOf' is not permitted")
        if function.get("strict") and part.get("type") == "object":
            require(part.get("additionalProperties") is False, "additionalProperties must be false")
            require(set(part.get("required", [])) == set(part["properties"]), "All are required")


class ChatCompletions(StandIn):
    path = "/v1/chat/completions"
    thinking_field = None

    def prompt(self, request):
        first, *rest = request["messages"]
        return [request.get("tools"), first], rest

    def check_tool(self, tool):
        require_name(tool["function"]["name"])
        require_object_schema(tool["function"]["parameters"])

    def check(self, request):
        self.check_tools(request.get("tools", []))
        require(request.get("stream") or "stream_options" not in request, "stream_options: stream")
        waiting = []
        for message in request["messages"]:
            if message["role"] == "tool":
                require(message["tool_call_id"] in waiting, "A tool message answers no tool call")
                waiting.remove(message["tool_call_id"])
                continue
            require(not waiting, "tool_calls must be followed by tool messages")
            waiting = [call["id"] for call in message.get("tool_calls", [])]
            require(
                waiting or message.get("content") is not None, "content or tool_calls is needed"
            )
        require(not waiting, "tool_calls must be followed by tool messages")

    def usage(self, tokens, cached):
        counts = {"prompt_tokens": tokens, "completion_tokens": 5, "total_tokens": tokens + 5}
        return {**counts, "prompt_tokens_details": {"cached_tokens": cached}}

    def whole(self, request, text, calls, tokens, cached):
        message = {"role": "assistant", "content": text or None}
        if self.thinking_field:
            message[self.thinking_field] = THOUGHT
        for call in calls:
            function = {"name": call.name, "arguments": arguments_text(call)}
            made = {"id": self.new_id("call"), "type": "function", "function": function}
            message.setdefault("tool_calls", []).append(made)
        finish = "tool_calls" if calls else "stop"
        return {
            "id": self.new_id("chatcmpl"),
            "object": "chat.completion",
            "created": 1,
            "model": request["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": self.usage(tokens, cached),
        }

    def call_fragments(self, calls):
        for index, call in enumerate(calls):
            yield {**call, "index": index, "function": {**call["function"], "arguments": ""}}
            for piece in pieces(call["function"]["arguments"]):
                yield {"index": index, "function": {"arguments": piece}}

    def events(self, request, *arguments):
        whole = self.whole(request, *arguments)
        [choice], usage = whole.pop("choices"), whole.pop("usage")
        message, head = choice["message"], {**whole, "object": "chat.completion.chunk"}
        deltas = [{"role": "assistant"}]
        deltas += [{self.thinking_field: THOUGHT}] if self.thinking_field else []
        deltas += [{"content": piece} for piece in pieces(message["content"] or "")]
        deltas += [{"tool_calls": [f]} for f in self.call_fragments(message.get("tool_calls", []))]
        choices = [{"index": 0, "delta": delta} for delta in deltas]
        choices.append({"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]})
        chunks = [{**head, "choices": [each]} for each in choices]
        if request.get("stream_options", {}).get("include_usage"):
            chunks.append({**head, "choices": [], "usage": usage})
        return [*chunks, "[DONE]"]


class OpenAIChat(ChatCompletions):
    model = "openai-chat:gpt-6.1-terra"

    @property
    def variables(self):
        return {"OPENAI_API_KEY": "key", "OPENAI_BASE_URL": f"{self.url}/v1"}

    def check_tool(self, tool):
        check_openai_function(tool["function"])

    def check(self, request):
        super().check(request)
        require("max_tokens" not in request, "Use max_completion_tokens instead of max_tokens")
        thinks = request.get("reasoning_effort") != "none"
        require(not (thinks and "tools" in request), "Function tools need reasoning_effort none")
        require(not (thinks and "temperature" in request), "temperature is not supported")
        for call in _calls_in(request):
            require_name(call["function"]["name"])


class DeepSeek(ChatCompletions):
    model = "deepseek:deepseek-flash"
    thinking_field = "reasoning_content"

    @property
    def variables(self):
        return {"DEEPSEEK_API_KEY": "key"}

    def check(self, request):
        super().check(request)
        require(all(m["role"] != "developer" for m in request["messages"]), "Unknown role")
        switch = request.get("thinking", {}).get("type")
        if switch != "disabled" and request.get("reasoning_effort") != "none":
            free = request.get("tool_choice", "auto") in ("auto", "none")
            require(free, "Thinking mode does not support this tool_choice")
            require(
                all("reasoning_content" in m for m in request["messages"] if "tool_calls" in m),
                "The reasoning_content in the thinking mode must be passed back to the API",
            )

    def usage(self, tokens, cached):
        own = {"prompt_cache_hit_tokens": cached, "prompt_cache_miss_tokens": tokens - cached}
        return super().usage(tokens, cached) | own


class Vllm(ChatCompletions):
    """Its chat template is as strict as Qwen3.5's and Gemma 3's together."""

    thinking_field = "reasoning"

    @property
    def model(self):
        return {"name": "Qwen/Qwen3-8B", "base_url": f"{self.url}/v1"}

    @property
    def variables(self):
        return {}

    def check(self, request):
        super().check(request)
        roles = [message["role"] for message in request["messages"]]
        require("developer" not in roles, "Unexpected message role")
        require("system" not in roles[1:], "System message must be at the beginning")
        said = [role for role in roles if role != "system"]
        require(said[:1] == ["user"], "Conversation roles must alternate, from the user's on")
        for before, role in pairwise(said):
            in_turn = role == "tool" or (role == "assistant") != (before == "assistant")
            require(in_turn, "Conversation roles must alternate")
        for call in _calls_in(request):
            try:
                json.loads(call["function"]["arguments"])
            except ValueError:
                raise Refusal("A call's arguments are not JSON") from None


def _calls_in(request):
    return [call for message in request["messages"] for call in message.get("tool_calls", [])]
