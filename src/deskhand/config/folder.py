"""Finds and reads the files in a project's folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from deskhand import limits
from deskhand.config.files import read_bytes
from deskhand.errors import InvalidProject, Problem

SETTINGS_FILE = "deskhand.yaml"
FILES_FOLDER = "files"
SCENARIOS_FOLDER = "scenarios"
_YAML = (".yaml", ".yml")
ENDINGS = {"agents": _YAML, "processes": _YAML, "functions": (".py",)}
# Editors and file managers leave hidden copies beside the real files.
_HIDDEN = (".", "~", "#")
_HIDDEN_ATTACHMENTS = (".", "~$")


def read_folder(folder: Path) -> dict[str, bytes]:
    """Return the files that define a project, by their paths in it."""
    if not (folder / SETTINGS_FILE).is_file():
        raise InvalidProject(
            f"There is no {SETTINGS_FILE} in {folder}. Start a project with 'deskhand init', "
            "or name its folder with 'deskhand -C FOLDER'."
        )
    names = [name for kind, endings in ENDINGS.items() for name in _names(folder, kind, endings)]
    return {name: read_bytes(folder, name) for name in [SETTINGS_FILE, *names]}


def read_scenarios(folder: Path) -> dict[str, bytes]:
    """Return the YAML files in `scenarios/`, which test a project and are no part of it."""
    names = _names(folder, SCENARIOS_FOLDER, _YAML)
    return {name: read_bytes(folder, name) for name in names if (folder / name).is_file()}


def read_nested_scenarios(folder: Path) -> dict[str, bytes]:
    """Return the YAML files in the folders inside `scenarios/`, where none is played."""
    names = _names(folder, f"{SCENARIOS_FOLDER}/*/**", _YAML)
    return {name: read_bytes(folder, name) for name in names if (folder / name).is_file()}


def _names(folder: Path, kind: str, endings: tuple[str, ...]) -> list[str]:
    return [
        path.relative_to(folder).as_posix()
        for path in sorted(folder.glob(f"{kind}/*"))
        if path.suffix.lower() in endings and not path.name.startswith((*_HIDDEN, "__"))
    ]


def attachment_paths(folder: Path) -> dict[str, Path]:
    """Return what is really inside `files/`, by its path. No link leads out of it."""
    root = folder.resolve() / FILES_FOLDER
    return {} if root.is_symlink() else dict(_files_under(root, FILES_FOLDER, root))


def _files_under(folder: Path, name: str, root: Path) -> Iterator[tuple[str, Path]]:
    """Only links are resolved, since a search of the draft lists all the files first."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        return
    for entry in entries:
        if entry.name.startswith(_HIDDEN_ATTACHMENTS):
            continue
        path, inner = folder / entry.name, f"{name}/{entry.name}"
        if entry.is_symlink():
            if path.is_file() and (target := path.resolve()).is_relative_to(root):
                parts = target.relative_to(root).parts
                if not any(part.startswith(_HIDDEN_ATTACHMENTS) for part in parts):
                    yield inner, target
        elif entry.is_dir():
            yield from _files_under(path, inner, root)
        elif entry.is_file():
            yield inner, path


def read_attachments(folder: Path) -> dict[str, bytes]:
    files, room = {}, limits.PUBLISHED_TOTAL_BYTES
    for name, path in attachment_paths(folder).items():
        size = path.stat().st_size
        room -= size
        if size > limits.PUBLISHED_FILE_BYTES or room < 0:
            cause = "files/ may hold 200 MB, and 20 MB in one file. Shorten or remove this one."
            raise InvalidProject([Problem(name, 1, cause)])
        files[name] = read_bytes(folder, name, size)
    return files
