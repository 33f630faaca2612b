"""A whole channel in one file. Its messenger is the two lists below."""

import time

from deskhand.channels import Channel
from deskhand.channels.webhooks import json_body
from deskhand.config.channels import ChannelSection
from deskhand.conversations.conversation import Thread
from deskhand.conversations.inbox import Incoming
from deskhand.errors import SendFailed, Unauthorized

SENT = []
REFUSALS = []


class ToySettings(ChannelSection):
    password: str


class Toy(Channel[ToySettings]):
    name = "toy"
    customer_prefix = "toy:"
    settings_type = ToySettings
    part_units = 1000

    async def receive(self, request, settings):
        if request.headers.get("password") != settings.password:
            raise Unauthorized("Send the password.")
        body = await json_body(request)
        thread = Thread("toy", f"toy:{body['user']}", str(body["user"]))
        return [Incoming(f"toy:{body['id']}", thread, body["text"], time.time())]

    async def thread_of(self, to, *, is_customer):
        if not to.startswith("toy:"):
            raise SendFailed("Send to toy:USER.")
        return Thread("toy", to, to.removeprefix("toy:"))

    async def deliver(self, delivery):
        if REFUSALS and (refusal := REFUSALS.pop(0)):
            raise refusal
        SENT.append((delivery.conversation.address, delivery.part.text))
