"""Random transactions race on two replicas, and then are run one by one on a dictionary.

Each writes a record of its own in `log`, whose version gives its place in the serial order. What it
writes depends on what it read, so a stale read also shows in the records that are left.
"""

import asyncio
import json
import zlib
from random import Random
from typing import NamedTuple

import pytest

from deskhand.records import commits

KEYS = [prefix + digit for prefix in "ab" for digit in "123"]
COLLECTIONS = ["pool", "given"]
READS = ["get", "list", "query", "last", "count", "count_where"]
WRITES = ["set", "delete", "claim", "increment", "take"]


class Undone(Exception):
    pass


class Step(NamedTuple):
    op: str
    collection: str
    key: str
    pause: float


class Dictionary(dict):
    """What each step means, with nobody else at work."""

    def under(self, collection, prefix):
        return sorted((k, v) for (c, k), v in self.items() if c == collection and k[0] == prefix)

    def do(self, step, value):
        at, found = (step.collection, step.key), self.under(step.collection, step.key[0])
        was_there, large = at in self, [[k, v] for k, v in found if v >= 50]
        match step.op:
            case "set":
                self[at] = value
                return value
            case "delete":
                self.pop(at, None)
                return was_there
            case "claim":
                self.setdefault(at, value)
                return not was_there
            case "increment":
                self[at] = self.get(at, 0) + 1
                return self[at]
            case "take":
                free = [
                    [k, v] for k, v in self.under("pool", step.key[0]) if ("given", k) not in self
                ]
                if not free:
                    return [None, None]
                self["given", free[0][0]] = value
                return free[0]
        return {
            "get": self.get(at),
            "list": [key for key, _ in found[:2]],
            "query": large,
            "last": [key for key, _ in found[-1:]],
            "count": len(found),
            "count_where": len(large),
        }[step.op]


async def do(records, step, value):
    collection, key, prefix, large = step.collection, step.key, step.key[0], [("", "gte", 50)]
    match step.op:
        case "get":
            record = await records.get(collection, key)
            return record and record.value
        case "list":
            return (await records.list_keys(collection, prefix, limit=2)).keys
        case "query":
            page = await records.query(collection, large, prefix=prefix)
            return [[record.key, record.value] for record in page.records]
        case "last":
            page = await records.query(collection, prefix=prefix, descending=True, limit=1)
            return [record.key for record in page.records]
        case "count" | "count_where":
            return await records.count(
                collection, large if "where" in step.op else [], prefix=prefix
            )
        case "set":
            return (await records.set(collection, key, value)).value
        case "delete":
            return await records.delete(collection, key)
        case "claim":
            return (await records.claim(collection, key, value)).claimed
        case "increment":
            return (await records.increment(collection, key)).value
    taken = await records.take("pool", into="given", prefix=prefix, value=value)
    return [taken.key, taken.value]


def value_after(answers):
    return zlib.crc32(json.dumps(answers).encode()) % 100


def alone(state, steps):
    answers = []
    for step in steps:
        answers.append(state.do(step, value_after(answers)))
    return answers


def random_step(random, ops):
    pause = random.choice([0, 0, 0.001])
    return Step(random.choice(ops), random.choice(COLLECTIONS), random.choice(KEYS), pause)


async def call(records, name, steps, ending):
    """Return the place in the serial order, if it wrote, with the steps and their answers."""
    if ending == "plain":
        step = steps[0]._replace(op="set")
        record = await records.set(step.collection, step.key, value_after([]))
        return record.version, [step], [record.value]

    async def work(inside):
        answers = []
        for step in steps:
            answers.append(await do(inside, step, value_after(answers)))
            await asyncio.sleep(step.pause)
        if ending == "fail":
            raise Undone(answers)
        return (await inside.set("log", name, 0)).version, steps, answers

    try:
        return await records.transact(work)
    except Undone as undone:
        return None, steps, undone.args[0]


async def race(replicas, seed):
    """Return the calls whose answers no serial order explains."""
    random = Random(seed)

    async def caller(number, calls):
        records = replicas[number % len(replicas)]
        return [await call(records, f"{number}.{n}", *each) for n, each in enumerate(calls)]

    def random_call():
        kinds = [READS, random.choice([READS, WRITES]), WRITES, READS + WRITES]
        steps = [random_step(random, ops) for ops in kinds[: random.randint(2, 4)]]
        return steps, random.choice(["commit"] * 4 + ["fail", "plain"])

    plans = [[random_call() for _ in range(8)] for _ in range(8)]
    results = await asyncio.gather(*(caller(*each) for each in enumerate(plans)))
    calls = [each for result in results for each in result]
    states, wrong = [Dictionary()], []
    for _, steps, answers in sorted(each for each in calls if each[0]):
        states.append(Dictionary(states[-1]))
        if alone(states[-1], steps) != answers:
            wrong.append((steps, answers))
    for _, steps, answers in (each for each in calls if not each[0]):
        if all(alone(Dictionary(state), steps) != answers for state in states):
            wrong.append((steps, answers))
    pages = [await replicas[0].query(collection) for collection in COLLECTIONS]
    left = {(each.collection, each.key): each.value for page in pages for each in page.records}
    return wrong if left == states[-1] else [*wrong, left]


@pytest.mark.parametrize("seed", [1, *(pytest.param(n, marks=pytest.mark.slow) for n in (2, 3, 4))])
async def test_concurrent_transactions_have_a_serial_order(replicas, seed):
    assert await race(replicas, seed) == []


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
async def test_the_check_notices_phantoms(replicas, monkeypatch):
    outdated = commits.outdated

    async def blind_to_ranges(commit, ledger):
        commit.reads.spans.clear()
        return await outdated(commit, ledger)

    monkeypatch.setattr(commits, "outdated", blind_to_ranges)
    assert await race(replicas, 1)
