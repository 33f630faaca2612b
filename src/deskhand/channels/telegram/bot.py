"""Calls to the Bot API. The token is part of every address, so no address may be shown."""

import asyncio
import contextlib
import hashlib
import logging
import re
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from deskhand import limits
from deskhand.channels import downloads
from deskhand.conversations.attachments import Upload
from deskhand.errors import DeliveryFailed, InvalidProject

if TYPE_CHECKING:
    import httpx2

log = logging.getLogger(__name__)

_ANSWER_SECONDS = 20
_COURTESY_SECONDS = 3
_TOKEN = re.compile(r"[\w:-]+", re.ASCII)
_TOKEN_IN_PATH = re.compile(r"/bot[\w:-]+(?=/\w+ )|(?<=/file)/bot[\w:-]+")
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
        self.is_about_topic = status == 400 and bool(re.search("thread|topic", message, re.I))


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

    async def call(
        self, method: str, files: dict[str, tuple[str, bytes, str]] | None = None, **given: Any
    ) -> Any:
        """Each file is its name, its bytes and its type. Parameters that are None are left out."""
        import httpx2

        parameters = {name: value for name, value in given.items() if value is not None}
        body: dict[str, Any] = (
            {"data": parameters, "files": files} if files else {"json": parameters}
        )
        try:
            response = await self._client.post(
                f"{self._api_url}/bot{self._token}/{method}",
                timeout=_ANSWER_SECONDS + parameters.get("timeout", 0),
                **body,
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

    async def try_call(self, method: str, **parameters: Any) -> None:
        """Make a call that only changes how the chat looks, and may therefore fail."""
        with contextlib.suppress(BotFault, TimeoutError):
            async with asyncio.timeout(_COURTESY_SECONDS):
                await self.call(method, **parameters)

    async def download(self, id: str, name: str, media_type: str, size: int | None) -> Upload:
        if downloads.is_too_large(size):
            return Upload(name, media_type, error="too_large")
        try:
            async with asyncio.timeout(limits.CHANNEL_DOWNLOAD_SECONDS):
                file: Any = await downloads.retrying()(self.call, "getFile", file_id=id)
                if not isinstance(file, dict) or not (path := file.get("file_path")):
                    raise BotFault("It gave no path for the file.")
                url = f"{self._api_url}/file/bot{self._token}/{quote(path)}"
                size = file.get("file_size")
                return await downloads.download(self._client, url, name, media_type, size=size)
        except (BotFault, TimeoutError) as error:
            log.warning("A customer's file could not be fetched from Telegram. %s", error)
            cause = "too_large" if "too big" in str(error) else "unavailable"
            return Upload(name, media_type, error=cause)
