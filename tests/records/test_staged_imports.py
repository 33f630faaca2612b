"""Large imports: all or nothing, visible at once, and beside other writers."""

import pytest

from deskhand import errors
from deskhand.backup import rows as backups
from deskhand.db.migrations import upgrade
from deskhand.records import Author, bulk, customers, import_upkeep
from deskhand.records.bulk import BulkRow
from deskhand.records.erasures import Erasures


@pytest.fixture(autouse=True)
def every_import_is_large(monkeypatch):
    monkeypatch.setattr(bulk, "_AT_ONCE_ROWS", 0)
    monkeypatch.setattr(bulk, "IMPORT_NOTICE_SECONDS", 0)


@pytest.fixture
def load(records, store, monkeypatch):
    """Import a, b and c, and run `meanwhile` between the staging and the publication."""

    async def load(meanwhile, moves=True):
        async def in_slices(store, step):
            if getattr(step, "__name__", "") == "_catch_up_or_publish":
                store.forget_settings()
                await meanwhile()
            if moves or getattr(step, "func", None) is not import_upkeep.move_some:
                await import_upkeep.in_slices(store, step)

        monkeypatch.setattr(bulk, "in_slices", in_slices)
        rows = [BulkRow(f"Row {key}", key, '{"n":1}', f"of-{key}", None) for key in "abc"]
        return await records.bulk_set("items").run([rows], dry_run=False)

    return load


@pytest.mark.parametrize("moves", [True, False], ids=["whole", "dies once published"])
async def test_it_appears_at_once_after_the_writes_beside_it(records, load, configure, moves):
    await configure(collections={"items": {"fields": {"n": "number"}}})
    await records.set("items", "a", {"n": 0})

    async def meanwhile():
        assert (await records.list_keys("items")).keys == ["a"]
        await records.set("items", "b", {"n": 2})
        await records.set("items", "z", {"n": 3})

    counts = await load(meanwhile, moves)
    assert (counts.created, counts.replaced) == (1, 2)

    async def take_and_count(own):
        return (await own.take("items", into="used", prefix="c")).key, await own.count("items")

    assert await records.transact(take_and_count) == ("c", 4)
    for _ in ("before the sweep", "after it"):
        assert (await records.list_keys("items")).keys == ["a", "b", "c", "z"]
        assert (await records.get("items", "a")).value == {"n": 1}
        assert await records.count("items", [("n", "eq", 1)]) == 3
        assert await records.collections() == {"items": 4, "used": 1}
        assert [c.value["n"] for c in await records.history("items", "b")] == [1, 2]
        await records.sweep()


async def test_a_write_builds_on_a_published_row(records, load):
    await load(records.sweep, moves=False)
    assert (await records.merge("items", "a", {"m": 2})).value == {"n": 1, "m": 2}
    await records.delete("items", "b")
    await records.sweep()
    assert (await records.list_keys("items")).keys == ["a", "c"]
    assert (await records.usage()).records == 2


@pytest.mark.parametrize("cause", ["quota", "erasure", "death"])
async def test_one_that_fails_leaves_nothing(records, store, load, configure, monkeypatch, cause):
    await configure(quota={"records": 3})
    if cause == "death":
        monkeypatch.setattr(bulk, "_ALIVE_SECONDS", -1)
    meanwhile = {
        "quota": lambda: records.set("other", "k", 1),
        "erasure": lambda: customers.erase_customer(store, "of-b", Author()),
        "death": records.sweep,
    }
    with pytest.raises(errors.DeskhandError, match=r"quota|Nothing was imported"):
        await load(meanwhile[cause])
    assert await records.count("items") == 0
    assert not await store.database.fetch("SELECT 1 FROM record_staged")


async def test_an_erasure_stops_rows_that_were_not_staged_yet(records, store, monkeypatch):
    async def in_slices(store, step):
        if getattr(step, "__name__", "") == "_stage_next":
            erasures = Erasures(store.database, store.project)
            await erasures.begin("anna")
            await customers.erase_customer(store, "anna", Author())
            await erasures.end("anna")
        await import_upkeep.in_slices(store, step)

    batches = [[BulkRow("Row 1", name, "1", name, None)] for name in ("boris", "anna")]
    with monkeypatch.context() as patch:
        patch.setattr(bulk, "in_slices", in_slices)
        with pytest.raises(errors.StorageUnavailable, match="was erased meanwhile"):
            await records.bulk_set("items").run(batches, dry_run=False)
    assert await records.count("items") == 0
    assert not await store.database.fetch("SELECT 1 FROM record_staged")
    assert (await records.bulk_set("items").run(batches, dry_run=False)).created == 2


async def test_another_replica_sees_all_of_it_before_any_row_is_moved(replicas, load):
    _, other = replicas

    async def meanwhile():
        assert await other.get("items", "a") is None
        assert (await other.list_keys("items")).keys == []

    await load(meanwhile, moves=False)
    assert (await other.get("items", "c")).value == {"n": 1}
    assert (await other.list_keys("items")).keys == ["a", "b", "c"]
    assert (await other.merge("items", "b", {"m": 2})).value == {"n": 1, "m": 2}
    assert await other.count("items") == 3


async def test_a_key_that_is_withdrawn_meanwhile_refuses_it(records, load, configure):
    await configure(collections={"items": {"keys_from": "codes"}})
    for key in "abc":
        await records.set("codes", key, 1)
    with pytest.raises(errors.UnknownKey, match="Row b"):
        await load(lambda: records.delete("codes", "b"))
    assert await records.count("items") == 0


@pytest.mark.parametrize("published", [False, True])
async def test_a_backup_holds_all_of_it_or_none(
    records, store, load, configure, database_url, tmp_path, published
):
    await configure(collections={"items": {"fields": {"n": "number"}}})
    upgrade(backup_url := f"sqlite:///{tmp_path / 'backup.db'}")

    def copy(source_url, target_url):
        with backups.reading(backup_url) as backup:
            tables = backup.tables()
        with backups.reading(source_url) as source, backups.writing(target_url) as target:
            for table in tables:
                target.delete(table, store.project)
            target.copy_from(source, tables, store.project)

    async def meanwhile():
        await records.set("items", "a", {"n": 0})
        copy(database_url, backup_url)

    await load(meanwhile, moves=False)
    if published:
        copy(database_url, backup_url)
    await records.sweep()
    copy(backup_url, database_url)
    store.forget_settings()
    for _ in ("before the sweep", "after it"):
        assert await records.count("items") == (3 if published else 1)
        assert await records.count("items", [("n", "eq", 1)]) == (3 if published else 0)
        await records.sweep()
