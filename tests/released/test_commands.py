"""Every command and flag. Those that run until they are stopped have a process of their own."""

import asyncio
import json
import os
import subprocess

import pytest
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

from tests.released.shop import ORDER
from tests.support.projects import COMMAND, deskhand
from tests.support.subset import assert_has
from tests.support.surface import run_command
from tests.support.waiting import until


@pytest.fixture
def text(folder):
    """Run a command, check its exit code and return its output. `more` may hold spaces."""

    def run(words, *more, code=0, at=folder, **options):
        result = run_command(at, *words.split(), *more, **options)
        assert result.exit_code == code, result.stderr
        return result.stdout

    return run


@pytest.fixture
def data(text):
    return lambda *arguments, **options: json.loads(text(*arguments, **options))


def test_starting_checking_renaming_and_backing_up(text, data, tmp_path):
    new, copy, file = tmp_path / "new", tmp_path / "copy", tmp_path / "new.zip"
    assert text("--version").startswith("deskhand ")
    assert "serve" in text("--help")
    assert "180d" in text("--verbose check")
    text("check", at=new, code=2)
    text("init", new, at=tmp_path)
    text("data set a k 1", at=new)
    text("backup", file, at=new)
    text("restore", file, at=copy)
    text("restore", file, at=copy, code=1)
    text("restore --replace", file, at=copy)
    (copy / "deskhand.yaml").write_text("name: moved")
    text("rename", at=copy)
    assert data("data get a k", at=copy) == 1
    (copy / "deskhand.yaml").write_text("name: emptied")
    text("rename --empty", at=copy)
    text("data get a k", at=copy, code=1)


def test_records(text, data, folder):
    text("data set a k1 - --ttl 1d --customer c7 --if-version 0", input='{"n": 1}')
    record = data("data get a k1 --meta")
    assert_has(record, {"key": "k1", "value": {"n": 1}, "customer": "c7", "expires_at": str})
    merged = data(f'data merge a k1 {{"m":2}} --ttl 2d --if-version {record["version"]}')
    assert merged == data("data get a k1") == {"n": 1, "m": 2}
    assert_has(data('data claim a k2 {"n":2} --ttl 1d --customer c8'), {"claimed": True})
    assert_has(data("data claim a k2 0", code=1), {"claimed": False})
    step = data("data increment b n --by 2 --maximum 3 --ttl 1d")
    assert_has(step, {"incremented": True, "value": 2})
    assert_has(data("data list --json"), {"a": 2, "b": 1})
    page = data("data list a --prefix k --limit 1 --json")
    assert_has(page, {"keys": ["k1"], "truncated": True})
    assert text("data list a --cursor", page["cursor"]).split() == ["k2"]
    where = ("--where", "n eq 1", "--where", "n eq 2", "--any", "--prefix", "k")
    query = "data query a --order-by n --descending --limit 1 --json"
    page = data(query, *where)
    assert_has(page["records"], [{"key": "k2", "value": {"n": 2}}])
    assert_has(data(query, *where, "--cursor", page["cursor"])["records"], [{"key": "k1"}])
    assert data("data count a", *where) == 2
    assert_has(data("data history a k1 --json"), [{"operation": "merge"}, {"operation": "set"}])
    assert_has(data("data usage"), {"records": 3, "bytes": int})
    assert_has(data("data sweep"), {"swept": 0})
    refused = run_command(folder, "data", "delete", "a", "k1", "--if-version", record["version"])
    assert_has(json.loads(refused.stderr), {"error": {"code": "version_conflict", "message": str}})
    assert_has(data("data delete b n"), {"deleted": True})
    assert_has(data("data erase c7"), {"records": 1, "conversations": 0, "facts": 0, "runs": 0})

    (file := folder / "in.csv").write_text("id,buyer\n1,c1\n")
    importing = "data import c --key id --customer-column buyer --ttl 1d --json"
    for more in (["--dry-run"], []):
        assert_has(data(importing, file, *more), {"created": 1, "replaced": 0, "unchanged": 0})
    assert_has(data("data export c --format json"), [{"_key": "1", "_customer": "c1"}])
    text("data export c", folder / "out.tsv")
    assert "_key\t" in (folder / "out.tsv").read_text()


