"""Serves the shop's site on loopback."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

USUAL_PORT = 8741


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def serve_site(folder: Path) -> Iterator[str]:
    """Serve the site and yield its address, on another port if the usual one is taken."""
    handler = partial(_QuietHandler, directory=str(folder / "site"))
    try:
        server = ThreadingHTTPServer(("127.0.0.1", USUAL_PORT), handler)
    except OSError:
        server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    with server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def shop_variables(site: str) -> dict[str, str]:
    """Return the variables that name the site and allow reading that one private address.

    The database is the folder's own: an installation may hold a real project named `shop`.
    """
    return {
        "SHOP_SITE": site,
        "DESKHAND_ALLOW_HOSTS": urlsplit(site).netloc,
        "DESKHAND_DATABASE_URL": "",
    }
