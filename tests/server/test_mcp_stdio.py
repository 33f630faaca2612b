import json

from mcp import Client, StdioServerParameters

from tests.support.projects import COMMAND, write_project


async def test_the_official_client_lists_and_calls_the_tools(tmp_path):
    agent = {"instructions": "Help.", "data": {"write": ["leads"], "own_only": ["leads"]}}
    folder = write_project(tmp_path, {"agents/support.yaml": agent})
    arguments = [*COMMAND[1:], "-C", str(folder), "mcp", "support", "--customer", "c1"]
    place = {"collection": "leads", "key": "k"}
    async with Client(StdioServerParameters(command=COMMAND[0], args=arguments)) as client:
        listed = await client.list_tools()
        await client.call_tool("datastore_set", {**place, "value_json": '{"id": 9007199254740993}'})
        found = await client.call_tool("datastore_get", place)
        refusal = await client.call_tool("datastore_get", {**place, "collection": "orders"})
    assert len(listed.tools) == 4
    assert listed.tools[0].input_schema["required"] == ["collection", "key"]
    assert json.loads(found.content[0].text) == {"found": True, "value": {"id": 9007199254740993}}
    assert (found.is_error, refusal.is_error) == (False, True)
    assert json.loads(refusal.content[0].text)["error"]["code"] == "collection_not_allowed"
