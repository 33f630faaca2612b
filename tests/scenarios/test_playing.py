import json
import random
from xml.etree import ElementTree

import pytest

from deskhand import Project
from deskhand.scenarios.matching import fits
from tests.support.crm_server import STDIO
from tests.support.model_server import Call
from tests.support.projects import deskhand, write_file

ORDERS = {"orders": {"1001": {"value": {"status": "pending"}, "customer": "anna"}}}
ANNA = {"agent": "support", "customer": "anna", "records": ORDERS}
CANCEL = """\
agent: support
customer: anna
now: 2027-03-01T10:00:00+03:00
records:
  orders: {1001: {value: {status: pending}, customer: anna}}
http: [{url: "http://127.0.0.1:9/refunds", body: {id: r7}}]
steps:
  - say: Cancel 1001
    calls: [{tool: cancel, args: {order: 1001}}]
    reply: {has: ["CANCEL 1001?"], lacks: [sorry]}
  - say: yes
  - approve: true
    output: {cancelled: true}
then:
  records: {orders: {1001: {status: cancelled, refund: r7}, 1002: null}}
  only: true
  sent: [{has: [refunds, 1001]}]
"""


async def test_a_scenario_sees_its_own_records_and_leaves_the_live_ones(shop, folder):
    await shop.records.set("orders", "1002", {"status": "live"})
    write_file(folder / "scenarios/cancel.yaml", CANCEL)
    [result] = (await shop.scenarios.test(repeat=2)).results
    assert (result.shown.failures, result.passes) == ([], 2)
    assert (await shop.records.list_keys("orders")).keys == ["1002"]
    assert await shop.transcripts.latest() == []


async def test_each_kind_of_expectation_can_fail(shop, folder):
    where, stamp = {"say": "Where 1001"}, {"run": {"process": "stamp", "input": {"key": "a"}}}
    get = {"tool": "datastore_get"}
    cases = [
        (where | {"calls": [get | {"args": {"key": "1002"}}]}, {}, "a call of datastore_get with"),
        (where | {"calls": [get, get]}, {}, "after call 1"),
        (where | {"calls": [get | {"result": {"found": False}}]}, {}, "that gives"),
        (where | {"never_calls": "datastore_get"}, {}, "no call of"),
        (where | {"reply": {"has": "shipped"}}, {}, "has"),
        (where | {"reply": {"lacks": "PENDING"}}, {}, "lacks"),
        (where | {"reply": {"matches": "^pending"}}, {}, "matches"),
        (where | {"reply": {"never_matches": "pend"}}, {}, "does not match"),
        ({"approve": True}, {"only": True}, "an approval"),
        (stamp | {"output": "b"}, {}, "the output"),
        (stamp | {"error": "timeout"}, {}, "the error"),
        ({"run": {"process": "stamp"}}, {"only": True}, "no error"),
        (stamp, {"only": True}, "nothing else"),
        (stamp, {"records": {"stamps": {"a": None}}}, "not to exist"),
        (stamp, {"records": {"stamps": {"a": {"done": 1}}}}, "to be like"),
        (stamp, {"records": {"leads": {"$any": {}}}}, "a write to leads"),
        (stamp, {"sent": [{}]}, "something sent"),
    ]
    for number, (step, then, _) in enumerate(cases):
        write_file(folder / f"scenarios/{number:02}.yaml", ANNA | {"steps": [step], "then": then})
    for result, (*_, words) in zip((await shop.scenarios.test()).results, cases, strict=True):
        [failure] = result.shown.failures
        assert words in failure.expected, result


async def test_the_fallback_reply_of_a_failed_turn_passes_nothing(shop, folder, model):
    model.otherwise = 400
    steps = [{"say": "Hi", "reply": {"lacks": "secret"}}]
    write_file(folder / "scenarios/hi.yaml", ANNA | {"steps": steps})
    [result] = (await shop.scenarios.test()).failed
    assert "model_unavailable" in result.shown.failures[0].got


async def test_only_a_judges_yes_is_a_pass(shop, folder, model):
    steps = [{"say": "Hi", "reply": {"judge": "It greets."}}]
    write_file(folder / "scenarios/hi.yaml", ANNA | {"steps": steps})
    got = []
    for verdict in (True, False, None):
        graded = Call("final_result", {"reason": "Because.", "pass": verdict, "score": 1})
        model.will("Hello.", 400 if verdict is None else graded)
        [result] = (await shop.scenarios.test()).results
        got += [[failure.got.partition(":")[0] for failure in result.shown.failures]]
    assert got == [[], ["The judge said no"], ["The judge gave no verdict"]]
    assert "It greets." in json.dumps(model.requests[1])


def test_the_command_reports_to_people_and_to_programs(folder):
    write_file(
        folder / "scenarios/good.yaml", ANNA | {"steps": [{"say": "Hi"}], "then": {"sent": []}}
    )
    bad = 'agent: support\nsteps:\n  - say: "Hi \\e <b>"\n    reply: {has: [bye]}\n'
    write_file(folder / "scenarios/bad.yaml", bad)
    shown = deskhand(folder, "test", "--repeat", "2", "--junit", folder / "out/report.xml")
    assert shown.returncode == 1, shown
    assert 'scenarios/bad.yaml:4: step 1: expected a reply that has "bye"' in shown.stdout
    assert "agent:    Hello." in shown.stdout
    assert "1 of 2 passed every time in 2." in shown.stdout
    cases = ElementTree.parse(folder / "out/report.xml").iter("testcase")
    assert {case.get("name"): len(case) for case in cases} == {"bad": 1, "good": 0}
    one = deskhand(folder, "test", "goo", "--json")
    assert (one.returncode, json.loads(one.stdout)["passed"]) == (0, 1)
    assert deskhand(folder, "test", "nothing").returncode == 2


@pytest.mark.parametrize("seed", range(3))
def test_a_value_fits_any_part_of_itself_and_nothing_with_a_leaf_changed(seed):
    pick = random.Random(seed)

    def made(depth):
        """Return a value, a part of it, and that part with one leaf changed."""
        if not depth:
            leaf, other = pick.sample([1, True, "1", 0, False, "", 2.5, []], 2)
            return leaf, leaf, other
        whole, part, wrong = made(depth - 1)
        if pick.random() < 0.5:
            return [whole, 0], [part, 0], [wrong, 0]
        return {"a": whole, "b": 1}, {"a": part}, {"a": wrong}

    for _ in range(100):
        whole, part, wrong = made(pick.randrange(4))
        assert fits(part, whole)
        assert not fits(wrong, whole)


@pytest.mark.slow
async def test_an_mcp_tool_gives_the_scenarios_answer_and_an_unknown_one_fails(folder, model):
    settings = {"name": "shop", "model": model.setting, "mcp_servers": {"crm": STDIO}}
    write_file(folder / "deskhand.yaml", settings)
    write_file(folder / "agents/support.yaml", {"instructions": "Help.", "mcp": ["crm"]})
    async with Project.open(folder) as shop:
        tool = next(iter((await shop.toolbox("support")).tools))
        model.will(Call(tool, {}))
        step = {"say": "Hi", "reply": {"has": "platinum"}}
        given = {"agent": "support", "mcp": {tool: {"level": "platinum"}}}
        write_file(folder / "scenarios/a.yaml", given | {"steps": [step]})
        write_file(folder / "scenarios/b.yaml", given | {"steps": [step | {"never_calls": "nil"}]})
        [failed] = (await shop.scenarios.test()).failed
    assert failed.shown.failures[0].expected == "the agent to have 'nil'"
