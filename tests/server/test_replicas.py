"""Two real servers with no folder, on one PostgreSQL."""

import asyncio
import contextlib
import hmac
import json
from functools import partial

import httpx2
import pytest

from deskhand import Project
from tests.support.model_server import Call, ModelServer, Slow, echo_result
from tests.support.postgres import Cluster
from tests.support.projects import deskhand, write_project
from tests.support.server import Server
from tests.support.telegram import TOKEN, BotApi, update
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

EVENT = """
    trigger: {webhook: {secret: "${HOOK}", dedupe: "{{ input.id }}"}}
    nodes:
      - data: {op: increment, collection: begun, key: "{{ input.id }}"}
      - agent: {name: writer, message: Write}
      - data: {op: increment, collection: ended, key: "{{ input.id }}"}
    """


def slowly_claim_the_message(request):
    last = request["messages"][-1]
    if last["role"] == "tool":
        return Slow(1, echo_result)
    claim = Call("datastore_claim", {"collection": "used", "key": last["content"], "value_json": 1})
    return claim if request.get("tools") else Slow(1, "Written.")


class Installation:
    def __init__(self, cluster, replicas, bot, url):
        self.cluster, self.replicas, self.bot = cluster, replicas, bot
        self.env = {"DESKHAND_DATABASE_URL": url}


@pytest.fixture
def installation(tmp_path, postgres):
    with contextlib.ExitStack() as stack:
        cluster = stack.enter_context(Cluster(postgres.binaries, synced=False))
        model = stack.enter_context(ModelServer(otherwise=slowly_claim_the_message))
        bot, url = stack.enter_context(BotApi()), cluster.new_database()
        webhook = {"url": "https://shop.example/telegram", "secret": "${HOOK}"}
        telegram = {"agent": "support", "token": "${BOT}", "api_url": bot.url, "webhook": webhook}
        settings = {"name": "shop", "model": model.setting, "channels": {"telegram": telegram}}
        files = {
            "deskhand.yaml": settings,
            "agents/support.yaml": {"instructions": "Help.", "data": {"write": ["used"]}},
            "agents/writer.yaml": {"instructions": "Write."},
            "processes/event.yaml": EVENT,
        }
        env = {"DESKHAND_DATABASE_URL": url, "HOOK": "hook-secret", "BOT": TOKEN}
        assert deskhand(write_project(tmp_path / "shop", files), "publish", **env).returncode == 0
        replicas = [stack.enter_context(Server(tmp_path, "--project", "shop", **env)) for _ in "ab"]
        yield Installation(cluster, replicas, bot, url)


async def deliver(http, replica, id):
    body = json.dumps({"id": id}).encode()
    headers = {"X-Signature": hmac.digest(b"hook-secret", body, "sha256").hex()}
    return await http.post(f"{replica.url}/hooks/shop/event", content=body, headers=headers)


async def write_to_bot(http, replica, number):
    headers = {"X-Telegram-Bot-Api-Secret-Token": "hook-secret"}
    message = update(number, f"code {number}", user=100 + number % 10)
    return await http.post(f"{replica.url}/channels/shop/telegram", json=message, headers=headers)


async def effects(shop, count):
    """Once that many runs have succeeded: how often each counter was stepped."""

    async def all_succeeded():
        runs = await shop.runs.latest(limit=1000)
        return len(runs) >= count and all(run.status == "succeeded" for run in runs)

    await eventually(all_succeeded)
    pages = [await shop.records.query(name, limit=1000) for name in ("begun", "ended")]
    return [{record.key: record.value for record in page.records} for page in pages]


async def test_a_repeated_webhook_and_a_killed_replica_leave_each_effect_once(installation):
    one, two = installation.replicas
    async with (
        httpx2.AsyncClient(timeout=60) as http,
        Project.connect("shop", env=installation.env) as shop,
    ):
        answers = await asyncio.gather(*(deliver(http, r, "same") for r in [one, two] * 25))
        assert len({(answer.status_code, answer.json()["id"]) for answer in answers}) == 1
        assert await effects(shop, 1) == [{"same": 1}] * 2

        for number in range(30):
            replica = installation.replicas[number // 10 % 2]
            assert (await deliver(http, replica, number)).status_code == 202
            # Two messages that wait together would share a turn.
            if number >= 10:
                await eventually(partial(shop.records.get, "used", f"code {number - 10}"))
            assert (await write_to_bot(http, replica, number)).status_code == 200
        await eventually(lambda: shop.records.get("used", "code 25"))
        one.kill()

        assert await effects(shop, 31) == [dict.fromkeys(["same", *map(str, range(30))], 1)] * 2

        async def all_turns():
            conversations = await shop.transcripts.latest()
            turns = [(await shop.transcripts.get(each["id"]))["turns"] for each in conversations]
            return sum(map(len, turns)) >= 30 and turns

        # A reply that the kill cut short is sent again, so 30 replies need not mean 30 turns.
        turns = await eventually(all_turns)
        await eventually(lambda: len(installation.bot.sent) >= 30)
    assert {text for _, text in installation.bot.sent} == {'{"claimed": true}'}
    assert sorted([turn["text"] for turn in each] for each in turns) == [
        [f"code {number}" for number in range(first, 30, 10)] for first in range(10)
    ]


async def test_servers_outlast_a_restart_of_postgresql_and_hand_over_on_sigterm(installation):
    one, two = installation.replicas
    record, api = "/api/projects/shop/collections/begun/records/1", one.client("manager")
    async with httpx2.AsyncClient(timeout=60) as http:
        await deliver(http, one, 1)
        await eventually(lambda: api.get(record).is_success)
        assert "deskhand_database_up 1" in api.get("/metrics").text
        installation.cluster.stop()
        assert "deskhand_database_up 0" in api.get("/metrics").text
        assert api.get("/metrics", headers={"Authorization": "Bearer dh_x"}).status_code == 503
        for answer in (api.get(record), api.get("/readyz"), await deliver(http, two, "lost")):
            assert answer.status_code == 503
            assert answer.json()["error"]["code"] == "storage_unavailable"
        assert api.get("/healthz").is_success
        installation.cluster.start()

        assert (await deliver(http, two, 2)).status_code == 202
        asked = {"json": {"text": "last"}, "headers": dict(api.headers)}
        turn = asyncio.create_task(
            http.post(f"{two.url}/api/projects/shop/agents/support/messages", **asked)
        )
        async with Project.connect("shop", env=installation.env) as shop:
            await eventually(lambda: turn.done() or shop.records.get("used", "last"))
            assert await asyncio.to_thread(two.stop) == 0
            assert (await turn).json()["text"] == '{"claimed": true}'
            assert await effects(shop, 2) == [{"1": 1, "2": 1}] * 2
    assert "Traceback" not in one.log + two.log
