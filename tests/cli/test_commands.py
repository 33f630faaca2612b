"""The real command, in a process of its own."""

import json
import subprocess
import sys

import pytest

from tests.support.model_server import Call
from tests.support.projects import deskhand, write_file, write_project


@pytest.fixture
def shop(tmp_path, model):
    agent = {"instructions": "Help.", "model": model.setting, "data": {"read": ["orders"]}}
    return write_project(tmp_path, {"agents/support.yaml": agent})


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_init_makes_a_valid_project_and_check_never_writes(tmp_path):
    made, folder = deskhand(tmp_path, "init", "my shop"), tmp_path / "my shop"
    assert made.returncode == 0
    assert f"deskhand -C '{folder}' chat" in made.stderr
    before = files_in(folder)
    checked = deskhand(folder, "check")
    assert "default_ttl: 30d" in (folder / "deskhand.yaml").read_text()
    assert "leads expire after 365d" in checked.stdout
    assert "Jina" in checked.stdout
    assert deskhand(folder, "init").returncode == 1
    assert files_in(folder) == before


def test_an_invalid_project_or_usage_exits_2_with_no_traceback(shop, tmp_path):
    results = [deskhand(shop, "call", "suport", "x"), deskhand(tmp_path / "none", "check")]
    write_file(shop / "deskhand.yaml", "nmae: shop")
    results += [deskhand(shop, "data", "get", "a", "b"), deskhand(shop, "data", "get")]
    assert [(result.returncode, result.stdout) for result in results] == [(2, "")] * 4
    assert "Did you mean 'support'?" in results[0].stderr
    assert "deskhand.yaml:1:" in results[2].stderr
    assert not any("Traceback" in result.stderr for result in results)


def test_data_commands(shop):
    def data(*arguments, **options):
        result = deskhand(shop, "data", *arguments, **options)
        return result.returncode, json.loads(result.stdout or result.stderr)

    assert data("set", "orders", "1", "-", input='\ufeff{"total": 5, "to": "Тверь"}')[0] == 0
    assert data("claim", "orders", "2", "-5", "--ttl", "1h") == (0, {"claimed": True})
    assert data("claim", "orders", "2", "0") == (1, {"claimed": False})
    assert data("increment", "orders", "2", "--by", "2") == (0, {"incremented": True, "value": -3})
    assert data("merge", "orders", "1", '{"total": 7}') == (0, {"total": 7, "to": "Тверь"})
    assert data("list", "orders", "--json")[1]["keys"] == ["1", "2"]
    _, page = data("query", "orders", "--where", "total gt 6", "--where", "to eq Тверь", "--json")
    assert [record["key"] for record in page["records"]] == ["1"]
    assert [c["operation"] for c in data("history", "orders", "1", "--json")[1]] == ["merge", "set"]
    assert data("count", "orders", "--where", "to matches ТВЕРЬ") == (0, 1)
    warned = deskhand(shop, "data", "count", "orders", "--where", "to lte 300")
    assert warned.stdout == "0\n"
    assert "could not read 'to' in 1 record " in warned.stderr
    assert data("delete", "orders", "1") == (0, {"deleted": True})
    code, refusal = data("set", "orders", "1", "{qty:")
    assert (code, refusal["error"]["code"]) == (1, "invalid_json")
    missing = deskhand(shop, "data", "get", "orders", "1")
    assert (missing.returncode, missing.stdout) == (1, "")


def test_call_prints_just_what_the_model_would_get(shop):
    given = '{"collection": "orders", "key": 1}'
    missing = deskhand(shop, "call", "support", "datastore_get", "-", input=given)
    wrong = deskhand(shop, "call", "support", "datastore_get")
    assert (missing.returncode, json.loads(missing.stdout)["found"]) == (0, False)
    assert (wrong.returncode, json.loads(wrong.stdout)["error"]["code"]) == (1, "invalid_arguments")


def test_chat_with_a_message_prints_only_the_reply(shop, model):
    model.will(Call("datastore_list_keys", {"collection": "orders"}), "None yet.", 500)
    answered = deskhand(shop, "chat", "support", "-m", "Orders?")
    failed = deskhand(shop, "chat", "support", "-m", "Orders?")
    assert (answered.returncode, answered.stdout) == (0, "None yet.\n")
    assert (failed.returncode, failed.stdout[:5]) == (1, "Sorry")
    assert "model_unavailable" in failed.stderr


def test_a_chat_shows_tool_calls_and_keeps_its_history(shop, model):
    model.will(Call("datastore_list_keys", {"collection": "orders"}), "None \x1b[2Jyet.", "Bye.")
    chat = deskhand(shop, "chat", "support", input="Orders?\n\nСпасибо\n")
    assert chat.stdout.splitlines() == [
        '  → datastore_list_keys {"collection": "orders"}',
        '  ← {"keys": [], "truncated": false}',
        "support: None [2Jyet.",
        "support: Bye.",
    ]
    assert model.texts("user") == ["Orders?", "Спасибо"]


def test_a_changed_name_is_pointed_out_and_can_be_accepted(shop, database_url, monkeypatch):
    monkeypatch.setenv("DESKHAND_DATABASE_URL", database_url)
    deskhand(shop, "data", "set", "orders", "1", "true")
    write_file(shop / "deskhand.yaml", "name: teashop")
    for command in (["check"], ["data", "get", "orders", "1"]):
        result = deskhand(shop, *command)
        assert (result.returncode, "stored under 'shop'" in result.stderr) == (2, True)
    assert deskhand(shop, "rename").returncode == 0
    assert deskhand(shop, "data", "get", "orders", "1").stdout == "true\n"


def test_reading_a_record_imports_no_heavy_library(shop):
    deskhand(shop, "data", "set", "orders", "1", "true")
    command = [sys.executable, "-X", "importtime", "-m", "deskhand", "data", "get", "orders", "1"]
    result = subprocess.run(command, cwd=shop, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert not imported & {"pydantic_ai", "sqlalchemy", "httpx2", "mcp", "dbos", "jsonschema"}
