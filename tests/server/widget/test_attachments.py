import asyncio
import base64
import json
import secrets
from contextlib import ExitStack

import pytest
from starlette.requests import Request

from deskhand import limits
from deskhand.channels.widget.bodies import BodyReader
from deskhand.errors import InvalidArguments, RateLimited
from tests.support.waiting import until
from tests.support.widget import PER_MINUTE, Caller, announce

PAGE = b"<!doctype html><script>alert(1)</script>"
LARGE = limits.REQUEST_BYTES + 1


def attachment(name, data, type=""):
    return {"name": name, "type": type, "data": base64.b64encode(data).decode()}


def status_unread(shop, visitor, size):
    with announce(shop, visitor, size) as connection:
        return connection.getresponse().status


def test_only_its_visitor_can_fetch_a_file_and_it_cannot_run(shop):
    visitor, other = Caller(shop), Caller(shop)
    visitor.post("", attachments=[attachment("a.png", PAGE, "text/html")]).raise_for_status()
    [kept] = visitor.thread()[0]["attachments"]
    answer = visitor.get(path := f"attachments/{kept['id']}")
    assert (answer.content, answer.headers["Content-Type"]) == (PAGE, "application/octet-stream")
    assert answer.headers["Content-Disposition"].startswith("attachment")
    other.post("", attachments=[attachment(kept["id"], b"Named like it")]).raise_for_status()
    assert other.get(path).status_code == visitor.get("attachments/%25").status_code == 404
    assert Caller(shop, "Visitor").get(path).status_code == 401
    until(lambda: visitor.thread()[0]["reply"] and other.thread()[0]["reply"])


@pytest.mark.parametrize(
    ("attachments", "status", "cause"),
    [
        ([{"data": "not base64!"}], 400, "not base64"),
        ([{"data": ""}], 400, "empty"),
        ([{"data": "AAAA"}] * 11, 400, "10 attachments at most"),
        ([[]] * 100_000, 400, "Send a JSON object"),
        ([attachment("big", bytes(limits.ATTACHMENT_BYTES + 1))], 413, "over 10MB"),
    ],
    ids=["garbled", "empty", "many", "swarm", "large"],
)
def test_a_bad_attachment_is_refused_with_its_message(shop, attachments, status, cause):
    visitor = Caller(shop)
    answer = visitor.post("Here", attachments=attachments)
    assert answer.status_code == status and cause in answer.json()["error"]["message"]
    assert answer.headers["Access-Control-Allow-Origin"] == shop.site.url
    assert visitor.thread() == []


def test_a_large_body_is_refused_before_it_is_read(shop):
    assert status_unread(shop, Caller(shop), limits.MESSAGE_REQUEST_BYTES + 1) == 413
    assert status_unread(shop, Caller(shop, "Visitor wrong"), LARGE) == 401
    hasty = Caller(shop)
    for _ in range(PER_MINUTE * limits.WIDGET_VISITORS_PER_ADDRESS):
        hasty.post("")
    assert status_unread(shop, hasty, LARGE) == 429


def test_an_address_has_only_a_few_large_bodies_in_flight(shop):
    def status(address):
        # The blank id is refused only once the body has been read.
        return Caller(shop, address=address).post("x" * LARGE, id=" ").status_code

    with ExitStack() as stack:
        for _ in range(limits.WIDGET_UPLOADS_PER_ADDRESS):
            visitor = Caller(shop, address="192.0.2.7")
            stack.enter_context(announce(shop, visitor, limits.MESSAGE_REQUEST_BYTES))
        assert status("192.0.2.8") == 400
        assert status_unread(shop, visitor, LARGE) == 429
        assert visitor.ask("A small one") == "OK."
    until(lambda: status("192.0.2.7") == 400)
    assert "Traceback" not in shop.server.log


async def test_bodies_of_no_stated_length_share_the_room_of_the_process(monkeypatch):
    monkeypatch.setattr(limits, "WIDGET_UPLOAD_BYTES", 2 * LARGE)
    reader = BodyReader()

    def read(text):
        async def receive():
            return {"type": "http.request", "body": json.dumps({"id": "m", "text": text}).encode()}

        request = Request({"type": "http", "headers": []}, receive)
        return reader.read(request, secrets.token_hex(4), lambda: None)

    async with read("x" * LARGE), read("Small") as (small, _):
        with pytest.raises(RateLimited):
            await read("y" * LARGE).__aenter__()
    async with read("y" * LARGE) as (large, _):
        assert (small.text, len(large.text)) == ("Small", LARGE)


async def test_a_body_that_never_ends_is_given_up(monkeypatch):
    monkeypatch.setattr(limits, "UPLOAD_SECONDS", 0)
    request = Request({"type": "http", "headers": []}, asyncio.Event().wait)
    with pytest.raises(InvalidArguments, match="did not arrive whole"):
        await BodyReader().read(request, "192.0.2.1", lambda: None).__aenter__()
