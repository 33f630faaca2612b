"""A web site on loopback, and a stand-in for Jina Reader.

with Site() as site:
    url = site.page("/faq", "<h1>Returns</h1>")
    environment = {"DESKHAND_ALLOW_HOSTS": site.host}
"""

import contextlib
import json
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes


@dataclass
class Reply:
    body: str | bytes | Iterable[bytes] = b""
    """An iterable is streamed with no length."""
    status: int = 200
    content_type: str | None = "text/html; charset=utf-8"
    headers: dict[str, str] = field(default_factory=dict)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, self.headers, body)
        site = self.server.site
        site.requests.append(request)
        site.gate.wait()
        reply = site.answer(request)
        with contextlib.suppress(OSError):
            if reply:
                self._send(reply)

    do_POST = do_GET

    def _send(self, reply):
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        headers = {"Content-Type": reply.content_type} if reply.content_type else {}
        if isinstance(body, bytes):
            headers["Content-Length"] = str(len(body))
            body = [body]
        self.send_response(reply.status)
        for name, value in (headers | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in body:
            self.wfile.write(chunk)

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class Site:
    def __init__(self, tls=None):
        self.routes = {}
        """From a path and query to a `Reply`, or a function of the request. None hangs up."""
        self.requests = []
        self.gate = threading.Event()
        """While it is cleared, requests are recorded and left waiting."""
        self.gate.set()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.site = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.host = f"127.0.0.1:{self.port}"
        self.origin = f"{'https' if tls else 'http'}://{self.host}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.gate.set()
        self._server.shutdown()
        self._server.server_close()

    def url(self, path):
        return self.origin + path

    def page(self, path, body=b"", **reply):
        """Serve `body` at `path`, and give its address."""
        self.routes[path] = Reply(body, **reply)
        return self.url(path)

    def redirect(self, path, location, status=302, headers=None):
        return self.page(path, status=status, headers={"Location": location, **(headers or {})})

    @property
    def paths(self):
        """What was asked for, in order."""
        return [request.path for request in self.requests]

    def answer(self, request):
        route = self.routes.get(request.path, Reply("Not here", status=404))
        return route(request) if callable(route) else route


class Jina(Site):
    """Answers as Jina Reader does to a POST that accepts JSON. Set JINA_READER_URL to `origin`."""

    def __init__(self):
        super().__init__()
        self.outage = None
        """A reply that every request gets."""

    def knows(self, url, content, *, title="", warning=None, final_url=None, links=()):
        data = {"title": title, "description": "", "url": final_url or url, "content": content}
        if warning:
            data["warning"] = warning

        def answer(request):
            asks = request.headers["X-With-Links-Summary"] == "all"
            listed = {"links": [["", link] for link in links]} if asks else {}
            return _json({"code": 200, "status": 20000, "data": data | listed})

        self.routes[url] = answer
        return url

    @staticmethod
    def error(status, name, headers=None, **fields):
        body = {"data": None, "code": status, "name": name, "message": name, **fields}
        return _json(body, status, headers)

    @property
    def asked(self):
        return [json.loads(request.body)["url"] for request in self.requests]

    def answer(self, request):
        url = json.loads(request.body)["url"]
        route = self.outage or self.routes.get(url) or self.error(422, "AssertionFailureError")
        return route(request) if callable(route) else route


def _json(body, status=200, headers=None):
    return Reply(json.dumps(body), status, "application/json", headers or {})


def pdf(*pages, title=""):
    """A PDF with one line of Latin text on each page."""
    kids = " ".join(f"{5 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
        f"<< /Title ({title}) >>",
    ]
    for line in pages:
        stream = f"BT /F1 12 Tf 72 720 Td ({line}) Tj ET"
        objects += [
            "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] "
            f"/Resources << /Font << /F1 3 0 R >> >> /Contents {len(objects) + 2} 0 R >>",
            f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream",
        ]
    text, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{body}\nendobj\n"
    trailer = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R /Info 4 0 R >>\n"
    return f"{text}{table}{trailer}startxref\n{len(text)}\n%%EOF\n".encode("latin-1")
