"""python -m benchmarks.scenarios

Times `deskhand test`, from start to exit, on 50 scenarios with a scripted model. It does so for
two of the example's scenarios: a turn that reads a record, and a refund, which has two turns and
a process that waits for the customer and then for a manager.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from deskhand.example import lay_out
from tests.support.model_server import Call, ModelServer

COUNT = 50
TARGET_SECONDS = 10


def scripted(request: dict[str, Any]) -> object:
    last = request["messages"][-1]
    asked = last["content"] if last["role"] == "user" else ""
    if "Where is" in asked:
        return Call("datastore_get", {"collection": "orders", "key": "1001"})
    return Call("refund", {"order": "1002"}) if "I want a refund" in asked else "It has shipped."


def cpu_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def measure(scenario: str) -> None:
    before = cpu_seconds()
    with tempfile.TemporaryDirectory() as name, ModelServer(otherwise=scripted) as model:
        lay_out(folder := Path(name))
        text = (folder / f"scenarios/{scenario}.yaml").read_text()
        for number in range(COUNT):
            (folder / f"scenarios/timed-{number}.yaml").write_text(text)
        command = [sys.executable, "-m", "deskhand", "-C", name, "test", "timed-"]
        env = {"DESKHAND_MODEL": "ollama:scripted", "OLLAMA_BASE_URL": model.base_url}
        began = time.monotonic()
        done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True)
        seconds = time.monotonic() - began
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    print(
        f"{COUNT} of {scenario}: {seconds:.1f} s, and {cpu_seconds() - before:.1f} s of CPU. "
        f"The target is {TARGET_SECONDS} s."
    )


if __name__ == "__main__":
    measure("where-is-my-order")
    measure("refund")
