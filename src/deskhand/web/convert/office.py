"""DOCX and XLSX. Call these only in a worker: a hostile file can take any amount of memory."""

import io
import zipfile
from datetime import datetime, time

from deskhand import limits
from deskhand.errors import ContentTooLarge, DeskhandError, UnsupportedContent
from deskhand.web.convert.tables import markdown_table
from deskhand.web.html.markdown import write_markdown
from deskhand.web.html.parsing import parse
from deskhand.web.html.tree import visible_tree

_STYLES = "p[style-name='Title'] => h1:fresh"


def read_office(body: bytes, url: str) -> str | None:
    """Markdown, or None for an archive of another kind."""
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
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    book, sections = CalamineWorkbook.from_filelike(io.BytesIO(body)), []
    for sheet in book.sheets_metadata:
        # Someone hid a hidden sheet from the file's readers.
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible:
            rows = book.get_sheet_by_name(sheet.name).to_python()
            if table := markdown_table(map(_cell_text, row) for row in rows):
                sections.append(f"## {sheet.name}\n\n{table}")
    return "\n\n".join(sections)


def _cell_text(value: object) -> str:
    if isinstance(value, float):
        # A spreadsheet shows 15 digits, which hides the noise of binary fractions.
        return str(int(value)) if value.is_integer() else f"{value:.15g}"
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return str(value).upper() if isinstance(value, bool) else str(value)
