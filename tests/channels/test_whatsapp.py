"""What is particular to WhatsApp. The contract suite has the rest."""

import asyncio
import json
import logging
from contextlib import ExitStack

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskhand import limits
from deskhand.channels import parts
from deskhand.channels.whatsapp import outgoing
from deskhand.conversations.delivery import Part
from deskhand.errors import DeliveryFailed
from tests.channels.desk import API, open_desk
from tests.channels.whatsapp_driver import WhatsAppDriver
from tests.support import whatsapp
from tests.support.channels import on_sqlite
from tests.support.files import VOICE, attachment, photo
from tests.support.site import Reply, Site
from tests.support.tables import cells_with
from tests.support.waiting import eventually, until
from tests.support.whatsapp import WEBHOOK, change, refusal


@pytest.fixture
def driver(model, clock):
    model.otherwise = lambda request: "Noted."
    with ExitStack() as stack:
        driver = WhatsAppDriver(stack)
        driver.api.clock = clock
        yield driver


@pytest.fixture
async def desk(open_shop, driver):
    async with open_desk(open_shop, driver) as desk:
        yield desk


async def post(desk, *changes):
    (await desk.http.post(WEBHOOK, **whatsapp.webhook(*changes))).raise_for_status()


def handshake(desk, token, mode="subscribe"):
    query = {"hub.mode": mode, "hub.verify_token": token, "hub.challenge": "<b>1158"}
    return desk.http.get(WEBHOOK, params=query, headers={"Authorization": ""})


@on_sqlite
async def test_the_handshake_needs_the_verify_token(desk):
    answer = await handshake(desk, whatsapp.VERIFY_TOKEN)
    assert answer.text == "<b>1158" and answer.headers["Content-Type"].startswith("text/plain")
    for wrong in [("ผิด",), ("",), (whatsapp.VERIFY_TOKEN, "unsubscribe")]:
        refused = await handshake(desk, *wrong)
        assert refused.status_code == 403 and "1158" not in refused.text


@on_sqlite
async def test_empty_secrets_let_nothing_in(open_shop, driver):
    async with open_desk(open_shop, driver, "NO=", secret="${NO}", verify_token="${NO}") as desk:
        assert (await handshake(desk, "")).status_code == 403
        assert await desk.post(desk.api.message(1, "Hello"), secret="") == 401


@on_sqlite
async def test_an_empty_token_turns_the_channel_off(open_shop, driver):
    async with open_desk(open_shop, driver, "NO=", token="${NO}") as desk:
        assert await desk.post(desk.api.message(1, "Hello")) == 404
        assert "whatsapp is off" in str((await desk.tell()).error)


@on_sqlite
async def test_only_this_numbers_messages_are_taken_and_a_bad_one_loses_no_other(desk):
    message = desk.api.message
    ignored = [
        message(2, "In a group", group_id="Y2FwaV9ncm91cA"),
        message(3, {"reaction": {"message_id": "wamid.1", "emoji": "👍"}}),
        message(4, {"system": {"type": "user_changed_number", "body": "Changed"}}),
    ]
    broken = [None, {"id": "wamid.2"}, message(5, {"image": {"id": "../me"}})]
    await post(
        desk,
        change(phone_id=777, messages=[message(1, "For another number")]),
        {"field": "account_update", "value": {"event": "VERIFIED_ACCOUNT"}},
        change(messages=ignored + broken, statuses=[7]),
        change(messages=[message(6, {"unsupported": {}}), message(7, "Hello")]),
    )
    assert await desk.heard() == [
        "[A message that cannot be shown here: image]",
        "[A message that cannot be shown here: unsupported]",
        "Hello",
    ]
    assert await desk.name() == "Анна"


@on_sqlite
async def test_a_user_who_hides_their_number_is_answered_and_sees_typing(desk, model):
    model.will(lambda request: until(lambda: desk.api.typing) and "Hello.")
    await desk.ask(1, user="TH.1349120865")
    assert desk.api.texts("TH.1349120865") == ["Hello."]
    assert desk.api.typing[0] == "wamid.In_1=="
    assert await desk.name("TH.1349120865") == "Анна"


