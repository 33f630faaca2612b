"""Calls to the Bot API. The token is part of every address, so no address may be shown."""

import hashlib
import logging
import re
from typing import TYPE_CHECKING, Any

from deskhand.errors import DeliveryFailed, InvalidProject

if TYPE_CHECKING:
    import httpx2

log = logging.getLogger(__name__)

_ANSWER_SECONDS = 20
_TOKEN = re.compile(r"[\w:-]+", re.ASCII)
_TOKEN_IN_PATH = re.compile(r"/bot[\w:-]+(?=/\w+ )")
_ADVICE = {
    400: "Check the chat's id, and that its user has started the bot.",
    401: "Check channels.telegram.token.",
    403: "The bot can write only where it was started or added, and is not blocked.",
    404: "Check the token and the api_url under channels.telegram.",
    409: "Stop whatever else uses this bot.",
}


def _hide_token(record: logging.LogRecord) -> bool:
    if "/bot" in (line := record.getMessage()):
        record.msg, record.args = _TOKEN_IN_PATH.sub("/bot…", line), ()
    return True


# The client logs the address of each request.
logging.getLogger("httpx2").addFilter(_hide_token)


class BotFault(DeliveryFailed):
    def __init__(self, message: str, status: int = 0, parameters: object = None) -> None:
        given = parameters if isinstance(parameters, dict) else {}
        wait = given.get("retry_after")
        wait = wait if isinstance(wait, int | float) else 0
        # Neither time nor a new setting would get a message past these two.
        super().__init__(message, final=status in (400, 403), retry_after=wait)
        self.status = status
        self.moved_to: int | None = given.get("migrate_to_chat_id")


class Bot:
    def __init__(self, client: "httpx2.AsyncClient", api_url: str, token: str) -> None:
        if not _TOKEN.fullmatch(token):
            raise InvalidProject(
                "channels.telegram.token is empty or not a bot's token. "
                "Copy it from @BotFather. It looks like 123456:AbC-dEf."
            )
        self._client = client
        self._api_url = api_url.rstrip("/")
        self._token = token
        self.id = hashlib.sha256(token.partition(":")[0].encode()).hexdigest()[:12]
        """It stays the same when the bot is given a new token."""

    async def call(self, method: str, **parameters: Any) -> Any:
        import httpx2

        try:
            response = await self._client.post(
                f"{self._api_url}/bot{self._token}/{method}",
                json=parameters,
                timeout=_ANSWER_SECONDS + parameters.get("timeout", 0),
            )
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise BotFault(
                f"Telegram cannot be reached ({type(error).__name__}). "
                "Check the network and channels.telegram.api_url."
            ) from None
        try:
            answer = dict(response.json())
        except (ValueError, TypeError):
            answer = {}
        if answer.get("ok") is True:
            return answer.get("result")
        # A proxy's 403 is no word of Telegram's about the chat.
        status = response.status_code if "ok" in answer else 0
        said = str(answer.get("description") or f"HTTP {response.status_code}")
        said = said.replace(self._token, "…").rstrip(".")
        advice = _ADVICE.get(status, "Try again later.")
        raise BotFault(
            f"Telegram refused {method}: {said:.300}. {advice}", status, answer.get("parameters")
        )

    async def send(self, chat: str, text: str) -> None:
        """Send plain text, so that no sign in it can be taken for markup."""
        try:
            await self.call("sendMessage", chat_id=_chat_id(chat), text=text)
        except BotFault as fault:
            if not fault.moved_to:
                raise
            log.warning("The Telegram group %s now has the id %s.", chat, fault.moved_to)
            await self.call("sendMessage", chat_id=fault.moved_to, text=text)

    async def show_typing(self, chat: str) -> None:
        await self.call("sendChatAction", chat_id=_chat_id(chat), action="typing")


def _chat_id(chat: str) -> int | str:
    return chat if chat.startswith("@") else int(chat)
