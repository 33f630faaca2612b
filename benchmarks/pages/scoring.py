"""The labelled pages, and the score of an extract: the F1 of its words against the label's."""

import hashlib
import json
import lzma
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from html import unescape
from pathlib import Path
from statistics import fmean

from selectolax.lexbor import LexborHTMLParser

_BRACKETS = r"\[(?:[^\[\]]|\[[^\[\]]*\])*\]"
_ADDRESS = r"\((?:[^()\n]|\([^()\n]*\))*\)"
# Markdown that would otherwise count as words, in the order in which it is taken out.
_NOT_TEXT = {
    re.compile(r"(?m)^[ \t>]*(?:`{3,}|~{3,})[ \t]*[\w+#.-]*[ \t]*$"): "",
    re.compile(r"\\[\[\]()]"): " ",
    re.compile(f"!{_BRACKETS}{_ADDRESS}"): " ",
    re.compile(rf"\]{_ADDRESS}"): "]",
    re.compile(r"(?m)^ {0,3}\[[^\]\n]+\]: +(?:https?:|/)\S*.*$"): "",
    re.compile(r"</?(?:br|su[bp]|table|thead|tbody|t[rdh])\b[^<>]*>"): " ",
    re.compile(r"\\(?=[_.])"): "",
    re.compile(r"(?m)^[ \t>#*_+-]*\d{1,3}[.)](?=\s)"): "",
}
_LANDMARKS = re.compile(
    r"<(/?)(?:main|article|section|aside|nav|header|footer|figure|figcaption)(?=[\s>])", re.I
)
_MEANINGS = re.compile(r"\s(?:role|itemprop|property)=")
_LATIN, _CYRILLIC = "abcdefghijklmnopqrstuvwxyz", "абцдефгхижклмнопярстувшчыз"
_TO_CYRILLIC = str.maketrans(_LATIN + _LATIN.upper(), _CYRILLIC + _CYRILLIC.upper())


@dataclass(frozen=True)
class Page:
    id: str
    kind: str
    url: str
    html: str
    text: str

    @property
    def is_held_out(self) -> bool:
        return int(hashlib.sha1(self.id.encode()).hexdigest(), 16) % 3 == 0


def read_pages(path: Path) -> list[Page]:
    with lzma.open(path, "rt", encoding="utf-8", newline="\n") as lines:
        rows = map(json.loads, lines)
        return [Page(row["id"], row["kind"], row["url"], row["html"], row["text"]) for row in rows]


def words(text: str) -> list[str]:
    found = (word.strip("_") for word in re.findall(r"\w+", text.lower()))
    return [word for word in found if word]


def f1(markdown: str, label: str) -> float:
    got, wanted = _shown_words(markdown), _shown_words(label)
    size = got.total() + wanted.total()
    return 2 * (got & wanted).total() / size if size else 1.0


def _shown_words(markdown: str) -> Counter[str]:
    for syntax, replacement in _NOT_TEXT.items():
        markdown = syntax.sub(replacement, markdown)
    return Counter(words(unescape(markdown)))


def without_names(page: Page) -> Page:
    """The page as a site with meaningless class names and ids would serve it."""
    document = LexborHTMLParser(page.html)
    for name in ("class", "id"):
        for node in document.css(f"[{name}]"):
            del node.attrs[name]
    return replace(page, html=document.html or "")


def without_landmarks(page: Page) -> Page:
    """The page as it would have been written before HTML had tags and roles for its parts."""
    return replace(page, html=_MEANINGS.sub(" data-unread=", _LANDMARKS.sub(r"<\1div", page.html)))


def in_cyrillic(page: Page) -> Page:
    """The page with no English word left in its text."""
    document = LexborHTMLParser(page.html)
    for node in list(document.root.traverse(include_text=True)) if document.root else ():
        if node.tag == "-text" and node.parent and node.parent.tag not in ("script", "style"):
            node.replace_with((node.text_content or "").translate(_TO_CYRILLIC))
    return replace(page, html=document.html or "", text=page.text.translate(_TO_CYRILLIC))


def print_table(title: str, pages: Sequence[Page], scores: Mapping[str, Sequence[float]]) -> None:
    """The mean of each column of scores, for each kind of page and for all."""
    print(f"\n{title}\n{'':14}{'pages':>6}" + "".join(f"{name:>16}" for name in scores))
    for kind in [*sorted({page.kind for page in pages}), "all"]:
        rows = [row for row, page in enumerate(pages) if kind in (page.kind, "all")]
        means = (fmean(column[row] for row in rows) for column in scores.values())
        print(f"{kind:14}{len(rows):6}" + "".join(f"{mean:16.3f}" for mean in means))
