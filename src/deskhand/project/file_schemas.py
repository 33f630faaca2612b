"""The JSON Schemas of a project's YAML files, and how editors are pointed at them."""

import json
from pathlib import Path
from typing import Any

from deskhand.config.agent import AgentSettings
from deskhand.config.folder import SETTINGS_FILE
from deskhand.config.json_schema import schema_of
from deskhand.config.process import ProcessSettings
from deskhand.config.scenario import Scenario
from deskhand.errors import InvalidArguments
from deskhand.project.settings import settings_type

FOLDER = "schemas"
_KINDS = {"agents": "agent", "processes": "process", "scenarios": "scenario"}


def file_schemas() -> dict[str, dict[str, Any]]:
    """Return the schema of each kind of file."""
    return {
        "deskhand": schema_of(settings_type(), "A Deskhand project"),
        "agent": schema_of(AgentSettings, "A Deskhand agent"),
        "process": schema_of(ProcessSettings, "A Deskhand process"),
        "scenario": schema_of(Scenario, "A Deskhand scenario"),
    }


def _path(kind: str) -> str:
    return f"{FOLDER}/{kind}.schema.json"


def schema_files() -> dict[str, str]:
    """Return each schema's text, by its path in a project."""
    return {_path(kind): _as_json(schema) for kind, schema in file_schemas().items()}


def write_schemas(folder: Path) -> list[str]:
    """Write the schemas over any earlier ones, and say which files those are."""
    files = schema_files()
    try:
        (folder / FOLDER).mkdir(exist_ok=True)
        for path, text in files.items():
            (folder / path).write_text(text, "utf-8")
    except OSError as error:
        raise InvalidArguments(f"Cannot write to {folder}: {error.strerror}.") from None
    return list(files)


def schema_comment(file: str) -> str:
    """Return the first line that names a YAML file's schema, in any editor that reads one."""
    kind = _KINDS.get(file.partition("/")[0])
    return f"# yaml-language-server: $schema={f'../{_path(kind)}' if kind else _path('deskhand')}\n"


def vscode_settings() -> str:
    """Return settings that give VS Code the schemas of files with no such line, too."""
    patterns = {f"./{_path('deskhand')}": [SETTINGS_FILE]} | {
        f"./{_path(kind)}": [f"{folder}/*.yaml", f"{folder}/*.yml"]
        for folder, kind in _KINDS.items()
    }
    return _as_json({"yaml.schemas": patterns})


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2) + "\n"
