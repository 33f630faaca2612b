"""Parse HTML in time that grows with its length, however it is nested."""

import re
from collections import defaultdict

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from deskhand.documents.html.tree import BLOCKS, words
from deskhand.errors import ContentTooLarge
from deskhand.limits import PAGE_ELEMENTS

# Under this many tags, the worst nesting costs the parser less than a second.
_HARMLESS_TAGS = 8000
_MARKUP = re.compile(
    r"<(?:!--(?:[^-]++|-(?!->))*+"
    r"|(script|style|textarea)[\s>](?:[^<]++|<(?!/\1))*+(?:</\1)?"
    r"|(/?)([a-z][^\s/<>]*+)[^<>]*+>)",
    re.IGNORECASE | re.ASCII,
)
_NEED_NO_END = words(
    "area base body br col colgroup dd dt embed head hr html img input li link meta option p"
    " param source tbody td tfoot th thead tr track wbr"
)
_SVG_SHAPES = words("circle ellipse line path polygon polyline rect stop use")
# The parser opens these again in every paragraph that follows, until they are closed.
_FORMATTING = words("b big code em font i nobr s small strike strong tt u")
_OPEN_FORMATTING = 8
_OPEN_OF_A_KIND = 150
_OPEN_IN_ALL = 1000


def parse(html: str) -> LexborHTMLParser:
    html = html.removeprefix("\ufeff")
    if html.count("<") > _HARMLESS_TAGS:
        html = _MARKUP.sub(_NestingLimit().keep, html)
    # Events make each <option> cost as much as all those before it.
    return LexborHTMLParser(html, options=LexborDocumentOptions.WO_EVENTS)


class _NestingLimit:
    """Drops tags past a depth and keeps their text: the parser searches all open tags for each."""

    def __init__(self) -> None:
        self._open: defaultdict[str, int] = defaultdict(int)
        self._dropped: defaultdict[str, int] = defaultdict(int)
        self._depth = 0
        self._elements = 0

    def keep(self, markup: re.Match[str]) -> str:
        tag, is_end, name = markup.group(0, 2, 3)
        if not name:
            return tag
        name = name.lower()
        if self._end(name) if is_end else self._start(name, tag):
            return tag
        return "<br>" if name in BLOCKS else ""

    def _start(self, name: str, tag: str) -> bool:
        self._elements += 1
        if self._elements > PAGE_ELEMENTS:
            raise ContentTooLarge(
                f"The page has more than {PAGE_ELEMENTS:,} HTML elements, which is too many to "
                "read. Look for a version of it that is split into pages."
            )
        if name in _NEED_NO_END or name == "a" or (name in _SVG_SHAPES and tag.endswith("/>")):
            return True
        most = _OPEN_FORMATTING if name in _FORMATTING else _OPEN_OF_A_KIND
        if self._open[name] >= most or (self._depth >= _OPEN_IN_ALL and name not in BLOCKS):
            self._dropped[name] += 1
            return False
        self._open[name] += 1
        self._depth += 1
        return True

    def _end(self, name: str) -> bool:
        if self._dropped[name]:
            self._dropped[name] -= 1
            return False
        if self._open[name]:
            self._open[name] -= 1
            self._depth -= 1
        return True
