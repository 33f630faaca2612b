"""Makes the files beside it: `python make.py`, with LibreOffice's `soffice` on the path.

XlsxWriter writes one price list, and LibreOffice opens it and saves it in each format.
"""

import datetime
import subprocess
import tempfile
from pathlib import Path

import xlsxwriter

COLUMNS = {
    "sku": ("00000", [42, 43, 44]),
    "phone": (r"\+0\ \(000\)\ 000\-00\-00", [70001234567, 70001234568, 70001234569]),
    "cost": ("General", [3.17, 1.05, 2.43]),
    "price": ('#,##0.00 "₽"', [1000 / 3, 2.675, 1250.5]),
    "discount": ("0%", [0.15, 0.5, 0]),
    "added": ("dd.mm.yyyy", [datetime.date(2026, 5, day) for day in (11, 12, 25)]),
    "delivery": ("General", []),
}

with tempfile.TemporaryDirectory() as folder:
    with xlsxwriter.Workbook(draft := Path(folder, "prices.xlsx")) as book:
        sheet, plain = book.add_worksheet("Prices"), book.add_format()
        sheet.merge_range("B1:H1", "Spring prices", plain)
        for column, (name, (code, cells)) in enumerate(COLUMNS.items(), 1):
            sheet.write(1, column, name)
            sheet.write_column(3, column, cells, book.add_format({"num_format": code}))
        sheet.merge_range("B3:H3", "Green teas", plain)
        sheet.merge_range("H4:H6", 350, plain)
        sheet.merge_range("B7:D7", "Итого по отчёту:", plain)
        sheet.write("E7", 1586.51)
        sheet.set_column("D:D", options={"hidden": True})
        sheet.set_row(4, options={"hidden": True})
        margins = book.add_worksheet("Margins")
        margins.write_column(0, 0, ["sku", "secret"])
        margins.hide()
    profile = f"-env:UserInstallation={Path(folder, 'profile').as_uri()}"
    for format in ("xlsx", "xls", "ods"):
        command = ["soffice", profile, "--headless", "--convert-to", format, draft]
        subprocess.run([*command, "--outdir", Path(__file__).parent], check=True)
