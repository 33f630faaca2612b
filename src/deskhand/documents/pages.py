"""Marks where each page begins in a PDF's markdown, and splits the markdown there."""

import re
from collections.abc import Iterable

_MARK = re.compile(r"^\[Page ([0-9]{1,9})\]$", re.MULTILINE)


def join_pages(pages: Iterable[str]) -> str:
    """Put a line like `[Page 2]` before each page. A page's own such line gets a backslash.

    The pages must be clean already, since removing a character later could complete a mark.
    """
    escaped = (_MARK.sub(r"\\\g<0>", page) for page in pages)
    return "\n\n".join(f"[Page {n}]\n\n{page}".rstrip("\n") for n, page in enumerate(escaped, 1))


def split_pages(markdown: str) -> list[tuple[int, str]]:
    """Return the number and text of each page that has text. The file's first page is 1.

    Only the text of a `ParsedDocument` with `has_pages` has marks that can be believed.
    """
    _, *parts = _MARK.split(markdown)
    pages = zip(parts[::2], parts[1::2], strict=True)
    return [(int(number), text.strip("\n")) for number, text in pages if text.strip()]
