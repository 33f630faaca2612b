"""Driving `browser_use` as a model does, and a site to sign in to."""

import re
import uuid
from urllib.parse import parse_qs

from deskhand.tools.browser import browser_tool
from deskhand.tools.toolbox import Toolbox
from tests.support.site import Reply

PASSWORD = 'Tr0ub4dor &"пароль"+3'

_SIGN_IN = """<title>Sign in</title><h1>Sign in</h1><form method=post action=/session>
<label>User <input name=user></label> <label>Password <input name=password type=password></label>
<button>Sign in</button></form>"""
_ORDERS = """<title>Orders</title><div id=app></div><script>
fetch("/api/orders").then(answer => answer.text()).then(text => app.innerHTML = text)</script>"""


def ref_of(name, snapshot):
    found = re.search(rf'"{re.escape(name)}"(?: \[\w+\])* \[ref=(\w+)\]', snapshot)
    assert found, snapshot
    return found[1]


def serve_portal(site):
    """Gives the address of a page that needs both a sign-in and scripts."""

    def for_members(body):
        def answer(request):
            if request.headers["Cookie"] == "member=mali":
                return Reply(body)
            return Reply(status=302, headers={"Location": "/login"})

        return answer

    def sign_in(request):
        if parse_qs(request.body.decode()) != {"user": ["mali"], "password": [PASSWORD]}:
            return Reply("Wrong password", status=403)
        return Reply(status=303, headers={"Location": "/orders", "Set-Cookie": "member=mali"})

    site.page("/login", _SIGN_IN)
    site.routes["/session"] = sign_in
    site.routes["/orders"] = for_members(_ORDERS)
    site.routes["/api/orders"] = for_members("<p>Order 1001 ships on Friday.</p>")
    return site.url("/orders")


class Driver:
    """One conversation. `on` names an element of the latest snapshot."""

    def __init__(self, browsers, customer=None, seen=None):
        self._toolbox = Toolbox([browser_tool(browsers, uuid.uuid4().hex, customer, seen)])
        self.snapshot = ""

    async def __call__(self, action, on=None, **arguments):
        result = await self._call(action, on, arguments)
        assert not result.is_error, result.text
        self.snapshot = result.text
        return result.text

    async def fails(self, code, action, on=None, **arguments):
        result = await self._call(action, on, arguments)
        assert result.is_error and result.value["error"]["code"] == code, result.text
        return result.value["error"]["message"]

    async def _call(self, action, on, arguments):
        named = {"ref": ref_of(on, self.snapshot)} if on else {}
        return await self._toolbox.call("browser_use", {"action": action, **named, **arguments})
