"""An import is many writes under the same rules as any other, and takes effect whole."""

import asyncio

import pytest

from deskhand import errors
from deskhand.records import Access, Author, events
from deskhand.transfer import import_file

MANY = "code,n\n" + "".join(f"{n},{n}\n" for n in range(1200))


async def test_it_counts_reports_progress_and_keeps_its_author(records, tmp_path):
    await records.set("items", "0", {"code": "0", "n": "0"})
    await records.set("items", "1", "old", customer="c1")
    (tmp_path / "a.csv").write_text(MANY)
    steps, manager = [], records.acting_as(Author(person="mali"))
    done = await import_file(
        manager, "items", tmp_path / "a.csv", key="code", on_progress=lambda *at: steps.append(at)
    )
    assert (done.created, done.replaced, done.unchanged) == (1198, 1, 1)
    assert steps == [(0, 1200), (500, 1200), (1000, 1200), (1200, 1200)]
    assert await records.collections() == {"items": 1200}
    assert (await records.usage()).records == 1200
    record, [change, _] = await records.get("items", "1"), await records.history("items", "1")
    assert (record.customer, record.expires_at) == ("c1", done.expires_at)
    assert (change.author.person, change.value) == ("mali", {"code": "1", "n": "1"})
    assert (await records.set("items", "next", 1)).version == 1202


NOT_THE_LAST = {"properties": {"n": {"not": {"const": "1199"}}}}


@pytest.mark.parametrize(
    "settings, refusal, row",
    [
        ({"quota": {"records": 1100}}, errors.QuotaExceeded, 1101),
        ({"saving": False}, errors.SavingDisabled, 2),
        ({"collections": {"items": {"write_once": True}}}, errors.WriteOnce, 1152),
        ({"collections": {"items": {"keys_from": "codes"}}}, errors.UnknownKey, 2),
        ({"collections": {"items": {"schema": NOT_THE_LAST}}}, errors.SchemaViolation, 1201),
    ],
)
@pytest.mark.parametrize("dry_run", [False, True])
async def test_a_refused_row_undoes_all(records, load, configure, settings, refusal, row, dry_run):
    held = await records.set("items", "1150", "old")
    usage = await records.usage()
    await configure(**settings)
    with pytest.raises(refusal, match=f"^Row {row}: "):
        await load(MANY, dry_run=dry_run)
    assert (await records.query("items")).records == [held]
    assert (await records.usage(), await records.collections()) == (usage, {"items": 1})
    assert await records.history("items", "0") == []


async def test_a_dry_run_counts_and_saves_nothing(records, load):
    assert (await load(MANY, dry_run=True)).created == 1200
    assert await records.collections() == {}


async def test_a_cancelled_import_saves_nothing_and_frees_the_store(records, load):
    importing = asyncio.create_task(load(MANY, on_progress=lambda at, _: at and importing.cancel()))
    with pytest.raises(asyncio.CancelledError):
        await importing
    await records.set("other", "a", 1)
    assert await records.collections() == {"other": 1}


async def test_others_read_and_write_meanwhile_and_the_import_follows(records, load):
    seen, started = [], []

    def meanwhile(done, _):
        if done == 500:
            started.append(asyncio.create_task(records.get("items", "0")))
            started.append(asyncio.create_task(records.set("items", "0", "meanwhile")))
        seen.append(started and started[0].done())

    await load(MANY + "".join(f"a{n},1\n" for n in range(2000)), on_progress=meanwhile)
    assert (await asyncio.gather(*started))[0] is None
    assert seen[-1] is True
    changes = await records.history("items", "0")
    assert [change.value for change in changes] == [{"code": "0", "n": "0"}, "meanwhile"]
    assert await records.count("items") == 3200


async def test_what_has_expired_leaves_room(records, load, configure, clock):
    await configure(quota={"records": 2})
    await load("code\na\nb\n", collection="old", ttl="1m")
    clock.advance(seconds=60)
    assert (await load("code\na\nb\n")).created == 2
    assert await records.collections() == {"items": 2}


async def test_the_same_file_again_renews_the_expiry(records, load, clock):
    first = await load("code\na\n")
    clock.advance(seconds=86400)
    again = await load("code\na\n")
    assert (again.unchanged, (again.expires_at - first.expires_at).days) == (1, 1)
    assert (await records.get("items", "a")).expires_at == again.expires_at
    assert again.notes == ["Unchanged but for a new expiry: 1 record."]
    assert (await load("code\na\n", ttl="never")).expires_at is None


async def test_keys_are_folded_and_a_write_once_list_can_grow(load, values, configure):
    await configure(collections={"items": {"key_case": "upper", "write_once": True}})
    await load("code\ntea\n")
    assert (await load("code\ntea\nmate\n")).created == 1
    assert list(await values()) == ["MATE", "TEA"]
    with pytest.raises(errors.InvalidFile, match="Row 3 has the key 'A', and so has row 2"):
        await load("code\na\nA\n")


async def test_a_column_names_the_customer(records, load):
    await load("code,Buyer\n1,c7\n2,\n", customer_column="buyer")
    found = (await records.query("items")).records
    assert [(r.customer, r.value["Buyer"]) for r in found] == [("c7", "c7"), (None, "")]
    with pytest.raises(errors.InvalidFile, match="No row has a customer in 'byer'"):
        await load('[{"code": 1, "buyer": 7}]', customer_column="byer")


async def test_it_starts_no_triggers(records, store, load):
    async with store.locked() as ledger:
        await events.watch(ledger.transaction, store.project, "1", {"items": ["created"]})
    await load("code\na\n")
    await records.set("items", "b", 1)
    pending = await events.pending(store.database, store.project)
    assert [event.change["key"] for event in pending] == ["b"]


async def test_access_holds(records, load, tmp_path):
    await load("code\na\n")
    reader = records.acting_as(Author(), Access(writable=frozenset()))
    other = records.acting_as(Author(), Access(own_only=frozenset({"items"}), customer="c1"))
    for caller, refusal in [(reader, errors.CollectionReadOnly), (other, errors.NotYourRecord)]:
        with pytest.raises(refusal):
            await import_file(caller, "items", tmp_path / "items.csv", key="code")
