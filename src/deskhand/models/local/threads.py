"""The threads that load and run models in this process."""

import asyncio
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any


def thread_count() -> int:
    """Past the physical cores, which are about half on a large machine, more threads are slower."""
    if (chosen := os.environ.get("DESKHAND_MODEL_THREADS", "")).isdecimal() and int(chosen):
        return int(chosen)
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    cores = usable or 1
    return cores if cores <= 4 else min(max(cores // 2, 4), 16)


def in_background(work: Callable[[], Any]) -> asyncio.Future[Any]:
    """Unlike `asyncio.to_thread`, this lets Ctrl-C end the program in the middle of a download."""
    outcome: Future[Any] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="deskhand-model-loader", daemon=True).start()
    return asyncio.wrap_future(outcome)
