"""Templates in nodes. What one yields is data: it is never rendered again, nor given a secret."""

import contextlib
import json
import re
from collections.abc import Callable, Iterator, Mapping, MappingView, Sequence
from functools import lru_cache, partial, reduce
from operator import getitem
from typing import Any

import minijinja

from deskhand import limits
from deskhand.config.nodes import BRANCHES, is_template
from deskhand.errors import TemplateError, suggestion
from deskhand.processes.comparisons import IS_TIME, comparing_times
from deskhand.processes.times import Time, TimeFilters

_ONE_EXPRESSION = re.compile(r"\s*\{\{-?((?:(?!\{\{).)*?)-?\}\}\s*", re.DOTALL)
# With none of these words in it, a template has no way of expecting a name to be missing.
_ALLOWS_MISSING = re.compile(r"\b(default|defined|undefined|in|selectattr|rejectattr)\b")
_INDEX = re.compile(r"""\[\s*(["'])(\w+)\1\s*\]""")
_PATH = re.compile(r"\w+(\.\w+)+")
_USES_TIME_FILTER = re.compile(r"""[|'"]\s*(add_)?time\b""")
_ORDER_TESTS = {
    "<": ("lt", "lessthan"),
    ">": ("gt", "greaterthan"),
    "<=": ("le",),
    ">=": ("ge",),
    "==": ("eq", "equalto"),
    "!=": ("ne",),
}
_CACHED_TEMPLATES = 4096
# Printing is the one thing that refuses an undefined value: handed to Python, it would be null.
_REFUSE_UNDEFINED = (
    "{% for part in [it] recursive %}{% if part is undefined %}{{ part }}"
    "{% elif __may_hide(part) %}{{ loop(part | items | map('last') if part is mapping else part) }}"
    "{% endif %}{% endfor %}"
)

Scope = Mapping[str, Any]
_Missed = list[tuple[str, Mapping[str, Any]]]
"""Each name that a template asked for in vain, and the object that lacks it."""


class _View(Mapping[str, Any]):
    """An object as a template sees it. Templates can call methods, so it must have no setter."""

    def __init__(self, fields: Mapping[str, Any], missed: _Missed) -> None:
        self._fields = fields
        self._missed = missed
        self._last_missed: str | None = None

    def __getattribute__(self, name: str) -> Any:
        # For a missing field MiniJinja next tries an attribute, and `items` would find the method.
        own = object.__getattribute__(self, "__dict__")
        if name == own["_last_missed"]:
            own["_last_missed"] = None
            raise AttributeError(name)
        return super().__getattribute__(name)

    def __repr__(self) -> str:
        return as_text(self._fields)

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self._fields else default

    def __getitem__(self, name: str) -> Any:
        if name not in self._fields:
            self._missed.append((name, self._fields))
            self._last_missed = name if name in ("items", "keys", "values", "get") else None
            raise KeyError(name)
        return _viewed(self._fields[name], self._missed)

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)


class _Items(Sequence[Any]):
    """A list as a template sees it. Reading one item costs the same however many there are."""

    def __init__(self, items: list[Any], missed: _Missed) -> None:
        self._items = items
        self._missed = missed
        self._is_copy = False

    def __getitem__(self, index: Any) -> Any:
        return _viewed(self._items[index], self._missed)

    def __len__(self) -> int:
        return len(self._items)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | _Items) and list(self) == list(other)

    def __getattr__(self, name: str) -> Any:
        # A list's other methods may change it, so they get a copy.
        if hasattr(list, name) and not self._is_copy:
            self._items, self._is_copy = list(self), True
        return getattr(self._items, name)

    def __repr__(self) -> str:
        return as_text(_plain(self))


def _viewed(value: Any, missed: _Missed) -> Any:
    if isinstance(value, dict):
        return _View(value, missed)
    return _Items(value, missed) if isinstance(value, list) else value


def _may_hide_undefined(value: Any) -> bool:
    """Say whether this is a list or an object that a template built, with a null in it."""
    if type(value) not in (dict, list, tuple):
        return False
    parts = value.values() if isinstance(value, dict) else value
    return any(part is None or _may_hide_undefined(part) for part in parts)


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(name): _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple | _Items | MappingView):
        return [_plain(item) for item in value]  # type: ignore[union-attr]
    if callable(value):
        raise TypeError("it names a field that is missing")
    return str(value) if isinstance(value, str | Time) else value


