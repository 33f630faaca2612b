import gc
import os
import shutil

import pytest
from dbos import DBOS
from hypothesis import HealthCheck, settings

from deskhand.db import open_database
from deskhand.db.migrations import upgrade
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
# pytest tests/fuzz --hypothesis-profile thorough --timeout 0
settings.register_profile("thorough", settings.get_profile("seeded"), max_examples=5000)
settings.load_profile("seeded")

# By default the collector goes through every loaded module again and again.
gc.set_threshold(50_000)


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def no_outside_services(tmp_path_factory):
    """A developer's own keys and settings never reach a test, and Jina is never the real one."""
    own = ("DESKHAND_", "JINA_", "BROWSE_URL_", "SSL_CERT_")
    with pytest.MonkeyPatch.context() as monkeypatch:
        for name in list(os.environ):
            if name.startswith(own) or name.endswith("_API_KEY"):
                monkeypatch.delenv(name)
        monkeypatch.setenv("JINA_READER_URL", "http://127.0.0.1:9")
        # Tests trust no authority, which also spares each new HTTP client reading all of them.
        monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path_factory.mktemp("authorities")))
        yield


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture(scope="session")
def postgres():
    with Cluster(find_binaries() or missing("PostgreSQL"), synced=False) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def sqlite_template(tmp_path_factory):
    """Copying a database takes a fraction of the time that migrating one does."""
    path = tmp_path_factory.mktemp("template") / "test.db"
    upgrade(f"sqlite:///{path}")
    DBOS.migrate(f"sqlite:///{path}")
    return path


@pytest.fixture(scope="session")
def postgres_template(postgres):
    url = postgres.new_database()
    upgrade(url.replace("postgresql:", "postgresql+psycopg:"))
    DBOS.migrate(url)
    return url.rpartition("/")[2]


@pytest.fixture
def sqlite_url(sqlite_template, tmp_path):
    return f"sqlite:///{shutil.copy(sqlite_template, tmp_path)}"


@pytest.fixture
def migrated_folder(sqlite_template, tmp_path):
    """Return `tmp_path`, with a project's default database already migrated."""
    (tmp_path / ".deskhand").mkdir()
    shutil.copy(sqlite_template, tmp_path / ".deskhand/deskhand.db")
    return tmp_path


@pytest.fixture
def postgresql_url(postgres, postgres_template):
    url = postgres.new_database(like=postgres_template)
    yield url
    postgres.drop(url)


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    """Return the address of a database whose tables, and those of DBOS, are empty."""
    return request.getfixturevalue(f"{request.param}_url")


@pytest.fixture(params=["sqlite", "postgresql"])
def empty_database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/empty.db"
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
