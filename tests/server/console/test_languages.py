"""The console in each reader's language."""

import re
from concurrent.futures import ThreadPoolExecutor
from html import unescape

import pytest

from deskhand.server.console.language import browser_language
from tests.support.console import PASSWORD, Person, browser, tab
from tests.support.waiting import until


def language_of(response):
    return re.search(r'<html lang="(\w+)"', response.text)[1]


def speaking(language, owner, name):
    person = owner.invite(name, "manager")
    person.post("/console/account/language", language=language).raise_for_status()
    return person


@pytest.fixture(scope="package")
def anna(owner):
    return speaking("ru", owner, "anna")


@pytest.fixture(scope="package")
def malee(owner):
    return speaking("th", owner, "malee")


@pytest.mark.parametrize(
    ("header", "language"),
    [
        ("", "en"),
        ("de-DE,de;q=0.9,*;q=0.5", "en"),
        ("ru-RU,ru;q=0.9,en;q=0.8", "ru"),
        ("en-GB,ru", "en"),
        ("lo, en;q=0.5, TH ;q=0.8", "th"),
        ("ru;q=0", "en"),
        ("ru;q=much,th;q=nan,;;,", "en"),
    ],
)
def test_the_browsers_best_language_is_chosen(header, language):
    assert browser_language(header) == language


def test_signing_in_follows_the_browser(shop, owner):
    visitor = Person(shop.server.url)
    visitor.http.headers["Accept-Language"] = "th-TH"
    refused = visitor.post("/console/sign-in", name="nobody here", password="wrong")
    assert (refused.status_code, language_of(refused)) == (401, "th")
    assert "ชื่อผู้ใช้หรือรหัสผ่านไม่ถูกต้อง" in refused.text


def test_an_accounts_choice_beats_the_browser_until_it_is_taken_back(owner):
    person = owner.invite("chooser", "manager")
    person.http.headers["Accept-Language"] = "th"
    assert language_of(person.get("/console/data")) == "th"
    assert "Язык изменён." in person.post("/console/account/language", language="ru").text
    refused = person.post("/console/account/language", language="xx")
    assert refused.status_code == 400
    assert "Язык 'xx' не поддерживается. Возможные варианты: en, ru, th." in unescape(refused.text)
    assert language_of(person.get("/console/data")) == "ru"
    assert "เปลี่ยนภาษาแล้ว" in person.post("/console/account/language", language="").text


def test_readers_at_the_same_time_each_get_their_own_language(owner, anna, malee):
    readers = [
        (owner, " of 1,000,000"),
        (anna, " из 1\xa0000\xa0000"),
        (malee, " จาก 1,000,000"),
    ] * 8
    with ThreadPoolExecutor(12) as pool:
        pages = pool.map(lambda each: each[0].get("/console/data").text, readers)
    assert all(quota in page for (_, quota), page in zip(readers, pages, strict=True))


def test_a_count_takes_its_plural_form(anna, api):
    for count, said in enumerate(
        ["1 запись.", "2 записи.", "3 записи.", "4 записи.", "5 записей."]
    ):
        api.put(f"/collections/plurals/records/{count}", json={"value": 1}).raise_for_status()
        assert said in anna.get("/console/data/plurals").text


def test_what_people_wrote_stays_text_in_a_translation(anna, api):
    key = '<b>"{collection}%s'
    page = anna.post("/console/new-record", collection="quoted", key=key, json="1").text
    assert "<b>" not in page
    confirmation = re.search(r'data-confirm="([^"]*)"', page)[1]
    assert unescape(confirmation) == f"Удалить запись {key} из коллекции quoted?"
    missing = anna.get("/console/data/quoted/record", key="<b>").text
    assert "<b>" not in missing
    assert "В коллекции quoted нет записи '<b>'." in unescape(missing)


def test_an_import_is_refused_in_the_readers_language_and_the_api_stays_english(anna, api):
    def send(address, body):
        query = {"collection": "twice", "key": "id", "name": "a.csv"}
        headers = {"X-CSRF-Token": anna.csrf}
        return anna.http.post(address, params=query, content=body, headers=headers)

    said = "Строка 3 и строка 2 содержат один и тот же ключ '1'."
    for address in ("/console/preview/import", "/console/import"):
        assert said in unescape(send(address, "id,n\n1,a\n1,b\n").text)
    error = send("/console/preview/import", "").json()["error"]
    assert error["code"] == "invalid_file"
    assert "пуст" in error["message"]
    refusal = api.get("/runs/nothing", headers={"Accept-Language": "ru"}).json()["error"]
    assert refusal["message"].startswith("There is no run")


def test_an_error_that_is_not_listed_has_its_english_beneath(owner, anna, api):
    run = api.post("/processes/sync/runs", json={"input": {}}).json()
    until(lambda: api.get(f"/runs/{run['id']}").json()["status"] == "failed")
    english = api.get(f"/runs/{run['id']}").json()["error"]["message"]
    page = unescape(anna.get(f"/console/runs/{run['id']}").text)
    assert f'Ошибка в шаблоне процесса.<small class="detail" lang="en">{english}</small>' in page
    assert 'class="detail"' not in owner.get(f"/console/runs/{run['id']}").text


def test_scripts_speak_the_accounts_language_and_use_its_calendar(shop, malee, api):
    from playwright.sync_api import expect

    api.put("/collections/dated/records/k", json={"value": 1}).raise_for_status()
    with browser() as opened, tab(opened, shop.server.url) as page:
        page.goto("/console/sign-in")
        page.get_by_label("Name").fill("malee")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url("**/inbox*")
        page.goto("/console/data/dated/record?key=k")
        time = page.locator("time").first
        buddhist_year = time.evaluate("time => new Date(time.dateTime).getFullYear() + 543")
        expect(time).to_have_attribute("title", re.compile(f"พ.ศ. {buddhist_year}"))
        page.context.set_offline(True)
        page.get_by_role("button", name="บันทึก", exact=True).click()
        expect(page.get_by_role("alert")).to_contain_text("ติดต่อเซิร์ฟเวอร์ไม่ได้")
