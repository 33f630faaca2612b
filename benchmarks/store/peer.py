"""The workload on LangGraph's stores, set up as favours them, with every commit synced to disk.

They keep no expiry here. One namespace holds the orders, so that a batch of gets is one statement.
A list is a search of a namespace of just one page, in a second database, since a search sorts all
of its namespace. A pool or a pipeline gains them nothing: a store sends one batch at a time.
"""

import contextlib

from langgraph.store.base import PutOp
from langgraph.store.postgres import AsyncPostgresStore
from langgraph.store.sqlite import AsyncSqliteStore

from benchmarks.store.filling import key_of, value_of
from benchmarks.store.workload import ORDERS, PAGE, Workload
from deskhand.db.sqlite import CACHE_PRAGMA

_FILL_ROWS = 2000


class OnLangGraph(Workload):
    def __init__(self, store, paged_store, size):
        super().__init__(size)
        self._store = store
        self._paged_store = paged_store

    async def _get(self, key):
        return (await self._store.aget((ORDERS,), key, refresh_ttl=False)).value

    async def _set(self, key, value):
        await self._store.aput((ORDERS,), key, value)

    async def _claim(self, key, value):
        """Not atomic: the store has no such operation."""
        if await self._store.aget((ORDERS,), key, refresh_ttl=False):
            return False
        await self._store.aput((ORDERS,), key, value)
        return True

    async def _list(self, near):
        return await self._paged_store.asearch(_page_of(near), limit=PAGE, refresh_ttl=False)


def _page_of(number):
    return ORDERS, key_of(number // PAGE)


@contextlib.asynccontextmanager
async def _filled_store(url, size, namespace_of):
    on_sqlite = url.startswith("sqlite")
    kind = AsyncSqliteStore if on_sqlite else AsyncPostgresStore
    async with kind.from_conn_string(url.removeprefix("sqlite:///")) as store:
        for pragma in ("journal_mode=WAL", "synchronous=FULL", CACHE_PRAGMA) if on_sqlite else ():
            await store.conn.execute_fetchall(f"PRAGMA {pragma}")
        await store.setup()
        for first in range(0, size, _FILL_ROWS):
            numbers = range(first, min(first + _FILL_ROWS, size))
            await store.abatch([PutOp(namespace_of(n), key_of(n), value_of(n)) for n in numbers])
        await store.conn.execute("ANALYZE" if on_sqlite else "VACUUM ANALYZE store")
        yield store


@contextlib.asynccontextmanager
async def on_langgraph(databases, size):
    async with (
        _filled_store(databases.new_url(), size, lambda _: (ORDERS,)) as store,
        _filled_store(databases.new_url(), size, _page_of) as paged_store,
    ):
        workload = OnLangGraph(store, paged_store, size)
        await workload.warm()
        yield workload
        await workload.check_writes()
