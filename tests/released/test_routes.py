"""Every route, on one server. Each test has collections and customers of its own."""

import base64
import hmac
import json
import time
from urllib.parse import quote

import openai
import pytest

from tests.released.shop import ORDER, ORIGIN
from tests.support.subset import assert_has
from tests.support.telegram import update
from tests.support.waiting import until

TIMES = {"created_at": str, "updated_at": str}
RECORD = {"collection": str, "key": str, "version": int, "expires_at": str, **TIMES}
RUN = {"id": str, "process": str, "trigger": str, "created_at": str}
RUN |= dict.fromkeys(["customer", "finished_at", "input", "output", "error", "waiting"], object)
CALL = {"name": "datastore_get", "arguments": ORDER, "result": str}


def error(code):
    return {"error": {"code": code, "message": str}}


@pytest.fixture
def http(server):
    return server.client()


@pytest.fixture
def admin(server):
    return {"Authorization": f"Bearer {server.admin_token}"}


@pytest.fixture
def api(http, admin):
    """Send "METHOD /path" under the project, check the status and the answer, and return it."""

    def send(route, body=None, gives=dict, status=200, headers=None, **params):
        method, path = route.split()
        url, headers = f"/api/projects/shop{path}", admin | (headers or {})
        answer = http.request(method, url, json=body, params=params or None, headers=headers)
        assert answer.status_code == status, answer.text
        assert_has(answer.json(), gives)
        return answer.json()

    return send


def reaches(api, run, status="succeeded"):
    until(lambda: api(f"GET /runs/{run}")["status"] == status)
    return api(f"GET /runs/{run}", gives={**RUN, "nodes": list})


def events(answer):
    """Return the name and the data of each server-sent event."""
    assert answer.headers["Content-Type"].startswith("text/event-stream")
    blocks = answer.text.replace("\r\n", "\n").split("\n\n")
    found = [dict(line.partition(":")[::2] for line in block.splitlines()) for block in blocks]
    return [(e.get("event", "").strip(), json.loads(e["data"])) for e in found if "data" in e]


def test_status(http, admin):
    assert_has(http.get("/healthz").json(), {"status": "ok"})
    assert_has(http.get("/readyz").json(), {"status": "ready"})
    assert "deskhand_database_up 1.0" in http.get("/metrics", headers=admin).text
    refused = http.get("/metrics")
    assert refused.status_code == 401
    assert_has(refused.json(), error("unauthorized"))
    assert "text/html" in http.get("/console", follow_redirects=True).headers["Content-Type"]


def test_records(api, http, admin):
    one, once = "/collections/a/records/k/1", {"Idempotency-Key": "put"}
    body = {"value": {"n": 1}, "ttl": "1d", "customer": "c1"}
    first = api(f"PUT {one}", body, {**RECORD, "key": "k/1", "customer": "c1"}, headers=once)
    api(f"PUT {one}", body, first, headers=once)
    api(f"PUT {one}", body, error("version_conflict"), 412, {"If-None-Match": "*"})
    match = {"If-Match": http.get(f"/api/projects/shop{one}", headers=admin).headers["ETag"]}
    api(f"PATCH {one}", {**body, "value": {"m": 2}}, {"value": {"n": 1, "m": 2}}, headers=match)
    api(f"GET {one}", gives={**RECORD, "value": {"n": 1, "m": 2}})
    for method in ("PUT", "PATCH", "DELETE"):
        api(f"{method} {one}", body, error("version_conflict"), 412, match)
    claim = {"key": "k2", "value": {"n": 2}, "ttl": 600, "customer": "c1", "owner": "me"}
    api("POST /collections/a/claims", claim, {"claimed": True, "created": True})
    api("POST /collections/a/claims", {"key": "k2"}, {"claimed": False, "created": False})
    step = {"key": "n", "by": 2, "maximum": 9, "ttl": "1d", "customer": "c1"}
    for _ in range(2):
        gives = {"incremented": True, "value": 2}
        api("POST /collections/a/increments", step, gives, headers={"Idempotency-Key": "step"})
    page = api("GET /collections/a/keys", gives={"keys": ["k/1"], "truncated": True}, limit=1)
    api("GET /collections/a/keys", gives={"keys": ["k2"]}, prefix="k", cursor=page["cursor"])
    page = api("GET /collections/a/records", gives={"records": [RECORD]}, prefix="k", limit=1)
    last = {"records": [{"key": "k2"}], "cursor": None}
    api("GET /collections/a/records", gives=last, prefix="k", cursor=page["cursor"])
    where = {"where": [{"field": "n", "op": "gte", "value": 1}], "match": "any", "prefix": "k"}
    query = {**where, "order_by": "n", "descending": True, "limit": 1}
    page = api("POST /collections/a/query", query, {"records": [{"key": "k2"}]})
    api("POST /collections/a/query", query | {"cursor": page["cursor"]}, {"records": [RECORD]})
    api("POST /collections/a/count", where, {"count": 2})
    change = {"version": int, "time": str, "operation": str, "author": dict, "value": dict}
    api("GET /collections/a/history/k/1", gives={"changes": [change, change]})
    api("GET /collections", gives={"collections": {"a": 3}})
    api("GET /usage", gives={"records": int, "bytes": int, "quota": {"records": 5000, "size": int}})
    api(f"DELETE {one}", gives={"deleted": True})
    api(f"GET {one}", gives=error("not_found"), status=404)
    api("PUT /collections/leads/records/k", {"value": {}}, error("schema_violation"), 422)
    api("PUT /collections/a/records/k", {}, error("invalid_arguments"), 400)


