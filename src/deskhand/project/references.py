"""What refers to an agent, a process or a function, and the files as a new name would make them."""

import io
import re
import tokenize
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from deskhand.config.document import Document, Place
from deskhand.config.files import decode, encoded_like
from deskhand.config.rewriting import with_scalars
from deskhand.errors import InvalidProject, Problem
from deskhand.project import validation
from deskhand.project.draft_check import is_scenario
from deskhand.tools.names import offered_names

_KINDS = {"agents": "agent", "processes": "process", "functions": "function"}


@dataclass(frozen=True)
class Reference:
    file: str
    line: int
    place: Place
    as_tool: bool = False
    """A scenario names a tool as the model is offered it, which may be another spelling."""

    @property
    def is_grant(self) -> bool:
        """Say whether it is an entry in an agent's list, which can simply go."""
        return self.file.startswith("agents/")


def name_of(file: str) -> str:
    return unicodedata.normalize("NFC", PurePosixPath(file).stem)


def _kind_of(file: str) -> str:
    return _KINDS.get(file.partition("/")[0], "")


def _tool_name(file: str) -> str:
    return offered_names([(_kind_of(file), name_of(file))])[0]


def references_to(target: str, files: Mapping[str, bytes]) -> list[Reference]:
    """Raise `InvalidProject` if another file is not YAML, since it may hide a reference."""
    if not (kind := _kind_of(target)):
        return []
    # Of a function and a process with one name, the function has it as a tool.
    is_tool = kind == "function" or (
        kind == "process" and f"functions/{name_of(target)}.py" not in files
    )
    found = []
    for file, content in files.items():
        if _kind_of(file) == "function":
            continue
        try:
            document = Document(file, decode(file, content))
        except InvalidProject:
            if file == target or name_of(target).encode() not in content:
                continue
            raise
        for named_kind, place, name in _named_in(document):
            as_tool = named_kind == "tool" and is_tool and name == _tool_name(target)
            is_same = unicodedata.normalize("NFC", name) == name_of(target)
            if as_tool or (named_kind == kind and is_same):
                found.append(Reference(file, document.line(place), place, as_tool))
    return found


def _named_in(document: Document) -> Iterator[tuple[str, Place, str]]:
    if not is_scenario(document.file):
        yield from validation.references(document.file.rpartition(".")[0], document)
        return
    for place, name in document.texts():
        match place:
            case ("agent",):
                yield "agent", place, name
            case ("steps", _, "run", "process"):
                yield "process", place, name
            case ("steps", _, "calls", _, "tool", *_) | ("steps", _, "never_calls", *_):
                yield "tool", place, name


def mentions_of(target: str, files: Mapping[str, bytes]) -> list[Problem]:
    """Find the lines of instructions that speak of a tool. Only a person can reword them."""
    if _kind_of(target) not in ("process", "function"):
        return []
    word = re.compile(rf"(?<![\w-]){re.escape(name_of(target))}(?![\w-])")
    found = []
    for file in dict.fromkeys(each.file for each in references_to(target, files) if each.is_grant):
        document = Document(file, decode(file, files[file]))
        lines = str(document.at("instructions")).splitlines()
        found += [
            document.problem(["instructions"], line.strip()) for line in lines if word.search(line)
        ]
    return found


def renamed(old: str, new: str, files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Return the new file, and then each other file that a rename changes."""
    changed = {old: _renamed_function(old, new, files[old]) if old.endswith("py") else files[old]}
    references = references_to(old, files)
    for file in dict.fromkeys(each.file for each in references):
        names = {
            tuple(each.place): _tool_name(new) if each.as_tool else name_of(new)
            for each in references
            if each.file == file
        }
        changed[file] = with_scalars(file, files[file], names)
    return {new: changed.pop(old), **changed}


def _renamed_function(old: str, new: str, content: bytes) -> bytes:
    """Rename the definition and its calls of itself. An argument may have the same name."""
    source = decode(old, content)
    try:
        tokens = list(tokenize.generate_tokens(io.StringIO(source).readline))
    except (tokenize.TokenError, SyntaxError):
        return content
    lines = source.split("\n")
    for before, token, after in reversed(list(zip(tokens, tokens[1:], tokens[2:], strict=False))):
        if token.string == name_of(old) and before.string != "." and after.string == "(":
            (row, start), end = token.start, token.end[1]
            lines[row - 1] = lines[row - 1][:start] + name_of(new) + lines[row - 1][end:]
    return encoded_like(content, "\n".join(lines))
