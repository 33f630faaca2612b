"""Telegram's Bot API on loopback, with its limits, its offsets and its refusals."""

import contextlib
import itertools
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN = "4242:AAf-secret_part"


def update(id, text="Hello", user=5, chat=None, **more):
    """With `chat`, in that group."""
    place = {"id": chat, "type": "supergroup"} if chat else {"id": user, "type": "private"}
    sender = {"id": user, "is_bot": False, "first_name": "A"}
    message = {"message_id": id, "date": 1900000000, "from": sender, "chat": place, **more}
    return {"update_id": id, "message": message if text is None else {**message, "text": text}}


def refusal(status, description, **parameters):
    answer = {"ok": False, "error_code": status, "description": description}
    return {**answer, "parameters": parameters} if parameters else answer


def too_many(seconds):
    return refusal(429, f"Too Many Requests: retry after {seconds}", retry_after=seconds)


class BotApi:
    """`refusals` answer the next calls of sendMessage. A None among them lets one through."""

    def __init__(self):
        self.unconfirmed = []
        self.sent = []
        self.tried_at = []
        self.refusals = []
        self.methods = []
        self.webhook = None
        self.displaced = 0
        self._ids = itertools.count(1)
        self._poll = None
        self._changed = threading.Condition()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.api = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._http.shutdown()
        self._http.server_close()

    def write(self, *arguments, **options):
        """A user writes to the bot."""
        with self._changed:
            self.unconfirmed.append(update(next(self._ids), *arguments, **options))
            self._changed.notify_all()

    def texts(self, chat=5):
        return [text for to, text in self.sent if to == chat]

    def answer(self, path, given):
        _, bot, method = path.split("/")
        if bot != f"bot{TOKEN}":
            return refusal(401, "Unauthorized")
        with self._changed:
            self.methods.append(method)
            result = True
            if method == "getUpdates":
                return self._get_updates(given)
            if method == "sendMessage":
                return self._send_message(given)
            if method == "getMe":
                result = {"id": 4242, "is_bot": True, "first_name": "Tea", "username": "tea_bot"}
            elif method in ("setWebhook", "deleteWebhook"):
                self.webhook = given if method == "setWebhook" else None
            elif method != "sendChatAction":
                return refusal(404, "Not Found")
            return {"ok": True, "result": result}

    def _get_updates(self, given):
        if self.webhook:
            return refusal(409, "Conflict: can't use getUpdates method while webhook is active")
        offset = given.get("offset", 0)
        self.unconfirmed = [each for each in self.unconfirmed if each["update_id"] >= offset]
        self._poll = mine = object()
        self._changed.notify_all()
        self._changed.wait_for(
            lambda: self.unconfirmed or self._poll is not mine, min(given.get("timeout", 0), 50)
        )
        if self._poll is not mine:
            self.displaced += 1
            return refusal(409, "Conflict: terminated by other getUpdates request")
        return {"ok": True, "result": self.unconfirmed[:100]}

    def _send_message(self, given):
        self.tried_at.append(time.monotonic())
        if self.refusals and (refused := self.refusals.pop(0)):
            return refused
        text = given["text"]
        if not text.strip():
            return refusal(400, "Bad Request: message text is empty")
        if len(text.encode("utf-16-le")) > 2 * 4096:
            return refusal(400, "Bad Request: message is too long")
        if given.get("parse_mode") and ("<" in text or "_" in text):
            return refusal(400, "Bad Request: can't parse entities")
        self.sent.append((given["chat_id"], text))
        return {"ok": True, "result": {"message_id": len(self.sent), "text": text}}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_POST(self):
        given = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = self.server.api.answer(self.path, given)
        body = json.dumps(answer).encode()
        with contextlib.suppress(ConnectionError):
            self.send_response(answer.get("error_code", 200))
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)
