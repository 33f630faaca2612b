"""Tells at once that a process on this machine has exited, with no wait for its silence."""

import contextlib
import os
from functools import cache
from pathlib import Path


@cache
def this_machine() -> str:
    """Return a name that processes share if they can see each other's ids, or else nothing."""
    with contextlib.suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot} {Path('/proc/self/ns/pid').readlink()}"
    return ""


def has_exited(machine: str, pid: int) -> bool:
    """Say whether a process is known to be gone. Of another machine's, that is never known."""
    if not machine or machine != this_machine():
        return False
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False
