"""WhatsApp's Cloud API on loopback, and its webhooks, with the limits that Meta publishes."""

import email.parser
import email.policy
import hmac
import itertools
import json
import time
from urllib.parse import urlsplit

import jsonschema

from tests.support.site import Reply, Site

SECRET = "b3c1a8d2f00d4e6fa1b2c3d4e5f60718"
TOKEN = "EAAGsecretAccessToken"
PHONE_ID = 106540352242922
VERIFY_TOKEN = 271828
WEBHOOK = "/channels/shop/whatsapp"
_UPLOAD_TYPES = {
    "image": ("image/jpeg", "image/png"),
    "audio": ("audio/aac", "audio/amr", "audio/mpeg", "audio/mp4", "audio/ogg"),
    "video": ("video/mp4", "video/3gpp"),
    "document": ("text/plain", "application/pdf", "application/msword", "application/vnd."),
}


def wa_id(user):
    return user if isinstance(user, str) else f"6681000{user:04}"


def signed(body, secret=SECRET):
    signature = hmac.digest(secret.encode(), body, "sha256").hex()
    return {"content": body, "headers": {"X-Hub-Signature-256": f"sha256={signature}"}}


def change(phone_id=PHONE_ID, **lists):
    metadata = {"display_phone_number": "15550783881", "phone_number_id": str(phone_id)}
    senders = [each for each in lists.get("messages", []) if isinstance(each, dict)]
    contacts = [
        {
            "profile": {"name": "Анна"},
            "wa_id": each.get("from"),
            "user_id": each.get("from_user_id"),
        }
        for each in senders
    ]
    value = {"messaging_product": "whatsapp", "metadata": metadata, "contacts": contacts, **lists}
    return {"field": "messages", "value": value}


def webhook(*changes, secret=SECRET):
    """Return the arguments of a request."""
    entries = [{"id": "102290129340398", "changes": [each]} for each in changes]
    body = {"object": "whatsapp_business_account", "entry": entries}
    return signed(json.dumps(body).encode(), secret)


def answer(body, status=200):
    return Reply(json.dumps(body), status, "application/json")


def refusal(code, details, status=400):
    error = {"message": f"(#{code}) Refused", "type": "OAuthException", "code": code}
    data = {"messaging_product": "whatsapp", "details": details}
    return answer({"error": {**error, "error_data": data, "fbtrace_id": "Az8or2"}}, status)


BUSY = refusal(130429, "Cloud API message throughput has been reached.")
OUTAGE = refusal(131016, "A service is temporarily unavailable.", 500)


def _object(optional=(), **properties):
    required = [name for name in properties if name not in optional]
    return {
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": False,
    }


def _text(most):
    return {"type": "string", "pattern": r"\S", "maxLength": most}


def _list(most, items):
    return {"type": "array", "minItems": 1, "maxItems": most, "items": items}


def _interactive(type, **action):
    return _object(type={"const": type}, body=_object(text=_text(1024)), action=_object(**action))


_BUTTON = _object(type={"const": "reply"}, reply=_object(id=_text(256), title=_text(20)))
_SECTION = _object(rows=_list(10, _object(id=_text(200), title=_text(24))))
_CONTENTS = {
    "text": _object(body=_text(4096)),
    **dict.fromkeys(("image", "audio", "video"), _object(id=_text(100))),
    "document": _object(["filename"], id=_text(100), filename=_text(240)),
    "interactive": {
        "oneOf": [
            _interactive("button", buttons=_list(3, _BUTTON)),
            _interactive("list", button=_text(20), sections=_list(1, _SECTION)),
        ]
    },
}
_TYPING = _object(
    messaging_product={"const": "whatsapp"},
    status={"const": "read"},
    message_id=_text(512),
    typing_indicator=_object(type={"const": "text"}),
)


def _message_schema(body):
    addressee = {"recipient": {"pattern": r"^[A-Z]{2}\.\w+$"}}
    return _object(
        ["biz_opaque_callback_data"],
        messaging_product={"const": "whatsapp"},
        recipient_type={"const": "individual"},
        type={"enum": list(_CONTENTS)},
        biz_opaque_callback_data=_text(512),
        **(addressee if "recipient" in body else {"to": {"type": "string", "pattern": r"^\d+$"}}),
        **{body["type"]: _CONTENTS[body["type"]]},
    )


def choices(message):
    """Return the buttons or the rows of a message."""
    action = message.get("interactive", {}).get("action", {})
    rows = [row for section in action.get("sections", []) for row in section["rows"]]
    return rows or [button["reply"] for button in action.get("buttons", [])]


