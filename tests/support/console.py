"""The example shop behind `deskhand serve`, and people at its console."""

import re
from contextlib import contextmanager
from dataclasses import dataclass

import httpx2

from deskhand.example import lay_out, serve_site, shop_variables
from tests.support.chromium import LOOPBACK_ONLY, chromium
from tests.support.model_server import ModelServer
from tests.support.server import Server

PASSWORD = "green tea at four"


@dataclass
class Shop:
    server: Server
    model: ModelServer
    site: str

    @classmethod
    @contextmanager
    def running(cls, folder, **env):
        lay_out(folder)
        with ModelServer() as model, serve_site(folder) as site:
            scripted = {"DESKHAND_MODEL": "ollama:scripted", "OLLAMA_BASE_URL": model.base_url}
            with Server(folder, **shop_variables(site) | scripted | env) as server:
                yield cls(server, model, site)


class Person:
    """Uses the console over plain HTTP, as a browser without scripts would."""

    def __init__(self, url):
        self.http = httpx2.Client(base_url=url, timeout=60, follow_redirects=True)

    def get(self, address, **query):
        return self.http.get(address, params=query or None)

    @property
    def csrf(self):
        return re.search(r'name="csrf" content="(\w+)"', self.get("/console/account").text)[1]

    def post(self, address, **form):
        return self.http.post(address, data={"csrf": self.csrf, **form})

    def accept(self, link, name=""):
        landed = self.post(link, name=name, password=PASSWORD).url.path
        assert landed in ("/console/data", "/console/inbox")
        return self

    def publish(self, note=""):
        page = self.get("/console/publications").text
        reviewed = re.search(r'name="reviewed" value="(\w+)"', page)[1]
        return self.post("/console/publications", reviewed=reviewed, note=note).raise_for_status()

    def invite(self, name, role):
        page = self.post("/console/accounts", name=name, role=role).text
        return Person(self.http.base_url).accept(re.search(r'value="(http[^"]+)"', page)[1])


@contextmanager
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium(), args=[LOOPBACK_ONLY])


@contextmanager
def tab(opened, url, **options):
    """A page that fails the test if a script throws, or the content security policy objects."""
    context = opened.new_context(base_url=url, locale="en-GB", **options)
    context.set_default_timeout(60_000)
    page, complaints = context.new_page(), []
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("console", lambda line: "Security Policy" in line.text and complaints.append(line))
    try:
        yield page
    finally:
        context.close()
    assert complaints == []
