"""What Telegram's messages hold beside plain text, on the way in and on the way out."""

import io
import json
import logging

import httpx2
import pytest
from PIL import Image

from deskhand import Project, limits
from deskhand.channels.telegram import backlog
from deskhand.channels.telegram.bot import Bot
from deskhand.channels.telegram.updates import parse
from deskhand.conversations.attachments import Upload
from tests.support.channels import said, working
from tests.support.site import Site
from tests.support.telegram import TOKEN, refusal, update
from tests.support.waiting import eventually

FILE = {"file_id": "f", "file_unique_id": "f"}
FRAME = {**FILE, "width": 9, "height": 9, "duration": 1}
PLACE = {"latitude": 13.75, "longitude": 0.0}
ORIGIN = {"type": "hidden_user", "date": 1, "sender_user_name": "Bank"}
LINK = {"type": "text_link", "offset": 3, "length": 4, "url": "https://a.example/1"}
BOLD = {"type": "bold", "offset": 0, "length": 2}
PAID = update(1, "Order 1002 is paid")["message"]
TOPIC = update(7, None, forum_topic_created={"name": "Tea", "icon_color": 1})["message"]
RICH = [
    {"type": "paragraph", "text": ["See ", {"type": "url", "text": "it", "url": "http://a"}]},
    {"type": "list", "items": [{"label": "1.", "blocks": [{"type": "paragraph", "text": "Puer"}]}]},
]


def read(**fields):
    return parse(update(9, **{"text": None} | fields)).message


def picture(width, height):
    Image.new("RGB", (width, height)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ({"text": "😀 this one", "entities": [BOLD, LINK]}, "😀 this (https://a.example/1) one"),
        ({"caption": "It this", "caption_entities": [LINK]}, "It this (https://a.example/1)"),
        ({"text": "No", "reply_to_message": PAID}, "[In reply to: Order 1002 is paid]\nNo"),
        (
            {"text": "No", "reply_to_message": PAID, "quote": {"text": "1002", "position": 6}},
            "[In reply to: 1002]\nNo",
        ),
        (
            {"text": "No", "reply_to_message": PAID | {"text": "", "photo": [FRAME]}},
            "[In reply to: [File: photo.jpg]]\nNo",
        ),
        (
            {"text": "No", "external_reply": {"origin": ORIGIN}},
            "[In reply to an earlier message]\nNo",
        ),
        ({"text": "Hi", "reply_to_message": TOPIC}, "Hi"),
        ({"text": "Paid", "forward_origin": ORIGIN}, "[Forwarded from: Bank]\nPaid"),
        ({"contact": {"phone_number": "+66 81", "first_name": "Ann"}}, "[Contact: Ann, +66 81]"),
        ({"location": PLACE}, "[Location: latitude 13.75, longitude 0.0]"),
        (
            {"location": PLACE, "venue": {"location": PLACE, "title": "Home", "address": "Soi 5"}},
            "[Location: Home, Soi 5, latitude 13.75, longitude 0.0]",
        ),
        (
            {
                "sticker": FRAME
                | {"type": "regular", "is_animated": 0, "is_video": 0, "emoji": "👍"}
            },
            "[Sticker: 👍]",
        ),
        ({"dice": {"emoji": "🎲", "value": 4}}, "[Dice: 🎲, 4]"),
        (
            {"checklist": {"title": "Buy", "tasks": [{"id": 1, "text": "Tea"}]}},
            "[Checklist: Buy, Tea]",
        ),
        (
            {"story": {"chat": PAID["chat"], "id": 1}},
            "[A message that cannot be shown here: story]",
        ),
        ({"rich_message": {"blocks": RICH}}, "See it (http://a)\n1.\nPuer"),
    ],
)
def test_what_a_message_holds_becomes_text(fields, text):
    message = read(**fields)
    assert message.whole_text == text and message.summary


