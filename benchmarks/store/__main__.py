"""python -m benchmarks.store [--only PART ...] [--database KIND]

The part `beside` needs LangGraph: uv sync --inexact --group bench
"""

import argparse
import asyncio

from benchmarks.store import beside, fields, growth, importing, overhead, runs, table, transactions
from benchmarks.store.databases import NAMES, Databases

PARTS = {
    "beside": beside,
    "growth": growth,
    "importing": importing,
    "fields": fields,
    "overhead": overhead,
    "transactions": transactions,
    "runs": runs,
}


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS, help="some parts")
    parser.add_argument("--database", choices=NAMES, help="one kind, and not both")
    asked = parser.parse_args()
    for part in map(PARTS.get, asked.only):
        table.head(part.TITLE, "Database", *part.COLUMNS)
        for kind in [asked.database] if asked.database else NAMES:
            with Databases(kind) as databases:
                asyncio.run(part.measure(databases))


main()
