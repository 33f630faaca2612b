"""The limit on wrong passwords. It is kept in the database, so that replicas share it."""

import math
from collections.abc import Callable
from hashlib import sha256

from deskhand import limits
from deskhand.db import Database
from deskhand.errors import RateLimited


def _allowances(name: str, address: str) -> dict[str, int]:
    """Allow a name more attempts than an address, so one stranger cannot lock its owner out."""
    return {
        f"address:{address:.100}": limits.SIGN_IN_ATTEMPTS_PER_ADDRESS,
        # The name is hashed, since people sometimes type a password where the name goes.
        f"name:{sha256(name.encode()).hexdigest()}": limits.SIGN_IN_ATTEMPTS_PER_NAME,
    }


class Attempts:
    def __init__(self, database: Database, project: int, clock: Callable[[], float]) -> None:
        self._database = database
        self._project = project
        self._clock = clock

    async def spend(self, name: str, address: str) -> None:
        """Count an attempt. Do so before the check, or guesses sent together all get through."""
        now = self._clock()
        await self._database.execute(
            "DELETE FROM account_attempts WHERE project = ? AND expires_at <= ?", self._project, now
        )
        for source, allowed in _allowances(name, address).items():
            [(attempts, until)] = await self._database.execute(
                "INSERT INTO account_attempts (project, source, attempts, expires_at)"
                " VALUES (?, ?, 1, ?) ON CONFLICT (project, source)"
                " DO UPDATE SET attempts = account_attempts.attempts + 1"
                " RETURNING attempts, expires_at",
                *(self._project, source, now + limits.SIGN_IN_WINDOW_SECONDS),
            )
            if attempts > allowed:
                minutes = math.ceil((until - now) / 60)
                raise RateLimited(f"Too many attempts. Try again in {minutes} min.", until - now)

    async def refund(self, name: str, address: str) -> None:
        """Take back one attempt. A reset would let any account's owner guess at the others."""
        await self._database.execute(
            "UPDATE account_attempts SET attempts = attempts - 1"
            " WHERE project = ? AND source IN (?, ?)",
            *(self._project, *_allowances(name, address)),
        )
