"""Tells what a body really is, and hands it to its converter."""

import re
from dataclasses import dataclass

from deskhand.errors import UnsupportedContent
from deskhand.web.convert.encoding import decode
from deskhand.web.convert.tables import delimited_rows, markdown_table
from deskhand.web.html import read_html
from deskhand.web.html.parsing import parse
from deskhand.web.workers import in_worker

_TITLE_CHARS = 200
_SNIFFED_BYTES = 4096
_HTML_TYPES = ("text/html", "application/xhtml+xml")
_HTML_START = re.compile(
    r"\s*(?:<\?xml[^>]*>\s*)?(?:<!--.*?-->\s*)*+"
    r"<(?:!doctype\s+html|html|head|body|script|meta|title|div|table|h1|p)[\s>]",
    re.IGNORECASE | re.DOTALL,
)
_ZIP_START = b"PK\x03\x04"
_BINARY_START = (_ZIP_START, b"\x89PNG", b"GIF8", b"\xff\xd8\xff", b"\x1f\x8b", b"\xd0\xcf\x11")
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
class Document:
    title: str
    text: str
    is_html: bool = False
    has_scripts: bool = False
    has_password_field: bool = False
    """In the page itself, and not only in a header, a sidebar or a dialog."""
    refresh_url: str | None = None


async def convert(body: bytes, content_type: str, url: str) -> Document:
    """`content_type` is as in the HTTP header, and may be empty. Links resolve against `url`."""
    return await in_worker(_convert, body, content_type, url)


def may_be_readable(content_type: str) -> bool:
    """False where the type alone shows that a download would be wasted."""
    media_type = _media_type(content_type)
    is_media = media_type.startswith(("image/", "audio/", "video/", "font/"))
    return not is_media or media_type.endswith("+xml")


def clean(title: str, text: str) -> tuple[str, str]:
    """Without what a database refuses or a terminal obeys."""
    text = _CONTROL.sub("", re.sub(r"\r\n?|\f", "\n", text))
    return " ".join(_CONTROL.sub("", title).split())[:_TITLE_CHARS], text.strip("\n").rstrip()


def _media_type(content_type: str) -> str:
    return re.split(r"[;,]", content_type)[0].strip().lower()


def _convert(body: bytes, content_type: str, url: str) -> Document:
    media_type = _media_type(content_type)
    if body.lstrip().startswith(b"%PDF-") or ("pdf" in media_type and b"%PDF-" in body[:1024]):
        from deskhand.web.convert.pdf import read_pdf

        return Document(*clean(*read_pdf(body)))
    if body.startswith(_ZIP_START):
        from deskhand.web.convert.office import read_office

        if (markdown := read_office(body, url)) is not None:
            return Document(*clean(_first_heading(markdown), markdown))
    if body.startswith(_BINARY_START) or not may_be_readable(content_type):
        raise unsupported(media_type)
    # A type that says "text" is believed. Any other is often a server's guess.
    declared_text = re.search(r"^text/|json|xml$|yaml|script", media_type)
    is_html = media_type in _HTML_TYPES or (
        not declared_text and _HTML_START.match(decode(body[:_SNIFFED_BYTES], content_type))
    )
    text = _COLOUR_CODE.sub("", decode(body, content_type, is_html=bool(is_html)))
    head = text[:_SNIFFED_BYTES]
    if len(_CONTROL.findall(head)) > max(len(head) // 20, 2 if declared_text else 0):
        raise unsupported(media_type)
    if not is_html:
        return _plain(text, media_type)
    page = read_html(text, url)
    title, markdown = clean(page.title, page.markdown)
    asks_password = page.has_password_field and (not markdown or _has_own_password_field(text))
    return Document(title, markdown, True, page.has_scripts, asks_password, page.refresh_url)


def _has_own_password_field(html: str) -> bool:
    return parse(html).css_first(_OWN_PASSWORD_FIELD) is not None


def _plain(text: str, media_type: str) -> Document:
    if "json" in media_type:
        text = _JSON_ESCAPES.sub(_unescaped, text)
    elif media_type in ("text/csv", "text/tab-separated-values"):
        text = markdown_table(delimited_rows(text))
    return Document(*clean(_first_heading(text) if "markdown" in media_type else "", text))


def _first_heading(markdown: str) -> str:
    heading = re.match(r"\s*# +(.+)", markdown)
    return heading[1] if heading else ""


def _unescaped(escape: re.Match[str]) -> str:
    """Letters in place of their escapes, so that a query finds them. Numbers stay as written."""
    if not escape[0].startswith("\\u"):
        return "/" if escape[0] == "\\/" else escape[0]
    return bytes.fromhex(escape[0].replace("\\u", "")).decode("utf-16-be", "replace")


def unsupported(media_type: str) -> UnsupportedContent:
    return UnsupportedContent(
        f"The content ({media_type or 'of no stated type':.100}) is not HTML, PDF, DOCX, XLSX or "
        "text. Look for a version in one of those."
    )
