"""A scripted model behind OpenAI Chat Completions on loopback. It is as strict as a provider."""

import json
import socket
import struct
import threading
import time
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from deskhand.models.briefing import without_note


@dataclass
class Call:
    name: str
    arguments: dict | str
    id: str | None = None


@dataclass
class Slow:
    seconds: float
    step: object


@dataclass
class Saying:
    """Text that comes with tool calls."""

    text: str
    calls: list


@dataclass
class Cut:
    """A reply that ends early. With no `finish`, a stream stops, and with `reset` it is reset."""

    text: str
    finish: str | None = None
    reset: bool = False


@dataclass
class Dripping:
    """A stream that pauses after each piece of its text. A piece that is None is a keep-alive."""

    pieces: Iterable
    seconds: float


@dataclass
class Busy:
    """A 429 that may be tried again."""

    seconds: float


def echo_result(request):
    """A step that replies with the last tool result."""
    return request["messages"][-1]["content"]


def unpaired(messages):
    waiting = set()
    for message in messages:
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                return "a result without its call"
            waiting.remove(message["tool_call_id"])
        elif waiting:
            return "a call without its result"
        else:
            waiting = {call["id"] for call in message.get("tool_calls") or []}
    return "a call without its result" if waiting else None


class ModelServer:
    """A step is a reply's text, a Call, a list of Calls, an HTTP status, or a function of the
    request that gives one of those. When the script has run out, `otherwise` is the step."""

    def __init__(self, *steps, otherwise="OK."):
        self.steps = list(steps)
        self.otherwise = otherwise
        self.requests = []
        """In these, as for the steps, the customer's texts are without their notes."""
        self.as_sent = []
        self.headers = []
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.script = self
        self.base_url = f"http://127.0.0.1:{self._http.server_port}/v1"
        self.setting = {"name": "scripted", "base_url": self.base_url}

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._http.shutdown()
        self._http.server_close()

    def will(self, *steps):
        self.steps += steps

    def texts(self, role, request=-1):
        return [m["content"] for m in self.requests[request]["messages"] if m["role"] == role]

    def tool_names(self, request=-1):
        return [tool["function"]["name"] for tool in self.requests[request].get("tools", [])]

    def next_step(self, request):
        step = self.steps.pop(0) if self.steps else self.otherwise
        while callable(step) or isinstance(step, Slow):
            if isinstance(step, Slow):
                time.sleep(step.seconds)
            step = step.step if isinstance(step, Slow) else step(request)
        return [step] if isinstance(step, Call) else step


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        script = self.server.script
        script.as_sent.append(request)
        request = {**request, "messages": list(map(_without_note, request["messages"]))}
        script.requests.append(request)
        script.headers.append(self.headers)
        fault = unpaired(request["messages"])
        step = 400 if fault else script.next_step(request)
        if isinstance(step, int):
            message = fault or f"Refused for {self.headers['Authorization']}"
            return self._send(step, "application/json", json.dumps({"error": {"message": message}}))
        if isinstance(step, Busy):
            return self._send(429, "application/json", "{}", {"Retry-After": str(step.seconds)})
        if isinstance(step, Dripping):
            return self._drip(step)
        return self._answer(step, request.get("stream"))

    def _drip(self, step):
        def write(**choice):
            chunk = {
                "id": "reply",
                "created": 1,
                "model": "scripted",
                "choices": [{"index": 0, **choice}],
            }
            self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")
        for piece in step.pieces:
            if piece is None:
                self.wfile.write(b": keep-alive\n\n")
            else:
                write(delta={"content": piece})
            time.sleep(step.seconds)
        write(delta={}, finish_reason="stop")

    def _answer(self, step, stream):
        text = step if isinstance(step, str) else getattr(step, "text", None)
        message, finish = {"role": "assistant", "content": text}, getattr(step, "finish", "stop")
        deltas = [{"content": text[start : start + 5]} for start in range(0, len(text or ""), 5)]
        if asked := step if isinstance(step, list) else getattr(step, "calls", None):
            calls = [_wire_call(index, call) for index, call in enumerate(asked)]
            message["tool_calls"], finish = calls, "tool_calls"
            deltas.append({"role": "assistant", "tool_calls": calls})
        usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
        head = {"id": "reply", "created": 1, "model": "scripted"}
        if not stream:
            choice = {"index": 0, "message": message, "finish_reason": finish}
            body = {**head, "object": "chat.completion", "choices": [choice], "usage": usage}
            return self._send(200, "application/json", json.dumps(body))
        head["object"] = "chat.completion.chunk"
        chunks = [{**head, "choices": [{"index": 0, "delta": delta}]} for delta in deltas]
        if finish is None:
            events = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks)
            return (
                self._break_off(events)
                if step.reset
                else self._send(200, "text/event-stream", events)
            )
        last = {"index": 0, "delta": {}, "finish_reason": finish}
        chunks.append({**head, "choices": [last], "usage": usage})
        events = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks)
        return self._send(200, "text/event-stream", f"{events}data: [DONE]\n\n")

    def _break_off(self, events):
        self.wfile.write(f"HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n{events}".encode())
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    def _send(self, status, content_type, text, headers=None):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(text.encode())))
        for header in (headers or {"X-Should-Retry": "false"}).items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(text.encode())


def _without_note(message):
    is_text = message["role"] == "user" and isinstance(message["content"], str)
    return {**message, "content": without_note(message["content"])} if is_text else message


def _wire_call(index, call):
    arguments = call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)
    function = {"name": call.name, "arguments": arguments}
    return {
        "index": index,
        "id": call.id or uuid.uuid4().hex,
        "type": "function",
        "function": function,
    }
