"""What `deskhand check` says about a valid project. It never writes."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from deskhand.config.data import DataSettings
from deskhand.config.definition import Definition
from deskhand.config.environment import Environment
from deskhand.config.folder import FILES_FOLDER, read_folder
from deskhand.config.nodes import is_template, walk
from deskhand.config.units import NEVER, format_duration
from deskhand.db import Database, wal_reset
from deskhand.db.opening import connect, is_current, sqlite_path
from deskhand.errors import InvalidProject, Problem, StorageUnavailable
from deskhand.models import Models
from deskhand.project import identity
from deskhand.project.checks.exposure import Exposure, exposures
from deskhand.project.checks.warnings import mcp_warnings, warnings_about
from deskhand.project.scenario_files import load_scenarios
from deskhand.project.validation import load
from deskhand.project.versions import DATA_DIFFERS
from deskhand.publications import Publications, Snapshots, rules
from deskhand.publications.rules import RuleChange
from deskhand.records import Store
from deskhand.records.upkeep import hidden_keys


@dataclass(frozen=True)
class Review:
    definition: Definition
    notes: list[str]
    warnings: list[Problem]
    exposures: list[Exposure] = field(default_factory=list)
    rule_changes: list[RuleChange] = field(default_factory=list)
    """Publishing would make these changes to the rules in force."""
    is_published: bool = False


@dataclass(frozen=True)
class _Live:
    definition: Definition | None
    """It is None if today's release cannot read the publication."""
    rules: DataSettings


async def review(folder: Path, *, publishing: bool = False) -> Review:
    """Review the draft, and raise `InvalidProject` with every mistake."""
    folder = folder.absolute()
    definition, environment = load(read_folder(folder)), Environment.of_folder(folder)
    warnings = warnings_about(definition, environment, folder)
    # A publication may skip the scenarios, so its gate is what reads them.
    if not publishing:
        warnings += load_scenarios(folder, definition).checked().warnings
    warnings += await mcp_warnings(definition, environment, folder)
    url, live = identity.database_url(folder, environment), None
    try:
        if (path := sqlite_path(url)) is None or path.exists():
            async with await connect(url) as database:
                live = await _against_stored(database, folder, definition)
    except StorageUnavailable as error:
        unchecked = f"The stored data was not checked. {error.message}"
        warnings.append(definition.documents["deskhand"].problem([], unchecked))
    changes = rules.changes(live.rules, definition.settings.data) if live else []
    if changes and not publishing:
        differs = f"{DATA_DIFFERS} {'; '.join(map(str, changes))}."
        warnings.append(definition.documents["deskhand"].problem(["data"], differs))
    exposed = exposures(definition, live.definition if live else None)
    notes = [*_notes(definition, environment), wal_reset.notice(url)]
    return Review(
        definition, [note for note in notes if note], warnings, exposed, changes, bool(live)
    )


async def _against_stored(database: Database, folder: Path, definition: Definition) -> _Live | None:
    """Return what is live, and raise what conflicts with the stored data."""
    if not await is_current(database):
        return None
    document, settings = definition.documents["deskhand"], definition.settings
    project = await identity.find(database, settings.name)
    if project is None:
        if old := await identity.earlier_name(database, folder, settings.name):
            changed = identity.name_changed(old, settings.name)
            raise InvalidProject([document.problem(["name"], changed)])
        return None
    if hidden := await hidden_keys(database, project, settings.data, time.time()):
        raise InvalidProject(
            [
                document.problem(["data", "collections", collection, "key_case"], reason)
                for collection, reason in hidden.items()
            ]
        )
    store = Store(database, project)
    if (live := await Publications(store).live()) is None:
        return None
    try:
        published = load(await Snapshots(store).files(live.snapshot, without=FILES_FOLDER))
    except InvalidProject:
        published = None
    return _Live(published, await store.settings())


def _notes(definition: Definition, environment: Environment) -> Iterator[str]:
    settings, agents = definition.settings, definition.agents
    if not agents:
        yield "There is no agent. Each is a YAML file in agents/."
    for name, agent in agents.items():
        yield f"Agent {name} uses {Models(environment).describe(agent.model or settings.model)}."
    written = {
        node.data.target
        for process in definition.processes.values()
        for _, node in walk(process.nodes)
        if node.data and node.data.writes and not is_template(node.data.target)
    }
    writable = [c for a in agents.values() if a.data and a.data.enabled for c in a.data.write]
    for collection in sorted({*writable, *written, *settings.data.collections}):
        ttl = settings.data.ttl(collection)
        life = "never expire" if ttl == NEVER else f"expire after {format_duration(ttl)}"
        yield f"Records in {collection} {life}."
    yield f"Other collections use default_ttl: {format_duration(settings.data.default_ttl)}."
    if not settings.data.saving:
        yield "Saving is off: every save is refused."
    if not environment.datastore_on:
        yield "DESKHAND_DATASTORE is off: agents get no data tools."
    if any("web_search" in agent.tools for agent in agents.values()):
        service = settings.web.search.name
        yield f"Search queries go to {'public search sites' if service == 'ddgs' else service}."
    if "jina" in settings.web.readers:
        host = urlsplit(environment.get("JINA_READER_URL", "https://r.jina.ai")).hostname
        yield (
            f"URLs of public pages that are read go to Jina Reader ({host}). "
            "To keep them here, set web.readers to [direct]."
        )
