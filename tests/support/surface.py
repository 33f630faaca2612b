"""Reach the command line and the settings for `tests/released`, which imports nothing internal."""

import logging
import os
from contextlib import contextmanager
from unittest.mock import patch

from typer.main import get_command
from typer.testing import CliRunner

from deskhand.channels import CHANNELS
from deskhand.cli import app
from deskhand.config.agent import AgentSettings
from deskhand.config.process import ProcessSettings
from deskhand.project.settings import settings_type


@contextmanager
def clean_environment():
    """Keep a developer's settings from a fixture that outlives one test."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("DESKHAND_", "JINA_", "BROWSE_URL_"))
        and not name.endswith("_API_KEY")
    }
    with patch.dict(os.environ, kept, JINA_READER_URL="http://127.0.0.1:9", clear=True):
        yield


def run_command(folder, *arguments, input=None, **env):
    """Run `deskhand` in this process, and leave no logger writing to its closed streams."""
    logs = map(logging.getLogger, ("deskhand", "dbos"))
    before = [(log, list(log.handlers), log.propagate, log.level) for log in logs]
    try:
        words = [str(word) for word in ("-C", folder, *arguments)]
        return CliRunner().invoke(app, words, input=input, env=env, catch_exceptions=False)
    finally:
        for log, handlers, propagate, level in before:
            log.handlers, log.propagate = handlers, propagate
            log.setLevel(level)


def commands(command=None, name="deskhand"):
    """Return each command's flags, and its arguments by position. A `!` marks a required one."""
    command = command or get_command(app)
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    found = {name: []}
    for each in command.params:
        spellings = [f"#{arguments.index(each) + 1}"] if each in arguments else each.opts
        found[name] += [spelling + "!" * each.required for spelling in spellings]
    for word, child in getattr(command, "commands", {}).items():
        found |= commands(child, f"{name} {word}")
    return found


def settings_schemas():
    """Return the JSON Schema of each kind of project file."""
    files = {"deskhand.yaml": settings_type(), "agent": AgentSettings, "process": ProcessSettings}
    schemas = {file: model.model_json_schema() for file, model in files.items()}
    # A node's channel is checked against the list of channels, and not by its model.
    channel = schemas["process"]["$defs"]["SendNode"]["properties"]["channel"]
    channel["enum"] = [each.name for each in CHANNELS]
    return schemas
