"""python -m benchmarks.scenarios

Times `deskhand test`, from start to exit, on 50 scenarios with a scripted model. Each has two
turns, a process that asks the customer and then a manager, and a check of the records.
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
    asks = last["role"] == "user" and "I want a refund" in last["content"]
    return Call("refund", {"order": "1002"}) if asks else "Certainly."


def main() -> None:
    with tempfile.TemporaryDirectory() as name, ModelServer(otherwise=scripted) as model:
        lay_out(folder := Path(name))
        text = (folder / "scenarios/refund.yaml").read_text()
        for number in range(COUNT):
            (folder / f"scenarios/timed-{number}.yaml").write_text(text)
        command = [sys.executable, "-m", "deskhand", "-C", name, "test", "timed-"]
        env = {"DESKHAND_MODEL": "ollama:scripted", "OLLAMA_BASE_URL": model.base_url}
        began = time.monotonic()
        done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True)
        seconds = time.monotonic() - began
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(done.stdout.splitlines()[-1])
    print(
        f"{COUNT} scenarios: {seconds:.1f} s, and {used.ru_utime + used.ru_stime:.1f} s of CPU. "
        f"The target is {TARGET_SECONDS} s."
    )


if __name__ == "__main__":
    main()
