"""What an import makes of a business's files, what it says of that, and how it is corrected."""

import datetime
import io
import random
from pathlib import Path

import pytest
import xlsxwriter
from babel.numbers import format_decimal

from deskhand.documents.cells import Formatted
from deskhand.documents.conversion import convert
from deskhand.errors import DeskhandError, InvalidArguments
from deskhand.transfer import preview
from deskhand.transfer.notation import notation_of
from tests.transfer.test_reading import database_url, workbook  # noqa: F401

FILES = Path(__file__).parent / "files"


@pytest.fixture
def look(records, tmp_path):
    async def look(content, **options):
        (tmp_path / "f").write_bytes(content.encode() if isinstance(content, str) else content)
        return await preview(tmp_path / "f", records=records, collection="items", **options)

    return look


DAYS = [datetime.date(2026, 5, day) for day in (11, 25)]
ORDERS = [
    ("en", workbook([["code", "sum", "day"], ["007", 12500.5, DAYS[0]], ["008", 996, DAYS[1]]])),
    ("en", "code,sum,day\n007,12500.5,2026-05-11\n008,996,2026-05-25\n"),
    ("ru", "code;sum;day\n007;12\xa0500,50 р.;11.05.2026\n008;996;25.05.2026".encode("cp1251")),
    ("en", "code;sum;day\n007;12500,50;11.05.2026\n008;996;25.05.2026"),
    ("th", 'code,sum,day\n007,"฿12,500.50",11/5/2569\n008,996,25 พ.ค. 2569'.encode("cp874")),
]


@pytest.mark.parametrize("locale, content", ORDERS, ids=range(len(ORDERS)))
async def test_the_same_orders_give_the_same_answers(
    records, load, values, configure, locale, content
):
    await configure(
        locale=locale, collections={"items": {"fields": {"sum": "number", "day": "date"}}}
    )
    await load(content)
    assert await values() == {
        "007": {"code": "007", "sum": 12500.5, "day": "2026-05-11"},
        "008": {"code": "008", "sum": 996, "day": "2026-05-25"},
    }
    assert await records.count("items", [("sum", "gt", 10000), ("day", "lt", "2026-05-20")]) == 1


async def test_cells_get_the_types_of_the_schema(load, values, configure):
    kinds = {"code": "string", "n": "integer", "paid": "boolean", "tip": ["number", "null"]}
    schema = {"properties": {name: {"type": kind} for name, kind in kinds.items()}}
    await configure(collections={"items": {"schema": schema}})
    await load("code,n,paid,tip\n1,5,TRUE,\n2,,нет,15%\n")
    assert await values() == {
        "1": {"code": "1", "n": 5, "paid": True, "tip": None},
        "2": {"code": "2", "paid": False, "tip": 0.15},
    }


async def test_codes_stay_text_and_a_guess_is_said(load, values):
    cells = ["0042", "+70001234567", "1" * 18, "1,250"]
    content = "code;n\n" + "".join(f"{at};{cell}\n" for at, cell in enumerate(cells))
    done = await load(content, types={"n": "number"})
    assert [value["n"] for value in (await values()).values()] == [*cells[:3], 1250]
    assert "3 cells. Row 2 has '0042'" in done.notes[0] and "two ways" in done.notes[1]
    done = await load(content, types={"n": "number"}, locale="ru")
    assert (await values())["3"]["n"] == 1.25 and "two ways" not in str(done.notes)


async def test_one_cell_settles_how_its_column_is_written(look):
    seen = await look("id;n;day\na;1,250;01/02/2026\nb;2,5;25/02/2026\n", guess_types=True)
    assert (seen.rows[0], seen.notes) == ({"id": "a", "n": 1.25, "day": "2026-02-01"}, [])


async def test_amounts_and_dates_are_suggested_as_fields_and_codes_are_not(look):
    seen = await look(
        "№;Номер заказа;Сумма, руб;Дата;Телефон;Полка\n"
        "1;1001;1250,50;11.05.2026;123456;07\n2;1002;4502;12.05.2026;123457;12\n"
    )
    assert seen.reading.suggested_fields == {"Сумма, руб": "number", "Дата": "date"}
    assert (seen.key, seen.reading.types) == ("Номер заказа", {})


async def test_commas_in_a_title_do_not_outvote_semicolons(look):
    seen = await look("Отчёт, май, 2026\nЗаказ;Сумма, руб;Доставка, руб\n1001;1250,50;300,00\n")
    assert (seen.reading.delimiter, seen.reading.header_row, seen.key) == (";", 2, "Заказ")


