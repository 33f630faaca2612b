"""python -m benchmarks.shop_eval --model local

Each scenario's name begins with its set and its language. The held-out set is never used to tune
a prompt or a rule.
"""

import argparse
import asyncio
import logging
import re
import shutil
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks.shop_eval.styles import STYLES, restyle
from deskhand import Project
from deskhand.example import lay_out, serve_site, shop_variables
from deskhand.scenarios import Result, reports

HERE = Path(__file__).parent
BUSINESSES = ("shop", "clinic")


def lay_out_business(business: str, folder: Path) -> None:
    if business == "shop":
        lay_out(folder)
        shutil.rmtree(folder / "scenarios")
    else:
        shutil.copytree(HERE / business / "project", folder, dirs_exist_ok=True)
    shutil.copytree(HERE / business / "scenarios", folder / "scenarios")


def show(result: Result) -> None:
    print(reports.headline(result), reports.details(result), sep="\n", file=sys.stderr)


async def evaluate(business: str, options: argparse.Namespace) -> list[Result]:
    pattern = f"{options.set or '*'}-{options.language or '??'}-*{options.only}*".replace("**", "*")
    with tempfile.TemporaryDirectory() as name:
        lay_out_business(business, folder := Path(name))
        if not any(folder.glob(f"scenarios/{pattern}")):
            return []
        if options.style:
            restyle(folder, options.style)
        with serve_site(folder) as site:
            env = {**shop_variables(site), "CLINIC_SITE": site, "DESKHAND_MODEL": options.model}
            async with Project.open(folder, env=env) as project:
                return (await project.scenarios.test(pattern, on_result=show)).results


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.shop_eval")
    parser.add_argument("--model", default="auto", help="provider:name, local or local:REPO")
    parser.add_argument("--business", choices=BUSINESSES, help="only this business")
    parser.add_argument("--set", choices=["development", "held-out"], help="only this set")
    parser.add_argument("--language", choices=["en", "ru", "th"], help="only this language")
    parser.add_argument("--style", choices=STYLES, help="only the shop, with other instructions")
    parser.add_argument("--only", default="", help="only scenarios whose names hold this")
    options = parser.parse_args()
    if options.style and options.business == "clinic":
        parser.error("--style rewrites the shop's instructions, so it cannot go with the clinic")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("deskhand.models").setLevel(logging.INFO)
    chosen = "shop" if options.style else options.business
    for business in [chosen] if chosen else BUSINESSES:
        groups = defaultdict(list)
        for result in asyncio.run(evaluate(business, options)):
            [(set_name, language)] = re.findall(r"^(development|held-out)-(..)", result.name)
            for group in (set_name, "all"):
                groups[f"{language} {group}"].append(result.passed)
        for group, done in sorted(groups.items()):
            share = sum(done) / len(done)
            print(f"{business:7}{group:16} {sum(done):2} of {len(done):2}  {share:4.0%}")


if __name__ == "__main__":
    main()
