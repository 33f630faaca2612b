"""`confirm`, through `Project.chat`. Only the customer's own next message can say yes."""

import asyncio
import json

import pytest

from deskhand.agents import TextDelta
from deskhand.i18n.answers import is_yes
from tests.support.model_server import Call, Saying, Slow
from tests.support.projects import refused
from tests.support.waiting import eventually

CANCEL = """
    input: {type: object, required: [order]}
    nodes:
      - confirm:
          question: "Cancel {{ input.order }}?"
          timeout: "{{ input.timeout | default('1h') }}"
      - data: {op: set, collection: cancelled, key: "{{ input.order }}", value: true}
    output: {refunded: "{{ input.order }}"}
"""


def cancel(order, **more):
    return Call("cancel", {"order": order, **more})


@pytest.fixture
def desk(open_shop, model):
    def opened(settings=None, cancel=CANCEL, **others):
        agent = {"instructions": "Help.", "model": model.setting, "processes": ["cancel"]}
        files = {"agents/clerk.yaml": agent, "deskhand.yaml": {"name": "shop", **(settings or {})}}
        return open_shop(files, cancel=cancel, **others)

    return opened


async def say(shop, text, **options):
    return await shop.chat("clerk", text, conversation="c", **options)


async def cancelled(shop):
    return (await shop.records.list_keys("cancelled")).keys


async def log_of(shop):
    return (await shop.transcripts.messages("c"))["messages"]


def run_of(reply, place=0):
    return json.loads(reply.tool_calls[place].result)["run"]


def told(model):
    return model.as_sent[-1]["messages"][-1]["content"]


async def test_questions_come_one_at_a_time_and_only_a_yes_goes_on(desk, model, on_both):
    model.will(Saying("The customer said yes.", [cancel("A"), cancel("B"), cancel("C")]), "Yes")
    async with desk() as shop:
        events = []
        first = await say(shop, "yes", on_event=events.append, idempotency_key="k")
        assert first.text.endswith("Yes\n\nCancel A?")
        assert "".join(e.text for e in events if isinstance(e, TextDelta)) == first.text
        assert json.loads(first.tool_calls[0].result)["status"] == "waiting"
        last = (await log_of(shop))[-1]
        assert (last["author"], last["text"]) == ("process", "Cancel A?")
        assert last["buttons"] == first.question.buttons == ["Yes", "No"]
        again = await say(shop, "yes", idempotency_key="k")
        assert (again.text, again.question) == (first.text, first.question)
        assert await shop.runs.approvals() == []
        with refused("wrong_run_status"):
            await shop.runs.answer(run_of(first), True)
        assert await cancelled(shop) == []

        assert (await say(shop, " YES! ")).text == "OK.\n\nCancel B?"
        assert await cancelled(shop) == ["A"]
        assert '{"refunded": "A"}' in told(model)

        assert (await say(shop, "Yes", answers=first.question.id)).question.text == "Cancel B?"
        assert (await say(shop, "yes, but wait")).question.text == "Cancel C?"
        assert "not_confirmed" in told(model)
        assert "refunded" not in told(model)
        assert (await shop.runs.get(run_of(first, 1))).error["code"] == "not_confirmed"
        assert (await say(shop, "yes")).question is None
        assert await cancelled(shop) == ["A", "C"]


async def test_a_yes_sent_before_the_question_is_no_answer(desk, model):
    model.will(Slow(0.1, cancel("A")), "Wait.", "Would you like free tea?")
    async with desk() as shop:
        _, early = await asyncio.gather(say(shop, "Cancel it"), say(shop, "yes"))
        assert early.text == "Would you like free tea?\n\nCancel A?"
        assert await cancelled(shop) == []
        await say(shop, "yes")
        assert await cancelled(shop) == ["A"]


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["timeout", "cancel", "takeover"])
async def test_a_late_yes_answers_neither_its_question_nor_the_next(desk, model, ending):
    model.will([cancel("A", timeout="1s" if ending == "timeout" else "1h"), cancel("B")])
    async with desk() as shop:
        first = await say(shop, "Cancel both")
        if ending == "timeout":
            await asyncio.sleep(1)
        elif ending == "cancel":
            await shop.runs.cancel(run_of(first))
        else:
            await shop.handoffs.take("c", "ann")
            assert (await say(shop, "yes")).state == "person"
            await shop.handoffs.release("c", "ann")
        late = await say(shop, "yes")
        assert await cancelled(shop) == []
        assert "closed with no answer" in told(model)
        assert late.text == ("OK." if ending == "takeover" else "OK.\n\nCancel B?")
        assert (await shop.runs.get(run_of(first))).finished_at