class CloudApi(Site):
    """`refusals` answer the next messages. `routes` go first, and an `OUTAGE` there passes."""

    def __init__(self, clock=time.time):
        super().__init__()
        self.clock = clock
        self.sent = []
        """It holds each delivered message's request, with its `id`."""
        self.dropped = []
        """These were accepted outside the 24 hours, and only a status will say so."""
        self.refusals = []
        self.typing = []
        self.media = {}
        self._wrote_at = {}
        self._received = set()
        self._ids = itertools.count(9001)
        self.settings = {"secret": SECRET, "token": TOKEN, "api_url": self.url("/v23.0")}
        self.settings |= {"phone_id": PHONE_ID, "verify_token": VERIFY_TOKEN}

    def message(self, id, content, user=5, **more):
        """Return a customer's message. The content is a text, or `{type: what it holds}`."""
        content = {"text": {"body": content}} if isinstance(content, str) else content
        sender = {"from" if (user := wa_id(user)).isdigit() else "from_user_id": user}
        self._wrote_at[user] = self.clock()
        self._received.add(id := f"wamid.In_{id}==")
        head = {"id": id, "timestamp": "1900000000", "type": next(iter(content))}
        return {**sender, **head, **content, **more}

    def file(self, id, kind, media_type, data, user=5, **more):
        self.media[str(id)] = (media_type, data)
        return self.message(id, {kind: {"id": str(id), "mime_type": media_type, **more}}, user)

    def press(self, id, index, user=5):
        asked = [message for message in self.messages(user) if choices(message)][-1]
        kind = f"{asked['interactive']['type']}_reply"
        content = {"interactive": {"type": kind, kind: choices(asked)[index]}}
        return self.message(id, content, user, context={"from": "15550783881", "id": asked["id"]})

    def status(self, message, status="failed", code=None, title="Failed"):
        found = {"id": message["id"], "status": status, "recipient_id": message["to"]}
        found |= {key: message[key] for key in message if key == "biz_opaque_callback_data"}
        return found | ({"errors": [{"code": code, "title": title}]} if code else {})

    def messages(self, user=5):
        return [each for each in self.sent if each.get("to", each.get("recipient")) == wa_id(user)]

    def texts(self, user=5):
        return [
            each["text"]["body"] if "text" in each else each["interactive"]["body"]["text"]
            for each in self.messages(user)
            if each["type"] in ("text", "interactive")
        ]

    def answer(self, request):
        if (path := urlsplit(request.path).path) in self.routes:
            return self.routes.pop(path) if self.routes[path] is OUTAGE else self.routes[path]
        if (given := request.headers["Authorization"]) != f"Bearer {TOKEN}":
            return refusal(190, f"Malformed access token {given}", 401)
        match request.method, *path.split("/")[1:]:
            case "POST", "v23.0", id, "messages" if id == str(PHONE_ID):
                try:
                    return self._post(json.loads(request.body))
                except jsonschema.ValidationError as error:
                    return refusal(100, error.message[:200])
            case "POST", "v23.0", id, "media" if id == str(PHONE_ID):
                return self._upload(request)
            case "GET", "v23.0", id if id == str(PHONE_ID):
                return answer({"id": id, "display_phone_number": "+1 555-078-3881"})
            case "GET", "v23.0", id if id in self.media:
                media_type, data = self.media[id]
                url = self.url(f"/lookaside/{id}?hash=x")
                return answer(
                    {"id": id, "url": url, "mime_type": media_type, "file_size": len(data)}
                )
            case "GET", "lookaside", id:
                return Reply(self.media[id][1], content_type=self.media[id][0])
        return refusal(100, "Unsupported request. The object does not exist.")

    def _upload(self, request):
        head = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
        form = email.parser.BytesParser(policy=email.policy.HTTP).parsebytes(head + request.body)
        fields = {
            part.get_param("name", header="Content-Disposition"): part for part in form.iter_parts()
        }
        media_type = fields["file"].get_content_type()
        if fields["messaging_product"].get_content() != "whatsapp":
            return refusal(100, "The parameter messaging_product is required.")
        if not any(media_type.startswith(types) for types in _UPLOAD_TYPES.values()):
            return refusal(100, f"Param file must be of a supported type. Received {media_type}.")
        id = str(next(self._ids))
        self.media[id] = (media_type, fields["file"].get_payload(decode=True))
        return answer({"id": id})

    def _post(self, body):
        if "status" in body:
            jsonschema.validate(body, _TYPING)
            if body["message_id"] not in self._received:
                return refusal(131009, "The message ID is not valid.")
            self.typing.append(body["message_id"])
            return answer({"success": True})
        jsonschema.validate(body, _message_schema(body))
        for key in ("id", "title"):
            values = [choice[key] for choice in choices(body)]
            if len(set(values)) < len(values):
                return refusal(131009, f"Duplicate button {key}")
        if (kind := body["type"]) in ("image", "audio", "video"):
            media_type, data = self.media[body[kind]["id"]]
            if media_type not in _UPLOAD_TYPES[kind] or (kind == "image" and len(data) > 5 * 2**20):
                return refusal(131053, "The media is of the wrong type or too large.")
        if self.refusals and (refused := self.refusals.pop(0)):
            return refused
        user, id = body.get("to") or body["recipient"], f"wamid.Out_{next(self._ids)}=="
        is_open = self.clock() - self._wrote_at.get(user, 0) <= 24 * 3600
        (self.sent if is_open else self.dropped).append({**body, "id": id})
        contacts = [{"input": user, "wa_id": user}]
        return answer(
            {"messaging_product": "whatsapp", "contacts": contacts, "messages": [{"id": id}]}
        )
