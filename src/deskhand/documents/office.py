"""Reads DOCX and XLSX. Call this only in a worker: a hostile file can take any memory."""

import io
import zipfile

from deskhand import limits
from deskhand.documents.html.markdown import write_markdown
from deskhand.documents.html.parsing import parse
from deskhand.documents.html.tree import visible_tree
from deskhand.documents.tables import markdown_table
from deskhand.documents.workbook import cell_text, cell_value, visible_sheets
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
        return _docx(body, url) if kind == "word/document" else _xlsx(body)
    except (DeskhandError, MemoryError):
        raise
    except Exception:  # The libraries raise whatever their parsers meet.
        raise UnsupportedContent("The document is damaged. Look for another copy.") from None


def _docx(body: bytes, url: str) -> str:
    import mammoth  # type: ignore[import-untyped]

    html = mammoth.convert_to_html(io.BytesIO(body), style_map=_STYLES, convert_image=lambda _: [])
    # A document has no menus to leave out, so all of it is content.
    return write_markdown(visible_tree(parse(html.value)), url)


def _xlsx(body: bytes) -> str:
    sections = []
    for sheet in visible_sheets(body):
        rows = ([cell_text(cell_value(cell)) for cell in row] for row in sheet.to_python())
        if table := markdown_table(rows):
            sections.append(f"## {sheet.name}\n\n{table}")
    return "\n\n".join(sections)
