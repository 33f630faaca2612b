"""What Open WebUI adds to Chat Completions: its user's id, and requests that no person wrote."""

import json
import re
from collections.abc import Mapping, Sequence

from deskhand.errors import InvalidArguments

USER_HEADER = "x-openwebui-user-id"
_TASK_HEADER = "x-openwebui-task"
_TITLE_CHARS = 50
# Each task is answered with a JSON object that has this one field.
_FIELD_OF_TASK = {
    "title_generation": "title",
    "tags_generation": "tags",
    "follow_up_generation": "follow_ups",
    "query_generation": "queries",
    "autocomplete_generation": "text",
}
_FIELD = re.compile(rf'"({"|".join(_FIELD_OF_TASK.values())})"\s*:')


def answer_to_task(headers: Mapping[str, str], texts: Sequence[str]) -> str | None:
    """Answer a background task with no model, or return None for a person's message.

    A task quotes the chat, so an agent that took it as a turn could act on the chat again.
    """
    # A release that does not know the placeholder sends it as it is.
    task = headers.get(_TASK_HEADER, "").replace("{{TASK}}", "")
    template, has_history, history = texts[-1].partition("<chat_history>")
    if task:
        field = _FIELD_OF_TASK.get(task)
    elif len(texts) == 1 and template.startswith("### Task:") and has_history:
        field = found[1] if (found := _FIELD.search(template)) else None
    else:
        return None
    if field is None:
        raise InvalidArguments(
            "This is one of Open WebUI's background tasks, which an agent does not take. "
            "Choose another model as its task model."
        )
    if field == "title":
        said = re.search(r"^USER: *(.+)", history, re.MULTILINE)
        return json.dumps({field: said[1][:_TITLE_CHARS] if said else ""}, ensure_ascii=False)
    return json.dumps({field: "" if field == "text" else []})
