"""LINE's Messaging API on loopback, and its webhooks. The models of line-bot-sdk judge both.

The SDK takes seconds to import, so it is imported where it is used.
"""

import base64
import hmac
import itertools
import json
import re
import time
import uuid

from tests.support.site import Reply, Site

SECRET = "8c570fa6dd201bb328f1c1eac23a96d8"
TOKEN = "line+access/token="
WEBHOOK = "/channels/shop/line"


def user_id(number):
    return f"U{number:032x}"


def signed(body, secret=SECRET):
    digest = hmac.digest(secret.encode(), body, "sha256")
    return {"content": body, "headers": {"X-Line-Signature": base64.b64encode(digest).decode()}}


def webhook(*events, secret=SECRET, is_proper=True):
    """Return the arguments of a request. The SDK must understand a proper one."""
    from linebot.v3.models import UnknownEvent
    from linebot.v3.webhook import WebhookParser

    body = json.dumps({"destination": user_id(0), "events": events}, ensure_ascii=False)
    request = signed(body.encode(), secret)
    if is_proper:
        parsed = WebhookParser(secret).parse(body, request["headers"]["X-Line-Signature"])
        assert not [event for event in parsed if isinstance(event, UnknownEvent)]
    return request


def event(id, type, user=5, **more):
    return {
        "type": type,
        "mode": "active",
        "timestamp": 1_900_000_000_000,
        "source": {"type": "user", "userId": user_id(user)},
        "webhookEventId": f"01H{id:023}",
        "deliveryContext": {"isRedelivery": False},
        **more,
    }


def answer(body, status=200, headers=None):
    return Reply(json.dumps(body), status, "application/json", headers or {})


def refusal(status, message, **more):
    return answer({"message": message, **more}, status)


BUSY = refusal(429, "The API rate limit has been exceeded. Try again later.")
OUTAGE = refusal(500, "Internal server error")
LOST_ANSWER = object()
"""As one of the `refusals`, this lets the message through and then hangs up."""


def _units(text):
    return len(text.encode("utf-16-le")) // 2


def _judged(model, body):
    """The models drop what they do not know, so all of the body must come back out of them."""
    from linebot.v3 import messaging

    def holds(whole, part):
        if isinstance(part, dict):
            return all(key in whole and holds(whole[key], part[key]) for key in part)
        return all(map(holds, whole, part)) if isinstance(part, list) else whole == part

    if not holds(getattr(messaging, model).from_dict(body).to_dict(), body):
        raise ValueError("It has an unknown property")
    return body


def _check_limits(message):
    """These limits are in LINE's reference, and not in the models."""
    if message["type"] == "text" and not (message["text"] and _units(message["text"]) <= 5000):
        raise ValueError("Length must be between 1 and 5000")
    for key in ("originalContentUrl", "previewImageUrl"):
        if key in message and not re.fullmatch(r"https://[!-~]{1,1992}", message[key]):
            raise ValueError("Must be a valid HTTPS URL")
    for item in message.get("quickReply", {}).get("items", []):
        if not (0 < len(item["action"]["label"]) <= 20 and 0 < len(item["action"]["text"]) <= 300):
            raise ValueError("An action's label or text is too long")


