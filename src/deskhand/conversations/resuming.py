"""Finds a conversation again for a client that sends its whole history, and no id.

Such a history proves nothing, so it only leads to a stored conversation that said just that. The
conversation's own state then decides what is asked, and who the customer is.
"""

import json
from collections.abc import Sequence
from hashlib import sha256

from deskhand.conversations.log import Log


def history_hash(caller: Sequence[str | None], history: Sequence[tuple[str, str]]) -> str:
    """Clients trim texts and split them into parts, so white space does not count."""
    said = [(role, "".join(text.split())) for role, text in history]
    return sha256(json.dumps([caller, said]).encode()).hexdigest()


async def remember(log: Log, conversation: str, hash: str) -> None:
    """Let the next request find the conversation, if it has a question or an identification."""
    its = await log.conversations("id = ?", conversation)
    if any(each.confirmations or each.identified for each in its):
        sql = "UPDATE conversations SET history_hash = ? WHERE project = ? AND id = ?"
        await log.database.execute(sql, hash, log.project, conversation)


async def resume(log: Log, hash: str) -> str | None:
    """Return the id once only, since a repeat of this history has not seen what comes next."""
    for each in await log.conversations("history_hash = ? ORDER BY updated_at + 0 DESC", hash):
        if await log.database.execute(
            "UPDATE conversations SET history_hash = NULL"
            " WHERE project = ? AND id = ? AND history_hash = ? RETURNING 1",
            *(log.project, each.id, hash),
        ):
            return each.id
    return None
