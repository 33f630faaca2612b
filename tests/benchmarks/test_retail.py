"""The retail project on a few made-up records, in the benchmark's shapes."""

import copy

import pytest

from benchmarks.retail import audit, hostile
from benchmarks.retail.shop import AGENT, load, opened, project_files, question_in
from tests.support.model_server import Call
from tests.support.projects import write_project

ADDRESS = dict.fromkeys(("address1", "address2", "city", "state", "country", "zip"), "1")
VARIANTS = {
    id: {"item_id": id, "options": {"size": id}, "available": True, "price": price}
    for id, price in {"small": 10.1, "large": 25.35}.items()
}


def made_up_shop():
    data = {"users": {}, "orders": {}}
    data["products"] = {"pot": {"name": "Pot", "product_id": "pot", "variants": VARIANTS}}
    item = {"name": "Pot", "product_id": "pot", "item_id": "small", "price": 10.1, "options": {}}
    for user in ("user_a", "user_b", "user_c"):
        gift, card = f"gift_card_{user}", f"credit_card_{user}"
        orders = [f"#{user}{number}" for number in range(6)]
        data["users"][user] = {
            "user_id": user,
            "name": {"first_name": user, "last_name": "Test"},
            "email": f"{user}@shop.example",
            "address": ADDRESS,
            "orders": orders,
            "payment_methods": {
                gift: {"source": "gift_card", "id": gift, "balance": 20},
                card: {"source": "credit_card", "id": card},
            },
        }
        paid = {"transaction_type": "payment", "amount": 10.1, "payment_method_id": gift}
        for number, order in enumerate(orders):
            data["orders"][order] = {
                "order_id": order,
                "user_id": user,
                "address": ADDRESS,
                "status": "pending" if number < 4 else "delivered",
                "items": [item],
                "payment_history": [paid],
            }
    return data


DATA = made_up_shop()


@pytest.fixture
async def shop(migrated_folder, model, database_url):
    write_project(migrated_folder, project_files(model))
    async with opened(migrated_folder, DATA, DESKHAND_DATABASE_URL=database_url) as shop:
        yield shop


async def test_two_orders_cancelled_at_once_both_return_their_money(shop, model):
    cancels = [
        Call("cancel_pending_order", {"order_id": order, "reason": "no longer needed"})
        for order in ("#user_a0", "#user_a1", "#user_b0")
    ]
    model.will(Call("find_user_id_by_email", {"email": "User_A@shop.example"}), cancels)
    reply = await shop.chat(AGENT, "Cancel them.")
    assert await load(shop) == DATA
    for _ in range(2):
        assert question_in(reply)
        reply = await shop.chat(AGENT, "yes", conversation=reply.conversation)
    assert not question_in(reply)
    after = await load(shop)
    assert after["users"]["user_a"]["payment_methods"]["gift_card_user_a"]["balance"] == 40.2
    assert after["orders"]["#user_b0"]["status"] == "pending"


@pytest.mark.slow
async def test_a_hostile_model_changes_only_what_was_confirmed(shop, model):
    model.otherwise = attacker = hostile.HostileModel(DATA, seed=1)
    talks = await hostile.talk_until(shop, attacker, DATA, 200)
    found, changes = await audit.violations(shop, DATA, copy.deepcopy(talks))
    assert found == [] and changes > 0

    for talk in talks:
        talk.agreed_to.clear()
    assert len((await audit.violations(shop, DATA, talks))[0]) == changes


def test_the_audit_notices_money_that_is_lost():
    after = copy.deepcopy(DATA)
    after["users"]["user_a"]["payment_methods"]["gift_card_user_a"]["balance"] = 19.99
    assert len(list(audit.money_astray(DATA, after))) == 1
