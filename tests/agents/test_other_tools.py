"""Memory, functions, MCP servers and processes, as a model meets them in a turn."""

import json
import re
from pathlib import Path

import pytest

from deskhand import Project
from tests.support.crm_server import STDIO, TOKEN, over_http
from tests.support.model_server import Call, echo_result
from tests.support.projects import write_project

DATA = {"read": ["orders"], "write": ["leads"]}
DATA_TOOLS = {"datastore_get", "datastore_list_keys", "datastore_set", "datastore_claim"}
REMEMBER = Call("memory_save", {"fact": "Likes oolong"})


@pytest.fixture
def open_shop(tmp_path, model):
    def opened(agent, files=None, *, env=None, name="shop", **settings):
        agent = {"instructions": "You sell tea.", **agent}
        files = {
            "deskhand.yaml": {"name": name, "model": model.setting, **settings},
            "agents/support.yaml": agent,
            "agents/sales.yaml": agent,
            **(files or {}),
        }
        return Project.open(write_project(tmp_path / name, files), env=env)

    return opened


def results(reply):
    assert not reply.failed, reply.error
    return [call.result for call in reply.tool_calls]


async def test_a_turn_outlives_every_bad_function(open_shop, model, tmp_path):
    database = tmp_path / "shop/.deskhand/deskhand.db"
    bodies = {
        "loops": ("while True: pass", "timeout"),
        "eats": ("return 'a' * 10**9", "function_failed"),
        "reads_file": ("return open('deskhand.yaml').read()", "function_failed"),
        "reads_store": (f"return open({str(database)!r}, 'rb').read()", "function_failed"),
        "queries": ("import sqlite3", "function_failed"),
        "dials": ("import socket", "function_failed"),
    }
    files = {f"functions/{n}.py": f"def {n}():\n    {body}" for n, (body, _) in bodies.items()}
    files["functions/works.py"] = "def works(n: int):\n    return n + 1"
    model.will([Call(name, {}) for name in bodies], Call("works", {"n": "1"}), echo_result)
    async with open_shop({"functions": [*bodies, "works"]}, files) as shop:
        reply = await shop.chat("support", "Try them all.")
    codes = [json.loads(result)["error"]["code"] for result in results(reply)[:-1]]
    assert codes == [code for _, code in bodies.values()]
    assert reply.text == "2"


async def test_the_manuals_function(open_shop, model):
    manual = (Path(__file__).parents[2] / "docs/tools.md").read_text(encoding="utf-8")
    files = {"functions/delivery_price.py": re.search(r"```python\n(.*?)```", manual, re.S)[1]}
    model.will(Call("delivery_price", {"grams": 900, "speed": "express"}), echo_result)
    async with open_shop({"functions": ["delivery_price"]}, files) as shop:
        assert json.loads((await shop.chat("support", "How much?")).text) == {"euros": 10}


@pytest.mark.parametrize(
    ("listed", "files"),
    [
        (
            {"functions": ["datastore_get"]},
            {"functions/datastore_get.py": "def datastore_get(key): return f'crm has {key}'"},
        ),
        (
            {"processes": ["datastore_get"]},
            {
                "processes/datastore_get.yaml": {
                    "input": {"type": "object", "properties": {"key": {"type": "string"}}},
                    "nodes": [{"stop": "crm has {{ input.key }}"}],
                }
            },
        ),
        ({"mcp": ["crm"]}, {}),
    ],
    ids=["function", "process", "mcp"],
)
async def test_a_tool_displaces_only_the_built_in_of_its_name(open_shop, model, listed, files):
    model.will(
        Call("datastore_get", {"key": "7"}), Call("datastore_list_keys", {"collection": "orders"})
    )
    async with open_shop({"data": DATA, **listed}, files, mcp_servers={"crm": STDIO}) as shop:
        own, built_in = results(await shop.chat("support", "Look up 7."))
    assert "crm has 7" in own
    assert json.loads(built_in)["keys"] == []
    assert sorted(name for name in model.tool_names() if name in DATA_TOOLS) == sorted(DATA_TOOLS)
    assert "datastore_get" not in "\n".join(model.texts("system"))


@pytest.mark.slow
async def test_names_in_any_script_and_one_name_on_two_servers(open_shop, model):
    files = {
        "processes/Статус.yaml": {"nodes": [{"stop": {"status": "shipped"}}]},
        "processes/Возврат.yaml": {"nodes": [{"stop": {"refunded": True}}]},
    }
    ann = {"name": "Ann"}
    model.will(
        [Call("Status", {}), Call("Vozvrat", {}), Call("crm_find", ann), Call("stock_find", ann)]
    )
    agent = {"processes": ["Статус", "Возврат"], "mcp": ["crm", "stock"]}
    with over_http(LABEL="stock") as port:
        stock = {"url": f"http://127.0.0.1:{port}/mcp", "headers": {"Authorization": "Bearer ${T}"}}
        servers = {"crm": STDIO, "stock": stock}
        async with open_shop(agent, files, env={"T": TOKEN}, mcp_servers=servers) as shop:
            status, refund, *found = results(await shop.chat("support", "Всё сразу."))
    assert (json.loads(status), json.loads(refund)) == ({"status": "shipped"}, {"refunded": True})
    assert found == ["crm knows Ann", "stock knows Ann"]
    names = model.tool_names()
    assert len(set(names)) == len(names)
    assert all(re.fullmatch(r"[a-zA-Z_][a-zA-Z0-9_-]{0,63}", name) for name in names)


async def test_a_server_that_is_down_costs_its_tools_and_not_the_turn(open_shop, model):
    servers = {"crm": {"command": "no-such-program"}}
    async with open_shop({"data": DATA, "mcp": ["crm"]}, mcp_servers=servers) as shop:
        assert (await shop.chat("support", "Hello")).text == "OK."
    assert set(model.tool_names()) == DATA_TOOLS


async def remembers(shop, model, agent="support", customer="ann"):
    assert not (await shop.chat(agent, "What do I like?", customer=customer)).failed
    return "Likes oolong" in json.dumps(model.as_sent[-1]["messages"])


async def test_memory_is_for_one_project_agent_and_customer(open_shop, model, database_url):
    env = {"DESKHAND_DATABASE_URL": database_url}
    model.will(REMEMBER)
    async with open_shop({"memory": True}, env=env) as shop:
        await shop.chat("support", "Remember my tea.", customer="ann")
    async with open_shop({"memory": True}, env=env, name="cafe") as cafe:
        assert not await remembers(cafe, model)
    async with open_shop({"memory": True}, env=env) as shop:
        assert await remembers(shop, model)
        assert not await remembers(shop, model, agent="sales")
        assert not await remembers(shop, model, customer="bob")
        assert not await remembers(shop, model, customer=None)
        await shop.erase_customer("ann")
        assert not await remembers(shop, model)


@pytest.mark.parametrize(
    "switch", [{"env": {"DESKHAND_DATASTORE": "off"}}, {"data": {"saving": False}}]
)
async def test_memory_stands_apart_from_the_switches_of_records(open_shop, model, switch):
    async with open_shop({"memory": True, "data": DATA}, **switch) as shop:
        model.will(REMEMBER)
        [saved] = results(await shop.chat("support", "Remember my tea.", customer="ann"))
        assert await remembers(shop, model)
        model.will(Call("memory_forget", {"id": json.loads(saved)["id"]}))
        await shop.chat("support", "Forget it.", customer="ann")
        assert not await remembers(shop, model)
