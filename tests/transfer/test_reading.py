"""Files as people save them, and files that are wrong."""

import datetime
import io
import json

import openpyxl
import pytest

from deskhand import limits
from deskhand.errors import ContentTooLarge, DeskhandError
from deskhand.transfer import preview

CLEAN = 'code,name,phone\n0042,Анна Петрова,+0012345\n0043,"Чай, зелёный",\n'
RECORDS = {
    "0042": {"code": "0042", "name": "Анна Петрова", "phone": "+0012345"},
    "0043": {"code": "0043", "name": "Чай, зелёный", "phone": ""},
}
SEMICOLONS = "code;name;phone\r\n0042;Анна Петрова;+0012345\r\n0043;Чай, зелёный;\r\n"
LINES = [json.dumps(record, ensure_ascii=False) for record in RECORDS.values()]
GRID = [["code", "name", "phone"], *(list(record.values()) for record in RECORDS.values())]


@pytest.fixture
def database_url(tmp_path):
    """Reading is over before the database is touched."""
    return f"sqlite:///{tmp_path}/test.db"


def workbook(*sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


SAVED = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": SEMICOLONS.replace(";", "\t"),
    "stated delimiter": f"sep=;\r\n{SEMICOLONS}",
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 with no mark": CLEAN.encode("utf-16-be"),
    "windows-1251": SEMICOLONS.encode("cp1251"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "title": f"Leads, March\n\n{SEMICOLONS}",
    "padded title": f"Leads;;\r\n;;\r\n{SEMICOLONS}",
    "fenced": f"```csv\n{CLEAN}```\n",
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "empty columns": "".join(f";{line};;\n" for line in SEMICOLONS.splitlines()),
    "spaces": CLEAN.replace(",", " , ").replace(" ,  ", ", "),
    "short row": CLEAN.replace('",\n', '"\n'),
    "total": f"{SEMICOLONS}0044;a;b\r\nИтого:;;3\r\n",
    "joined twice": f"\ufeff{CLEAN}\ufeff{CLEAN}",
    "json": f"[{', '.join(LINES)}]",
    "wrapped json": f'{{"count": 2, "leads": [{", ".join(LINES)}]}}',
    "json lines": "\r\n\r\n".join(LINES).encode("utf-16"),
    "workbook": workbook(GRID),
    "workbook with a cover": workbook([["Read me"]], [["Leads"], [], *([None, *r] for r in GRID)]),
}


@pytest.mark.parametrize("how", SAVED)
async def test_a_file_as_people_save_it_reads_like_a_clean_one(load, values, tmp_path, how):
    await load(SAVED[how], "upload")
    extra = {"0044": {"code": "0044", "name": "a", "phone": "b"}} if how == "total" else {}
    assert await values() == RECORDS | extra
    seen = await preview(tmp_path / "upload", rows=1)
    assert (seen.columns, seen.rows, seen.key) == (GRID[0], [RECORDS["0042"]], "code")
    assert seen.total == {"total": 3, "joined twice": 4}.get(how, 2)


@pytest.mark.parametrize(
    "name, encoding",
    [("ชา", "cp874"), ("ชาเขียว", "cp874"), ("чай", "cp1251"), ("да", "cp1251"), ("Peña", "cp1252")],
)
async def test_one_word_tells_the_encoding_and_the_guess_is_stated(load, values, name, encoding):
    done = await load(f"code,name\n1,{name}\n".encode(encoding))
    assert (await values())["1"]["name"] == name
    assert encoding in done.notes[0]


@pytest.mark.parametrize("header", ["CODE,NAME,PHONE", "Code,Name,Phone", " code , name , phone"])
async def test_a_header_in_another_case_is_spelled_like_the_key(load, values, header):
    await load(CLEAN.replace("code,name,phone", header))
    assert await values() == RECORDS


async def test_a_header_keeps_its_case_unless_the_collection_has_another(load, values):
    await load("SKU,orderId,Unit Price\n1,a,2\n", key="SKU")
    await load("sku,ORDERID,unit_price,New\n2,b,3,c\n", key="sku")
    assert await values() == {
        "1": {"SKU": "1", "orderId": "a", "Unit Price": "2"},
        "2": {"SKU": "2", "orderId": "b", "Unit Price": "3", "New": "c"},
    }


async def test_a_list_of_one_column_is_not_split(load, values, tmp_path):
    await load("Spring codes\ncode\nA;1\nB|2\ntotal\n")
    assert list(await values()) == ["A;1", "B|2", "total"]
    assert (await preview(tmp_path / "items.csv")).columns == ["code"]


async def test_cells_stay_as_typed_and_a_column_needs_no_name(load, values):
    await load(',code,a,b,c\n0,1e5, x ,TRUE,"two\r\nlines, 5"" long"\n')
    fields = {"column 1": "0", "code": "1e5", "a": " x ", "b": "TRUE", "c": 'two\r\nlines, 5" long'}
    assert await values() == {"1e5": fields}


async def test_a_workbooks_cells_keep_their_types(load, values):
    day = datetime.datetime(2030, 1, 31)
    cells = [1001, 1.1 * 3, True, day, day.replace(hour=9), datetime.timedelta(hours=30), "#N/A"]
    done = await load(workbook([["code", *"abcdef"], cells]))
    expected = [1001, 3.3, True, "2030-01-31", "2030-01-31 09:00:00", "30:00:00", ""]
    assert list((await values())["1001"].values()) == expected
    assert "#N/A" in done.notes[0]


@pytest.mark.parametrize(
    "content, message",
    [
        ("", "items.csv is empty"),
        ("cod,name\n1,a\n", "no column 'code'. Did you mean 'cod'?"),
        ("code,a,a\n1,2,3\n", "Row 1 names two columns 'a'"),
        ("Title\n\ncode,name\n1,a\n,b\n", "Row 5: Its key, 'code', is empty"),
        ("code,name\n1,a\n2,b\n 1,c\n", "Row 4 has the key '1', and so has row 2"),
        ("code,name\n1,a\n2,b,c\n", "Row 3 has more cells than the header's 2"),
        ('code,name\n1,"a\n2,b\n', "Row 2 has a quotation mark that is not closed"),
        ('code, name\n1, "a\n2, b\n', "Row 2 has a quotation mark that is not closed"),
        (f"code,name\n1,a\n{'9' * 600},b\n", "Row 3: The key is over 512 bytes"),
        (f"code,name\n1,{'a' * 300_000}\n", "Row 2: The value is over 256 KiB"),
        (CLEAN.encode() + b"7,\xff,\n", "Line 4 has bytes that are not utf-8"),
        ("code\n1\n2\0\n", "Line 3 has a NUL byte"),
        ("%PDF-1.7\n", "items.csv is not a table"),
        ('{"code": 1}\n\n{"code": }\n', "Line 3 is not valid JSON at character 10"),
        ('[{"code": 1}, {"code": 2}', "Line 1 is not valid JSON"),
        ('[{"code": 1}, 5]', "Row 2 is not an object"),
        ('[{"code": 1}, {"id": 2}]', "Row 2: There is no column 'code'"),
        ('[{"code": [1]}]', "Row 1: 'code' must be text or a number"),
        ('{"code": 1, "a": 1, "a": 2}', "has the field 'a' twice"),
        ('{"code": 1, "a": 1e999}', "Line 1: The value is not JSON"),
        ('{"code": 1, "a": "\\ud800"}', "Line 1: The value holds half of a surrogate pair"),
        ('{"a":' * 100_000, "nested too deeply"),
        (workbook(GRID)[:-100], "The workbook is damaged"),
        (workbook([["code"], [1], [2**53 + 1]]), "Row 3 has the number 9.007"),
        (workbook([["Leads"], [], ["code", "a"], [1, 2], [None, 3]]), "Row 5: Its key"),
    ],
    ids=lambda given: given[:30] if isinstance(given, str) else "bytes",
)
async def test_a_wrong_file_is_refused_with_the_row_and_the_cause(load, values, content, message):
    with pytest.raises(DeskhandError) as refusal:
        await load(content)
    assert message in refusal.value.message
    assert await values() == {}


async def test_a_file_past_the_limit_is_not_read(tmp_path):
    with (tmp_path / "upload").open("wb") as file:
        file.truncate(limits.IMPORT_BYTES + 1)
    with pytest.raises(ContentTooLarge, match=r"big\.csv is over 100 MB"):
        await preview(tmp_path / "upload", name="big.csv")


@pytest.mark.parametrize(
    "content, format, key",
    [
        ("name\tSKU\na\t1\nb\t2\n", "tsv", "SKU"),
        ("id,order\n7,1\n7,2\n", "csv", "order"),
        ("a,b\n1,\n1,2\n", "csv", None),
        ('[{"a": 1}, {"a": 1, "id": 2}]', "json", None),
        ('{"_key": "a", "id": 1, "_expires_at": "never"}', "jsonl", "_key"),
    ],
)
async def test_a_preview_guesses_the_key(tmp_path, content, format, key):
    (tmp_path / "upload").write_text(content)
    seen = await preview(tmp_path / "upload")
    assert (seen.format, seen.key) == (format, key)
