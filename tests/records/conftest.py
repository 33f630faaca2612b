import pytest

from deskhand.config.data import DataSettings
from deskhand.db import open_database
from deskhand.records import Records, Store, upkeep


@pytest.fixture
async def store(database, clock):
    store = await Store.open(database, 1, clock)
    yield store
    await store.close()


@pytest.fixture
def records(store):
    return Records(store)


@pytest.fixture
def configure(store):
    return lambda **settings: upkeep.configure(store, DataSettings.model_validate(settings))


@pytest.fixture
async def replicas(records, database_url, clock):
    async with await open_database(database_url) as database:
        other = await Store.open(database, 1, clock)
        yield [records, Records(other)]
        await other.close()
