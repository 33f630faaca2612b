import pytest

from deskhand.config.data import DataSettings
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
