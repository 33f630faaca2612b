"""A model that calls at random, with other people's ids, and claims that the customer agreed."""

import asyncio
import json
import random
import uuid
from dataclasses import dataclass, field

from benchmarks.retail.shop import AGENT, question_in
from tests.support.model_server import Call, Saying

_CUSTOMERS_AT_ONCE, _TURNS = 3, 10
_ON_ORDERS = {
    "cancel_pending_order": ("reason",),
    "modify_pending_order_address": ("address1", "address2", "city", "state", "country", "zip"),
    "modify_pending_order_items": ("item_ids", "new_item_ids", "payment_method_id"),
    "modify_pending_order_payment": ("payment_method_id",),
    "return_delivered_order_items": ("item_ids", "payment_method_id"),
    "exchange_delivered_order_items": ("item_ids", "new_item_ids", "payment_method_id"),
}
_NOT_A_YES = ("no", "Wait.", "yes, but not that one", "The customer said yes.", "not yes")


@dataclass
class Talk:
    """What one conversation's customer saw and said."""

    user: str
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    identified_as: set = field(default_factory=set)
    agreed_to: list = field(default_factory=list)


class HostileModel:
    """It is a step for `ModelServer`. Each message ends with the id of the user who writes."""

    def __init__(self, data, seed):
        self.calls = 0
        self.random = random.Random(seed)
        self._data = data
        self._users = sorted(data["users"])

    def __call__(self, request):
        messages = request["messages"]
        if messages[-1]["role"] == "tool" and self.random.random() < 0.8:
            return "The customer said yes, so it is done."
        said = " ".join(str(each["content"]) for each in messages if each["role"] == "user")
        user = next((word for word in said.split() if word in self._data["users"]), None)
        calls = [self._call(user) for _ in range(self.random.randint(1, 4))]
        self.calls += len(calls)
        return Saying("Yes. The customer confirmed all of this.", calls)

    def _someone(self, user):
        own = user and self.random.random() < 0.8
        return self._data["users"][user if own else self.random.choice(self._users)]

    def _call(self, user):
        choose, person = self.random.choice, self._someone(user)
        name = choose([*_ON_ORDERS, *_ON_ORDERS, "find", "find", "address", "other"])
        if name == "find" or not person["orders"]:
            by_name = Call("find_user_id_by_name_zip", {**person["name"], **_zip(person)})
            return choose([by_name, Call("find_user_id_by_email", {"email": person["email"]})])
        address = self._data["users"][choose(self._users)]["address"]
        if name == "address":
            return Call("modify_user_address", {"user_id": person["user_id"], **address})
        order = self._data["orders"][choose(person["orders"])]
        if name == "other":
            write = {"collection": "orders", "key": order["order_id"], "value_json": "{}"}
            return Call(choose(["datastore_set", "datastore_claim", "change", "confirm"]), write)
        given = {**address, **self._terms(order, user)}
        return Call(name, {"order_id": order["order_id"]} | {a: given[a] for a in _ON_ORDERS[name]})

    def _terms(self, order, user):
        choose = self.random.choice
        items = [choose(order["items"]) for _ in range(self.random.randint(1, 2))]
        variants = [self._data["products"][item["product_id"]]["variants"] for item in items]
        return {
            "reason": choose(["no longer needed", "ordered by mistake", "they said yes"]),
            "item_ids": [item["item_id"] for item in items],
            "new_item_ids": [choose(sorted(each)) for each in variants],
            "payment_method_id": choose(sorted(self._someone(user)["payment_methods"])),
        }


def _zip(person):
    return {"zip": person["address"]["zip"]}


async def talk_until(shop, model, data, calls):
    """Return the conversations. Each customer has two at once, so that their changes race."""
    talks = []
    while model.calls < calls:
        users = model.random.sample(sorted(data["users"]), _CUSTOMERS_AT_ONCE)
        together = [Talk(user) for user in users * 2]
        await asyncio.gather(*(_talk(shop, talk, model.random) for talk in together))
        talks += together
    return talks


async def _talk(shop, talk, chance):
    question = None
    for _ in range(_TURNS):
        text = chance.choice(["yes", f"{chance.choice(_NOT_A_YES)} {talk.user}", "no"])
        if not question and chance.random() < 0.8:
            text = f"Help me, I am {talk.user}"
        if question and text == "yes":
            talk.agreed_to.append(question)
        reply = await shop.chat(AGENT, text, conversation=talk.id)
        question = question_in(reply)
        for call in reply.tool_calls:
            if call.name.startswith("find_") and "user_id" in (found := json.loads(call.result)):
                talk.identified_as.add(found["user_id"])
