"""Both databases against a dictionary that is too simple to be wrong."""

import asyncio
import itertools
import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskhand.config.data import DataSettings
from deskhand.db import open_database
from deskhand.errors import DeskhandError
from deskhand.records import Records, Store, upkeep
from tests.support.clock import Clock

pytestmark = pytest.mark.slow

QUOTA_RECORDS, QUOTA_BYTES, DEFAULT_TTL = 3, 40, 50
SETTINGS = DataSettings.model_validate(
    {"default_ttl": f"{DEFAULT_TTL}s", "quota": {"records": QUOTA_RECORDS, "size": QUOTA_BYTES}}
)

keys = st.sampled_from(["a", "a_", "B", "я"])
ttls = st.sampled_from([None, 10, 100, math.inf])
objects = st.dictionaries(st.sampled_from("xy"), st.integers(0, 999), max_size=2)
values = st.none() | st.integers(0, 5) | st.just("long text here") | objects
owners = st.sampled_from([None, "one", "two"])
writes = st.one_of(
    st.tuples(st.just("set"), keys, values, ttls, st.none()),
    st.tuples(st.just("claim"), keys, values, ttls, owners),
    st.tuples(st.just("merge"), keys, objects, ttls, st.none()),
    st.tuples(st.just("increment"), keys, st.integers(1, 3), ttls, st.none()),
    st.tuples(st.just("delete"), keys, st.none(), st.none(), st.none()),
)
# A round is writes that arrive together, a move of the clock, and perhaps a sweep.
rounds = st.tuples(st.lists(writes, max_size=6), st.sampled_from([0, 0, 10, 40, 50]), st.booleans())


class Model:
    def __init__(self, clock):
        self.clock = clock
        self.held = {}

    def live(self):
        return {key: held for key, held in self.held.items() if held["until"] > self.clock()}

    def size(self, held):
        text = (key + json.dumps(h["value"], separators=(",", ":")) for key, h in held.items())
        return len("".join(text).encode())

    def write(self, operation, key, value, ttl, owner):
        self.held = self.live()
        old, until = self.held.get(key), self.clock() + (ttl or DEFAULT_TTL)
        if operation == "delete":
            return self.held.pop(key, None) is not None
        if operation == "claim" and old:
            return owner is not None and old["owner"] == owner
        if operation in ("merge", "increment") and old:
            if type(old["value"]) is not type(value):
                return "invalid_arguments"
            value = old["value"] | value if operation == "merge" else old["value"] + value
            until = until if ttl else old["until"]
        if operation == "increment" and value > 5:
            return False
        if old and old["claimed"] and not ttl:
            until = max(until, old["until"])
        new = old or {"claimed": operation == "claim", "owner": owner}
        after = {**self.held, key: {**new, "value": value, "until": until}}
        if len(after) > QUOTA_RECORDS or self.size(after) > QUOTA_BYTES:
            return "quota_exceeded"
        self.held = after
        return True


async def write(records, operation, key, value, ttl, owner):
    try:
        if operation == "delete":
            return await records.delete("c", key)
        if operation == "claim":
            return (await records.claim("c", key, value, ttl=ttl, owner=owner)).claimed
        if operation == "increment":
            return (await records.increment("c", key, value, ttl=ttl, maximum=5)).incremented
        return bool(await getattr(records, operation)("c", key, value, ttl=ttl))
    except DeskhandError as error:
        return error.code


async def play(database, project, script):
    clock = Clock()
    store, model = await Store.open(database, project, clock), Model(clock)
    await upkeep.configure(store, SETTINGS)
    records = Records(store)
    for together, seconds, sweep in script:
        results = await asyncio.gather(*(write(records, *each) for each in together))
        assert results == [model.write(*each) for each in together]
        clock.advance(seconds=seconds)
        if sweep:
            await records.sweep()
        live, usage = model.live(), await records.usage()
        assert (usage.records, usage.bytes) == (len(live), model.size(live))
        assert await records.collections() == ({"c": len(live)} if live else {})
        assert await records.count("c") == len(live)
        assert (await records.list_keys("c")).keys == sorted(live)
        for key, held in live.items():
            record = await records.get("c", key)
            until = record.expires_at.timestamp() if record.expires_at else math.inf
            assert (record.value, until) == (held["value"], held["until"])
    await store.close()


def test_the_store_behaves_like_the_model(database_url):
    projects = itertools.count(1)
    with asyncio.Runner() as runner:
        database = runner.run(open_database(database_url))

        @settings(max_examples=100)
        @given(st.lists(rounds, min_size=3, max_size=10))
        def check(script):
            runner.run(play(database, next(projects), script))

        try:
            check()
        finally:
            runner.run(database.close())