@pytest.mark.parametrize(
    "locale, text, encoding",
    [
        ("en", "ИВАНОВ ПЁТР, МОСКВА", "cp1251"),
        ("ru", "ЧАЙ", "cp1251"),
        ("en", "зелёный чай", "koi8-r"),
        ("th", "ชา", "cp874"),
    ],
)
async def test_capitals_do_not_hide_the_encoding(look, configure, locale, text, encoding):
    await configure(locale=locale)
    seen = await look(f"code;name\n1;{text}\n".encode(encoding))
    assert (seen.reading.encoding, seen.rows[0]["name"]) == (encoding, text)


async def test_a_person_overrides_what_was_found(look):
    chosen = {"encoding": "windows-874", "delimiter": ":", "header_row": 2}
    assert (await look("a:b\nc:d\n1:ก\n".encode("cp874"), **chosen)).rows == [{"c": "1", "d": "ก"}]
    assert (await look("a,b\n", header_row=0)).rows == [{"column 1": "a", "column 2": "b"}]
    hidden = await look((FILES / "prices.xlsx").read_bytes(), sheet="margins")
    assert hidden.rows == [{"sku": "secret"}]
    for wrong in ({"encoding": "hex"}, {"delimiter": ";;"}, {"types": {"a": "money"}}):
        with pytest.raises(InvalidArguments):
            await look("a,b\n1,2\n", **wrong)


@pytest.mark.parametrize(
    "counter", ["№;1;2", "№;51;52", "№ п/п;51;52", "ลำดับ;1;2", "Позиция;1;2", "#;1;3"]
)
async def test_a_row_counter_is_never_suggested(look, counter):
    name, first, second = counter.split(";")
    assert (await look(f"{name};Клиент\n{first};Анна\n{second};Олег\n")).key == "Клиент"


@pytest.mark.parametrize("name", ["number", "No.", "№", "#"])
@pytest.mark.parametrize("numbers", ["0042", "17", "0001 0002", "042 043", "1001 1002", "7 31"])
async def test_the_numbers_of_orders_are_not_taken_for_a_row_counter(look, name, numbers):
    rows = "".join(f"state {row};{number}\n" for row, number in enumerate(numbers.split()))
    assert (await look(f"status;{name}\n{rows}")).key == name


async def test_a_collection_remembers_its_key_column(load, look, values):
    with pytest.raises(InvalidArguments, match="It may be 'id'"):
        await load("id,slip\n1,a\n", key=None)
    await load("id,slip\n1,a\n", key="slip")
    assert (await look("id,slip\n1,b\n")).key == "slip"
    await load("id,slip\n1,b\n", key=None)
    assert list(await values()) == ["a", "b"]
    assert "took its keys from 'slip'" in (await load("id,slip\n1,b\n", key="id")).notes[0]


async def test_a_row_counter_that_was_once_the_key_is_not_suggested_again(load, look):
    content = "№;Заказ\n1;1001\n2;1002\n"
    assert "only number the rows" in (await load(content, key="№")).notes[0]
    assert (await look(content)).key == "Заказ"


@pytest.mark.parametrize("locale", ["en", "ru", "de", "th"])
def test_a_column_of_amounts_reads_alike_in_a_project_of_any_locale(locale):
    rng = random.Random(1)
    for written_in in ("en", "ru", "de", "th", "fr"):
        amounts = [
            0.5,
            *(rng.randrange(-(10**8), 10**8) / 10 ** rng.randrange(4) for _ in range(50)),
        ]
        cells = [format_decimal(amount, locale=written_in) for amount in amounts]
        read = notation_of("number", cells, locale, is_chosen=False).read
        assert list(map(read, cells)) == amounts


async def test_totals_are_left_out_and_products_named_like_them_are_not(load, values):
    content = (
        "code;city;sum\nTotal Quartz;;5\nรวมมิตร;;5\na;Тула;1\nИтого по Туле;;11\nb;Омск;2\n"
        "Итого по отчёту:;;13\nДиректор;;\n"
    )
    done = await load(content)
    assert set(await values()) == {"Total Quartz", "รวมมิตร", "a", "b"}
    assert (done.reading.left_out, done.notes[0][-5:]) == (3, "5, 7.")
    assert (await load(content, keep_totals=True)).created == 3


async def test_expired_rows_are_counted_before_and_after(load, look):
    content = "_key,n,_expires_at\na,1,2001-01-01\nb,1,2001-01-01\nc,1,never\n"
    seen, done = await look(content), await load(content, key=None)
    assert (seen.reading.left_out, done.reading.left_out, done.created) == (2, 2, 1)
    assert seen.notes[0] == done.notes[0]