def test_agents_conversations_memory_and_erasure(api):
    assert sorted(api("GET /agents")["agents"]) == ["outside", "support"]
    say, once = "POST /agents/support/messages", {"Idempotency-Key": "say"}
    body = {"text": "Order?", "customer": "c2"}
    reply = api(say, body, {"text": "Done.", "tool_calls": [CALL]}, headers=once)
    api(say, body, reply, headers=once)
    id = reply["conversation"]
    api(say, {"text": "Remember", "customer": "c2", "conversation": id}, {"conversation": id})
    failed = {"text": "Sorry, not now.", **error("model_unavailable")}
    api(say, {"text": "Fail", "customer": "c2"}, failed)
    summary = {"id": id, "agent": "support", "customer": "c2", "turn_count": 2, **TIMES}
    page = api("GET /conversations", agent="support", customer="c2", limit=1)
    rest = {"conversations": [summary], "cursor": None}
    api("GET /conversations", gives=rest, customer="c2", cursor=page["cursor"])
    turn = {"number": 1, "text": "Order?", "reply": "Done.", "tool_calls": [CALL], "error": None}
    turn |= {"finished_at": str, "publication": int, "input_tokens": 20, "output_tokens": 10}
    page = api(f"GET /conversations/{id}", gives={**summary, "turns": [turn]}, limit=1)
    rest = {"turns": [{"number": 2, "text": "Remember"}], "cursor": None}
    api(f"GET /conversations/{id}", gives=rest, cursor=page["cursor"])
    [fact] = api("GET /agents/support/memory", customer="c2")["facts"]
    assert fact["text"] == "Likes tea"
    api(f"DELETE /agents/support/memory/{fact['id']}", gives={"forgotten": True}, customer="c2")
    api("DELETE /customers/c2", gives={"runs": 0, "records": 0, "conversations": 2, "facts": 0})
    api(f"GET /conversations/{id}", gives=error("not_found"), status=404)


@pytest.mark.parametrize(
    ("body", "headers"), [({"stream": True}, {}), ({}, {"Accept": "text/event-stream"})]
)
def test_a_streamed_message(http, admin, body, headers):
    path = "/api/projects/shop/agents/support/messages"
    found = events(http.post(path, json={"text": "Order?", **body}, headers=admin | headers))
    assert list(dict(found)) == ["tool_started", "tool_call", "text", "done"]
    done = {"text": "Done.", "conversation": str, "tool_calls": [CALL]}
    started = {"name": "datastore_get", "arguments": ORDER}
    expected = {"tool_started": started, "tool_call": CALL, "text": {"text": str}, "done": done}
    assert_has(dict(found), expected)


