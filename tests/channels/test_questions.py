"""A `confirm` node's question on each channel, and `identify` where a channel has its own ids."""

import time
from contextlib import ExitStack, asynccontextmanager
from types import SimpleNamespace

import pytest

from tests.channels.drivers import all_drivers
from tests.support import telegram
from tests.support.channels import on_sqlite
from tests.support.model_server import Call
from tests.support.serving import serving
from tests.support.waiting import eventually

DRIVERS = all_drivers()
QUESTION = "Cancel **{}** and [keep](https://shop.example) <b>2</b>?"
CANCEL = {
    "input": {"type": "object", "required": ["order"]},
    "nodes": [
        {"confirm": {"question": QUESTION.format("{{ input.order }}")}},
        {"data": {"op": "set", "collection": "gone", "key": "{{ input.order }}", "value": 1}},
    ],
}


def on(*names):
    return pytest.mark.parametrize("driver", names, indirect=True)


@pytest.fixture
def driver(request):
    with ExitStack() as stack:
        yield DRIVERS[request.param](stack)


@pytest.fixture
def open_desk(driver, open_shop, model):
    @asynccontextmanager
    async def opened(process=CANCEL):
        channel = {driver.name: {"agent": "clerk", **driver.settings}}
        files, clerk = {"processes/act.yaml": process}, {"processes": ["act"]}
        async with open_shop(files, clerk=clerk, **channel) as shop, serving(shop) as http:

            async def ours(count):
                """Wait until so many messages have reached the customer, and return their texts."""

                async def sent():
                    found = await shop.messaging.log.messages("status = 'sent' ORDER BY number")
                    return len(found) >= count and [each.text for each in found]

                return await eventually(sent)

            async def gone():
                return (await shop.records.list_keys("gone")).keys

            yield SimpleNamespace(shop=shop, http=http, ours=ours, gone=gone)

    return opened


def cancel(*orders):
    return [Call("act", {"order": order}) for order in orders]


@on("telegram", "line", "whatsapp", "widget")
@on_sqlite
async def test_a_button_or_a_word_answers_the_question_as_written(open_desk, driver, model):
    model.will(cancel("A", "B", "C"))
    async with open_desk() as desk:
        await driver.write(desk.http, 1, "Cancel all")
        assert await desk.ours(2) == ["OK.", QUESTION.format("A")]
        assert (await driver.received(desk.http))[-1] == QUESTION.format("A")
        await driver.press(desk.http, 2, 0)
        await desk.ours(4)
        await driver.press(desk.http, 3, 1)
        assert (await desk.ours(6))[-1] == QUESTION.format("C")
        await driver.write(desk.http, 4, "yes.")
        await desk.ours(7)
        assert await desk.gone() == ["A", "C"]


@pytest.mark.slow
@on("telegram", "whatsapp", "widget")
@on_sqlite
async def test_an_old_button_or_an_early_yes_has_the_question_asked_again(open_desk, driver, model):
    model.will(cancel("A", "B"))
    async with open_desk() as desk:
        http, long_ago = desk.http, int(time.time()) - 60
        await driver.write(http, 1, "Cancel both")
        await desk.ours(2)
        if driver.name == "telegram":
            old = telegram.press(3, driver.bot.messages[-1], 0, 5)
            early = telegram.update(4, "yes", date=long_ago)
            late = [lambda: driver._post(http, old), lambda: driver._post(http, early)]
        elif driver.name == "whatsapp":
            old = driver.api.press(3, 0, 5)
            early = driver.api.message(4, "yes", 5, timestamp=str(long_ago))
            late = [lambda: driver.post(http, old), lambda: driver.post(http, early)]
        else:
            first = (await driver.thread(http, 5))[-1]
            late = [
                lambda: driver.write(http, 3, "Yes", answers=first["question"]),
                lambda: driver.write(http, 4, "yes", seen=first["number"]),
            ]
        await driver.write(http, 2, "no")
        await desk.ours(4)
        for count, send in zip((6, 8), late, strict=True):
            await send()
            assert (await desk.ours(count))[-2:] == ["OK.", QUESTION.format("B")]
        assert await desk.gone() == []
        await driver.press(http, 5, 0)
        await desk.ours(9)
        assert await desk.gone() == ["B"]


@pytest.mark.slow
@on("telegram")
@on_sqlite
async def test_a_question_that_was_not_delivered_cannot_be_answered(open_desk, driver, model):
    model.will(cancel("A"))
    async with open_desk() as desk:
        driver.refuse("blocked", "blocked")
        await driver.write(desk.http, 1, "Cancel it")
        log = desk.shop.messaging.log
        await eventually(lambda: log.messages("status = 'failed' AND author = 'process'"))
        await driver.write(desk.http, 2, "yes")
        assert await desk.ours(2) == ["OK.", QUESTION.format("A")]
        assert await desk.gone() == []


@pytest.mark.slow
@on("telegram")
async def test_an_identified_user_is_reached_in_their_own_chat(open_desk, driver, model):
    tell = {"channel": "telegram", "to": "{{ run.customer }}", "text": "Hi, {{ run.customer }}."}
    model.will(Call("act", {}))
    async with open_desk({"nodes": [{"identify": {"customer": "anna"}}, {"send": tell}]}) as desk:
        await driver.write(desk.http, 1, "It is me")
        await desk.ours(2)
        assert await driver.received(desk.http) == ["Hi, anna.", "OK."]
        await desk.shop.erase_customer(driver.customer(5))
        assert await desk.shop.transcripts.latest() == []
        assert [run.customer for run in await desk.shop.runs.latest()] == [None]
