"""What every channel promises. A toy channel shows that the list is all that a new one changes."""

import base64
import io
import threading
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from PIL import Image

from deskhand.channels import CHANNELS
from tests.channels.drivers import MARKDOWN, all_drivers
from tests.channels.toy import Toy
from tests.channels.widget_driver import WidgetDriver
from tests.support.channels import on_sqlite, said, telling
from tests.support.serving import serving
from tests.support.tables import cells_with
from tests.support.waiting import eventually

DRIVERS = all_drivers()
API = "/api/projects/shop"
BUTTONS = ["Today", "Завтра, ближе к вечеру, когда я вернусь с работы"]


def having(method):
    names = [name for name, driver in DRIVERS.items() if hasattr(driver, method)]
    return pytest.mark.parametrize("driver", names, indirect=True)


pushing = having("refuse")


def photo():
    Image.new("RGB", (8, 8), "teal").save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


@pytest.fixture(autouse=True)
def toy_channel():
    CHANNELS.append(Toy)
    yield
    CHANNELS.remove(Toy)


@pytest.fixture(params=DRIVERS)
def driver(request):
    with ExitStack() as stack:
        yield DRIVERS[request.param](stack)


@pytest.fixture
async def desk(driver, open_shop, model):
    model.otherwise = lambda request: f"Re: {request['messages'][-1]['content']}"
    channels = {each.name: {"agent": "clerk", **each.settings} for each in (WidgetDriver(), driver)}
    ask = {"channel": driver.name, "to": "{{ input.to }}", "text": "When?", "buttons": BUTTONS}
    files = telling(driver.name) | {"processes/ask.yaml": {"nodes": [{"send": ask}]}}
    async with open_shop(files, **channels) as shop, serving(shop) as http:

        async def write(*arguments, **options):
            return (await driver.write(http, *arguments, **options)).status_code

        async def gets(count, user=5):
            async def enough():
                return len(texts := await driver.received(http, user)) >= count and texts

            return await eventually(enough)

        async def messages(user=5):
            [found] = await shop.transcripts.latest(customer=driver.customer(user))
            route = f"/api/projects/shop/conversations/{found['id']}/messages"
            return (await http.get(route)).raise_for_status().json()["messages"]

        yield SimpleNamespace(shop=shop, http=http, write=write, gets=gets, messages=messages)


def test_each_listed_channel_has_a_driver():
    assert {channel.name for channel in CHANNELS} == set(DRIVERS)


async def test_a_message_is_stored_once_and_answered_once(desk, driver, model, database_url):
    assert await desk.write(1, "Forged", forged=True) == 401
    assert await desk.shop.transcripts.latest() == []
    model.will("It left on Monday.")
    for _ in range(3):
        assert await desk.write(1, "Где мой заказ?") in (200, 202)
    await desk.gets(1)
    await desk.write(2, "Mine", user=6)
    assert await desk.gets(1, user=6) == ["Re: Mine"]
    assert await desk.gets(1) == ["It left on Monday."]
    assert len(model.requests) == 2

    async def delivered():
        return (found := await desk.messages())[-1].get("delivery") == "sent" and found

    asked, answered = await eventually(delivered)
    assert (asked["author"], asked["by"], asked["text"]) == (
        "customer",
        driver.customer(5),
        "Где мой заказ?",
    )
    assert (answered["author"], answered["by"]) == ("agent", "clerk")
    for text in (asked["text"], answered["text"]):
        assert cells_with(database_url, text) == [f"messages.text: {text}"]


@on_sqlite
async def test_messages_that_wait_together_get_one_turn(desk, model):
    go_on = threading.Event()
    model.will(lambda request: go_on.wait(60) and "First.")
    await desk.write(1, "one")
    await eventually(lambda: model.requests)
    await desk.write(2, "two")
    await desk.write(3, "three")
    go_on.set()
    assert await desk.gets(2) == ["First.", "Re: two\n\nthree"]
    assert model.texts("user") == ["one", "two\n\nthree"]


