"""One YAML file: its plain data, the line of each part, and its mistakes in plain words."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.constructor import ConstructorError, SafeConstructor
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from deskhand.config.base import Section
from deskhand.config.environment import VARIABLE
from deskhand.errors import InvalidProject, Problem, suggestion

S = TypeVar("S", bound=Section)
Place = Sequence[str | int]

_MOST_PARTS = 50_000
_EXPECTED = {
    "string": "text",
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "list": "a list, like [a, b]",
    "dict": "keys with values",
    "model": "keys with values",
}


class _JsonConstructor(SafeConstructor):
    """A date stays the text that was written, since JSON has no dates."""

    def construct_text(self, node: Node) -> str:
        """JSON writes an emoji as two escapes, which the library leaves apart."""
        text: str = self.construct_yaml_str(node)
        try:
            return text.encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeError:
            cause = "an escape stands for half of a character. Write the character itself"
            raise ConstructorError(problem=cause, problem_mark=node.start_mark) from None


for _tag in ("str", "timestamp"):
    _JsonConstructor.add_constructor(f"tag:yaml.org,2002:{_tag}", _JsonConstructor.construct_text)


class Document:
    def __init__(self, file: str, text: str) -> None:
        self.file = file
        self._text = text
        yaml = YAML(typ="safe", pure=True)
        yaml.Constructor = _JsonConstructor
        try:
            self._root: Node | None = yaml.compose(text)
            # Aliases let a short file stand for an endless one.
            if any(count > _MOST_PARTS for count, _ in enumerate(_walk(self._root))):
                raise RecursionError
            self.data: Any = self._root and yaml.constructor.construct_document(self._root)
        except Exception as error:  # On some mistakes the library fails with no error of its own.
            raise InvalidProject([_syntax_problem(file, text, error)]) from None

    def problem(self, place: Place, message: str) -> Problem:
        return Problem(self.file, self.line(place), message)

    def line(self, place: Place) -> int:
        """That of the deepest part of `place` that the file has."""
        node, line = self._root, 0
        for part in place:
            if isinstance(node, MappingNode):
                for name, child in node.value:
                    if name.value == str(part):
                        node, line = child, name.start_mark.line
                        break
            elif isinstance(node, SequenceNode) and part in range(len(node.value)):
                node = node.value[part]
                line = node.start_mark.line
        return line + 1

    def line_of_word(self, place: Place, word: str) -> int:
        """Return the line on which a long text first has a word, or else the text's own line."""
        first = self.line(place)
        lines = enumerate(self._text.split("\n")[first - 1 :], first)
        whole = re.compile(rf"(?<!\w){re.escape(word)}(?!\w)")
        return next((number for number, line in lines if whole.search(line)), first)

    def texts(self, *place: str | int) -> Iterator[tuple[tuple[str | int, ...], str]]:
        """Yield every text at or under a place, with its own place."""
        part = self.at(*place)
        if isinstance(part, str):
            yield place, part
        elif isinstance(part, dict | list):
            for name in part if isinstance(part, dict) else range(len(part)):
                yield from self.texts(*place, name)

    def padded_numbers(self) -> Iterator[Problem]:
        """Find each code or phone number whose leading `0` or `+` is lost for want of quotes."""
        for node in _walk(self._root):
            is_number = isinstance(node, ScalarNode) and str(node.tag).endswith(":int")
            if node and is_number and re.match(r"\+|0\d", node.value):
                cause = f"{node.value} is read as a number, without its first character. Quote it."
                yield Problem(self.file, node.start_mark.line + 1, cause)

    def at(self, *place: Any) -> Any:
        """What the file has there, valid or not; None when it has nothing."""
        found = self.data
        for part in place:
            try:
                found = found[part] if isinstance(found, dict | list) else None
            except (LookupError, TypeError):
                return None
        return found

    def parse(self, section: type[S]) -> S:
        try:
            return section.model_validate({} if self.data is None else self.data)
        except ValidationError as error:
            problems = [self._explain(mistake, section) for mistake in error.errors()]
            raise InvalidProject(problems) from None

    def _explain(self, mistake: ErrorDetails, section: type[Section]) -> Problem:
        # Parts in brackets are the validator's own: the branch of a union, or "a key".
        place = [part for part in mistake["loc"] if not str(part).startswith(("<", "["))]
        kind, path = mistake["type"], ".".join(str(p) for p in place if not isinstance(p, int))
        if kind in ("extra_forbidden", "invalid_key"):
            known = [
                key for parent in _sections_at(section, place[:-1]) for key in parent.spelled_keys()
            ]
            message = f"Unknown key {path!r}. {suggestion(str(place[-1]), known)}"
        elif kind == "missing":
            message = f"{path!r} is missing."
        else:
            message = f"{path}: {_cause(mistake)}" if path else _cause(mistake)
        return self.problem(place, message)


