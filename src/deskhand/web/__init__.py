"""Reads the web and a project's files.

`web` puts the guards (`guard`, `seen`) before the `cache`, and that before the `readers` and
`search`. `client` makes every guarded request, and `slots` bounds how many are in flight.
"""

from deskhand.documents.html import html_to_markdown
from deskhand.web.seen import SeenUrls
from deskhand.web.web import Web

__all__ = ["SeenUrls", "Web", "html_to_markdown"]
