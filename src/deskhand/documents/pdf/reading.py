"""Takes a PDF through each step, page by page, within the limits on time and size."""

import logging
import time
from collections.abc import Iterator
from contextlib import closing, suppress

import playa
import pypdfium2  # type: ignore[import-untyped]

from deskhand import limits
from deskhand.documents.pdf.content import read_content
from deskhand.documents.pdf.lines import phrases_of
from deskhand.documents.pdf.markdown import write_pages
from deskhand.documents.pdf.model import Page
from deskhand.documents.pdf.ruled import take_ruled_tables
from deskhand.errors import ContentTooLarge, UnsupportedContent

# Layout takes ten times as long as bare text, so the rest of a long file is read without it.
_LAYOUT_SECONDS = limits.FETCH_SECONDS / 3
_BARE = "[Read without its layout: columns, tables and raised digits may be run together]"


def read_pdf(body: bytes) -> tuple[str, list[str]]:
    """Return the title and each page's markdown."""
    logging.getLogger("playa").setLevel(logging.CRITICAL)
    try:
        with closing(pypdfium2.PdfDocument(body)) as pdf:
            title, pages = pdf.get_metadata_value("Title"), list(_pages(body, pdf))
    except pypdfium2.PdfiumError as error:
        cause = "needs a password" if "password" in str(error).lower() else "is damaged"
        raise UnsupportedContent(f"The PDF {cause}. Look for another copy.") from None
    if not any(page.length for page in pages):
        raise UnsupportedContent(
            "The PDF has no text that can be read; it may be a scan. Look for a text version."
        )
    return title, write_pages(pages)


def _pages(body: bytes, pdf: pypdfium2.PdfDocument) -> Iterator[Page]:
    deadline, length = time.monotonic() + _LAYOUT_SECONDS, 0
    sources: list[playa.Page] = []
    # PDFium opens damaged files on which playa raises whatever its parser meets.
    with suppress(Exception):
        document = playa.parse(body)
        sources = list(document.pages)
    for number in range(len(pdf)):
        page = None
        if len(sources) == len(pdf) and time.monotonic() < deadline:
            with suppress(Exception):
                page = _with_layout(sources[number], pdf, deadline)
        if page is None or not (page.length or page.unread):
            page = _bare(pdf, number)
        length += page.length
        if length > limits.FETCH_BYTES:
            raise ContentTooLarge(
                f"The PDF holds over {limits.FETCH_BYTES // 2**20} MB of text. Try a smaller one."
            )
        yield page


def _with_layout(source: playa.Page, pdf: pypdfium2.PdfDocument, deadline: float) -> Page:
    content = read_content(source, pdf, deadline)
    tables, words, turned = take_ruled_tables(content)
    return Page(
        length=content.length,
        height=content.height,
        phrases=phrases_of(words),
        tables=tables,
        asides=[word.text for word in turned],
        unread=content.unread,
    )


def _bare(pdf: pypdfium2.PdfDocument, number: int) -> Page:
    with closing(pdf[number]) as page, closing(page.get_textpage()) as text_page:
        # These two are PDFium's marks for a hyphen that split a word at the end of a line.
        text = text_page.get_text_bounded().strip().replace("\ufffe", "").replace("\x02", "")
    return Page(length=len(text), asides=[_BARE, text] if text else [])
