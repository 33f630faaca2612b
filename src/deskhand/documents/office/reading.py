"""Tells one kind of office document from another, and writes workbooks."""

import io
import zipfile
from collections.abc import Callable

from deskhand.documents.cells import Cell, is_filled, shown_text
from deskhand.documents.office.docx import read_docx
from deskhand.documents.office.opendocument import read_opendocument
from deskhand.documents.office.package import Package
from deskhand.documents.office.pptx import read_pptx
from deskhand.documents.tables import markdown_table
from deskhand.documents.workbook import Workbook, refuse_password
from deskhand.errors import DeskhandError, UnsupportedContent


def read_office(body: bytes) -> str | None:
    """Return markdown, or None for an archive of another kind."""
    readers: dict[str, Callable[[Package], str]] = {
        "word/document": read_docx,
        "xl/workbook": lambda _: _workbook(body),
        "ppt/presentation": read_pptx,
        "content.xml": read_opendocument,
        "encrypted-package": read_opendocument,
    }
    try:
        with zipfile.ZipFile(io.BytesIO(body)) as archive:
            package = Package(archive)
            read = next((read for start, read in readers.items() if package.find(start)), None)
            if read is None:
                return None
            package.check_size()
            return read(package)
    except (DeskhandError, MemoryError):
        raise
    except Exception:  # The libraries raise whatever their parsers meet.
        raise UnsupportedContent("The document is damaged. Look for another copy.") from None


def read_old_office(body: bytes) -> str | None:
    """Return the markdown of an XLS file, or None for another file in that container."""
    refuse_password(body)
    has_workbook, has_text = (n.encode("utf-16-le") in body for n in ("Workbook", "WordDocument"))
    return _workbook(body) if has_workbook and not has_text else None


def _workbook(body: bytes) -> str:
    """What was hidden from the file's readers is left out, since anyone may ask an agent."""
    sections = []
    for sheet in Workbook(body).visible_sheets():
        if table := markdown_table(_shown(cells) for _, cells in sheet.rows(hidden=False)):
            sections.append(f"## {sheet.name}\n\n{table}")
    return "\n\n".join(sections)


def _shown(row: list[Cell]) -> list[str]:
    """A title that is merged across the table stands once, and a merged price in each column."""
    is_title = sum(map(is_filled, row)) == 1
    return [shown_text(cell) if not is_title or is_filled(cell) else "" for cell in row]