@on_sqlite
async def test_places_contacts_stickers_and_quotes_become_text(desk, model):
    model.will("Oolong is 300 baht.")
    await desk.ask(1, "How much?")
    message, ours = desk.api.message, desk.api.sent[0]["id"]
    contact = {"name": {"formatted_name": "Boris"}, "phones": [{"phone": "+7 900 111-22-33"}]}
    await desk.post(
        message(2, {"location": {"latitude": 13.72, "longitude": 100.53, "name": "Home"}}),
        message(3, {"contacts": [contact]}),
        message(4, {"sticker": {"id": "5", "mime_type": "image/webp"}}),
        message(5, "This", context={"from": "15550783881", "id": ours}),
        message(6, "That", context={"id": ours.lower()}),
        message(7, "Look", context={"forwarded": True}),
        message(8, {"button": {"payload": "p", "text": "Stop"}}, context={"id": "wamid.9"}),
    )
    assert (await desk.heard())[1:] == [
        "[Location: Home, latitude 13.72, longitude 100.53]",
        "[Contact: Boris, +7 900 111-22-33]",
        "[Sticker]",
        "[In reply to: Oolong is 300 baht.]\nThis",
        "[In reply to an earlier message]\nThat",
        "[Forwarded]\nLook",
        "Stop",
    ]


@on_sqlite
async def test_the_24_hours_are_said_in_the_run_and_the_transcript(desk, clock):
    assert "within 24 hours" in str((await desk.tell()).error)
    await desk.ask(1)
    clock.advance(seconds=24 * 3600 - 1)
    assert (await desk.tell("In time.", to=int(whatsapp.wa_id(5)))).status == "succeeded"
    clock.advance(seconds=2)
    run = await desk.tell("Late.")
    assert run.status == "failed" and "within 24 hours" in str(run.error)
    assert "within 24 hours" in (await desk.settled())["delivery_error"]
    assert desk.api.texts() == ["Noted.", "In time."] and desk.api.dropped == []


async def test_a_failed_status_marks_the_message_that_was_accepted(desk, database_url):
    for id in (1, 2, 3):
        await desk.ask(id)
    api, (first, second, third) = desk.api, desk.api.sent
    del second["biz_opaque_callback_data"]
    await post(desk, change(777, statuses=[api.status(third, code=131047)]))
    assert await desk.shop.transcripts.latest(failed=True) == []
    statuses = [
        api.status(first, code=131047),
        api.status(second, code=131026, title="Message undeliverable"),
        api.status(first, "sent"),
        api.status(third, "read"),
        api.status({"id": "wamid.Other", "to": third["to"]}, code=131026),
    ]
    await post(desk, change(statuses=statuses))
    ours = (await desk.messages())[1::2]
    assert [each["delivery"] for each in ours] == ["failed", "failed", "sent"]
    assert "within 24 hours" in ours[0]["delivery_error"]
    assert "131026): Message undeliverable" in ours[1]["delivery_error"]
    assert len(await desk.shop.transcripts.latest(failed=True)) == 1
    await desk.shop.erase_customer(desk.driver.customer(5))
    await post(desk, change(statuses=statuses))
    assert cells_with(database_url, third["to"]) == cells_with(database_url, "wamid") == []


@on_sqlite
async def test_a_failed_status_that_overtakes_the_answer_is_kept(desk):
    await desk.ask(1)
    desk.api.gate.clear()
    telling = asyncio.create_task(desk.tell("Overtaken."))
    [held] = await eventually(lambda: [r for r in desk.api.requests if b"Overtaken" in r.body])
    status = desk.api.status({**json.loads(held.body), "id": "wamid.New"}, code=131047)
    await post(desk, change(statuses=[status]))
    desk.api.gate.set()
    assert "within 24 hours" in str((await telling).error)
    assert (await desk.settled())["delivery"] == "failed"


@on_sqlite
async def test_which_errors_are_final(desk):
    channel = desk.shop.messaging.channels["whatsapp"]
    api = channel.api(await channel.settings())
    for answer, final, words in [
        (whatsapp.BUSY, False, "Try again later"),
        (refusal(131056, "Too many to one user."), False, "Try again later"),
        (refusal(190, f"Bad token {whatsapp.TOKEN}", 401), False, "Bad token …. Check"),
        (refusal(1, "Unknown.", 500), False, "Unknown"),
        (Reply("<h1>Forbidden</h1>", 403), False, "no proper answer"),
        (refusal(131047, "Re-engagement message"), True, "within 24 hours"),
        (refusal(131030, "Not in the allowed list."), True, "test number"),
        (refusal(368, "Blocked for policy violations.", 403), True, "policy"),
    ]:
        desk.api.refusals.append(answer)
        with pytest.raises(DeliveryFailed, match=words) as failure:
            await api.send("66810000005", "text", {"body": "Hello"}, "r")
        assert failure.value.final is final


