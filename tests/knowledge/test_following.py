"""The index follows the draft and the publications."""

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
