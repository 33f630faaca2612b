"""A served shop with one messenger, as the tests of LINE and WhatsApp use it."""

from contextlib import asynccontextmanager

from tests.support.serving import serving
from tests.support.waiting import eventually

API = "/api/projects/shop"


@asynccontextmanager
async def open_desk(open_shop, driver, env="", **settings):
    """The agent answers with `Re:` and what it was told. The process `tell` sends its input."""
    fields = {name: f"{{{{ input.{name} }}}}" for name in ("to", "text", "buttons")}
    process = {"nodes": [{"send": {"channel": driver.name, **fields}}]}
    section = {driver.name: {"agent": "clerk", **driver.settings, **settings}}
    files = {"processes/tell.yaml": process, ".env": env}
    async with open_shop(files, telegram=None, **section) as shop, serving(shop) as http:
        yield Desk(shop, http, driver)


class Desk:
    def __init__(self, shop, http, driver):
        self.shop, self.http, self.driver, self.api = shop, http, driver, driver.api

    async def post(self, *events, **options):
        return (await self.driver.post(self.http, *events, **options)).status_code

    async def conversation(self, user=5):
        [found] = await self.shop.transcripts.latest(customer=self.driver.customer(user))
        return found

    async def name(self, user=5):
        return (await self.conversation(user))["customer_name"]

    async def messages(self, user=5):
        id = (await self.conversation(user))["id"]
        return (await self.shop.transcripts.messages(id, limit=1000))["messages"]

    async def heard(self, user=5):
        return [each["text"] for each in await self.messages(user) if each["author"] == "customer"]

    async def settled(self, user=5):
        """Wait until the last message is ours, and was sent or given up. Return it."""

        async def last():
            message = (await self.messages(user))[-1]
            return message.get("delivery") in ("sent", "failed") and message

        return await eventually(last)

    async def ask(self, id, content="Hello", user=5, **more):
        assert await self.post(self.api.message(id, content, user, **more)) == 200
        return await self.settled(user)

    async def tell(self, text="News.", to=None, buttons=()):
        to = to or self.driver.customer(5)
        return await self.shop.run("tell", {"to": to, "text": text, "buttons": list(buttons)})

    async def send_files(self, *attachments):
        route = f"{API}/conversations/{(await self.conversation())['id']}/messages"
        (await self.http.post(route, json={"attachments": attachments})).raise_for_status()
        return await self.settled()
