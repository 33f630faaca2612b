"""OpenAI's Responses API, with a model that reasons. It stores a response unless told not to."""

from tests.support.providers.base import (
    THOUGHT,
    StandIn,
    arguments_text,
    pieces,
    require,
    require_name,
)
from tests.support.providers.chat import check_openai_function


class OpenAIResponses(StandIn):
    path = "/v1/responses"
    model = "openai:gpt-6.1-terra"

    def __init__(self):
        super().__init__()
        self.stored = set()
        self._reasoning_before = {}

    @property
    def variables(self):
        return {"OPENAI_API_KEY": "key", "OPENAI_BASE_URL": f"{self.url}/v1"}

    def prompt(self, request):
        items = request["input"]
        system = [item for item in items if item.get("role") in ("system", "developer")]
        fixed = [request.get("tools"), request.get("instructions"), system]
        return fixed, [item for item in items if item not in system]

    def check_tool(self, tool):
        check_openai_function(tool)

    def check(self, request):
        self.check_tools(request.get("tools", []))
        thinks = request.get("reasoning", {}).get("effort") != "none"
        require(not (thinks and "temperature" in request), "temperature is not supported")
        if previous := request.get("previous_response_id"):
            require(previous in self.stored, f"Previous response {previous} not found")
        items, waiting = request["input"], set()
        ids = [item["id"] for item in items if item.get("id")]
        require(len(ids) == len(set(ids)), "Duplicate item found")
        for item, following in zip(items, [*items[1:], {}], strict=True):
            kind = item.get("type")
            if kind in ("reasoning", "item_reference"):
                self._check_reference(item, following)
            elif kind == "function_call":
                require_name(item["name"])
                waiting.add(item["call_id"])
            elif kind == "function_call_output":
                require(item["call_id"] in waiting, "No tool call found for function call output")
                waiting.remove(item["call_id"])
            if needed := self._reasoning_before.get(item.get("id")):
                require(needed in ids, "An item was provided without its required reasoning item")
        require(not waiting, "No tool output found for function call")

    def _check_reference(self, item, following):
        if content := item.get("encrypted_content"):
            own = content == f"sealed:{item['id']}" if "id" in item else "sealed:" in content
            require(own, "The encrypted content could not be verified")
        else:
            found = item.get("id") in self.stored
            require(found, "Item not found. Items are not persisted when store is set to false")
        if item["type"] == "reasoning":
            followed = following.get("role") == "assistant" or "arguments" in following
            require(followed, "Reasoning was provided without its required following item")

    def whole(self, request, text, calls, tokens, cached):
        summary = [{"type": "summary_text", "text": THOUGHT}]
        reasoning = {"type": "reasoning", "id": self.new_id("rs"), "summary": summary}
        if "reasoning.encrypted_content" in request.get("include", []):
            reasoning["encrypted_content"] = f"sealed:{reasoning['id']}"
        items = []
        if text:
            content = [{"type": "output_text", "text": text, "annotations": []}]
            message = {"type": "message", "role": "assistant", "content": content}
            items.append({**message, "id": self.new_id("msg"), "status": "completed"})
        for call in calls:
            made = {"type": "function_call", "name": call.name, "arguments": arguments_text(call)}
            items.append({**made, "id": self.new_id("fc"), "call_id": self.new_id("call")})
        self._reasoning_before |= {item["id"]: reasoning["id"] for item in items}
        usage = {
            "input_tokens": tokens,
            "input_tokens_details": {"cached_tokens": cached},
            "output_tokens": 5,
            "output_tokens_details": {"reasoning_tokens": 2},
            "total_tokens": tokens + 5,
        }
        head = {"id": self.new_id("resp"), "object": "response", "created_at": 1, "usage": usage}
        output = [reasoning, *items]
        if request.get("store", True):
            self.stored |= {head["id"], *(item["id"] for item in output)}
        return {**head, "model": request["model"], "status": "completed", "output": output}

    def events(self, *arguments):
        response = self.whole(*arguments)
        opening = {**response, "status": "in_progress", "output": [], "usage": None}
        events = [("created", {"response": opening})]
        for index, item in enumerate(response["output"]):
            empty, kind, place, text = _in_deltas(item)
            where = {"output_index": index, "item_id": item["id"], **place}
            events.append(("output_item.added", {"output_index": index, "item": item | empty}))
            events += [(f"{kind}.delta", {**where, "delta": piece}) for piece in pieces(text)]
            events.append(("output_item.done", {"output_index": index, "item": item}))
        events.append(("completed", {"response": response}))
        return [
            {"type": f"response.{kind}", "sequence_number": number, **fields}
            for number, (kind, fields) in enumerate(events)
        ]


def _in_deltas(item):
    if item["type"] == "reasoning":
        return {"summary": []}, "reasoning_summary_text", {"summary_index": 0}, THOUGHT
    if item["type"] == "message":
        place = {"content_index": 0, "logprobs": []}
        return {"content": []}, "output_text", place, item["content"][0]["text"]
    return {"arguments": ""}, "function_call_arguments", {}, item["arguments"]