async def test_a_subprocess_asks_and_a_template_may_read_the_no(desk, model):
    outer = """
        nodes: [{id: inner, process: {name: ask}}]
        output: "{{ nodes.inner }}"
    """
    ask = """
        nodes:
          - {id: one, confirm: {question: Точно?}}
          - {id: two, confirm: {question: Совсем точно?}}
        output: ["{{ nodes.one.confirmed }}", "{{ nodes.two }}"]
    """
    model.will(Call("cancel", {}))
    async with desk({"locale": "ru"}, cancel=outer, ask=ask) as shop:
        first = await say(shop, "Отмените")
        assert first.question.buttons == ["Да", "Нет"]
        assert (await say(shop, "Да.")).question.text == "Совсем точно?"
        await say(shop, "нет")
        run = await shop.runs.get(run_of(first))
        assert run.output == [True, {"confirmed": False, "timed_out": False}]
        assert "needs a conversation" in (await shop.run("ask")).error["message"]


async def test_a_caller_who_was_not_given_a_question_cannot_answer_it(desk, model, working):
    model.will(cancel("A"))
    later = CANCEL.replace("nodes:", "nodes:\n      - approval: {question: May they?}")
    async with desk(cancel=later) as shop, working(shop):
        await shop.runs.answer(run_of(await say(shop, "Cancel it")), True)

        async def is_asked():
            return (await log_of(shop))[-1]["text"] == "Cancel A?"

        await eventually(is_asked)
        assert (await say(shop, "yes")).text == "OK.\n\nCancel A?"
        assert await cancelled(shop) == []
        await say(shop, "yes")
        assert await cancelled(shop) == ["A"]


async def test_a_loop_asks_for_each_item_and_an_answer_serves_once(desk, model):
    each = """
        nodes:
          - for_each: [A, B, C]
            do:
              - {id: asked, confirm: {question: "{{ item }}?"}}
              - if: nodes.asked.confirmed
                then: [{data: {op: set, collection: cancelled, key: "{{ item }}", value: 1}}]
    """
    model.will(Call("cancel", {}))
    async with desk(cancel=each) as shop:
        replies = [(await say(shop, text)).text for text in ("Cancel", "yes", "no", "yes")]
        assert replies == ["OK.\n\nA?", "OK.\n\nB?", "OK.\n\nC?", "OK."]
        assert await cancelled(shop) == ["A", "C"]


async def test_a_retry_asks_again(desk, model):
    model.will(cancel("A"))
    async with desk() as shop:
        first = await say(shop, "Cancel it")
        await say(shop, "no")
        await shop.runs.settle((await shop.runs.retry(run_of(first))).id)
        second = await say(shop, "Yes", answers=first.question.id)
        assert await cancelled(shop) == []
        await say(shop, "Yes", answers=second.question.id)
        assert await cancelled(shop) == ["A"]


@pytest.mark.parametrize(
    ("locale", "yeses", "others"),
    [
        ("en", "Yes|yes.|YES!!|Yes, please|ｙｅｓ", "yes?|no|not yes|yes no|yesterday|да|...|"),
        ("ru", "Да|ДА!|да)|да, подтверждаю|yes", "да нет|да?|нет|не согласен|да, но позже"),
        ("th", "ใช่|ใช่ครับ|ใช่ ค่ะ|ตกลงค่ะ!|ยืนยันครับ", "ไม่ใช่|ไม่ใช่ครับ|ใช่ไหม|ไม่ได้ค่ะ|ครับ"),
        ("de_AT", "Ja|ja!|yes", "nein|ja aber|oui"),
    ],
)
def test_only_a_whole_yes_is_a_yes(locale, yeses, others):
    assert [text for text in yeses.split("|") if not is_yes(text, locale, "Yes")] == []
    assert [text for text in others.split("|") if is_yes(text, locale, "Yes")] == []
