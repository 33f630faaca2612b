"""The type that an annotation names, worked out from its syntax alone."""

import ast
import datetime
import operator
from collections.abc import Mapping
from decimal import Decimal
from functools import reduce
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, WithJsonSchema

from deskhand.config.arguments import whole_number


def _not_a_flag(given: object) -> object:
    if isinstance(given, bool):
        raise ValueError("Input should be a number, not true or false")
    return given


_PLAIN: dict[str, Any] = {
    "str": Annotated[str, BeforeValidator(whole_number)],
    "int": Annotated[int, BeforeValidator(_not_a_flag)],
    "float": Annotated[float, BeforeValidator(_not_a_flag)],
    "bool": bool,
    "Any": Any,
    "object": Any,
    "Decimal": Annotated[Decimal, WithJsonSchema({"type": "number"})],
    "date": datetime.date,
    "datetime": datetime.datetime,
}
_CONTAINERS: dict[str, Any] = {
    **dict.fromkeys(["list", "List", "Sequence", "Iterable"], list),
    **dict.fromkeys(["dict", "Dict", "Mapping"], dict),
    **dict.fromkeys(["tuple", "Tuple"], tuple),
    **dict.fromkeys(["set", "Set"], set),
}


def resolve(node: ast.expr, aliases: Mapping[str, ast.expr]) -> Any:
    """`aliases` are the file's own assignments. Raises ValueError for what JSON cannot carry."""
    match node:
        case ast.Constant(value=None):
            return type(None)
        case ast.Constant(value=str(quoted)):
            return resolve(ast.parse(quoted.strip(), mode="eval").body, aliases)
        case ast.BinOp(left=left, op=ast.BitOr(), right=right):
            return _union([resolve(left, aliases), resolve(right, aliases)])
        case ast.Name(id=name) if name in aliases:
            others = {alias: meaning for alias, meaning in aliases.items() if alias != name}
            return resolve(aliases[name], others)
        case ast.Name(id=name) | ast.Attribute(attr=name) if name in _PLAIN | _CONTAINERS:
            return (_PLAIN | _CONTAINERS)[name]
        case ast.Subscript(value=ast.Name(id=name) | ast.Attribute(attr=name), slice=inside):
            parts = inside.elts if isinstance(inside, ast.Tuple) else [inside]
            return _generic(name, parts, aliases)
    raise ValueError(ast.unparse(node))


def _generic(name: str, parts: list[ast.expr], aliases: Mapping[str, ast.expr]) -> Any:
    if name == "Literal":
        return _one_of(tuple(map(ast.literal_eval, parts)))
    if name == "Annotated" and parts:
        notes = [part.value for part in parts[1:] if isinstance(part, ast.Constant)]
        kind = resolve(parts[0], aliases)
        return Annotated[kind, Field(description=str(notes[0]))] if notes else kind
    kinds = [... if ast.unparse(part) == "..." else resolve(part, aliases) for part in parts]
    if name in ("Union", "Optional"):
        return _union([*kinds, type(None)] if name == "Optional" else kinds)
    if name in _CONTAINERS:
        return _CONTAINERS[name][tuple(kinds)]
    raise ValueError(name)


def _union(kinds: list[Any]) -> Any:
    # A validator before each branch would make "7" an int in `int | str`, so they come off.
    if len([kind for kind in kinds if kind is not type(None)]) > 1:
        bare = {_PLAIN[kind.__name__]: kind for kind in (str, int, float)}
        kinds = [bare.get(kind, kind) for kind in kinds]
    return reduce(operator.or_, kinds)


def _one_of(choices: tuple[Any, ...]) -> Any:
    if not all(isinstance(choice, str | int | float | None) for choice in choices):
        raise ValueError(choices)

    def meant(given: object) -> object:
        """A model writes "Express" for "express", and "2" for 2."""
        spelled = str(whole_number(given)).strip().casefold()
        alike = [choice for choice in choices if str(choice).casefold() == spelled]
        return alike[0] if len(alike) == 1 else given

    return Annotated[Literal[choices], BeforeValidator(meant)]
