"""For each channel, a user of it and its outside service, as the contract suite needs them."""

from urllib.parse import quote

from deskhand.errors import DeliveryFailed
from tests.channels import toy
from tests.support import telegram
from tests.support.widget import SECRET, identity

ORIGIN = "https://shop.example"


class TelegramDriver:
    name = "telegram"

    def __init__(self, bot):
        self.bot = bot
        webhook = {"url": ORIGIN, "secret": "s3cret"}
        self.settings = {"token": "${BOT}", "api_url": bot.url, "webhook": webhook}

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


class WidgetDriver:
    name = "widget"

    def __init__(self, bot):
        self.settings = {"origins": [ORIGIN], "secret": SECRET}

    def customer(self, user):
        return f"user-{user}"

    def headers(self, customer, secret=SECRET):
        return {"Origin": ORIGIN, "Authorization": f"Identity {quote(identity(customer, secret))}"}

    def write(self, http, id, text, user=5, forged=False):
        headers = self.headers(self.customer(user), "wrong" if forged else SECRET)
        return http.post("/widget/messages", json={"id": str(id), "text": text}, headers=headers)

    async def received(self, http, user=5):
        answer = await http.get("/widget/messages", headers=self.headers(self.customer(user)))
        return [entry["reply"] for entry in answer.json()["messages"] if entry["reply"]]


class ToyDriver:
    name = "toy"

    def __init__(self, bot):
        self.settings = {"password": "open"}
        toy.SENT[:] = toy.REFUSALS[:] = []

    def customer(self, user):
        return f"toy:{user}"

    def write(self, http, id, text, user=5, forged=False):
        body, password = {"id": id, "user": user, "text": text}, "wrong" if forged else "open"
        return http.post("/channels/shop/toy", json=body, headers={"Password": password})

    async def received(self, http, user=5):
        return [text for address, text in toy.SENT if address == str(user)]

    def refuse(self, *kinds):
        answers = {
            "busy": DeliveryFailed("Busy.", retry_after=0.2),
            "outage": DeliveryFailed("Away."),
            "blocked": DeliveryFailed("The user has blocked the bot.", final=True),
        }
        toy.REFUSALS += map(answers.get, kinds)


DRIVERS = {driver.name: driver for driver in (TelegramDriver, WidgetDriver, ToyDriver)}