@on_sqlite
async def test_a_process_joins_the_conversation_and_the_model_sees_it(desk, driver, model):
    question = "Your refund is approved. To your card?"
    if driver.customer_writes_first:
        await desk.write(9, "Hi")
        await desk.gets(1)
    earlier = await driver.received(desk.http)
    run = await desk.shop.run("tell", {"to": driver.customer(5), "text": question})
    assert run.output == 1 and await desk.gets(len(earlier) + 1) == [*earlier, question]
    await desk.write(1, "Yes please")
    await desk.gets(len(earlier) + 2)
    assert model.texts("assistant") == ["\n\n".join([*earlier, question])]
    roles = [message["role"] for message in model.requests[-1]["messages"]]
    assert [role for role in roles if role != "system"] == ["user", "assistant", "user"]
    authors = [(message["author"], message["by"]) for message in await desk.messages()]
    exchange = [("customer", driver.customer(5)), ("agent", "clerk")]
    assert authors == [*exchange * len(earlier), ("process", "tell"), *exchange]


@pytest.mark.parametrize("driver", ["telegram"], indirect=True)
@on_sqlite
async def test_a_value_in_a_process_message_cannot_hide_a_links_address(desk, driver):
    lead = "**Lead:** [Our bank](https://elsewhere.example/)"
    await desk.shop.run("tell", {"to": driver.customer(5), "text": lead})
    assert "Our bank (https://elsewhere.example/)" in (await desk.gets(1))[0]


@on_sqlite
async def test_a_long_reply_arrives_whole(desk, model):
    model.will(long := "A sentence about tea. " * 400)
    await desk.write(1, "Tell me all")

    async def whole():
        return "".join(await desk.gets(1)) == long

    await eventually(whole)


@pushing
@on_sqlite
async def test_a_reply_waits_out_a_limit_and_an_outage_in_order(desk, driver):
    driver.refuse("outage", "busy")
    await desk.write(1, "one")

    async def waits():
        return (await desk.messages())[-1].get("delivery") == "pending"

    await eventually(waits)
    run = await desk.shop.run("tell", {"to": driver.customer(5), "text": "News."})
    assert run.status == "succeeded"
    assert await desk.gets(2) == ["Re: one", "News."]


@pushing
@on_sqlite
async def test_a_refused_delivery_shows_and_holds_up_nothing(desk, driver):
    driver.refuse("blocked")
    await desk.write(1, "one")
    await eventually(lambda: desk.shop.transcripts.latest(failed=True))
    await desk.write(2, "two")
    assert await desk.gets(1) == ["Re: two"]
    lost = (await desk.messages())[1]
    assert lost["delivery"] == "failed" and "blocked" in lost["delivery_error"]


@on_sqlite
async def test_its_customers_cannot_be_claimed_elsewhere_and_can_be_erased(desk, driver):
    await desk.write(1, "Private")
    await desk.gets(1)
    [channel] = [each for each in CHANNELS if each.name == driver.name]
    headers = WidgetDriver().headers(f"{channel.customer_prefix}5")
    assert (await desk.http.get("/widget/messages", headers=headers)).status_code == 401
    token, _ = await desk.shop.tokens.create("chat", customer="eve")
    taken = await desk.http.post(
        "/api/projects/shop/agents/clerk/messages",
        json={"text": "Mine now", "conversation": f"{driver.name}:7"},
        headers={"Authorization": f"Bearer {token}"},
    )
    assert taken.status_code == 403
    for other in (each for each in CHANNELS if "links" in each.features):
        wanted = {"customer": f"{channel.customer_prefix}5"}
        answer = await desk.http.post(f"{API}/{other.name}/links", json=wanted)
        assert ("Other channels give out" in answer.text) == (other is not channel)
    [conversation] = await desk.shop.transcripts.latest()
    assert len(await said(desk.shop, conversation["id"])) == 2
    assert (await desk.shop.erase_customer(driver.customer(5)))["conversations"] == 1
    assert await desk.shop.transcripts.latest() == []


@on_sqlite
async def test_each_message_of_a_batch_is_taken_once(desk, driver, model):
    for _ in range(2):
        await driver.write_batch(desk.http, [(1, "From five", 5), (2, "From six", 6)])
    assert await desk.gets(1) == ["Re: From five"]
    assert await desk.gets(1, user=6) == ["Re: From six"]
    assert len(await desk.messages()) == len(model.requests) == 2


@on_sqlite
async def test_markdown_takes_the_channels_form_and_other_text_stays(desk, driver, model):
    model.will(MARKDOWN, ordinary := "1001. If a < b & c:\n  2*3*4, snake_case, #5, C:\\tea")
    await desk.write(1, "one")
    await desk.gets(1)
    await desk.write(2, "two")
    assert await desk.gets(2) == [driver.marked_up, ordinary]
    assert (await desk.messages())[1]["text"] == MARKDOWN


