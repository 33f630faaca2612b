"""The index follows the draft and the publications."""

import asyncio

import pytest

from deskhand import Project, backup
from deskhand.errors import TimedOut
from deskhand.knowledge import sources
from tests.support.projects import write_file


async def found(shop, query, name="help"):
    return [result.source for result in await shop.knowledge.search(name, query)]


async def test_a_draft_is_indexed_on_first_use_and_each_name_finds_only_its_own(shop):
    assert await found(shop, "courier") == ["faq/delivery.md"]
    assert await found(shop, "courier", "staff") == ["staff/wages.md"]


async def test_only_what_changed_is_indexed_again(shop, folder):
    [first] = await shop.knowledge.sync("help")
    assert (first.documents, first.indexed) == (2, ["faq/delivery.md", "faq/returns.md"])
    write_file(folder / "files/faq/delivery.md", "# Delivery\n\nA drone brings your parcel.")
    (folder / "files/faq/returns.md").rename(folder / "files/faq/refunds.md")
    [second] = await shop.knowledge.sync("help")
    assert second.indexed == ["faq/delivery.md"]
    assert await found(shop, "courier") == []
    assert await found(shop, "unopened") == ["faq/refunds.md"]


async def count(shop, table):
    return (await shop._store.database.fetch(f"SELECT count(*) FROM knowledge_{table}"))[0][0]


async def test_an_agent_finds_what_its_publication_holds_and_after_a_rollback(opened, folder):
    async with opened() as author, opened(published=True) as replica:
        await author.publish()
        assert await count(author, "documents") == 3
        write_file(folder / "files/faq/delivery.md", "A drone brings your parcel.")
        write_file(folder / "files/faq/secret.md", "The sale starts on Friday.")
        assert await found(author, "sale") == ["faq/secret.md"]
        assert await found(replica, "sale drone") == []
        await author.publish()
        assert (await found(replica, "drone"), await found(replica, "courier")) == (
            ["faq/delivery.md"],
            [],
        )
        await author.rollback(1)
        assert await found(replica, "sale drone") == []
        assert await found(replica, "courier") == ["faq/delivery.md"]


async def test_replicas_that_index_at_once_store_each_passage_once(opened):
    async with opened() as one, opened() as other:
        both = await asyncio.gather(found(one, "parcel"), found(other, "parcel"))
        assert both == [["faq/delivery.md"]] * 2
        assert await count(one, "passages") == 2


async def test_what_nothing_uses_is_swept_and_comes_back_when_needed(opened, folder, clock):
    async with opened() as author, opened(published=True) as replica:
        await author.publish()
        assert await found(replica, "courier") == ["faq/delivery.md"]
        (folder / "files/faq/delivery.md").unlink()
        clock.advance(seconds=8 * 24 * 3600)
        await author.knowledge.sync()
        assert [await count(author, t) for t in ("documents", "passages", "postings")] == [2] * 3
        assert await found(replica, "courier") == ["faq/delivery.md"]


async def test_a_new_version_of_the_readers_indexes_again(opened, monkeypatch):
    async with opened() as shop:
        await shop.knowledge.sync()
    monkeypatch.setattr(sources, "INDEX_VERSION", sources.INDEX_VERSION + 1)
    async with opened() as shop:
        assert [len(report.indexed) for report in await shop.knowledge.sync()] == [2, 1]


async def test_what_cannot_be_read_is_listed_with_why_and_stops_nothing(shop, folder, caplog):
    write_file(folder / "files/faq/broken.pdf", b"%PDF-1.7 nothing")
    write_file(folder / "files/faq/empty.txt", " \n")
    await shop.publish()
    assert "faq/broken.pdf cannot be searched" in caplog.text
    [report] = await shop.knowledge.sync("help")
    assert report.documents == 2
    assert report.failed.keys() == {"faq/broken.pdf", "faq/empty.txt"}
    assert "damaged" in report.failed["faq/broken.pdf"]
    listed = {each.source: each.error for each in await shop.knowledge.sources("help")}
    assert {source: error for source, error in listed.items() if error} == report.failed


async def test_a_replica_finds_a_file_that_was_read_at_the_second_try(
    opened, monkeypatch, clock, caplog
):
    async def too_slow(*_):
        raise TimedOut("It took too long.")

    async with opened() as author, opened(published=True) as replica:
        with monkeypatch.context() as patch:
            patch.setattr("deskhand.documents.conversion.convert", too_slow)
            assert await found(author, "courier") == []
            await author.publish()
            assert "faq/delivery.md cannot be searched" in caplog.text
            assert await found(replica, "courier") == []
        await author.knowledge.sync()
        clock.advance(seconds=60)
        assert await found(replica, "courier") == ["faq/delivery.md"]


@pytest.mark.slow
async def test_a_restore_brings_the_index_back_into_the_other_database(folder, postgresql_url):
    async with Project.open(folder) as shop:
        await shop.publish()
    await asyncio.to_thread(backup.back_up, folder, file := folder.parent / "backup.zip")
    write_file((new := folder.parent / "new") / ".env", f"DESKHAND_DATABASE_URL={postgresql_url}")
    await asyncio.to_thread(backup.restore, new, file)
    async with Project.open(new, published=True) as shop:
        assert [report.indexed for report in await shop.knowledge.sync()] == [[], []]
        assert await found(shop, "courier") == ["faq/delivery.md"]
