"""What is particular to LINE. The contract suite has the rest."""

import io
import logging
import random
from contextlib import ExitStack

import pytest
from PIL import Image

from deskhand import limits
from tests.channels.desk import API, open_desk
from tests.channels.drivers import ORIGIN
from tests.channels.line_driver import LineDriver
from tests.support import line
from tests.support.channels import on_sqlite
from tests.support.files import HTML, VOICE, attachment, photo
from tests.support.site import Reply, Site
from tests.support.tables import cells_with
from tests.support.waiting import eventually, until

USER = line.user_id(5)


@pytest.fixture
def driver(model, clock):
    model.otherwise = lambda request: "Noted."
    with ExitStack() as stack:
        driver = LineDriver(stack)
        driver.api.clock = clock
        yield driver


@pytest.fixture
async def desk(open_shop, driver):
    async with open_desk(open_shop, driver) as desk:
        yield desk


@on_sqlite
async def test_the_signature_covers_the_very_bytes_and_verify_passes(desk):
    assert await desk.post() == 200
    request = line.webhook(desk.api.message(1, "Hello"))
    for changed in (
        {"content": request["content"] + b" "},
        {"headers": {}},
        {"headers": {"X-Line-Signature": "é".encode("latin-1")}},
    ):
        assert (await desk.http.post(line.WEBHOOK, **request | changed)).status_code == 401
    assert (await desk.http.post(line.WEBHOOK, **line.signed(b"{"))).status_code == 400
    assert await desk.shop.transcripts.latest() == []


@on_sqlite
@pytest.mark.parametrize(("setting", "status"), [("secret", 401), ("token", 404)])
async def test_an_empty_secret_or_token_lets_nothing_in(open_shop, driver, setting, status):
    async with open_desk(open_shop, driver, "EMPTY=", **{setting: "${EMPTY}"}) as desk:
        assert await desk.post(desk.api.message(1, "Hello"), secret="") == status
        assert await desk.shop.transcripts.latest() == []


@on_sqlite
async def test_only_private_messages_are_taken_and_a_bad_event_loses_no_other(desk):
    api, group = desk.api, {"type": "group", "groupId": "C" + "a" * 32, "userId": USER}
    ignored = [
        line.event(1, "follow", replyToken="t", follow={"isUnblocked": False}),
        line.event(2, "postback", replyToken="t", postback={"data": "menu=1"}),
        api.message(3, "In a group", source=group),
        api.message(4, "For another program", mode="standby"),
    ]
    assert await desk.post(*ignored) == 200
    assert await desk.shop.transcripts.latest() == []
    broken = [None, {"type": "message"}, api.message(5, {"type": "text", "text": [7]})]
    new_kind = api.message(6, {"type": "hologram"})
    assert await desk.post(*broken, new_kind, api.message(7, "Hello"), is_proper=False) == 200
    assert await desk.heard() == [
        "[A message that cannot be shown here: unreadable]",
        "[A message that cannot be shown here: hologram]",
        "Hello",
    ]


async def test_places_stickers_and_quotes_become_text(desk, model, database_url):
    model.will("Oolong is 300 baht.")
    await desk.ask(1, "How much?")
    ours, api = desk.api.sent[0][-1], desk.api
    place = {"title": "Home", "address": "Silom 5", "latitude": 13.72, "longitude": 100.53}
    sticker = {"packageId": "1", "stickerId": "2", "stickerResourceType": "STATIC"}
    await desk.post(
        api.message(2, {"type": "location", **place}),
        api.message(3, {"type": "sticker", **sticker, "keywords": ["thanks", "bow"]}),
        api.message(4, {"type": "text", "text": "This", "quotedMessageId": ours}),
        api.message(5, {"type": "text", "text": "Again", "quotedMessageId": "1"}),
        api.message(6, {"type": "text", "text": "That", "quotedMessageId": ours[:2]}),
        api.message(7, "Mine", user=6),
        api.message(8, {"type": "text", "text": "Theirs", "quotedMessageId": ours}, user=6),
    )
    assert (await desk.heard())[1:] == [
        "[Location: Home, Silom 5, latitude 13.72, longitude 100.53]",
        "[Sticker: thanks, bow]",
        "[In reply to: Oolong is 300 baht.]\nThis",
        "[In reply to: How much?]\nAgain",
        "[In reply to an earlier message]\nThat",
    ]
    assert (await desk.heard(6))[1] == "[In reply to an earlier message]\nTheirs"
    await desk.shop.erase_customer(f"line:{USER}")
    assert cells_with(database_url, USER) == []


