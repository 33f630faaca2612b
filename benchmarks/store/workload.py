"""The measured operations, on keys drawn at random. Each checks its answer."""

import asyncio
import contextlib
import itertools
import random
from abc import ABC, abstractmethod

from benchmarks.store.filling import fill, key_of, value_of
from benchmarks.store.rounds import check

ORDERS = "orders"
PAGE = 50
_READ_BACK = 200
_WARMING_GETS = 20_000


class Workload(ABC):
    """The same calls on any store that holds `size` orders."""

    def __init__(self, size):
        self._size = size
        self._random = random.Random(7)
        self._claims = itertools.count()
        self._written = {}

    def _some_number(self):
        return int(self._random.random() * self._size)

    async def get(self):
        key = key_of(self._some_number())
        check((await self._get(key))["order"] == key, "a get gives its record")

    async def set(self):
        number = self._some_number()
        value = value_of(number) | {"total": len(self._written)}
        await self._set(key_of(number), value)
        self._written[key_of(number)] = value

    async def claim(self):
        """Of a new key among the old ones, so that the size of the index counts."""
        number = self._some_number()
        key, value = f"{key_of(number)}-{next(self._claims)}", value_of(number)
        check(await self._claim(key, value), "a new key is won")
        self._written[key] = value

    async def list(self):
        check(len(await self._list(self._some_number())) == PAGE, "a list gives a full page")

    async def warm(self):
        """A store that has just been filled may have a full cache, or an empty one."""
        for _ in range(_WARMING_GETS // 100):
            await asyncio.gather(*(self.get() for _ in range(100)))

    async def check_writes(self):
        sample = self._random.sample([*self._written], min(_READ_BACK, len(self._written)))
        for key in sample:
            saved = await self._get(key)
            check(saved == self._written[key], "a write can be read back")
            check(not await self._claim(key, saved), "a held key is not won")

    @abstractmethod
    async def _get(self, key): ...

    @abstractmethod
    async def _set(self, key, value): ...

    @abstractmethod
    async def _claim(self, key, value): ...

    @abstractmethod
    async def _list(self, near): ...


class OnDeskhand(Workload):
    def __init__(self, records, size):
        super().__init__(size)
        self.records = records

    async def _get(self, key):
        return (await self.records.get(ORDERS, key)).value

    async def _set(self, key, value):
        await self.records.set(ORDERS, key, value)

    async def _claim(self, key, value):
        return (await self.records.claim(ORDERS, key, value)).claimed

    async def _list(self, near):
        # A hundred keys share this prefix.
        return (await self.records.list_keys(ORDERS, key_of(near)[:-2], limit=PAGE)).keys

    async def list_with_values(self):
        prefix = key_of(self._some_number())[:-2]
        page = await self.records.query(ORDERS, prefix=prefix, limit=PAGE)
        check(len(page.records) == PAGE, "a query gives a full page")

    async def check_writes(self):
        await super().check_writes()
        usage = await self.records.usage()
        check(usage.records == self._size + next(self._claims), "the quota counts every record")
        for key, value in [*self._written.items()][:_READ_BACK]:
            latest, *_ = await self.records.history(ORDERS, key)
            check(latest.value == value, "a write is in the history")


@contextlib.asynccontextmanager
async def on_deskhand(databases, size):
    async with databases.new_project() as project:
        await fill(project, ORDERS, size)
        workload = OnDeskhand(project.records, size)
        await workload.warm()
        yield workload
        await workload.check_writes()
