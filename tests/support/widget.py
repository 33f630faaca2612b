"""A served shop with the widget, a site that carries it, and a model that can stop mid-reply."""

import html
import http.client
import os
import re
import secrets
import threading
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest.mock import patch
from urllib.parse import quote, urlsplit

from playwright.async_api import expect

from tests.support.model_server import ModelServer
from tests.support.projects import write_project
from tests.support.server import Server

MANUAL = (Path(__file__).parents[2] / "docs/widget.md").read_text()
SECRET = "a secret of the site"
PER_MINUTE = 10


def signed_tag(customer, server="", secret=SECRET):
    """Runs the manual's example."""
    example = {}
    exec(re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL)[1], example)
    with patch.dict(os.environ, WIDGET_SECRET=secret):
        return example["widget_tag"](customer, server)


def identity(customer, secret=SECRET):
    return html.unescape(re.search('data-identity="(.*?)"', signed_tag(customer, "", secret))[1])


class HaltingModel(ModelServer):
    """Sends a reply's first two pieces, and the rest once `may_finish` is set."""

    def __init__(self):
        super().__init__()
        self.may_finish = may_finish = threading.Event()

        class Handler(self._http.RequestHandlerClass):
            def _send(self, status, content_type, text):
                if may_finish.is_set():
                    return super()._send(status, content_type, text)
                self.send_response(status)
                self.send_header("Content-Type", content_type)
                self.end_headers()
                *first, rest = text.encode().split(b"\n\n", 2)
                self.wfile.write(b"\n\n".join([*first, b""]))
                may_finish.wait(120)
                return self.wfile.write(rest)

        self._http.RequestHandlerClass = Handler


class _Page(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Security-Policy", self.server.policy)
        self.end_headers()
        self.wfile.write(
            f'<!doctype html><html lang="{self.server.language}"><title>Shop</title>'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            f"{self.server.tag}<h1>Shop</h1>".encode()
        )


@contextmanager
def serve_page():
    """Set its `tag` and `policy` before a visit."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Page) as site:
        site.language = "en"
        site.url = f"http://127.0.0.1:{site.server_port}"
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield site
        finally:
            site.shutdown()


@dataclass
class Shop:
    server: Server
    site: ThreadingHTTPServer
    model: HaltingModel

    @classmethod
    @contextmanager
    def running(cls, folder):
        with HaltingModel() as model, serve_page() as site:
            widget = {"agent": "support", "origins": ["${SITE}"], "secret": "${WIDGET_SECRET}"}
            widget |= {"title": "Tea & <b>Co</b>", "greeting": "Hello!"}
            channels = {"widget": widget, "messages_per_minute": PER_MINUTE}
            send = {"channel": "widget", "to": "{{ input.to }}", "text": "{{ input.text }}"}
            offer = {"text": "Tomorrow?", "buttons": ["<b>Yes</b>", "No"]}
            files = {
                "deskhand.yaml": {
                    "name": "shop",
                    "model": model.setting,
                    "channels": channels,
                    "conversations": {"customer_attachment_quota": "7MB"},
                },
                "agents/support.yaml": {
                    "instructions": "Help.",
                    "data": {"read": ["orders"], "own_only": ["orders"]},
                    "handoff": True,
                    "processes": ["ask"],
                    "fallback_reply": "Sorry, not now.",
                },
                "processes/offer.yaml": {"nodes": [{"send": send | offer}]},
                "processes/ask.yaml": {"nodes": [{"confirm": {"question": "Pay *5*?"}}]},
                "processes/tell.yaml": {"nodes": [{"send": send}]},
            }
            write_project(folder, files)
            with Server(folder, SITE=site.url, WIDGET_SECRET=SECRET) as server:
                yield cls(server, site, model)


class Chat:
    def __init__(self, page):
        self.page = page
        self.launcher = page.locator(".launcher")
        self.box = page.get_by_role("textbox")
        self.notice = page.get_by_role("status")
        self.errors = []
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", lambda line: line.type == "error" and self.errors.append(line.text))

    async def say(self, text):
        if not await self.box.is_visible():
            await self.launcher.click()
        await self.box.fill(text)
        await self.box.press("Enter")

    async def shows(self, *texts):
        await expect(self.page.locator(".bubble")).to_have_text(["Hello!", *texts])

    async def settles_on(self, *texts):
        await self.shows(*texts)
        await expect(self.page.locator(".writing, .unsent")).to_have_count(0)

    async def is_answered(self, *said, reply="OK."):
        """Messages sent in a burst may share one turn, so only the last is sure of a reply."""
        bubbles = self.page.locator(".bubble")
        await expect(bubbles.filter(has_not_text=reply)).to_have_text(["Hello!", *said])
        await expect(self.page.locator(".writing, .unsent")).to_have_count(0)
        await expect(bubbles.last).to_have_text(reply)


class Caller:
    """The server believes X-Forwarded-For from loopback, so each has an address of its own."""

    def __init__(self, shop, authorization=None, address=None):
        self.http = shop.server.client()
        self.headers = {
            "Origin": shop.site.url,
            "Authorization": authorization or f"Visitor {secrets.token_hex(32)}",
            "X-Forwarded-For": address or f"2001:db8:{secrets.token_hex(2)}:1::1",
        }

    @classmethod
    def signed(cls, shop, customer, **options):
        return cls(shop, f"Identity {quote(identity(customer))}", **options)

    def get(self, path):
        return self.http.get(f"/widget/{path}", headers=self.headers)

    def post(self, text, id=None, **more):
        body = {"id": id or secrets.token_hex(8), "text": text, **more}
        return self.http.post("/widget/messages", json=body, headers=self.headers)

    def thread(self):
        return self.get("messages").raise_for_status().json()["messages"]

    def ask(self, text):
        id = self.post(text).raise_for_status().json()["id"]
        self.streamed = self.get(f"messages/{id}/reply").raise_for_status().text
        return self.thread()[-1]["reply"]


def announce(shop, visitor, size):
    """Send the head of a request, and none of its body."""
    connection = http.client.HTTPConnection(urlsplit(shop.server.url).netloc, timeout=60)
    connection.request(
        "POST", "/widget/messages", None, {**visitor.headers, "Content-Length": size}
    )
    return closing(connection)
