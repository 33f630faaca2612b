"""Anthropic's Messages API, with a model that thinks and binds its thinking to what came before."""

import hashlib
import json

from tests.support.providers.base import (
    THOUGHT,
    StandIn,
    arguments_text,
    pieces,
    require,
    require_name,
    require_object_schema,
    subschemas,
)

BINDING_BETA = "thinking-binding-controls-2026-08-01"


class Anthropic(StandIn):
    path = "/v1/messages"
    model = "anthropic:claude-sonnet-5-5"

    @property
    def variables(self):
        return {"ANTHROPIC_API_KEY": "key", "ANTHROPIC_BASE_URL": self.url}

    def error(self, message):
        return {"type": "error", **super().error(message)}

    def prompt(self, request):
        fixed = [request.get("tools"), request.get("system")]
        return _without_cache_marks(fixed), _without_cache_marks(request["messages"])

    def caches(self, request):
        return '"cache_control"' in json.dumps(request)

    def check_tool(self, tool):
        require_name(tool["name"])
        require_object_schema(tool["input_schema"], ("oneOf", "allOf", "anyOf"))
        for part in subschemas(tool["input_schema"]):
            for name in part.get("properties", {}):
                require_name(name, r"[a-zA-Z0-9_.-]{1,64}")

    def check(self, request):
        require("max_tokens" in request, "max_tokens: Field required")
        require(json.dumps(request).count('"cache_control"') <= 4, "At most 4 cache_control blocks")
        forced = request.get("tool_choice", {}).get("type") in ("any", "tool")
        require(not forced, "This model does not support a forced tool_choice")
        self.check_tools(request.get("tools", []))
        messages, waiting, ids = request["messages"], [], []
        require(messages[0]["role"] == "user", "The first message must use the user role")
        require(messages[-1]["role"] == "user", "The conversation must end with a user message")
        for message in messages:
            require(blocks := _blocks(message), "All messages must have non-empty content")
            texts = [block["text"] for block in blocks if block["type"] == "text"]
            require(all(map(str.strip, texts)), "Text content blocks must be non-empty")
            results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
            require(set(results) <= set(waiting), "A tool_result has no tool_use before it")
            first = {block.get("tool_use_id") for block in blocks[: len(waiting)]}
            require(first == set(waiting), "A tool_use has no tool_result immediately after")
            ids += (waiting := [block["id"] for block in blocks if block["type"] == "tool_use"])
        require(len(ids) == len(set(ids)), "tool_use ids must be unique")
        for each in ids:
            require_name(each, r"[a-zA-Z0-9_-]+")
        self._check_thinking(request)

    def _check_thinking(self, request):
        binding = request.get("thinking", {}).get("block_binding", {})
        has_beta = BINDING_BETA in self.headers[-1].get("anthropic-beta", "")
        require(has_beta or not binding, "thinking.block_binding needs its beta header")
        drops = binding.get("prefix_mismatch_behavior") == "drop_block"
        for index, message in enumerate(request["messages"]):
            for block in (each for each in _blocks(message) if each["type"] == "thinking"):
                thought, _, prefix = block.get("signature", "").partition(".")
                require(thought == _digest(block["thinking"]), "Invalid signature in thinking")
                require(
                    drops or prefix == self._prefix(request, index),
                    "Invalid signature. The block is bound to a different conversation",
                )

    def _prefix(self, request, length):
        fixed, messages = self.prompt(request)
        return _digest([fixed, messages[:length]])

    def whole(self, request, text, calls, tokens, cached):
        signature = f"{_digest(THOUGHT)}.{self._prefix(request, len(request['messages']))}"
        content = [{"type": "thinking", "thinking": THOUGHT, "signature": signature}]
        content += [{"type": "text", "text": text}] if text else []
        for call in calls:
            use = {"type": "tool_use", "id": self.new_id("toolu"), "name": call.name}
            content.append({**use, "input": json.loads(arguments_text(call))})
        written = tokens - cached if self.caches(request) else 0
        usage = {
            "input_tokens": tokens - cached - written,
            "cache_creation_input_tokens": written,
            "cache_read_input_tokens": cached,
            "output_tokens": 5,
        }
        head = {"id": self.new_id("msg"), "type": "message", "role": "assistant", "usage": usage}
        stop = "tool_use" if calls else "end_turn"
        return {**head, "model": request["model"], "content": content, "stop_reason": stop}

    def events(self, *arguments):
        message = self.whole(*arguments)
        opening = {**message, "content": [], "stop_reason": None}
        events = [{"type": "message_start", "message": opening}]
        for index, block in enumerate(message["content"]):
            empty, deltas = _in_deltas(block)
            events.append({"type": "content_block_start", "index": index, "content_block": empty})
            events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
            events.append({"type": "content_block_stop", "index": index})
        end = {"delta": {"stop_reason": message["stop_reason"]}, "usage": message["usage"]}
        return [*events, {"type": "message_delta", **end}, {"type": "message_stop"}]


def _in_deltas(block):
    if block["type"] == "tool_use":
        parts = pieces(json.dumps(block["input"]))
        deltas = [{"type": "input_json_delta", "partial_json": part} for part in parts]
        return {**block, "input": {}}, deltas
    fields = [key for key in block if key != "type"]
    deltas = [{"type": f"{key}_delta", key: block[key]} for key in fields]
    return block | dict.fromkeys(fields, ""), deltas


def _blocks(message):
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _without_cache_marks(part):
    if isinstance(part, dict):
        return {k: _without_cache_marks(item) for k, item in part.items() if k != "cache_control"}
    return list(map(_without_cache_marks, part)) if isinstance(part, list) else part


def _digest(value):
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]
