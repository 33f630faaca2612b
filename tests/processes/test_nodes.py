import asyncio
import json

from tests.support.model_server import Call, echo_result

CLAIM = Call("datastore_claim", {"collection": "used", "key": "K", "value_json": '"agent"'})
CLAIMING = """
    nodes:
      - {id: one, data: {op: claim, collection: used, key: K, value: "{{ run.id }}"}}
      - {id: two, data: {op: claim, collection: used, key: K}}
    output: ["{{ nodes.one }}", "{{ nodes.two }}"]
    """


async def test_the_data_node_has_every_operation(open_shop, on_both):
    process = """
        nodes:
          - for_each: input.orders
            do:
              - data: {op: set, collection: orders, key: "{{ item.n }}", value: "{{ item }}"}
              - {id: sum, data: {op: increment, collection: n, key: k, by: "{{ item.n }}", ttl: 1h}}
          - {id: merged, data: {op: merge, collection: orders, key: 1, value: {paid: null}}}
          - {id: gone, data: {op: delete, collection: orders, key: 2}}
          - {id: got, data: {op: get, collection: orders, key: 2}}
          - {id: listed, data: {op: list, collection: orders}}
          - {id: counted, data: {op: count, collection: orders}}
          - id: found
            data: {op: query, collection: orders, where: [{field: n, op: gt, value: 1}]}
        output:
          - "{{ nodes.sum.value }}"
          - "{{ nodes.merged.value }}"
          - "{{ [nodes.gone.deleted, nodes.got.found, nodes.listed.keys, nodes.counted.count] }}"
          - "{{ nodes.found.records | map(attribute='key') | list }}"
        """
    async with open_shop(all=process) as shop:
        run = await shop.run("all", {"orders": [{"n": 1}, {"n": 2}, {"n": 3}]})
        change = (await shop.records.history("n", "k"))[0]
    assert run.output == [6, {"n": 1, "paid": None}, [True, False, ["1", "3"], 2], ["3"]]
    assert (change.author.run, change.author.node) == (run.id, "sum")


async def test_a_run_owns_its_claim_and_no_other_run_or_agent_does(open_shop):
    async with open_shop(claiming=CLAIMING) as shop:
        first, second = await shop.run("claiming"), await shop.run("claiming")
        by_agent = await shop.call("clerk", CLAIM.name, CLAIM.arguments)
    assert first.output == [{"claimed": True, "created": True}, {"claimed": True, "created": False}]
    assert [claim["claimed"] for claim in (*second.output, by_agent.value)] == [False] * 3


async def test_twenty_claims_from_agents_and_processes_have_one_winner(open_shop, on_both):
    async def by_run():
        run = await shop.run("claiming")
        return run.output[0]["claimed"] and run.id

    async def by_agent(name):
        await asyncio.sleep(0.02)
        arguments = {**CLAIM.arguments, "value_json": json.dumps(name)}
        return (await shop.call("clerk", CLAIM.name, arguments)).value["claimed"] and name

    async with open_shop(claiming=CLAIMING, warm="nodes: [stop: 1]") as shop:
        await shop.run("warm")
        racers = [racer for n in range(10) for racer in (by_run(), by_agent(f"agent {n}"))]
        [winner] = filter(None, await asyncio.gather(*racers))
        assert (await shop.records.get("used", "K")).value == winner


async def test_branches_stop_fail_and_on_error(open_shop):
    process = """
        input: {type: object, required: [n]}
        nodes:
          - id: bad
            data: {op: set, collection: c, key: " ", value: 1}
            on_error: continue
          - if: input.n == 1
            then: [stop: "{{ nodes.bad.error.code }}"]
            else:
              - if: "{{ input.n == 2 }}"
                then: [fail: "No {{ input.n }}."]
          - {id: last, stop: "{{ input.gone }}"}
        """
    async with open_shop(flow=process) as shop:
        stopped, failed, broken = [await shop.run("flow", {"n": n}) for n in (1, 2, 3)]
        nodes = await shop.runs.nodes(stopped.id)
    assert (stopped.status, stopped.output) == ("succeeded", "invalid_key")
    assert (failed.error["code"], failed.error["message"]) == ("process_failed", "No 2.")
    assert failed.error["node"] == "fail at line 11"
    assert (broken.error["code"], broken.error["node"]) == ("template_error", "last")
    assert [node["kind"] for node in nodes] == ["data", "if", "stop"]


