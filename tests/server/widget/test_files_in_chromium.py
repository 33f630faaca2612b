"""Attachments in the widget, on pages with the strictest policy that the manual promises."""

import base64
import io
import secrets

import pytest
from PIL import Image
from playwright.async_api import expect

from deskhand import limits
from tests.support.widget import Caller, announce, signed_tag

pytestmark = [pytest.mark.slow, pytest.mark.asyncio(loop_scope="module")]

API = "/api/projects/shop"
SVG = b'<svg xmlns="http://www.w3.org/2000/svg"><script>localStorage.ran = 1</script></svg>'


def photo():
    Image.new("RGB", (900, 600), (200, 30, 40)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def file(name, data, type="application/octet-stream"):
    return {"name": name, "mimeType": type, "buffer": data}


async def attach(chat, *files):
    if not await chat.box.is_visible():
        await chat.launcher.click()
    async with chat.page.expect_file_chooser() as chooser:
        await chat.page.get_by_role("button", name="Attach a file").click()
    await (await chooser.value).set_files(files)


async def saved(chat, name):
    async with chat.page.expect_download() as download:
        await chat.page.get_by_role("button", name=f"Save {name}").click()
    download = await download.value
    assert download.suggested_filename == name
    return (await download.path()).read_bytes()


async def test_a_photo_is_shown_and_an_svg_is_only_saved(visit, shop):
    chat = await visit(tag=signed_tag(customer := secrets.token_hex(4), shop.server.url))
    await attach(chat, file("slip.png", photo(), "image/png"), file("wrong.txt", b"No"))
    await chat.page.get_by_role("button", name="Remove wrong.txt").click()
    await chat.page.get_by_role("button", name="Send").click()
    await chat.settles_on("OK.")
    colour = "canvas => [...canvas.getContext('2d').getImageData(5, 5, 1, 1).data]"
    assert await chat.page.locator(".mine canvas").evaluate(colour) == [200, 30, 40, 255]
    assert await chat.page.get_by_text("wrong.txt").count() == 0
    assert await saved(chat, "slip.png") == photo()

    svg = {"name": "map.svg", "type": "image/svg+xml", "data": base64.b64encode(SVG).decode()}
    shop.server.client("admin").post(
        f"{API}/conversations/widget:{customer}/messages", json={"attachments": [svg]}
    ).raise_for_status()
    await chat.page.evaluate(
        "const make = URL.createObjectURL;"
        " URL.createObjectURL = (blob) => { window.blobType = blob.type; return make(blob); }; 0"
    )
    assert await saved(chat, "map.svg") == SVG
    assert await chat.page.evaluate("window.blobType") == "application/octet-stream"
    assert await chat.page.evaluate("localStorage.ran") is None
    assert chat.errors == []


async def test_files_can_be_pasted_and_dropped_within_the_limits(visit):
    give = """(box, [how, sizes]) => {
        const data = new DataTransfer();
        for (const size of sizes) data.items.add(new File([new Uint8Array(size)], `${how}.bin`));
        const options = { bubbles: true, clipboardData: data, dataTransfer: data };
        box.dispatchEvent(new (how === "paste" ? ClipboardEvent : DragEvent)(how, options));
    }"""
    chat = await visit()
    await chat.launcher.click()
    await chat.box.evaluate(give, ["paste", [1, limits.ATTACHMENT_BYTES + 1]])
    await expect(chat.notice).to_contain_text("paste.bin is over 10 MB")
    await chat.box.evaluate(give, ["drop", [0]])
    await expect(chat.notice).to_contain_text("drop.bin is empty")
    await chat.box.evaluate(give, ["drop", [1] * 10])
    await expect(chat.notice).to_have_text("A message can have 10 files at most.")
    await expect(chat.page.locator(".chips .name")).to_have_text(["paste.bin"] + ["drop.bin"] * 9)
    await chat.page.locator("input[type=file]").dispatch_event("cancel")
    await expect(chat.box).to_be_visible()


async def test_a_large_file_outlives_a_lost_connection_and_a_reload(visit):
    chat, data = await visit(), secrets.token_bytes(6 * 2**20)
    await chat.page.route("**/widget/messages", lambda route: route.abort())
    await attach(chat, file("scan.bin", data))
    await chat.say("My scan")
    await attach(chat, file("draft.txt", b"Later"))
    await expect(chat.notice).to_contain_text("No connection")
    await chat.page.reload()
    await chat.page.unroute_all(behavior="ignoreErrors")
    await chat.settles_on("My scan", "OK.")
    await expect(chat.page.locator(".chips .name")).to_have_text(["draft.txt"])
    assert await saved(chat, "scan.bin") == data


async def test_refused_files_go_back_into_the_box(visit):
    chat = await visit()
    await attach(chat, *(file(f"{n}.bin", bytes(4 * 2**20)) for n in range(2)))
    await chat.say("Both")
    await expect(chat.notice).to_contain_text("no room")
    await expect(chat.box).to_have_value("Both")
    await chat.page.get_by_role("button", name="Remove 0.bin").click()
    await expect(chat.page.locator(".chips .name")).to_have_text(["1.bin"])


async def test_a_file_that_a_reload_has_lost_is_asked_for_again(visit):
    chat = await visit(before="IDBFactory.prototype.open = () => { throw new Error('No'); }")
    await attach(chat, file("note.txt", b"Hello"))
    await chat.page.reload()
    await chat.say("See the note")
    await expect(chat.notice).to_contain_text("note.txt is empty or cannot be read")
    await expect(chat.box).to_have_value("See the note")


async def test_the_page_hears_a_refusal_that_comes_before_the_upload_ends(visit, shop):
    chat = await visit(tag=signed_tag(secrets.token_hex(4), shop.server.url))
    neighbour, size = Caller(shop, address="127.0.0.1"), limits.MESSAGE_REQUEST_BYTES
    with announce(shop, neighbour, size), announce(shop, neighbour, size):
        await attach(chat, file("scan.bin", bytes(6 * 2**20)))
        await chat.say("My scan")
        await expect(chat.notice).to_contain_text("Wait a minute")
    await expect(chat.box).to_have_value("My scan")
    await expect(chat.page.locator(".chips .name")).to_have_text(["scan.bin"])
