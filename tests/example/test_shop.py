"""The example's guarantees hold whatever a model does, so a script plays the model."""

import asyncio
import json

import pytest

from deskhand import Project
from deskhand.example import lay_out, serve_site, shop_variables, stock
from tests.support.model_server import Call
from tests.support.projects import deskhand, refused
from tests.support.waiting import eventually


@pytest.fixture
async def shop(migrated_folder, model):
    lay_out(migrated_folder)
    settings = migrated_folder / "deskhand.yaml"
    scripted = f"model: {json.dumps(model.setting)}"
    settings.write_text(settings.read_text().replace("model: auto", scripted))
    with serve_site(migrated_folder) as site:
        async with Project.open(migrated_folder, env=shop_variables(site)) as shop:
            await stock(shop.records)
            yield shop


async def call(shop, customer, tool, collection, key=None, value=None):
    """The result of a data tool, or the code of its error."""
    arguments = {"collection": collection, "key": key, "value_json": value}
    arguments = {name: given for name, given in arguments.items() if given is not None}
    result = await shop.call("support", f"datastore_{tool}", arguments, customer=customer)
    found = json.loads(result.text)
    return found["error"]["code"] if "error" in found else found


async def test_a_code_works_once_whatever_the_model_tries(shop):
    assert await call(shop, "anna", "claim", "promo_used", "TEA10", "{}") == {"claimed": True}
    for code in ("TEA10", "tea10"):
        assert await call(shop, "anna", "set", "promo_used", code, "{}") == "write_once"
        assert not (await call(shop, "boris", "claim", "promo_used", code, "{}"))["claimed"]
    for tool in ("set", "claim"):
        assert await call(shop, "anna", tool, "promo_used", "INVENTED", "{}") == "unknown_key"


async def test_codes_cannot_be_listed_read_or_issued(shop):
    for attempt in (("list_keys",), ("get", "TEA10"), ("set", "MINE", "{}")):
        refusal = await call(shop, "anna", attempt[0], "promo_codes", *attempt[1:])
        assert refusal == "collection_not_allowed"


async def test_a_customer_sees_only_their_own(shop):
    await call(shop, "anna", "claim", "promo_used", "TEA10", "{}")
    await call(shop, "anna", "set", "leads", "5550100", '{"phone": "5550100"}')
    for collection, key in (("orders", "1001"), ("leads", "5550100"), ("promo_used", "TEA10")):
        assert (await call(shop, "anna", "get", collection, key))["found"]
        for other in ("boris", None):
            assert not (await call(shop, other, "get", collection, key))["found"]
            assert key not in (await call(shop, other, "list_keys", collection))["keys"]


async def test_orders_are_read_only_and_a_lead_needs_a_phone(shop):
    assert await call(shop, "anna", "set", "orders", "1001", "{}") == "collection_read_only"
    assert await call(shop, "anna", "set", "leads", "anna", "{}") == "schema_violation"


async def use(shop, customer, tool, **arguments):
    return json.loads((await shop.call("support", tool, arguments, customer=customer)).text)


def test_each_copy_has_its_own_secret_and_passes_check_in_silence(tmp_path):
    for name in "ab":
        lay_out(tmp_path / name)
    assert (tmp_path / "a/.env").read_text() != (tmp_path / "b/.env").read_text()
    check = deskhand(tmp_path / "a", "check")
    assert (check.returncode, check.stderr) == (0, "")


async def test_an_order_event_counts_once(shop):
    def event(id, status):
        return {"event_id": id, "order": {"number": 2001, "customer": "mali", "status": status}}

    assert (await shop.run("order-event", event("e1", "paid"))).output == {"saved": 2001}
    await shop.run("order-event", event("e2", "shipped"))
    assert (await shop.run("order-event", event("e1", "paid"))).output == {"duplicate": True}
    assert (await call(shop, "mali", "get", "orders", "2001"))["value"]["status"] == "shipped"
    with refused("invalid_arguments", "customer"):
        await shop.run("order-event", {"event_id": "e3", "order": {"number": 2002}})


async def test_a_new_lead_is_put_on_the_list_of_calls(shop):
    await shop.publish()
    worker = asyncio.create_task(shop.work())
    try:
        await call(shop, "anna", "set", "leads", "5550100", '{"phone": "5550100"}')
        await shop.records.set("leads", "5550101", {"name": "Lee", "phone": "5550101"})
        hers = await eventually(lambda: shop.records.get("callbacks", "5550100"), 20)
        nobodys = await eventually(lambda: shop.records.get("callbacks", "5550101"), 20)
    finally:
        worker.cancel()
        await asyncio.wait([worker])
    assert (hers.customer, hers.value["phone"]) == ("anna", "5550100")
    assert (nobodys.customer, nobodys.value["name"]) == (None, "Lee")


