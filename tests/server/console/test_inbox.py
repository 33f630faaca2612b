"""The inbox's routes, over plain HTTP."""

import io
import re
import secrets
import socket
import wave
from concurrent.futures import ThreadPoolExecutor

import pytest

from deskhand import limits
from tests.support.console import PASSWORD, Person
from tests.support.files import attachment, photo
from tests.support.model_server import Call


def waiting(shop, api, text="A person, please", **more):
    id = f"chat-{secrets.token_hex(4)}"
    shop.model.will(Call("hand_off", {"reason": "A torn bag"}), "One moment.")
    body = {"text": text, "customer": id, "conversation": id, **more}
    api.post("/agents/support/messages", json=body).raise_for_status()
    return id


def from_script(person, path, query, **body):
    headers = {"X-CSRF-Token": person.csrf}
    return person.http.post(f"/console/inbox/{path}", params=query, headers=headers, **body)


def written(api, id):
    found = api.get(f"/conversations/{id}/messages?internal=true").json()["messages"]
    return [each for each in found if each["author"] == "person"]


def test_only_the_parts_that_changed_are_sent(shop, api, manager):
    id = waiting(shop, api)
    first = manager.get("/console/inbox/updates", tab="all", id=id).json()["parts"]
    known = {name: part["version"] for name, part in first.items()}
    assert "A torn bag" in first["open"]["html"] and "A person, please" in first["list"]["html"]
    assert manager.get("/console/inbox/updates", tab="all", id=id, **known).json()["parts"] == {}
    waiting(shop, api)
    changed = manager.get("/console/inbox/updates", tab="all", id=id, **known).json()["parts"]
    assert list(changed) == ["list"]
    api.delete(f"/customers/{id}").raise_for_status()
    erased = manager.get("/console/inbox/updates", tab="all", id=id, **known).json()["parts"]
    assert "no such conversation" in erased["open"]["html"] and id not in erased["open"]["html"]
    assert manager.get("/console/conversation", id=id).status_code == 404


def test_a_reply_shows_its_marks_but_a_customers_text_and_a_note_do_not(shop, api, manager):
    id = f"chat-{secrets.token_hex(4)}"
    shop.model.will("**Puer <b>** is `dark`: [prices](https://shop.example/?a=1&b=2)")
    api.post("/agents/support/messages", json={"text": "**Tea?**", "conversation": id})
    from_script(manager, "messages", {"id": id}, data={"text": "*Call*", "mode": "note"})
    parts = manager.get("/console/inbox/updates", tab="all", id=id).json()["parts"]
    assert re.findall(r'class="bubble"[^>]*>(.*?)</p>', parts["open"]["html"]) == [
        "**Tea?**",
        "<strong>Puer &lt;b&gt;</strong> is <code>dark</code>: "
        "prices (https://shop.example/?a=1&amp;b=2)",
        "*Call*",
    ]
    for listed in (parts["list"]["html"], manager.get("/console/conversations").text):
        assert "Puer &lt;b&gt; is dark: prices" in listed


def test_the_loser_of_a_race_is_told_who_won(shop, api, owner, manager):
    id = waiting(shop, api)
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda who: from_script(who, "take", {"id": id}), (owner, manager)))
    won, lost = sorted(answers, key=lambda answer: answer.status_code)
    assert (won.status_code, lost.status_code) == (204, 409)
    winner = api.get(f"/conversations/{id}").json()["assignee"]
    assert lost.json()["error"]["message"].startswith(f"{winner} has taken")


@pytest.mark.parametrize("mode", ["reply", "note"])
def test_a_message_that_is_sent_again_is_kept_once(shop, api, manager, mode):
    id = waiting(shop, api)
    for key in ("first", "first", "second"):
        form = {"text": "Yes", "mode": mode, "key": key}
        from_script(manager, "messages", {"id": id}, data=form).raise_for_status()
    assert [each.get("internal", False) for each in written(api, id)] == [mode == "note"] * 2