def as_text(value: Any) -> str:
    """Return text as it is, and anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _engine(escape: Callable[[str], str] | None = None) -> minijinja.Environment:
    engine = minijinja.Environment(
        fuel=limits.TEMPLATE_FUEL,
        undefined_behavior="strict",
        keep_trailing_newline=True,
        finalizer=lambda value: (escape or str)(as_text(_plain(value))),
    )
    # "{#" is more likely an order's number than the start of a comment.
    engine.comment_start_string, engine.comment_end_string = "{{#", "#}}"
    if escape:
        engine.add_filter("urlencode", lambda value: value)
    return engine


def _add_times(engine: minijinja.Environment, now: Time, source: str) -> bool:
    """Give the engine the filters for times, and say whether the template may hold a time."""
    filters = TimeFilters(now)
    for name, apply in filters.by_name().items():
        engine.add_filter(name, apply)
    if not (reads_now(source) or _USES_TIME_FILTER.search(source)):
        return False

    def compare(operator: str, *pair: Any) -> Any:
        of_times = any(isinstance(value, Time) for value in pair)
        left, right = map(filters.time, pair) if of_times else pair
        return minijinja.eval_expr(f"left {operator} right", left=left, right=right)

    engine.add_test(IS_TIME, lambda value: isinstance(value, Time))
    for operator, names in _ORDER_TESTS.items():
        for name in (operator, *names):
            engine.add_test(name, partial(compare, operator))
    return True


@lru_cache(_CACHED_TEMPLATES)
def _expression(source: str) -> str | None:
    """Return the expression of a text that is exactly one `{{ … }}`."""
    match = _ONE_EXPRESSION.fullmatch(source)
    return match[1] if match and not syntax_error(f"{{{{ ({match[1]}) }}}}") else None


def _look_up(expression: str, scope: Scope) -> Any:
    """Look up a plain dotted name. Through MiniJinja, 2.0 would come back as 2."""
    if not _PATH.fullmatch(path := expression.strip()):
        raise KeyError(path)
    return _plain(reduce(getitem, path.split("."), scope))


def _render_text(source: str, scope: Scope, escape: Callable[[str], str] | None) -> Any:
    if not is_template(source):
        return source
    missed: _Missed = []
    kept: list[Any] = []
    engine, program = _engine(escape), source
    if expression := None if escape else _expression(source):
        with contextlib.suppress(KeyError, TypeError):
            return _look_up(expression, scope)
        engine.add_global("__may_hide", _may_hide_undefined)
        engine.add_global("__keep", lambda value: kept.append(_plain(value)))
        program = f"{{% set it = ({expression}) %}}{_REFUSE_UNDEFINED}{{% do __keep(it) %}}"
    try:
        if isinstance(now := scope.get("now"), Time) and _add_times(engine, now, source):
            program = comparing_times(program)
        text = engine.render_str(program, **_View(scope, missed))
    except Exception as error:  # A method that a template calls may raise anything.
        undefined = isinstance(error, TypeError) or getattr(error, "kind", "") == "UndefinedError"
        # A filter of ours is handed a missing value as null.
        undefined = undefined or str(error).startswith("None ")
        cause = _missing(*missed[-1]) if missed and undefined else _cause(error)
        raise TemplateError(f"In {source.strip()!r:.200}: {cause}") from None
    if missed and not _ALLOWS_MISSING.search(source):
        raise TemplateError(f"In {source.strip()!r:.200}: {_missing(*missed[0])}")
    return kept[0] if expression else text


def _missing(name: str, fields: Mapping[str, Any]) -> str:
    return f"{name!r:.80} is missing. {suggestion(str(name), fields):.300}"


def _cause(error: Exception) -> str:
    return re.sub(r"( \(in <\w+>:\d+\)|\.)$", "", str(getattr(error, "message", error))) + "."


def each_text(value: Any, change: Callable[[str], Any]) -> Any:
    if isinstance(value, dict):
        return {as_text(change(str(name))): each_text(item, change) for name, item in value.items()}
    if isinstance(value, list):
        return [each_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def render(written: Any, scope: Scope, escape: Callable[[str], str] | None = None) -> Any:
    """Render every text in a value. `escape` is applied to whatever a template prints."""
    return each_text(written, lambda source: _render_text(source, scope, escape))


def braced(written: Any) -> Any:
    """Add the braces, which `if` and `for_each` let an author leave out."""
    return (
        f"{{{{ {written} }}}}" if isinstance(written, str) and not is_template(written) else written
    )


def syntax_error(source: str) -> str | None:
    try:
        _engine().undeclared_variables_in_str(source)
    except minijinja.TemplateError as error:
        return _cause(error)
    return None


@lru_cache(_CACHED_TEMPLATES)
def names_in(source: str) -> frozenset[str]:
    """Return the dotted names that a valid template takes from its scope."""
    engine = _engine()
    names = engine.undeclared_variables_in_str(_INDEX.sub(r".\2", source), nested=True)
    return frozenset(
        name for name in names if not engine.eval_expr(f"{name.split('.')[0]} is defined")
    )


def reads_now(written: Any) -> bool:
    """Say whether any template in a value reads `now`."""
    if isinstance(written, dict | list):
        parts = [*written, *written.values()] if isinstance(written, dict) else written
        return any(map(reads_now, parts))
    mentions = is_template(written) and "now" in written
    return mentions and any(name.split(".")[0] == "now" for name in names_in(written))


def sources(place: tuple[str | int, ...], text: str) -> list[str]:
    """Find the template in a text of a process's file, if it has one."""
    if place[0] not in ("nodes", "output") or "output_schema" in place:
        return []
    # In a node's own keys, a list index alternates with the name of a branch.
    of_node = place[0] == "nodes" and all(part in BRANCHES for part in place[2:-1:2])
    source = braced(text) if of_node and place[-1] in ("if", "for_each") else text
    return [source] if is_template(source) else []
