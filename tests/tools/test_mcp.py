import asyncio
import json
import logging
import os
import socket
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp import types

from deskhand import Project, limits
from deskhand.config.environment import Environment
from deskhand.config.mcp import McpServer
from deskhand.tools.mcp import McpSources
from deskhand.tools.mcp.results import text_of
from deskhand.tools.toolbox import Toolbox
from tests.support.crm_server import STDIO, TOKEN, over_http
from tests.support.model_server import Call, echo_result
from tests.support.projects import write_project


@pytest.fixture(scope="module")
def port():
    with over_http() as port:
        yield port


@pytest.fixture
async def source(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("deskhand"), "propagate", True)
    caplog.set_level(logging.DEBUG)
    opened = []

    def open_one(**server):
        environment = Environment({"CRM": TOKEN, "WRONG": "wrong-token", "TORN": "torn\ntoken"})
        opened.append(McpSources({"crm": McpServer(**server)}, environment, tmp_path))
        return opened[-1]

    yield open_one
    for sources in opened:
        await sources.close()


def http(port, path="/mcp", token="${CRM}"):
    return {
        "url": f"http://127.0.0.1:{port}{path}",
        "headers": {"Authorization": f"Bearer {token}"},
    }


async def turn(sources):
    """In a task of its own, as a turn is."""
    return Toolbox(await asyncio.create_task(sources.tools("crm")))


async def about(toolbox):
    return json.loads((await toolbox.call("about")).text)


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


async def test_a_program_is_started_once_in_the_folder_and_stopped(source, tmp_path, monkeypatch):
    monkeypatch.setenv("OUR_OWN", "private")
    sources = source(**STDIO, env={"LABEL": "${CRM}"})
    first, second = await asyncio.gather(turn(sources), turn(sources))
    child = await about(first)
    assert child["pid"] == (await about(second))["pid"] == (await about(await turn(sources)))["pid"]
    assert child["folder"] == str(tmp_path.resolve())
    assert child["env"]["LABEL"] == TOKEN
    assert "OUR_OWN" not in child["env"]
    error = (await first.call("find", {"name": ""})).value["error"]
    assert error["code"] == "tool_failed"
    assert "A name is needed, ${CRM}." in error["message"]
    await sources.close()
    assert not is_running(child["pid"])
    assert (await first.call("about")).is_error


async def test_a_program_that_dies_is_started_again(source):
    toolbox = await turn(source(**STDIO))
    assert "may have taken effect" in (await toolbox.call("crash")).value["error"]["message"]
    assert (await toolbox.call("find", {"name": "Ann"})).text == "crm knows Ann"


@pytest.mark.slow
async def test_a_busy_program_keeps_its_tools_and_a_stuck_one_is_replaced(source, monkeypatch):
    sources = source(**STDIO)
    toolbox = await turn(sources)
    pid = (await about(toolbox))["pid"]
    with monkeypatch.context() as impatient:
        impatient.setattr(limits, "MCP_ANSWER_SECONDS", 0.3)
        stuck = asyncio.create_task(toolbox.call("block", {"seconds": 600}))
        await asyncio.sleep(1)
        assert "find" in (await turn(sources)).tools
        stuck.cancel()
        await asyncio.wait([stuck])
        assert (await turn(sources)).tools == {}
    assert (await about(await turn(sources)))["pid"] != pid
    await sources.close()
    assert not is_running(pid)


