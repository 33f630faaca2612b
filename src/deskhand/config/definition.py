"""Everything that a project's files say, once they are read and valid."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from deskhand.config.agent import AgentSettings
from deskhand.config.document import Document
from deskhand.config.process import ProcessSettings
from deskhand.config.settings import ProjectSettings
from deskhand.errors import NotDefined, suggestion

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
