"""A customer gets one whole answer, whatever the models and their streams do."""

import json
import socket
from contextlib import asynccontextmanager
from itertools import repeat

import pytest

from deskhand import Project
from deskhand.agents import TextDelta, TextReset
from deskhand.models import display, fallback
from tests.support.channels import said, working
from tests.support.model_server import Busy, Call, Cut, Dripping, ModelServer, Saying, Slow
from tests.support.serving import serving
from tests.support.waiting import eventually

CLAIM = Call("datastore_claim", {"collection": "notes", "key": "TEA10", "value_json": "{}"})
WHOLE = "Your refund of 150 is on its way."


@pytest.fixture(autouse=True)
def nothing_learned(monkeypatch):
    monkeypatch.setattr(display, "_thinks_aloud", {})
    monkeypatch.setattr(fallback, "_BACKOFF", lambda attempt: 0.01)


@pytest.fixture
def second():
    with ModelServer(otherwise=WHOLE) as server:
        server.setting["name"] = "second"
        yield server


@pytest.fixture
def open_shop(lay_out, model, second, migrated_folder):
    @asynccontextmanager
    async def opened(*, alone=False, **clerk):
        models = model.setting if alone else [model.setting, second.setting]
        async with Project.open(lay_out(clerk={"model": models, **clerk})) as shop:
            yield shop

    return opened


def shown(events):
    text = ""
    for event in (each for each in events if isinstance(each, TextDelta)):
        text = event.kept if isinstance(event, TextReset) else text + event.text
    return text


@pytest.mark.parametrize(
    "fault",
    [
        Cut("Your refund of 1"),
        Cut("Your refund of 1", reset=True),
        Cut("Your refund of 1", "length"),
        Cut("Your refund of 1", "content_filter"),
        Slow(60, "Late."),
        Dripping(repeat(None), 0.1),
        Dripping(repeat("and "), 0.1),
        Busy(20),
        "",
        500,
    ],
    ids=repr,
)
async def test_the_next_model_answers_and_no_call_is_made_twice(open_shop, model, second, fault):
    model.will(CLAIM, fault)
    events = []
    async with open_shop(
        limits={"time": "6s" if isinstance(fault, Slow | Dripping) else "5m"}
    ) as shop:
        reply = await shop.chat("clerk", "Refund?", customer="c", on_event=events.append)
        assert (await said(shop, reply.conversation))[-1] == ("agent", WHOLE)
    assert (reply.text, shown(events), reply.error) == (WHOLE, WHOLE, None)
    assert [json.loads(call.result) for call in reply.tool_calls] == [{"claimed": True}]
    assert (len(model.requests), len(second.requests)) == (2, 1)


async def test_a_model_that_has_failed_is_not_waited_for_again_in_that_turn(
    open_shop, model, second
):
    model.otherwise = Busy(20)
    second.will(CLAIM)
    async with open_shop() as shop:
        assert (await shop.chat("clerk", "Refund?", customer="c")).text == WHOLE
        assert len(model.requests) == 1
        await shop.chat("clerk", "Again?")
    assert len(model.requests) == 2


async def test_a_single_model_is_tried_again_and_a_fragment_is_never_the_reply(open_shop, model):
    model.will(
        Busy(0.05), Cut("Your refund of 1"), WHOLE, Cut("Your refund of 1", "length"), Busy(600)
    )
    async with open_shop(alone=True) as shop:
        replies = [await shop.chat("clerk", "Refund?", on_event=id) for _ in range(3)]
    assert replies[0].text == WHOLE and len(model.requests) == 5
    assert "max_tokens" in replies[1].error.message and "429" in replies[2].error.message
    assert not any("refund" in reply.text for reply in replies[1:])


async def test_every_models_cause_is_named(open_shop, model):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        away = {"name": "away", "base_url": f"http://127.0.0.1:{closed.getsockname()[1]}/v1"}
        model.otherwise = 401
        async with open_shop(model=[away, model.setting]) as shop:
            error = (await shop.chat("clerk", "Hello")).error
    assert "Connection" in error.message and "401" in error.message and len(model.requests) == 1


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("empty", ["", " \n", "<think>Hm.</think>"])
async def test_empty_answers_cost_few_requests_and_all_are_counted(
    open_shop, model, empty, streamed
):
    model.otherwise = empty
    async with open_shop(alone=True) as shop:
        reply = await shop.chat("clerk", "Hello", on_event=id if streamed else None)
    assert "empty" in reply.error.message
    assert (len(model.requests), reply.input_tokens, reply.output_tokens) == (3, 30, 15)


