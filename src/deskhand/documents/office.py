"""Reads DOCX, XLSX and XLS. Call this only in a worker: a hostile file can take any memory."""

import io
import zipfile

from deskhand import limits
from deskhand.documents.cells import Cell, is_filled, shown_text
from deskhand.documents.html.markdown import write_markdown
from deskhand.documents.html.parsing import parse
from deskhand.documents.html.tree import visible_tree
from deskhand.documents.tables import markdown_table
from deskhand.documents.workbook import Workbook, refuse_password
from deskhand.errors import ContentTooLarge, DeskhandError, UnsupportedContent

_STYLES = "p[style-name='Title'] => h1:fresh"


def read_office(body: bytes, url: str) -> str | None:
    """Return markdown, or None for an archive of another kind."""
    try:
        with zipfile.ZipFile(io.BytesIO(body)) as archive:
            sizes = {entry.filename: entry.file_size for entry in archive.infolist()}
        kind = next(
            (k for k in ("word/document", "xl/workbook") for n in sizes if n.startswith(k)), None
        )
        if kind is None:
            return None
        unpacked = sum(size for name, size in sizes.items() if "/media/" not in name)
        if unpacked > limits.OFFICE_XML_BYTES:
            raise ContentTooLarge(
                f"The document unpacks to over {limits.OFFICE_XML_BYTES // 2**20} MB. Split it up."
            )
        return _docx(body, url) if kind == "word/document" else _workbook(body)
    except (DeskhandError, MemoryError):
        raise
    except Exception:  # The libraries raise whatever their parsers meet.
        raise UnsupportedContent("The document is damaged. Look for another copy.") from None


def _docx(body: bytes, url: str) -> str:
    import mammoth  # type: ignore[import-untyped]

    html = mammoth.convert_to_html(io.BytesIO(body), style_map=_STYLES, convert_image=lambda _: [])
    # A document has no menus to leave out, so all of it is content.
    return write_markdown(visible_tree(parse(html.value)), url)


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
