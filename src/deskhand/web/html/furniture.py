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
    COMMENTS = auto()
    """Readers' remarks, which are the content only where there is little else."""


_FRAME_ROLES = words("alertdialog banner contentinfo dialog menu menubar navigation search toolbar")
_NAMES = {
    Furniture.FRAME: words(
        "breadcrumb breadcrumbs consent cookie cookies drawer footer gdpr masthead megamenu"
        " minicart modal nav navbar navigation offcanvas onetrust popup skip submenu topbar"
    ),
    Furniture.ASIDE: words(
        "ad ads advert advertisement author bio byline dropdown facet facets filter filters login"
        " menu newsletter outbrain pager pagination popular promo recommendations recommended"
        " related share sharedaddy sharing sidebar signature signup social sponsored subscribe"
        " taboola tags toc toolbar tooltip trending upsell upsells"
    ),
    Furniture.COMMENTS: words("comment commentlist comments disqus respond"),
}
_KIND_OF_NAME = {name: kind for kind, names in _NAMES.items() for name in names}
# "has-sidebar" and "tag-social" say something about the element, but not what it is.
_QUALIFIERS = words("category has is no tag with without")
_NAME_PARTS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_NEVER_NAMED = words("code h1 main pre tbody td th thead tr")


def furniture_kind(element: Element, *, in_content: bool) -> Furniture | None:
    tag = element.tag
    if tag in ("nav", "dialog") or (tag in ("header", "footer") and not in_content):
        return Furniture.FRAME
    if tag in ("aside", "footer"):
        return Furniture.ASIDE
    if not element.attributes or tag in _NEVER_NAMED:
        return None
    role = element.get("role")
    if role in _FRAME_ROLES:
        return Furniture.FRAME
    if role == "complementary":
        return Furniture.ASIDE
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
            if kind := _KIND_OF_NAME.get(part):
                return kind
    return None
