"""The machine's Chromium."""

from deskhand.web.browser.chromium import find_chromium
from tests.support.requirements import missing


def chromium():
    """Its path."""
    return find_chromium() or missing("Chromium")
