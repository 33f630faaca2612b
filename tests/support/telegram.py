"""Telegram's Bot API on loopback, with its limits, its offsets and its refusals.

aiogram's model of each method judges the requests when the server stops, and may fail the test.
"""

import contextlib
import email.policy
import io
import itertools
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from xml.etree import ElementTree

from PIL import Image
from pydantic import BaseModel

TOKEN = "4242:AAf-secret_part"
_TAGS = {"b", "i", "u", "s", "a", "code", "pre", "blockquote"}


def update(id, text="Hello", user=5, chat=None, **more):
    """With `chat`, in that group."""
    place = {"id": chat, "type": "supergroup"} if chat else {"id": user, "type": "private"}
    sender = {"id": user, "is_bot": False, "first_name": "A"}
    message = {"message_id": id, "date": 1900000000, "from": sender, "chat": place, **more}
    return {"update_id": id, "message": message if text is None else {**message, "text": text}}


def press(id, message, index, user=5):
    """Press a button of a message that the bot has sent."""
    data = message["reply_markup"]["inline_keyboard"][index][0]["callback_data"]
    sender = {"id": user, "is_bot": False, "first_name": "A"}
    query = {"id": str(id), "from": sender, "chat_instance": "1", "message": message, "data": data}
    return {"update_id": id, "callback_query": query}


def refusal(status, description, **parameters):
    answer = {"ok": False, "error_code": status, "description": description}
    return {**answer, "parameters": parameters} if parameters else answer


def too_many(seconds):
    return refusal(429, f"Too Many Requests: retry after {seconds}", retry_after=seconds)


def _judge(method, given):
    from aiogram import methods
    from aiogram.types import BufferedInputFile

    files = {name: each for name, each in given.items() if isinstance(each, tuple)}
    files = {name: BufferedInputFile(data, title) for name, (title, data) in files.items()}
    request = getattr(methods, method[0].upper() + method[1:])(**given | files)
    assert not _unknown_fields(request), method


def _unknown_fields(value):
    if isinstance(value, BaseModel):
        return [*value.model_extra, *_unknown_fields(list(vars(value).values()))]
    return [name for each in value for name in _unknown_fields(each)] if type(value) is list else []


def _shown(html):
    """Return what Telegram shows of a text in HTML, or None if it cannot parse it."""
    with contextlib.suppress(ElementTree.ParseError):
        root = ElementTree.fromstring(f"<b>{html}</b>")
        if all(each.tag in _TAGS for each in root.iter()):
            return "".join(root.itertext())
    return None


