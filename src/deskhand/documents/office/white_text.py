"""Finds where a document is bare paper, on which no reader sees white text.

White text is common on dark cells and pictures, so any doubt counts as something behind it.
"""

from collections.abc import Callable
from xml.etree.ElementTree import Element

Styles = Callable[[Element], list[Element]]
"""It gives the styles that an element names, with those that they are based on."""

_NO_COLOUR = ("", "auto", "none", "transparent", "ffffff", "#ffffff")


def bare_in_docx(body: Element, headers: list[Element], styles: Styles) -> set[Element]:
    """Return the elements that surely have nothing behind them."""

    def has_backing(element: Element) -> bool:
        own = (each for each in element if each.tag in ("rPr", "pPr", "tcPr", "tblPr", "tblPrEx"))
        settings = (each for source in (*own, *styles(element)) for each in source.iter())
        return element.tag == "txbxContent" or any(map(_shades_in_docx, settings))

    has_backdrop = any(
        each.get("behindDoc") in ("1", "true")
        or "z-index:-" in each.get("style", "")
        or (each.tag == "background" and (len(each) or _is_colour(each.get("color"))))
        for part in (body, *headers)
        for each in part.iter()
    )
    return set() if has_backdrop else _outside(body, has_backing)


def bare_in_opendocument(content: Element, shared: Element, styles: Styles) -> set[Element]:
    """Return the elements of a text document that surely have nothing behind them."""

    def has_backing(element: Element) -> bool:
        is_shape = element.get("anchor-type") is not None
        return is_shape or any(map(_shades_in_opendocument, styles(element)))

    pages = (
        *shared.iter("page-layout"),
        *shared.iterfind("automatic-styles/*[drawing-page-properties]"),
    )
    has_backdrop = any(map(_shades_in_opendocument, pages)) or any(
        each.get("run-through") == "background"
        for part in (content, shared)
        for each in part.iterfind("automatic-styles/style/graphic-properties")
    )
    body = content.find("body/text")
    return set() if has_backdrop or body is None else _outside(body, has_backing)


def _outside(root: Element, has_backing: Callable[[Element], bool]) -> set[Element]:
    found, waiting = set(), [root]
    while waiting:
        if not has_backing(element := waiting.pop()):
            found.add(element)
            waiting += element
    return found


def _shades_in_docx(setting: Element) -> bool:
    if setting.tag == "shd":
        has_pattern = setting.get("val", "clear") not in ("clear", "nil")
        return has_pattern or _is_colour(setting.get("fill"))
    is_marked = setting.tag == "highlight" and setting.get("val") not in ("none", "white")
    return is_marked or setting.tag in ("textOutline", "textFill", "outline", "shadow")


def _shades_in_opendocument(style: Element) -> bool:
    return any(
        _is_colour(each.get("background-color"))
        or _is_colour(each.get("fill"))
        or (each.tag == "background-image" and bool(each.get("href")))
        for each in style.iter()
    )


def _is_colour(name: str | None) -> bool:
    return (name or "").lower() not in _NO_COLOUR
