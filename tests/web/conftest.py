import socket

import pytest

from deskhand.config.environment import Environment
from deskhand.config.web import WebSettings
from deskhand.db import open_database
from deskhand.web import Web
from tests.support.site import Jina, Site


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """Stands in for DNS: from a name to an address, or a function that gives one."""
    known = {"127.0.0.1": "127.0.0.1", "localhost": "127.0.0.1"}
    resolve = socket.getaddrinfo

    def getaddrinfo(host, *arguments, **options):
        if host not in known:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return resolve(
            known[host]() if callable(known[host]) else known[host], *arguments, **options
        )

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return known


@pytest.fixture
def other_site():
    """On loopback too, and not in DESKHAND_ALLOW_HOSTS."""
    with Site() as site:
        yield site


@pytest.fixture
def jina():
    with Jina() as jina:
        yield jina


@pytest.fixture
async def store(sqlite_url):
    """SQLite alone. The tests of the cache put both databases in its place."""
    database = await open_database(sqlite_url)
    yield database
    await database.close()


@pytest.fixture
async def make_web(store, site, jina, clock):
    made = []

    def make(project=1, env=None, locale="en", **settings):
        variables = {"DESKHAND_ALLOW_HOSTS": site.host, "JINA_READER_URL": jina.origin}
        environment = Environment(variables | (env or {}))
        made.append(Web(store, project, WebSettings(**settings), environment, clock, locale=locale))
        return made[-1]

    yield make
    for web in made:
        await web.close()


@pytest.fixture
def web(make_web):
    return make_web()


@pytest.fixture
def read(web):
    """The whole text of a page."""

    async def read(url):
        await web.browse(url)
        return (await web.recall(url)).partition("\n\n")[2]

    return read
