import asyncio
import os
import subprocess
import sys
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deskhand.documents.conversion import convert
from deskhand.documents.encoding import decode
from deskhand.documents.workers import in_worker
from deskhand.errors import ContentTooLarge, UnsupportedContent

SCRIPT = f"<script>{'var a = 1;' * 2000}</script>"
RUSSIAN = "Доставка по городу занимает два дня, а возврат возможен в течение недели."
THAI = "ร้านของเราจัดส่งสินค้าภายในสองวันและรับคืนสินค้าภายในเจ็ดวัน"


async def text_of(body, content_type):
    return (await convert(body, content_type, "https://shop.example/")).text


@pytest.mark.parametrize(
    ("before", "text", "encoding", "charset"),
    [
        ("", "Цена", "cp1251", "windows-1251"),
        ("<meta charset=windows-1251>", "Цена", "cp1251", None),
        (
            '<meta content="text/html; charset=koi8-r" http-equiv=Content-Type>',
            "Цена",
            "koi8-r",
            None,
        ),
        ("<meta charset=utf-8>", "Цена", "cp1251", '"Windows-1251"'),
        ("<!-- <meta charset=koi8-r> --><meta charset='cp1251'/>", "Цена", "cp1251", "nonsense"),
        (f"{SCRIPT}<meta charset=tis-620>", "ชา 90฿", "cp874", None),
        (f"<meta charset=utf-8>{SCRIPT}", "ชา 90฿", "utf-8", None),
        (SCRIPT, "ชา 90฿", "utf-8", "utf-8"),
        (SCRIPT, "ชา 90฿", "utf-8", None),
        ("<meta charset=utf-16>", "Цена", "utf-8", None),
        ("", "Цена", "utf-8-sig", "windows-1251"),
        ("", "Цена", "utf-16", "utf-8"),
        ("", "“5 €”", "cp1252", "iso-8859-1"),
        ("", "茶𠀀", "gb18030", "gb2312"),
        ("", "お茶①", "cp932", "shift_jis"),
        ('<?xml version="1.0" encoding="windows-1251"?>', "Цена", "cp1251", None),
        (SCRIPT, RUSSIAN, "cp1251", None),
        (SCRIPT, THAI, "cp874", None),
        ("", "Un café très léger", "cp1252", None),
        ("", "Un café très léger, à côté de l’hôtel. " * 20 + "Voilà.", "cp1252", None),
    ],
    ids=lambda value: str(value)[:24],
)
async def test_encodings(before, text, encoding, charset):
    content_type = f"text/html; charset={charset}" if charset else "text/html"
    assert await text_of(f"{before}<p>{text}</p>".encode(encoding), content_type) == text


@given(st.binary(max_size=200), st.sampled_from(["", "utf-16", "iso-2022-kr", "hex", "utf-7"]))
def test_any_bytes_decode_to_storable_text(body, charset):
    text = decode(body, f"text/html; charset={charset}", is_html=True)
    assert text.encode().decode() == text


@pytest.mark.parametrize(
    ("body", "content_type", "text"),
    [
        (b"<p>a  b</p>\r\nc", "text/plain", "<p>a  b</p>\nc"),
        (b"code,fee\r\n042,1\r\n", "text/csv", "| code | fee |\n| --- | --- |\n| 042 | 1 |"),
        (b'a,b\n"Pot,5\nCup,6\n', "text/csv", "| a | b |\n| --- | --- |\n| Pot | 5 |\n| Cup | 6 |"),
        (b"<rss><title>Tea</title></rss>", "application/rss+xml", "<rss><title>Tea</title></rss>"),
        (b"\x1b[32mTea\x1b[0m \x1b[1m90\x1b[0m", "text/plain", "Tea 90"),
        (b"fee = 1", "application/toml", "fee = 1"),
        (b"<!DOCTYPE html><p>Tea</p>", "", "Tea"),
        (b"<html><p>Tea</p>", "application/pdf", "Tea"),
        (
            rb'{"\u0447\u0430\u0439 \ud83c\udf75": 9007199254740993, "a": "\\u0447\/\u0022"}',
            "application/json",
            r'{"чай 🍵": 9007199254740993, "a": "\\u0447/\u0022"}',
        ),
    ],
)
async def test_textual_types(body, content_type, text):
    assert await text_of(body, content_type) == text


async def test_a_parser_that_crashes_costs_one_document():
    with pytest.raises(UnsupportedContent):
        await in_worker(os._exit, 1)
    assert await text_of(b"Tea", "text/plain") == "Tea"


async def test_parsers_that_hang_are_killed_and_free_their_places():
    stuck = (asyncio.wait_for(in_worker(time.sleep, 600), 0.5) for _ in range(6))
    outcomes = await asyncio.gather(*stuck, return_exceptions=True)
    assert {type(outcome) for outcome in outcomes} == {TimeoutError}
    assert await text_of(b"Tea", "text/plain") == "Tea"


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the limit.")
async def test_a_parser_has_bounded_memory():
    with pytest.raises(ContentTooLarge):
        await in_worker(bytes, 3 * 1024**3)


def test_importing_the_package_loads_no_client_or_pdf_library():
    check = "import sys, deskhand.web; print({'httpx2', 'pypdfium2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"
