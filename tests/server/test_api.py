import json
import time

from tests.support.model_server import Call, echo_result

API = "/api/projects/shop"
MESSAGES = f"{API}/agents/support/messages"
CLAIM = {"collection": "used", "value_json": "{}"}


def code_of(answer):
    return answer.status_code, answer.json()["error"]["code"]


def settled(client, id, status):
    deadline = time.monotonic() + 60
    while (run := client.get(f"{API}/runs/{id}").json())["status"] != status:
        assert time.monotonic() < deadline, run
        time.sleep(0.05)
    return run


def test_a_record_through_its_life(served):
    api, address = served.client("manager"), f"{API}/collections/leads/records/2030/ชา%20%3F"
    assert code_of(api.get(address)) == (404, "not_found")
    first = api.put(address, json={"value": {"id": 9007199254740993}, "ttl": "never"})
    assert code_of(api.put(address, json={"value": 1}, headers={"If-None-Match": "*"}))[0] == 412
    as_seen = {"If-Match": first.headers["ETag"]}
    api.patch(address, json={"value": {"note": None}}, headers=as_seen)
    assert code_of(api.put(address, json={"value": 1}, headers=as_seen)) == (
        412,
        "version_conflict",
    )
    record = api.get(address).json()
    assert (record["key"], record["expires_at"]) == ("2030/ชา ?", None)
    assert record["value"] == {"id": 9007199254740993, "note": None}
    assert api.delete(address).json() == {"deleted": True}
    changes = api.get(address.replace("/records/", "/history/")).json()["changes"]
    assert [change["operation"] for change in changes] == ["delete", "merge", "set"]
    assert changes[0]["author"]["person"].startswith("token ")


def test_claims_increments_and_pages(served):
    api, seats = served.client("manager"), f"{API}/collections/seats"

    def claim(key, **owner):
        return api.post(f"{seats}/claims", json={"key": key, "value": 1, **owner}).json()["claimed"]

    assert [claim("a"), claim("a"), claim("b", owner="x"), claim("b", owner="x")] == [1, 0, 1, 1]
    for _ in range(2):
        once = {"Idempotency-Key": "k"}
        assert (
            api.post(f"{seats}/increments", json={"key": "c", "by": 5}, headers=once).json()[
                "value"
            ]
            == 5
        )
    first = api.get(f"{seats}/keys", params={"limit": 2}).json()
    rest = api.get(f"{seats}/records", params={"cursor": first["cursor"]}).json()
    assert first["keys"] + [record["key"] for record in rest["records"]] == ["a", "b", "c"]
    large = {"where": [{"field": "", "op": "gt", "value": 1}]}
    assert api.post(f"{seats}/query", json=large).json()["records"] == rest["records"]
    assert api.post(f"{seats}/count", json=large).json() == {"count": 1}
    api.put(f"{seats}/records/d", json={"value": "7"})
    assert api.post(f"{seats}/count", json=large).json() == {"count": 1, "unreadable": {"": 1}}
    assert api.post(f"{seats}/query", json=large).json()["unreadable"] == {"": 1}


def test_bad_requests_get_their_cause(served):
    api, address = served.client("admin"), f"{API}/collections/c/records/k"
    for content, expected in [
        (b"{value:", (400, "invalid_json")),
        (b'{"value": NaN}', (400, "invalid_json")),
        ('{"value": "чай"}'.encode("cp1251"), (400, "invalid_json")),
        (b'{"valeu": 1}', (400, "invalid_arguments")),
        (json.dumps({"value": "x" * 300_000}), (413, "value_too_large")),
        (b" " * 1_100_000, (413, "content_too_large")),
        (iter([b" " * 600_000] * 2), (413, "content_too_large")),
    ]:
        assert code_of(api.put(address, content=content)) == expected
    assert code_of(api.get("/nowhere")) == (404, "not_found")
    assert code_of(api.post(f"{API}/agents/nobody/messages", json={"text": "Hi"}))[0] == 404


def test_a_message_is_answered_once_and_kept(served, scripted):
    scripted.will(Call("datastore_claim", {**CLAIM, "key": "A"}), echo_result, 500)
    chat, asked = served.client("chat"), {"text": "Use A", "customer": "kept"}
    first, again = (chat.post(MESSAGES, json=asked, headers={"Idempotency-Key": "1"}) for _ in "ab")
    reply = first.json()
    assert (again.json(), len(scripted.requests)) == (reply, 2)
    assert reply["text"] == reply["tool_calls"][0]["result"] == '{"claimed": true}'
    failed = chat.post(MESSAGES, json={**asked, "conversation": reply["conversation"]}).json()
    assert (failed["text"], failed["error"]["code"]) == ("Back soon.", "model_unavailable")

    staff = served.client("manager")
    [listed] = staff.get(f"{API}/conversations?customer=kept").json()["conversations"]
    turn, _ = staff.get(f"{API}/conversations/{listed['id']}").json()["turns"]
    assert (turn["text"], turn["tool_calls"], turn["publication"]) == (
        "Use A",
        reply["tool_calls"],
        1,
    )
    assert staff.delete(f"{API}/customers/kept").json()["conversations"] == 1
    assert 'deskhand_turns_total{outcome="model_unavailable"}' in staff.get("/metrics").text


