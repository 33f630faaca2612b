"""Imports and exports records as CSV, TSV, XLSX, JSON and JSON Lines."""

from deskhand.transfer.exporting import export
from deskhand.transfer.formats import FORMATS, format_of
from deskhand.transfer.importing import Imported, import_file
from deskhand.transfer.options import Reading
from deskhand.transfer.previewing import Preview, preview

__all__ = [
    "FORMATS",
    "Imported",
    "Preview",
    "Reading",
    "export",
    "format_of",
    "import_file",
    "preview",
]
