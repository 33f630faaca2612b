"""Reading the web: guards, readers, converters and the cache."""

from deskhand.web.html import html_to_markdown
from deskhand.web.seen import SeenUrls
from deskhand.web.web import Web

__all__ = ["SeenUrls", "Web", "html_to_markdown"]
