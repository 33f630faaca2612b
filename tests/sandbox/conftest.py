import pytest

from deskhand import Project
from tests.support.projects import write_project
from tests.support.telegram import BotApi


def data(op, collection, key, **more):
    return {"data": {"op": op, "collection": collection, "key": key, **more}}


def send(text):
    return {"send": {"channel": "telegram", "to": "5", "text": text}}


PROCESSES = {
    "refund": [
        {"approval": {"question": "Refund {{ input.order }}?"}},
        data("merge", "orders", "{{ input.order }}", value={"status": "refunded"}),
        {"id": "paid", "http": {"url": "${SITE}/pay", "json": {"key": "${PAY_KEY}"}}},
        {"stop": "{{ nodes.paid.body }}"},
    ],
    "cancel": [
        {"confirm": {"question": "Cancel it?"}},
        data("delete", "orders", "{{ input.order }}"),
    ],
    "later": [{"wait": "3d"}, send("It is {{ now }}")],
    "count": [
        {"transaction": [data("increment", "counts", "a"), data("increment", "counts", "b")]}
    ],
    "ask": [{"agent": {"name": "support", "message": "Hello"}}],
}


@pytest.fixture
def bot():
    with BotApi() as bot:
        yield bot


@pytest.fixture
def folder(tmp_path, model, bot):
    settings = {
        "name": "shop",
        "model": model.setting,
        "channels": {"telegram": {"agent": "support", "token": "1:abc", "api_url": bot.url}},
        "knowledge": {"help": {"files": ["help.md"]}},
        "data": {"collections": {"orders": {"fields": {"total": "number"}}}},
    }
    agent = {
        "instructions": "Help.",
        "data": {"read": ["codes"], "write": ["orders", "used"]},
        "memory": True,
        "handoff": True,
        "tools": ["browse_url"],
        "knowledge": ["help"],
        "processes": ["refund", "cancel"],
    }
    triggered = {
        "changed": {
            "trigger": {"record": {"collection": "orders", "on": ["updated"]}},
            "nodes": [send("{{ input.key }} changed")],
        },
        "waits": {
            "trigger": {"conversation": {"on": ["waiting"]}},
            "nodes": [send("Someone waits")],
        },
    }
    processes = {name: {"description": name, "nodes": nodes} for name, nodes in PROCESSES.items()}
    files = {f"processes/{name}.yaml": each for name, each in (processes | triggered).items()}
    files |= {"files/help.md": "# Delivery\n\nWe deliver on Mondays."}
    return write_project(
        tmp_path / "shop", {"deskhand.yaml": settings, "agents/support.yaml": agent, **files}
    )


@pytest.fixture
def env(database_url, site):
    return {
        "DESKHAND_DATABASE_URL": database_url,
        "DESKHAND_ALLOW_HOSTS": site.url("").removeprefix("http://"),
        "SITE": site.url(""),
        "PAY_KEY": "secret-pay-key",
    }


@pytest.fixture
async def shop(folder, env, clock):
    async with Project.open(folder, env=env, clock=clock) as shop:
        await shop.records.set("orders", "1", {"status": "paid", "total": 10}, customer="anna")
        await shop.publish()
        yield shop
