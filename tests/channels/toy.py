"""A whole channel in one file. Its messenger is the two lists below."""

import base64
import time

from deskhand.channels import Channel
from deskhand.channels.links import code_in
from deskhand.channels.webhooks import json_body
from deskhand.config.channels import ChannelSection
from deskhand.conversations.attachments import Upload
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
    features = frozenset({"buttons", "links"})

    async def receive(self, request, settings):
        if request.headers.get("password") != settings.password:
            raise Unauthorized("Send the password.")
        return [await self._read(**each) for each in await json_body(request)]

    async def _read(self, id, user, text, files=()):
        received_at, reply = time.time(), None
        if code := code_in(text):
            text, reply = "(link)", await self.redeem(code, user)
        thread = Thread("toy", await self.links.customer_of(user), user)
        uploads = [Upload(name, type, base64.b64decode(data)) for name, type, data in files]
        return Incoming(f"toy:{id}", thread, text, received_at, reply, uploads)

    async def link_url(self, code, settings):
        return f"toy:{code}"

    async def thread_of(self, to, *, is_customer):
        if not (user := self.links.user_named(to) or await self.links.user_of(to)):
            raise SendFailed("Send to toy:USER, or to a linked customer.")
        return Thread("toy", await self.links.customer_of(user), user)

    async def deliver(self, delivery):
        if REFUSALS and (refusal := REFUSALS.pop(0)):
            raise refusal
        SENT.append(delivery)