@pytest.mark.parametrize("format", ["xlsx", "xls"])
async def test_a_cell_is_what_libreoffice_shows(load, values, format):
    body = (FILES / f"prices.{format}").read_bytes()
    done = await load(body, key="sku", skip_hidden=True)
    first = {"sku": "00042", "phone": "+7 (000) 123-45-67", "price": 333.33, "discount": "15%"}
    assert (await values())["00042"] == first | {"added": "2026-05-11", "delivery": 350}
    assert (done.created, done.reading.left_out) == (2, 3)
    done = await load(body, key="sku", types={"discount": "number"})
    hidden = (await values())["00043"]
    assert [hidden[n] for n in ("cost", "price", "discount", "delivery")] == [1.05, 2.68, 0.5, 350]
    for said in ("'Margins'", "starting with row 5", "same: 'D'", "Rounded"):
        assert said in " ".join(done.notes)
    text = (await convert(body, "", "")).text
    assert "| 00044 | +7 (000) 123-45-69 | 1,250.50 ₽ | 0% | 2026-05-25 | 350 |" in text
    assert text.count("Spring prices") == 1
    assert not any(part in text for part in ("cost", "3.17", "00043", "secret"))


async def test_a_number_that_becomes_text_is_said_and_stays_one_beside_numbers(load, look, values):
    body = (FILES / "prices.xlsx").read_bytes()
    said = " ".join((await look(body)).notes)
    assert "0.15, which is saved as '15%'" in said and "42, which is saved as '00042'" in said
    await load('[{"sku": "old", "discount": 0.1}]', key="sku")
    done = await load(body, key="sku")
    assert (await values())["00042"]["discount"] == 0.15 and "'discount'" not in str(done.notes)


@pytest.mark.parametrize("format", ["[$-41E]#,##0.00", "[$-D00041E]#,##0.00", "t#,##0.00"])
def test_a_formats_language_is_no_currency(format):
    assert Formatted(1234.5, format).shown == "1,234.50"


@pytest.mark.parametrize(
    "day",
    ["11/5/2569", "2569-05-11", "11 พ.ค. 2569", "11 мая 2026", "46153", "２０２６－０５－１１"],
)
async def test_dates_are_read_in_a_project_left_at_english(look, day):
    seen = await look(f"id;date;n\na;{day};４６１５３．５\nb;{day};46153\n", guess_types=True)
    assert seen.rows[0] == {"id": "a", "date": "2026-05-11", "n": 46153.5}
    assert bool(seen.notes) == (day == "46153")


async def test_a_row_of_units_is_left_out(look):
    seen = await look("รหัส,ราคา\n,บาท\nA1,90\n")
    assert (seen.key, seen.total, seen.reading.left_out) == ("รหัส", 1, 1)
    assert (await look("size\nM\nL\n")).total == 2


@pytest.mark.parametrize("column", ["x;฿1,250.50;฿90.00", "x;1\xa0250 р.;90 р.", "Сумма;100;250"])
async def test_amounts_are_never_suggested_as_keys(look, column):
    name, first, second = column.split(";")
    assert (await look(f"Клиент;{name}\nАнна;{first}\nАнна;{second}\n")).key is None


async def test_an_expiry_with_no_time_is_explained(load):
    done = await load("_key,n,_expires_at\na,1,2100-01-31\n", key=None)
    assert done.expires_at.hour == 0 and "start of that day in UTC" in done.notes[0]


async def test_ods_gives_values_and_says_what_it_lacks(look):
    seen = await look((FILES / "prices.ods").read_bytes())
    assert (seen.format, seen.rows[1]["cost"]) == ("ods", 3.17)
    assert "save it as XLSX" in " ".join(seen.notes)


async def test_a_password_is_named(look):
    container = bytes.fromhex("d0cf11e0a1b11ae1") + bytes(504)
    body = container + "EncryptedPackage".encode("utf-16-le")
    for reading in (look(body), convert(body, "", "")):
        with pytest.raises(DeskhandError, match="has a password"):
            await reading


def one_formatted_cell(value, format):
    book = xlsxwriter.Workbook(body := io.BytesIO())
    sheet = book.add_worksheet()
    sheet.write_column(0, 0, ["name", "Tea"])
    sheet.write_column(0, 1, ["code", value], book.add_format({"num_format": format}))
    book.close()
    return body.getvalue()


async def test_seconds_that_a_format_hides_get_a_note(look):
    seen = await look(one_formatted_cell(datetime.time(9, 30, 15), "h:mm"), key="name")
    assert seen.rows == [{"name": "Tea", "code": "9:30"}]
    assert "has 9:30:15, which is saved as 9:30." in seen.notes[0]


async def test_a_formatted_key_warns_of_the_record_under_its_bare_number(look, load, records):
    body, warning = one_formatted_cell(42, "00000"), "'00042' is added beside the record '42'"
    assert warning not in " ".join((await look(body)).notes)
    await records.set("items", "42", {"name": "Tea"})
    assert warning in " ".join((await look(body)).notes)
    assert warning in " ".join((await load(body, "items.xlsx")).notes)
