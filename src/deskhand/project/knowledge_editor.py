"""Changes to the draft's knowledge, as the console makes them: its names, files and sites."""

import re
import unicodedata
from pathlib import Path, PurePosixPath

from deskhand import limits
from deskhand.config.folder import FILES_FOLDER, attachment_paths
from deskhand.config.knowledge import KnowledgeSettings
from deskhand.config.names import parse_name
from deskhand.config.rewriting import REMOVE
from deskhand.errors import ContentTooLarge, InvalidArguments, NotFound
from deskhand.project.editor import Editor, replace_file
from deskhand.web.address import parse_address

_FILE_NAME_BYTES = 240
# A project's folder may be copied to any system, so these are the rules of the strictest.
_UNSAFE_NAME = re.compile(
    r'[/\\:*?"<>|\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffd]|\$\{|^\.|^~\$|\.$'
    r"|^(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)",
    re.IGNORECASE,
)


class KnowledgeEditor:
    def __init__(self, folder: Path, editor: Editor) -> None:
        self._folder = folder
        self._editor = editor

    def add(self, name: str) -> str:
        """Add a knowledge whose files are in a folder of its name."""
        try:
            name = parse_name(name)
        except ValueError as error:
            raise InvalidArguments(str(error)) from None
        if name.casefold() in map(str.casefold, self._editor.definition().settings.knowledge):
            raise InvalidArguments(f"There is a knowledge {name!r} already. Choose another name.")
        self._set(name, "files", [f"{name}/**"])
        return name

    def remove(self, name: str) -> None:
        """Its files stay. The editor refuses this while an agent or a process names it."""
        self._settings(name)
        self._editor.change_settings({("knowledge", name): REMOVE})

    def add_site(self, name: str, written: str) -> None:
        address, sites = parse_address(written), self._settings(name).sites
        if address.userinfo or "${" in written:
            raise InvalidArguments(
                "An address with a password or a variable must be added in deskhand.yaml."
            )
        if str(address) not in sites:
            self._set(name, "sites", [*sites, str(address)])

    def remove_site(self, name: str, written: str) -> None:
        if written in (sites := self._settings(name).sites):
            self._set(name, "sites", [site for site in sites if site != written])

    def add_file(self, name: str, file_name: str, content: bytes) -> str:
        """Save a file where the knowledge finds it, and return its path under `files/`.

        It replaces the knowledge's own file of that name, and never any other.
        """
        settings, files, file_name = self._settings(name), self._files(), _safe_name(file_name)
        path = _place_for(file_name, name, settings, list(files))
        if not content:
            raise InvalidArguments(f"{file_name} is empty, so it was not added.")
        others = sum(file.stat().st_size for other, file in files.items() if other != path)
        size = len(content)
        if size > limits.PUBLISHED_FILE_BYTES or others + size > limits.PUBLISHED_TOTAL_BYTES:
            raise ContentTooLarge(
                f"{file_name} was not added. A project's files may take 200 MB, and each 20 MB."
            )
        target = self._inside_files(path)
        is_new_folder = not target.parent.exists()
        if target.exists() and not (path in files and settings.holds_file(path)):
            raise InvalidArguments(
                f"The project has another file at {path}. Give this one a different name."
            )
        if not settings.holds_file(path):
            # A folder that is there already may hold files that this knowledge must not have.
            self._set(name, "files", [*settings.files, f"{name}/**" if is_new_folder else path])
        replace_file(target, f"{FILES_FOLDER}/{path}", content)
        return path

    def remove_file(self, name: str, path: str) -> None:
        """Delete one of a knowledge's files from the folder."""
        settings = self._settings(name)
        if path not in self._files() or not settings.holds_file(path):
            raise NotFound(f"This knowledge has no file {path!r:.200}.")
        target = self._inside_files(path)
        if path in settings.files:
            self._set(name, "files", [pattern for pattern in settings.files if pattern != path])
        try:
            target.unlink()
        except OSError as error:
            raise InvalidArguments(f"Cannot delete {path}: {error.strerror}.") from None

    def _settings(self, name: str) -> KnowledgeSettings:
        if name not in (known := self._editor.definition().settings.knowledge):
            raise NotFound(f"The draft has no knowledge {name!r:.80}.")
        return known[name]

    def _set(self, name: str, key: str, items: list[str]) -> None:
        self._editor.change_settings({("knowledge", name, key): items})

    def _files(self) -> dict[str, Path]:
        found = attachment_paths(self._folder).items()
        return {path.removeprefix(f"{FILES_FOLDER}/"): file for path, file in found}

    def _inside_files(self, path: str) -> Path:
        target = (root := self._folder.resolve() / FILES_FOLDER) / path
        if not target.parent.resolve().is_relative_to(root):
            raise InvalidArguments(f"The folder of {path} is a link that leads out of files/.")
        return target


def _safe_name(given: str) -> str:
    name = unicodedata.normalize("NFC", given).strip()
    if not name or _UNSAFE_NAME.search(name) or len(name.encode()) > _FILE_NAME_BYTES:
        raise InvalidArguments(
            f"{name!r:.80} cannot be a file's name here. Rename it with letters, digits, "
            "spaces and dashes, and keep it short."
        )
    return name


def _place_for(file_name: str, name: str, settings: KnowledgeSettings, paths: list[str]) -> str:
    """Choose the file of that name, else a folder that the knowledge covers, else its own."""
    namesakes = [
        path
        for path in paths
        if unicodedata.normalize("NFC", PurePosixPath(path).name) == file_name
        and settings.holds_file(path)
    ]
    if len(namesakes) > 1:
        raise InvalidArguments(
            f"This knowledge has several files named {file_name}. Remove the outdated ones, "
            "or give this one a different name."
        )
    folders = [re.sub(r"[^/]*[*?].*", "", pattern) for pattern in settings.files]
    places = [
        str(PurePosixPath(folder, file_name))
        for folder in (name, *folders)
        # A plain name with an ending is a file's, and one with a dot before it is hidden.
        if "." not in folder and folder not in paths
    ]
    return next(filter(settings.holds_file, [*namesakes, *places]), f"{name}/{file_name}")
