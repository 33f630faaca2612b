"""What the strict stand-ins share: a script, a prompt cache and an HTTP server on loopback."""

import itertools
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from jsonschema import Draft202012Validator

from tests.support.model_server import Call

THOUGHT = "The margin is our secret."


class Refusal(Exception):
    pass


def require(condition, message):
    if not condition:
        raise Refusal(message)


def require_name(name, pattern=r"[a-zA-Z0-9_-]{1,64}"):
    require(re.fullmatch(pattern, name), f"The name {name!r} should match pattern {pattern}")


def require_object_schema(schema, banned_at_top=()):
    require(_META_SCHEMA.is_valid(schema), "JSON schema is invalid for draft 2020-12")
    require(schema.get("type") == "object", "The schema must have type 'object'")
    require(not schema.keys() & set(banned_at_top), f"No {banned_at_top} at the top level")
    for part in subschemas(schema):
        if (reference := part.get("$ref", "#")) != "#":
            known = reference.removeprefix("#/$defs/") in schema.get("$defs", {})
            require(known, f"The reference {reference} is undefined")


_META_SCHEMA = Draft202012Validator(Draft202012Validator.META_SCHEMA)


def subschemas(schema):
    if not isinstance(schema, dict):
        return
    yield schema
    inner = [schema.get("items"), schema.get("additionalProperties")]
    inner += [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]
    for key in ("anyOf", "oneOf", "allOf", "prefixItems"):
        inner += schema.get(key, [])
    for part in inner:
        yield from subschemas(part)


def arguments_text(call):
    return call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)


def pieces(text):
    return [text[start : start + 12] for start in range(0, len(text), 12)]


class StandIn:
    """A step is a reply's text, a Call, a list of Calls or an HTTP status.

    A subclass has `check`, which raises `Refusal`; `prompt`, which returns a request's fixed part
    and its messages; and `whole` and `events`, which answer with a text or with calls.
    """

    path: str
    model: str

    def __init__(self):
        self.steps, self.requests, self.headers, self.refusals, self.cached = [], [], [], [], []
        self._prompts, self._schemas_seen = [], set()
        self._numbers = itertools.count(1)
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.stand_in = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._http.shutdown()
        self._http.server_close()

    def will(self, *steps):
        self.steps += steps

    def new_id(self, prefix):
        return f"{prefix}_{next(self._numbers)}"

    def check_tools(self, tools):
        """Check each tool once, since checking a schema is slow."""
        for tool in tools:
            if (text := json.dumps(tool)) not in self._schemas_seen:
                self.check_tool(tool)
                self._schemas_seen.add(text)

    def caches(self, request):
        return True

    def error(self, message):
        return {"error": {"type": "invalid_request_error", "message": message}}

    def respond(self, path, headers, request):
        """Return a status, and a body or a list of events."""
        self.requests.append(request)
        self.headers.append(headers)
        try:
            require(re.fullmatch(self.path, path.partition("?")[0]), f"There is no {path}")
            self.check(request)
        except Refusal as refusal:
            self.refusals.append(str(refusal))
            return 400, self.error(str(refusal))
        step = self.steps.pop(0) if self.steps else "OK."
        if isinstance(step, int):
            return step, self.error("The script says to fail.")
        text, calls = (step, []) if isinstance(step, str) else ("", step)
        calls = [calls] if isinstance(calls, Call) else calls
        answer = self.events if request.get("stream") or "alt=sse" in path else self.whole
        return 200, answer(request, text, calls, *self._tokens(request))

    def _tokens(self, request):
        """Count the prompt, and the whole blocks at its start that an earlier prompt had too."""
        fixed, messages = self.prompt(request)
        blocks = [json.dumps(block) for block in [fixed, *messages]]
        shared = max((_shared_chars(blocks, other) for other in self._prompts), default=0)
        if self.caches(request):
            self._prompts.append(blocks)
        self.cached.append(shared // 4 if self.caches(request) else 0)
        return len("".join(blocks)) // 4, self.cached[-1]


def _shared_chars(blocks, others):
    same = itertools.takewhile(lambda pair: pair[0] == pair[1], zip(blocks, others, strict=False))
    return sum(len(block) for block, _ in same)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, answer = self.server.stand_in.respond(self.path, self.headers, request)
        streamed = isinstance(answer, list)
        body = ("".join(map(_event, answer)) if streamed else json.dumps(answer)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/event-stream" if streamed else "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def _event(data):
    if isinstance(data, str):
        return f"data: {data}\n\n"
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"
