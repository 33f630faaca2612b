"""The forms that have been sent, so that a reload does not repeat one on any replica."""

from collections.abc import Callable

from deskhand import limits
from deskhand.db import Database
from deskhand.ids import hashed_secret


class Submissions:
    def __init__(self, database: Database, project: int, clock: Callable[[], float]) -> None:
        self._database = database
        self._project = project
        self._clock = clock

    async def claim(self, form_id: str) -> bool:
        """Return True the first time that a form is sent. No form outlives its session."""
        now = self._clock()
        async with self._database.transaction() as transaction:
            sql = "DELETE FROM form_submissions WHERE project = ? AND expires_at <= ?"
            await transaction.execute(sql, self._project, now)
            claimed = await transaction.execute(
                "INSERT INTO form_submissions (project, hash, expires_at) VALUES (?, ?, ?)"
                " ON CONFLICT DO NOTHING RETURNING 1",
                *(self._project, hashed_secret(form_id), now + limits.SESSION_SECONDS),
            )
        return bool(claimed)
