"""Read an HTML page: its main content as markdown, and what a reader must know about it."""

from deskhand.documents.html.page import HtmlPage, html_to_markdown, read_html

__all__ = ["HtmlPage", "html_to_markdown", "read_html"]
