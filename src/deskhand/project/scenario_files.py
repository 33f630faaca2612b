"""Reads and checks the files in `scenarios/`.

They are in no definition and no snapshot: a mistake in one must not stop an agent, and what one
holds of a customer must go when its file does.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from zoneinfo import ZoneInfo

from deskhand.config.definition import Definition
from deskhand.config.document import Document
from deskhand.config.files import decode
from deskhand.config.folder import read_nested_scenarios, read_scenarios
from deskhand.config.names import parse_name
from deskhand.config.nodes import Place
from deskhand.config.scenario import ExpectedMessage, Scenario
from deskhand.config.times import parse_time
from deskhand.errors import InvalidProject, Problem, suggestion

_OUR_KEYS = re.compile(r"""\b(agent|steps|say|approve|process|calls|reply|gate)["']? *:""")
_NOT_A_SCENARIO = (
    "This is not a scenario, so it is not run. A scenario has 'steps', each with 'say' or 'run'."
)
_NESTED = "A scenario in a folder of its own is not run. Move it up into scenarios/."


@dataclass
class ScenarioFiles:
    contents: Mapping[str, bytes]
    valid: dict[str, Scenario] = field(default_factory=dict)
    paths: dict[str, str] = field(default_factory=dict)
    """Each scenario's file, whether or not it is valid."""
    documents: dict[str, Document] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    """These stop nothing, since a project may keep YAML of its own in the folder."""

    def checked(self) -> "ScenarioFiles":
        if self.problems:
            raise InvalidProject(self.problems)
        return self


def load_scenarios(folder: Path, definition: Definition) -> ScenarioFiles:
    found, nested = (
        parse_scenarios(read_scenarios(folder), definition),
        read_nested_scenarios(folder),
    )
    found.warnings += [Problem(file, 1, _NESTED) for file in nested if _is_scenario(nested[file])]
    return found


def parse_scenarios(files: Mapping[str, bytes], definition: Definition) -> ScenarioFiles:
    """Parse what `read_scenarios` gives, and collect every mistake."""
    found = ScenarioFiles(files)
    for file, content in files.items():
        if not _is_scenario(content):
            found.warnings.append(Problem(file, 1, _NOT_A_SCENARIO))
            continue
        try:
            name = _name(file, found.paths)
            found.paths[name] = file
            found.documents[name] = document = Document(file, decode(file, content))
            found.valid[name] = parse_scenario(document, definition)
            found.warnings += _misspelt_collections(found.valid[name], document, definition)
        except InvalidProject as error:
            found.problems += error.problems
    return found


def parse_scenario(document: Document, definition: Definition) -> Scenario:
    """Return the scenario, or raise `InvalidProject` with its mistakes."""
    scenario = document.parse(Scenario)
    if problems := list(_mistakes(scenario, document, definition)):
        raise InvalidProject(problems)
    return scenario


def _is_scenario(content: bytes) -> bool:
    # Without its NULs, a file in any of the usual encodings shows its keys.
    return len(set(_OUR_KEYS.findall(content.replace(b"\0", b"").decode("latin-1")))) >= 2


def _misspelt_collections(
    scenario: Scenario, document: Document, definition: Definition
) -> Iterator[Problem]:
    """A scenario that expects no record in a misspelt collection would pass for ever."""
    from deskhand.project.checks.spelling import unknown_collections

    given = [(("records", name), name) for name in scenario.records]
    expected = [(("then", "records", name), name) for name in scenario.then.records]
    return unknown_collections(definition, document, [*given, *expected])


def _name(file: str, taken: Mapping[str, str]) -> str:
    try:
        name = parse_name(PurePosixPath(file).stem)
    except ValueError as error:
        raise InvalidProject([Problem(file, 1, f"Rename the file: {error}")]) from None
    if name in taken:
        raise InvalidProject([Problem(file, 1, f"{taken[name]} has this name too.")])
    return name


def _mistakes(scenario: Scenario, document: Document, definition: Definition) -> Iterator[Problem]:
    from deskhand.tools.factory import built_in_names
    from deskhand.tools.names import offered_names

    def unknown(kind: str, name: str, known: list[str], *place: str | int) -> Iterator[Problem]:
        if name not in known:
            yield document.problem(place, f"There is no {kind} {name!r}. {suggestion(name, known)}")

    yield from document.padded_numbers()
    yield from _empty_expectations(scenario, document)
    if scenario.now:
        try:
            parse_time(scenario.now, ZoneInfo(definition.settings.timezone))
        except ValueError as error:
            yield document.problem(["now"], str(error))
    if scenario.agent:
        yield from unknown("agent", scenario.agent, list(definition.agents), "agent")
    for index, step in enumerate(scenario.steps):
        if step.run:
            place = ("steps", index, "run", "process")
            yield from unknown("process", step.run.process, list(definition.processes), *place)
    # Only an MCP server can tell its tools, so their names are checked when the scenario runs.
    if (agent := definition.agents.get(scenario.agent or "")) and not agent.mcp:
        own = [("function", name) for name in agent.functions]
        own += [("process", name) for name in agent.processes]
        tools = [*built_in_names(agent), *offered_names(own)]
        for where, tool in named_tools(scenario):
            yield from unknown("tool", tool, tools, *where)


def _empty_expectations(scenario: Scenario, document: Document) -> Iterator[Problem]:
    """Elsewhere an empty key has its default. Here that would expect nothing, in silence."""
    steps, sent = range(len(scenario.steps)), range(len(scenario.then.sent or ()))
    texts: list[Place] = [("steps", index, "reply") for index in steps]
    texts += [("then", "sent", index) for index in sent]
    places = [(*text, key) for text in texts for key in ExpectedMessage.spelled_keys()]
    places += [("steps", index, "never_calls") for index in steps]
    for *outer, key in [*places, ("then", "sent")]:
        if isinstance(part := document.at(*outer), dict) and part.get(key, "") is None:
            advice = "Write [] for none" if key == "sent" else "Quote any text that starts with '#'"
            cause = f"{key!r} is empty, so it checks nothing. {advice}, or take the key out."
            yield document.problem([*outer, key], cause)


def named_tools(scenario: Scenario) -> Iterator[tuple[Place, str]]:
    for index, step in enumerate(scenario.steps):
        for number, call in enumerate(step.calls):
            yield from ((("steps", index, "calls", number, "tool"), tool) for tool in call.tool)
        yield from ((("steps", index, "never_calls"), tool) for tool in step.never_calls)
