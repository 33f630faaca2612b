from tests.channels.drivers import ORIGIN, Driver
from tests.support import line


class LineDriver(Driver):
    name = "line"
    marked_up = "Puer is dark: see prices (https://shop.example/a_b?x=1&y=2) or TEA10."

    def __init__(self, stack):
        self.api = stack.enter_context(line.LineApi())
        self.settings = self.api.settings

    def customer(self, user):
        return f"line:{line.user_id(user)}"

    def post(self, http, *events, **options):
        return http.post(line.WEBHOOK, **line.webhook(*events, **options))

    def write(self, http, id, text, user=5, forged=False):
        secret = "wrong" if forged else line.SECRET
        return self.post(http, self.api.message(id, text, user), secret=secret)

    open_link = write

    async def write_batch(self, http, messages):
        (await self.post(http, *(self.api.message(*each) for each in messages))).raise_for_status()

    def write_photo(self, http, id, data, caption, user=5):
        """LINE has no captions, so the words follow as a message of their own."""
        events = self.api.photo(id, data, user), self.api.message(1000 + id, caption, user)
        return self.post(http, *events)

    def press(self, http, id, index, user=5):
        menus = [each["quickReply"] for each in self.api.messages(user) if "quickReply" in each]
        return self.write(http, id, menus[-1]["items"][index]["action"]["text"], user)

    async def received(self, http, user=5):
        return self.api.texts(user)

    async def received_files(self, http, user=5):
        lines = [
            each.get("originalContentUrl") or each["text"].splitlines()[-1]
            for each in self.api.messages(user)
        ]
        paths = [each.removeprefix(ORIGIN) for each in lines if each.startswith(ORIGIN)]
        return [(await http.get(path, headers={"Authorization": ""})).content for path in paths]

    def refuse(self, *kinds):
        blocked = line.refusal(400, "Failed to send messages")
        answers = {"busy": line.BUSY, "outage": line.OUTAGE, "blocked": blocked}
        self.api.refusals += map(answers.get, kinds)
