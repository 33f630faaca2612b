"""Reads a whole site: `scope` says what belongs to it, and `sitemaps` and links what it has."""

from deskhand.web.crawl.crawler import Crawl, Visit
from deskhand.web.crawl.scope import Scope

__all__ = ["Crawl", "Scope", "Visit"]
