"""Calls to a messenger's JSON API that takes a bearer token."""

import re
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar

from deskhand.agents.messages import storable
from deskhand.errors import DeliveryFailed, InvalidProject

if TYPE_CHECKING:
    import httpx2

_TOKEN = re.compile(r"[!-~]+")


class Refusal(DeliveryFailed):
    """The messenger itself answered with an error."""

    def __init__(self, message: str, status: int, answer: dict[str, Any], *, final: bool) -> None:
        super().__init__(message, final=final)
        self.status = status
        self.answer = answer


class BearerApi(ABC):
    title: ClassVar[str]
    """People know the messenger by this name. In lower case, it is the channel's."""

    def __init__(self, client: "httpx2.AsyncClient", api_url: str, token: str) -> None:
        self._section = f"channels.{self.title.lower()}"
        if not _TOKEN.fullmatch(token):
            raise InvalidProject(
                f"{self._section}.token has a space or a sign that no token has. Copy it again."
            )
        self._client = client
        self._api_url = api_url.rstrip("/")
        self._token = token
        self._authorization = {"Authorization": f"Bearer {token}"}

    @abstractmethod
    def refusal(self, status: int, answer: dict[str, Any]) -> Refusal | None:
        """Explain an error, or return None if it is not in the messenger's own form."""

    async def call(
        self,
        method: str,
        path: str,
        *,
        headers: dict[str, str] | None = None,
        seconds: float = 20,
        **content: Any,
    ) -> dict[str, Any]:
        """Return the answer, or raise `DeliveryFailed`. No redirect is followed."""
        import httpx2

        headers = self._authorization | (headers or {})
        try:
            response = await self._client.request(
                method, self._api_url + path, headers=headers, timeout=seconds, **content
            )
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise DeliveryFailed(
                f"{self.title} cannot be reached ({type(error).__name__}). "
                f"Check the network and {self._section}.api_url."
            ) from None
        try:
            answer = response.json()
        except ValueError:
            answer = None
        status, failure = response.status_code, None
        if isinstance(answer, dict):
            if response.is_success:
                return answer
            failure = self.refusal(status, answer)
        # A proxy's error says nothing about the message, so it is never final.
        raised = failure or DeliveryFailed(
            f"{self.title} gave no proper answer (HTTP {status}). "
            f"Try again later, or check {self._section}.api_url."
        )
        if re.fullmatch("[0-9]{1,5}", wait := response.headers.get("Retry-After", "")):
            raised.retry_after = int(wait)
        raise raised

    def quotable(self, said: object) -> str:
        """Return the messenger's words without the token, which some errors repeat."""
        return storable(str(said)).replace(self._token, "…").rstrip(". ")[:300]
