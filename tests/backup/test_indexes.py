"""Vectors and half-built indexes move to the other kind of database."""

import pytest

from deskhand import Project
from deskhand.config.data import DataSettings
from deskhand.db import open_database
from deskhand.records import Records, Store, indexes, indexing, upkeep
from tests.backup.test_backup import back_up, everything_in, on, restore, shop_with
from tests.knowledge.conftest import FILES
from tests.support.projects import write_project
from tests.support.providers.retrieval import RetrievalServer

pytestmark = pytest.mark.slow


@pytest.fixture
def other_url(database_url, postgres, tmp_path):
    return postgres.new_database() if "sqlite" in database_url else f"sqlite:///{tmp_path}/new.db"


async def test_restored_vectors_are_not_made_again(database_url, other_url, tmp_path):
    old, new = on(database_url, tmp_path / "old"), on(other_url, tmp_path / "new")
    with RetrievalServer() as server:
        knowledge = {"help": {"files": "faq", "embeddings": server.setting("embed")}}
        write_project(old, {"deskhand.yaml": {"name": "shop", "knowledge": knowledge}, **FILES})
        async with Project.open(old) as shop:
            await shop.knowledge.sync()
        await back_up(old, tmp_path / "backup")
        await restore(new, tmp_path / "backup")
        server.embedded.clear()
        async with Project.open(new) as shop:
            found = await shop.knowledge.search("help", "возврат")
        assert [result.source for result in found] == ["faq/returns.md"]
        assert server.embedded == ["возврат"]


async def test_a_half_built_index_is_finished_after_a_restore(
    database_url, other_url, tmp_path, monkeypatch
):
    old, new = on(database_url, tmp_path / "old"), on(other_url, tmp_path / "new")
    await shop_with(old, 1)
    monkeypatch.setattr(indexing, "_STEP_RECORDS", 10)
    settings = DataSettings.model_validate({"collections": {"c": {"fields": {"price": "number"}}}})
    async with await open_database(database_url) as database:
        [(project,)] = await database.fetch("SELECT id FROM projects")
        store = await Store.open(database, project)
        for price in range(25):
            await Records(store).set("c", f"{price}", {"price": price})
        await upkeep.configure(store, settings)
        await indexing.step(store)
        await back_up(old, tmp_path / "backup")
        await store.close()
    await restore(new, tmp_path / "backup")
    assert len(everything_in(other_url)["record_index_entries"]) == 10

    async with await open_database(other_url) as database:
        store, cheap = await Store.open(database, project), [("price", "lt", 20)]
        assert await Records(store).count("c", cheap) == 20
        await indexing.catch_up(store)
        assert [index.state for index in await indexes.load(database.fetch, project)] == ["ready"]
        assert await Records(store).count("c", cheap) == 20
        await store.close()
