import asyncio
import base64
import io
import json
import threading
import time
from email.parser import BytesParser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from PIL import Image

from deskhand import Project, limits
from deskhand.backup import back_up, restore
from deskhand.conversations import attachments, reading
from deskhand.conversations.attachments import Upload
from deskhand.conversations.conversation import Thread
from deskhand.conversations.inbox import Incoming
from tests.support.channels import on_sqlite, said
from tests.support.files import HTML, SVG, VOICE, attachment, photo
from tests.support.model_server import Call
from tests.support.projects import refused
from tests.support.serving import serving
from tests.support.tables import cells_with
from tests.support.waiting import eventually

API = "/api/projects/shop"


def images_in(request):
    parts = [p for m in request["messages"] if isinstance(m["content"], list) for p in m["content"]]
    urls = [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]
    return [Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))).size for url in urls]


@pytest.fixture
def transcriber():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
            model, file = BytesParser().parsebytes(head + body).get_payload()
            server.heard.append((self.path, self.headers["Authorization"], model.get_payload()))
            known = file.get_filename().endswith((".ogg", ".m4a", ".mp3", ".wav", ".webm"))
            self.send_response(server.faults.pop(0) if server.faults else 200 if known else 400)
            self.end_headers()
            self.wfile.write(json.dumps({"text": "Где мой заказ?"}).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.heard, server.faults = [], []
        url = f"http://127.0.0.1:{server.server_port}/v1"
        server.setting = {"name": "whisper-1", "base_url": url, "api_key": "${BOT}"}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


async def test_the_model_gets_each_kind_once_read(open_shop, model, transcriber, database_url):
    files = [
        attachment("slip.png", photo((4000, 1000))),
        attachment("прайс.csv", "Чай;Цена\nПуэр;589\n".encode("cp1251"), "text/csv; charset=x"),
        attachment("voice.oga", VOICE, "audio/ogg"),
        attachment("torn.jpg", photo(format="JPEG")[:200], "image/jpeg"),
        attachment("odd.amr", b"#!AMR", "audio/amr"),
    ]
    options = {"clerk": {"images": True}, "settings": {"transcriber": transcriber.setting}}
    async with open_shop(**options) as shop:
        await shop.chat("clerk", "", attachments=files, customer="anna", conversation="c")
        await shop.chat("clerk", "And now?", customer="anna", conversation="c")
        for request in model.requests:
            text = json.dumps(request, ensure_ascii=False)
            assert images_in(request) == [(1568, 392)]
            assert all(part in text for part in ("Пуэр", "589", "Где мой заказ?"))
            assert text.count("cannot see") == 2
        assert [heard[::2] for heard in transcriber.heard] == [
            ("/v1/audio/transcriptions", "whisper-1")
        ] * 2
        assert await shop.transcripts.latest(q="прайс")
        assert cells_with(database_url, "Пуэр")
        await shop.erase_customer("anna")
    assert cells_with(database_url, "anna", "slip", "Пуэр", "заказ") == []


@on_sqlite
@pytest.mark.parametrize(("seconds", "heard"), [(3600, [False, True, True]), (0, [False] * 3)])
async def test_a_transcribers_passing_failure_is_tried_again_for_a_while(
    open_shop, model, transcriber, monkeypatch, seconds, heard
):
    monkeypatch.setattr(reading, "_RETRY_SECONDS", seconds)
    transcriber.faults.append(503)
    async with open_shop(settings={"transcriber": transcriber.setting}) as shop:
        for files in ([attachment("voice.ogg", VOICE)], [], []):
            await shop.chat("clerk", "Well?", attachments=files, conversation="c")
    assert ["Где мой заказ?" in str(request) for request in model.requests] == heard
    assert len(transcriber.heard) == 1 + any(heard)


@on_sqlite
async def test_without_the_settings_it_is_told_what_arrived(open_shop, model):
    files = [attachment("slip.png", photo()), attachment("voice.ogg", VOICE)]
    async with open_shop() as shop:
        await shop.chat("clerk", "I paid", attachments=files)
    [text] = model.texts("user")
    assert 'photo: "slip.png"' in text and 'voice note: "voice.ogg"' in text
    assert text.count("cannot see") == 2


@on_sqlite
@pytest.mark.parametrize("most", [0, 1])
async def test_a_photo_that_a_model_refuses_fails_no_turn(open_shop, model, most):
    model.otherwise = lambda request: 400 if len(images_in(request)) > most else "OK."
    async with open_shop(clerk={"images": True}) as shop:
        for width in (10, 20, None):
            files = [attachment("slip.png", photo((width, 5)))] if width else []
            reply = await shop.chat("clerk", "I paid", attachments=files, conversation="c")
            assert reply.text == "OK."
    assert images_in(model.requests[-1]) == [(20, 5)] * most
    assert "could not be shown" in model.texts("user")[0]


@on_sqlite
async def test_only_a_real_photo_is_served_as_one(open_shop):
    files = [
        attachment("../slip\r\n\u202e.png", photo(), "text/html"),
        attachment("a.svg", SVG, "image/svg+xml"),
        attachment("b.html", HTML, "text/html"),
        attachment("c.png", HTML, "image/png"),
    ]
    async with open_shop() as shop, serving(shop) as http:
        body = {"attachments": files, "conversation": "c"}
        (await http.post(f"{API}/agents/clerk/messages", json=body)).raise_for_status()
        kept = (await shop.transcripts.messages("c"))["messages"][0]["attachments"]
        real, *others = [await http.get(f"{API}/attachments/{each['id']}") for each in kept]
        token, _ = await shop.tokens.create("manager", customer="eve")
        hers = {"Authorization": f"Bearer {token}"}
        assert (await http.get(real.url, headers=hers)).status_code == 403
        with refused("not_found"):
            await attachments.load(shop.messaging.log, "another", kept[0]["id"])
    assert (kept[0]["name"], real.headers["Content-Type"], real.content) == (
        "slip  .png",
        "image/png",
        photo(),
    )
    for answer in others:
        assert answer.headers["Content-Type"] == "application/octet-stream"
        assert answer.headers["Content-Disposition"].startswith("attachment")
        assert "sandbox" in answer.headers["Content-Security-Policy"]


@on_sqlite
async def test_what_is_past_a_limit_is_refused_and_nothing_is_stored(open_shop):
    async with open_shop() as shop, serving(shop) as http:
        for files, status, cause in [
            ([attachment("big", bytes(limits.ATTACHMENT_BYTES + 1))], 413, "over 10MB"),
            ([attachment("a", b"a")] * 11, 400, "10 attachments"),
            ([{"name": "a", "data": "not base64!"}], 400, "base64"),
            ([attachment("a", b"")], 400, "empty"),
            ([], 400, "empty"),
        ]:
            answer = await http.post(f"{API}/agents/clerk/messages", json={"attachments": files})
            assert answer.status_code == status and cause in answer.text
        reader, writer = await asyncio.open_connection("127.0.0.1", http.base_url.port)
        head = f"POST {API}/agents/clerk/messages HTTP/1.1\r\nHost: a\r\nContent-Length: {10**9}"
        writer.write(f"{head}\r\n\r\n".encode())
        assert b" 413 " in await reader.readline()
        writer.close()
        assert await shop.transcripts.latest() == []


async def test_a_quota_stops_one_customer_and_a_messenger_keeps_the_name(open_shop):
    quota = {"conversations": {"attachment_quota": 250, "customer_attachment_quota": 100}}
    async with (
        open_shop(settings={**quota, "locale": "ru"}) as one,
        open_shop(settings={**quota, "locale": "ru"}) as two,
    ):

        def send(shop, customer):
            return shop.chat(
                "clerk", "", attachments=[attachment("a.ogg", bytes(60))], customer=customer
            )

        results = await asyncio.gather(
            *(send(shop, "eve") for shop in (one, two) * 2), return_exceptions=True
        )
        assert [getattr(each, "code", None) for each in results].count("quota_exceeded") == 3
        await send(one, "anna")
        context, thread = one.messaging.channels["widget"].context, Thread("widget", "anna")
        incoming = Incoming(
            "m", thread, "Mine", time.time(), uploads=[Upload("b.pdf", "", bytes(60))]
        )
        await context.inbox.accept(incoming, "clerk", await context.settings(), can_refuse=False)
        asked, _ = (await one.transcripts.messages("widget:anna"))["messages"]
        assert [(each["name"], each["error"]) for each in asked["attachments"]] == [
            ("b.pdf", "no_room")
        ]
        assert "сохранить файл b.pdf" in (await said(one, "widget:anna"))[1][1]


async def test_it_survives_a_backup_and_a_restore(lay_out, tmp_path_factory, database_url):
    async with Project.open(folder := lay_out()) as shop:
        await shop.chat(
            "clerk", "", attachments=[attachment("slip.png", photo())], conversation="c"
        )
    new = tmp_path_factory.mktemp("restored")
    await asyncio.to_thread(back_up, folder, new / "shop.zip")
    (new / ".env").write_text(f"DESKHAND_DATABASE_URL={database_url}")
    await asyncio.to_thread(restore, new, new / "shop.zip")
    async with Project.open(new) as shop:
        [kept] = (await shop.transcripts.messages("c"))["messages"][0]["attachments"]
        assert (await attachments.load(shop.messaging.log, "c", kept["id"]))[1] == photo()


@on_sqlite
async def test_an_openai_client_can_send_them(open_shop, model):
    def image(url):
        return {"type": "image_url", "image_url": {"url": url}}

    inline = image("data:image/png;base64," + attachment("", photo())["data"])
    file = {"filename": "a.txt", "file_data": "data:text/plain;base64,U2VuY2hh"}
    parts = [
        {"type": "text", "text": "These?"},
        inline,
        {"type": "file", "file": file},
        image("https://a.example/b.png"),
    ]
    async with open_shop(clerk={"images": True}) as shop, serving(shop) as http:
        body = {"model": "clerk", "messages": [{"role": "user", "content": parts}]}
        (await http.post("/v1/chat/completions", json=body)).raise_for_status()
    text = json.dumps(model.requests[0])
    assert images_in(model.requests[0]) == [(40, 30)]
    assert "Sencha" in text and "An image was attached here" in text


@on_sqlite
@pytest.mark.parametrize("route", [f"{API}/agents/clerk/messages", "/v1/chat/completions"])
async def test_large_bodies_hold_bounded_room_until_their_turns_end(
    open_shop, model, monkeypatch, route
):
    monkeypatch.setattr(limits, "MESSAGE_REQUEST_BYTES", 3 * 2**20)
    monkeypatch.setattr(limits, "MESSAGE_BYTES_IN_FLIGHT", 5 * 2**20)
    file, may_answer = attachment("a.ogg", VOICE + bytes(1_600_000)), threading.Event()
    content = [{"type": "input_audio", "input_audio": {"format": "ogg", "data": file["data"]}}]
    body = {"model": "clerk", "messages": [{"role": "user", "content": content}]}
    body = {"stream": True, **(body if "v1" in route else {"attachments": [file]})}

    def call_then_wait(request):
        if request["messages"][-1]["role"] == "user":
            return Call("datastore_get", {"collection": "notes", "key": "k"})
        return may_answer.wait(60) and "OK."

    async def in_chunks():
        yield json.dumps(body).encode()

    model.otherwise = call_then_wait
    async with open_shop() as shop, serving(shop) as http:
        first, second, third = [(await shop.tokens.create("chat"))[0] for _ in range(3)]

        async def status(token, **options):
            headers = {"Authorization": f"Bearer {token}"}
            async with http.stream("POST", route, headers=headers, **options) as response:
                return response.status_code

        async def has_room():
            return await status(first, json=body) == 200

        found = [await status(token, json=body) for token in (first, first, second, third)]
        assert found == [200, 429, 200, 429] and await status(first, content=in_chunks()) == 429
        may_answer.set()
        await eventually(has_room)
        monkeypatch.undo()
        assert (await http.post(route, json=[[]] * 300_000 + ["x" * 2**19])).status_code == 413
