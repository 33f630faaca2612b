"""One parse of a page, and everything that is read from it."""

from dataclasses import dataclass

from selectolax.lexbor import LexborHTMLParser


@dataclass(frozen=True)
class HtmlPage:
    title: str
    markdown: str
    has_scripts: bool
    has_password_field: bool
    refresh_url: str | None


def html_to_markdown(html: str, url: str) -> str:
    return read_html(html, url).markdown


def read_html(html: str, url: str) -> HtmlPage:
    document = LexborHTMLParser(html)
    title = document.css_first("title")
    has_scripts = document.css_first("script") is not None
    has_password = document.css_first("input[type=password i]") is not None
    document.strip_tags(["script", "style", "noscript", "nav"])
    text = document.body.text(separator=" ") if document.body else ""
    name = title.text().strip() if title else ""
    return HtmlPage(name, " ".join(text.split()), has_scripts, has_password, None)
