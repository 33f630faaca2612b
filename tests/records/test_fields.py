import random

import pytest

from deskhand.errors import InvalidArguments
from deskhand.records import Count
from deskhand.records.fields import Field


@pytest.fixture
def fill(records, configure):
    async def fill(cells, declared=None, **settings):
        await configure(
            collections={"c": {"fields": {"f": declared} if declared else {}}}, **settings
        )
        for number, cell in enumerate(cells):
            await records.set("c", f"{number:02}", {"f": cell})

    return fill


async def found(records, *condition, **options):
    page = await records.query("c", [("f", *condition)] if condition else [], **options)
    return [record.value["f"] for record in page.records]


def test_the_entries_of_numbers_sort_as_the_numbers_do():
    chance, field = random.Random(1), Field("f", "number", "en", "UTC")
    numbers = [chance.randint(-999, 999) * 10 ** chance.randint(-9, 9) for _ in range(2000)]
    numbers += [0, 5e-324, -1e308, 10**400, 10**40, 10**40 + 1, -(10**40), -(10**40) - 1]
    assert sorted(numbers, key=field.entry) == sorted(numbers)


async def test_numbers_as_people_write_them(records, fill):
    await fill(["10 250,50 ₽", 4502, "996,63", "ask", "", "4502,00"], "number", locale="ru")
    assert await found(records, "gt", "10 000") == ["10 250,50 ₽"]
    assert await found(records, "eq", 4502) == [4502, "4502,00"]
    assert await found(records, "eq", "ask") == ["ask"]
    rising = ["996,63", 4502, "4502,00", "10 250,50 ₽"]
    assert await found(records, order_by="f") == [*rising, "ask", ""]
    assert await found(records, order_by="f", descending=True) == [*rising[::-1], "", "ask"]
    assert await records.tally("c", [("f", "lt", 1000)]) == Count(1, {"f": 1})
    with pytest.raises(InvalidArguments, match="'f' is a number field"):
        await found(records, "lt", "cheap")


async def test_a_date_stands_for_its_whole_day_in_the_projects_zone(records, fill):
    cells = ["11/5/2569", "2026-05-11T16:59Z", "2026-05-11T17:00Z", "2026-05-10 23:59"]
    await fill(cells, "date", locale="th", timezone="Asia/Bangkok")
    assert await found(records, "eq", "2026-05-11") == cells[:2]
    assert await found(records, "gt", "11 พ.ค. 2569") == [cells[2]]
    assert await found(records, "lte", "2026-05-11", order_by="f") == [cells[3], *cells[:2]]


async def test_text_sorts_in_any_case_and_is_equal_in_one(records, fill):
    cells = ["apple", "Banana", "Éclair", "fig", "ёж", "Иван", "йод", "Яма"]
    await fill(cells[::-1], "text")
    assert await found(records, order_by="f") == cells
    assert await found(records, "eq", "banana") == []


@pytest.mark.parametrize("declared", ["text", None])
async def test_matches(records, fill, declared):
    cells = ["Tea, GREEN", "green teapot", "Зелёный чай", "ชาเขียวร้อน", ["green", "tea"], "绿茶"]
    await fill(cells, declared)
    assert await found(records, "matches", "green tea") == [cells[0], cells[4]]
    assert await found(records, "matches", "ЧАЙ зеленый") == [cells[2]]
    assert await found(records, "matches", "ร้อน ชาเขียว") == [cells[3]]
    assert await found(records, "matches", "ชาร้อน") == []
    assert await found(records, "matches", "茶") == [cells[5]]


async def test_an_undeclared_field_says_what_it_could_not_compare(records, fill, caplog):
    await fill([1, "250", 2, 3, *["4511,66"] * 12, None, "11.05.2026"])
    assert await records.tally("c", [("f", "lte", 300)]) == Count(3, {"f": 14})
    assert await records.count("c", [("f", "lte", 300)]) == 3
    assert "could not read 'f' in 14 records" in caplog.text
    assert (await records.query("c", [("f", "lte", 300)], limit=1)).unreadable == {"f": 14}
    assert (await records.query("c", order_by="f")).unreadable == {"f": 14}
    assert (await records.query("c", order_by="f", numeric_text=True)).unreadable == {"f": 13}
    assert (await records.tally("c", [("f", "gt", "2026-01-01")])).unreadable == {"f": 4}
    assert (await records.tally("c", [("f", "eq", "250")])).unreadable == {}


async def test_a_cursor_does_not_outlive_its_fields_type(records, configure, fill):
    await fill([1, 2])
    cursor = (await records.query("c", order_by="f", limit=1)).cursor
    await configure(collections={"c": {"fields": {"f": "text"}}})
    with pytest.raises(InvalidArguments, match="first page"):
        await records.query("c", order_by="f", cursor=cursor)
