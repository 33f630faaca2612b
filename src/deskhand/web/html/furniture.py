"""Recognise what stands around a page's content, by its tags, roles and class names."""

import re
from enum import Enum, auto
from functools import lru_cache

from deskhand.web.html.tree import Element, words


class Furniture(Enum):
    FRAME = auto()
    """Menus, banners, footers and dialogs: the same on every page of a site."""
    ASIDE = auto()
    """Sidebars, sharing, advertising and pointers to other pages."""
    LINKS = auto()
    """Named like navigation, but so are a café's menu and a popular plan: its links decide."""
    COMMENTS = auto()
    """Readers' remarks, which are the content only where there is little else."""


_FRAME_ROLES = words("alertdialog banner contentinfo dialog menu menubar navigation search toolbar")
_NAMES = {
    Furniture.FRAME: words(
        "breadcrumb breadcrumbs consent cookie cookies drawer footer gdpr masthead megamenu"
        " minicart modal nav navbar navigation offcanvas onetrust popup skip submenu topbar"
    ),
    Furniture.ASIDE: words(
        "ad ads advert advertisement author bio byline facet facets filters login newsletter"
        " outbrain recommendations recommended related share sharedaddy sharing sidebar signature"
        " signup sponsored subscribe taboola toc toolbar tooltip upsell upsells"
    ),
    Furniture.LINKS: words(
        "archive categories dropdown filter latest menu pager pagination popular promo search"
        " social tags trending"
    ),
    Furniture.COMMENTS: words("comment commentlist comments disqus respond review reviews"),
}
_KIND_OF_NAME = {name: kind for kind, names in _NAMES.items() for name in names}
# "has-sidebar" and "tag-social" say something about the element, but not what it is.
_QUALIFIERS = words("category has is no tag with without")
_NAME_PARTS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_NOTE_CHARS = 400
_NEVER_NAMED = words("code h1 main pre tbody td th thead tr")


def declared_kind(element: Element, in_content: bool) -> Furniture | None:
    """What the element's tag or role says that it is."""
    tag, role = element.tag, element.get("role")
    if tag in ("nav", "dialog") or role in _FRAME_ROLES:
        return Furniture.FRAME
    if tag in ("header", "footer") and not in_content:
        return Furniture.FRAME
    if tag in ("aside", "footer") or role == "complementary":
        # Within an article, these are also its notes, warnings and credits.
        is_note = in_content and element.chars < _NOTE_CHARS
        return Furniture.LINKS if is_note else Furniture.ASIDE
    return None


def likely_kind(element: Element, in_content: bool) -> Furniture | None:
    """What the element says that it is, or else what its class and id suggest."""
    tag = element.tag
    if kind := declared_kind(element, in_content):
        return kind
    if not element.attributes or tag in _NEVER_NAMED:
        return None
    # The id of a heading or a section is often made from its words, which say nothing of its job.
    identifier = element.get("id") if tag in ("div", "ul", "ol", "form", "table") else ""
    return _kind_of_names(f"{element.get('class')} {identifier}"[:300], in_content)


@lru_cache(maxsize=4096)
def _kind_of_names(names: str, in_content: bool) -> Furniture | None:
    for name in names.split():
        if "[" in name or ":" in name:
            continue
        parts = [part.lower() for part in _NAME_PARTS.findall(name)]
        if not in_content and parts in (["header"], ["site", "header"]):
            return Furniture.FRAME
        for part in parts:
            if part in _QUALIFIERS:
                break
            if part == "footer" and (in_content or "card" in parts):
                return Furniture.LINKS
            if kind := _KIND_OF_NAME.get(part):
                return kind
    return None
