"""Drives a real browser step by step. Playwright is imported only when a page is opened."""

from deskhand.web.browser.browsers import Browsers
from deskhand.web.browser.steps import BrowserAction, BrowserStep

__all__ = ["BrowserAction", "BrowserStep", "Browsers"]
