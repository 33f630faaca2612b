"""Reads the text of a PDF. Call this only in a worker: PDFium is not thread-safe."""

from contextlib import closing

import pypdfium2  # type: ignore[import-untyped]

from deskhand import limits
from deskhand.errors import ContentTooLarge, UnsupportedContent


def read_pdf(body: bytes) -> tuple[str, list[str]]:
    """Return the title and each page's text."""
    try:
        with closing(pypdfium2.PdfDocument(body)) as pdf:
            title, pages = pdf.get_metadata_value("Title"), _pages(pdf)
    except pypdfium2.PdfiumError as error:
        cause = "needs a password" if "password" in str(error).lower() else "is damaged"
        raise UnsupportedContent(f"The PDF {cause}. Look for another copy.") from None
    if not any(pages):
        raise UnsupportedContent("The PDF has no text; it may be a scan. Look for a text version.")
    # PDFium's marks for a hyphen that split a word at the end of a line.
    return title, [page.replace("\ufffe", "").replace("\x02", "") for page in pages]


def _pages(pdf: pypdfium2.PdfDocument) -> list[str]:
    pages, length = [], 0
    for number in range(len(pdf)):
        with closing(pdf[number]) as page, closing(page.get_textpage()) as text:
            pages.append(text.get_text_bounded().strip())
        length += len(pages[-1])
        if length > limits.FETCH_BYTES:
            raise ContentTooLarge(
                f"The PDF holds over {limits.FETCH_BYTES // 2**20} MB of text. Try a smaller one."
            )
    return pages
