"""python -m benchmarks.importing [--rows N]. Linux only, since it reads /proc.

Runs the real command from start to exit, into an empty collection and then over its own records.
Memory is the peak of the command and its parser's process together, without PostgreSQL's.
"""

import argparse
import contextlib
import csv
import json
import os
import random
import re
import subprocess
import tempfile
import time
from pathlib import Path

import xlsxwriter

from tests.support.postgres import Cluster, find_binaries
from tests.support.projects import COMMAND, deskhand, write_project

MOST_SECONDS, MOST_MEGABYTES = 10, 300
NAMES = ["Анна Петрова", "สมชาย ใจดี", "José Müller", "Mali Chen", "Oleg Smirnov"]
STATUSES = ["new", "paid", "shipped", "returned"]


def orders(count):
    """Eight columns, in no order of their keys."""
    rng = random.Random(1)
    yield ["order", "customer", "name", "phone", "status", "total", "placed", "address"]
    for number in rng.sample(range(count), count):
        yield [
            f"{number:07}",
            f"c{rng.randrange(count // 3 + 1)}",
            rng.choice(NAMES),
            f"+66{rng.randrange(10**9):09}",
            rng.choice(STATUSES),
            rng.randrange(100_000) / 100,
            f"2030-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}",
            f"{rng.randrange(999)} Tea Garden Road, flat {rng.randrange(99)}, Chiang Mai",
        ]


def write_files(folder, count):
    with (folder / "orders.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(orders(count))
    with xlsxwriter.Workbook(folder / "orders.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(orders(count)):
            sheet.write_row(number, 0, row)
    return [folder / "orders.csv", folder / "orders.xlsx"]


def megabytes(pid):
    """Resident now in a process and its children, or its own peak if that is more."""
    try:
        status = Path(f"/proc/{pid}/status").read_text()
        tasks = Path(f"/proc/{pid}/task").glob("*/children")
        children = [child for task in tasks for child in task.read_text().split()]
    except OSError:
        return 0
    sizes = {name: int(kb) / 1024 for name, kb in re.findall(r"Vm(RSS|HWM):\s+(\d+)", status)}
    return max(sizes.get("HWM", 0), sizes.get("RSS", 0) + sum(map(megabytes, children)))


def measure(project, file, url):
    options = ["--key", "order", "--customer-column", "customer", "--guess-types", "--json"]
    command = [*COMMAND, "-C", project, "data", "import", "orders", file, *options]
    env = {**os.environ, "DESKHAND_DATABASE_URL": url}
    began, cpu_before, peak = time.perf_counter(), sum(os.times()[2:4]), 0
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as process:
        while process.poll() is None:
            peak = max(peak, megabytes(process.pid))
            time.sleep(0.02)
        if process.returncode:
            raise RuntimeError("The import failed.")
        result = json.load(process.stdout)
    return result, time.perf_counter() - began, sum(os.times()[2:4]) - cpu_before, peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    rows = parser.parse_args().rows
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        project = write_project(folder / "shop", {})
        databases = {"SQLite": lambda file: f"sqlite:///{file}.db"}
        if binaries := find_binaries():
            cluster = stack.enter_context(Cluster(binaries))
            databases["PostgreSQL"] = lambda _: cluster.new_database()
        else:
            print("PostgreSQL is not installed, so it is left out.")
        print(f"{rows:,} rows. Target for 100,000: under {MOST_SECONDS} s and {MOST_MEGABYTES} MB.")
        for file in write_files(folder, rows):
            for database, new_url in databases.items():
                url = new_url(file)
                deskhand(project, "data", "usage", DESKHAND_DATABASE_URL=url).check_returncode()
                for label, counted in [("new", "created"), ("again", "unchanged")]:
                    result, seconds, cpu, peak = measure(project, file, url)
                    if result[counted] != rows:
                        raise RuntimeError(result)
                    met = seconds < MOST_SECONDS and peak < MOST_MEGABYTES
                    print(
                        f"{file.suffix[1:]:4} {database:10} {label:5} {seconds:5.1f} s "
                        f"({cpu:4.1f} s of CPU) {peak:4.0f} MB{'' if met else '  MISSED'}",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
