"""Seeded walks through all that a sandbox allows."""

import random
from dataclasses import asdict

import pytest
import sqlalchemy as sa

from deskhand import DeskhandError
from deskhand.db import open_database
from deskhand.db.migrations import engine_for
from tests.support.model_server import Call

KEYS = list("123456")


def every_row(url):
    """Return the rows of every table, of DBOS's too, but for its notes of this process."""
    engine = engine_for(url)
    with engine.connect() as connection:
        schemas = [None, "dbos"] if engine.dialect.name == "postgresql" else [None]
        inspector = sa.inspect(connection)
        names = [f"{s}.{t}" if s else t for s in schemas for t in inspector.get_table_names(s)]
        return {
            name: [
                dict(row) for row in connection.execute(sa.text(f"SELECT * FROM {name}")).mappings()
            ]
            for name in names
            if not name.endswith(("queues", "application_versions"))
        }


def of_projects(tables):
    found = {n: [r for r in rows if r.get("project", 0) > 0] for n, rows in tables.items()}
    return {name: sorted(rows, key=repr) for name, rows in found.items()}


def record_operation(rng):
    """Return a random use of records, which gives what can be compared between two stores."""
    key, total, most = rng.choice(KEYS), rng.choice([1, 5, 9, "some"]), rng.randint(1, 3)
    descending, id, fails = rng.random() < 0.5, f"op{rng.randrange(3)}", rng.random() < 0.3

    async def query(records):
        cursor, found, where = None, [], [("total", ">", 2)]
        while True:
            page = await records.query(
                "orders", where, order_by="total", descending=descending, limit=most, cursor=cursor
            )
            found.append(([(r.key, r.value) for r in page.records], page.unreadable))
            if not (cursor := page.cursor):
                return found, await records.tally("orders", where)

    async def move(records):
        taken = await records.take("codes", into="used")
        await records.set("orders", key, {"total": await records.count("used")})
        if fails:
            await records.increment("orders", key)
        return asdict(taken)

    async def value(pending):
        return (record := await pending) and record.value

    return rng.choice(
        [
            lambda r: value(r.set("orders", key, {"total": total})),
            lambda r: value(r.merge("orders", key, {"note": total})),
            lambda r: value(r.get("orders", key)),
            lambda r: r.delete("orders", key),
            lambda r: r.delete("used", key),
            lambda r: r.claim("used", key, total),
            lambda r: r.take("codes", into="used"),
            lambda r: r.increment("counts", "a", operation_id=id),
            lambda r: r.list_keys("orders", limit=most),
            lambda r: r.collections(),
            lambda r: r.transact(move),
            lambda r: r.transact(move, operation_id=f"move-{id}"),
            query,
        ]
    )


async def fill(shop):
    for key in KEYS[1:4]:
        await shop.records.set("orders", key, {"total": int(key)})
        await shop.records.set("codes", key, key)
    await shop.records.claim("used", "2", "live")
    await shop.records.sweep()


async def outcome(pending):
    try:
        return await pending
    except DeskhandError as error:
        return error.code


async def test_its_records_answer_as_the_store_would(shop, folder):
    (folder / "processes/changed.yaml").unlink()
    await fill(shop)
    rng = random.Random(1)
    operations = [record_operation(rng) for _ in range(150)]
    async with shop.sandbox() as trial:
        tried = [await outcome(each(trial.records)) for each in operations]
    assert tried == [await outcome(each(shop.records)) for each in operations]


@pytest.mark.slow
async def test_nothing_real_changes_and_nothing_is_sent(shop, model, site, bot, database_url):
    await fill(shop)
    await shop.chat("support", "Hello", customer="anna", conversation="c0")
    await shop.knowledge.search("help", "delivery")
    page = site.url("/page")
    site.page("/page", "<p>Green tea is in stock.</p>")
    async with await open_database(database_url) as database:
        url = database.url
    rng, before = random.Random(2), every_row(url)
    tools = [
        ("datastore_set", {"collection": "orders", "key": "1", "value_json": "{}"}),
        ("datastore_claim", {"collection": "used", "key": "3", "value_json": "1"}),
        ("memory_save", {"fact": "Likes tea"}),
        ("search_knowledge", {"query": "submarines"}),
        ("browse_url", {"url": page}),
        ("hand_off", {"reason": "Angry"}),
        ("refund", {"order": "2"}),
        ("cancel", {"order": "3"}),
    ]

    async with shop.sandbox() as trial:

        async def chat(tool):
            model.steps[:] = [Call(*tool), "Done."]
            where = {"customer": "anna", "conversation": f"c{tools.index(tool)}"}
            reply = await trial.chat("support", f"See {page}", **where)
            assert not reply.tool_calls[0].result.startswith('{"error"')
            await trial.chat("support", "yes", **where)

        async def approve():
            for run in await trial.approvals():
                await trial.answer(run.id, True)

        steps = [lambda each=each: chat(each) for each in tools]
        steps += [
            lambda each=each: trial.call("support", *each, customer="oleg") for each in tools[:5]
        ]
        steps += [lambda each=each: trial.run(each) for each in ("later", "count", "ask")]
        steps += [lambda: outcome(record_operation(rng)(trial.records))] * 10
        rng.shuffle(steps)
        for step in [*steps, approve, lambda: trial.advance("4d")]:
            await step()
        assert {each.kind for each in await trial.sent()} == {"send", "http"}
        assert "Someone waits" in [each.text for each in await trial.sent()]
        assert of_projects(every_row(url)) == of_projects(before)

    after = every_row(url)
    assert of_projects(after) == of_projects(before)
    assert {n: len(rows) for n, rows in after.items()} == {n: len(r) for n, r in before.items()}
    assert set(site.paths) - {"/robots.txt"} == {"/page"}
    assert not bot.methods