def test_runs(api):
    echo = {"name": "echo", "description": "Give the input back", "input": {"type": "object"}}
    assert_has([p for p in api("GET /processes")["processes"] if p["name"] == "echo"], [echo])
    body, once = {"input": {"a": 1}, "customer": "c3"}, {"Idempotency-Key": "run"}
    run = api("POST /processes/echo/runs", body, {"id": str}, 202, once)
    api("POST /processes/echo/runs", body, run, 202, once)
    assert reaches(api, run["id"])["output"] == {"got": {"a": 1}, "for": "c3"}
    asked = [api("POST /processes/ask/runs", status=202)["id"] for _ in range(3)]
    for id in asked:
        assert reaches(api, id, "waiting")["waiting"]["question"] == "May I?"
    page = api("GET /runs", gives={"runs": [RUN, RUN]}, process="ask", limit=2)
    rest = {"runs": [{"id": asked[0]}], "cursor": None}
    api("GET /runs", gives=rest, process="ask", cursor=page["cursor"])
    for id, action, approved in [(asked[0], "approve", True), (asked[1], "reject", False)]:
        api(f"POST /runs/{id}/{action}", gives=RUN)
        assert_has(reaches(api, id)["output"], {"approved": approved, "by": str})
    api(f"POST /runs/{asked[2]}/cancel", gives={**RUN, "status": "cancelled"})
    api(f"POST /runs/{asked[2]}/approve", gives=error("wrong_run_status"), status=409)
    id = api("POST /processes/need/runs", {"input": {"code": "TEA"}}, status=202)["id"]
    assert_has(reaches(api, id, "failed"), error("unknown_key"))
    api("GET /runs?status=failed", gives={"runs": [{"id": id}]})
    api("PUT /collections/codes/records/TEA", {"value": 1})
    api(f"POST /runs/{id}/retry", gives=RUN)
    assert reaches(api, id)["output"] == "claimed"


def test_publications_and_tokens(api, server):
    (server.folder / "files/new.txt").write_text("New")
    changes = {"changes": [{"path": "files/new.txt", "change": "added", "diff": str}]}
    api("GET /publications/changes", gives=changes)
    second = {"number": 2, "note": "Two", "live": True, "published_at": str, "author": str}
    api("POST /publications", {"note": "Two"}, second, 201)
    api("GET /publications/changes", gives=changes, old=1, new=2)
    page = api("GET /publications", gives={"publications": [second]}, limit=1)
    api("GET /publications", gives={"publications": [{"number": 1}]}, cursor=page["cursor"])
    api("POST /publications/1/rollback", gives={"number": 1, "live": True})
    wanted = {"role": "chat", "customer": "c4", "name": "app", "per_minute": 1}
    made = api("POST /tokens", wanted, {**wanted, "id": str, "token": str, "created_at": str}, 201)
    assert_has([t for t in api("GET /tokens")["tokens"] if t["id"] == made["id"]], [wanted])
    bearer = {"Authorization": f"Bearer {made['token']}"}
    api("GET /agents", headers=bearer)
    api("GET /agents", None, error("rate_limited"), 429, bearer)
    api(f"DELETE /tokens/{made['id']}", gives={"revoked": True})
    api("GET /agents", None, error("unauthorized"), 401, bearer)
    chat = api("POST /tokens", {"role": "chat"}, status=201)["token"]
    api("GET /usage", None, error("forbidden"), 403, {"Authorization": f"Bearer {chat}"})


def test_an_openai_client(server, api, model):
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key=server.admin_token) as client:
        assert "support" in [each.id for each in client.models.list()]
        assert client.models.retrieve("support").id == "support"
        said = [("user", "One"), ("assistant", "Yes"), ("user", "Two")]
        asked = {"model": "support", "user": "c5"}
        asked["messages"] = [{"role": role, "content": text} for role, text in said]
        whole = client.chat.completions.create(**asked)
        assert (whole.choices[0].message.content, whole.usage.total_tokens) == ("Re: Two", 15)
        assert model.texts("user") == ["One", "Two"]
        chunks = client.chat.completions.create(**asked, stream=True)
        assert "".join(c.delta.content or "" for each in chunks for c in each.choices) == "Re: Two"
    api("GET /conversations", gives={"conversations": [dict, dict]}, customer="c5")


@pytest.mark.parametrize(("query", "headers"), [("?customer=c6", {}), ("", {"X-Customer": "c6"})])
def test_mcp(api, http, admin, query, headers):
    def result(method, **params):
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        sent = admin | headers | {"Accept": "application/json, text/event-stream"}
        return http.post(f"/mcp/shop/support{query}", json=body, headers=sent).json()["result"]

    api("PUT /collections/orders/records/1001", {"value": "shipped", "customer": "c6"})
    assert {"datastore_get", "double", "echo"} <= {t["name"] for t in result("tools/list")["tools"]}
    [content] = result("tools/call", name="datastore_get", arguments=ORDER)["content"]
    assert_has(json.loads(content["text"]), {"found": True, "value": "shipped"})
    assert result("tools/call", name="datastore_get", arguments={})["isError"] is True


