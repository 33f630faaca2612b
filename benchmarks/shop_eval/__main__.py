"""python -m benchmarks.shop_eval --model local"""

import argparse
import asyncio
import logging
import re
import sys
import time
from collections import defaultdict

from benchmarks.shop_eval.clinic.tasks import CLINIC
from benchmarks.shop_eval.judge import faults
from benchmarks.shop_eval.play import opened, play
from benchmarks.shop_eval.shop import SHOP
from benchmarks.shop_eval.styles import STYLES

BUSINESSES = {"shop": SHOP, "clinic": CLINIC}


async def evaluate(name: str, options: argparse.Namespace) -> dict[str, list[bool]]:
    """Return which of a business's chosen tasks were done, by language and set."""
    business = BUSINESSES[name]
    tasks = [
        (set_name, task)
        for set_name, members in business.sets.items()
        for task in members
        if options.set in (None, set_name)
        and options.language in (None, task.language)
        and re.search(options.only, task.messages[-1])
    ]
    if not tasks:
        return {}
    outcomes = defaultdict(list)
    async with opened(business, options.model, options.style) as project:
        for set_name, task in sorted(tasks, key=lambda named: named[1].language):
            started = time.monotonic()
            played = await play(project, business, task)
            found = list(faults(task, played))
            seconds = time.monotonic() - started
            line = f"{'FAIL' if found else 'ok  '} {seconds:4.0f} s  {task.messages[-1]}"
            happened = [f"calls: {played.calls}", f"reply: {played.reply!r}"]
            print(line, *found, *happened, sep="\n        ", file=sys.stderr)
            for group in (set_name, "all"):
                outcomes[f"{task.language} {group}"].append(not found)
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.shop_eval")
    parser.add_argument("--model", default="auto", help="provider:name, local or local:REPO")
    parser.add_argument("--business", choices=BUSINESSES, help="only this business")
    parser.add_argument("--set", choices=SHOP.sets, help="only this set of tasks")
    parser.add_argument("--language", choices=["en", "ru", "th"], help="only this language")
    parser.add_argument("--style", choices=STYLES, help="only the shop, with other instructions")
    parser.add_argument("--only", default="", help="only tasks whose last message matches this")
    options = parser.parse_args()
    if options.style and options.business == "clinic":
        parser.error("--style rewrites the shop's instructions, so it cannot go with the clinic")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("deskhand.models").setLevel(logging.INFO)
    chosen = "shop" if options.style else options.business
    for name in [chosen] if chosen else BUSINESSES:
        for group, done in sorted(asyncio.run(evaluate(name, options)).items()):
            print(
                f"{name:7}{group:16} {sum(done):2} of {len(done):2}  {sum(done) / len(done):4.0%}"
            )


if __name__ == "__main__":
    main()
