"""Accounts. Only hashes are stored: of passwords, of one-time links and of sessions."""

import secrets
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, get_args

from deskhand import limits
from deskhand.accounts import passwords
from deskhand.accounts.attempts import Attempts
from deskhand.accounts.submissions import Submissions
from deskhand.db import Database, Row, Transaction
from deskhand.errors import Forbidden, InvalidArguments, NotFound, Unauthorized, suggestion
from deskhand.i18n import LANGUAGES
from deskhand.ids import checked_id, hashed_secret

Role = Literal["admin", "manager"]
ROLES: tuple[Role, ...] = get_args(Role)

_SELECT = "SELECT name, role, created_at, password_hash IS NOT NULL, language FROM accounts"
_THIS = "project = ? AND name = ?"
_LIVE = "project = ? AND hash = ? AND expires_at > ?"
_WRONG = "The name or the password is wrong."
_SPENT = (
    "This link has been used or has expired. "
    "Ask an admin for a new one, or run 'deskhand account link NAME'."
)


@dataclass(frozen=True)
class Account:
    name: str
    role: Role
    created_at: float
    has_password: bool
    """This is False until the account's first link is used."""
    language: str | None = None
    """The console is shown in this language, or in the browser's if it is None."""

    def to_json(self) -> dict[str, object]:
        created_at = datetime.fromtimestamp(self.created_at, UTC).isoformat()
        return vars(self) | {"created_at": created_at}


def _account(row: Row) -> Account:
    return Account(row[0], row[1], row[2], bool(row[3]), row[4])


def folded_name(name: str) -> str:
    """Return a name as it is stored. A phone's keyboard adds a capital and a space."""
    return checked_id("name", unicodedata.normalize("NFC", name).strip().lower())


def _checked_role(role: str) -> str:
    if role not in ROLES:
        raise InvalidArguments(f"{role!r:.80} is not a role. {suggestion(role, ROLES)}")
    return role


