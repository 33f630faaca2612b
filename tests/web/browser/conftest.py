"""Chromium is slow to start, so the tests of one file share it, and their sites."""

import pytest
import pytest_asyncio

from deskhand.config.browser import BrowserSettings
from deskhand.config.environment import Environment
from deskhand.config.web import WebSettings
from deskhand.db import open_database
from deskhand.web import Web
from deskhand.web.browser import Browsers, elements, tabs
from tests.support.browsing import PASSWORD, Driver
from tests.support.chromium import chromium
from tests.support.site import Site


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(tabs, "QUIET_SECONDS", 0.1)
    monkeypatch.setattr(elements, "READY_SECONDS", 3)


@pytest.fixture(scope="module")
def site():
    with Site() as site:
        yield site


@pytest.fixture(scope="module")
def partner():
    """This site is in DESKHAND_ALLOW_HOSTS too, but no secret is bound to it."""
    with Site() as site:
        yield site


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def make_browsers(tmp_path_factory, site, partner):
    executable = chromium()
    database = await open_database(f"sqlite:///{tmp_path_factory.mktemp('browser')}/web.db")
    made = []

    def make(env=None, web=None, **settings):
        hosts = f"{site.host},{partner.host},shop.test:{site.port}"
        variables = {"DESKHAND_ALLOW_HOSTS": hosts, "PORTAL": PASSWORD, "PIN": "40417788"}
        environment = Environment(variables | (env or {}))
        secrets = {
            "portal": {"site": site.origin, "value": "${PORTAL}"},
            "pin": {"site": site.origin, "value": "${PIN}", "any_field": True, "username": "mali"},
            "unset": {"site": site.origin, "value": "${UNSET}"},
        }
        settings = {"executable": executable} | settings
        reader = Web(database, 1, WebSettings(**(web or {})), environment)
        made.append(Browsers(BrowserSettings(secrets=secrets, **settings), environment, reader))
        return made[-1]

    yield make
    for browsers in made:
        await browsers.close()
    await database.close()


@pytest.fixture(scope="module")
def browsers(make_browsers):
    return make_browsers(env={"BROWSE_URL_MAX_CHARS": "3000"}, max_contexts=2)


@pytest.fixture
def use(browsers):
    return Driver(browsers)
