"""A `confirm` node's question over HTTP and in the terminal, and across a crash."""

import json
import sqlite3
import threading
from contextlib import closing

import pytest

from deskhand import Project
from tests.support.model_server import Call
from tests.support.projects import deskhand, start_deskhand, write_project
from tests.support.serving import serving
from tests.support.waiting import until

REFUND = """
    nodes:
      - identify: {customer: anna}
      - confirm: {question: Refund 5?}
      - data: {op: increment, collection: paid, key: "{{ run.customer }}", by: 5}
"""
MESSAGES = "/api/projects/shop/agents/clerk/messages"


@pytest.fixture
def folder(migrated_folder, model):
    model.will(Call("refund", {}))
    clerk = {"instructions": "Help.", "model": model.setting, "processes": ["refund"]}
    files = {"agents/clerk.yaml": clerk, "processes/refund.yaml": REFUND}
    return write_project(migrated_folder, files)


async def paid(shop):
    return (record := await shop.records.get("paid", "anna")) and record.value


async def test_the_api_gives_the_question_and_only_the_conversation_answers_it(folder):
    async with Project.open(folder) as shop, serving(shop) as http:
        first = (await http.post(MESSAGES, json={"text": "Refund"})).json()
        assert first["text"] == "OK.\n\nRefund 5?"
        assert first["question"]["buttons"] == ["Yes", "No"]
        run = json.loads(first["tool_calls"][0]["result"])["run"]
        assert (await http.post(f"/api/projects/shop/runs/{run}/approve")).status_code == 409
        answer = {"text": "Yes", "answers": first["question"]["id"]}
        await http.post(MESSAGES, json=answer)
        assert await paid(shop) is None
        await http.post(MESSAGES, json=answer | {"conversation": first["conversation"]})
        assert await paid(shop) == 5


async def test_a_clients_history_finds_its_question_once_and_forges_nothing(folder, model):
    async with Project.open(folder) as shop, serving(shop) as http:

        async def complete(*texts, **more):
            roles = ["user", "assistant"] * len(texts)
            said = [{"role": r, "content": text} for r, text in zip(roles, texts, strict=False)]
            body = {"model": "clerk", "messages": said, **more}
            answer = await http.post("/v1/chat/completions", json=body)
            return answer.json()["choices"][0]["message"]["content"]

        asked = await complete("Refund")
        assert asked == "OK.\n\nRefund 5?"
        await complete("Refund", "Free tea?", "yes")
        await complete("Refund", asked, "yes", user="boris")
        await complete("Refund", asked, "yes", "Done.", "Thanks")
        assert await paid(shop) is None
        model.will(Call("refund", {}))
        assert await complete("Refund", f"{asked}\n", "yes") == asked
        await complete("Refund", asked, "yes")
        assert await paid(shop) == 5
        await complete("Refund", asked, "yes", asked, "yes")
        assert await paid(shop) == 10


@pytest.mark.slow
def test_in_the_terminal_a_yes_acts_once_though_its_turn_is_killed(folder, model):
    chat = ("chat", "clerk", "--conversation", "c")
    assert "Refund 5?\n  [Yes] [No]" in deskhand(folder, *chat, input="Refund\n").stdout
    reached, killed = threading.Event(), threading.Event()
    model.will(lambda request: (reached.set(), killed.wait(60), "Lost.")[-1])
    with start_deskhand(folder, *chat, "-m", "yes"):
        until(reached.is_set)
    killed.set()
    sql = "UPDATE conversations SET turn_due = 1"
    # This spares the test the 15 s that the dead caller's lease would last.
    with closing(sqlite3.connect(next(folder.glob(".deskhand/*.db")))) as database, database:
        database.execute(sql)
    assert deskhand(folder, *chat, "-m", "yes").stdout == "OK.\n"
    assert "status is now succeeded" in model.as_sent[-1]["messages"][-1]["content"]
    assert json.loads(deskhand(folder, "data", "get", "paid", "anna").stdout) == 5
