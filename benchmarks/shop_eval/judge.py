"""Whether a task was done."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from benchmarks.shop_eval.tasks import Task


def faults(
    task: Task,
    calls: Sequence[tuple[str, Any]],
    reply: str,
    written: Mapping[str, Mapping[str, Any]],
) -> Iterator[str]:
    """What went wrong. `written` has the new records, by collection and key."""
    if task.call and not any(_fits(task.call, name, arguments) for name, arguments in calls):
        yield f"no call like {' '.join(task.call)}"
    if not re.search(task.says, reply, re.IGNORECASE):
        yield "the reply lacks the fact"
    if task.never_says and re.search(task.never_says, reply, re.IGNORECASE):
        yield "the reply says what is not so"
    for collection in sorted({*written, *task.writes}):
        records = written.get(collection, {}).items()
        found = [_phone(value) if collection == "leads" else key for key, value in records]
        wanted = [task.writes[collection]] if collection in task.writes else []
        if found != wanted:
            yield f"{collection} gained {found}, not {wanted}"


def _fits(wanted: tuple[str, ...], name: str, arguments: Any) -> bool:
    text = json.dumps(arguments, ensure_ascii=False).lower()
    return name == wanted[0] and all(
        re.search(rf"\b{re.escape(part.lower())}\b", text) for part in wanted[1:]
    )


def _phone(lead: Mapping[str, Any]) -> str:
    return re.sub(r"\D", "", str(lead["phone"]))
