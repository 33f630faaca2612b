"""A collection's table, its rules, and what the pages say of changes."""

import asyncio
import html
import json
import re
from types import SimpleNamespace

import pytest
from starlette.datastructures import QueryParams

from deskhand.server.console import paging, record_search
from deskhand.server.console.conditions import ConditionInput
from deskhand.server.console.record_search import RecordSearch
from tests.records.conftest import records, store  # noqa: F401
from tests.server.console.test_data import keys_on, link

RUSSIAN, THAI = {"Accept-Language": "ru"}, {"Accept-Language": "th"}


def fill(api, collection, values):
    writes = [
        {"op": "set", "collection": collection, "key": key, "value": value}
        for key, value in values.items()
    ]
    api.post("/transactions", json={"writes": writes}).raise_for_status()


def words_on(page):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page.text)).split())


def opened_on(page):
    return html.unescape(re.search(r'name="opened" value="([^"]*)"', page.text)[1])


@pytest.fixture
def settings_file(shop, owner):
    file = shop.server.folder / "deskhand.yaml"
    before = file.read_text()
    yield file
    file.write_text(before)
    # Publishing puts the file's settings back in force.
    owner.publish()


def test_an_old_tab_of_the_settings_undoes_nothing(owner, settings_file):
    old = opened_on(owner.get("/console/data"))
    owner.post("/console/data", opened=old, saving="on", default_ttl="7d")
    owner.post("/console/data", opened=old, default_ttl="30d")
    both = json.loads(opened_on(owner.get("/console/data")))
    assert both == {"saving": False, "default_ttl": "7d"}

    clash = owner.post("/console/data", opened=old, saving="on", default_ttl="9d")
    assert clash.status_code == 412 and ">7d</dd>" in clash.text and 'value="9d"' in clash.text
    assert not re.search(r'name="saving"\s+checked', clash.text)
    owner.post("/console/data", opened=opened_on(clash), default_ttl="9d")
    assert "default_ttl: 9d" in settings_file.read_text()


def test_rules_hold_at_once_and_reach_the_file_with_its_comments(owner, api, settings_file):
    url, comments = "/console/data/ruled/rules", re.findall("#.*", settings_file.read_text())
    old = opened_on(owner.get(url))
    rules = {"ttl": "2d", "key_case": "upper", "write_once": "on", "on_erase": "free"}
    rules |= {"schema": '{"required": ["a"]}', "field": "Сумма, руб", "type": "number"}
    for mistake in ({"ttl": "soon"}, {"schema": "{"}, {"schema": '{"type": 1}'}, {"type": "x"}):
        refused = owner.post(url, opened=old, **rules | mistake)
        assert refused.status_code == 400 and 'value="Сумма, руб"' in refused.text
    owner.post(url, opened=old, **rules).raise_for_status()

    def put(value):
        return api.put("/collections/ruled/records/k", json={"value": value}).json()

    assert put({})["error"]["code"] == "schema_violation"
    assert put({"a": 1})["key"] == "K"
    assert put({"a": 2})["error"]["code"] == "write_once"

    assert owner.post(url, opened=old, ttl="3d").status_code == 412
    owner.post(url, opened=old, keys_from="orders", field="day", type="date")
    latest = opened_on(owner.get(url))
    assert json.loads(latest).keys() >= {"fields.day", "fields.Сумма, руб"}
    owner.post(url, opened=latest, ttl="2d", field="day", type="date")
    assert "ruled: {ttl: 2d, fields: {day: date}}\n" in settings_file.read_text()
    assert re.findall("#.*", settings_file.read_text()) == comments


def test_what_cannot_be_compared_is_counted_and_a_declared_type_is_used(
    owner, manager, api, settings_file
):
    sums = {"a": "4502", "b": "10 511.66", "c": 996.63, "d": "ask us"}
    days = {"a": "05/20/2026", "b": "2026-05-11", "c": "01/30/2027", "d": ""}
    fill(api, "sales", {k: {"sum": sums[k], "day": days[k], "tea": f"Чай {k}"} for k in sums})

    def found(field, op, value, headers=None):
        query = {"field": field, "op": op, "value": value}
        return owner.http.get("/console/data/sales", params=query, headers=headers)

    assert keys_on(found("sum", "gt", "4 502,5", RUSSIAN)) == ["b"]
    assert keys_on(found("tea", "matches", "B ЧАЙ")) == ["b"]
    assert found("sum", "gt", "1,250", RUSSIAN).status_code == 400
    page = owner.get("/console/data/sales", sort="day")
    assert "In 2 records, day could not be compared" in words_on(page)
    assert "An admin can declare" in manager.get(page.url).text
    form = owner.get(html.unescape(re.search(r'href="([^"]*declare=[^"]*)"', page.text)[1]))
    assert 'value="day"' in form.text and re.search(r'value="date"\s+selected', form.text)

    declared = {"field": ["day", "sum"], "type": ["date", "number"]}
    owner.post("/console/data/sales/rules", opened=opened_on(form), **declared)
    page = owner.get(page.url)
    assert keys_on(page) == list("bacd") and "could not be compared" not in page.text
    assert keys_on(found("day", "gt", "11.05.2026", RUSSIAN)) == ["a", "c"]
    assert keys_on(found("day", "eq", "๒๐ พ.ค. 2569", THAI)) == ["a"]
    assert keys_on(found("sum", "lt", "1,000 บาท", THAI)) == ["c"]
    assert "In 1 record, sum cannot be read" in words_on(found("sum", "gt", "0"))
    assert found("day", "gt", "soon").status_code == 400