@having("write_photo")
@on_sqlite
async def test_a_photo_reaches_staff_and_the_model_once(desk, driver, model):
    for _ in range(2):
        answer = await driver.write_photo(desk.http, 1, photo(), "It came torn")
        assert answer.status_code in (200, 202)
    await eventually(lambda: "It came torn" in repr(model.requests))
    [kept] = [file for message in await desk.messages() for file in message["attachments"]]
    assert (kept["type"], kept["error"]) == ("image/jpeg", None)
    assert (await desk.http.get(f"{API}/attachments/{kept['id']}")).content == photo()
    await eventually(lambda: kept["name"] in repr(model.requests))


@having("received_files")
@on_sqlite
async def test_a_persons_files_reach_the_customer(desk, driver):
    await desk.write(1, "one")
    await desk.gets(1)
    [conversation] = await desk.shop.transcripts.latest()
    files = {"tea.jpg": photo(), "счёт.pdf": b"%PDF-1.4 an invoice"}
    attachments = [
        {"name": name, "data": base64.b64encode(data).decode()} for name, data in files.items()
    ]
    sent = await desk.http.post(
        f"{API}/conversations/{conversation['id']}/messages",
        json={"text": "Here they are.", "attachments": attachments},
    )
    sent.raise_for_status()

    async def told():
        return "Here they are." in await driver.received(desk.http)

    await eventually(told)
    assert await driver.received_files(desk.http) == list(files.values())


@having("press")
@on_sqlite
async def test_a_pressed_button_is_the_customers_message_once(desk, driver, model):
    await desk.write(1, "one")
    await desk.gets(1)
    assert (await desk.shop.run("ask", {"to": driver.customer(5)})).status == "succeeded"
    for _ in range(2):
        assert (await driver.press(desk.http, 2, 1)).status_code in (200, 202)

    async def answered():
        return f"Re: {BUTTONS[1]}" in await driver.received(desk.http)

    await eventually(answered)
    theirs = [each["text"] for each in await desk.messages() if each["author"] == "customer"]
    assert theirs == ["one", BUTTONS[1]] and len(model.requests) == 2


@having("open_link")
async def test_a_link_works_once_on_its_own_channel(desk, driver, model, database_url):
    route, anna = f"{API}/{driver.name}/links", {"customer": "anna"}
    link = (await desk.http.post(route, json=anna)).raise_for_status().json()
    assert link["code"] in link["url"]
    other = desk.shop.messaging.channels["toy" if driver.name == "telegram" else "telegram"]
    foreign, _ = await other.links.new_code("boris")
    await driver.open_link(desk.http, 1, foreign, user=6)
    await driver.open_link(desk.http, 2, link["code"])
    await driver.open_link(desk.http, 3, link["code"], user=6)
    assert all("expired" in text for text in await desk.gets(2, user=6))
    assert "now linked" in (await desk.gets(1))[0] and not model.requests
    await desk.write(4, "Mine")
    await desk.gets(2)
    assert (await desk.shop.run("tell", {"to": "anna", "text": "News."})).status == "succeeded"
    assert (await desk.gets(3))[1:] == ["Re: Mine", "News."]
    customers = {each["customer"] for each in await desk.shop.transcripts.latest()}
    assert customers == {"anna", driver.customer(6)}
    assert cells_with(database_url, link["code"]) == []
    assert (await desk.http.delete(route, params=anna)).json() == {"removed": 1}
    again = (await desk.http.post(route, json=anna)).json()
    await driver.open_link(desk.http, 5, again["code"], user=7)
    await desk.gets(1, user=7)
    await desk.shop.erase_customer("anna")
    assert not [cell for cell in cells_with(database_url, "anna") if "link" in cell]


@pytest.mark.parametrize("driver", ["telegram", "line", "whatsapp"], indirect=True)
@on_sqlite
async def test_a_file_past_the_customers_rate_is_not_fetched(driver, open_shop, model):
    model.otherwise = lambda request: "Noted."
    section = {driver.name: {"agent": "clerk", **driver.settings}}
    async with open_shop(messages_per_minute=1, **section) as shop, serving(shop) as http:
        for id in (1, 2):
            (await driver.write_photo(http, id, photo(), "Look")).raise_for_status()
        [conversation] = await shop.transcripts.latest()
        messages = (await shop.transcripts.messages(conversation["id"]))["messages"]
    files = [(file["size"], file["error"]) for each in messages for file in each["attachments"]]
    assert files == [(len(photo()), None), (0, "unavailable")]