async def test_a_subprocess_inherits_the_customer_and_owns_its_own_claims(open_shop):
    outer = """
        nodes:
          - id: each
            for_each: [1, 2]
            do: [process: {name: inner, input: {n: "{{ item }}"}}]
        output: "{{ nodes.each.results }}"
        """
    inner = """
        nodes: [{id: c, data: {op: claim, collection: c, key: k, own_only: true}}]
        output: "{{ [input.n, run.customer, nodes.c.claimed] }}"
        """
    async with open_shop(outer=outer, inner=inner, loop="nodes: [process: {name: loop}]") as shop:
        assert (await shop.run("outer", customer="c1")).output == [
            [1, "c1", True],
            [2, "c1", False],
        ]
        assert (await shop.records.get("c", "k")).customer == "c1"
        assert (await shop.run("outer")).error["code"] == "customer_required"
        assert (await shop.run("loop")).error["code"] == "depth_exceeded"


async def test_the_agent_node_uses_the_agents_own_lists(open_shop, model):
    model.will(Call("datastore_get", {"collection": "secrets", "key": "k"}), echo_result)
    process = """
        nodes: [{id: a, agent: {name: clerk, message: "Read {{ input.what }}"}}]
        output: "{{ nodes.a.text }}"
        """
    async with open_shop(ask=process) as shop:
        run = await shop.run("ask", {"what": "${HOME}"})
    assert json.loads(run.output)["error"]["code"] == "collection_not_allowed"
    assert model.texts("user") == ["Read ${HOME}"]


async def test_a_structured_answer_is_held_to_its_schema(open_shop, model):
    model.will(Call("final_result", {"value": "many"}), Call("final_result", {"value": 3}))
    process = """
        nodes: [{id: a, agent: {name: clerk, message: Count, output_schema: {type: integer}}}]
        output: "{{ nodes.a.value }}"
        """
    async with open_shop(ask=process) as shop:
        assert (await shop.run("ask")).output == 3


async def test_a_retried_agent_node_still_owns_its_claim(open_shop, model):
    model.will(CLAIM, 500, CLAIM, 500, CLAIM, echo_result)
    process = """
        nodes:
          - data: {op: increment, collection: n, key: k}
          - {id: a, agent: {name: clerk, message: Claim}, retry: {attempts: 2, backoff: 0s}}
        output: "{{ nodes.a.text }}"
        """
    async with open_shop(ask=process) as shop:
        failed = await shop.run("ask")
        await shop.runs.retry(failed.id)
        retried = await shop.runs.settle(failed.id)
        assert (await shop.records.get("n", "k")).value == 1
    assert (failed.error["code"], failed.error["node"]) == ("model_unavailable", "a")
    assert (retried.output, retried.error) == ('{"claimed": true}', None)


async def test_the_function_node_gives_what_the_function_returns(open_shop):
    files = {"functions/double.py": "def double(n: int) -> int:\n    return 10 // n * 2"}
    process = """
        nodes: [{id: f, function: {name: double, args: {n: "{{ input.n }}"}}}]
        output: "{{ nodes.f }}"
        """
    async with open_shop(files, calc=process) as shop:
        assert (await shop.run("calc", {"n": 2})).output == 10
        assert (await shop.run("calc", {"n": 0})).error["code"] == "function_failed"


async def test_a_saved_variable_is_in_the_record_and_not_in_the_journal(open_shop):
    process = "nodes: [data: {op: set, collection: c, key: k, value: {token: '${TOKEN}'}}]"
    async with open_shop(env={"TOKEN": "hunter2"}, save=process) as shop:
        [node] = await shop.runs.nodes((await shop.run("save")).id)
        assert (await shop.records.get("c", "k")).value == {"token": "hunter2"}
    assert node["input"]["value"] == node["result"]["value"] == {"token": "${TOKEN}"}
