import json

import pytest

from deskhand import Project
from tests.support.projects import deskhand, refused, write_file, write_project

GET = ("datastore_get", {"collection": "orders", "key": "1"})


def agent(*readable):
    return f"instructions: Help.\ndata: {{read: {list(readable)}}}\n"


async def test_edited_lists_reach_the_published_agent_only_by_publishing(tmp_path, database_url):
    env = {"DESKHAND_DATABASE_URL": database_url}
    write_project(tmp_path, {"agents/a.yaml": agent("orders")})
    async with Project.open(tmp_path, published=True, env=env) as live:
        record = await live.records.set("orders", "1", "shipped")
        with refused("not_found", "Nothing is published"):
            await live.call("a", *GET)
        assert (await live.publish("first")).number == 1
        write_file(tmp_path / "agents/a.yaml", agent("leads"))
        async with Project.open(tmp_path, env=env) as draft:
            assert (await draft.call("a", *GET)).is_error
        assert not (await live.call("a", *GET)).is_error
        assert (await live.publish()).number == 2
        assert (await live.call("a", *GET)).is_error
        await live.rollback(1)
        assert not (await live.call("a", *GET)).is_error
        assert [(p.number, p.live) for p in await live.publications()] == [(2, False), (1, True)]
        assert await live.records.get("orders", "1") == record


async def test_the_data_section_changes_by_publishing_and_not_by_a_rollback(tmp_path):
    async with Project.open(write_project(tmp_path, {})) as shop:
        await shop.publish()
    write_file(tmp_path / "deskhand.yaml", "name: shop\ndata: {saving: false}")
    async with Project.open(tmp_path) as shop, Project.open(tmp_path, published=True) as replica:
        assert await shop.records.set("c", "k", 1)
        await shop.publish()
        await shop.rollback(1)
        with refused("saving_disabled"):
            await replica.records.set("c", "k", 2)


async def test_a_snapshot_holds_files_but_no_secret_and_nothing_from_outside(tmp_path):
    files = {".env": "KEY=hunter2", "files/a/price.txt": "5", "files/.env": "KEY=hunter2"}
    model = {"name": "m", "base_url": "http://127.0.0.1:9", "api_key": "${KEY}"}
    write_project(tmp_path, {**files, "deskhand.yaml": {"name": "shop", "model": model}})
    (tmp_path / "files/link.txt").symlink_to(tmp_path / ".env")
    async with Project.open(tmp_path) as shop:
        assert [c.path for c in await shop.compare()] == ["deskhand.yaml", "files/a/price.txt"]
        await shop.publish()
        write_file(tmp_path / "files/a/price.txt", "6")
        [change] = await shop.compare()
    assert (change.change, change.diff[-5:]) == ("changed", "-5\n+6")
    assert b"hunter2" not in (tmp_path / ".deskhand/deskhand.db").read_bytes()


@pytest.mark.slow
def test_the_commands_publish_roll_back_and_steer_runs_despite_a_broken_draft(tmp_path):
    def run(*arguments):
        result = deskhand(tmp_path, *arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout

    process = tmp_path / "processes/pay.yaml"
    write_project(tmp_path, {process: "nodes: [approval: {question: Pay}]\noutput: one"})
    assert run("publish", "-m", "first") == "Publication 1 is live.\n"
    write_file(process, "nodes: [fail: two]")
    run("publish")
    failed = deskhand(tmp_path, "run", "pay")
    assert (failed.returncode, json.loads(failed.stderr)["error"]["node"]) == (1, "fail at line 1")
    write_file(process, "nodes: broken")
    assert deskhand(tmp_path, "publish").returncode == 2
    assert "+nodes: [fail: two]" in run("publications", "compare", "1", "2")
    assert deskhand(tmp_path, "rollback", "3").returncode == 1
    run("rollback", "1")
    assert [each["live"] for each in json.loads(run("publications", "--json"))] == [False, True]
    waiting = json.loads(run("run", "pay", "--published"))
    assert waiting["run"] in run("runs", "list", "--status", "waiting")
    assert json.loads(run("runs", "approve", waiting["run"])) == "one"
    assert json.loads(run("runs", "show", waiting["run"], "--json"))["status"] == "succeeded"


async def test_a_rollback_is_recorded_until_both_its_publications_are_pruned(
    tmp_path, database_url
):
    env = {"DESKHAND_DATABASE_URL": database_url}
    async with Project.open(write_project(tmp_path, {}), env=env) as shop:
        await shop.publish()
        await shop.publish()
        await shop.rollback(1, by="Mali")
        await shop.rollback(1, by="Oleg")
        await shop.publish()
        assert [each.replaced for each in await shop.publications()] == [1, 1, None]
        await shop.prune_publications(2)
        [rollback] = await shop.rollbacks()
        assert (rollback.replaced, rollback.number, rollback.author) == (2, 1, "Mali")
        await shop.prune_publications(1)
        assert await shop.rollbacks() == []
