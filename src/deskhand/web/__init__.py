"""Reading the web and files.

`web` puts the guards (`guard`, `seen`) before the `cache`, and that before the `readers` and
`search`. `visit` makes every guarded request. `convert` and `html` turn bytes into markdown, in the
child processes of `workers`.
"""

from deskhand.web.html import html_to_markdown
from deskhand.web.seen import SeenUrls
from deskhand.web.web import Web

__all__ = ["SeenUrls", "Web", "html_to_markdown"]
