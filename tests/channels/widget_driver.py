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

    def write(self, http, id, text, user=5, forged=False):
        headers = self.headers(self.customer(user), "wrong" if forged else SECRET)
        return http.post("/widget/messages", json={"id": str(id), "text": text}, headers=headers)

    async def received(self, http, user=5):
        answer = await http.get("/widget/messages", headers=self.headers(self.customer(user)))
        return [entry["reply"] for entry in answer.json()["messages"] if entry["reply"]]