async def test_only_an_own_unrefunded_order_reaches_the_manager(shop):
    for customer, order in (("anna", 1003), ("anna", 7788), (None, 1003), ("mali", 1004)):
        assert (await use(shop, customer, "refund", order=order))["refunded"] is False
    assert await shop.records.count("refunds") == 0


async def ask_for_refund(shop, model, answer="yes"):
    """Return the run, after the customer has answered its question."""
    model.will(Call("refund", {"order": 1003}))
    reply = await shop.chat("support", "Refund 1003", customer="boris")
    assert reply.text.endswith("Shall we refund $21 for order 1003?")
    await shop.chat("support", answer, conversation=reply.conversation, customer="boris")
    return await shop.runs.get(json.loads(reply.tool_calls[0].result)["run"])


async def decided(shop, run, approved):
    await shop.runs.answer(run.id, approved)
    return (await shop.runs.settle(run.id)).output["refunded"]


async def test_a_refund_needs_two_yeses_and_is_paid_once(shop, model):
    order = (await shop.records.get("orders", "1003")).value
    assert (await ask_for_refund(shop, model, "no")).output["refunded"] is False
    assert not await decided(shop, await ask_for_refund(shop, model), False)
    await shop.runs.cancel((await ask_for_refund(shop, model)).id)

    both = [await ask_for_refund(shop, model) for _ in range(2)]
    assert (await shop.records.get("orders", "1003")).value == order
    paid = await asyncio.gather(*(decided(shop, run, True) for run in both))
    assert sorted(paid) == [False, True]
    assert (await shop.records.get("orders", "1003")).value["refund"] == "$21"

    await shop.records.set("orders", "1003", order, customer="boris")
    assert (await use(shop, "boris", "refund", order=1003))["refunded"] is False


async def test_a_refund_is_only_of_the_sum_that_was_agreed(shop, model):
    run = await ask_for_refund(shop, model)
    await shop.records.merge("orders", "1003", {"total": "$99"})
    assert not await decided(shop, run, True)
    assert await shop.records.count("refunds") == 0


async def test_an_order_event_that_could_not_be_saved_can_be_sent_again(shop):
    event = {"event_id": "e1", "order": {"number": "2" * 999, "customer": "mali"}}
    assert (await shop.run("order-event", event)).status == "failed"
    event["order"]["number"] = 2001
    assert (await shop.run("order-event", event)).output == {"saved": 2001}


async def test_a_visitor_proves_an_order_by_its_phone(shop, model):
    async def prove(order, phone):
        look = Call("datastore_get", {"collection": "orders", "key": "1002"})
        model.will(Call("prove-order", {"order": order, "phone": phone}), look)
        proof, found = (await shop.chat("support", "It is mine.")).tool_calls
        assert json.loads(proof.result)["proved"] == json.loads(found.result)["found"]
        return json.loads(proof.result)["proved"]

    assert await prove(1001, "(202) 555-0111")
    await shop.records.set("orders", "1005", {}, customer="anna")
    for order, phone in ((1001, "202 555 0122"), (7788, "202 555 0111"), (1005, "")):
        assert not await prove(order, phone)
    for guess in range(5):
        assert not await prove(" " * guess + "1002", guess)
    assert not await prove(1002, "+1 202 555 0111")


async def test_each_customer_gets_one_welcome_code_while_they_last(shop):
    given = [await use(shop, name, "welcome-code") for name in ("a", "a", "b", "c", "d", None)]
    codes = [each.get("code") for each in given]
    assert codes == ["WELCOME-3HXK", "WELCOME-3HXK", "WELCOME-7QRD", "WELCOME-9MWB", None, None]
    assert await call(shop, "a", "claim", "promo_used", codes[0], "{}") == {"claimed": True}


async def test_delivery_prices_agree_with_the_site(shop):
    for arguments, price in [
        ({"kilos": 0.2}, "$4"),
        ({"kilos": 1, "order_total": 41}, "$0"),
        ({"kilos": 2.5, "speed": "express", "order_total": 41}, "$13"),
    ]:
        assert await use(shop, None, "delivery_price", **arguments) == {"price": price}
    assert (await use(shop, None, "delivery_price", kilos=0))["error"]["code"] == "function_failed"


async def test_memory_is_each_customers_own(shop):
    await use(shop, "anna", "memory_save", fact="Likes green tea")
    assert [fact.text for fact in await shop.memory.facts("support", "anna")] == ["Likes green tea"]
    assert await shop.memory.facts("support", "boris") == []


async def test_the_agent_finds_answers_in_its_files_and_its_site(shop):
    for query, fact in [("wholesale discount", "15%"), ("When are you open on Saturday?", "4 pm")]:
        found = await shop.call("support", "search_knowledge", {"query": query})
        assert fact in found.value["results"][0]["text"]
