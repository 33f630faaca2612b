"""The names under which functions, processes and MCP tools are offered to a model."""

import hashlib
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence

_ACCEPTED = re.compile(r"[a-zA-Z_][a-zA-Z0-9_-]{0,63}")
_LONGEST = 64
# Only a name that its author chose may displace a built-in tool: `memory.save` must not.
_BUILT_IN = re.compile(
    r"datastore_(get|set|claim|list_keys)|memory_(save|forget)|hand_off"
    r"|browse_url|recall_web|web_search|read_file|search_knowledge|browser_use"
)


def offered_names(wanted: Sequence[tuple[str, str]]) -> list[str]:
    """For each (source, name), return a distinct name that every provider accepts.

    A source is "function", "process" or "mcp:SERVER". Of those that want one name, a function
    keeps it, or else a process. MCP tools that share a name all get their servers' before it, so
    that the bare name never means one server in this turn and another in the next.
    """
    offered: dict[int, str] = {}
    uses = Counter(name for _, name in wanted)
    order = sorted(range(len(wanted)), key=lambda index: (_rank(wanted[index][0]), wanted[index]))
    taken: set[str] = set()
    for index in order:
        source, name = wanted[index]
        shared_by_servers = uses[name] > 1 and source.startswith("mcp:")
        if _ACCEPTED.fullmatch(name) and name not in taken and not shared_by_servers:
            offered[index] = name
            taken.add(name)
    spellings = Counter(_spelled(name) for _, name in wanted)
    for index in order:
        if index not in offered:
            source, name = wanted[index]
            offered[index] = next(
                candidate
                for candidate in _candidates(source, name, spellings[_spelled(name)] == 1)
                if candidate not in taken and not _BUILT_IN.fullmatch(candidate)
            )
            taken.add(offered[index])
    return [offered[index] for index in range(len(wanted))]


def _rank(source: str) -> int:
    return {"function": 0, "process": 1}.get(source, 2)


def _candidates(source: str, name: str, alone: bool) -> Iterator[str]:
    if alone:
        yield _spelled(name)
    qualified = _spelled(f"{source.removeprefix('mcp:')[:24]}_{name}")
    yield qualified
    for attempt in itertools.count():
        digest = hashlib.sha256(ascii((source, name, attempt)).encode()).hexdigest()[:6]
        yield f"{qualified[: _LONGEST - len(digest) - 1]}_{digest}"


def _spelled(name: str) -> str:
    if _ACCEPTED.fullmatch(name):
        return name
    from anyascii import anyascii

    # The apostrophes stand for soft signs and the like, inside a word.
    latin = anyascii(name).replace("'", "")
    spelled = re.sub(r"[^a-zA-Z0-9_-]+", "_", latin).strip("_-") or "tool"
    return (f"_{spelled}" if spelled[0].isdigit() else spelled)[:_LONGEST]
