"""The measured operations, on keys drawn at random. Each checks its answer."""

import contextlib
import random
from abc import ABC, abstractmethod

from benchmarks.store.filling import fill, key_of, value_of
from benchmarks.store.rounds import check

PAGE = 50
_READ_BACK = 500


class Workload(ABC):
    """The same calls on any store that holds `size` orders."""

    def __init__(self, size):
        self._size = size
        self._random = random.Random(7)
        self._written = {}

    def _some_number(self):
        return int(self._random.random() * self._size)

    async def get(self):
        key = key_of(self._some_number())
        check((await self._get("orders", key))["order"] == key, "a get gives its record")

    async def set(self):
        number = self._some_number()
        value = value_of(number) | {"total": len(self._written)}
        await self._set("orders", key_of(number), value)
        self._written["orders", key_of(number)] = value

    async def claim(self):
        key, value = f"{self._random.getrandbits(64):016x}", value_of(len(self._written))
        check(await self._claim("codes", key, value), "a new key is won")
        self._written["codes", key] = value

    async def list(self):
        check(len(await self._list(self._some_number())) == PAGE, "a list gives a full page")

    async def check_writes(self):
        sample = self._random.sample([*self._written], min(_READ_BACK, len(self._written)))
        for collection, key in sample:
            saved = await self._get(collection, key)
            check(saved == self._written[collection, key], "a write can be read back")
            check(not await self._claim(collection, key, saved), "a held key is not won")

    @abstractmethod
    async def _get(self, collection, key): ...

    @abstractmethod
    async def _set(self, collection, key, value): ...

    @abstractmethod
    async def _claim(self, collection, key, value): ...

    @abstractmethod
    async def _list(self, near): ...


class OnDeskhand(Workload):
    def __init__(self, records, size):
        super().__init__(size)
        self._records = records

    async def _get(self, collection, key):
        return (await self._records.get(collection, key)).value

    async def _set(self, collection, key, value):
        await self._records.set(collection, key, value)

    async def _claim(self, collection, key, value):
        return (await self._records.claim(collection, key, value)).claimed

    async def _list(self, near):
        # A hundred keys share this prefix.
        return (await self._records.list_keys("orders", key_of(near)[:-2], limit=PAGE)).keys

    async def list_with_values(self):
        prefix = key_of(self._some_number())[:-2]
        page = await self._records.query("orders", prefix=prefix, limit=PAGE)
        check(len(page.records) == PAGE, "a query gives a full page")

    async def check_writes(self):
        await super().check_writes()
        claimed = sum(collection == "codes" for collection, _ in self._written)
        usage = await self._records.usage()
        check(usage.records == self._size + claimed, "the quota counts every record")
        for address, value in [*self._written.items()][:_READ_BACK]:
            latest, *_ = await self._records.history(*address)
            check(latest.value == value, "a write is in the history")


@contextlib.asynccontextmanager
async def on_deskhand(databases, size):
    async with databases.new_project() as project:
        await fill(project, "orders", size)
        workload = OnDeskhand(project.records, size)
        yield workload
        await workload.check_writes()
