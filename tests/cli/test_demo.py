import asyncio
import os
import re

import httpx2
import pytest

from deskhand import Project
from tests.support.forking import run_forked
from tests.support.model_server import Call, ModelServer, echo_result

CLAIM = Call("datastore_claim", {"collection": "promo_used", "key": "TEA10", "value_json": "{}"})
SEARCH = Call("search_knowledge", {"query": "gift card"})


def browse(request):
    url = re.search(r"http://\S+/delivery\.html", str(request["messages"][0]["content"]))[0]
    return Call("browse_url", {"url": url, "query": "express delivery"})


@pytest.fixture
def demo(tmp_path):
    def run(*arguments, typed="", model="ollama:scripted"):
        calls = [Call("datastore_get", {"collection": "orders", "key": "1001"}), CLAIM, CLAIM]
        steps = [step for call in (*calls, browse, SEARCH) for step in (call, echo_result)]
        with ModelServer(*steps, otherwise="Goodbye.") as server:
            return run_forked(
                ["-m", "deskhand", *arguments],
                cwd=tmp_path,
                env={**os.environ, "DESKHAND_MODEL": model, "OLLAMA_BASE_URL": server.base_url},
                input=typed,
            )

    return run


def assert_played(run):
    assert run.returncode == 0, run.stderr
    assert re.search(r'(?s)shipped.*"claimed": ?true.*"claimed": ?false.*\$9', run.stdout)
    assert "18 months" in run.stdout


@pytest.mark.slow
def test_the_demo_plays_again_keeps_edits_and_then_chats(demo, tmp_path):
    first = demo("demo", "--once", typed="Bye\n")
    assert_played(first)
    assert "Goodbye." not in first.stdout
    assert first.stdout.index("/console/welcome?link=") < first.stdout.index("Where is my order")
    link = httpx2.URL(re.search(r"http://\S+/console/welcome\S+", first.stdout)[0])
    page = httpx2.URL(link.params["next"])
    assert page.path == "/console/inbox"

    async def played():
        async with Project.open(tmp_path / "deskhand-demo") as shop:
            return await shop.transcripts.summary(page.params["id"])

    assert asyncio.run(played())["turn_count"] == 5
    agent = tmp_path / "deskhand-demo/agents/support.yaml"
    agent.write_text(edited := agent.read_text().replace("Kettle", "Teapot"))
    second = demo("demo", typed="Bye\n")
    assert_played(second)
    assert "Goodbye." in second.stdout
    assert agent.read_text() == edited


def test_another_project_is_left_alone_and_a_failed_model_fails_the_demo(demo, tmp_path):
    (tmp_path / "deskhand.yaml").write_text("name: mine\n")
    run = demo("-C", ".", "demo", "--once", model="nobody:x")
    assert run.returncode != 0
    assert "not a model provider" in run.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["deskhand-demo", "deskhand.yaml"]
