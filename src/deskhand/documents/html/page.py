"""Parses a page once, and reads everything from that parse."""

import gc
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from selectolax.lexbor import LexborHTMLParser

from deskhand.documents.html.content import main_content
from deskhand.documents.html.forest import Forest, shipped_forest
from deskhand.documents.html.layout import Head, Layout
from deskhand.documents.html.links import resolve
from deskhand.documents.html.markdown import write_markdown
from deskhand.documents.html.parsing import parse
from deskhand.documents.html.tree import reveal_title, visible_tree

_REFRESH = re.compile(r"\s*(\d{1,9})[\d.]*+[\s;,]++(?:url\s*=\s*)?(.+)", re.IGNORECASE | re.DOTALL)
# A later refresh is a timeout or a slide show, on a page that is meant to be read.
_PROMPT_REFRESH_SECONDS = 5
# With less text than this, the content may be inside a header or a menu that was never closed.
_BARE_PAGE_CHARS = 300
_VEILED_PAGE_CHARS = 2000
_DATA_TYPE = re.compile(r'"@type"[\s:\[]+"(\w+)')
_SCRIPT_TYPES = re.compile(r"\s*$|module|.*(?:java|ecma)script", re.IGNORECASE)


@dataclass(frozen=True)
class HtmlPage:
    title: str
    markdown: str
    has_scripts: bool
    has_password_field: bool
    refresh_url: str | None
    """This is where a `<meta>` refresh promptly sends the browser."""


def html_to_markdown(html: str, url: str) -> str:
    """Return the page's main content. `url` is the address it came from, after any redirects."""
    return read_html(html, url).markdown


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A page's tree is many objects and no garbage. Searching it only takes time."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def read_html(html: str, url: str, forest: Forest | None = None) -> HtmlPage:
    with _collector_paused():
        return _read_page(parse(html), url, forest or shipped_forest())


def _read_page(document: LexborHTMLParser, url: str, forest: Forest) -> HtmlPage:
    base_url = _base_url(document, url)
    has_scripts = any(
        _SCRIPT_TYPES.match(script.attrs.get("type") or "") for script in document.tags("script")
    )
    layout = read_layout(document)
    content = main_content(layout, forest)
    layout.release()
    # A frame around nothing is waiting for its scripts. With none to wait for, it is the page.
    if not content.chars and not has_scripts:
        content = layout.body
    return HtmlPage(
        title=layout.head.title,
        markdown=write_markdown(content, base_url),
        has_scripts=has_scripts,
        has_password_field=any(
            (field.attrs.get("type") or "").lower() == "password"
            for field in document.tags("input")
        ),
        refresh_url=_refresh_url(document, url, base_url),
    )


def read_layout(document: LexborHTMLParser) -> Layout:
    body = visible_tree(document)
    if body.chars < _BARE_PAGE_CHARS:
        body = visible_tree(document, with_frame=True)
        # Some sites send the whole page, hidden until their scripts have run.
        if reveal_title(document) and (veiled := visible_tree(document)).chars > _VEILED_PAGE_CHARS:
            body = veiled
    return Layout(body, _head(document))


def _head(document: LexborHTMLParser) -> Head:
    def meta(selector: str) -> str:
        node = (document.head or document).css_first(selector)
        return (node.attributes.get("content") or "").strip() if node else ""

    # Structured data names its types alike in every language.
    scripts = document.tags("script")
    data = [s.text() for s in scripts if s.attrs.get("type") == "application/ld+json"]
    types = {name for text in data for name in _DATA_TYPE.findall(text)}
    types |= {(e.attrs["itemtype"] or "").rpartition("/")[2] for e in document.css("[itemtype]")}
    kind = meta("meta[property='og:type']").lower()
    return Head(
        title=_title(document),
        kind=kind,
        is_thread=not types.isdisjoint(("DiscussionForumPosting", "QAPage")),
        is_product="product" in kind or not types.isdisjoint(("Product", "ProductGroup")),
    )


def _base_url(document: LexborHTMLParser, url: str) -> str:
    base = next((node for node in document.tags("base") if "href" in node.attributes), None)
    return (resolve(url, base.attributes["href"] or "") if base else "") or url


def _title(document: LexborHTMLParser) -> str:
    for selector in ("title:not(svg *)", "meta[property='og:title']", "h1"):
        if node := document.css_first(selector):
            title = " ".join((node.attributes.get("content") or node.text()).split())
            if title:
                return title
    return ""


def _refresh_url(document: LexborHTMLParser, url: str, base_url: str) -> str | None:
    # A refresh inside <noscript> leads to a page that only asks for scripts.
    meta = document.css_first("meta[http-equiv=refresh i]:not(noscript *)")
    refresh = _REFRESH.match(meta.attributes.get("content") or "") if meta else None
    if not refresh or int(refresh[1]) > _PROMPT_REFRESH_SECONDS:
        return None
    target = resolve(base_url, refresh[2].strip().strip("'\""))
    is_elsewhere = target.partition("#")[0] != url.partition("#")[0]
    return target if is_elsewhere and target.lower().startswith(("http:", "https:")) else None
