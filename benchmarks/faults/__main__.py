"""python -m benchmarks.faults. A short run: --faults 4 --operations 5000.

It exits with 1 if there is a violation, or if time ran out before both numbers were reached.
"""

import argparse
import asyncio
import contextlib
import itertools
import json
import statistics
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from random import Random

import psycopg

from benchmarks.faults import transfers
from benchmarks.faults.chat_checks import without_excused_repeats
from benchmarks.faults.chats import read_replies
from benchmarks.faults.checks import KINDS, violations
from benchmarks.faults.client import Client
from benchmarks.faults.history import History, Operation
from benchmarks.faults.installation import installed
from benchmarks.faults.load import Load
from benchmarks.faults.plants import PLANTS

FAULTS = [
    *["crash_database", "freeze_replica", "kill_replica", "kill_replica_and_database"],
    *["kill_replica", "crash_database"] * 4,
]
CALM_SECONDS = (2, 6)
SETTLE_SECONDS = 60
LIVE = "FROM records WHERE expires_at > extract(epoch FROM clock_timestamp())::float8"
UNFINISHED = (
    "SELECT 1 FROM runs WHERE finished_at IS NULL UNION ALL SELECT 1 FROM record_events"
    " UNION ALL SELECT 1 FROM messages WHERE status IN ('waiting', 'answering', 'pending') LIMIT 1"
)


async def cause_faults(installation, history, options):
    random, caused, deadline = Random(options.seed), Counter(), time.monotonic() + options.seconds
    for fault in itertools.cycle(FAULTS):
        await asyncio.sleep(random.uniform(*CALM_SECONDS))
        if has_enough(history, caused, options) or time.monotonic() > deadline:
            break
        print(f"{len(history.operations):>9,} operations: {fault.replace('_', ' ')}", flush=True)
        began = time.monotonic()
        await getattr(installation, fault)(random.choice(installation.replicas))
        if "replica" in fault:
            history.replica_faults.append((began, time.monotonic()))
        caused[fault] += 1
    return caused


def has_enough(history, caused, options):
    answered = sum(operation.outcome != "unknown" for operation in history.operations)
    return caused.total() >= options.faults and answered >= options.operations


async def watch_database(installation, history, plants):
    while True:
        with contextlib.suppress(psycopg.OperationalError):
            [(live,)] = await installation.sql(f"SELECT count(*) {LIVE}")
            history.live_records.append(live)
            [(total,)] = await installation.sql(transfers.TOTAL_SQL)
            # There is none until the accounts have been opened.
            if total is not None:
                history.account_totals.append(total)
            for statement in itertools.chain(*(PLANTS[name] for name in plants)):
                await installation.sql(statement)
        await asyncio.sleep(0.25)


async def read_what_is_left(installation, history):
    deadline = time.monotonic() + SETTLE_SECONDS
    await asyncio.sleep(2)
    while await installation.sql(UNFINISHED) and time.monotonic() < deadline:
        await asyncio.sleep(0.5)
    runs = await installation.sql("SELECT id, concat_ws(': ', status, error) FROM runs")
    history.runs = dict(runs)
    began = time.time()
    found = dict(await installation.sql(f"SELECT collection || '/' || key, value {LIVE}"))
    ended = time.time()
    history.last_reads = [
        Operation("get", key, json.loads(found.get(key, "null")), began, ended, "done")
        for key in found.keys() | {operation.key for operation in history.operations}
    ]
    with closing(Client(installation, Random())) as client:
        _, usage, _ = await client.ask("GET", "usage", tries=20)
        await read_replies(installation, history, client)
    history.account_totals += (await installation.sql(transfers.TOTAL_SQL))[0]
    history.miscounted = usage["records"] - len(found)


async def record(installation, history, options):
    load = Load(installation, history, options.seed)
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(load.run())
        watching = tasks.create_task(watch_database(installation, history, options.plant))
        caused = await cause_faults(installation, history, options)
        load.stopping = True
        watching.cancel()
    await read_what_is_left(installation, history)
    return caused


def listed(counts):
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.most_common())


def report_chats(history):
    sent = [each for chat in history.chats for each in chat.sent]
    repeats = sum(
        len(chat.received) - len(without_excused_repeats(chat, history.replica_faults))
        for chat in history.chats
    )
    print(
        f"{len(sent):,} channel messages: {sum(each.acknowledged for each in sent):,} acknowledged,"
        f" {sum(each.retried for each in sent):,} sent again;"
        f" {sum(len(chat.logged) for chat in history.chats):,} replies;"
        f" {repeats:,} Telegram parts repeated at a kill or a freeze"
    )


def report(history, caused, takeovers, found):
    outcomes = Counter(operation.outcome for operation in history.operations)
    print(f"{outcomes.total():,} operations: {listed(outcomes)}")
    print(f"{len(history.runs):,} runs; at most {max(history.live_records):,} live records", end="")
    print(f" of {history.quota:,} allowed, in {len(history.live_records):,} counts")
    print(f"{history.transfers.total():,} transfers: {listed(history.transfers)};", end="")
    print(f" the accounts were added up {len(history.account_totals):,} times")
    report_chats(history)
    print(f"{caused.total()} faults: {listed(caused)}")
    for how, seconds in takeovers.items():
        print(
            f"A {how} replica's runs were taken over in {statistics.median(seconds):.1f} s "
            f"(median of {len(seconds)}; at most {max(seconds):.1f} s)"
        )
    print(f"{len(found):,} violations")
    for kind in KINDS:
        evidence = [evidence for its_kind, evidence in found if its_kind == kind]
        print(f"  {kind}: {len(evidence):,}", *evidence[:3], sep="\n    ")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--operations", type=int, default=100_000, help="at least so many get an answer")
    add("--faults", type=int, default=24, help="at least so many")
    add("--seconds", type=float, default=600, help="after which no more are caused")
    add("--seed", type=int, default=1, help="of the mix and the faults; timing still varies")
    add("--plant", choices=PLANTS, nargs="+", default=[], help="break these promises on purpose")
    add("--log", type=Path, metavar="FILE", help="keep the replicas' logs")
    options = parser.parse_args()
    # Room for the jobs, which stay, and for a key to live through a few faults.
    history = History(quota=max(600, options.operations // 25, options.faults * 50))
    began = time.monotonic()
    with installed(history.quota) as installation:
        try:
            caused = asyncio.run(record(installation, history, options))
        finally:
            if options.log:
                options.log.write_text("\n".join(each.log for each in installation.replicas))
    found = list(violations(history))
    report(history, caused, installation.takeovers, found)
    enough = has_enough(history, caused, options)
    print(f"{time.monotonic() - began:.0f} s in all{'' if enough else '. Time ran out'}.")
    raise SystemExit(1 if found or not enough else 0)


main()
