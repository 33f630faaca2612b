"""Export, then import, changes nothing."""

import csv
import io
import json
import random
import re

import openpyxl
import pytest

from deskhand.errors import InvalidArguments, InvalidFile
from deskhand.transfer import FORMATS, formulas

pytestmark = pytest.mark.slow

every_format = pytest.mark.parametrize("format", FORMATS)
# For what lies wholly in the file.
one_database = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)

PIECES = [
    *"=+-@'\",;|\t\n\r \\_a0яก😀＝\x00\x1b\x85\xa0\u2028\ufeff\uffff&<",
    *("0042", "1e5", "TRUE", "null", "{}", "_x000D_", "_x005F", "<r>", "</r>", "sep=;", "json"),
]
NAMES = ["code", "Code", "total", "имя", "@type", "'=a", "a;=b", "a b", "key", "1", '"']
ODD_NAMES = ["", " a", "a\nb", "_key", "_value", "_value_2", "_types", "_customer", "_x0041_"]
SCALARS = [None, True, False, 0, -5, 1.0, -0.0, 0.1 + 0.2, 12.5, 1e-7, 1e22, 10**15, 2**53 + 1]


def text(rng):
    return "".join(rng.choices(PIECES, k=rng.randrange(5)))


def value(rng, depth=0):
    kind = rng.choice(["object"] * 6 * (not depth) + ["object", "list"] * (depth < 3) + ["", 0] * 2)
    if kind == "object":
        names = rng.sample(NAMES + ODD_NAMES * (rng.random() < 0.2), rng.randrange(6))
        return {name: value(rng, depth + 1) for name in names}
    if kind == "list":
        return [value(rng, depth + 1) for _ in range(rng.randrange(3))]
    return text(rng) if kind == "" else rng.choice([*SCALARS, -(10**400), rng.random()])


def identifier(rng):
    # XlsxWriter escapes the non-character U+FFFF twice in a key that also looks like its markup.
    return (
        re.sub("[\x00-\x1f\x85\uffff]", "", text(rng)) + rng.choice("ab0") + rng.choice(["", " "])
    )


async def state(records, collection):
    found = (await records.query(collection, limit=1000)).records
    return [(r.key, json.dumps(r.value), r.customer, r.expires_at) for r in found]


@every_format
@pytest.mark.parametrize("seed, count", [(1, 250), (3, 1), (4, 0)])
async def test_any_records_come_back_the_same(records, load, exported, clock, format, seed, count):
    rng = random.Random(seed)
    for _ in range(count):
        customer = identifier(rng) if rng.random() < 0.5 else None
        ttl = rng.choice([None, "never", 1000 + rng.random()])
        await records.set("items", identifier(rng), value(rng), customer=customer, ttl=ttl)
    before, versions = await state(records, "items"), await records.query("items", limit=1000)
    content = await exported(format)
    clock.advance(seconds=100)

    again = await load(content, f"items.{format}", key="_key")
    await load(content, f"items.{format}", "copy", key="_key")
    assert await state(records, "copy") == before
    assert (again.created, again.replaced, again.unchanged) == (0, 0, len(before))
    assert await records.query("items", limit=1000) == versions


@every_format
@one_database
async def test_values_too_long_or_too_wide_for_cells_come_back(records, load, exported, format):
    await records.set("items", "long", {"n": 1, "note": "😀=;-\n " * 20_000})
    await records.set("items", "digits", "7" * 40_000)
    await records.set("items", "wide", {f"id{n}": n for n in range(17_000)})
    await load(await exported(format), f"items.{format}", "copy")
    assert await state(records, "copy") == await state(records, "items")


@every_format
@one_database
async def test_keys_that_look_like_a_workbooks_markup_come_back(records, load, exported, format):
    for odd in ["<r><t>a</t></r>", "<r>&</r>", "_x005F_x000D_", "a_x0041_ b", "a\uffff", "'=a"]:
        await records.set("items", odd, {odd: odd}, customer=odd)
    await load(await exported(format), f"items.{format}", "copy")
    assert await state(records, "copy") == await state(records, "items")