class Accounts:
    def __init__(self, database: Database, project: int, clock: Callable[[], float]) -> None:
        self._database = database
        self._project = project
        self._clock = clock
        self._attempts = Attempts(database, project, clock)
        self.submissions = Submissions(database, project, clock)

    async def all(self) -> list[Account]:
        sql = f"{_SELECT} WHERE project = ? ORDER BY created_at"
        return [_account(row) for row in await self._database.fetch(sql, self._project)]

    async def first_link(self) -> str | None:
        """Return the secret of a link that makes the first admin, or None once there is one."""
        if any(each.role == "admin" and each.has_password for each in await self.all()):
            return None
        async with self._database.transaction() as transaction:
            return await self._issue_link(transaction, None, by=None)

    async def invite(self, name: str, role: str, *, by: str | None = None) -> str:
        """Add an account, and return the secret of the link at which its owner chooses a password.

        The link ends early if `by`, the admin who makes it, is removed or made a manager.
        """
        async with self._database.transaction() as transaction:
            await self._add(transaction, folded_name(name), _checked_role(role))
            return await self._issue_link(transaction, folded_name(name), by)

    async def link(self, name: str, *, by: str | None = None) -> str:
        """Make a link for a forgotten password. The account's earlier links stop working."""
        async with self._database.transaction() as transaction:
            name = await self._lock_existing(transaction, name)
            await self._revoke(transaction, "account_links", name)
            return await self._issue_link(transaction, name, by)

    async def invited(self, link: str) -> str | None:
        """Return whose link it is, or None for the first admin's. This does not use it up."""
        sql = f"SELECT account FROM account_links WHERE {_LIVE}"
        if found := await self._database.fetch(
            sql, self._project, hashed_secret(link), self._clock()
        ):
            name: str | None = found[0][0]
            return name
        raise NotFound(_SPENT)

    async def accept(self, link: str, password: str, name: str = "") -> str:
        """Use a link up, and return a session's secret. `name` is for the first admin."""
        await self.invited(link)
        password_hash = await passwords.hashed(password)
        async with self._database.transaction() as transaction:
            found = await transaction.execute(
                f"DELETE FROM account_links WHERE {_LIVE} RETURNING account",
                *(self._project, hashed_secret(link), self._clock()),
            )
            if not found:
                raise NotFound(_SPENT)
            if (account := found[0][0]) is None:
                await self._add(transaction, account := folded_name(name), "admin")
            # Each start has printed a link of its own, and those lie about in logs.
            await transaction.execute(
                "DELETE FROM account_links WHERE project = ? AND account IS NULL AND EXISTS ("
                f"SELECT 1 FROM accounts WHERE {_THIS} AND role = 'admin')",
                *(self._project, self._project, account),
            )
            return await self._set_password(transaction, account, password_hash)

    async def sign_in(self, name: str, password: str, address: str) -> str:
        """Return the secret of a new session."""
        checked = await self._check_password(name := folded_name(name), password, address)
        async with self._database.transaction() as transaction:
            await self._lock_unchanged(transaction, name, checked)
            return await self._issue(transaction, "account_sessions", name)

    async def signed_in(self, session: str) -> Account | None:
        """Return a session's account. Nothing is cached, so a removal or a role holds at once."""
        found = await self._database.fetch(
            f"{_SELECT} WHERE project = ? AND name = ("
            f"SELECT account FROM account_sessions WHERE {_LIVE})",
            *(self._project, self._project, hashed_secret(session), self._clock()),
        )
        return _account(found[0]) if found else None

    async def sign_out(self, session: str) -> None:
        sql = "DELETE FROM account_sessions WHERE project = ? AND hash = ?"
        await self._database.execute(sql, self._project, hashed_secret(session))

    async def change_password(self, name: str, old: str, new: str, address: str) -> str:
        """Change the password, end the account's sessions, and return a new one."""
        checked = await self._check_password(name := folded_name(name), old, address)
        password_hash = await passwords.hashed(new)
        async with self._database.transaction() as transaction:
            await self._lock_unchanged(transaction, name, checked)
            return await self._set_password(transaction, name, password_hash)

    async def set_role(self, name: str, role: str) -> None:
        async with self._database.transaction() as transaction:
            name = await self._lock_existing(transaction, name)
            sql = f"UPDATE accounts SET role = ? WHERE {_THIS}"
            await transaction.execute(sql, _checked_role(role), self._project, name)
            if role != "admin":
                await self._end_links_created_by(transaction, name)

    async def set_language(self, name: str, language: str | None) -> None:
        if language is not None and language not in LANGUAGES:
            raise InvalidArguments(
                f"{language!r:.80} is not one of the console's languages. "
                f"{suggestion(language, LANGUAGES)}"
            )
        async with self._database.transaction() as transaction:
            name = await self._lock_existing(transaction, name)
            sql = f"UPDATE accounts SET language = ? WHERE {_THIS}"
            await transaction.execute(sql, language, self._project, name)

    async def remove(self, name: str) -> None:
        async with self._database.transaction() as transaction:
            name = await self._lock_existing(transaction, name)
            await transaction.execute(f"DELETE FROM accounts WHERE {_THIS}", self._project, name)
            await self._revoke(transaction, "account_links", name)
            await self._revoke(transaction, "account_sessions", name)
            await self._end_links_created_by(transaction, name)

    async def _end_links_created_by(self, transaction: Transaction, name: str) -> None:
        sql = "DELETE FROM account_links WHERE project = ? AND created_by = ?"
        await transaction.execute(sql, self._project, name)

    async def _check_password(self, name: str, password: str, address: str) -> str:
        """Return the hash that the password matched."""
        await self._attempts.spend(name, address)
        sql = f"SELECT password_hash FROM accounts WHERE {_THIS}"
        found = await self._database.fetch(sql, self._project, name)
        if not await passwords.matches(password, found[0][0] if found else None):
            raise Unauthorized(_WRONG)
        await self._attempts.refund(name, address)
        return str(found[0][0])

    async def _lock_unchanged(
        self, transaction: Transaction, name: str, password_hash: str
    ) -> None:
        """Refuse if the password changed, or the account went, during the slow check."""
        sql = f"SELECT 1 FROM accounts WHERE {_THIS} AND password_hash = ?{transaction.for_update}"
        if not await transaction.execute(sql, self._project, name, password_hash):
            raise Unauthorized(_WRONG)

    async def _lock_existing(self, transaction: Transaction, name: str) -> str:
        sql = f"SELECT 1 FROM accounts WHERE {_THIS}{transaction.for_update}"
        if not await transaction.execute(sql, self._project, folded_name(name)):
            raise NotFound(f"There is no account {name!r}. 'deskhand account list' shows them.")
        return folded_name(name)

    async def _add(self, transaction: Transaction, name: str, role: str) -> None:
        if not await transaction.execute(
            "INSERT INTO accounts (project, name, role, created_at) VALUES (?, ?, ?, ?)"
            " ON CONFLICT DO NOTHING RETURNING 1",
            *(self._project, name, role, self._clock()),
        ):
            raise InvalidArguments(f"There is an account {name!r} already. Choose another name.")

    async def _set_password(self, transaction: Transaction, name: str, password_hash: str) -> str:
        sql = f"UPDATE accounts SET password_hash = ? WHERE {_THIS}"
        await transaction.execute(sql, password_hash, self._project, name)
        await self._revoke(transaction, "account_links", name)
        await self._revoke(transaction, "account_sessions", name)
        return await self._issue(transaction, "account_sessions", name)

    async def _issue_link(
        self, transaction: Transaction, account: str | None, by: str | None
    ) -> str:
        # The row is locked, so a removal comes either before this or in time to end the link.
        sql = f"SELECT 1 FROM accounts WHERE {_THIS} AND role = 'admin'{transaction.for_update}"
        if by is not None and not await transaction.execute(sql, self._project, by):
            raise Forbidden("Your account is no longer an admin's, so no link was made.")
        secret = await self._issue(transaction, "account_links", account)
        sql = "UPDATE account_links SET created_by = ? WHERE project = ? AND hash = ?"
        await transaction.execute(sql, by, self._project, hashed_secret(secret))
        return secret

    async def _issue(self, transaction: Transaction, table: str, account: str | None) -> str:
        """Store a new link or session, and return its secret."""
        secret, now = secrets.token_urlsafe(32), self._clock()
        life = limits.ACCOUNT_LINK_SECONDS if table == "account_links" else limits.SESSION_SECONDS
        sql = f"DELETE FROM {table} WHERE project = ? AND expires_at <= ?"
        await transaction.execute(sql, self._project, now)
        await transaction.execute(
            f"INSERT INTO {table} (project, hash, account, expires_at) VALUES (?, ?, ?, ?)",
            *(self._project, hashed_secret(secret), account, now + life),
        )
        return secret

    async def _revoke(self, transaction: Transaction, table: str, account: str) -> None:
        sql = f"DELETE FROM {table} WHERE project = ? AND account = ?"
        await transaction.execute(sql, self._project, account)
