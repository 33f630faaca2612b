from tests.channels.drivers import ORIGIN, Driver
from tests.support import telegram


class TelegramDriver(Driver):
    name = "telegram"
    marked_up = "Puer is dark: see prices (https://shop.example/a_b?x=1&y=2) or TEA10."

    def __init__(self, stack):
        self.bot = stack.enter_context(telegram.BotApi())
        webhook = {"url": ORIGIN, "secret": "s3cret"}
        self.settings = {"token": "${BOT}", "api_url": self.bot.url, "webhook": webhook}

    def open_link(self, http, id, code, user=5):
        return self.write(http, id, f"/start {code}", user)

    def customer(self, user):
        return f"telegram:{user}"

    def write(self, http, id, text, user=5, forged=False):
        secret = {"X-Telegram-Bot-Api-Secret-Token": "wrong" if forged else "s3cret"}
        update = telegram.update(id, text, user)
        return http.post("/channels/shop/telegram", json=update, headers=secret)

    async def received(self, http, user=5):
        return self.bot.texts(user)

    def refuse(self, *kinds):
        answers = {
            "busy": telegram.too_many(0.2),
            "outage": telegram.refusal(502, "Bad Gateway"),
            "blocked": telegram.refusal(403, "Forbidden: bot was blocked by the user"),
        }
        self.bot.refusals += map(answers.get, kinds)