@pytest.mark.parametrize(
    ("fields", "name", "media_type"),
    [
        ({"voice": FRAME}, "voice.ogg", "audio/ogg"),
        ({"video": FRAME}, "video.mp4", "video/mp4"),
        ({"video_note": FRAME | {"length": 9}}, "video.mp4", "video/mp4"),
        ({"animation": FRAME, "document": FILE}, "animation.mp4", "video/mp4"),
        (
            {"audio": FRAME | {"file_name": "a.mp3", "mime_type": "audio/mpeg"}},
            "a.mp3",
            "audio/mpeg",
        ),
        ({"document": FILE | {"file_name": "счёт.pdf"}}, "счёт.pdf", ""),
    ],
)
def test_each_kind_of_file_is_found(fields, name, media_type):
    file = read(**fields).file
    assert (file.file_id, file.file_name, file.mime_type) == ("f", name, media_type)


async def test_an_album_gets_one_answer_and_no_log_has_the_token(lay_out, bot, model, caplog):
    caplog.set_level(logging.DEBUG)
    async with Project.open(lay_out()) as shop, working(shop):
        for number, caption in enumerate(({"caption": "Order 1001 came torn"}, {}, {}), 1):
            bot.write(None, photo=bot.photo(picture(9, number)), media_group_id="77", **caption)
            await eventually(lambda number=number: len(bot.downloads) == number)
        await eventually(bot.texts)
        *theirs, _ = (await shop.transcripts.messages("telegram:5"))["messages"]
    sizes = [file["size"] for message in theirs for file in message["attachments"]]
    assert sizes == [len(picture(9, number)) for number in (1, 2, 3)]
    [asked] = model.texts("user")
    assert "came torn" in asked and asked.count("photo.jpg") == 3 and bot.texts() == ["OK."]
    assert "/file/bot…/" in caplog.text and TOKEN.partition(":")[2] not in caplog.text


async def test_a_file_that_cannot_be_had_is_named_in_the_projects_language(
    lay_out, bot, monkeypatch
):
    monkeypatch.setattr(limits, "ATTACHMENT_BYTES", 10)
    bot.write(None, document=bot.file(b"x" * 11, file_name="stated.pdf"))
    bot.write(None, document=bot.file(b"x" * 11, file_name="unstated.pdf", file_size=None))
    bot.write(None, document=FILE | {"file_name": "gone.pdf"}, caption="My slip")
    bot.write("/id")
    bot.write("/start link_old")
    bot.write("я" * (limits.MESSAGE_CHARS + 1))
    async with Project.open(lay_out(settings={"locale": "ru"})) as shop, working(shop):
        await eventually(lambda: len([text for text in bot.texts() if text != "OK."]) == 6)
        messages = (await shop.transcripts.messages("telegram:5"))["messages"]
    errors = [file["error"] for message in messages for file in message["attachments"]]
    assert errors == ["too_large", "too_large", "unavailable"] and bot.downloads == ["file1"]
    assert "My slip" in [message["text"] for message in messages]
    assert all(text == "OK." or not text.isascii() for text in bot.texts())


async def test_a_slow_file_holds_up_only_its_own_chat(lay_out, bot, monkeypatch):
    monkeypatch.setattr(backlog, "_WAIT_SECONDS", 0.05)
    bot.may_download.clear()
    bot.write(None, document=bot.file(b"Paid", file_name="slip.txt"), caption="My slip")
    async with Project.open(lay_out()) as shop, working(shop):
        await eventually(lambda: bot.downloads)
        bot.write("Did it come?")
        bot.write(user=6)
        await eventually(lambda: bot.texts(6))
        assert len(bot.unconfirmed) == 3 and not bot.texts(5)
        bot.may_download.set()
        await eventually(lambda: not bot.unconfirmed)
        messages = (await shop.transcripts.messages("telegram:5"))["messages"]
    written = [each["text"] for each in messages if each["author"] == "customer"]
    assert written == ["My slip", "Did it come?"]
    assert (bot.downloads, bot.texts(6)) == (["file0"], ["OK."])


