"""Tells what a body really is, and hands it to its converter."""

import re
from dataclasses import dataclass

from deskhand.documents import kinds
from deskhand.documents.delimited import read_leniently
from deskhand.documents.encoding import decode
from deskhand.documents.html import read_html
from deskhand.documents.html.parsing import parse
from deskhand.documents.pages import join_pages
from deskhand.documents.tables import markdown_table
from deskhand.documents.workers import in_worker

_TITLE_CHARS = 200
_SNIFFED_BYTES = 4096
_HTML_TYPES = ("text/html", "application/xhtml+xml")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0e-\x1f\x7f\ufeff\ud800-\udfff]")
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_JSON_ESCAPES = re.compile(r"\\\\|\\/|(?:\\u(?!00[0-9])[0-9a-fA-F]{4})+")
_FRAME = (
    *("header", "nav", "aside", "footer", "dialog", "[role=banner]", "[role=dialog]"),
    *(
        f"div[{attribute}{name}]"
        for attribute in ("id=", "class~=")
        for name in ("header", "site-header", "topbar", "navbar", "sidebar", "modal")
    ),
)
_OWN_PASSWORD_FIELD = "input[type=password i]" + "".join(f":not({part} *)" for part in _FRAME)


@dataclass(frozen=True)
class ParsedDocument:
    title: str
    text: str
    is_html: bool = False
    has_scripts: bool = False
    has_password_field: bool = False
    """The field is in the page itself, and not only in a header, a sidebar or a dialog."""
    refresh_url: str | None = None
    has_pages: bool = False
    """The text is a PDF's, which `pages.split_pages` can split."""


async def convert(body: bytes, content_type: str, url: str) -> ParsedDocument:
    """Convert in a worker. `content_type` is as in HTTP, or empty. Links resolve against `url`."""
    return await in_worker(_convert, body, content_type, url)


def clean(title: str, text: str) -> tuple[str, str]:
    """Return the title and text without what a database refuses or a terminal obeys."""
    text = _CONTROL.sub("", re.sub(r"\r\n?|\f", "\n", text))
    return " ".join(_CONTROL.sub("", title).split())[:_TITLE_CHARS], text.strip("\n").rstrip()


def _convert(body: bytes, content_type: str, url: str) -> ParsedDocument:
    media_type, kind = kinds.media_type_of(content_type), kinds.binary_kind(body, content_type)
    if kind == "pdf":
        from deskhand.documents.pdf import read_pdf

        title, pages = read_pdf(body)
        text = join_pages(clean("", page)[1] for page in pages)
        return ParsedDocument(clean(title, "")[0], text, has_pages=True)
    if kind in ("zip", "old_office"):
        from deskhand.documents.office import read_office, read_old_office

        markdown = read_office(body) if kind == "zip" else read_old_office(body)
        if markdown is not None:
            return ParsedDocument(*clean(_first_heading(markdown), markdown))
    if kind or not kinds.may_be_readable(content_type):
        raise kinds.unsupported(media_type)
    # A type that says "text" is believed. Any other is often a server's guess.
    declared_text = re.search(r"^text/|json|xml$|yaml|script", media_type)
    is_html = media_type in _HTML_TYPES or (
        not declared_text and kinds.text_kind(decode(body[:_SNIFFED_BYTES], content_type)) == "html"
    )
    text = _COLOUR_CODE.sub("", decode(body, content_type, is_html=is_html))
    head = text[:_SNIFFED_BYTES]
    if len(_CONTROL.findall(head)) > max(len(head) // 20, 2 if declared_text else 0):
        raise kinds.unsupported(media_type)
    if not is_html:
        return _convert_text(text, media_type)
    page = read_html(text, url)
    title, markdown = clean(page.title, page.markdown)
    asks_password = page.has_password_field and (not markdown or _has_own_password_field(text))
    return ParsedDocument(title, markdown, True, page.has_scripts, asks_password, page.refresh_url)


def _has_own_password_field(html: str) -> bool:
    return parse(html).css_first(_OWN_PASSWORD_FIELD) is not None


def _convert_text(text: str, media_type: str) -> ParsedDocument:
    if "json" in media_type:
        text = _JSON_ESCAPES.sub(_unescape_json, text)
    elif media_type in ("text/csv", "text/tab-separated-values"):
        text = markdown_table(read_leniently(text))
    return ParsedDocument(*clean(_first_heading(text) if "markdown" in media_type else "", text))


def _first_heading(markdown: str) -> str:
    heading = re.match(r"\s*# +([^\r\n]+)", markdown)
    return heading[1] if heading else ""


def _unescape_json(escape: re.Match[str]) -> str:
    """Put letters in place of their escapes, so that a query finds them."""
    if not escape[0].startswith("\\u"):
        return "/" if escape[0] == "\\/" else escape[0]
    return bytes.fromhex(escape[0].replace("\\u", "")).decode("utf-16-be", "replace")
