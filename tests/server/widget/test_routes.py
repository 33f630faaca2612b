import json
import time
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deskhand import limits
from deskhand.channels.widget import visitors
from deskhand.errors import Unauthorized
from tests.support.model_server import Call, echo_result
from tests.support.projects import deskhand, refused
from tests.support.waiting import until
from tests.support.widget import PER_MINUTE, SECRET, Caller, identity


def test_a_repeated_message_is_answered_once_and_threads_are_apart(shop):
    first, second = Caller(shop), Caller(shop)
    assert [first.post("Mine", "same").status_code for _ in range(3)] == [202] * 3
    assert '{"done":true}' in first.get("messages/same/reply").text
    assert second.thread() == []
    assert second.get("messages/same/reply").status_code == 404
    second.post("Also mine", "same")
    second.get("messages/same/reply")
    assert [(m["text"], m["reply"]) for m in first.thread()] == [("Mine", "OK.")]
    assert [m["text"] for m in second.thread()] == ["Also mine"]
    assert len(shop.model.requests) == 2
    assert first.get(f"messages?after={first.thread()[0]['number']}").json() == {"messages": []}


def test_the_id_that_managers_see_opens_nothing(shop):
    visitor = Caller(shop)
    visitor.ask("Private")
    key = visitor.headers["Authorization"].split()[1]
    customer = visitors.anonymous(key).customer
    listed = shop.server.client("admin").get("/api/projects/shop/conversations").text
    assert customer in listed
    assert key not in listed + shop.server.log
    for guess in (customer, customer.removeprefix("visitor:"), "anna"):
        assert Caller(shop, f"Visitor {guess}").get("messages").status_code == 401
    assert Caller.signed(shop, customer).get("messages").status_code == 401


def test_only_the_signed_customer_reaches_their_records(shop):
    anna = 'Анна "A" <a:b@example.com>'
    shop.server.client("admin").put(
        "/api/projects/shop/collections/orders/records/1",
        json={"value": "shipped", "customer": anna},
    ).raise_for_status()
    shop.model.will(*[Call("datastore_get", {"collection": "orders", "key": "1"}), echo_result] * 3)
    assert "shipped" in Caller.signed(shop, anna).ask("My order?")
    assert "shipped" not in Caller.signed(shop, "boris").ask("Her order?")
    assert "shipped" not in Caller(shop).ask("Her order?")


def test_tool_calls_and_errors_stay_on_the_server(shop):
    visitor = Caller(shop)
    shop.model.will(Call("datastore_get", {"collection": "orders", "key": "7"}), "Not found.", 401)
    assert visitor.ask("Order 7?") == "Not found."
    assert visitor.ask("Again?") == "Sorry, not now."
    for shown in (json.dumps(visitor.thread()), visitor.streamed):
        assert "datastore" not in shown and "Refused" not in shown


@pytest.mark.parametrize("origin", [None, "null", "https://other.example", "{}0", "{}.example"])
def test_other_origins_are_refused(shop, origin):
    headers = {"Authorization": f"Visitor {'a' * 64}"}
    headers |= {"Origin": origin.format(shop.site.url)} if origin else {}
    for method, path in (
        ("GET", "settings"),
        ("GET", "messages"),
        ("POST", "messages"),
        ("OPTIONS", "messages"),
        ("GET", "messages/1/reply"),
    ):
        response = shop.server.client().request(method, f"/widget/{path}", headers=headers)
        assert response.status_code == 403
        assert "Access-Control-Allow-Origin" not in response.headers


def test_a_page_on_the_servers_own_origin_is_known_by_its_referer(shop):
    headers = {"Referer": f"{shop.site.url}/teas"}
    assert shop.server.client().get("/widget/settings", headers=headers).status_code == 200


