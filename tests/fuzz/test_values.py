"""Units, names, JSON, queries and cursors: any input gives a result or a Deskhand error."""

import asyncio
import base64
import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deskhand.config import units
from deskhand.db import open_database
from deskhand.project import identity
from deskhand.records import Records, Store
from deskhand.records.names import key_range, stored_key
from deskhand.records.values import encode_value, parse_json
from deskhand.tools.toolbox import parse_arguments
from tests.support.fuzzing import HALF_A_PAIR, any_text, made_of, may_refuse, scalars, values

amounts = made_of(*"019.-e smhdB", "9" * 15, "0" * 400, "KB", "GiB", "never", "nan", most=5)
json_texts = made_of(
    *'[]{}:,"1-.e\\', '"a"', '"\\ud83d"', "null", "NaN", "1e999", "9" * 5000, "[" * 2000, most=8
)


@given(amounts | scalars)
def test_durations_and_sizes(written):
    # These run inside Pydantic, which reports a ValueError with its file and line.
    with contextlib.suppress(ValueError):
        seconds = units.parse_duration(written)
        assert units.parse_duration(units.format_duration(seconds)) == pytest.approx(
            seconds, abs=1e-6
        )
    with contextlib.suppress(ValueError):
        assert units.format_size(units.parse_size(written)).endswith("B")


@given(json_texts | values.map(json.dumps))
def test_json_texts(text):
    with may_refuse():
        value = parse_json(text)
        assert parse_json(encode_value(value)) == value
    with may_refuse():
        assert isinstance(parse_arguments(text), dict)


@given(made_of(*"aΣς\U0010ffff\ud7ff", HALF_A_PAIR), st.sampled_from([None, "upper", "lower"]))
def test_keys(written, key_case):
    with may_refuse():
        key = stored_key(written, key_case)
        first, past = key_range(key, key_case)
        assert stored_key(key, key_case) == key
        assert first.encode() <= key.encode() < past.encode()


@pytest.fixture
def on_records(tmp_path):
    """Runs an action on a store that holds values of every type."""

    async def fill():
        project = await identity.identify(database, tmp_path, "shop")
        records = Records(await Store.open(database, project))
        for key, field in enumerate([1, 2.5, 10**400, "a", "", True, None, [1], {"a": 1}]):
            await records.set("c", str(key), {"a": field})
        return records

    with asyncio.Runner() as runner:
        database = runner.run(open_database(f"sqlite:///{tmp_path}/test.db"))
        records = runner.run(fill())
        yield lambda action: runner.run(action(records))
        runner.run(database.close())


fields = made_of("a", ".", "0", "9" * 20, most=4)
ops = st.sampled_from("eq ne lt lte gt gte in contains starts_with exists".split())  # noqa: SIM905
positions = st.tuples(st.integers(0, 4), scalars, any_text) | values
cursors = positions.map(lambda at: base64.urlsafe_b64encode(json.dumps(at).encode()).decode())


def options(**usual):
    """Some of these arguments, with at most one of a wrong kind."""
    wrong = st.dictionaries(st.sampled_from(list(usual)), values, max_size=1)
    return st.builds(dict.__or__, st.fixed_dictionaries({}, optional=usual), wrong)


@given(
    asked=options(
        where=st.lists(st.tuples(fields, ops, values), max_size=2),
        match=st.sampled_from(["all", "any"]),
        prefix=st.just(""),
        order_by=fields,
        descending=st.booleans(),
        limit=st.integers(1, 3),
        cursor=cursors,
    )
)
def test_queries_and_cursors(on_records, asked):
    with may_refuse():
        page = on_records(lambda records: records.query("c", **asked))
        assert len(page.records) <= asked.get("limit", 50)
    with may_refuse():
        page = on_records(lambda records: records.list_keys("c", cursor=asked.get("cursor")))
        assert page.keys == sorted(page.keys)


@given(
    operation=st.sampled_from(["set", "claim", "merge", "increment"]),
    key=st.sampled_from("ab") | any_text,
    value=values,
    more=options(ttl=amounts | st.floats() | st.integers() | st.timedeltas(), customer=any_text),
)
def test_writes(on_records, operation, key, value, more):
    with may_refuse():
        on_records(lambda records: getattr(records, operation)("w", key, value, **more))
        if record := on_records(lambda records: records.get("w", key)):
            assert operation != "set" or record.to_json()["value"] == value
