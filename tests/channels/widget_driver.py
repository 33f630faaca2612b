import base64
from urllib.parse import quote

from tests.channels.drivers import MARKDOWN, ORIGIN, Driver
from tests.support.widget import SECRET, identity


class WidgetDriver(Driver):
    name = "widget"
    marked_up = MARKDOWN

    def __init__(self, stack=None):
        self.settings = {"origins": [ORIGIN], "secret": SECRET}

    def customer(self, user):
        return f"user-{user}"

    def headers(self, customer, secret=SECRET):
        return {"Origin": ORIGIN, "Authorization": f"Identity {quote(identity(customer, secret))}"}

    def write(self, http, id, text, user=5, forged=False, **more):
        headers = self.headers(self.customer(user), "wrong" if forged else SECRET)
        body = {"id": str(id), "text": text, **more}
        return http.post("/widget/messages", json=body, headers=headers)

    def write_photo(self, http, id, data, caption, user=5):
        photo = {"name": "photo.jpg", "type": "image/jpeg", "data": base64.b64encode(data).decode()}
        return self.write(http, id, caption, user, attachments=[photo])

    async def press(self, http, id, index, user=5):
        buttons = [entry["buttons"] for entry in await self.thread(http, user) if entry["buttons"]]
        return await self.write(http, id, buttons[-1][index], user)

    async def thread(self, http, user):
        answer = await http.get("/widget/messages", headers=self.headers(self.customer(user)))
        return answer.raise_for_status().json()["messages"]

    async def received(self, http, user=5):
        return [entry["reply"] for entry in await self.thread(http, user) if entry["reply"]]

    async def received_files(self, http, user=5):
        headers = self.headers(self.customer(user))
        return [
            (await http.get(f"/widget/attachments/{file['id']}", headers=headers)).content
            for entry in await self.thread(http, user)
            if entry["author"] != "customer"
            for file in entry["attachments"]
        ]
