"""Tokens for the HTTP API. Only their hashes are stored."""

import secrets
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal, get_args

from deskhand.accounts.accounts import folded_name
from deskhand.db import Batcher, Bulk, Database
from deskhand.errors import InvalidArguments, NotFound, suggestion
from deskhand.ids import checked_id, hashed_secret, optional_id

Role = Literal["admin", "manager", "chat"]
ROLES: tuple[Role, ...] = get_args(Role)

_COLUMNS = "project, id, role, customer, name, per_minute, created_at, created_by"
_FIND = Bulk(f"SELECT hash, {_COLUMNS} FROM {{rows}} JOIN tokens ON hash = given.h", h="text")


@dataclass(frozen=True)
class Token:
    project: int
    id: str
    role: Role
    customer: str | None
    """If this is set, the token may act for no other customer."""
    name: str | None
    per_minute: int | None
    created_at: float
    created_by: str | None = None
    """This account made the token, in the console or through another of its tokens."""

    def to_json(self) -> dict[str, Any]:
        shown = {name: value for name, value in vars(self).items() if name != "project"}
        return shown | {"created_at": datetime.fromtimestamp(self.created_at, UTC).isoformat()}


class Tokens:
    def __init__(self, database: Database, project: int) -> None:
        self.project = project
        self._database = database
        self._lookups = Batcher(self._find_all)

    async def create(
        self,
        role: str,
        *,
        customer: str | None = None,
        name: str | None = None,
        per_minute: int | None = None,
        by: str | None = None,
    ) -> tuple[str, Token]:
        """Return the secret, which cannot be had again, and what is kept of it."""
        known = next((each for each in ROLES if each == role), None)
        if known is None:
            raise InvalidArguments(f"{role!r:.80} is not a role. {suggestion(role, ROLES)}")
        if per_minute is not None and not 1 <= per_minute <= 10**9:
            raise InvalidArguments("The requests a minute must be a number from 1 up.")
        customer, name = optional_id("customer", customer), optional_id("name", name)
        id = secrets.token_hex(4)
        secret = f"dh_{id}_{secrets.token_urlsafe(32)}"
        token = Token(self.project, id, known, customer, name, per_minute, time.time(), by)
        await self._database.execute(
            f"INSERT INTO tokens (hash, {_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(hashed_secret(secret), *vars(token).values()),
        )
        return secret, token

    async def all(self) -> list[Token]:
        sql = f"SELECT {_COLUMNS} FROM tokens WHERE project = ? ORDER BY created_at"
        return [Token(*row) for row in await self._database.fetch(sql, self.project)]

    async def created_by(self, account: str) -> list[Token]:
        name = folded_name(account)
        return [token for token in await self.all() if token.created_by == name]

    async def revoke_created_by(self, account: str) -> int:
        """Revoke all of an account's tokens, and return how many there were."""
        sql = "DELETE FROM tokens WHERE project = ? AND created_by = ? RETURNING 1"
        return len(await self._database.execute(sql, self.project, folded_name(account)))

    async def revoke(self, id: str) -> None:
        """Revoke a token, given its id or its secret."""
        if not await self._database.execute(
            "DELETE FROM tokens WHERE project = ? AND (id = ? OR hash = ?) RETURNING 1",
            *(self.project, checked_id("token", id), hashed_secret(id)),
        ):
            raise NotFound("There is no such token. 'deskhand token list' shows their ids.")

    async def find(self, secret: str) -> Token | None:
        """Look a token up in every project. Nothing is cached, so a revocation holds at once."""
        if self._database.dialect == "sqlite":
            return (await self._find_all([hashed_secret(secret)]))[0]
        return await self._lookups.submit(hashed_secret(secret))

    async def _find_all(self, hashes: list[str]) -> list[Token | None]:
        found = await self._database.fetch_bulk(_FIND, [(each,) for each in set(hashes)])
        by_hash = {row[0]: Token(*row[1:]) for row in found}
        return [by_hash.get(each) for each in hashes]