@on_sqlite
async def test_the_name_is_asked_for_once_a_day_and_a_failure_loses_nothing(desk, clock):
    profile = f"/v2/bot/profile/{USER}"
    desk.api.routes[profile] = line.OUTAGE
    assert (await desk.ask(1))["delivery"] == (await desk.ask(2))["delivery"] == "sent"
    assert desk.api.paths.count(profile) == 1
    desk.api.routes.clear()
    for id, seconds, calls in [(3, 600, 2), (4, 600, 2), (5, 86400, 3)]:
        clock.advance(seconds=seconds)
        await desk.ask(id)
        assert desk.api.paths.count(profile) == calls
        assert await desk.name() == "สมชาย"


@on_sqlite
async def test_each_reply_token_is_used_once_while_it_lives(desk, model, clock):
    model.will(lambda request: until(lambda: desk.api.loading) and "ชา" * 3000)
    await desk.ask(1)
    assert desk.api.ways == ["reply", "push"] and desk.api.loading[0] == USER
    conversation = (await desk.conversation())["id"]
    (await desk.http.post(f"{API}/conversations/{conversation}/take")).raise_for_status()
    await desk.post(*(desk.api.message(id, "Hello?") for id in (2, 3, 4, 5)))
    # LINE may let a token die early.
    del desk.api.reply_tokens["token3"]
    await desk.tell("One.")
    await desk.tell("Two.")
    clock.advance(seconds=61)
    await desk.tell("Three.")
    assert desk.api.ways[2:] == ["reply", "reply", "push"]
    assert desk.api.paths.count("/v2/bot/message/reply") == 4


@on_sqlite
async def test_a_push_whose_answer_is_lost_arrives_once(desk):
    desk.api.refusals += [None, line.LOST_ANSWER]
    assert (await desk.tell("a" * 10_000)).status == "succeeded"
    assert (await desk.tell("a" * 5000)).status == "succeeded"
    assert desk.api.texts() == ["a" * 5000] * 3
    first, second, again, third = (each.headers["X-Line-Retry-Key"] for each in desk.api.requests)
    assert second == again and len({first, second, third}) == 3


@on_sqlite
async def test_a_spent_quota_fails_at_once_and_replies_still_go(desk):
    desk.api.pushes_left = 0
    run = await desk.tell()
    assert run.status == "failed" and "Until next month" in str(run.error)
    assert len(desk.api.requests) == 1
    assert (await desk.ask(1))["delivery"] == "sent"


@on_sqlite
async def test_a_message_to_a_user_who_blocked_the_account_shows_as_failed(desk):
    await desk.ask(1)
    desk.api.blocked_by.add(USER)
    await desk.post(line.event(2, "unfollow"))
    assert "has blocked this account" in str((await desk.tell()).error)
    desk.api.blocked_by.clear()
    assert (await desk.tell("Welcome back.")).status == "succeeded"
    assert desk.api.texts() == ["Noted.", "Welcome back."]


