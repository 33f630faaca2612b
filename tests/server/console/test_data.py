import html
import json
import re

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from deskhand.server.console.conflicts import combined
from deskhand.server.console.fields import Fields
from tests.support.projects import deskhand

VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=4),
    max_leaves=8,
)


@seed(1)
@settings(max_examples=100, deadline=None, database=None)
@given(VALUES | st.dictionaries(st.text(min_size=1), VALUES, max_size=4))
def test_a_value_that_nobody_touches_comes_back_exactly(value):
    assert json.dumps(Fields.of(value).value()) == json.dumps(value)


def test_an_edit_is_laid_over_what_changed_meanwhile():
    opened = {"status": "new", "paid": 1, "gone": 1, "dropped": 1}
    mine = {"status": "called", "paid": True, "dropped": 1}
    current = {"status": "new", "paid": 1, "gone": 1, "note": "VIP"}
    both = combined(opened, mine, current)
    assert json.dumps(both) == json.dumps({"status": "called", "paid": True, "note": "VIP"})


def keys_on(page):
    return re.findall(r'class="covers"[^>]*>([^<]*)<', page.text)


def link(page, rel):
    return page.url.join(html.unescape(re.search(f'rel="{rel}" href="([^"]+)"', page.text)[1]))


@pytest.fixture(scope="package")
def teas(manager):
    rows = [
        {"id": f"t{n:03}", "price": n % 7, "code": str(n % 3), "total": f"${n}"} for n in range(120)
    ]
    done = manager.http.post(
        "/console/import?collection=teas&key=id&name=teas.json",
        content=json.dumps(rows),
        headers={"X-CSRF-Token": manager.csrf},
    )
    assert "120 records added" in done.text
    return rows


@pytest.mark.parametrize(
    ("query", "keep"),
    [
        ({"prefix": " t01 "}, lambda row: row["id"].startswith("t01")),
        ({"field": "price", "op": "gt", "value": "5"}, lambda row: row["price"] > 5),
        ({"field": "total", "op": "gte", "value": "99.5"}, lambda row: row["id"] >= "t100"),
        (
            {"field": "total", "op": "lt", "value": 12, "sort": "total"},
            lambda row: row["id"] < "t012",
        ),
        ({"field": "code", "op": "eq", "value": "2"}, lambda row: row["code"] == "2"),
        (
            {"field": ["code", "price"], "op": ["ne", "eq"], "value": ["2", "2"]},
            lambda row: row["code"] != "2" and row["price"] == 2,
        ),
    ],
)
def test_the_table_finds_by_prefix_and_by_conditions(manager, teas, query, keep):
    found = keys_on(manager.get("/console/data/teas", **query))
    assert found == [row["id"] for row in teas if keep(row)]


def test_pages_keep_their_order_in_both_directions(manager, teas):
    first = manager.get("/console/data/teas", sort="price", down=1)
    second = manager.get(link(first, "next"))
    third = manager.get(link(second, "next"))
    by_price = sorted(teas, key=lambda row: (row["price"], row["id"]), reverse=True)
    assert keys_on(first) + keys_on(second) + keys_on(third) == [row["id"] for row in by_price]
    back = manager.get(link(third, "prev"))
    assert keys_on(back) == keys_on(second)
    assert keys_on(manager.get(link(back, "prev"))) == keys_on(first)


def test_a_record_is_made_edited_given_an_expiry_and_deleted(manager, api):
    key, row = "../a b/?#ก", {"field": "n", "kind": "number"}
    new = {"collection": "notes", "key": key, "ttl": "2d", **row}
    refused = manager.post("/console/new-record", **new, text="12,5")
    assert refused.status_code == 400 and 'value="12,5"' in refused.text
    page = manager.post("/console/new-record", **new, text="12.5")
    assert manager.post("/console/new-record", **new, text="1").status_code == 412

    def stored():
        return next(iter(api.get("/collections/notes/records").json()["records"]), None)

    made = stored()
    manager.post(page.url, version=made["version"], **row, text="13")
    edited = stored()
    assert (edited["key"], edited["value"]) == (key, {"n": 13})
    assert edited["expires_at"] == made["expires_at"]
    manager.post(page.url, version=edited["version"], json="[1]", ttl="never")
    assert (stored()["value"], stored()["expires_at"]) == ([1], None)
    deleting = page.url.copy_with(path=f"{page.url.path}/delete")
    assert manager.post(deleting, version=edited["version"]).status_code == 412
    manager.post(deleting, version=stored()["version"])
    assert stored() is None
    assert manager.get(page.url).text.count("by manager") == 4


def test_a_conflict_says_so_when_the_two_versions_cannot_be_joined(manager, api):
    address, url = "/collections/counters/records/k", "/console/data/counters/record?key=k"
    api.put(address, json={"value": 1})
    version = api.get(address).json()["version"]
    api.put(address, json={"value": 777})
    page = manager.post(url, version=version, json="2").text
    assert "would replace what is shown" in page and ">777</dd>" in page


