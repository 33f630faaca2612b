"""Calls to LINE's Messaging API."""

from typing import Any
from uuid import UUID

from deskhand.channels.bearer import BearerApi, Refusal
from deskhand.channels.downloads import download
from deskhand.channels.signed import display_name, listed
from deskhand.conversations.attachments import Upload

# LINE waits only two seconds for the webhook, in which this call is made.
_PROFILE_SECONDS = 1.5
_ADVICE = {
    400: "Check that the user is a friend of this account, and has not blocked it.",
    401: "Check channels.line.token.",
    403: "Check that the account's plan allows this.",
    404: "Check channels.line.api_url.",
}
_QUOTA_ADVICE = (
    "Until next month, only an answer within a minute of the customer's message can go out. "
    "Raise the plan or its limit in LINE Official Account Manager."
)


class LineApi(BearerApi):
    title = "LINE"

    def refusal(self, status: int, answer: dict[str, Any]) -> Refusal | None:
        if "message" not in answer and status != 409:
            return None
        details = [each.get("message") for each in listed(answer, "details") if type(each) is dict]
        said = self.quotable(": ".join(map(str, [answer.get("message"), *details])))
        # The month's quota and a burst of requests have one status, and differ only in words.
        is_quota = status == 429 and "monthly limit" in said.lower()
        advice = _QUOTA_ADVICE if is_quota else _ADVICE.get(status, "Try again later.")
        final = is_quota or status in (400, 403, 413)
        return Refusal(f"LINE refused the request: {said}. {advice}", status, answer, final=final)

    async def reply(self, token: str, message: dict[str, Any]) -> dict[str, Any] | None:
        """Return LINE's answer, or None if the token is spent or too old."""
        body = {"replyToken": token, "messages": [message]}
        try:
            return await self.call("POST", "/v2/bot/message/reply", json=body)
        except Refusal as refusal:
            if refusal.status == 400 and "invalid reply token" in refusal.message.lower():
                return None
            raise

    async def push(self, user: str, message: dict[str, Any], retry_key: UUID) -> dict[str, Any]:
        body, headers = {"to": user, "messages": [message]}, {"X-Line-Retry-Key": str(retry_key)}
        try:
            return await self.call("POST", "/v2/bot/message/push", headers=headers, json=body)
        except Refusal as refusal:
            # An earlier try with this key went through.
            if refusal.status == 409:
                return refusal.answer
            raise

    async def show_loading(self, user: str) -> None:
        body = {"chatId": user, "loadingSeconds": 5}
        await self.call("POST", "/v2/bot/chat/loading/start", json=body)

    async def name_of(self, user: str) -> str | None:
        profile = await self._get_if_there(f"/v2/bot/profile/{user}", _PROFILE_SECONDS)
        return display_name(profile and profile.get("displayName"))

    async def knows(self, user: str) -> bool:
        """LINE shows no profile of a user who has blocked the account."""
        return await self._get_if_there(f"/v2/bot/profile/{user}") is not None

    async def basic_id(self) -> str:
        return str((await self.call("GET", "/v2/bot/info")).get("basicId"))

    async def webhook_url(self) -> str:
        """Return the address that is set in LINE's console, or an empty text."""
        webhook = await self._get_if_there("/v2/bot/channel/webhook/endpoint")
        return str((webhook or {}).get("endpoint") or "")

    async def content(self, data_url: str, id: str, name: str, size: int | None) -> Upload:
        url = f"{data_url.rstrip('/')}/v2/bot/message/{id}/content"
        return await download(self._client, url, name, size=size, headers=self._authorization)

    async def _get_if_there(self, path: str, seconds: float = 20) -> dict[str, Any] | None:
        try:
            return await self.call("GET", path, seconds=seconds)
        except Refusal as refusal:
            if refusal.status == 404:
                return None
            raise
