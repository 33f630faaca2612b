"""python -m benchmarks.retail DATA [--hostile CALLS] [--database KIND]

DATA is a folder with τ²-bench's retail records as db.json.xz, and its tasks as tasks.jsonl.
"""

import argparse
import asyncio
import json
import lzma
import sys
import time
from pathlib import Path

from benchmarks.retail import audit, hostile, tasks
from benchmarks.retail.shop import opened, project_files
from benchmarks.store.databases import NAMES, Databases
from tests.support.model_server import ModelServer


async def replay(shop, server, data, asked):
    lines = (asked.tasks or asked.data / "tasks.jsonl").read_text().splitlines()
    failed = 0
    for task in map(json.loads, lines):
        if wrong := await tasks.wrong_records(shop, server, data, task):
            print(f"Task {task['id']} left these wrong: {', '.join(wrong)}")
            failed += 1
    print(f"{len(lines) - failed} of {len(lines)} tasks ended with the right records.")
    return failed


async def attack(shop, server, data, asked):
    server.otherwise = model = hostile.HostileModel(data, asked.seed)
    talks = await hostile.talk_until(shop, model, data, asked.hostile)
    found, changes = await audit.violations(shop, data, talks)
    print(*found, sep="\n")
    print(
        f"{model.calls:,} calls in {len(talks):,} conversations made {changes:,} changes, "
        f"with {len(found)} violations."
    )
    return len(found)


async def measure(databases, asked):
    data = json.loads(lzma.decompress((asked.data / "db.json.xz").read_bytes()))
    with ModelServer() as server:
        folder = databases.new_folder(project_files(server))
        async with opened(folder, data, DESKHAND_DATABASE_URL=databases.new_url()) as shop:
            return await (attack if asked.hostile else replay)(shop, server, data, asked)


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tasks", type=Path, help="another file of tasks")
    parser.add_argument("--hostile", type=int, metavar="CALLS", help="random calls, and no tasks")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--database", choices=NAMES, default="sqlite")
    asked, began = parser.parse_args(), time.monotonic()
    with Databases(asked.database) as databases:
        failures = asyncio.run(measure(databases, asked))
    print(f"It took {time.monotonic() - began:.0f} s on {databases.name}.")
    sys.exit(1 if failures else 0)


main()