@on_sqlite
async def test_a_file_that_cannot_be_had_shows_and_the_token_stays(desk, caplog):
    caplog.set_level(logging.DEBUG)
    api = desk.api
    with Site() as elsewhere:
        api.routes["/lookaside/2"] = Reply(status=302, headers={"Location": elsewhere.url("/")})
        api.routes["/v23.0/1"] = whatsapp.OUTAGE
        api.routes["/v23.0/3"] = refusal(190, f"Bad token {whatsapp.TOKEN}", 401)
        await desk.post(
            api.file(1, "audio", "audio/ogg; codecs=opus", VOICE, url=elsewhere.url("/")),
            api.file(2, "image", "image/png", photo()),
            api.file(3, "document", "application/pdf", b"%PDF", filename="a.pdf", caption="Paid"),
            api.file(4, "video", "video/mp4", bytes(limits.ATTACHMENT_BYTES + 1)),
        )
        assert elsewhere.requests == []
    files = [(a["name"], a["error"]) for each in await desk.messages() for a in each["attachments"]]
    assert files == [
        ("voice.ogg", None),
        ("photo.png", "unavailable"),
        ("a.pdf", "unavailable"),
        ("video.mp4", "too_large"),
    ]
    assert "Paid" in await desk.heard() and "/lookaside/4?hash=x" not in api.paths
    assert "Bad token" in caplog.text and whatsapp.TOKEN not in caplog.text


@on_sqlite
async def test_files_go_as_the_kind_that_whatsapp_takes(desk):
    await desk.ask(1)
    large = attachment("large.png", photo() + bytes(6_000_000))
    table = attachment("заказ.csv", b"a,b\n1,2\n", "text/csv")
    await desk.send_files(attachment("a.png", photo()), large, table)
    kinds = [(each["type"], each[each["type"]].get("filename")) for each in desk.api.sent[1:]]
    assert kinds == [("image", None), ("document", "large.png"), ("document", "заказ.csv")]
    refused = await desk.send_files(attachment("a.zip", b"PK\3\4", "application/zip"))
    assert "supported type" in refused["delivery_error"]


@on_sqlite
async def test_many_buttons_make_a_list_under_a_long_text(desk):
    await desk.ask(1)
    labels = [f"Вторник, 5 марта, у доктора Ивановой, в {hour}:00" for hour in range(9, 19)]
    assert (await desk.tell("**Время** есть. " * 200, buttons=labels)).status == "succeeded"
    assert desk.api.sent[-1]["interactive"]["action"]["button"] == "Choose"
    assert "".join(desk.api.texts()).count("*Время*") == 200
    assert f"10. {labels[9]}" in desk.api.texts()[-1]
    await desk.post(desk.api.press(2, 9))
    assert (await desk.heard())[-1] == labels[9]
    link = (await desk.http.post(f"{API}/whatsapp/links", json={"customer": "anna"})).json()
    assert link["url"] == f"https://wa.me/15550783881?text={link['code']}"


LABELS = st.text("aя ก้😀[]\n", min_size=1, max_size=limits.BUTTON_CHARS).filter(str.strip)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(LABELS, min_size=1, max_size=limits.BUTTONS_PER_MESSAGE))
def test_any_labels_fit_differ_and_come_back_whole(labels):
    message = {"interactive": outgoing.interactive(Part("Text", tuple(labels)), "Choose")}
    choices = whatsapp.choices(message)
    assert [outgoing.label_in(each["id"]) for each in choices] == labels
    assert len({each["title"] for each in choices}) == len(labels)
    assert max(parts.length(each["title"]) for each in choices) <= (20 if len(labels) <= 3 else 24)


@on_sqlite
async def test_one_usable_sender_is_enough_and_empty_fields_lose_nothing(desk):
    message, hidden = desk.api.message, "TH.1349120865"
    file = desk.api.file(5, "image", "image/png", photo(), caption="Five", filename=None)
    await post(
        desk,
        change(
            messages=[
                message(1, "One", user=hidden) | {"from": ""},
                message(2, "Two", from_user_id="TH.ENT.1349120865"),
                message(3, "Three") | {"from": f"+{whatsapp.wa_id(5)}"},
                message(4, "Four", context={"id": ""}, contacts=None),
                file,
            ]
        ),
    )
    assert await desk.heard(hidden) == ["One"]
    assert await desk.heard() == ["Two", "Three", "Four", "Five"]
    await desk.settled()
    status = desk.api.status(desk.api.messages()[0], code=131026) | {"recipient_user_id": ""}
    await post(desk, change(statuses=[status]))
    assert len(await desk.shop.transcripts.latest(failed=True)) == 1