async def test_a_program_that_never_answers_is_not_left_behind(source, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MCP_START_WAIT_SECONDS", 1.5)
    script = "import os, time; open('pid', 'w').write(str(os.getpid())); time.sleep(600)"
    sources = source(command=sys.executable, args=["-c", script])
    assert await sources.tools("crm") == await sources.tools("crm") == []
    await sources.close()
    assert not is_running(int((tmp_path / "pid").read_text()))


_ONE_ERA = """
import json, sys
old = sys.argv[1] == "old"
info = {"capabilities": {"tools": {}}, "serverInfo": {"name": "crm", "version": "1"}}
results = {"tools/list": {"tools": [{"name": "find", "inputSchema": {"type": "object"}}]}}
if old:
    results["initialize"] = {"protocolVersion": "2024-11-05", **info}
else:
    results["server/discover"] = {"supportedVersions": ["2026-07-28"], **info}
    for result in results.values():
        result.update(resultType="complete", ttlMs=0, cacheScope="private")
for request in map(json.loads, sys.stdin):
    if "id" in request:
        answer = {"error": {"code": -32601, "message": "Method not found"}}
        if old or request["method"] in results:
            answer = {"result": results[request["method"]]}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"""


@pytest.mark.parametrize("era", ["old", "new"])
async def test_a_program_that_speaks_only_one_era_of_the_protocol(source, era):
    [tool] = await source(command=sys.executable, args=["-c", _ONE_ERA, era]).tools("crm")
    assert (tool.name, tool.parameters) == ("find", {"type": "object", "properties": {}})


async def test_results_over_http(source, port, caplog):
    toolbox = await turn(source(**http(port, "/mcp?key=${CRM}")))
    assert toolbox.tools["find"].description == "Find a person."
    assert toolbox.tools["find"].parameters["required"] == ["name"]
    assert (await toolbox.call("find", {"name": "\ud800"})).is_error
    assert (await toolbox.call("find", {})).value["error"]["code"] == "tool_failed"
    assert (await toolbox.call("find", {"name": "Аня"})).text == "crm knows Аня"
    assert "image is left out" in (await toolbox.call("photo")).text
    long = (await toolbox.call("find", {"name": "x" * 100_000})).text
    assert len(long) < limits.MCP_RESULT_CHARS + 100
    assert "Cut after" in long
    assert TOKEN not in caplog.text


async def test_a_server_that_goes_away_and_comes_back(source, caplog):
    with over_http() as port:
        sources = source(**http(port))
        toolbox = await turn(sources)
    assert (await toolbox.call("find", {"name": "Ann"})).value["error"]["code"] == "tool_failed"
    assert await sources.tools("crm") == []
    assert "Check that it is running" in caplog.text
    with over_http(port):
        assert (await (await turn(sources)).call("find", {"name": "Ann"})).text == "crm knows Ann"


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"token": "${WRONG}"}, "HTTP 401"),
        ({"path": "/elsewhere"}, "HTTP 404"),
        ({"token": "${UNSET}"}, "${UNSET}, which is not set"),
        ({"token": "${TORN}"}, "one line of ASCII"),
    ],
)
async def test_a_refusal_costs_the_tools_with_a_warning(source, port, caplog, change, said):
    assert await source(**http(port, **change)).tools("crm") == []
    [warning] = [record.message for record in caplog.records if record.levelno >= logging.WARNING]
    assert "'crm' is unavailable" in warning
    assert said in warning
    assert "wrong-token" not in caplog.text


async def test_a_listener_that_never_answers(source, caplog, monkeypatch):
    monkeypatch.setattr(limits, "MCP_ANSWER_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert await source(**http(silent.getsockname()[1])).tools("crm") == []
    assert "did not answer in time" in caplog.text


@pytest.mark.parametrize(
    ("server", "said"),
    [
        ({"command": "no-such-program --fast"}, "the rest goes in 'args'"),
        ({"command": sys.executable, "args": ["-c", "exit('Bad key ${CRM}')"]}, "Bad key ${CRM}"),
    ],
)
async def test_a_program_that_cannot_start(source, caplog, capfd, server, said):
    assert await source(**server).tools("crm") == []
    assert said in caplog.records[-1].message
    assert TOKEN not in caplog.text + capfd.readouterr().err


@pytest.mark.parametrize("transport", ["stdio", "http"])
async def test_the_model_gets_instructions_and_structured_content(
    migrated_folder, model, port, transport
):
    server = STDIO if transport == "stdio" else http(port, token=TOKEN)
    settings = {"name": "shop", "model": model.setting, "mcp_servers": {"crm": server}}
    files = {"deskhand.yaml": settings, "agents/a.yaml": {"instructions": "Hi.", "mcp": ["crm"]}}
    model.will(Call("apps", {}), echo_result)
    async with Project.open(write_project(migrated_folder, files)) as shop:
        assert (await shop.chat("a", "Which?")).text == 'Found 1 app.\n{"apps": ["Чай"]}'
        await shop.chat("a", "And now?")
    assert model.texts("system", 0) == model.texts("system")
    assert "".join(model.texts("system")).count("Find a person before anything else.") == 1


async def test_instructions_are_bounded_and_hold_no_secret(source):
    env = {"INSTRUCTIONS": "Use ${CRM}. " + "x" * 50_000}
    [guidance] = {tool.guidance for tool in await source(**STDIO, env=env).tools("crm")}
    assert "Use ${CRM}." in guidance and guidance.endswith("cut.]")
    assert len(guidance) < limits.MCP_INSTRUCTIONS_CHARS + 100


def result_text(texts, structured):
    content = [types.TextContent(type="text", text=text) for text in texts]
    return text_of(types.CallToolResult(content=content, structured_content=structured))


@pytest.mark.parametrize(
    ("texts", "structured", "expected"),
    [
        (['{\n"a": 1}'], {"a": 1}, '{\n"a": 1}'),
        (["1", "2"], {"result": [1, 2]}, "1\n2"),
        (["7"], {"result": "7"}, "7"),
        ([], {"result": []}, '{"result": []}'),
        (["Done."], {"result": 7}, 'Done.\n{"result": 7}'),
    ],
)
def test_structured_content_is_given_once(texts, structured, expected):
    assert result_text(texts, structured) == expected


@given(st.integers(1, 70_000), st.integers(1, 70_000))
def test_neither_text_nor_structured_content_crowds_the_other_out(text_chars, data_chars):
    most = limits.MCP_RESULT_CHARS
    given = result_text(["§" * text_chars], {"a": "¶" * data_chars})
    assert len(given) < most + 200
    assert given.count("§") >= min(text_chars, most // 2)
    assert given.count("¶") >= min(data_chars, most // 2 - 10)
