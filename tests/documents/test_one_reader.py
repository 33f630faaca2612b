"""An import and `read_file` agree on a file's encoding, kind and delimiter."""

import pytest

from deskhand.documents.conversion import convert
from deskhand.documents.encoding import decode
from deskhand.errors import InvalidFile, UnsupportedContent
from deskhand.transfer import preview

FIGURES = "code;n\n" + "".join(f"{n};{n * 7}\n" for n in range(50))
TABLES = {
    "commas in headings and amounts": (
        "Заказ;Сумма, руб;Скидка, руб\n77;990,50;10,00\n".encode(),
        {"Заказ": "77", "Сумма, руб": "990,50", "Скидка, руб": "10,00"},
    ),
    "commas in every address": (
        "Report, May\n\ncode\tАдрес, дом\n1\tМира, 5, кв. 7\n2\tМира, 6, кв. 8\n".encode(),
        {"code": "1", "Адрес, дом": "Мира, 5, кв. 7"},
    ),
    "UTF-8 that holds replacement marks": (
        "cup,size,price\nMug,9\ufffd cm,€4\nPot,20\ufffd cm,€8\n".encode(),
        {"cup": "Mug", "size": "9\ufffd cm", "price": "€4"},
    ),
    "one pound sign": ("cup,price\nMug,£5\n".encode("cp1252"), {"cup": "Mug", "price": "£5"}),
    "figures in UTF-16 with no mark": (FIGURES.encode("utf-16-le"), {"code": "0", "n": "0"}),
    "a start like a bitmap's": (b"BMW,MZ\n1,2\n", {"BMW": "1", "MZ": "2"}),
    "a start like a GIF's": (b"GIF8,b\n1,2\n", {"GIF8": "1", "b": "2"}),
}


@pytest.mark.parametrize("name", TABLES)
async def test_a_table_reads_alike_as_rows_and_as_markdown(tmp_path, name):
    body, first_row = TABLES[name]
    (tmp_path / "a.csv").write_bytes(body)
    assert (await preview(tmp_path / "a.csv")).rows[0] == first_row
    text = (await convert(body, "text/csv", "")).text
    assert f"| {' | '.join(first_row)} |\n" in text
    assert f"| {' | '.join(first_row.values())} |" in text


async def test_a_table_copied_from_a_chat_loses_its_fences():
    document = await convert(b"```csv\na,b\n1,2\n```\n", "text/csv", "")
    assert document.text == "| a | b |\n| --- | --- |\n| 1 | 2 |"


def test_a_stray_nul_does_not_make_a_short_text_utf16():
    text = "code,name,price\nA1,Café crème\0,4.50\nA2,Müller,12.00\n"
    assert decode(text.encode()) == text


def test_the_only_foreign_word_may_come_late():
    text = "1,tea\n" * 100_000 + "2,Зелёный чай\n"
    assert decode(text.encode("cp1251")) == text


def test_a_damaged_byte_does_not_change_the_encoding_of_the_rest():
    assert decode("Зелёный чай ".encode() + b"\xff") == "Зелёный чай \ufffd"


@pytest.mark.parametrize(
    "start", [b"\x89PNG\r\n\x1a\n", b"GIF89a", b"\xff\xd8\xff", b"\x1f\x8b\x08"]
)
async def test_a_picture_or_an_archive_is_refused_whatever_it_is_called(tmp_path, start):
    (tmp_path / "a.csv").write_bytes(body := start + b"a,b\n1,2\n")
    with pytest.raises(InvalidFile, match="is not a table"):
        await preview(tmp_path / "a.csv")
    with pytest.raises(UnsupportedContent):
        await convert(body, "text/csv", "")
