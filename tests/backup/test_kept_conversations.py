"""Conversations and runs that the first release left unfinished go on, each effect once.

The README beside the files says what they hold. These tests use public interfaces only. They share
a server, so each one writes to conversations that the others do not depend on, or only appends.
"""

import gzip
import hmac
import json
import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import httpx2
import pytest

from tests.support.model_server import ModelServer
from tests.support.projects import write_file
from tests.support.server import Server
from tests.support.subset import assert_has
from tests.support.surface import clean_environment, run_command
from tests.support.telegram import TOKEN, BotApi, update
from tests.support.waiting import until

pytestmark = pytest.mark.slow

KEPT = Path(__file__).parent / "formats/conversations-1"
KNOWN = json.loads((KEPT / "known.json").read_text("utf-8"))
SHIPPED = "Order 1001 has shipped."


def last_question(request):
    return [each["content"] for each in request["messages"] if each["role"] == "user"][-1]


@dataclass
class Shop:
    http: httpx2.Client
    model: ModelServer
    bot: BotApi

    def api(self, path, method="GET", key=None, **options):
        headers = {"Authorization": f"Bearer {KNOWN['token']}"}
        headers |= {"Idempotency-Key": key} if key else {}
        answer = self.http.request(method, f"/api/projects/shop{path}", headers=headers, **options)
        return answer.raise_for_status().json()

    def widget(self, who, method="GET", **options):
        claim = f"{int(time.time()) + 3600}:{who}"
        signature = hmac.new(b"site-secret", f"widget:{claim}".encode(), "sha256").hexdigest()
        key = KNOWN["visitor_keys"].get(who)
        credential = f"Visitor {key}" if key else f"Identity {quote(f'{signature}:{claim}')}"
        headers = {"Origin": "https://shop.example.com", "Authorization": credential}
        answer = self.http.request(method, "/widget/messages", headers=headers, **options)
        return answer.raise_for_status().json()

    def thread(self, who, after=0):
        return self.widget(who, params={"after": after})["messages"]

    def write_in_widget(self, who, id, text):
        self.widget(who, "POST", json={"id": id, "text": text})
        until(lambda: any(each["id"] == id and each["reply"] for each in self.thread(who)))

    def deliver(self, id, text, user):
        secret = {"X-Telegram-Bot-Api-Secret-Token": "hook-secret"}
        sent = self.http.post(
            "/channels/shop/telegram", json=update(id, text, user), headers=secret
        )
        sent.raise_for_status()

    def write_in_telegram(self, id, text, user):
        self.deliver(id, text, user)
        until(lambda: f"New reply to: {text}" in self.sent(user))

    def sent(self, chat):
        return [text for to, text in self.bot.sent if str(to) == str(chat)]

    def requests(self, question):
        return [each for each in self.model.requests if question in last_question(each)]

    def history(self, question):
        """Return the texts that the model was given with a question, which it got only once."""
        [request] = self.requests(question)
        return "\n".join(each.get("content") or "" for each in request["messages"])

    def finished(self, run):
        until(lambda: self.api(f"/runs/{run}")["status"] in ("succeeded", "failed"))
        return self.api(f"/runs/{run}")

    def count(self, key):
        return self.api(f"/collections/counts/records/{key}")["value"]


