"""A file in `functions/`, read without running it."""

import ast
import contextlib
import json
import unicodedata
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from pydantic import ConfigDict, PydanticUserError, TypeAdapter

from deskhand import limits
from deskhand.config.annotations import resolve
from deskhand.config.units import format_duration, format_size, parse_lifetime, parse_size
from deskhand.errors import InvalidProject, Problem

_Def = ast.FunctionDef | ast.AsyncFunctionDef
_FORGIVING = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)
_LEAST_MEMORY_BYTES = 1024**2


@dataclass(frozen=True)
class Function:
    name: str
    file: str
    source: str = field(repr=False)
    description: str
    parameters: dict[str, Any]
    """JSON Schema."""
    validators: Mapping[str, TypeAdapter[Any]] = field(repr=False, compare=False)
    """For each argument, what turns its JSON into the annotated type."""
    is_async: bool
    time_limit_seconds: float
    memory_limit_bytes: int


def parse_function(file: str, source: str) -> Function:
    """Raises InvalidProject, with all of the file's mistakes."""
    return _Reader(file, source).function()


class _Reader:
    def __init__(self, file: str, source: str) -> None:
        self._file = file
        self._source = source.removeprefix("\ufeff")
        self._problems: list[Problem] = []
        self._body = self._parse()
        self._assigned = dict(_assignments(self._body))

    def function(self) -> Function:
        definition = self._definition()
        description, notes = _read_docstring(ast.get_docstring(definition) or "")
        validators, properties, required = {}, {}, []
        for argument, default in self._arguments(definition):
            name = argument.arg
            if typed := self._typed(argument):
                validators[name], schema = typed
                note = {"description": notes[name]} if name in notes else {}
                properties[name] = {**schema, **note, **_shown_default(default)}
            if default is None:
                required.append(name)
        seconds = self._limit("TIME_LIMIT", _time_limit, "2s")
        memory = self._limit("MEMORY_LIMIT", _memory_limit, "64MB")
        if self._problems:
            raise InvalidProject(self._problems)
        return Function(
            name=definition.name,
            file=self._file,
            source=self._source,
            description=description or definition.name.replace("_", " "),
            parameters={
                "type": "object",
                "properties": properties,
                "required": required,
                "additionalProperties": False,
            },
            validators=validators,
            is_async=isinstance(definition, ast.AsyncFunctionDef),
            time_limit_seconds=seconds,
            memory_limit_bytes=int(memory),
        )

    def _fatal(self, line: int, message: str) -> InvalidProject:
        return InvalidProject([Problem(self._file, line, message)])

    def _note(self, node: ast.expr | ast.arg, message: str) -> None:
        self._problems.append(Problem(self._file, node.lineno, message))

    def _parse(self) -> list[ast.stmt]:
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(self._source).body
        except SyntaxError as error:
            raise self._fatal(
                error.lineno or 1, f"This is not valid Python: {error.msg}."
            ) from None
        except (ValueError, RecursionError, MemoryError):
            raise self._fatal(1, "This is not valid Python, or is nested too deeply.") from None

    def _definition(self) -> _Def:
        # Python normalizes identifiers, and some file systems do the opposite to names.
        name = unicodedata.normalize("NFKC", PurePosixPath(self._file).stem)
        if not name.isidentifier():
            raise self._fatal(
                1, f"Rename the file: {name!r} cannot name a function. Use letters, digits and '_'."
            )
        defined = {node.name: node for node in self._body if isinstance(node, _Def)}
        if name not in defined:
            others = f" It defines: {', '.join(defined)}." if defined else ""
            raise self._fatal(
                min((node.lineno for node in defined.values()), default=1),
                f"The file must define a function of its own name, 'def {name}(...)'.{others}",
            )
        return defined[name]

    def _arguments(self, definition: _Def) -> list[tuple[ast.arg, ast.expr | None]]:
        given = definition.args
        for unnamed in filter(None, [*given.posonlyargs, given.vararg, given.kwarg]):
            self._note(
                unnamed,
                f"{unnamed.arg}: Arguments are passed by name. List each one, with no '/', "
                "'*args' or '**kwargs'.",
            )
        defaults = [*[None] * len(given.args), *given.defaults][len(given.defaults) :]
        return [
            *zip(given.args, defaults, strict=True),
            *zip(given.kwonlyargs, given.kw_defaults, strict=True),
        ]

    def _typed(self, argument: ast.arg) -> tuple[TypeAdapter[Any], dict[str, Any]] | None:
        annotation = argument.annotation or ast.Name("Any")
        try:
            validator = TypeAdapter[Any](resolve(annotation, self._assigned), config=_FORGIVING)
            return validator, validator.json_schema()
        except (ValueError, TypeError, SyntaxError, RecursionError, PydanticUserError):
            written = ast.get_source_segment(self._source, annotation)
            self._note(
                argument,
                f"{argument.arg}: The type {written!r:.80} cannot be sent as JSON. Use str, int, "
                "float, bool, Decimal, date, datetime, list, dict, Literal, or a union of them.",
            )
            return None

    def _limit(self, name: str, parse: Callable[[object], float], default: str) -> float:
        if node := self._assigned.get(name):
            try:
                return parse(node.value if isinstance(node, ast.Constant) else ast.unparse(node))
            except ValueError as error:
                self._note(node, f"{name}: {error}")
        return parse(default)


def _assignments(body: list[ast.stmt]) -> Iterator[tuple[str, ast.expr]]:
    for statement in body:
        match statement:
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
            ):
                yield name, value


def _time_limit(given: object) -> float:
    seconds = parse_lifetime(f"{given}s" if isinstance(given, int | float) else given)
    if seconds > limits.FUNCTION_SECONDS:
        raise ValueError(f"The most is {format_duration(limits.FUNCTION_SECONDS)}.")
    return seconds


def _memory_limit(given: object) -> int:
    size = parse_size(given)
    if not _LEAST_MEMORY_BYTES <= size <= limits.FUNCTION_MEMORY_BYTES:
        raise ValueError(
            f'Give a size from "1MB" to "{format_size(limits.FUNCTION_MEMORY_BYTES)}".'
        )
    return size


def _shown_default(node: ast.expr | None) -> dict[str, Any]:
    """A default that is computed is known only in the sandbox, and still applies there."""
    with contextlib.suppress(ValueError, TypeError):
        if node and (default := ast.literal_eval(node)) is not None:
            return {"default": json.loads(json.dumps(default, allow_nan=False))}
    return {}


def _read_docstring(text: str) -> tuple[str, dict[str, str]]:
    """The description, and what is said of each argument."""
    import docstring_parser

    try:
        parsed = docstring_parser.parse(text)
    except (docstring_parser.ParseError, IndexError):
        return _one_line(text), {}
    notes = {each.arg_name: _one_line(each.description or "") for each in parsed.params}
    if not notes:
        return _one_line(text), {}
    parts = [parsed.short_description, parsed.long_description]
    if parsed.returns and parsed.returns.description:
        parts.append(f"Returns: {parsed.returns.description}")
    description = _one_line(" ".join(filter(None, parts)))
    return description, {name: note for name, note in notes.items() if note}


def _one_line(text: str) -> str:
    return " ".join(text.split())