def test_origins_follow_the_live_publication(shop):
    def status():
        headers = {"Origin": "https://new.example"}
        return shop.server.client().get("/widget/settings", headers=headers).status_code

    file = shop.server.folder / "deskhand.yaml"
    file.write_text(file.read_text().replace('"${SITE}"', '"${SITE}", "https://NEW.example/"'))
    assert status() == 403
    assert deskhand(shop.server.folder, "publish", **shop.server.env).returncode == 0
    deadline = time.monotonic() + 30
    while status() != 200:
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_bad_input_gets_an_error_that_the_page_can_read(shop):
    visitor = Caller(shop)
    responses = [
        visitor.post(" "),
        visitor.post("x" * (limits.MESSAGE_CHARS + 1)),
        visitor.post("Hi", id="../1"),
        visitor.http.post("/widget/messages", content=b"\xff{", headers=visitor.headers),
        visitor.get("messages?after=²"),
        visitor.get(f"messages?after={10**30}"),
    ]
    for response in responses:
        assert response.json()["error"]["code"] == "invalid_arguments"
        assert response.headers["Access-Control-Allow-Origin"] == shop.site.url
    assert visitor.thread() == []


@pytest.mark.slow
def test_new_visitors_are_no_way_round_the_rate_limit(shop):
    first = Caller(shop, address="2001:db8::1")
    statuses = [first.post("Hi", f"m{n}").status_code for n in range(PER_MINUTE + 1)]
    assert statuses == [202] * PER_MINUTE + [429]
    allowed = PER_MINUTE * limits.WIDGET_VISITORS_PER_ADDRESS
    others = [Caller(shop, address=f"2001:db8::{n + 2}") for n in range(2 * allowed)]
    for other in others:
        if (response := other.post("Hi", "m")).status_code != 202:
            break
    assert response.status_code == 429
    assert int(response.headers["Retry-After"]) > 0
    assert other.thread() == []
    assert first.post("Hi", "m0").status_code == 202
    assert Caller.signed(shop, "clara", address="2001:db8::1").ask("Hi") == "OK."
    assert Caller(shop).ask("Hi") == "OK."
    first.get(f"messages/m{PER_MINUTE - 1}/reply")
    for other in others:
        other.get("messages/m/reply")


def test_the_script_is_cached(shop):
    first = shop.server.client().get("/widget.js")
    assert first.headers["Content-Type"] == "text/javascript; charset=utf-8"
    again = shop.server.client().get("/widget.js", headers={"If-None-Match": first.headers["ETag"]})
    assert again.status_code == 304


@pytest.mark.parametrize(
    ("customer", "signed_with", "secret", "shift", "cause"),
    [
        ("anna", "another", SECRET, 0, "signature is wrong"),
        ("anna", "", "", 0, "takes no signed identity"),
        ("anna", SECRET, SECRET, -13 * 3600, "expired"),
        ("anna", SECRET, SECRET, 10**12, "in seconds"),
        ("telegram:7", SECRET, SECRET, 0, "cannot sign"),
    ],
)
def test_identities_that_are_refused(customer, signed_with, secret, shift, cause):
    with patch("time.time", return_value=time.time() + shift):
        given = identity(customer, signed_with)
    with refused("unauthorized", cause):
        visitors.signed(given, secret, ("telegram:",))


@given(st.integers(64, 79), st.characters(codec="utf-8"))
def test_no_edit_of_an_identity_is_accepted(place, character):
    good = identity("anna")
    assert visitors.signed(good, SECRET, ()).customer == "anna"
    with pytest.raises(Unauthorized):
        visitors.signed(good[:place] + character + good[place:], SECRET, ())


def test_an_ipv4_client_of_a_dual_stack_server_keeps_its_own_address():
    assert visitors.network_of("::ffff:192.0.2.1") == visitors.network_of("192.0.2.1")
    assert visitors.network_of("::ffff:192.0.2.1") != visitors.network_of("::ffff:192.0.2.2")


def test_messages_that_one_turn_answers_have_an_empty_reply_but_the_last(shop):
    visitor = Caller(shop)
    shop.model.may_finish.clear()
    visitor.post("One")
    until(lambda: shop.model.requests)
    visitor.post("Two")
    visitor.post("Three", "last")
    shop.model.may_finish.set()
    visitor.get("messages/last/reply")
    assert [entry["reply"] for entry in visitor.thread()] == ["OK.", "", "OK."]