@pytest.fixture(scope="module", params=["in-place", "restored-sqlite", "restored-postgresql"])
def shop(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kept")
    model = ModelServer(otherwise=lambda asked: f"New reply to: {last_question(asked)}")
    with clean_environment(), model, BotApi() as bot:
        env = {"MODEL_URL": model.base_url, "WIDGET_SECRET": "site-secret"}
        env |= {"BOT_URL": bot.url, "BOT_TOKEN": TOKEN}
        if request.param == "restored-postgresql":
            env["DESKHAND_DATABASE_URL"] = request.getfixturevalue("postgres").new_database()
        if request.param == "in-place":
            shutil.copytree(KEPT / "folder", folder, dirs_exist_ok=True)
            database = gzip.decompress((KEPT / "deskhand.db.gz").read_bytes())
            write_file(folder / ".deskhand/deskhand.db", database)
        else:
            restored = run_command(folder, "restore", KEPT / "backup.zip", **env)
            assert restored.exit_code == 0, restored.stderr
        with Server(folder, **env) as server:
            yield Shop(server.client(), model, bot)


def assert_in_order(text, *parts):
    for part in parts:
        _, found, text = text.partition(part)
        assert found, part


@pytest.mark.parametrize("who", ["anonymous", "anna", "vera"])
def test_a_widget_thread_reads_the_same_from_each_old_number(shop, who):
    old = KNOWN["threads"][who]
    for place, after in enumerate([0, *(each["number"] for each in old)]):
        thread = shop.thread(who, after)
        assert_has([each for each in thread if each["number"] <= old[-1]["number"]], old[place:])


def test_the_conversations_read_the_same(shop):
    listed = {each["id"] for each in shop.api("/conversations")["conversations"]}
    for id, old in KNOWN["conversations"].items():
        now = shop.api(f"/conversations/{id}")
        assert id in listed
        assert_has(now, {key: old[key] for key in ("id", "agent", "customer", "created_at")})
        assert_has(now["turns"][: len(old["turns"])], old["turns"], id)
        assert now["turn_count"] == len(now["turns"])
        # Whatever follows the old turns was answered by this test's model.
        assert all(turn["reply"].startswith("New") for turn in now["turns"][len(old["turns"]) :])


def test_a_widget_thread_goes_on_with_its_history_and_a_reposted_id_changes_nothing(shop):
    old = KNOWN["threads"]["anna"]
    shop.widget("anna", "POST", json={"id": "m2", "text": "Posted again"})
    shop.write_in_widget("anna", "m3", "Anna is back")
    new = {"id": "m3", "text": "Anna is back", "reply": "New reply to: Anna is back"}
    assert_has(shop.thread("anna"), [*old, new])
    assert_has(shop.thread("anna", old[-1]["number"]), [new])
    assert not shop.requests("Posted again")
    earlier = ["Where is my order 1001?", '"shipped"', SHIPPED, "Thank you", "Old reply to: Thank"]
    assert_in_order(shop.history("Anna is back"), *earlier)


def test_a_telegram_chat_goes_on_with_its_history_and_redelivery_changes_nothing(shop):
    for id, text, user in KNOWN["updates"]:
        if user == 11:
            shop.deliver(id, text, user)
    shop.write_in_telegram(111, "Eleven is back", 11)
    assert shop.sent(11) == ["New reply to: Eleven is back"]
    earlier = ["Hello from eleven", "And order 1001?", '"shipped"', SHIPPED, "Old reply to: Back"]
    assert_in_order(shop.history("Eleven is back"), *earlier)


def test_a_linked_user_goes_on_in_the_second_conversation(shop):
    [id] = [id for id, old in KNOWN["conversations"].items() if old["customer"] == "boris"]
    shop.write_in_telegram(112, "Boris is back", 12)
    assert shop.sent(12) == ["New reply to: Boris is back"]
    assert "Old reply to: After the link" in shop.history("Boris is back")
    assert "Before the link" not in shop.history("Boris is back")
    turns = shop.api(f"/conversations/{id}")["turns"]
    assert [turn["text"] for turn in turns] == ["After the link", "Boris is back"]


def test_an_api_conversation_keeps_its_idempotency_key_and_its_history(shop):
    path, old = "/agents/support/messages", KNOWN["api_reply"]
    assert_has(shop.api(path, "POST", key="first", json=KNOWN["api_request"]), old)
    assert not shop.requests(KNOWN["api_request"]["text"])
    body = {"text": "The API is back", "customer": "c7", "conversation": old["conversation"]}
    assert shop.api(path, "POST", json=body)["text"] == "New reply to: The API is back"
    earlier = ["Has order 1001 left?", '"shipped"', SHIPPED, "Old reply to: Good"]
    assert_in_order(shop.history("The API is back"), *earlier)


def test_the_unanswered_widget_message_is_answered_once(shop):
    answered, waiting = KNOWN["threads"]["unanswered"]
    until(lambda: shop.thread("unanswered")[1]["reply"])
    shop.widget("unanswered", "POST", json={"id": waiting["id"], "text": waiting["text"]})
    shop.write_in_widget("unanswered", "m3", "The visitor is back")
    now_answered = {**waiting, "reply": f"New reply to: {waiting['text']}"}
    assert_has(shop.thread("unanswered"), [answered, now_answered, {"id": "m3"}])
    assert "Old reply to: Good morning" in shop.history(waiting["text"])


@pytest.mark.parametrize(
    ("user", "owed", "requests"),
    [
        (13, "New reply to: Anyone there in Telegram?", 1),
        (14, "Old reply to: Is my turn stored?", 0),
        (15, ("Second part. " * 100).strip(), 0),
    ],
    ids=["unanswered", "turn-stored", "half-sent"],
)
def test_a_telegram_user_gets_just_what_is_still_owed(shop, user, owed, requests):
    id, question, _ = [each for each in KNOWN["updates"] if each[2] == user][-1]
    until(lambda: shop.sent(user))
    shop.deliver(id, question, user)
    # A chat is answered in order, so any repeat would come before this reply.
    shop.write_in_telegram(100 + user, f"User {user} is back", user)
    assert [text.strip() for text in shop.sent(user)] == [
        owed,
        f"New reply to: User {user} is back",
    ]
    assert len(shop.requests(question)) == requests
    assert shop.history(f"User {user} is back").count(f"\n{question}\n") == 1


def test_the_waiting_run_finishes_with_each_effect_once(shop):
    run = KNOWN["waiting_run"]
    waiting = {"status": "waiting", "waiting": {"question": "Refund order 1001?"}}
    assert_has(shop.api(f"/runs/{run}"), waiting)
    shop.api(f"/runs/{run}/approve", "POST")
    assert_has(shop.finished(run), {"status": "succeeded", "output": "refunded"})
    assert (shop.count("refunds-asked"), shop.count("refunds-paid")) == (1, 1)
    assert until(lambda: shop.sent(90)) == ["Vera was refunded."]
    approved = {"text": None, "reply": "Your refund is approved."}
    assert_has(shop.thread("vera"), [*KNOWN["threads"]["vera"], approved])


def test_the_killed_run_finishes_with_each_effect_once(shop):
    finished = {"status": "succeeded", "output": "New reply to: Note the restock"}
    assert_has(shop.finished(KNOWN["killed_run"]), finished)
    assert (shop.count("restocks-begun"), shop.count("restocks-ended")) == (1, 1)
    assert_has(shop.api("/collections/notes/history/restock")["changes"], [{"value": "ordered"}])
    assert until(lambda: shop.sent(91)) == ["Restocking has ended."]
    [request] = shop.requests("Note the restock")
    assert request["messages"][-1]["role"] == "tool"
