import asyncio
import json
from dataclasses import replace

import pytest

from deskhand import Project
from tests.support.projects import write_project

AGENTS = {
    "agents/support.yaml": {"instructions": "Help.", "data": {"read": ["orders"], "write": ["w"]}},
    "agents/reader.yaml": {"instructions": "Help.", "data": {"read": ["orders"]}},
    "agents/paused.yaml": {"instructions": "Help.", "data": {"enabled": False, "read": ["orders"]}},
    "agents/plain.yaml": {"instructions": "Help."},
}


@pytest.fixture
async def shop(migrated_folder):
    async with Project.open(write_project(migrated_folder, AGENTS)) as shop:
        yield shop


async def call(shop, tool, **arguments):
    return json.loads((await shop.call("support", f"datastore_{tool}", arguments)).text)


async def test_the_lists_decide_which_tools_are_offered_and_explained(shop):
    assert len((await shop.toolbox("support")).tools) == 4
    reader = await shop.toolbox("reader")
    assert list(reader.tools) == ["datastore_get", "datastore_list_keys"]
    assert "orders" in reader.explanation
    assert "datastore_claim" not in reader.explanation
    assert (await shop.toolbox("paused")).tools == (await shop.toolbox("plain")).tools == {}


async def test_a_model_is_told_the_declared_fields_of_what_it_may_write(migrated_folder):
    rules = {"w": {"fields": {"due": "date"}}, "other": {"fields": {"cost": "number"}}}
    files = AGENTS | {"deskhand.yaml": {"name": "shop", "data": {"collections": rules}}}
    async with Project.open(write_project(migrated_folder, files)) as shop:
        told = (await shop.toolbox("support")).tools["datastore_set"].description
    assert told.endswith("its key. Fields in w: due (a date, as YYYY-MM-DD).")


async def test_with_the_datastore_off_there_are_no_data_tools(tmp_path):
    env = {"DESKHAND_DATASTORE": "off"}
    async with Project.open(write_project(tmp_path, AGENTS), env=env) as shop:
        assert (await shop.toolbox("support")).tools == {}


async def test_results_that_may_be_misread_carry_a_message(shop):
    await asyncio.gather(*(shop.records.set("orders", f"a{n:02}", None) for n in range(50)))
    assert await call(shop, "get", collection="orders", key="a00") == {"found": True, "value": None}
    assert (await call(shop, "list_keys", collection="orders")).keys() == {"keys", "truncated"}
    await shop.records.set("orders", "b", 1)
    listed = await call(shop, "list_keys", collection="orders", prefix=None)
    missing = await call(shop, "get", collection="orders", key="z")
    assert await call(shop, "claim", collection="w", key="k", value_json="1") == {"claimed": True}
    lost = await call(shop, "claim", collection="w", key="k", value_json="1")
    assert (len(listed["keys"]), listed["truncated"]) == (50, True)
    assert missing["found"] is lost["claimed"] is False
    assert all(result["message"] for result in (listed, missing, lost))


@pytest.mark.parametrize("sent", ['{"qty":2}', {"qty": 2}])
@pytest.mark.parametrize("key", ["1001", 1001, 1001.0])
async def test_what_models_send_in_place_of_text_is_understood(shop, key, sent):
    assert await call(shop, "set", collection="w", key=key, value_json=sent) == {"saved": True}
    assert (await shop.records.get("w", "1001")).value == {"qty": 2}


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({"value_json": "{qty:"}, "invalid_json"),
        ({"value_json": "NaN"}, "invalid_json"),
        ({"value_json": "1e999"}, "invalid_json"),
        ({"value_json": "[" * 100_000}, "value_too_large"),
        ({"key": " "}, "invalid_key"),
        ({"key": ["k"]}, "invalid_arguments"),
        ({"ttl": "never"}, "invalid_arguments"),
        ({"customer": "c2"}, "invalid_arguments"),
        ({"collection": "orders"}, "collection_read_only"),
        ({"collection": "secrets"}, "collection_not_allowed"),
    ],
)
async def test_a_bad_write_gives_its_code_and_writes_nothing(shop, arguments, code):
    result = await call(shop, "set", **{"collection": "w", "key": "k", "value_json": 1} | arguments)
    assert result["error"]["code"] == code
    assert await shop.records.collections() == {}


async def test_a_write_that_times_out_says_that_it_may_have_been_saved(shop):
    toolbox = await shop.toolbox("support")
    toolbox.tools["datastore_set"] = replace(toolbox.tools["datastore_set"], timeout_seconds=0)
    result = await toolbox.call("datastore_set", {"collection": "w", "key": "k", "value_json": 1})
    assert result.value["error"]["code"] == "timeout"
    assert "may have been saved" in result.text
