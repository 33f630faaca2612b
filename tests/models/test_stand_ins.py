"""Each stand-in takes a sound request, and refuses it once one thing is wrong."""

import json
from http.client import HTTPConnection

import pytest

from tests.support.providers import Anthropic, DeepSeek, Gemini, OpenAIChat, OpenAIResponses, Vllm
from tests.support.providers.gemini import SIGNATURE

GONE = object()
SCHEMA = {"type": "object", "properties": {"key": {"type": "string"}}}
CALL = {"name": "get", "arguments": "{}"}
USER = {"role": "user", "content": "Hi"}
CHAT = {
    "reasoning_effort": "none",
    "tools": [{"type": "function", "function": {"name": "get", "parameters": SCHEMA}}],
    "messages": [
        {"role": "system", "content": "Sell."},
        USER,
        {
            "role": "assistant",
            "reasoning_content": "",
            "tool_calls": [{"id": "c", "function": CALL}],
        },
        {"role": "tool", "tool_call_id": "c", "content": "1"},
    ],
}
USE = {"type": "tool_use", "id": "c", "name": "get", "input": {}}
SOUND = {
    OpenAIChat: CHAT,
    DeepSeek: {**CHAT, "reasoning_effort": "high"},
    Vllm: CHAT,
    Anthropic: {
        "max_tokens": 9,
        "tools": [{"name": "get", "input_schema": SCHEMA}],
        "messages": [
            USER,
            {"role": "assistant", "content": [{"type": "text", "text": "Wait."}, USE]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c"}]},
        ],
    },
    OpenAIResponses: {
        "store": False,
        "tools": [{"type": "function", "name": "get", "parameters": SCHEMA}],
        "input": [
            USER,
            {"type": "reasoning", "id": "rs", "encrypted_content": "sealed:rs"},
            {"type": "function_call", "call_id": "c", **CALL},
            {"type": "function_call_output", "call_id": "c", "output": "1"},
        ],
    },
    Gemini: {
        "tools": [{"functionDeclarations": [{"name": "get", "parametersJsonSchema": SCHEMA}]}],
        "contents": [
            {"role": "user", "parts": [{"text": "Hi"}]},
            {"role": "model", "parts": [{"functionCall": CALL, "thoughtSignature": SIGNATURE}]},
            {"role": "user", "parts": [{"functionResponse": {"name": "get"}}]},
        ],
    },
}
FAULTS = [
    (Anthropic, "max_tokens", GONE, "max_tokens"),
    (Anthropic, "tools.0.name", "цена", "pattern"),
    (Anthropic, "tools.0.input_schema.anyOf", [{}], "top level"),
    (Anthropic, "tools.0.input_schema.properties.filter[id]", {}, "pattern"),
    (Anthropic, "tools.0.input_schema.properties.key.required", True, "2020-12"),
    (Anthropic, "messages.0", GONE, "first message"),
    (Anthropic, "messages.1", GONE, "no tool_use"),
    (Anthropic, "messages.2", USER, "no tool_result"),
    (Anthropic, "messages.2", GONE, "must end"),
    (Anthropic, "messages.1.content.0.text", " ", "non-empty"),
    (Anthropic, "messages.1.content.0", {"type": "thinking", "thinking": "Hm"}, "signature"),
    (OpenAIChat, "tools.0.function.name", "a.b", "pattern"),
    (OpenAIChat, "tools.0.function.parameters.oneOf", [{}], "top level"),
    (OpenAIChat, "tools.0.function.parameters.properties.key.type", "array", "missing items"),
    (OpenAIChat, "tools.0.function.strict", True, "additionalProperties"),
    (OpenAIChat, "messages.2.tool_calls.0.function.name", "a b", "pattern"),
    (OpenAIChat, "messages.2", GONE, "answers no tool call"),
    (OpenAIChat, "messages.3", USER, "must be followed"),
    (OpenAIChat, "reasoning_effort", GONE, "reasoning_effort"),
    (OpenAIChat, "max_tokens", 9, "max_completion_tokens"),
    (DeepSeek, "messages.2.reasoning_content", GONE, "reasoning_content"),
    (DeepSeek, "tool_choice", "required", "tool_choice"),
    (DeepSeek, "messages.3", GONE, "must be followed"),
    (Vllm, "messages.1.role", "system", "at the beginning"),
    (Vllm, "messages.0", USER, "alternate"),
    (Vllm, "messages.1", GONE, "alternate"),
    (Vllm, "messages.2.tool_calls.0.function.arguments", "{", "not JSON"),
    (OpenAIResponses, "input.1.encrypted_content", GONE, "not persisted"),
    (OpenAIResponses, "input.1", {"type": "item_reference", "id": "rs"}, "not persisted"),
    (OpenAIResponses, "input.1.encrypted_content", "other", "verified"),
    (OpenAIResponses, "input.2", USER, "following item"),
    (OpenAIResponses, "input.3", GONE, "No tool output"),
    (OpenAIResponses, "input.3.call_id", "d", "No tool call"),
    (OpenAIResponses, "previous_response_id", "resp", "not found"),
    (Gemini, "tools.0.functionDeclarations.0.name", "1st", "pattern"),
    (Gemini, "contents.0", GONE, "after a user turn"),
    (Gemini, "contents.0.parts", [], "not be empty"),
    (Gemini, "contents.1.parts.0.thoughtSignature", GONE, "missing a thought_signature"),
    (Gemini, "contents.1.parts.0.thoughtSignature", "b3RoZXI=", "Corrupted"),
    (Gemini, "contents.2.parts", [{"text": "Well?"}], "needs its response"),
]


def changed(request, place, value):
    part = request = json.loads(json.dumps(request))
    *parents, last = [int(key) if key.isdigit() else key for key in place.split(".")]
    for key in parents:
        part = part[key]
    if value is GONE:
        del part[last]
    else:
        part[last] = value
    return request


def post(stand_in, request):
    is_gemini = isinstance(stand_in, Gemini)
    path = "/v1beta/models/any:generateContent" if is_gemini else stand_in.path
    connection = HTTPConnection(stand_in.url.removeprefix("http://"))
    connection.request("POST", path, json.dumps({"model": "any", **request}))
    with connection.getresponse() as response:
        return response.status, json.load(response)


@pytest.mark.parametrize(("kind", "place", "value", "cause"), FAULTS)
def test_a_fault_is_refused(kind, place, value, cause):
    with kind() as stand_in:
        assert post(stand_in, SOUND[kind])[0] == 200
        status, body = post(stand_in, changed(SOUND[kind], place, value))
    assert status == 400
    assert cause in body["error"]["message"]


def test_claudes_thinking_is_bound_to_what_came_before():
    request = {"max_tokens": 9, "system": "Sell.", "messages": [USER]}
    with Anthropic() as stand_in:
        answer = {"role": "assistant", "content": post(stand_in, request)[1]["content"]}
        request["messages"] += [answer, USER]
        assert post(stand_in, request)[0] == 200
        assert post(stand_in, {**request, "system": "Sell more."})[0] == 400
    assert stand_in.cached == [0, 0]
