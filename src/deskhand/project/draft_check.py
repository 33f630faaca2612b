"""The mistakes of a draft that may be broken, and which of them forbid a change to one file."""

from collections.abc import Mapping
from dataclasses import dataclass

from deskhand.config.agent import AgentSettings
from deskhand.config.definition import Definition
from deskhand.config.document import Document
from deskhand.config.files import decode
from deskhand.config.folder import SCENARIOS_FOLDER
from deskhand.config.functions import Function
from deskhand.config.scenario import Scenario
from deskhand.config.settings import ProjectSettings
from deskhand.errors import InvalidProject, Problem
from deskhand.project import validation
from deskhand.project.scenario_files import parse_scenarios


@dataclass(frozen=True)
class DraftCheck:
    """This holds the parts of a draft that are valid, and the mistakes of the rest."""

    settings: ProjectSettings | None
    agents: dict[str, AgentSettings]
    functions: dict[str, Function]
    names: dict[str, dict[str, str]]
    """For each folder, this has the file of each name, whether or not it is valid."""
    definition: Definition | None
    """This is None while any file but a scenario has a mistake."""
    mistakes: list[Problem]

    @classmethod
    def of(cls, valid: Definition) -> "DraftCheck":
        names = {
            kind: {name: valid.documents[f"{kind}/{name}"].file for name in getattr(valid, kind)}
            for kind in ("agents", "processes")
        }
        names["functions"] = {name: function.file for name, function in valid.functions.items()}
        return cls(valid.settings, valid.agents, valid.functions, names, valid, [])

    @property
    def project_mistakes(self) -> list[Problem]:
        return [] if self.definition else self.mistakes

    def mistakes_in(self, file: str) -> list[Problem]:
        return [mistake for mistake in self.mistakes if mistake.file == file]


def is_scenario(file: str) -> bool:
    return file.startswith(f"{SCENARIOS_FOLDER}/")


def check(files: Mapping[str, bytes]) -> DraftCheck:
    scenarios = {file: content for file, content in files.items() if is_scenario(file)}
    reading = validation.read({file: files[file] for file in files if file not in scenarios})
    mistakes = list(reading.problems)
    definition = None if mistakes else reading.definition()
    if definition:
        mistakes += parse_scenarios(scenarios, definition).problems
    return DraftCheck(
        reading.settings,
        reading.agents,
        reading.functions,
        reading.names,
        definition,
        sorted(set(mistakes)),
    )


def check_change(
    files: Mapping[str, bytes], file: str, content: bytes
) -> tuple[DraftCheck, list[Problem]]:
    """Return the draft with a file changed, and the mistakes for which the change is refused.

    Those are the file's own, and those that it causes. A typo elsewhere stands in nobody's way.
    Nor does a scenario, since it is there to object at publication.
    """
    files = {name: files[name] for name in files if not is_scenario(name)}
    after = check(files | {file: content})
    own = after.mistakes_in(file)
    if is_scenario(file):
        return after, own or _shape_mistakes(file, content)
    if len(own) == len(after.mistakes):
        return after, own
    before = check(files)
    if before.mistakes_in(file):
        # Mending a file may bring to light what its mistake hid.
        return after, own
    known = {(mistake.file, mistake.line) for mistake in before.mistakes}
    return after, [each for each in after.mistakes if (each.file, each.line) not in known]


def _shape_mistakes(file: str, content: bytes) -> list[Problem]:
    try:
        Document(file, decode(file, content)).parse(Scenario)
    except InvalidProject as error:
        return list(error.problems)
    return []
