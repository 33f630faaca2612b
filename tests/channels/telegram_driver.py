from tests.channels.drivers import ORIGIN, Driver
from tests.support import telegram


class TelegramDriver(Driver):
    name = "telegram"
    marked_up = (
        '<b>Puer</b> is <i>dark</i>: see <a href="https://shop.example/a_b?x=1&amp;y=2">prices</a>'
        " or <code>TEA10</code>."
    )

    def __init__(self, stack):
        self.bot = stack.enter_context(telegram.BotApi())
        webhook = {"url": ORIGIN, "secret": "s3cret"}
        self.settings = {"token": "${BOT}", "api_url": self.bot.url, "webhook": webhook}

    def open_link(self, http, id, code, user=5):
        return self.write(http, id, f"/start {code}", user)

    def customer(self, user):
        return f"telegram:{user}"

    def _post(self, http, update, secret="s3cret"):
        headers = {"X-Telegram-Bot-Api-Secret-Token": secret}
        return http.post("/channels/shop/telegram", json=update, headers=headers)

    def write(self, http, id, text, user=5, forged=False):
        return self._post(http, telegram.update(id, text, user), "wrong" if forged else "s3cret")

    def write_photo(self, http, id, data, caption, user=5):
        photo = self.bot.photo(data)
        return self._post(http, telegram.update(id, None, user, photo=photo, caption=caption))

    def press(self, http, id, index, user=5):
        *_, message = (each for each in self.bot.messages if "reply_markup" in each)
        return self._post(http, telegram.press(id, message, index, user))

    async def received_files(self, http, user=5):
        return [data for chat, _, _, data in self.bot.uploads if chat == user]

    async def received(self, http, user=5):
        return self.bot.texts(user)

    def refuse(self, *kinds):
        answers = {
            "busy": telegram.too_many(0.2),
            "outage": telegram.refusal(502, "Bad Gateway"),
            "blocked": telegram.refusal(403, "Forbidden: bot was blocked by the user"),
        }
        self.bot.refusals += map(answers.get, kinds)
