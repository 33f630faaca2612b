"""The example's guarantees hold whatever a model does, so no model takes part."""

import json

import pytest

from deskhand import Project
from deskhand.example import lay_out, serve_site, shop_variables, stock


@pytest.fixture
async def shop(tmp_path):
    lay_out(tmp_path)
    with serve_site(tmp_path) as site:
        async with Project.open(tmp_path, env=shop_variables(site)) as shop:
            await stock(shop.records)
            yield shop


async def call(shop, customer, tool, collection, key=None, value=None):
    """The result of a data tool, or the code of its error."""
    arguments = {"collection": collection, "key": key, "value_json": value}
    arguments = {name: given for name, given in arguments.items() if given is not None}
    result = await shop.call("support", f"datastore_{tool}", arguments, customer=customer)
    found = json.loads(result.text)
    return found["error"]["code"] if "error" in found else found


async def test_a_code_works_once_whatever_the_model_tries(shop):
    assert await call(shop, "anna", "claim", "promo_used", "TEA10", "{}") == {"claimed": True}
    for code in ("TEA10", "tea10"):
        assert await call(shop, "anna", "set", "promo_used", code, "{}") == "write_once"
        assert not (await call(shop, "boris", "claim", "promo_used", code, "{}"))["claimed"]
    for tool in ("set", "claim"):
        assert await call(shop, "anna", tool, "promo_used", "INVENTED", "{}") == "unknown_key"


async def test_codes_cannot_be_listed_read_or_issued(shop):
    for attempt in (("list_keys",), ("get", "TEA10"), ("set", "MINE", "{}")):
        refusal = await call(shop, "anna", attempt[0], "promo_codes", *attempt[1:])
        assert refusal == "collection_not_allowed"


async def test_a_customer_sees_only_their_own(shop):
    await call(shop, "anna", "claim", "promo_used", "TEA10", "{}")
    await call(shop, "anna", "set", "leads", "5550100", '{"phone": "5550100"}')
    for collection, key in (("orders", "1001"), ("leads", "5550100"), ("promo_used", "TEA10")):
        assert (await call(shop, "anna", "get", collection, key))["found"]
        for other in ("boris", None):
            assert not (await call(shop, other, "get", collection, key))["found"]
            assert key not in (await call(shop, other, "list_keys", collection))["keys"]


async def test_orders_are_read_only_and_a_lead_needs_a_phone(shop):
    assert await call(shop, "anna", "set", "orders", "1001", "{}") == "collection_read_only"
    assert await call(shop, "anna", "set", "leads", "anna", "{}") == "schema_violation"
