"""python -m benchmarks.server [--postgresql]. Linux only, since it reads /proc."""

import argparse
import asyncio
import contextlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.server import load, peers
from tests.support.postgres import Cluster, find_binaries, free_port
from tests.support.projects import write_project
from tests.support.server import Server

RECORD = "/api/projects/shop/collections/orders/records/1001"
MESSAGES = "/api/projects/shop/agents/support/messages"
TURNS_A_SECOND, TURN_SECONDS = 15, 30


@contextlib.contextmanager
def peer(name):
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", f"benchmarks.server.peers:{name}"]
    process = subprocess.Popen([*command, "--port", str(port), "--log-level", "error"])
    try:
        yield port
    finally:
        process.terminate()
        process.wait()


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(pid):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


async def measure_reads(server, token, bare_port):
    ours, bare = load.request("GET", RECORD, token), load.request("GET", "/orders/1001", token)
    rounds = [
        (await load.rate(server.port, ours, 2), await load.rate(bare_port, bare, 2))
        for _ in range(5)
    ]
    ours, bare = map(statistics.median, zip(*rounds, strict=True))
    print(f"record GET: {ours:.0f}/s; bare FastAPI: {bare:.0f}/s; ratio {ours / bare:.2f}")


async def measure_turns(server, token):
    asked = load.request("POST", MESSAGES, token, json.dumps({"text": "Where is 1001?"}).encode())
    await load.steadily(server.port, asked, 1, 1)
    pid, before = server.process.pid, cpu_seconds(server.process.pid)
    answers = await load.steadily(server.port, asked, TURNS_A_SECOND, TURN_SECONDS)
    for body, _ in answers:
        reply = json.loads(body)
        if "error" in reply or '"found": true' not in reply["tool_calls"][0]["result"]:
            raise RuntimeError(reply)
    added = statistics.quantiles([took - 2 * peers.MODEL_SECONDS for _, took in answers], n=20)
    print(
        f"{len(answers)} turns, {TURNS_A_SECOND * 2 * peers.MODEL_SECONDS} in flight: "
        f"{added[9] * 1000:.0f} ms added at p50, {added[18] * 1000:.0f} ms at p95; "
        f"{(cpu_seconds(pid) - before) / len(answers) * 1000:.0f} ms of CPU each; "
        f"peak {peak_megabytes(pid):.0f} MB"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgresql", action="store_true", help="on a throwaway cluster")
    with contextlib.ExitStack() as stack:
        url = ""
        if parser.parse_args().postgresql:
            url = stack.enter_context(Cluster(find_binaries())).new_database()
        bare_port, model_port = (stack.enter_context(peer(name)) for name in ("bare", "model"))
        model = {"name": "m", "base_url": f"http://127.0.0.1:{model_port}/v1"}
        agent = {"instructions": "You sell tea.", "model": model, "data": {"read": ["orders"]}}
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        write_project(folder, {"agents/support.yaml": agent})
        server = stack.enter_context(Server(folder, DESKHAND_DATABASE_URL=url))
        server.client("admin").put(RECORD, json={"value": peers.ORDER}).raise_for_status()
        token = server.token("manager")
        asyncio.run(measure_reads(server, token, bare_port))
        asyncio.run(measure_turns(server, token))


main()
