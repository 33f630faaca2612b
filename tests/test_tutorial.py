"""Every step of the tutorial, through a shell, with a scripted model."""

import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.model_server import Call, echo_result
from tests.support.projects import write_file
from tests.support.server import Server

TUTORIAL = (Path(__file__).parent.parent / "docs/tutorial.md").read_text()
ORDER = Call("datastore_get", {"collection": "orders", "key": "1001"})
CLAIM = Call("datastore_claim", {"collection": "used", "key": "TEA10", "value_json": "{}"})
SEARCH = Call("search_knowledge", {"query": "return tea"})
UNNAMED_FILES = {"csv": "orders.csv", "markdown": "files/faq.md"}


def steps():
    """Each is a file's name or "Add to" it, with its text; or a command and what it prints."""
    for kind, block in re.findall(r"```(\w+)\n(.*?)```", TUTORIAL, re.DOTALL):
        if kind == "console":
            yield from re.findall(r"^(\$ .*)\n((?:[^$].*\n)*)", block.replace("\\\n", ""), re.M)
        else:
            yield UNNAMED_FILES.get(kind) or block.splitlines()[0].removeprefix("# "), block


@pytest.mark.slow
def test_each_step_does_what_the_page_says(tmp_path, model):
    model.will(ORDER, echo_result, CLAIM, echo_result, SEARCH, echo_result, ORDER, echo_result)
    env = {"DESKHAND_MODEL": "ollama:scripted", "OLLAMA_BASE_URL": model.base_url}
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    folder, url = tmp_path, ""
    with ExitStack() as running:
        for step, text in steps():
            if step.startswith("Add to "):
                file = folder / step.removeprefix("Add to ")
                write_file(file, file.read_text() + text)
            elif not step.startswith("$ "):
                write_file(folder / step, text)
            elif step.startswith("$ cd "):
                folder /= step.removeprefix("$ cd ")
            elif step == "$ deskhand serve":
                url = running.enter_context(Server(folder, **env)).url
            else:
                command = ["sh", "-c", step[2:].replace("http://127.0.0.1:8000", url)]
                done = subprocess.run(
                    command, cwd=folder, env=os.environ | env, capture_output=True
                )
                assert done.returncode == 0, done
                pattern = re.escape(text.strip()).replace("…", ".*")
                assert re.fullmatch(pattern, done.stdout.decode().strip(), re.DOTALL), done
    assert url and not model.steps