@every_format
async def test_the_first_key_column_serves_again(records, load, exported, values, format):
    await load("code,phone\n0042,+0012345\n")
    await records.set("items", "by hand", 5)
    await records.claim("items", "claimed", {}, owner="me")
    again = await load(await exported(format), f"items.{format}")
    assert again.unchanged == 3
    assert (await records.claim("items", "claimed", {}, owner="me")).claimed
    await load(await exported(format), f"items.{format}", "by_phone", key="phone")
    assert list(await values("by_phone")) == ["+0012345", "by hand", "claimed"]


def test_escaping_is_undone_exactly():
    rng = random.Random(0)
    for _ in range(20_000):
        given = "".join(rng.choices("=-'\" \t\r\n;a", k=rng.randrange(7)))
        assert formulas.unescape(formulas.escape(given)) == given


@one_database
async def test_no_cell_runs_as_a_formula(records, exported):
    for formula in ["=1+1", "+A1", "-A1", "@SUM(1)", " =1", "a;=1+1", "a\n=1+1", "\t=1", "\r=1"]:
        key = formula.replace("\n", "").replace("\t", "").replace("\r", "")
        await records.set("items", key, {"note": formula, key: -5}, customer=key)
    for format, delimiter in [("csv", ","), ("csv", ";"), ("tsv", "\t")]:
        lines = io.StringIO((await exported(format)).decode("utf-8-sig"), newline="")
        cells = {cell.strip() for row in csv.reader(lines, delimiter=delimiter) for cell in row}
        assert {cell for cell in cells if cell.startswith(tuple("=+-@"))} <= {"-5"}
    sheet = openpyxl.load_workbook(io.BytesIO(await exported("xlsx"))).active
    assert {cell.data_type for row in sheet for cell in row} == {"s", "n"}
    assert {"=1+1", -5} <= {cell.value for row in sheet for cell in row}


@one_database
async def test_an_apostrophe_in_another_programs_file_stays(load, values):
    await load("code,_key\n1,'=a\n")
    assert await values() == {"1": {"code": "1", "_key": "'=a"}}


async def test_an_export_can_be_edited(records, load, exported, values):
    first = await records.set("items", "a", {"total": 5, "paid": False, "tip": 1}, customer="c7")
    await records.set("items", "b", {"note": "x"})
    content = (await exported("csv")).decode()
    edited = content.replace("a,5,false,1,,", "a,7.5,TRUE,,new,") + "c,1,,,,,,\r\n"
    done = await load(edited, key="key")
    assert (done.created, done.replaced, done.unchanged) == (1, 1, 1)
    record = await records.get("items", "a")
    assert record.value == {"total": 7.5, "paid": True, "note": "new"}
    assert (record.customer, record.expires_at) == ("c7", first.expires_at)
    assert (await values())["c"] == {"total": "1", "paid": "", "tip": "", "note": ""}
    with pytest.raises(InvalidFile, match=r"Row 2: 'total' was exported as a number.*'five'"):
        await load(content.replace("a,5,", "a,five,"))


async def test_what_has_expired_since_comes_back_only_with_a_ttl(records, load, exported, clock):
    await records.set("items", "a", 1, ttl="1h")
    await records.set("items", "b", 1, ttl="never")
    content = await exported("csv")
    clock.advance(seconds=3600)
    done = await load(content)
    assert (done.created, done.unchanged, done.expires_at) == (0, 1, None)
    assert "expired since the export: 1 row" in done.notes[0]
    assert (await load(content, ttl="1d")).created == 1


@one_database
async def test_an_unknown_format_is_refused(exported):
    with pytest.raises(InvalidArguments, match="Did you mean 'xlsx'"):
        await exported("xls")
