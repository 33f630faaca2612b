import asyncio

import pytest

from deskhand.errors import InvalidProject

CANCEL = """
    nodes:
      - id: whole
        transaction:
          - id: order
            data: {op: get, collection: orders, key: "{{ input.order }}", own_only: true}
          - if: not nodes.order.found or nodes.order.value.status != "pending"
            then: [{fail: That order cannot be cancelled.}]
          - data:
              {op: merge, collection: orders, key: "{{ input.order }}", value: {status: cancelled}}
          - id: card
            data: {op: get, collection: cards, key: "{{ run.customer }}"}
          - id: sum
            function:
              name: add
              args: {a: "{{ nodes.card.value }}", b: "{{ nodes.order.value.total }}"}
          - id: refund
            data: {op: set, collection: cards, key: "{{ run.customer }}", value: "{{ nodes.sum }}"}
    output: ["{{ nodes.whole.committed }}", "{{ nodes.refund.value }}"]
"""
ADD = {"functions/add.py": "def add(a: int, b: int) -> int:\n    return a + b\n"}
SAVE = {"data": {"op": "set", "collection": "notes", "key": "a", "value": 1}}


async def stock(shop, *totals):
    await shop.records.set("cards", "anna", 0)
    for total in totals:
        order = {"status": "pending", "total": total}
        await shop.records.set("orders", str(total), order, customer="anna")


async def test_orders_cancelled_at_once_are_each_refunded_once(open_shop, on_both):
    async with open_shop(ADD, cancel=CANCEL) as shop:
        await stock(shop, 1, 10, 100)
        asked = [shop.run("cancel", {"order": n}, customer="anna") for n in (1, 10, 100) * 2]
        runs = await asyncio.gather(*asked)
        assert (await shop.records.get("cards", "anna")).value == 111
        assert sorted(run.status for run in runs) == ["failed"] * 3 + ["succeeded"] * 3
        assert [True, 111] in [run.output for run in runs]
        assert (await shop.run("cancel", {"order": 1}, customer="boris")).status == "failed"


async def test_an_error_undoes_all_and_a_retry_sees_the_mended_record(open_shop):
    async with open_shop(ADD, cancel=CANCEL) as shop:
        await stock(shop, 5)
        await shop.records.set("cards", "anna", "five")
        run = await shop.run("cancel", {"order": 5}, customer="anna")
        assert (run.error["code"], run.error["node"]) == ("invalid_arguments", "sum")
        assert (await shop.records.get("orders", "5")).value["status"] == "pending"

        await shop.records.set("cards", "anna", 1)
        await shop.runs.retry(run.id)
        assert (await shop.runs.settle(run.id)).output == [True, 6]
        shown = {node["id"]: node for node in await shop.runs.nodes(run.id)}
        assert (shown["sum"]["path"], shown["sum"]["result"]) == ("0.transaction.4", 6)
        [change, *_] = await shop.records.history("cards", "anna")
        assert (change.author.run, change.author.node) == (run.id, "refund")


async def test_stop_commits_and_ends_the_process_and_fail_does_not_commit(open_shop):
    failing = {"id": "all", "transaction": [SAVE, {"fail": "No."}], "on_error": "continue"}
    processes = {
        "failing": {"nodes": [failing], "output": "{{ nodes.all.error }}"},
        "stopping": {"nodes": [{"transaction": [SAVE, {"stop": None}]}, {"fail": "Too far."}]},
    }
    async with open_shop(**processes) as shop:
        assert (await shop.run("failing")).output == {"code": "process_failed", "message": "No."}
        assert await shop.records.get("notes", "a") is None
        assert (await shop.run("stopping")).status == "succeeded"
        assert await shop.records.get("notes", "a")


