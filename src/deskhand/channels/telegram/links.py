"""Which of the shop's own customers a Telegram user is, as proved by a one-time code."""

import re
import secrets
import time
from collections.abc import Callable

from deskhand import limits
from deskhand.db import Database
from deskhand.ids import checked_id, hashed_secret
from deskhand.records import erasures

CODE_PREFIX = "link_"
CUSTOMER_PREFIX = "telegram:"
_OWN_NAME = re.compile(r"telegram:(-?[0-9]{1,18})")


def own_name(user: int) -> str:
    """Return the customer that a user is until they are linked."""
    return f"{CUSTOMER_PREFIX}{user}"


def user_named(customer: str) -> int | None:
    return int(match[1]) if (match := _OWN_NAME.fullmatch(customer)) else None


class Links:
    def __init__(self, database: Database, project: int, clock: Callable[[], float]) -> None:
        self._database = database
        self._project = project
        self._clock = clock

    async def new_code(self, customer: str) -> tuple[str, float]:
        """Return a new code, and the time at which it expires."""
        checked_id("customer", customer)
        code, now = CODE_PREFIX + secrets.token_urlsafe(24), self._clock()
        expires_at = now + limits.TELEGRAM_LINK_SECONDS
        began = time.time()
        async with self._database.transaction() as transaction:
            await erasures.check(transaction, self._project, began, customer)
            await transaction.execute(
                "DELETE FROM telegram_codes WHERE project = ? AND expires_at < ?",
                *(self._project, now),
            )
            await transaction.execute(
                "INSERT INTO telegram_codes (project, hash, customer, expires_at)"
                " VALUES (?, ?, ?, ?)",
                *(self._project, hashed_secret(code), customer, expires_at),
            )
        return code, expires_at

    async def redeem(self, code: str, user: int) -> bool:
        """Say whether the user is now the code's customer. A repeat changes nothing."""
        this, now = (self._project, hashed_secret(code)), self._clock()
        async with self._database.transaction() as transaction:
            for (customer,) in await transaction.execute(
                "UPDATE telegram_codes SET used_by = ? WHERE project = ? AND hash = ?"
                " AND used_by IS NULL AND expires_at > ? RETURNING customer",
                *(user, *this, now),
            ):
                await transaction.execute(
                    "INSERT INTO telegram_links (project, user_id, customer, linked_at)"
                    " VALUES (?, ?, ?, ?) ON CONFLICT (project, user_id)"
                    " DO UPDATE SET customer = excluded.customer, linked_at = excluded.linked_at",
                    *(self._project, user, customer, now),
                )
            linked = await transaction.execute(
                "SELECT 1 FROM telegram_codes AS c JOIN telegram_links AS l"
                " ON l.project = c.project AND l.user_id = c.used_by AND l.customer = c.customer"
                " WHERE c.project = ? AND c.hash = ? AND c.used_by = ?",
                *(*this, user),
            )
        return bool(linked)

    async def customer_of(self, user: int) -> str:
        sql = "SELECT customer FROM telegram_links WHERE project = ? AND user_id = ?"
        found = await self._database.fetch(sql, self._project, user)
        return found[0][0] if found else own_name(user)

    async def user_of(self, customer: str) -> int | None:
        """Return the customer's user. Of several, it is the one who was linked last."""
        found = await self._database.fetch(
            "SELECT user_id FROM telegram_links WHERE project = ? AND customer = ?"
            " ORDER BY linked_at DESC LIMIT 1",
            *(self._project, customer),
        )
        return found[0][0] if found else None

    async def has_any(self, customer: str) -> bool:
        sql = (
            "SELECT 1 FROM telegram_links WHERE project = ? AND (customer = ? OR user_id = ?)"
            " UNION ALL SELECT 1 FROM telegram_codes WHERE project = ? AND customer = ? LIMIT 1"
        )
        theirs = (self._project, customer)
        return bool(await self._database.fetch(sql, *theirs, user_named(customer), *theirs))

    async def remove(self, customer: str) -> int:
        """Remove a customer's links and codes, and return the number of links."""
        theirs = (self._project, checked_id("customer", customer), user_named(customer))
        async with self._database.transaction() as transaction:
            await transaction.execute(
                "DELETE FROM telegram_codes WHERE project = ? AND (customer = ? OR used_by = ?)",
                *theirs,
            )
            removed = await transaction.execute(
                "DELETE FROM telegram_links WHERE project = ? AND (customer = ? OR user_id = ?)"
                " RETURNING user_id",
                *theirs,
            )
        return len(removed)
