"""A project's side of Telegram: its bot, its links, and which replica talks to the bot."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from deskhand.channels.telegram.bot import Bot
from deskhand.channels.telegram.links import Links
from deskhand.config.channels import TelegramSettings
from deskhand.config.environment import Environment
from deskhand.db import Database

if TYPE_CHECKING:
    import httpx2


class Telegram:
    def __init__(
        self, database: Database, project: int, clock: Callable[[], float], environment: Environment
    ) -> None:
        self._database = database
        self._project = project
        self._environment = environment
        self._client: httpx2.AsyncClient | None = None
        self._bots: dict[tuple[str, str], Bot] = {}
        self.links = Links(database, project, clock)

    def bot(self, settings: TelegramSettings) -> Bot:
        import httpx2

        fill = self._environment.fill
        place = (fill(settings.api_url).strip(), fill(settings.token).strip())
        if place not in self._bots:
            self._client = self._client or httpx2.AsyncClient()
            self._bots[place] = Bot(self._client, *place)
        return self._bots[place]

    async def take_lead(self, worker: str, living: Callable[[], Awaitable[set[str]]]) -> bool:
        """Whether this worker is the one to poll. It becomes so if no living one is."""
        sql = "SELECT worker FROM telegram_pollers WHERE project = ?"
        found = await self._database.fetch(sql, self._project)
        leader: str = found[0][0] if found else ""
        if leader == worker or leader in await living():
            return leader == worker
        taken = await self._database.execute(
            "INSERT INTO telegram_pollers (project, worker) VALUES (?, ?) ON CONFLICT (project)"
            " DO UPDATE SET worker = excluded.worker WHERE telegram_pollers.worker = ?"
            " RETURNING worker",
            *(self._project, worker, leader),
        )
        return bool(taken)

    async def give_up_lead(self, worker: str) -> None:
        sql = "DELETE FROM telegram_pollers WHERE project = ? AND worker = ?"
        await self._database.execute(sql, self._project, worker)

    async def close(self) -> None:
        if self._client:
            await self._client.aclose()
