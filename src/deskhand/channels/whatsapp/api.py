"""Calls to WhatsApp's Cloud API, and what its errors mean."""

import logging
import re
from typing import TYPE_CHECKING, Any

from deskhand.channels.bearer import BearerApi, Refusal
from deskhand.channels.downloads import download, retrying
from deskhand.conversations.attachments import Upload
from deskhand.errors import DeliveryFailed, InvalidProject
from deskhand.i18n import N_

if TYPE_CHECKING:
    import httpx2

log = logging.getLogger(__name__)

WINDOW_CLOSED = N_(
    "WhatsApp allows a message only within 24 hours of the customer's last one, and they have "
    "not written in that time. Reach them another way, or wait until they write."
)
_WINDOW_CLOSED_CODE = 131047
# Meta answers most errors with 400, rate limits included, so only the code tells them apart.
_PASSING_CODES = {2, 4, 17, 80007, 130429, 131000, 131016, 131056, 131057, 133004}
_TOKEN_CODES = {0, 3, 10, 190, *range(200, 300), 131005}
_ADVICE = {
    **dict.fromkeys(_PASSING_CODES, "Try again later."),
    **dict.fromkeys(_TOKEN_CODES, "Check channels.whatsapp.token and its permissions."),
    100: "Check channels.whatsapp.phone_id, and the type and size of any file.",
    131026: "The customer may have blocked this number, or may not use WhatsApp.",
    131030: "Add the customer to the test number's recipients in Meta's App Dashboard.",
    131042: "Check the account's payment method.",
    131053: "Send the file as a PDF, a JPEG or an Office document.",
}


class WhatsAppApi(BearerApi):
    title = "WhatsApp"

    def __init__(
        self, client: "httpx2.AsyncClient", api_url: str, token: str, phone_id: str
    ) -> None:
        super().__init__(client, api_url, token)
        if not re.fullmatch("[0-9A-Za-z_-]+", phone_id):
            raise InvalidProject(
                "channels.whatsapp.phone_id must be the Phone number ID from Meta's App "
                "Dashboard, and not the phone number."
            )
        self.phone_id = phone_id

    def refusal(self, status: int, answer: dict[str, Any]) -> Refusal | None:
        error = answer.get("error")
        if not isinstance(error, dict) or type(code := error.get("code")) is not int:
            return None
        # A new token would let the message through.
        may_pass = code in _PASSING_CODES | _TOKEN_CODES or error.get("is_transient") is True
        final = not may_pass and status < 500 and status not in (401, 429)
        return Refusal(self.explain(error), status, answer, final=final)

    def explain(self, error: dict[str, Any]) -> str:
        """Word an error from an answer or from a status."""
        code = error["code"] if type(error.get("code")) is int else -1
        if code == _WINDOW_CLOSED_CODE:
            return WINDOW_CLOSED
        details = data.get("details") if type(data := error.get("error_data")) is dict else None
        said = self.quotable(details or error.get("message") or error.get("title") or "no reason")
        number = f" (error {code})" if code >= 0 else ""
        return f"WhatsApp refused{number}: {said}. {_ADVICE.get(code, '')}".strip()

    async def send(
        self, user: str, kind: str, content: dict[str, Any], reference: str
    ) -> dict[str, Any]:
        """Send a message. Each of its statuses brings the reference back."""
        # A user who hides their number has an id such as `TH.1234`.
        addressee = {"recipient_type": "individual", "to" if user.isdigit() else "recipient": user}
        return await self._post(
            **addressee, **{"type": kind, kind: content}, biz_opaque_callback_data=reference
        )

    async def show_typing(self, answered_id: str) -> None:
        await self._post(status="read", message_id=answered_id, typing_indicator={"type": "text"})

    async def _post(self, **body: Any) -> dict[str, Any]:
        body = {"messaging_product": "whatsapp", **body}
        return await self.call("POST", f"/{self.phone_id}/messages", json=body)

    async def upload(self, name: str, media_type: str, data: bytes) -> str:
        form = {"messaging_product": "whatsapp", "type": media_type}
        files = {"file": (name, data, media_type)}
        answer = await self.call("POST", f"/{self.phone_id}/media", data=form, files=files)
        return str(answer.get("id"))

    async def media(self, id: str, name: str, media_type: str) -> Upload:
        """Fetch a customer's file. The token goes only to the address that Meta answers with."""
        query = {"phone_number_id": self.phone_id}
        try:
            found: dict[str, Any] = await retrying()(
                self.call, "GET", f"/{id}", params=query, seconds=5
            )
        except DeliveryFailed as failure:
            log.warning("A customer's file could not be fetched. %s", failure)
            return Upload(name, media_type, error="unavailable")
        url, stated = str(found.get("url")), str(found.get("file_size"))
        # Plain HTTP would show the token to the network, unless the settings chose it.
        if not url.startswith(("https://", self._api_url.partition("//")[0] + "//")):
            log.warning("A customer's file was not fetched, since its address is not HTTPS.")
            return Upload(name, media_type, error="unavailable")
        size = int(stated) if stated.isdecimal() else None
        headers = self._authorization
        return await download(self._client, url, name, media_type, size=size, headers=headers)

    async def phone_number(self) -> str:
        fields = {"fields": "display_phone_number"}
        answer = await self.call("GET", f"/{self.phone_id}", params=fields)
        return re.sub("[^0-9]", "", str(answer.get("display_phone_number")))
