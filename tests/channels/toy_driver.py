import base64

from deskhand.errors import DeliveryFailed
from tests.channels import toy
from tests.channels.drivers import Driver


class ToyDriver(Driver):
    name = "toy"
    marked_up = "Puer is dark: see prices (https://shop.example/a_b?x=1&y=2) or TEA10."

    def __init__(self, stack):
        self.settings = {"password": "open"}
        toy.SENT[:] = toy.REFUSALS[:] = []

    def customer(self, user):
        return f"toy:{user}"

    def _post(self, http, messages, password="open", **more):
        body = [{"id": id, "text": text, "user": str(user), **more} for id, text, user in messages]
        return http.post("/channels/shop/toy", json=body, headers={"Password": password})

    def _sent(self, user):
        return [each for each in toy.SENT if each.conversation.address == str(user)]

    def write(self, http, id, text, user=5, forged=False):
        return self._post(http, [(id, text, user)], "wrong" if forged else "open")

    write_batch = _post
    open_link = write

    def write_photo(self, http, id, data, caption, user=5):
        file = ["photo.jpg", "image/jpeg", base64.b64encode(data).decode()]
        return self._post(http, [(id, caption, user)], files=[file])

    def press(self, http, id, index, user=5):
        *_, buttons = (each.part.buttons for each in self._sent(user) if each.part.buttons)
        return self.write(http, id, buttons[index], user)

    async def received(self, http, user=5):
        return [each.part.text for each in self._sent(user) if each.part.text]

    async def received_files(self, http, user=5):
        return [each.data for each in self._sent(user) if each.data]

    def refuse(self, *kinds):
        answers = {
            "busy": DeliveryFailed("Busy.", retry_after=0.2),
            "outage": DeliveryFailed("Away."),
            "blocked": DeliveryFailed("The user has blocked the bot.", final=True),
        }
        toy.REFUSALS += map(answers.get, kinds)
