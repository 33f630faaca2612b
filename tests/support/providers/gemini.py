"""The Gemini API, with a model that signs its calls and wants the signatures back."""

import base64
import json

from tests.support.providers.base import (
    THOUGHT,
    StandIn,
    arguments_text,
    require,
    require_name,
    require_object_schema,
)

SIGNATURE = base64.b64encode(b"signed by the model").decode()
# Google documents this one for calls that another model made.
_PLACEHOLDER = base64.b64encode(b"skip_thought_signature_validator").decode()


class Gemini(StandIn):
    path = r"/v1beta/models/[\w.-]+:(generateContent|streamGenerateContent)"
    model = "google:gemini-3.8-flash"

    @property
    def variables(self):
        return {"GOOGLE_API_KEY": "key", "GOOGLE_GEMINI_BASE_URL": self.url}

    def error(self, message):
        return {"error": {"code": 400, "status": "INVALID_ARGUMENT", "message": message}}

    def prompt(self, request):
        return [request.get("tools"), request.get("systemInstruction")], request["contents"]

    def check_tool(self, tool):
        for function in tool["functionDeclarations"]:
            require_name(function["name"], r"[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}")
            schema = function.get("parametersJsonSchema") or function["parameters_json_schema"]
            require_object_schema(schema)

    def check(self, request):
        self.check_tools(request.get("tools", []))
        contents, waiting, unsigned, before = request["contents"], [], False, None
        for content in contents:
            role, parts = content["role"], content["parts"]
            require(role in ("user", "model"), "Please use a valid role: user, model")
            require(parts, "contents.parts must not be empty")
            results = [p["functionResponse"]["name"] for p in parts if "functionResponse" in p]
            require(sorted(results) == sorted(waiting), "Each function call needs its response")
            calls = [part for part in parts if "functionCall" in part]
            require(not calls or before == "user", "A function call must come after a user turn")
            for part in parts:
                signature = part.get("thoughtSignature", SIGNATURE)
                require(signature in (SIGNATURE, _PLACEHOLDER), "Corrupted thought signature")
                require(part.get("text") != "" or len(part) > 1, "The text parameter is empty")
            # Only the steps since the user's latest text are checked.
            unsigned &= role == "model" or bool(results)
            unsigned |= bool(calls) and "thoughtSignature" not in calls[0]
            waiting, before = [call["functionCall"]["name"] for call in calls], role
        require(before == "user", "The request must end with a user turn")
        require(not unsigned, "Function call is missing a thought_signature")

    def whole(self, request, text, calls, tokens, cached):
        parts = [{"text": text}] if text else []
        for call in calls:
            made = {"name": call.name, "args": json.loads(arguments_text(call))}
            parts.append({"functionCall": made})
        if parts:
            parts[0 if calls else -1]["thoughtSignature"] = SIGNATURE
        content = {"role": "model", "parts": [{"text": THOUGHT, "thought": True}, *parts]}
        usage = {"promptTokenCount": tokens, "candidatesTokenCount": 5}
        usage |= {"cachedContentTokenCount": cached, "totalTokenCount": tokens + 5}
        return {
            "candidates": [{"content": content, "finishReason": "STOP"}],
            "usageMetadata": usage,
            "modelVersion": self.model.partition(":")[2],
            "responseId": self.new_id("response"),
        }

    def events(self, *arguments):
        whole = self.whole(*arguments)
        parts = whole["candidates"][0]["content"]["parts"]
        candidates = [{"content": {"role": "model", "parts": [part]}} for part in parts]
        candidates[-1]["finishReason"] = "STOP"
        return [{**whole, "candidates": [candidate]} for candidate in candidates]
