"""Which of the shop's own customers a messenger's user is, as proved by a one-time code."""

import re
import secrets
import time

from deskhand import limits
from deskhand.conversations.log import Log
from deskhand.ids import checked_id, hashed_secret
from deskhand.records import erasures

CODE_PREFIX = "link_"
_CODE = re.compile(rf"(?<![\w-]){CODE_PREFIX}[\w-]{{32}}(?![\w-])", re.ASCII)
_HERE = "project = ? AND channel = ?"


def make_code() -> str:
    return CODE_PREFIX + secrets.token_urlsafe(24)


def code_in(text: str) -> str | None:
    """Return the code that a message holds, if it has one."""
    return found[0] if (found := _CODE.search(text)) else None


class Links:
    """One channel's links. Until a user is linked, their customer id is the prefix and their id."""

    def __init__(self, log: Log, channel: str, customer_prefix: str) -> None:
        self._log = log
        self._database = log.database
        self._here = (log.project, channel)
        self._prefix = customer_prefix

    def user_named(self, customer: str) -> str | None:
        """Return the user in an id such as `line:U1`."""
        return customer.removeprefix(self._prefix) if customer.startswith(self._prefix) else None

    async def new_code(self, customer: str, code: str | None = None) -> tuple[str, float]:
        """Store a new code. Return it, and the time at which it expires."""
        checked_id("customer", customer)
        code, now = code or make_code(), self._log.clock()
        expires_at = now + limits.LINK_CODE_SECONDS
        began = time.time()
        async with self._database.transaction() as transaction:
            await erasures.check(transaction, self._log.project, began, customer)
            await transaction.execute(
                "DELETE FROM link_codes WHERE project = ? AND expires_at < ?",
                *(self._log.project, now),
            )
            await transaction.execute(
                "INSERT INTO link_codes (project, channel, hash, customer, expires_at)"
                " VALUES (?, ?, ?, ?, ?)",
                *(*self._here, hashed_secret(code), customer, expires_at),
            )
        return code, expires_at

    async def redeem(self, code: str, user: str) -> bool:
        """Say whether the user is now the code's customer. A repeat changes nothing."""
        this, now = (*self._here, hashed_secret(code)), self._log.clock()
        async with self._database.transaction() as transaction:
            for (customer,) in await transaction.execute(
                f"UPDATE link_codes SET used_by = ? WHERE {_HERE} AND hash = ?"
                " AND used_by IS NULL AND expires_at > ? RETURNING customer",
                *(user, *this, now),
            ):
                await transaction.execute(
                    "INSERT INTO channel_links (project, channel, user_id, customer, linked_at)"
                    " VALUES (?, ?, ?, ?, ?) ON CONFLICT (project, channel, user_id)"
                    " DO UPDATE SET customer = excluded.customer, linked_at = excluded.linked_at",
                    *(*self._here, user, customer, now),
                )
            linked = await transaction.execute(
                f"SELECT 1 FROM link_codes WHERE {_HERE} AND hash = ? AND used_by = ?"
                f" AND customer = (SELECT customer FROM channel_links WHERE {_HERE}"
                " AND user_id = ?)",
                *(*this, user, *self._here, user),
            )
        return bool(linked)

    async def customer_of(self, user: str) -> str:
        sql = f"SELECT customer FROM channel_links WHERE {_HERE} AND user_id = ?"
        found = await self._database.fetch(sql, *self._here, user)
        return found[0][0] if found else self._prefix + user

    async def user_of(self, customer: str) -> str | None:
        """Return the user who was last linked to a customer."""
        found = await self._database.fetch(
            f"SELECT user_id FROM channel_links WHERE {_HERE} AND customer = ?"
            " ORDER BY linked_at DESC LIMIT 1",
            *(*self._here, customer),
        )
        return found[0][0] if found else None

    async def has_any(self, customer: str) -> bool:
        sql = (
            f"SELECT 1 FROM channel_links WHERE {_HERE} AND (customer = ? OR user_id = ?)"
            f" UNION ALL SELECT 1 FROM link_codes WHERE {_HERE} AND customer = ? LIMIT 1"
        )
        theirs = (*self._here, customer)
        return bool(await self._database.fetch(sql, *theirs, self.user_named(customer), *theirs))

    async def remove(self, customer: str) -> int:
        """Remove a customer's links and codes, and return the number of links."""
        theirs = (*self._here, checked_id("customer", customer), self.user_named(customer))
        async with self._database.transaction() as transaction:
            await transaction.execute(
                f"DELETE FROM link_codes WHERE {_HERE} AND (customer = ? OR used_by = ?)", *theirs
            )
            removed = await transaction.execute(
                f"DELETE FROM channel_links WHERE {_HERE} AND (customer = ? OR user_id = ?)"
                " RETURNING user_id",
                *theirs,
            )
        return len(removed)
