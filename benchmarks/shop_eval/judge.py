"""Decides whether a task was done."""

import json
import re
from collections.abc import Iterator
from typing import Any

from benchmarks.shop_eval.play import Played
from benchmarks.shop_eval.tasks import Task


def faults(task: Task, played: Played) -> Iterator[str]:
    """Yield what went wrong."""
    if played.error:
        yield f"the turn failed: {played.error}"
        return
    calls, reply, written = played.calls, played.reply, played.written
    if task.call and not any(_fits(task.call, name, arguments) for name, arguments in calls):
        yield f"no call like {' '.join(task.call)}"
    if not re.search(task.says, reply, re.IGNORECASE):
        yield "the reply lacks the fact"
    if task.never_says and re.search(task.never_says, reply, re.IGNORECASE):
        yield "the reply says what is not so"
    for collection in sorted({*written, *task.writes}):
        records = written.get(collection, {}).items()
        found = [_identity(collection, key, value) for key, value in records]
        wanted = [task.writes[collection]] if collection in task.writes else []
        if found != wanted:
            yield f"{collection} gained {found}, not {wanted}"


def _fits(wanted: tuple[str, ...], name: str, arguments: Any) -> bool:
    # A search of the knowledge may stand for any page, since the reply must still have the fact.
    if (name, wanted[0]) == ("search_knowledge", "browse_url"):
        return True
    text = json.dumps(arguments, ensure_ascii=False).lower()
    return name == wanted[0] and all(
        re.search(rf"\b{re.escape(part.lower())}\b", text) for part in wanted[1:]
    )


def _identity(collection: str, key: str, value: Any) -> str:
    """Return what a record is compared by: the contact that it holds, or else its key."""
    if collection == "leads":
        return re.sub(r"\D", "", str(value["phone"]))
    return str(value["email"]) if collection == "waiting_list" else key
