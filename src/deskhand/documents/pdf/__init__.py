"""Reads a PDF as its pages look. Call this only in a worker: PDFium is not thread-safe.

`content` finds the words and rules on a page, and `lines` joins words. `ruled`, `layout` and
`unruled` find tables and columns, `margins` finds running headers, and `markdown` writes it all.
"""

from deskhand.documents.pdf.reading import read_pdf

__all__ = ["read_pdf"]