def _cause(mistake: ErrorDetails) -> str:
    kind, given, details = mistake["type"], mistake["input"], mistake.get("ctx", {})
    if isinstance(given, str) and VARIABLE.fullmatch(given):
        return f"{given} cannot stand here: variables fill only free text. Write the value out."
    if kind == "literal_error":
        choices = str(details["expected"]).replace(" or ", ", ").replace("'", "").split(", ")
        return f"{given!r:.80} is not known. {suggestion(str(given), choices)}"
    if kind == "too_long":
        return f"This list holds {details['actual_length']}; the most is {details['max_length']}."
    if kind in ("too_short", "string_too_short"):
        return "This is empty."
    if kind.endswith(("_type", "_parsing")) and (expected := _EXPECTED.get(kind.split("_")[0])):
        return f"Expected {expected}, not {given!r:.80}."
    return mistake["msg"].removeprefix("Value error, ").rstrip(".") + "."


def _sections_at(section: type[Section], place: Place) -> list[type[Section]]:
    """The models that may describe a place. A part that is no field is an index or a free name."""
    sections = [section]
    for part in place:
        fields = [
            field
            for parent in sections
            for name, field in parent.model_fields.items()
            if part == (field.alias or name)
        ]
        if inner := [found for field in fields for found in _sections_in(field.annotation)]:
            sections = inner
    return list(dict.fromkeys(sections))


def _sections_in(annotation: Any) -> Iterator[type[Section]]:
    if isinstance(annotation, type) and issubclass(annotation, Section):
        yield annotation
    for argument in get_args(annotation):
        yield from _sections_in(argument)


def _walk(node: Node | None) -> Iterator[Node | None]:
    yield node
    if isinstance(node, MappingNode | SequenceNode):
        for item in node.value:
            for child in item if isinstance(item, tuple) else (item,):
                yield from _walk(child)


def _syntax_problem(file: str, text: str, error: Exception) -> Problem:
    if isinstance(error, RecursionError):
        return Problem(file, 1, "The file is nested too deeply, or its aliases repeat too much.")
    if not isinstance(error, MarkedYAMLError) or error.problem_mark is None:
        line = text.count("\n", 0, getattr(error, "position", 0)) + 1
        cause = str(error).partition("\n")[0] or "a value does not fit its tag"
        return Problem(file, line, f"This is not valid YAML: {cause}.")
    # An unclosed bracket or quote is noticed late; the mistake is where it was opened.
    unclosed = error.context_mark and any(
        word in (error.context or "") for word in ("flow", "quoted", "simple key")
    )
    line = (error.context_mark if unclosed else error.problem_mark).line + 1
    cause = str(error.problem).partition(" with value")[0]
    if "\xa0" in "".join(text.splitlines()[max(line - 2, 0) : line]):
        cause += ". There is a no-break space here: type an ordinary one"
    elif "'\\t'" in cause:
        cause = "a tab is used for indentation. Use spaces"
    elif "mapping values are not allowed" in cause:
        cause += ". Check the indentation, and put quotes around text that holds ': '"
    return Problem(file, line, f"This is not valid YAML: {cause}.")
