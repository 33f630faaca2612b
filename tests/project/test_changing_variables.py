"""A change to `.env` holds with no restart."""

import logging

from deskhand import Project
from deskhand.config.environment import Environment
from tests.support.crm_server import STDIO
from tests.support.projects import write_file, write_project


async def test_a_run_that_failed_for_a_variable_can_be_retried(migrated_folder, site):
    node = {"http": {"url": "${PAY_URL}"}, "id": "pay"}
    process = {"nodes": [node], "output": "{{ nodes.pay.status }}"}
    folder = write_project(migrated_folder, {"processes/pay.yaml": process})
    async with Project.open(folder) as shop:
        run = await shop.run("pay")
        assert ".env" in run.error["message"]
        write_file(folder / ".env", f"PAY_URL={site.url('/missing')}")
        await shop.runs.retry(run.id)
        assert (await shop.runs.settle(run.id)).output == 404


async def test_a_model_an_mcp_server_and_the_web_follow_their_variables(migrated_folder, model):
    settings = {"name": "shop", "model": {**model.setting, "api_key": "${MODEL_KEY}"}}
    settings["mcp_servers"] = {"crm": {**STDIO, "env": {"LABEL": "${LABEL}"}}}
    agent = {"instructions": "Help.", "mcp": ["crm"]}
    folder = write_project(migrated_folder, {"deskhand.yaml": settings, "agents/a.yaml": agent})
    async with Project.open(folder) as shop:
        assert "MODEL_KEY" in (await shop.chat("a", "Hi")).error.message
        for n in (1, 2):
            write_file(folder / ".env", f"MODEL_KEY=k{n}\nLABEL=l{n}\nBROWSE_URL_MAX_CHARS={n}")
            await shop.chat("a", "Hi")
            assert model.headers[-1]["Authorization"] == f"Bearer k{n}"
            assert (await shop.call("a", "find", {"name": "Ann"})).text == f"l{n} knows Ann"
            assert (await shop.web()).max_chars == n
        web, child = await shop.web(), (await shop.call("a", "about")).text
        write_file(folder / ".env", (folder / ".env").read_text() + "\nUNRELATED=1")
        assert (await shop.web(), (await shop.call("a", "about")).text) == (web, child)


def test_a_file_that_has_long_been_still_is_followed_too(tmp_path, monkeypatch):
    monkeypatch.setattr("deskhand.config.environment._CLOCK_TICK_SECONDS", -1)
    environment = Environment({}, tmp_path)
    for value in "12":
        write_file(tmp_path / "new", f"A={value}")
        (tmp_path / "new").replace(tmp_path / ".env")
        assert environment.get("A") == value
    (tmp_path / ".env").unlink()
    assert environment.get("A") == ""


def test_what_a_change_to_the_file_leaves_alone(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("deskhand"), "propagate", True)
    write_file(tmp_path / ".env", "PAY_KEY=old-secret\nGONE=1\nDESKHAND_DATABASE_URL=first")
    environment = Environment.of_folder(tmp_path, {"OVER": "given"})
    changed = "PAY_KEY=old-secret-2\nOVER=file\nDESKHAND_DATABASE_URL=b\nDESKHAND_DATASTORE=off"
    write_file(tmp_path / ".env", changed)
    assert environment.fill_known("${GONE} ${OVER} ${DESKHAND_DATABASE_URL}") == (
        "${GONE} given first"
    )
    assert environment.datastore_on
    assert environment.without_secrets("old-secret old-secret-2") == "${PAY_KEY} ${PAY_KEY}"
    write_file(tmp_path / ".env", b"PAY_KEY=\xff")
    assert environment.get("PAY_KEY") == environment.get("PAY_KEY") == "old-secret-2"
    assert caplog.text.count("earlier values stay") == 1
