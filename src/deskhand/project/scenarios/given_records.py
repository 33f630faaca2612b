"""Works out which records a conversation found, and which it left, from its calls and its runs."""

import re
from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import Any

from deskhand.config.data import DataSettings
from deskhand.config.scenario import MATCHES
from deskhand.errors import DeskhandError
from deskhand.records import Records
from deskhand.records.names import stored_key
from deskhand.records.rows import Address
from deskhand.scenarios.matching import shown

Before = Callable[[Address, datetime], Awaitable[tuple[Any, str | None] | None]]
"""Gives the value and the customer that a record had just before a time."""

# A run's id, a date or a time will be another when the scenario is played.
_PASSING = re.compile(r"[0-9a-f]{16}|\d{4}-\d\d-\d\d|\d\d:\d\d|\b1\d{9}")
_SAVED = ("saved", "claimed", "taken", "incremented", "deleted")


def from_history(records: Records) -> Before:
    async def before(address: Address, at: datetime) -> tuple[Any, str | None] | None:
        if (record := await records.get(*address)) and record.updated_at < at:
            return record.value, record.customer
        earlier = next((each for each in await records.history(*address) if each.time < at), None)
        return (earlier.value, earlier.customer) if earlier and earlier.has_value else None

    return before


class GivenRecords:
    """The first time that a conversation meets a record tells what it was at the start."""

    def __init__(self, before: Before, settings: DataSettings) -> None:
        self._before = before
        self._settings = settings
        self._met: set[Address] = set()
        self.given: dict[str, dict[str, Any]] = {}
        self.written: dict[str, dict[str, Any]] = {}
        self.has_writes = False

    async def note_call(self, tool: str, given: dict[str, Any], result: Any, at: datetime) -> None:
        if isinstance(result, dict) and isinstance(given.get("collection"), str):
            # A model words a value differently each time, so only the record's key is expected.
            op = tool.removeprefix("datastore_")
            await self.note_node({**given, "op": op, "value": {}}, result, at, kept=True)

    async def note_node(
        self, given: dict[str, Any], result: dict[str, Any], at: datetime, *, kept: bool
    ) -> None:
        collection, op = given["collection"], given["op"]
        for key in result.get("keys", ()):
            await self._meet(collection, key, at)
        for record in result.get("records", ()):
            await self._meet(collection, record["key"], at, record)
        if (key := given.get("key", result.get("key"))) is None:
            return
        key = str(key)
        if result.get("found") is False:
            return
        await self._meet(collection, key, at, result if result.get("found") else None)
        if op == "get":
            return
        collection = given.get("into", collection)
        if source := self._settings.rules(collection).keys_from:
            await self._meet(source, key, at)
        if not (kept and any(result.get(name) for name in _SAVED)):
            return
        self.has_writes = True
        if (address := self._address(collection, key)) and not _PASSING.search(key):
            self._met.add(address)
            left = None if op == "delete" else _lasting(given.get("value"))
            self.written.setdefault(collection, {})[address[1]] = left

    async def _meet(
        self, collection: str, key: str, at: datetime, seen: dict[str, Any] | None = None
    ) -> None:
        if (address := self._address(collection, key)) is None or address in self._met:
            return
        self._met.add(address)
        try:
            found = await self._before(address, at)
        except DeskhandError:
            # The model named a collection that cannot exist.
            return
        if seen:
            found = seen["value"], seen.get("customer") or (found[1] if found else None)
        if found:
            owner = {"customer": found[1]} if found[1] else {}
            self.given.setdefault(collection, {})[address[1]] = {"value": found[0], **owner}

    def _address(self, collection: str, key: str) -> Address | None:
        try:
            return collection, stored_key(key, self._settings.rules(collection).key_case)
        except DeskhandError:
            return None


def _lasting(value: Any) -> dict[str, Any]:
    """Return the fields of a written value that will be the same next time."""
    fields = value.items() if isinstance(value, dict) else ()
    return {
        name: part
        for name, part in fields
        if name != MATCHES
        and not isinstance(part, dict | list)
        and not _PASSING.search(shown(part))
    }
