"""Parses a project's files, from its folder or from a snapshot, into a definition."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from deskhand.config.agent import AgentSettings
from deskhand.config.definition import Definition
from deskhand.config.document import Document
from deskhand.config.files import decode
from deskhand.config.folder import ENDINGS, SETTINGS_FILE
from deskhand.config.names import parse_name
from deskhand.config.process import ProcessSettings
from deskhand.config.settings import ProjectSettings
from deskhand.errors import InvalidProject, Problem

if TYPE_CHECKING:
    from deskhand.config.functions import Function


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
        self.names: dict[str, dict[str, str]] = {kind: {} for kind in ENDINGS}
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
