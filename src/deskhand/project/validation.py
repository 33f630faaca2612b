"""From a project's files to its definition, with the mistakes that span files or capabilities."""

import unicodedata
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path

from deskhand.channels import CHANNELS
from deskhand.config.definition import Definition
from deskhand.config.document import Document
from deskhand.config.environment import VARIABLE
from deskhand.config.files import decode
from deskhand.config.folder import SETTINGS_FILE, read_folder
from deskhand.config.nodes import BRANCHES, Place, walk
from deskhand.config.reading import Reading
from deskhand.config.settings import ProjectSettings
from deskhand.config.web import EXTRACT
from deskhand.errors import Problem, suggestion
from deskhand.models import mistake_in, search_model_mistake
from deskhand.project.settings import settings_type

_NAMING_NODES = ("agent", "function", "process", "knowledge")


def load(files: Mapping[str, bytes]) -> Definition:
    """Load the project, or raise `InvalidProject` with every mistake."""
    return read(files).definition()


def read(files: Mapping[str, bytes]) -> Reading:
    """Return what is valid in the files, and every mistake."""
    reading = Reading(files, settings_type())
    for document in reading.documents.values():
        reading.problems += [*_model_mistakes(document), *_own_only_typos(document)]
    reading.problems += [*_unknown_names(reading), *_sends_to_nowhere(reading)]
    for name, process in reading.processes.items():
        from deskhand.processes import lint

        reading.problems += lint.mistakes(process, reading.documents[f"processes/{name}"])
    return reading


class Draft:
    """A project's folder, as it was when it was read."""

    def __init__(self, folder: Path, replacing: Mapping[str, bytes] | None = None) -> None:
        self.files = read_folder(folder) | dict(replacing or {})

    @cached_property
    def definition(self) -> Definition:
        return load(self.files)

    @property
    def name(self) -> str:
        """Return the name even of a draft with mistakes, which must not block a rollback."""
        document = Document(SETTINGS_FILE, decode(SETTINGS_FILE, self.files[SETTINGS_FILE]))
        try:
            return ProjectSettings(name=document.at("name")).name
        except ValueError:
            return self.definition.settings.name


def _unknown_names(reading: Reading) -> Iterator[Problem]:
    def named_under(key: str) -> list[str]:
        section = (settings := reading.documents.get("deskhand")) and settings.at(key)
        names = map(str, section) if isinstance(section, dict) else []
        return [unicodedata.normalize("NFC", name) for name in names]

    known = {
        "agent": reading.names["agents"],
        "function": reading.names["functions"],
        "process": reading.names["processes"],
        "MCP server": named_under("mcp_servers"),
        "knowledge": named_under("knowledge"),
    }
    for file, document in reading.documents.items():
        for kind, place, name in references(file, document):
            if unicodedata.normalize("NFC", name) not in known[kind]:
                cause = f"There is no {kind} {name!r}. {suggestion(name, known[kind])}"
                yield document.problem(place, cause)


def references(file: str, document: Document) -> Iterator[tuple[str, Place, str]]:
    """Read references from the file as written, so that its other mistakes hide none."""
    if file == "deskhand":
        for channel in CHANNELS:
            for place, name in texts_at(document, "channels", channel.name, "agent"):
                yield "agent", place, name
    elif file.startswith("agents/"):
        lists = {
            "functions": "function",
            "processes": "process",
            "mcp": "MCP server",
            "knowledge": "knowledge",
        }
        for key, kind in lists.items():
            yield from ((kind, place, name) for place, name in texts_at(document, key))
    elif file.startswith("processes/"):
        for place, name in document.texts("nodes"):
            of_node = len(place) % 2 == 0 and set(place[2:-2:2]) <= set(BRANCHES)
            if of_node and place[-1] == "name" and place[-2] in _NAMING_NODES:
                yield str(place[-2]), place, name


def _sends_to_nowhere(reading: Reading) -> Iterator[Problem]:
    settings, known = reading.documents.get("deskhand"), [each.name for each in CHANNELS]
    for name, process in reading.processes.items():
        for place, node in walk(process.nodes):
            if not node.send:
                continue
            if (channel := node.send.channel) not in known:
                cause = f"There is no channel {channel!r:.80}. {suggestion(channel, known)}"
            elif settings and not settings.at("channels", channel):
                cause = (
                    f"The channel {channel!r} is not set up. "
                    f"Add it under 'channels' in {SETTINGS_FILE}."
                )
            else:
                continue
            yield reading.documents[f"processes/{name}"].problem((*place, "send", "channel"), cause)


def texts_at(document: Document, *place: str) -> Iterator[tuple[tuple[str | int, ...], str]]:
    """Find the text at a place, or each text of the list there, with its own place."""
    found = document.at(*place)
    if isinstance(found, str):
        yield place, found
    elif isinstance(found, list):
        for index, item in enumerate(found):
            if isinstance(item, str):
                yield (*place, index), item


def _model_mistakes(document: Document) -> Iterator[Problem]:
    summarizers = [
        found for found in texts_at(document, "web", "summarizer") if found[1] != EXTRACT
    ]
    for place, name in [*texts_at(document, "model"), *summarizers]:
        if not VARIABLE.search(name) and (mistake := mistake_in(name)):
            yield document.problem(place, f"model: {mistake}")
    knowledge = document.at("knowledge")
    for key in knowledge if isinstance(knowledge, dict) else ():
        for role in ("embeddings", "reranker"):
            for place, name in texts_at(document, "knowledge", key, role):
                if not VARIABLE.search(name) and (mistake := search_model_mistake(name, role)):
                    yield document.problem(place, f"{role}: {mistake}")


def _own_only_typos(document: Document) -> Iterator[Problem]:
    """Find typos in `own_only`, which would leave a collection open to every customer."""
    listed = {name for key in ("read", "write") for _, name in texts_at(document, "data", key)}
    own = list(texts_at(document, "data", "own_only"))
    unguarded = {name.lower(): name for name in listed - {name for _, name in own}}
    for place, name in own:
        if name not in listed and (near := get_close_matches(name.lower(), unguarded, 1, 0.75)):
            yield document.problem(
                place,
                f"data.own_only: {name!r} is in neither 'read' nor 'write'. "
                f"Did you mean {unguarded[near[0]]!r}?",
            )
