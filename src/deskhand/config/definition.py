"""Everything that a project's files say, read from its folder or from a snapshot of it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from deskhand import limits
from deskhand.config.agent import AgentSettings
from deskhand.config.document import Document
from deskhand.config.files import decode, read_bytes
from deskhand.config.names import parse_name
from deskhand.config.process import ProcessSettings
from deskhand.config.settings import ProjectSettings
from deskhand.errors import InvalidProject, NotDefined, Problem, suggestion

SETTINGS_FILE = "deskhand.yaml"
FILES_FOLDER = "files"
_YAML = (".yaml", ".yml")
_ENDINGS = {"agents": _YAML, "processes": _YAML, "functions": (".py",)}
# Editors and file managers leave hidden copies beside the real files.
_HIDDEN = (".", "~", "#")

if TYPE_CHECKING:
    from deskhand.config.functions import Function


@dataclass(frozen=True)
class Definition:
    settings: ProjectSettings
    agents: dict[str, AgentSettings]
    processes: dict[str, ProcessSettings]
    functions: dict[str, "Function"]
    documents: dict[str, Document]
    """The keys are file names without their endings: `deskhand`, `agents/support`."""

    def agent(self, name: str) -> AgentSettings:
        if name not in self.agents:
            raise NotDefined(f"There is no agent {name!r}. {suggestion(name, self.agents)}")
        return self.agents[name]

    def process(self, name: str) -> ProcessSettings:
        if name not in self.processes:
            raise NotDefined(f"There is no process {name!r}. {suggestion(name, self.processes)}")
        return self.processes[name]


def read_folder(folder: Path) -> dict[str, bytes]:
    """Return the files that define a project, by their paths in it."""
    if not (folder / SETTINGS_FILE).is_file():
        raise InvalidProject(
            f"There is no {SETTINGS_FILE} in {folder}. Start a project with 'deskhand init', "
            "or name its folder with 'deskhand -C FOLDER'."
        )
    names = [SETTINGS_FILE] + [
        f"{kind}/{path.name}"
        for kind, endings in _ENDINGS.items()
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


class Reading:
    """Reads every file, valid or not, so that all mistakes are reported at once."""

    def __init__(self, files: Mapping[str, bytes], settings_type: type[ProjectSettings]) -> None:
        self._settings_type = settings_type
        self.problems: list[Problem] = []
        self.documents: dict[str, Document] = {}
        self.settings: ProjectSettings | None = None
        self.agents: dict[str, AgentSettings] = {}
        self.processes: dict[str, ProcessSettings] = {}
        self.functions: dict[str, Function] = {}
        self.names: dict[str, dict[str, str]] = {kind: {} for kind in _ENDINGS}
        """For each folder, the file of each name, whether or not it is valid."""
        for file, content in files.items():
            with self._collecting():
                self._read(file, content)

    @contextmanager
    def _collecting(self) -> Iterator[None]:
        try:
            yield
        except InvalidProject as error:
            self.problems += error.problems

    def _read(self, file: str, content: bytes) -> None:
        if file == SETTINGS_FILE:
            self.documents["deskhand"] = document = Document(file, decode(file, content))
            self.settings = document.parse(self._settings_type)
            return
        kind, name = self._name(PurePosixPath(file))
        if kind == "functions":
            from deskhand.config.functions import parse_function

            self.functions[name] = parse_function(file, decode(file, content))
            return
        self.documents[f"{kind}/{name}"] = document = Document(file, decode(file, content))
        if kind == "agents":
            self.agents[name] = document.parse(AgentSettings)
        else:
            self.processes[name] = document.parse(ProcessSettings)

    def _name(self, path: PurePosixPath) -> tuple[str, str]:
        kind, name = path.parent.name, path.stem
        try:
            name = parse_name(name)
        except ValueError as error:
            self.problems.append(Problem(str(path), 1, f"Rename the file: {error}"))
        if (twin := self.names[kind].setdefault(name, str(path))) != str(path):
            self.problems.append(Problem(str(path), 1, f"{twin} has this name too."))
        return kind, name

    def definition(self) -> Definition:
        if self.problems or self.settings is None:
            raise InvalidProject(self.problems)
        return Definition(
            self.settings, self.agents, self.processes, self.functions, self.documents
        )
