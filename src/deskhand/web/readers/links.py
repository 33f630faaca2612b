"""Finds all of a page's links. Its main content has only some, since that leaves out the menus."""

from deskhand import limits
from deskhand.documents.encoding import decode
from deskhand.documents.html.links import resolve
from deskhand.documents.html.parsing import parse


def links_in_html(body: bytes, content_type: str, url: str) -> list[str]:
    document = parse(decode(body, content_type, is_html=True))
    if base := document.css_first("base[href]"):
        url = resolve(url, base.attributes["href"] or "") or url
    written = dict.fromkeys(
        node.attributes.get("href") or node.attributes.get("src") or ""
        for node in document.css("a[href], area[href], frame[src], iframe[src]")
    )
    return [resolve(url, reference) for reference in list(written)[: limits.SEEN_LINKS]]
