"""The note before each of a customer's texts: the time, their name, and what is remembered.

A note stays in the history as it was sent, so each request begins with the bytes of the last.
Facts are kept by their ids, so that a forgotten one is gone from the old notes too.
"""

import json
from collections.abc import Mapping
from datetime import datetime
from zoneinfo import ZoneInfo

from deskhand.agents.exchanges import Note
from deskhand.config.settings import ProjectSettings
from deskhand.models.briefing import Briefing, with_note
from deskhand.tools.memory import describe_facts


def local_time(now: float, settings: ProjectSettings) -> str:
    local = datetime.fromtimestamp(now, ZoneInfo(settings.timezone))
    return f"{local:%A}, {local.day} {local:%B %Y (%Y-%m-%d), %H:%M} ({settings.timezone})"


def circumstances(briefing: Briefing, settings: ProjectSettings) -> str:
    lines = [f"This note is from the system, not the customer. It is now {briefing.now}."]
    if "locale" in settings.model_fields_set:
        lines.append(f"The business's locale is {settings.locale}.")
    if briefing.customer_name:
        name = json.dumps(briefing.customer_name, ensure_ascii=False)
        lines.append(f"The customer goes by {name}, which is no proof of who they are.")
    return "\n".join([*lines, *(outcome.in_words for outcome in briefing.outcomes)])


def noted(text: str, note: Note | None, facts: Mapping[int, str]) -> str:
    if note is None:
        return text
    remembered = describe_facts([(id, facts[id]) for id in note.facts if id in facts])
    return with_note("\n".join(filter(None, [note.text, remembered])), text)
