"""`kill -9` around a handoff loses nothing that the customer, the agent or a person wrote."""

import threading
from collections import Counter

import pytest

from tests.support.model_server import Call
from tests.support.server import Server
from tests.support.waiting import until

ROUTE = "/api/projects/shop/conversations/telegram:5"


@pytest.mark.slow
def test_no_message_is_lost_wherever_the_server_is_killed(lay_out, model, bot, database_url):
    node = {"send": {"channel": "telegram", "to": -100, "text": "{{ input.reason }}"}}
    trigger = {"conversation": {"on": ["waiting"]}}
    files = {"processes/waits.yaml": {"trigger": trigger, "nodes": [node]}}
    folder, ended = lay_out(files, clerk={"handoff": True}), threading.Event()

    def hang(request):
        return ended.wait(120) and "Too late."

    model.will(hang, Call("hand_off", {"reason": "A torn bag"}), hang, hang, "You are welcome.")
    with Server(folder, DESKHAND_DATABASE_URL=database_url) as server:
        http = server.client("manager")

        def crash():
            server.kill()
            server.start()

        def log():
            found = http.get(f"{ROUTE}/messages").json()["messages"]
            return [(each["author"], each["text"]) for each in found]

        def reply(text):
            key = {"Idempotency-Key": text}
            http.post(f"{ROUTE}/messages", json={"text": text}, headers=key).raise_for_status()

        bot.write("A person, please")
        # The first crash comes before the tool's call, and the second between it and the reply.
        for requests in (1, 3):
            until(lambda requests=requests: len(model.requests) == requests)
            crash()
        until(lambda: bot.texts(-100))
        assert http.get(ROUTE).json()["state"] == "waiting"
        bot.write("Hello?")
        crash()
        until(lambda: ("customer", "Hello?") in log())
        reply("We will send a new bag.")
        crash()
        reply("We will send a new bag.")
        bot.write("When?")
        until(lambda: ("customer", "When?") in log())
        reply("Today.")
        http.post(f"{ROUTE}/release").raise_for_status()
        crash()
        assert len(model.requests) == 3
        bot.write("Thank you")
        until(lambda: len(model.requests) == 4)
        crash()
        until(lambda: "You are welcome." in bot.texts())
        ended.set()
        assert log() == [
            ("customer", "A person, please"),
            ("customer", "Hello?"),
            ("person", "We will send a new bag."),
            ("customer", "When?"),
            ("person", "Today."),
            ("customer", "Thank you"),
            ("agent", "You are welcome."),
        ]
        assert all(text in str(model.requests[-1]) for _, text in log()[:-1])
    # Telegram takes no key, so a message that was on its way at a crash may arrive twice.
    assert list(Counter(bot.texts())) == ["We will send a new bag.", "Today.", "You are welcome."]
