"""The manual's examples are run, and its lists are held to the code."""

import re
import shlex
from pathlib import Path

import pytest

from deskhand import errors
from deskhand.cli import app
from tests.support.projects import deskhand, write_file, write_project

DOCS = Path(__file__).parent.parent / "docs"


@pytest.mark.parametrize("page", ["processes.md", "publications.md"])
def test_the_examples_print_what_the_page_shows(page, tmp_path):
    write_project(tmp_path, {})
    run_id, commands = "", 0
    for kind, block in re.findall(r"```(\w+)\n(.*?)```", (DOCS / page).read_text(), re.DOTALL):
        if kind == "yaml":
            write_file(tmp_path / block.splitlines()[0].removeprefix("# "), block)
        for command, shown in re.findall(
            r"^\$ deskhand (.*)\n((?:[^$].*\n)*)", block, re.MULTILINE
        ):
            result = deskhand(tmp_path, *shlex.split(command.replace("RUN", run_id)))
            pattern = re.escape(shown).replace("…", ".*").replace("RUN", r"(\w+)")
            match = re.fullmatch(pattern, result.stdout)
            assert match, (command, result)
            run_id, commands = match[1] if match.groups() else run_id, commands + 1
    assert commands >= 4


def test_every_error_code_and_command_is_documented():
    manual = "".join(page.read_text() for page in DOCS.glob("*.md"))
    codes = [kind.code for kind in errors.DeskhandError.__subclasses__() if hasattr(kind, "code")]
    commands = [command.name or command.callback.__name__ for command in app.registered_commands]
    assert [name for name in codes + commands if not re.search(rf"`{name}\b", manual)] == []
