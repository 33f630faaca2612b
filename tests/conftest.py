import os

import pytest
from hypothesis import HealthCheck, settings

from deskhand.db import open_database
from tests.support.clock import Clock
from tests.support.model_server import ModelServer
from tests.support.postgres import Cluster, find_binaries
from tests.support.requirements import missing
from tests.support.site import Site

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_outside_services(monkeypatch):
    """A developer's own keys and settings never reach a test, and Jina is never the real one."""
    for name in list(os.environ):
        if name.startswith(("DESKHAND_", "JINA_", "BROWSE_URL_")) or name.endswith("_API_KEY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("JINA_READER_URL", "http://127.0.0.1:9")


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture(scope="session")
def postgres():
    with Cluster(find_binaries() or missing("PostgreSQL")) as cluster:
        yield cluster


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/test.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
async def database(database_url):
    database = await open_database(database_url)
    yield database
    await database.close()


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server


@pytest.fixture
def site():
    with Site() as site:
        yield site
