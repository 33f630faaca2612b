"""Project folders, and the real command run on them."""

import json
import os
import sys
import textwrap
from contextlib import contextmanager

import pytest

from deskhand.errors import DeskhandError
from tests.support.forking import Forked, run_forked

# This starts a new interpreter, which takes seconds. Prefer `deskhand` and `start_deskhand`.
COMMAND = [sys.executable, "-m", "deskhand"]


def write_project(folder, files):
    """Write a project's files. A mapping becomes JSON, which is YAML too. Text is dedented."""
    for name, content in {"deskhand.yaml": {"name": "shop"}, **files}.items():
        write_file(folder / name, content)
    return folder


def write_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, dict):
        content = json.dumps(content, ensure_ascii=False, indent=2)
    path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())


def deskhand(folder, *arguments, input="", **env):
    """Run a command to its end, and return its exit code and what it printed."""
    return run_forked([*COMMAND[1:], "-C", folder, *arguments], input=input, env=os.environ | env)


def start_deskhand(folder, *arguments, **env):
    """Start a command, and return its process. Leaving a `with` block kills it."""
    return Forked([*COMMAND[1:], "-C", folder, *arguments], env=os.environ | env)


@contextmanager
def refused(code, match=None):
    with pytest.raises(DeskhandError, match=match) as caught:
        yield
    assert caught.value.code == code