def test_the_saving_switch_holds_at_once_and_is_kept_in_the_folder(shop, owner, api):
    file = shop.server.folder / "deskhand.yaml"
    before = file.read_text()
    assert owner.post("/console/data", saving="on", default_ttl="soon").status_code == 400
    try:
        assert "Saving is off" in owner.post("/console/data", default_ttl="7d").text
        owner.post("/console/data", saving="on", saving_was_on="1", default_ttl="7d")
        refused = api.put("/collections/switch/records/k", json={"value": 1})
        assert refused.json()["error"]["code"] == "saving_disabled"
        assert "default_ttl: 7d" in file.read_text() and "saving: false" in file.read_text()
        assert re.findall("#.*", file.read_text()) == re.findall("#.*", before)
    finally:
        owner.post("/console/data", saving="on", default_ttl="30d")
        file.write_text(before)


def test_a_quota_that_is_80_percent_full_is_warned_of(shop, owner, api, teas):
    file = shop.server.folder / "deskhand.yaml"
    before = file.read_text()
    used = sum(api.get("/collections").json()["collections"].values())
    assert "The quota is" not in owner.get("/console/data").text
    try:
        file.write_text(
            before.replace("data:\n", f"data:\n  quota: {{records: {used * 5 // 4}}}\n")
        )
        assert owner.post("/console/publications", reviewed="another draft").status_code == 412
        owner.publish()
        assert "The quota is 80% full" in owner.get("/console/data/teas").text
    finally:
        file.write_text(before)
        owner.publish()


def test_an_export_is_the_one_of_the_command(shop, manager, teas):
    printed = deskhand(shop.server.folder, "data", "export", "teas", "--format", "jsonl").stdout
    assert manager.get("/console/data/teas/export", format="jsonl").text == printed


def test_the_preview_of_a_large_file_says_when_its_records_would_expire(manager):
    preview = manager.http.post(
        "/console/preview/import?collection=orders&name=many.csv",
        content="id,total\n" + "".join(f"{n},1\n" for n in range(10_001)),
        headers={"X-CSRF-Token": manager.csrf},
    )
    assert "after 180 days" in preview.text and "Import 10,001 rows" in preview.text


ORDERS = "№;Заказ;Сумма\n1;1001;1250,50\n2;1002;4502\nИтого по отчёту:;;5752,50\n".encode("cp1251")


def test_an_import_tells_what_it_left_out_and_only_an_admin_declares(manager, owner):
    def send(person, address, **query):
        query |= {"collection": "sums", "name": "a.csv"}
        headers = {"X-CSRF-Token": person.csrf}
        return person.http.post(address, params=query, content=ORDERS, headers=headers)

    wrong = send(manager, "/console/preview/import", encoding="utf-8").text
    assert "not utf-8 text" in wrong and 'name="encoding"' in wrong
    options = {"key": "Заказ", "type": "Сумма=number", "declare": "on"}
    assert send(manager, "/console/import", **options).status_code == 403
    done = send(owner, "/console/import", **options).text
    for said in ("2 records added", "Rows left out: 1", "Row 4 was left out", "Declared as fields"):
        assert said in done


def test_the_api_previews_and_imports_a_file(api):
    seen = api.post("/collections/sent/import/preview", content=ORDERS).json()
    assert (seen["key"], seen["reading"]["suggested_fields"]) == ("Заказ", {"Сумма": "number"})
    options = {"key": seen["key"], "type": "Сумма=number"}
    done = api.post("/collections/sent/import", params=options, content=ORDERS).json()
    assert (done["created"], done["reading"]["left_out"]) == (2, 1)
    assert api.get("/collections/sent/records/1001").json()["value"]["Сумма"] == 1250.5


def test_the_command_previews_and_declares(shop, tmp_path):
    (file := tmp_path / "a.csv").write_bytes(ORDERS)
    command = (shop.server.folder, "data", "import", "told", str(file))
    assert "Encoding:   cp1251" in deskhand(*command, "--preview").stdout
    done = deskhand(*command, "--key", "Заказ", "--guess-types", "--declare")
    assert "2 created, 0 replaced, 0 unchanged, 1 left out." in done.stdout
    assert "Declared as fields: Сумма." in done.stderr


def test_rules_that_a_command_has_just_changed_are_no_conflict(shop, owner, tmp_path):
    (file := tmp_path / "a.csv").write_bytes(ORDERS)
    options = ("--key", "Заказ", "--guess-types", "--declare")
    deskhand(shop.server.folder, "data", "import", "just", str(file), *options)
    assert 'value="Сумма"' in owner.get("/console/data/just/rules").text
    owner.post("/console/data/just/rules", ttl="5d").raise_for_status()
