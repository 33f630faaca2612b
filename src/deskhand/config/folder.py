"""Finds and reads the files in a project's folder."""

from pathlib import Path

from deskhand import limits
from deskhand.config.files import read_bytes
from deskhand.errors import InvalidProject, Problem

SETTINGS_FILE = "deskhand.yaml"
FILES_FOLDER = "files"
_YAML = (".yaml", ".yml")
ENDINGS = {"agents": _YAML, "processes": _YAML, "functions": (".py",)}
# Editors and file managers leave hidden copies beside the real files.
_HIDDEN = (".", "~", "#")


def read_folder(folder: Path) -> dict[str, bytes]:
    """Return the files that define a project, by their paths in it."""
    if not (folder / SETTINGS_FILE).is_file():
        raise InvalidProject(
            f"There is no {SETTINGS_FILE} in {folder}. Start a project with 'deskhand init', "
            "or name its folder with 'deskhand -C FOLDER'."
        )
    names = [SETTINGS_FILE] + [
        f"{kind}/{path.name}"
        for kind, endings in ENDINGS.items()
        for path in sorted(folder.glob(f"{kind}/*"))
        if path.suffix.lower() in endings and not path.name.startswith((*_HIDDEN, "__"))
    ]
    return {name: read_bytes(folder, name) for name in names}


def attachment_paths(folder: Path) -> dict[str, Path]:
    """Return what is really inside `files/`, by its path. No link leads out of it."""
    root = folder.resolve() / FILES_FOLDER
    return {
        f"{FILES_FOLDER}/{path.relative_to(root).as_posix()}": path.resolve()
        for path in sorted(root.rglob("*"))
        if path.is_file()
        and path.resolve().is_relative_to(root)
        and not any(part.startswith((".", "~$")) for part in path.resolve().relative_to(root).parts)
    }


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