def test_a_reply_streams_as_events(served, scripted):
    scripted.will(Call("memory_save", {"fact": "Likes oolong."}), "Noted, thanks.")
    asked = {"json": {"text": "Hi", "customer": "s"}, "headers": {"Accept": "text/event-stream"}}
    with served.client("chat").stream("POST", MESSAGES, **asked) as answer:
        lines = [line.partition(": ")[2] for line in answer.iter_lines() if line]
    assert lines[::2] == ["tool_started", "tool_call", "text", "text", "text", "done"]
    assert json.loads(lines[-1])["text"] == "Noted, thanks."
    memory, staff = f"{API}/agents/support/memory", served.client("manager")
    assert staff.get(f"{memory}?customer=s").json() == {
        "facts": [{"id": 1, "text": "Likes oolong."}]
    }
    assert staff.delete(f"{memory}/1?customer=s").json() == {"forgotten": True}


def test_a_run_is_started_once_and_approved(served):
    api = served.client("manager")
    started = [
        api.post(f"{API}/processes/pay/runs", json={"input": {}}, headers={"Idempotency-Key": "1"})
        for _ in range(2)
    ]
    [(status, id)] = {(answer.status_code, answer.json()["id"]) for answer in started}
    assert (status, settled(api, id, "waiting")["waiting"]["question"]) == (202, "Pay")
    api.post(f"{API}/runs/{id}/approve")
    run = settled(api, id, "succeeded")
    assert (run["output"], run["error"], len(run["nodes"])) == ("paid", None, 2)
    assert code_of(api.post(f"{API}/runs/{id}/cancel")) == (409, "wrong_run_status")


def test_an_edit_is_served_only_between_publishing_and_rolling_back(served):
    admin, new_agent = served.client("admin"), served.folder / "agents/new.yaml"

    def is_served():
        return "new" in admin.get(f"{API}/agents").json()["agents"]

    assert "publication 1" in served.log
    new_agent.write_text("instructions: Help.")
    assert not is_served()
    assert admin.post(f"{API}/publications").json()["number"] == 2
    new_agent.unlink()
    assert is_served()
    admin.post(f"{API}/publications/1/rollback")
    assert not is_served()
    newest = admin.get(f"{API}/publications", params={"limit": 1}).json()
    rest = admin.get(f"{API}/publications", params={"cursor": newest["cursor"]}).json()
    assert [each["number"] for each in newest["publications"] + rest["publications"]] == [2, 1]
    assert rest["cursor"] is None


def test_if_match_takes_a_list_and_any_other_tag_is_a_conflict(served):
    api, address = served.client("manager"), f"{API}/collections/c/records/tagged"

    def put(etag):
        return api.put(address, json={"value": 1}, headers={"If-Match": etag}).status_code

    assert [put('"0"'), put("*")] == [412, 412]
    etag = api.put(address, json={"value": 0}).headers["ETag"]
    assert [put('"stale"'), put(f'"stale", {etag}'), put(etag), put("*")] == [412, 200, 412, 200]


def test_a_key_with_a_line_break_is_named_as_the_cause(served):
    answer = served.client("manager").get(f"{API}/collections/c/records/a%0Ab")
    assert code_of(answer) == (400, "invalid_key")


def test_only_staff_are_told_what_the_model_said_of_its_failure(served, scripted):
    scripted.will(401, 401, 401)
    for role, stream in [("manager", False), ("chat", False), ("chat", True)]:
        answer = served.client(role).post(MESSAGES, json={"text": "Hi", "stream": stream}).text
        assert "model_unavailable" in answer
        assert ("Refused for" in answer) == (role == "manager")


def test_json_that_curl_calls_a_form_is_read(served):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    address = f"{API}/collections/c/records/curl"
    answer = served.client("admin").put(address, content='{"value": "a&b"}', headers=form)
    assert answer.json()["value"] == "a&b"


def test_a_last_page_has_no_cursor_even_when_it_is_full(served):
    api = served.client("manager")
    for id in ("p1", "p2", "p2"):
        api.post(MESSAGES, json={"text": "Hi", "customer": "paged", "conversation": id})
        api.post(f"{API}/processes/unset/runs", headers={"Idempotency-Key": id})
    for address, wanted in [
        ("conversations", {"customer": "paged"}),
        ("conversations/p2", {}),
        ("runs", {"process": "unset"}),
    ]:
        asked = {**wanted, "limit": 1}
        cursor = api.get(f"{API}/{address}", params=asked).json()["cursor"]
        last = api.get(f"{API}/{address}", params={**asked, "cursor": cursor})
        assert cursor and last.json()["cursor"] is None


def test_a_reply_is_strict_json_whatever_the_model_wrote(served, scripted):
    scripted.will(Call("datastore_get", '{"collection": "orders", "key": NaN}'))
    reply = served.client("chat").post(MESSAGES, json={"text": "Hi"}).json()
    assert reply["tool_calls"][0]["arguments"]["key"] == "NaN"


def test_a_monitor_may_ask_with_head(served):
    assert [served.client().head(to).status_code for to in ("/healthz", "/readyz")] == [200, 200]