@on_sqlite
async def test_a_wrong_token_is_waited_out_and_never_shown(open_shop, driver, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    async with open_desk(open_shop, driver, "LINE=old-token", token="${LINE}") as desk:
        await desk.post(desk.api.message(1, "Hello"))
        await eventually(lambda: "has to wait" in caplog.text)
        (tmp_path / ".env").write_text(f"LINE={line.TOKEN}")
        assert (await desk.settled())["delivery"] == "sent"
    assert "channels.line.token" in caplog.text and driver.api.ways == ["reply"]
    assert not [each for each in ("old-token", line.TOKEN, line.SECRET) if each in caplog.text]


@on_sqlite
async def test_files_come_only_from_line_and_a_lost_one_shows(desk):
    api = desk.api
    with Site() as elsewhere:
        outside = {"type": "external", "originalContentUrl": elsewhere.page("/a.jpg", photo())}
        moved = api.photo(2, b"")
        api.contents["2"] = Reply(status=302, headers={"Location": elsewhere.url("/a.jpg")})
        api.contents["4"] = Reply(b"%PDF-1.4", content_type="application/pdf")
        huge = {"type": "file", "fileName": "big.zip", "fileSize": limits.ATTACHMENT_BYTES + 1}
        await desk.post(
            api.message(1, {"type": "image", "contentProvider": outside}),
            moved,
            api.message(3, huge),
            api.message(4, {"type": "file", "fileName": "สลิป.pdf", "fileSize": 8}),
        )
        assert elsewhere.requests == []
    assert (await desk.heard())[0] == f"[Image: {outside['originalContentUrl']}]"
    files = [(a["name"], a["error"]) for each in await desk.messages() for a in each["attachments"]]
    assert files == [("photo.jpg", "unavailable"), ("big.zip", "too_large"), ("สลิป.pdf", None)]
    assert "/data/v2/bot/message/3/content" not in api.paths


@on_sqlite
async def test_photos_that_are_sent_together_get_one_answer(desk, model):
    events = [desk.api.photo(id, photo()) for id in (1, 2, 3)]
    for index, event in enumerate(events, 1):
        event["message"]["imageSet"] = {"id": "E005", "index": index, "total": 3}
    await desk.post(*events)
    await desk.settled()
    assert len(await desk.heard()) == 3 and len(model.requests) == 1


@on_sqlite
async def test_a_files_address_is_signed_and_ends(desk, clock):
    await desk.ask(1)
    noise = Image.frombytes("RGB", (900, 900), random.Random(1).randbytes(900 * 900 * 3))
    noise.save(large := io.BytesIO(), "PNG")
    await desk.send_files(attachment("tea.png", large.getvalue()), attachment("a.html", HTML))
    _, image, link = desk.api.messages()

    def get(url):
        return desk.http.get(url.removeprefix(ORIGIN), headers={"Authorization": ""})

    assert (await get(image["originalContentUrl"])).content == large.getvalue()
    preview = await get(image["previewImageUrl"])
    assert preview.headers["Content-Type"] == "image/jpeg" and len(preview.content) < 1_000_000
    name, url = link["text"].splitlines()
    page = await get(url)
    assert (name, page.content) == ("a.html", HTML)
    assert page.headers["Content-Type"] == "application/octet-stream"
    root, id, expires, signature = url.rsplit("/", 3)
    other = image["originalContentUrl"].split("/")[-3]
    for wrong in [(other, expires, signature), (id, f"9{expires}", signature), (id, expires, "é")]:
        assert (await get("/".join([root, *wrong]))).status_code == 404
    clock.advance(seconds=limits.LINE_FILE_SECONDS + 1)
    assert (await get(url)).status_code == 404


@on_sqlite
async def test_a_file_with_no_public_address_fails_and_says_why(desk):
    await desk.ask(1)
    for desk.api.endpoint in (None, "https://relay.example/hook"):
        sent = await desk.send_files(attachment("tea.png", photo()))
        assert f"set the webhook URL to https://YOUR_HOST{line.WEBHOOK}" in sent["delivery_error"]


@on_sqlite
async def test_addressees_buttons_and_the_links_address(desk):
    assert "not linked" in str((await desk.tell(to="anna")).error)
    labels = ["Delivery tomorrow morning", "Delivery tomorrow evening"]
    await desk.tell("When?", to=USER, buttons=labels)
    [sent] = desk.api.messages()
    assert sent["text"] == f"When?\n\n1. {labels[0]}\n2. {labels[1]}"
    actions = [item["action"] for item in sent["quickReply"]["items"]]
    assert [(each["label"][:3], each["text"]) for each in actions] == [
        ("1. ", labels[0]),
        ("2. ", labels[1]),
    ]
    link = (await desk.http.post(f"{API}/line/links", json={"customer": "anna"})).json()
    assert link["url"] == f"https://line.me/R/oaMessage/%40216tea/?{link['code']}"


@on_sqlite
async def test_ids_of_any_form_and_empty_fields_lose_no_message(desk):
    message = desk.api.message
    desk.api.reply_tokens["a+b/c.d=="] = (USER, desk.api.clock())
    assert await desk.post(message(1, "One") | {"replyToken": "a+b/c.d=="}) == 200
    await desk.settled()
    assert desk.api.ways == ["reply"]
    events = [
        message(2, "Two") | {"replyToken": ""},
        message(3, "Three", webhookEventId="a.b:3"),
        message(4, "Four", webhookEventId=None),
        message(5, {"type": "text", "text": "Five", "quotedMessageId": "", "keywords": None}),
    ]
    for _ in range(2):
        assert await desk.post(*events, is_proper=False) == 200
    assert await desk.heard() == ["One", "Two", "Three", "Four", "Five"]


@on_sqlite
async def test_a_user_who_comes_back_is_written_to_with_no_look_at_their_profile(desk):
    await desk.ask(1)
    desk.api.routes[f"/v2/bot/profile/{USER}"] = line.refusal(404, "Not found")
    back = line.event(3, "follow", replyToken="t", follow={"isUnblocked": True})
    await desk.post(line.event(2, "unfollow"), back)
    assert (await desk.tell("Welcome back.")).status == "succeeded"


@on_sqlite
async def test_a_recording_that_line_is_still_preparing_is_waited_for(desk):
    answers = [Reply(status=202), Reply(VOICE, content_type="audio/ogg")]
    desk.api.routes["/data/v2/bot/message/1/content"] = lambda request: answers.pop(0)
    await desk.ask(1, {"type": "audio", "contentProvider": {"type": "line"}})
    [file] = (await desk.messages())[0]["attachments"]
    assert (file["error"], file["size"]) == (None, len(VOICE))
