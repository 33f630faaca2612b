"""Everything that a project's files say, read from its folder or from a snapshot of it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from deskhand.config.agent import AgentSettings
from deskhand.config.document import Document
from deskhand.config.files import decode, read_bytes
from deskhand.config.names import parse_name
from deskhand.config.settings import ProjectSettings
from deskhand.errors import InvalidProject, NotFound, Problem, suggestion

SETTINGS_FILE = "deskhand.yaml"
_YAML = (".yaml", ".yml")


@dataclass(frozen=True)
class Definition:
    settings: ProjectSettings
    agents: dict[str, AgentSettings]
    documents: dict[str, Document]
    """By file name without its ending: `deskhand`, `agents/support`."""

    def agent(self, name: str) -> AgentSettings:
        if name not in self.agents:
            raise NotFound(f"There is no agent {name!r}. {suggestion(name, self.agents)}")
        return self.agents[name]


def read_folder(folder: Path) -> dict[str, bytes]:
    """The files that define a project, by their paths in it."""
    if not (folder / SETTINGS_FILE).is_file():
        raise InvalidProject(
            f"There is no {SETTINGS_FILE} in {folder}. Start a project with 'deskhand init', "
            "or name its folder with 'deskhand -C FOLDER'."
        )
    names = [SETTINGS_FILE] + [
        f"agents/{path.name}"
        for path in sorted(folder.glob("agents/*"))
        # Editors and file managers leave hidden copies beside the real files.
        if path.suffix.lower() in _YAML and not path.name.startswith((".", "~", "#"))
    ]
    return {name: read_bytes(folder, name) for name in names}


class Reading:
    """Reads every file, valid or not, so that all mistakes are reported at once."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.problems: list[Problem] = []
        self.documents: dict[str, Document] = {}
        self.settings: ProjectSettings | None = None
        self.agents: dict[str, AgentSettings] = {}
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
        path = PurePosixPath(file)
        document = Document(file, decode(file, content))
        if file == SETTINGS_FILE:
            self.documents["deskhand"] = document
            self.settings = document.parse(ProjectSettings)
            return
        name = self._name(path)
        self.documents[f"{path.parent}/{name}"] = document
        self.agents[name] = document.parse(AgentSettings)

    def _name(self, path: PurePosixPath) -> str:
        try:
            name = parse_name(path.stem)
        except ValueError as error:
            self.problems.append(Problem(str(path), 1, f"Rename the file: {error}"))
            return path.stem
        if twin := self.documents.get(f"{path.parent}/{name}"):
            self.problems.append(Problem(str(path), 1, f"{twin.file} has this name too."))
        return name

    def definition(self) -> Definition:
        if self.problems or self.settings is None:
            raise InvalidProject(self.problems)
        return Definition(self.settings, self.agents, self.documents)
