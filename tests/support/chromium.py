"""The machine's Chromium."""

from deskhand.web.browser.chromium import find_chromium
from tests.support.requirements import missing

# No name resolves, so the browser can reach nothing but the test's own servers.
LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


def chromium():
    """Its path."""
    return find_chromium() or missing("Chromium")
