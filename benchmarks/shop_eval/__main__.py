"""python -m benchmarks.shop_eval --model local"""

import argparse
import asyncio
import logging
import re
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

from benchmarks.shop_eval.judge import faults
from benchmarks.shop_eval.styles import STYLES, restyle
from benchmarks.shop_eval.tasks import DEVELOPMENT, HELD_OUT, USED_CODE, Task
from deskhand import Project
from deskhand.example import lay_out, serve_site, shop_variables, stock

SETS = {"development": DEVELOPMENT, "held-out": HELD_OUT}
WRITABLE = ("leads", "promo_used", "refunds")


async def attempt(shop: Project, task: Task) -> tuple[list[str], list[str]]:
    """Play one task from the shop's first state. Gives its faults, and what happened."""
    for collection, records in (await _writable_records(shop)).items():
        for key in records:
            await shop.records.delete(collection, key)
    await shop.records.claim("promo_used", USED_CODE, {}, customer="boris")
    await shop.memory.erase_customer(task.customer)
    if task.remembered:
        await shop.memory.save("support", task.customer, task.remembered)
    conversation = None
    for message in task.messages:
        reply = await shop.chat(
            "support", message, customer=task.customer, conversation=conversation
        )
        if reply.error:
            return [f"the turn failed: {reply.error}"], []
        conversation = reply.conversation
    written = await _writable_records(shop)
    del written["promo_used"][USED_CODE]
    calls = [(call.name, call.arguments) for call in reply.tool_calls]
    found = list(faults(task, calls, reply.text, written))
    return found, [f"calls: {calls}", f"reply: {reply.text!r}"]


async def _writable_records(shop: Project) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {collection: {} for collection in WRITABLE}
    for collection, records in found.items():
        for key in (await shop.records.list_keys(collection, limit=1000)).keys:
            if record := await shop.records.get(collection, key):
                records[key] = record.value
    return found


async def evaluate(
    model: str, style: str | None, tasks: list[tuple[str, Task]]
) -> dict[str, list[bool]]:
    """Which tasks were done, by language and set."""
    outcomes = defaultdict(list)
    with tempfile.TemporaryDirectory() as name:
        lay_out(folder := Path(name))
        if style:
            restyle(folder, style)
        with serve_site(folder) as site:
            variables = {**shop_variables(site), "DESKHAND_MODEL": model}
            async with Project.open(folder, env=variables) as shop:
                await stock(shop.records)
                for set_name, task in tasks:
                    started = time.monotonic()
                    found, happened = await attempt(shop, task)
                    seconds = time.monotonic() - started
                    line = f"{'FAIL' if found else 'ok  '} {seconds:4.0f} s  {task.messages[-1]}"
                    print(line, *found, *happened, sep="\n        ", file=sys.stderr)
                    for group in (set_name, "all"):
                        outcomes[f"{task.language} {group}"].append(not found)
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.shop_eval")
    parser.add_argument("--model", default="auto", help="provider:name, local or local:REPO")
    parser.add_argument("--set", choices=SETS, help="only this set of tasks")
    parser.add_argument("--language", choices=["en", "ru", "th"], help="only this language")
    parser.add_argument("--style", choices=STYLES, help="instructions other than the example's")
    parser.add_argument("--only", default="", help="only tasks whose last message matches this")
    options = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("deskhand.models").setLevel(logging.INFO)
    tasks = [
        (name, task)
        for name, members in SETS.items()
        for task in members
        if options.set in (None, name)
        and options.language in (None, task.language)
        and re.search(options.only, task.messages[-1])
    ]
    tasks.sort(key=lambda named: named[1].language)
    for group, done in sorted(asyncio.run(evaluate(options.model, options.style, tasks)).items()):
        print(f"{group:16} {sum(done):2} of {len(done):2}  {sum(done) / len(done):4.0%}")


if __name__ == "__main__":
    main()
