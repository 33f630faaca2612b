"""What `deskhand check` says about a valid project. It never writes."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from deskhand.config.definition import Definition, read_folder
from deskhand.config.document import Document
from deskhand.config.environment import VARIABLE, Environment
from deskhand.config.units import NEVER, format_duration
from deskhand.db import Database
from deskhand.db.opening import connect, is_current, sqlite_path
from deskhand.errors import InvalidProject, Problem, StorageUnavailable
from deskhand.models import Models
from deskhand.project import identity
from deskhand.project.validation import load, texts_at
from deskhand.records.upkeep import hidden_keys


@dataclass(frozen=True)
class Review:
    definition: Definition
    notes: list[str]
    warnings: list[Problem]


async def review(folder: Path) -> Review:
    """Raises `InvalidProject` with every mistake."""
    folder = folder.absolute()
    definition, environment = load(read_folder(folder)), Environment.of_folder(folder)
    warnings = warnings_about(definition, environment)
    url = identity.database_url(folder, environment)
    try:
        if (path := sqlite_path(url)) is None or path.exists():
            async with await connect(url) as database:
                if conflicts := await _conflicts_with_stored(database, folder, definition):
                    raise InvalidProject(conflicts)
    except StorageUnavailable as error:
        unchecked = f"The stored data was not checked. {error.message}"
        warnings.append(definition.documents["deskhand"].problem([], unchecked))
    return Review(definition, list(_notes(definition, environment)), warnings)


async def _conflicts_with_stored(
    database: Database, folder: Path, definition: Definition
) -> list[Problem]:
    if not await is_current(database):
        return []
    document, settings = definition.documents["deskhand"], definition.settings
    project = await identity.find(database, settings.name)
    if project is None:
        old = await identity.earlier_name(database, folder, settings.name)
        return (
            [document.problem(["name"], identity.name_changed(old, settings.name))] if old else []
        )
    hidden = await hidden_keys(database, project, settings.data, time.time())
    return [
        document.problem(["data", "collections", collection, "key_case"], reason)
        for collection, reason in hidden.items()
    ]


def warnings_about(definition: Definition, environment: Environment) -> list[Problem]:
    found = [
        document.problem(place, f"${{{name}}} is not set, in the environment or in .env.")
        for document in definition.documents.values()
        for place, text in _all_texts(document.data, ())
        for name in VARIABLE.findall(text)
        if name not in environment.variables
    ]
    for name in definition.agents:
        found += _access_warnings(definition, name, definition.documents[f"agents/{name}"])
    return sorted(set(found))


def _access_warnings(definition: Definition, agent: str, document: Document) -> Iterator[Problem]:
    access, data = definition.agents[agent].data, definition.settings.data
    if access is None or not access.enabled:
        return
    for place, name in texts_at(document, "data", "own_only"):
        if name not in access.readable:
            yield document.problem(place, f"{name!r} is in 'own_only', but in neither list.")
    sources = {data.rules(name).keys_from for name in data.collections}
    for place, name in texts_at(document, "data", "write"):
        if name in sources:
            yield document.problem(
                place,
                f"{name!r} vouches for keys through 'keys_from', yet anyone who chats can have "
                "this agent write to it. Move it to 'read'.",
            )


def _all_texts(
    part: object, place: tuple[str | int, ...]
) -> Iterator[tuple[tuple[str | int, ...], str]]:
    if isinstance(part, str):
        yield place, part
    elif isinstance(part, dict | list):
        for name, item in part.items() if isinstance(part, dict) else enumerate(part):
            yield from _all_texts(item, (*place, name))


def _notes(definition: Definition, environment: Environment) -> Iterator[str]:
    settings, agents = definition.settings, definition.agents
    for name, agent in agents.items():
        yield f"Agent {name} uses {Models(environment).describe(agent.model or settings.model)}."
    writable = [c for a in agents.values() if a.data and a.data.enabled for c in a.data.write]
    for collection in sorted({*writable, *settings.data.collections}):
        ttl = settings.data.ttl(collection)
        life = "never expire" if ttl == NEVER else f"expire after {format_duration(ttl)}"
        yield f"Records in {collection} {life}."
    yield f"Other collections use default_ttl: {format_duration(settings.data.default_ttl)}."
    if not settings.data.saving:
        yield "Saving is off: every save is refused."
    if not environment.datastore_on:
        yield "DESKHAND_DATASTORE is off: agents get no data tools."
    if "jina" in settings.web.readers:
        host = urlsplit(environment.get("JINA_READER_URL", "https://r.jina.ai")).hostname
        yield (
            f"URLs of public pages that are read go to Jina Reader ({host}). "
            "To keep them here, set web.readers to [direct]."
        )