async def test_reasoning_with_no_opening_tag_is_not_the_answer(open_shop, model, monkeypatch):
    monkeypatch.setattr(display, "_FIRST_TEXT_SECONDS", 60)
    model.otherwise = "Our margin is 40%, so…</think>\n\nIt has shipped."
    first, later = [], []
    async with open_shop(alone=True) as shop:
        for on_event in (first.append, later.append, None):
            reply = await shop.chat("clerk", "Well?", conversation="c", on_event=on_event)
            assert reply.text == "It has shipped."
    assert first == later == [TextDelta("It has shipped.")]
    assert "margin" not in json.dumps(model.requests)


@pytest.mark.parametrize(("name", "start"), [("Qwen/Qwen3.5-9B", "So"), ("scripted", "<thi")])
async def test_long_reasoning_is_not_shown_where_a_name_or_a_tag_foretells_it(
    open_shop, model, monkeypatch, name, start
):
    monkeypatch.setattr(display, "_FIRST_TEXT_SECONDS", 0)
    model.setting["name"], events = name, []
    model.will(Dripping([start, "nk>Our margin", "</th", "ink>It has", " shipped."], 0.02))
    async with open_shop(alone=True) as shop:
        await shop.chat("clerk", "Well?", on_event=events.append)
    assert "".join(each.text for each in events) == "It has shipped."


async def test_reasoning_beside_a_call_is_not_a_part_of_the_reply(open_shop, model):
    model.will(Saying("Our margin…</think>", [CLAIM]), "Our margin…</think>Done.")
    events = []
    async with open_shop(alone=True) as shop:
        reply = await shop.chat("clerk", "Well?", customer="c", on_event=events.append)
    assert (reply.text, shown(events), len(reply.tool_calls)) == ("Done.", "Done.", 1)


@pytest.mark.slow
async def test_a_channel_and_an_agent_node_get_past_silence_and_a_429(lay_out, model, second, bot):
    node = {"id": "asked", "agent": {"name": "clerk", "message": "Refund?"}}
    files = {"processes/ask.yaml": {"nodes": [node], "output": "{{ nodes.asked.text }}"}}
    clerk = {"model": [model.setting, second.setting], "limits": {"time": "5s"}}
    model.will(Busy(20), Slow(60, "Late."), Busy(20), Slow(60, "Late."))
    async with Project.open(lay_out(files, clerk=clerk)) as shop, working(shop):
        assert [(await shop.run("ask")).output for _ in range(2)] == [WHOLE] * 2
        for count in (1, 2):
            bot.write()
            await eventually(lambda count=count: bot.texts() == [WHOLE] * count)
    assert len(model.requests) == 4


@pytest.mark.parametrize(("last", "rest"), [("Anything else?", "\n\nAnything else?"), ("", "")])
async def test_text_beside_a_call_reaches_the_customer(open_shop, model, bot, last, rest):
    script, events = [Saying("Your code is TEA10", [CLAIM]), last], []
    async with open_shop(alone=True) as shop, working(shop):
        model.will(*script)
        bot.write()
        assert await eventually(bot.texts) == [f"Your code is TEA10{rest}"]
        model.will(*script)
        reply = await shop.chat("clerk", "Mine?", conversation="c", on_event=events.append)
        assert reply.text == shown(events) == f"Your code is TEA10{rest}"
        await shop.chat("clerk", "Thanks", conversation="c")
    assert model.texts("assistant")[0] == "Your code is TEA10"


async def test_clients_of_the_api_can_drop_a_fragment_and_those_of_v1_never_get_it(
    open_shop, model
):
    model.otherwise, model.steps = Cut("Your refund of 1"), ["This model does not think aloud."]
    async with open_shop() as shop, serving(shop) as http:
        await shop.chat("clerk", "Hello")
        asked = {"text": "Refund?", "stream": True}
        ours = (await http.post("/api/projects/shop/agents/clerk/messages", json=asked)).text
        asked = {"model": "clerk", "stream": True, "messages": [{"role": "user", "content": "?"}]}
        theirs = (await http.post("/v1/chat/completions", json=asked)).text
    assert 'event: text_reset\ndata: {"text":"\\n\\n","kept":""}' in ours
    chunks = [json.loads(line[6:]) for line in theirs.splitlines() if line.startswith("data: {")]
    assert "".join(each["choices"][0]["delta"].get("content", "") for each in chunks) == WHOLE