def test_webhooks(api, http):
    def post(process, status=202, **options):
        answer = http.post(f"/hooks/shop/{process}", **options)
        assert answer.status_code == status, answer.text
        return answer.json()

    body = b'{"id": "e1"}'
    digest = hmac.digest(b"password", body, "sha256")
    spellings = [digest.hex(), f"sha256={digest.hex()}", base64.b64encode(digest).decode()]
    [id] = {post("signed", content=body, headers={"X-Signature": s})["id"] for s in spellings}
    assert reaches(api, id)["output"] == {"id": "e1"}
    post("signed", 401, content=body, headers={"X-Signature": "00" * 32})
    post("signed", 200, data={"webhook_id": "1"})
    post("github", content=body, headers={"X-Hub-Signature-256": spellings[1]})
    post("guarded", json={}, headers={"X-Token": "password"})
    post("guarded", json={}, headers={"Authorization": "Bearer password"})
    post("guarded?token=password", json={})
    [id] = {post("open", data={"a": "b"}, headers={"Idempotency-Key": "k"})["id"] for _ in range(2)}
    assert reaches(api, id)["output"] == {"a": "b"}


@pytest.mark.parametrize("signed", [False, True])
def test_the_widget(api, http, bot, signed):
    assert "DeskhandChat" in http.get("/widget.js").text
    claim = f"{int(time.time()) + 3600}:anna"
    signature = hmac.new(b"password", f"widget:{claim}".encode(), "sha256").hexdigest()
    who = f"Identity {quote(f'{signature}:{claim}')}" if signed else f"Visitor {'ab' * 32}"
    headers = {"Origin": ORIGIN, "Authorization": who}

    def thread(after=0):
        return http.get(f"/widget/messages?after={after}", headers=headers).json()["messages"]

    settings = http.get("/widget/settings", headers={"Origin": ORIGIN})
    assert_has(settings.json(), {"title": "Tea", "greeting": "Hello!", "message_chars": int})
    assert settings.headers["Access-Control-Allow-Origin"] == ORIGIN
    assert http.get("/widget/settings").status_code == 403
    assert http.options("/widget/messages", headers={"Origin": ORIGIN}).is_success
    for _ in range(2):
        posted = http.post("/widget/messages", json={"id": "m1", "text": "Hi"}, headers=headers)
        assert posted.status_code == 202
        assert_has(posted.json(), {"id": "m1"})
    *pieces, (_, last) = events(http.get("/widget/messages/m1/reply", headers=headers))
    assert "Re: Hi".startswith("".join(piece["text"] for _, piece in pieces))
    assert_has(last, {"done": True})
    assert_has(thread(), [{"number": int, "id": "m1", "text": "Hi", "reply": "Re: Hi"}])
    [latest] = api("GET /conversations", limit=1)["conversations"]
    customer = latest["customer"]
    assert customer == "anna" if signed else customer.startswith("visitor:")
    assert latest["id"] == f"widget:{customer}"
    run = api("POST /processes/tell/runs", {"input": {"to": customer}}, status=202)
    assert_has(reaches(api, run["id"])["output"], {"parts": 1})
    assert_has(thread(thread()[0]["number"]), [{"text": None, "reply": "Your parcel has left."}])
    assert ("70", "A parcel has left.") in [(str(chat), text) for chat, text in bot.sent]


def test_telegram(api, http, bot):
    def write(id, text):
        secret = {"X-Telegram-Bot-Api-Secret-Token": "hook-secret"}
        answer = http.post("/channels/shop/telegram", json=update(id, text), headers=secret)
        assert_has(answer.json(), {"ok": True})
        return until(lambda: [text for chat, text in bot.sent if str(chat) == "5"][id - 1 :])

    webhook = {"url": "https://chat.example.com/channels/shop/telegram"}
    assert_has(until(lambda: bot.webhook), webhook | {"secret_token": "hook-secret"})
    assert http.post("/channels/shop/telegram", json=update(9)).status_code == 401
    assert write(1, "Hi") == write(1, "Hi") == ["Re: Hi"]
    api("GET /conversations/telegram:5", gives={"customer": "telegram:5", "turn_count": 1})
    assert "5" in write(2, "/id")[0]
    link = api("POST /telegram/links", {"customer": "boris"}, {"expires_at": str}, 201)
    assert link["url"] == f"https://t.me/tea_bot?start={link['code']}"
    write(3, f"/start {link['code']}")
    assert write(4, "Linked") == ["Re: Linked"]
    api("GET /conversations", gives={"conversations": [{"turn_count": 1}]}, customer="boris")
    api("DELETE /telegram/links", gives={"removed": 1}, customer="boris")