class LineApi(Site):
    """`refusals` answer the next replies and pushes. `routes` go before any other answer."""

    def __init__(self, clock=time.time):
        super().__init__()
        self.clock = clock
        self.sent = []
        """It holds the user, `reply` or `push`, the message and its id."""
        self.refusals = []
        self.pushes_left = 300
        self.blocked_by = set()
        self.contents = {}
        self.loading = []
        self.endpoint = f"https://shop.example{WEBHOOK}"
        self.reply_tokens = {}
        self._issued = set()
        self._retry_keys = {}
        self._ids = itertools.count(9001)
        self.settings = {"secret": SECRET, "token": TOKEN}
        self.settings |= {"api_url": self.origin, "data_url": self.url("/data")}

    def message(self, id, content, user=5, **more):
        """Return a message event. Its reply token is issued once, however often it comes."""
        if isinstance(content, str):
            content = {"type": "text", "text": content}
        if content["type"] in ("text", "image", "video", "sticker"):
            content = {"quoteToken": "q", **content}
        if (token := f"token{id}") not in self._issued:
            self._issued.add(token)
            self.reply_tokens[token] = (user_id(user), self.clock())
        message = {"id": str(id), **content}
        return event(id, "message", user, replyToken=token, message=message, **more)

    def photo(self, id, data, user=5):
        self.contents[str(id)] = Reply(data, content_type="image/jpeg")
        return self.message(id, {"type": "image", "contentProvider": {"type": "line"}}, user)

    def messages(self, user=5):
        return [message for to, _, message, _ in self.sent if to == user_id(user)]

    def texts(self, user=5):
        return [message["text"] for message in self.messages(user) if "text" in message]

    @property
    def ways(self):
        return [way for _, way, _, _ in self.sent]

    def answer(self, request):
        if request.path in self.routes:
            return super().answer(request)
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return refusal(401, "Authentication failed. Confirm that the access token is valid.")
        try:
            return self._route(request)
        except (ValueError, KeyError) as error:
            details = [{"message": str(error), "property": "messages[0]"}]
            return refusal(400, "The request body has 1 error(s)", details=details)

    def _route(self, request):
        match request.method, *request.path.replace("/v2/bot/", "/", 1).split("/")[1:]:
            case "POST", "message", "reply" | "push" as way:
                return self._send(way, request)
            case "POST", "chat", "loading", "start":
                body = _judged("ShowLoadingAnimationRequest", json.loads(request.body))
                self.loading.append(body["chatId"])
                return answer({}, 202)
            case "GET", "profile", user if user not in self.blocked_by:
                return answer({"userId": user, "displayName": "สมชาย"})
            case "GET", "info":
                modes = {"chatMode": "bot", "markAsReadMode": "auto"}
                return answer(
                    {"userId": user_id(0), "basicId": "@216tea", "displayName": "Tea", **modes}
                )
            case "GET", "channel", "webhook", "endpoint" if self.endpoint:
                return answer({"endpoint": self.endpoint, "active": True})
            case "GET", "data", "message", id, "content" if id in self.contents:
                return self.contents[id]
        return refusal(404, "Not found")

    def _send(self, way, request):
        body = _judged(f"{way.capitalize()}MessageRequest", json.loads(request.body))
        for message in body["messages"]:
            _check_limits(message)
        refused = self.refusals.pop(0) if self.refusals else None
        if refused and refused is not LOST_ANSWER:
            return refused
        key = request.headers["X-Line-Retry-Key"]
        if way == "reply":
            if key:
                return refusal(400, "X-Line-Retry-Key is not supported for this API")
            user, issued_at = self.reply_tokens.pop(body["replyToken"], (None, 0))
            if self.clock() - issued_at > 60:
                return refusal(400, "Invalid reply token")
        else:
            if not re.fullmatch("U[0-9a-f]{32}", user := body["to"]):
                return refusal(400, "The property, 'to', in the request body is invalid")
            if key and uuid.UUID(key) and key in self._retry_keys:
                return refusal(409, "The retry key is already accepted", **self._retry_keys[key])
            if not self.pushes_left:
                return refusal(429, "You have reached your monthly limit.")
            self.pushes_left -= 1
        ids = [str(next(self._ids)) for _ in body["messages"]]
        accepted = self._retry_keys[key] = {"sentMessages": [{"id": id} for id in ids]}
        # LINE accepts a message to a user who has blocked the account, and drops it.
        if user not in self.blocked_by:
            self.sent += [(user, way, *each) for each in zip(body["messages"], ids, strict=True)]
        return None if refused else answer(accepted)
