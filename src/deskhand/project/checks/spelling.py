"""Warnings about a collection, a tool or a file whose name looks like a slip."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from difflib import get_close_matches

from deskhand.config.definition import Definition
from deskhand.config.document import Document
from deskhand.config.nodes import Place, is_template, walk
from deskhand.errors import Problem
from deskhand.project.validation import texts_at
from deskhand.tools.factory import built_in_names

_INSTRUCTIONS = ("instructions",)
_ADDRESS = re.compile(r"://|\$\{|^www\.|@")
_FILE = re.compile(r"\.(pdf|docx?|xlsx?|pptx|od[ts]|[ct]sv|md|txt|rtf)$", re.IGNORECASE)
_PATH = re.compile(r"[^\s\"'`“”«»‘’()\[\]<>,;*]+")
_WORD = re.compile(r"[\w-]+")
# Prose is full of near matches, so only a word that is written as a name counts.
_NAME = re.compile(r"""["'`“«]([\w-]+)["'`”»]|\b(\w+_\w+)""")


def warnings(definition: Definition) -> Iterator[Problem]:
    yield from _collections(definition)
    yield from _names_in_instructions(definition)


def missing_files(definition: Definition, paths: Collection[str]) -> Iterator[Problem]:
    """Find the files that instructions name, and that are not among the paths in `files/`."""
    paths = [unicodedata.normalize("NFC", path) for path in paths]
    for name, agent in definition.agents.items():
        document = definition.documents[f"agents/{name}"]
        for word in _PATH.findall(unicodedata.normalize("NFC", agent.instructions)):
            file = word.rstrip(".:!?").removeprefix("./").removeprefix("files/")
            if not _FILE.search(file) or file.startswith(".") or _ADDRESS.search(file):
                continue
            # Of a name with spaces in it, only the last word is seen here.
            if not any(f"/{path}".endswith((f"/{file}", f" {file}")) for path in paths):
                near = get_close_matches(file, paths, 1)
                advice = f"Did you mean {near[0]!r}?" if near else "Add it, or take the name out."
                message = f"The instructions name {file!r}, which is not in files/. {advice}"
                yield _in_instructions(document, file, message)


def unknown_collections(
    definition: Definition, document: Document, named: Iterable[tuple[Place, str]]
) -> Iterator[Problem]:
    """Find a scenario's collections that the project does not name, and nearly does."""
    known = {name for _, _, name in _mentions(definition)}
    for place, name in named:
        if name not in known and (near := _nearly(name, known)):
            cause = f"No agent or process names the collection {name!r}. Did you mean {near!r}?"
            yield document.problem(place, cause)


def _collections(definition: Definition) -> Iterator[Problem]:
    mentions, declared = list(_mentions(definition)), definition.settings.data.collections
    counts = Counter(name for _, _, name in mentions)
    earlier: set[str] = set()
    for document, place, name in mentions:
        if counts[name] == 1:
            # Of two names that are each written once, only the later is taken for the slip.
            others = {other for other, count in counts.items() if count > 1} | earlier
            if near := _nearly(name, others - declared.keys() if name in declared else others):
                advice = "If not, list both under data.collections in deskhand.yaml."
                cause = f"The collection {name!r} is named only here. Did you mean {near!r}?"
                yield document.problem(place, f"{cause} {advice}")
        earlier.add(name)


def _mentions(definition: Definition) -> Iterator[tuple[Document, Place, str]]:
    settings, data = definition.documents["deskhand"], definition.settings.data
    for name in data.collections:
        yield settings, ("data", "collections", name), name
    for name in data.collections:
        if source := data.rules(name).keys_from:
            yield settings, ("data", "collections", name, "keys_from"), source
    for agent in definition.agents:
        document = definition.documents[f"agents/{agent}"]
        lists = [*texts_at(document, "data", "read"), *texts_at(document, "data", "write")]
        for name, place in {name: place for place, name in lists}.items():
            yield document, place, unicodedata.normalize("NFC", name)
    for name, process in definition.processes.items():
        document = definition.documents[f"processes/{name}"]
        if trigger := process.trigger.record:
            yield document, ("trigger", "record", "collection"), trigger.collection
        for place, node in walk(process.nodes):
            for key in ("collection", "into"):
                if (named := getattr(node.data, key, None)) and not is_template(named):
                    yield document, (*place, "data", key), unicodedata.normalize("NFC", named)


def _names_in_instructions(definition: Definition) -> Iterator[Problem]:
    # A word that the files use anywhere else, such as a field's name, is meant as it is.
    elsewhere = {*definition.processes, *definition.functions}
    for document in definition.documents.values():
        rest = {key: part for key, part in document.data.items() if key != "instructions"}
        elsewhere.update(_WORD.findall(str(rest)))
    for name, agent in definition.agents.items():
        tools = {*built_in_names(agent), *agent.functions, *agent.processes}
        known = tools | set(agent.data.readable if agent.data else ())
        words = Counter(quoted or bare for quoted, bare in _NAME.findall(agent.instructions))
        for word in words.keys() - known - elsewhere:
            is_field = re.search(rf"{re.escape(word)}[\"']\s*:", agent.instructions)
            if not is_field and (near := _nearly(word, known)):
                kind = "tool" if near in tools else "collection"
                message = f"This agent has no {kind} {word!r}. Did you mean {near!r}?"
                yield _in_instructions(definition.documents[f"agents/{name}"], word, message)


def _nearly(name: str, others: Iterable[str]) -> str | None:
    """Return the name that this one may be a slip for. Names in a numbered series are not."""
    candidates = {
        other.casefold(): other
        for other in sorted(others)
        if abs(len(other) - len(name)) <= 2
        and re.sub(r"\d", "0", other) != re.sub(r"\d", "0", name)
    }
    near = get_close_matches(name.casefold(), candidates, 1, 0.8)
    return candidates[near[0]] if near else None


def _in_instructions(document: Document, word: str, message: str) -> Problem:
    return Problem(document.file, document.line_of_word(_INSTRUCTIONS, word), message)
