"""Project folders, and the real command run on them."""

import json
import os
import subprocess
import sys
import textwrap
from contextlib import contextmanager

import pytest

from deskhand.errors import DeskhandError

COMMAND = [sys.executable, "-m", "deskhand"]


def write_project(folder, files):
    """A mapping becomes JSON, which is YAML too. Text is dedented."""
    for name, content in {"deskhand.yaml": {"name": "shop"}, **files}.items():
        write_file(folder / name, content)
    return folder


def write_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, dict):
        content = json.dumps(content, ensure_ascii=False, indent=2)
    path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())


def deskhand(folder, *arguments, input="", **env):
    return subprocess.run(
        [*COMMAND, "-C", folder, *arguments],
        input=input,
        env={**os.environ, **env},
        capture_output=True,
        encoding="utf-8",
    )


@contextmanager
def refused(code, match=None):
    with pytest.raises(DeskhandError, match=match) as caught:
        yield
    assert caught.value.code == code