def test_pages_lead_back_one_by_one_and_say_how_many_match(manager, api):
    # With such keys, the address holds the way back through only two pages.
    keys = [f"{n:03}{'x' * 500}" for n in range(6 * paging.PAGE_ROWS)]
    fill(api, "long", {key: {"n": n} for n, key in enumerate(keys)})
    pages = [manager.get("/console/data/long", field="n", op="gte", value=10)]
    for _ in range(5):
        pages.append(manager.get(link(pages[-1], "next")))
    page = pages.pop()
    assert "251–290 of 290 matches" in words_on(page)
    while pages:
        page = manager.get(link(page, "prev"))
        assert keys_on(page) == keys_on(pages.pop())
    assert 'rel="prev"' not in page.text
    assert "Nothing is left" in manager.get("/console/data/long", page=10**9).text


def test_deleted_records_lead_back_past_the_end_of_the_trail(manager, api):
    keys = [f"k{n:03}" for n in range(2 * paging.PAGE_ROWS + 1)]
    fill(api, "gone", dict.fromkeys(keys, 1))
    for key in keys:
        api.delete(f"/collections/gone/records/{key}").raise_for_status()
    second = manager.get(link(manager.get("/console/data/gone/deleted"), "next"))
    # A very long trail loses its start in this way.
    third = manager.get(link(second, "next").copy_remove_param("back"))
    assert keys_on(third) == ["k000"]
    assert keys_on(manager.get(link(third, "prev"))) == keys_on(second) == keys[50:0:-1]


def test_hidden_columns_are_counted_and_can_be_chosen(manager, api):
    fill(api, "wide", {"k": {f"c{n}": f"cell{n}" for n in range(21)}})

    def cells(**query):
        return re.findall(r">cell(\d+)<", manager.get("/console/data/wide", **query).text)

    assert "Columns: 1 is hidden" in manager.get("/console/data/wide").text
    assert "20" not in cells() and "20" in cells(sort="c20") and len(cells(wide=1)) == 21
    assert cells(column=["c3", "c20"]) == ["3", "20"]


def test_history_names_an_expiry_and_a_customer_and_a_deletion_can_be_found(manager, owner, api):
    url, stored = "/console/data/traced/record?key=k", "/collections/traced/records/k"
    opened = api.put(stored, json={"value": 1}).json()["version"]

    def save(**form):
        return manager.post(url, version=api.get(stored).json()["version"], json="1", **form)

    assert [save(ttl=text).status_code for text in ("2001-03-01", "2090-02-30")] == [400, 400]
    assert "New expiry: 2090-03-01 23:59 UTC" in words_on(save(ttl="2090-03-01"))
    assert "New customer: anna" in words_on(save(customer="anna "))
    record = api.get(stored).json()
    assert (record["customer"], record["expires_at"][:16]) == ("anna", "2090-03-01T23:59")
    late = words_on(owner.post(url, version=opened, json="2"))
    assert "Customer anna Expires 2090-03-01" in late

    table = manager.post("/console/data/traced/record/delete?key=k", version=record["version"])
    deleted = owner.get(re.search(r'href="([^"]*/deleted)"', table.text)[1])
    assert keys_on(deleted) == ["k"] and "Deleted by manager" in words_on(deleted)
    assert "traced" in keys_on(owner.get("/console/data"))


async def test_a_count_that_takes_too_long_is_left_until_it_is_asked_for(records, monkeypatch):  # noqa: F811
    monkeypatch.setattr(record_search, "COUNT_SECONDS", 0)
    await asyncio.gather(*(records.set("teas", str(n), {"n": n}) for n in range(70)))
    typed = [ConditionInput("n", "gte", "10")]
    search = RecordSearch(records, "teas", await records.settings(), typed, "", "", False)
    hurried, counted = [await search.run(1, "", must_count) for must_count in (False, True)]
    assert (len(hurried.records), hurried.total, counted.total) == (50, None, 60)


async def test_a_list_with_no_way_back_in_its_address_finds_a_page_by_its_number():
    async def fetch(limit, cursor):
        end = int(cursor or 0) + limit
        return list(range(500))[end - limit : end], str(end) if end < 500 else None

    async def opened(query):
        asked = QueryParams(query.removeprefix("?"))
        http = SimpleNamespace(query_params=asked)
        request = SimpleNamespace(http=http, asked=lambda name: asked.get(name, ""))
        return await paging.listed_page(request, 25, fetch)

    _, pager = await opened("page=12&cursor=275")
    assert (await opened(pager.previous))[0] == list(range(250, 275))
    assert (await opened("page=99"))[0] == []
