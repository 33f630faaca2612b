from tests.channels.drivers import Driver
from tests.support import whatsapp


class WhatsAppDriver(Driver):
    name = "whatsapp"
    marked_up = "*Puer* is _dark_: see prices (https://shop.example/a_b?x=1&y=2) or `TEA10`."
    customer_writes_first = True

    def __init__(self, stack):
        self.api = stack.enter_context(whatsapp.CloudApi())
        self.settings = self.api.settings

    def customer(self, user):
        return f"whatsapp:{whatsapp.wa_id(user)}"

    def post(self, http, *messages, **options):
        request = whatsapp.webhook(whatsapp.change(messages=messages), **options)
        return http.post(whatsapp.WEBHOOK, **request)

    def write(self, http, id, text, user=5, forged=False):
        secret = "wrong" if forged else whatsapp.SECRET
        return self.post(http, self.api.message(id, text, user), secret=secret)

    open_link = write

    async def write_batch(self, http, messages):
        (await self.post(http, *(self.api.message(*each) for each in messages))).raise_for_status()

    def write_photo(self, http, id, data, caption, user=5):
        return self.post(
            http, self.api.file(id, "image", "image/jpeg", data, user, caption=caption)
        )

    def press(self, http, id, index, user=5):
        return self.post(http, self.api.press(id, index, user))

    async def received(self, http, user=5):
        return self.api.texts(user)

    async def received_files(self, http, user=5):
        contents = [each[each["type"]] for each in self.api.messages(user)]
        return [self.api.media[content["id"]][1] for content in contents if "id" in content]

    def refuse(self, *kinds):
        blocked = whatsapp.refusal(131026, "Message Undeliverable.")
        answers = {"busy": whatsapp.BUSY, "outage": whatsapp.OUTAGE, "blocked": blocked}
        self.api.refusals += map(answers.get, kinds)
