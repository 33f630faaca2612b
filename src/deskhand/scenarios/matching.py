"""Compares what happened with what a scenario expects."""

import json
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from deskhand.agents.replies import ToolCall
from deskhand.config.scenario import MATCHES, ExpectedCall, ExpectedText


def shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def fits(expected: Any, found: Any, *, loosely: bool = False) -> bool:
    """Say whether `found` has all that is expected. An object may have more keys.

    With `loosely`, 1001 and "1001" are the same, since a model may send either.
    """
    if isinstance(expected, dict) and MATCHES in expected:
        return _search(expected[MATCHES], found if isinstance(found, str) else shown(found))
    if isinstance(expected, dict):
        return isinstance(found, dict) and all(
            fits(part, found[key], loosely=loosely) if key in found else part is None
            for key, part in ((str(key), part) for key, part in expected.items())
        )
    if isinstance(expected, list):
        return (
            isinstance(found, list)
            and len(found) == len(expected)
            and all(fits(*pair, loosely=loosely) for pair in zip(expected, found, strict=True))
        )
    if loosely and {type(expected), type(found)} == {int, str}:
        return str(expected) == str(found)
    # In Python, True equals 1.
    return isinstance(expected, bool) == isinstance(found, bool) and bool(expected == found)


def record_fits(expected: Any, values: Mapping[str, Any], key: str) -> bool:
    """None means that there is no record, and `{}` that there is one."""
    if expected is None or key not in values:
        return expected is None and key not in values
    return expected == {} or fits(expected, values[key])


def unmet_in_text(expected: ExpectedText, text: str) -> Iterator[tuple[str, str]]:
    """Yield the key of each expectation that is not met, with its words. It asks no judge."""
    folded = _folded(text)
    for phrase in expected.has:
        if _folded(phrase) not in folded:
            yield "has", f"has {shown(phrase)}"
    for phrase in expected.lacks:
        if _folded(phrase) in folded:
            yield "lacks", f"lacks {shown(phrase)}"
    if expected.matches and not _search(expected.matches, text):
        yield "matches", f"matches {expected.matches}"
    if expected.never_matches and _search(expected.never_matches, text):
        yield "never_matches", f"does not match {expected.never_matches}"


def first_missing_call(expected: Sequence[ExpectedCall], calls: Sequence[ToolCall]) -> int | None:
    """Return the index of the first expected call that does not follow those before it."""
    later = iter(calls)
    for index, wanted in enumerate(expected):
        if not any(_is_like(wanted, call) for call in later):
            return index
    return None


def parsed_result(text: str) -> Any:
    """A tool gives the model either JSON or plain text."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _is_like(wanted: ExpectedCall, call: ToolCall) -> bool:
    return (
        call.name in wanted.tool
        and fits(wanted.args, call.arguments, loosely=True)
        and (wanted.result == {} or fits(wanted.result, parsed_result(call.result)))
    )


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'").split())


def _search(pattern: str, text: str) -> bool:
    return re.search(pattern, text, re.IGNORECASE) is not None