async def test_after_a_failure_a_chats_updates_are_stored_again_in_order():
    stored, failures = [], [OSError("The disk is full.")]

    async def store(update):
        if failures:
            raise failures.pop()
        stored.append(update.update_id)

    polled, waiting = [update(1), update(2), update(3, user=6)], backlog.Backlog(store)
    with pytest.raises(OSError, match="full"):
        await waiting.take(polled)
    assert stored == [3] and await waiting.take(polled) == 4
    assert [id for id in stored if id != 3] == [1, 2]


async def test_a_reply_goes_to_its_topic_if_that_is_there(lay_out, bot):
    bot.lost_topics.add(8)
    async with Project.open(lay_out()) as shop, working(shop):
        for number, topic in enumerate((7, 8, None), 1):
            bot.write(message_thread_id=topic, is_topic_message=bool(topic))
            await eventually(lambda number=number: len(bot.sent) == number)
    assert [each.get("message_thread_id") for each in bot.messages] == [7, None, None]


async def test_markup_that_is_refused_or_too_much_goes_as_plain_text(lay_out, bot, model):
    model.will("**a < b** [c](https://d)", "**a** " * 101)
    bot.refusals = [refusal(400, "Bad Request: can't parse entities")]
    async with Project.open(lay_out()) as shop, working(shop):
        for number in (1, 2):
            bot.write()
            await eventually(lambda number=number: len(bot.sent) == number)
    assert bot.texts() == ["a < b c (https://d)", "a " * 101]
    assert not any("parse_mode" in each for each in bot.messages)


async def test_a_double_tap_is_one_message_and_the_choice_stays_in_sight(lay_out, bot):
    send = {"channel": "telegram", "to": 5, "text": "When?", "buttons": ["Today", "#2"]}
    async with Project.open(lay_out({"processes/ask.yaml": {"nodes": [{"send": send}]}})) as shop:
        await shop.run("ask", {})
        [question] = bot.messages
        bot.press(question, 1)
        bot.press(question, 1)
        async with working(shop):
            await eventually(lambda: "OK." in bot.texts() and not bot.unconfirmed)
        assert (await said(shop, "telegram:5"))[1:] == [("customer", "#2"), ("agent", "OK.")]
    assert bot.methods.count("answerCallbackQuery") == 2
    assert question["edited_markup"]["inline_keyboard"] == [
        [{"text": "✓ #2", "callback_data": "#1"}]
    ]


async def test_a_picture_that_is_refused_as_a_photo_goes_as_a_file(lay_out, bot):
    files = [Upload("a.png", "", picture(9, 9)), Upload("чек.png", "", picture(9, 900))]
    async with Project.open(lay_out()) as shop, working(shop):
        bot.write()
        await eventually(bot.texts)
        await shop.messaging.handoffs.reply("telegram:5", "anna", "", files)
        await eventually(lambda: len(bot.uploads) == 2)
    assert bot.uploads == [
        (5, kind, file.name, file.data)
        for kind, file in zip(("photo", "document"), files, strict=True)
    ]


def test_a_null_is_a_field_that_was_left_out():
    given = update(1, "Hello")
    given["message"] |= {"caption": None, "entities": None, "photo": None, "story": None}
    assert parse(given).message.whole_text == "Hello"


@pytest.mark.parametrize("result", [None, {"file_path": None}, {"file_id": "f"}])
async def test_a_file_with_no_path_loses_only_the_file(result):
    with Site() as site:
        site.page(f"/bot{TOKEN}/getFile", json.dumps({"ok": True, "result": result}))
        async with httpx2.AsyncClient() as client:
            upload = await Bot(client, site.origin, TOKEN).download("f", "a.png", "", None)
    assert (upload.error, len(site.requests)) == ("unavailable", 1)