class BotApi:
    """`refusals` answer the next sends. A None among them lets one through."""

    def __init__(self):
        self.unconfirmed = []
        self.sent = []
        self.messages = []
        self.uploads = []
        self.files = {}
        self.downloads = []
        self.may_download = threading.Event()
        self.may_download.set()
        self.lost_topics = set()
        self.requests = []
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
        # Importing aiogram takes seconds, which a test that only polls need not pay.
        if set(self.methods) - {"getUpdates", "deleteWebhook"}:
            for method, given in self.requests:
                _judge(method, given)

    def write(self, *arguments, **options):
        """A user writes to the bot."""
        self.push(update(next(self._ids), *arguments, **options))

    def press(self, message, index, user=5):
        self.push(press(next(self._ids), message, index, user))

    def push(self, update):
        with self._changed:
            self.unconfirmed.append(update)
            self._changed.notify_all()

    def file(self, data, **more):
        """Keep a user's file, and return what a message has of it."""
        self.files[id := f"file{len(self.files)}"] = data
        return {"file_id": id, "file_unique_id": id, "file_size": len(data), **more}

    def photo(self, data):
        return [self.file(b"small", width=90, height=90), self.file(data, width=800, height=800)]

    def texts(self, chat=5):
        return [text for to, text in self.sent if to == chat]

    def answer(self, path, given):
        _, bot, method = path.split("/")
        if bot != f"bot{TOKEN}":
            return refusal(401, "Unauthorized")
        with self._changed:
            self.methods.append(method)
            self.requests.append((method, dict(given)))
            return self._carry_out(method, given)

    def _carry_out(self, method, given):
        result = True
        if method == "getUpdates":
            return self._get_updates(given)
        if method == "getFile":
            return self._get_file(given["file_id"])
        if method in ("sendMessage", "sendPhoto", "sendDocument"):
            return self._send(given)
        if method == "getMe":
            result = {"id": 4242, "is_bot": True, "first_name": "Tea", "username": "tea_bot"}
        elif method in ("setWebhook", "deleteWebhook"):
            self.webhook = given if method == "setWebhook" else None
        elif method == "editMessageReplyMarkup":
            self.messages[given["message_id"] - 1]["edited_markup"] = given["reply_markup"]
        elif method not in ("sendChatAction", "answerCallbackQuery"):
            return refusal(404, "Not Found")
        return {"ok": True, "result": result}

    def _get_file(self, id):
        if id not in self.files:
            return refusal(400, "Bad Request: invalid file_id")
        if len(self.files[id]) > 20 * 2**20:
            return refusal(400, "Bad Request: file is too big")
        return {"ok": True, "result": {"file_id": id, "file_unique_id": id, "file_path": f"a/{id}"}}

    def _get_updates(self, given):
        if self.webhook:
            return refusal(409, "Conflict: can't use getUpdates method while webhook is active")
        offset = given.get("offset", 0)
        self.unconfirmed = [each for each in self.unconfirmed if each["update_id"] >= offset]
        if "callback_query" not in given.get("allowed_updates", ["callback_query"]):
            self.unconfirmed = [each for each in self.unconfirmed if "callback_query" not in each]
        self._poll = mine = object()
        self._changed.notify_all()
        self._changed.wait_for(
            lambda: self.unconfirmed or self._poll is not mine, min(given.get("timeout", 0), 50)
        )
        if self._poll is not mine:
            self.displaced += 1
            return refusal(409, "Conflict: terminated by other getUpdates request")
        return {"ok": True, "result": self.unconfirmed[:100]}

    def _send(self, given):
        self.tried_at.append(time.monotonic())
        if self.refusals and (refused := self.refusals.pop(0)):
            return refused
        if fault := self._fault_in(given):
            return refusal(400, f"Bad Request: {fault}")
        chat = {"id": given["chat_id"], "type": "private"}
        if str(chat["id"])[0] in "-@":
            chat["type"] = "supergroup"
        message = {"message_id": len(self.messages) + 1, "date": 1900000000, "chat": chat}
        if "text" in given:
            self.sent.append((given["chat_id"], given["text"]))
        for kind in {"photo", "document"} & given.keys():
            self.uploads.append((int(given["chat_id"]), kind, *given.pop(kind)))
        self.messages.append(message | given)
        return {"ok": True, "result": message}

    def _fault_in(self, given):
        if int(given.get("message_thread_id", 0)) in self.lost_topics:
            return "message thread not found"
        if "photo" in given:
            short, long = sorted(Image.open(io.BytesIO(given["photo"][1])).size)
            return (long > 20 * short or long + short > 10_000) and "PHOTO_INVALID_DIMENSIONS"
        if "document" in given:
            return not given["document"][1] and "file must be non-empty"
        rows = given.get("reply_markup", {}).get("inline_keyboard", [])
        if any(not 0 < len(each["callback_data"].encode()) <= 64 for row in rows for each in row):
            return "BUTTON_DATA_INVALID"
        text = _shown(given["text"]) if given.get("parse_mode") == "HTML" else given["text"]
        if text is None:
            return "can't parse entities"
        if len(text.encode("utf-16-le")) > 2 * 4096:
            return "message is too long"
        return not text.strip() and "message text is empty"


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        api, id = self.server.api, self.path.removeprefix(f"/file/bot{TOKEN}/a/")
        api.downloads.append(id)
        api.may_download.wait(60)
        self._answer(200 if id in api.files else 404, api.files.get(id, b""))

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        kind = self.headers["Content-Type"]
        given = dict(_form(kind, body)) if kind.startswith("multipart/") else json.loads(body)
        answer = self.server.api.answer(self.path, given)
        self._answer(answer.get("error_code", 200), json.dumps(answer).encode(), "application/json")

    def _answer(self, status, body, kind="application/octet-stream"):
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)


def _form(kind, body):
    """Yield a form's fields. A file is a pair of its name and its bytes."""
    whole = f"Content-Type: {kind}\r\n\r\n".encode() + body
    for part in email.message_from_bytes(whole, policy=email.policy.HTTP).iter_parts():
        data, name = part.get_payload(decode=True), part.get_filename()
        field = part.get_param("name", header="Content-Disposition")
        yield field, (name, data) if name else data.decode()