@pytest.mark.parametrize(
    ("sizes", "length", "status"),
    [
        ([limits.ATTACHMENT_BYTES + 1], limits.ATTACHMENT_BYTES + 500, 413),
        ([100], limits.ATTACHMENT_BYTES * 2, 413),
        ([1] * (limits.ATTACHMENTS_PER_MESSAGE + 1), 5000, 400),
    ],
)
def test_files_past_a_limit_are_refused_before_they_are_read(shop, manager, sizes, length, status):
    [cookie] = manager.http.cookies.jar
    query = "".join(f"&file_bytes={size}" for size in sizes)
    with socket.create_connection(("127.0.0.1", shop.server.port), timeout=60) as connection:
        connection.sendall(
            f"POST /console/inbox/messages?id=any{query} HTTP/1.1\r\nHost: shop\r\n"
            f"Cookie: {cookie.name}={cookie.value}\r\nX-CSRF-Token: {manager.csrf}\r\n"
            "Content-Type: multipart/form-data; boundary=b\r\n"
            f"Content-Length: {length}\r\n\r\n".encode()
        )
        assert int(connection.recv(100).split()[1]) == status


def test_a_file_of_the_largest_size_is_sent_but_not_as_a_note(shop, api, manager):
    id, data = waiting(shop, api), bytes(limits.ATTACHMENT_BYTES)
    query, files = {"id": id, "file_bytes": len(data)}, {"file": ("счёт.bin", data)}
    as_note = from_script(manager, "messages", query, files=files, data={"mode": "note"})
    assert as_note.json()["error"]["message"] == "A note cannot have attachments."
    from_script(manager, "messages", query, files=files).raise_for_status()
    [[kept]] = [each["attachments"] for each in written(api, id)]
    assert kept["name"] == "счёт.bin"
    assert manager.get("/console/inbox/attachment", file=kept["id"]).content == data


def test_photos_and_recordings_show_in_place_and_nothing_else_does(shop, api, manager):
    with wave.open(voice := io.BytesIO(), "wb") as recording:
        recording.setparams((1, 2, 8000, 0, "NONE", ""))
        recording.writeframes(bytes(800))
    files = [
        attachment("slip.png", photo()),
        attachment("voice.wav", voice.getvalue(), "audio/wav"),
        attachment("logo.svg", b'<svg xmlns="http://www.w3.org/2000/svg"/>', "image/svg+xml"),
        attachment("page.png", b"<html><script></script>", "image/png"),
    ]
    page = manager.get("/console/conversation", id=waiting(shop, api, attachments=files)).text
    assert re.findall(r'<(\w+) [^>]*src="/console/inbox/attachment', page) == ["img", "audio"]
    served = [manager.get(to) for to in re.findall(r'href="([^"]+/attachment[^"]+)"', page)]
    kinds = [each.headers["content-type"] for each in served]
    assert kinds == ["image/png", "audio/wav", *["application/octet-stream"] * 2]
    assert all("sandbox" in each.headers["content-security-policy"] for each in served)


def test_the_customers_records_memory_and_runs_are_beside_the_thread(shop, api, manager):
    shop.model.will(Call("memory_save", {"fact": "Likes smoked tea."}), "Noted.")
    id = "beside"
    api.post("/agents/support/messages", json={"text": "Hi", "customer": id, "conversation": id})
    order = {"value": {"status": "lost at sea"}, "customer": id}
    api.put("/collections/orders/records/b7", json=order).raise_for_status()
    run = api.post("/processes/picky/runs", json={"customer": id}).raise_for_status().json()
    about = manager.get("/console/inbox", id=id).text.partition("<aside")[2]
    for shown in ("status: lost at sea", "Likes smoked tea.", f"/console/runs/{run['id']}"):
        assert shown in about


def test_a_visitor_who_proved_an_order_is_shown_as_its_customer(shop, api, manager):
    order = {"value": {"phone": "555 0199"}, "customer": "proved-buyer"}
    api.put("/collections/orders/records/p7", json=order).raise_for_status()
    shop.model.will(Call("prove-order", {"order": "p7", "phone": "5550199"}), "Found it.")
    api.post("/agents/support/messages", json={"text": "Mine", "conversation": "proving"})
    about = manager.get("/console/inbox", id="proving").text.partition("<aside")[2]
    assert "proved-buyer" in about and "phone: 555 0199" in about
    assert "Unknown customer" not in about


def test_a_search_of_too_many_words_is_refused_in_the_list(manager):
    words = " ".join(f"word{n}" for n in range(limits.SEARCH_WORDS + 1))
    parts = manager.get("/console/inbox/updates", q=words).json()["parts"]
    assert "words at most" in parts["list"]["html"]


def test_a_manager_begins_in_the_inbox_and_an_admin_at_the_data(shop, owner, manager):
    for name, page in (("manager", "/console/inbox"), ("owner", "/console/data")):
        person = Person(shop.server.url)
        assert person.post("/console/sign-in", name=name, password=PASSWORD).url.path == page
        assert person.get("/").url.path == page
