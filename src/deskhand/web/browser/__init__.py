"""A real browser, driven step by step. Playwright is imported only when a page is opened."""

from deskhand.web.browser.browsers import Browsers
from deskhand.web.browser.steps import Action, Step

__all__ = ["Action", "Browsers", "Step"]