async def test_it_takes_a_thousand_large_writes_and_no_more(open_shop):
    many = """
        nodes:
          - transaction:
              - for_each: range(input.count) | list
                do:
                  - data: {op: set, collection: a, key: "{{ item }}", value: "{{ input.text }}"}
              - id: all
                data: {op: count, collection: a}
        output: "{{ nodes.all.count }}"
    """
    async with open_shop(many=many) as shop:
        assert "1,000" in (await shop.run("many", {"count": 1001, "text": ""})).error["message"]
        assert await shop.records.count("a") == 0
        assert (await shop.run("many", {"count": 1000, "text": "я" * 2500})).output == 1000


async def test_take_gives_each_code_once_alone_and_in_a_transaction(open_shop, on_both):
    take = {"id": "code", "data": {"op": "take", "collection": "codes", "into": "given"}}
    output = {"output": "{{ nodes.code }}"}
    inside = {"nodes": [{"transaction": [take]}], **output}
    async with open_shop(alone={"nodes": [take], **output}, inside=inside) as shop:
        for code in "ABC":
            await shop.records.set("codes", code, code.lower())
        runs = await asyncio.gather(*(shop.run(name) for name in ("alone", "inside") * 2))
        taken = [(run.output["key"], run.output["value"]) for run in runs if run.output["taken"]]
        assert sorted(taken) == [("A", "a"), ("B", "b"), ("C", "c")]
        assert [run.status for run in runs] == ["succeeded"] * 4


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        ({"http": {"url": "https://shop.example"}}, "'http' cannot be in a transaction"),
        ({"if": "true", "then": [{"wait": "1s"}]}, "'wait' cannot be in a transaction"),
        ({"confirm": {"question": "Sure?"}}, "'confirm' cannot be in a transaction"),
        ({"transaction": [SAVE]}, "'transaction' cannot be in a transaction"),
        ({**SAVE, "retry": {}}, "Put 'retry' on the transaction"),
        ({"function": {"name": "nope"}}, "There is no function 'nope'"),
        ({"if": "nodes.later.found", "then": [SAVE]}, "There is no node 'later'"),
    ],
)
async def test_check_refuses_what_cannot_be_undone(open_shop, node, cause):
    with pytest.raises(InvalidProject, match=cause):
        async with open_shop(wrong={"nodes": [{"transaction": [node]}]}) as shop:
            await shop.definition()


async def test_a_transaction_writes_nothing_for_a_customer_who_is_not_the_runs(open_shop):
    theirs = {"data": {**SAVE["data"], "key": "b", "own_only": True, "customer": "boris"}}
    async with open_shop(mixed={"nodes": [{"transaction": [SAVE, theirs]}]}) as shop:
        assert (await shop.run("mixed", customer="anna")).error["code"] == "not_your_record"
        assert await shop.records.count("notes") == 0


async def test_take_shows_no_customer_and_is_erased_with_the_pools_record(open_shop):
    take = {"id": "code", "data": {"op": "take", "collection": "codes", "into": "given"}}
    async with open_shop(give={"nodes": [take], "output": "{{ nodes.code }}"}) as shop:
        await shop.records.set("codes", "A", "her gift", customer="mali")
        run = await shop.runs.settle((await shop.runs.start("give")).id)
        assert run.output == {"taken": True, "key": "A", "value": "her gift"}
        await shop.erase_customer("mali")
        assert (await shop.runs.get(run.id)).output is None


async def test_a_run_that_failed_after_a_large_transaction_is_described(open_shop):
    get = {"data": {"op": "get", "collection": "notes", "key": "long"}}
    nodes = [{"transaction": [{"for_each": "range(20) | list", "do": [get]}]}, {"fail": "No."}]
    async with open_shop(large={"nodes": nodes}) as shop:
        await shop.records.set("notes", "long", "x" * 30_000)
        run = await shop.runs.settle((await shop.runs.start("large")).id)
        described = await shop.runs.describe(run.id)
        assert described["error"]["message"] == "No."
        assert "left out" in described["nodes"][-2]["input"]
