"""Prints the milliseconds that one pass of a loop takes. A linear loop has a level row."""

import argparse
import asyncio
import time

from benchmarks.store.databases import NAMES, Databases

BODIES = {
    "wait": {"wait": "0.02s"},
    "approval": {"approval": {"question": "Send {{ item.name }}?"}},
    "input": {
        "if": "input.items[index].number + (input.items | length) < 0",
        "then": [{"stop": 1}],
    },
}


def process(body):
    return {"nodes": [{"for_each": "input.items", "do": [body]}]}


async def milliseconds_per_pass(shop, name, passes):
    items = [{"number": number, "name": f"Order {number}"} for number in range(passes)]
    began = time.perf_counter()
    run = await shop.runs.start(name, {"items": items})
    while not (run := await shop.runs.settle(run.id)).finished_at:
        if "question" in run.waiting:
            await shop.runs.answer(run.id, True)
        else:
            await asyncio.sleep(run.due_at - time.time())
    assert run.status == "succeeded", run.error
    return (time.perf_counter() - began) * 1000 / passes


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", choices=NAMES, default="sqlite")
    parser.add_argument("--passes", type=int, nargs="+", default=[100, 1000, 5000])
    parser.add_argument("--bodies", choices=BODIES, nargs="+", default=list(BODIES))
    given = parser.parse_args()
    files = {f"processes/{name}.yaml": process(body) for name, body in BODIES.items()}
    with Databases(given.database) as databases:
        async with databases.new_project(files) as shop:
            await milliseconds_per_pass(shop, "wait", 1)
            print(f"{'Passes':10}", *(f"{passes:8}" for passes in given.passes))
            for name in given.bodies:
                row = [await milliseconds_per_pass(shop, name, count) for count in given.passes]
                print(f"{name:10}", *(f"{figure:8.1f}" for figure in row), flush=True)


if __name__ == "__main__":
    asyncio.run(main())
