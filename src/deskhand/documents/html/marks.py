"""Reads what an element says about itself, by its tag, role and class names."""

import re
from functools import lru_cache

from deskhand.documents.html.tree import HEADINGS, Element, words


class Mark:
    """Marks are bits of a plain integer, because an `enum.Flag` is many times slower."""

    # A tag or a role declares these.
    FRAME = 1 << 0
    ASIDE = 1 << 1
    MAIN = 1 << 2
    ARTICLE = 1 << 3
    SECTION = 1 << 4
    HEADER = 1 << 5
    FORM = 1 << 6
    CONTROL = 1 << 7
    FIGURE = 1 << 8
    QUOTE = 1 << 9
    ITEM = 1 << 10
    LINK = 1 << 11
    HEADING = 1 << 12
    EMPHASIS = 1 << 13
    TIME = 1 << 14
    CELL = 1 << 15
    # A name suggests these.
    NAMED_FRAME = 1 << 16
    NAMED_ASIDE = 1 << 17
    NAMED_LINKS = 1 << 18  # Its name suits navigation, but also a café's menu.
    NAMED_COMMENTS = 1 << 19
    NAMED_TEXT = 1 << 20
    NAMED_POST = 1 << 21
    NAMED_CREDIT = 1 << 22
    NAMED_APPEAL = 1 << 23
    NAMED_SLIDES = 1 << 24
    NAMED_PRODUCT = 1 << 25
    NAMED_OFFER = 1 << 26
    NAMED_DETAILS = 1 << 27
    NAMED_CARD = 1 << 28
    NAMED_UNSEEN = 1 << 29
    # This one is found by comparing parts.
    COPY = 1 << 30


def _by_word(groups: dict[int, str]) -> dict[str, int]:
    return {word: mark for mark, group in groups.items() for word in group.split()}


_TAGS = _by_word(
    {
        Mark.FRAME: "dialog nav",
        Mark.ASIDE: "aside",
        Mark.MAIN: "main",
        Mark.ARTICLE: "article",
        Mark.SECTION: "section",
        Mark.HEADER: "header",
        Mark.FORM: "fieldset form",
        Mark.CONTROL: "button label select",
        Mark.FIGURE: "figcaption figure",
        Mark.QUOTE: "blockquote",
        Mark.ITEM: "li",
        Mark.HEADING: " ".join(HEADINGS),
        Mark.EMPHASIS: "b em i small strong",
        Mark.TIME: "time",
        Mark.CELL: "td",
    }
)
_ROLES = _by_word(
    {
        Mark.FRAME: "alertdialog banner contentinfo dialog menu menubar navigation search toolbar",
        Mark.ASIDE: "complementary",
        Mark.MAIN: "main",
        Mark.CONTROL: "button listbox tab tablist",
    }
)
_NAMES = _by_word(
    {
        Mark.NAMED_FRAME: "breadcrumb breadcrumbs consent cookie cookies drawer footer gdpr"
        " masthead megamenu minicart modal nav navbar navigation offcanvas onetrust popup skip"
        " submenu topbar didomi cky cookiebot",
        Mark.NAMED_ASIDE: "ad ads advert advertisement bio facet facets filters login newsletter"
        " outbrain recommendations recommended related share sharedaddy sharing sidebar signature"
        " signup similar sponsored subscribe taboola toc toolbar tooltip upsell upsells",
        Mark.NAMED_LINKS: "archive categories dropdown filter latest menu pager pagination popular"
        " promo search social tags trending",
        Mark.NAMED_COMMENTS: "comment commentlist comments disqus respond review reviews",
        Mark.NAMED_TEXT: "body desc description markdown prose rich richtext rte wysiwyg",
        Mark.NAMED_POST: "answer article entry message post reply story",
        Mark.NAMED_CREDIT: "author avatar byline caption copyright credit date meta user",
        Mark.NAMED_APPEAL: "actions banner btn button cta disclaimer promotion widget",
        Mark.NAMED_SLIDES: "carousel gallery slick slide slider swiper testimonial testimonials",
        Mark.NAMED_PRODUCT: "pdp product products",
        Mark.NAMED_OFFER: "availability instock price sku stock",
        Mark.NAMED_DETAILS: "accordion attributes characteristics faq features spec specification"
        " specifications specs",
        Mark.NAMED_CARD: "card excerpt teaser tile",
        Mark.NAMED_UNSEEN: "hidden sr visually",
    }
)
# "has-sidebar" and "tag-social" say something about the element, but not what it is.
_QUALIFIERS = words("category has is no tag with without")
_NAME_PARTS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_NEVER_NAMED = words("code h1 main pre tbody td th thead tr")
# The id of a heading or a section is often made from its words, which say nothing of its job.
_NAMED_BY_ID = words("div form ol table ul")
_CONTENT = Mark.MAIN | Mark.ARTICLE | Mark.SECTION
_LONGEST_NAMES_CHARS = 300


def marks_of(element: Element, around: int) -> int:
    """Return the element's own marks, given those of the elements that it is in."""
    tag, attributes = element.tag, element.attributes
    marks = _TAGS.get(tag, 0)
    if tag in ("header", "footer"):
        in_content = Mark.HEADER if tag == "header" else Mark.ASIDE
        marks = in_content if around & _CONTENT else Mark.FRAME
    if not attributes:
        return marks
    if "href" in attributes:
        marks |= Mark.LINK
    if "role" in attributes:
        marks |= _ROLES.get(element.get("role"), 0)
    if tag in _NEVER_NAMED:
        return marks
    names = attributes.get("class") or ""
    if "id" in attributes and tag in _NAMED_BY_ID:
        names = f"{names} {attributes['id']}"
    if "itemprop" in attributes:
        names = f"{attributes['itemprop']} {names}"
        marks |= Mark.ARTICLE if attributes["itemprop"] == "articleBody" else 0
    return marks | _marks_of_names(names[:_LONGEST_NAMES_CHARS], bool(around & _CONTENT))


@lru_cache(maxsize=4096)
def _marks_of_names(names: str, in_content: bool) -> int:
    marks = 0
    for name in names.split():
        marks |= _marks_of_name(name, in_content)
    return marks


@lru_cache(maxsize=4096)
def _marks_of_name(name: str, in_content: bool) -> int:
    if "[" in name or ":" in name:
        return 0
    parts = [part.lower() for part in _NAME_PARTS.findall(name)]
    if not in_content and parts in (["header"], ["site", "header"]):
        return Mark.NAMED_FRAME
    marks = 0
    for part in parts:
        if part in _QUALIFIERS:
            break
        is_local_footer = part == "footer" and (in_content or "card" in parts)
        marks |= Mark.NAMED_LINKS if is_local_footer else _NAMES.get(part, 0)
    return marks