def test_publishing_and_what_uses_a_publication(text, data, folder, model, site):
    assert text("publish -m First") == "Publication 1 is live.\n"
    (folder / "files/hours.txt").write_text("We open at ten.")
    assert "hours.txt" in text("publications compare")
    text("publish")
    assert_has(data("publications compare 1 2 --json"), [{"path": "files/hours.txt", "diff": str}])
    assert text("rollback 1") == "Publication 1 is live.\n"
    listed = [{"number": 2, "live": False}, {"number": 1, "live": True, "note": "First"}]
    assert_has(data("publications list --json"), listed)
    assert "First" in text("publications")
    assert "at nine" in text('call support read_file {"path":"hours.txt"} --published')
    text("data set orders 1001 7 --customer c7")
    found = data("call support datastore_get --customer c7", json.dumps(ORDER))
    assert_has(found, {"found": True, "value": 7})
    chat = "chat support --customer c7 --conversation one --published"
    assert text(chat, "-m", "Hi") == "Re: Hi\n"
    assert text(chat, "-m", "Again") == "Re: Again\n"
    assert model.texts("user") == ["Hi", "Again"]
    text("chat nobody -m Hi", code=2)
    url = site.url("/delivery")
    assert "nine euros" in text("browse --query express --refresh --published", url)
    assert "nine euros" in text("browse --full", url)
    assert data('run echo {"a":1} --customer c7 --published') == {"got": {"a": 1}, "for": "c7"}


def test_runs(text, data):
    first, second, third = (data("run ask")["run"] for _ in range(3))
    assert_has(data("runs approve", first), {"approved": True})
    assert_has(data("runs reject", second), {"approved": False})
    text("runs cancel", third)
    assert_has(data("runs show --json", third), {"id": third, "status": "cancelled", "nodes": list})
    listed = data("runs list --process ask --status succeeded --limit 1 --json --before", second)
    assert_has(listed, [{"id": first, "process": "ask"}])
    assert first in text("runs")
    text('run need {"code":"TEA"}', code=1)
    text("data set codes TEA 1")
    assert data("runs retry", data("runs list --status failed --json")[0]["id"]) == "claimed"


def test_tokens_and_accounts_with_no_folder(text, data, folder, tmp_path):
    env = {"DESKHAND_DATABASE_URL": f"sqlite:///{tmp_path}/shared.db"}
    text("publish", **env)
    away = {"at": tmp_path, **env}
    create = "token create --role chat --customer c7 --name app --per-minute 5 --project shop"
    assert len(text(create, **away).split()) == 1
    [token] = data("token list --project shop --json", **away)
    assert_has(token, {"role": "chat", "customer": "c7", "name": "app", "per_minute": 5})
    assert_has(data("token revoke --project shop", token["id"], **away), {"revoked": True})
    for command in ("add anna --role manager", "link anna"):
        link = text(f"account {command} --url https://chat.example.com --project shop", **away)
        assert link.startswith("https://chat.example.com/console/")
    accounts = data("account list --project shop --json", **away)
    assert_has(accounts, [{"name": "anna", "role": "manager"}])
    text("account remove anna --project shop", **away)
    assert data("account list --json", **env) == []
    refused = run_command(tmp_path, "serve", "--port", "0", "--project", "unknown", **env)
    assert refused.exit_code and "unknown" in refused.stderr


def test_the_worker_starts_a_record_trigger(text, data, folder):
    text("publish")
    text('data set leads ann {"phone":"1"} --customer c7')
    with subprocess.Popen([*COMMAND, "-C", folder, "worker"]) as worker:
        try:
            [run] = until(lambda: data("runs list --process lead --status succeeded --json"))
        finally:
            worker.terminate()
    assert worker.returncode == 0
    change = {"event": "created", "collection": "leads", "key": "ann", "value": {"phone": "1"}}
    more = {"previous": None, "version": int, "customer": "c7", "author": object}
    assert_has(run["output"], change | more)


async def test_mcp_on_standard_input(folder):
    arguments = [*COMMAND[1:], "-C", str(folder), "mcp", "support", "--customer", "c7"]
    assert (await asyncio.to_thread(run_command, folder, "publish")).exit_code == 0
    program = StdioServerParameters(
        command=COMMAND[0], args=[*arguments, "--published"], env=dict(os.environ)
    )
    async with stdio_client(program) as streams, ClientSession(*streams) as session:
        await session.initialize()
        saved = await session.call_tool("memory_save", {"fact": "Likes tea"})
    assert_has(json.loads(saved.content[0].text), {"saved": True})


def test_the_demo(tmp_path, model):
    env = {"DESKHAND_MODEL": "ollama:scripted", "OLLAMA_BASE_URL": model.base_url}
    played = deskhand(tmp_path, "demo", "--once", **env)
    assert played.returncode == 0, played.stderr
    assert "Re: " in played.stdout
    assert (tmp_path / "deskhand.yaml").exists()
