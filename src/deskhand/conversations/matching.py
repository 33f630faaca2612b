"""Finds a page of conversations by what other tables hold on them."""

from collections.abc import Sequence

from deskhand.conversations.conditions import Condition, Match
from deskhand.conversations.conversation import COLUMNS, Conversation
from deskhand.conversations.log import Log

_TRIED_IN_ORDER = 1000


async def find(
    log: Log,
    conditions: Sequence[Condition],
    matches: Sequence[Match],
    sort: str,
    limit: int,
) -> list[Conversation]:
    """Return the conversations that meet all of these, with the highest `sort` first.

    What is common fills a page from the first few conversations. What is rare has few candidates.
    """
    own = Condition.all([Condition("project = ?", [log.project]), *conditions])
    holds = Condition.all([match.holds for match in matches])

    async def select(where: Condition, by: str) -> list[Conversation]:
        rows = await log.database.scan(
            f"SELECT {COLUMNS} FROM conversations WHERE {where.sql}"
            f" ORDER BY {by} DESC, id DESC LIMIT ?",
            *(*where.values, limit),
        )
        return list(map(Conversation.from_row, rows))

    if not matches:
        return await select(own, sort)
    edge = await log.database.scan(
        f"SELECT {sort} FROM conversations WHERE {own.sql}"
        f" ORDER BY {sort} DESC LIMIT 1 OFFSET {_TRIED_IN_ORDER}",
        *own.values,
    )
    first_few = [Condition(f"{sort} >= ?", [value]) for (value,) in edge]
    found = await select(Condition.all([own, *first_few, holds]), sort)
    if len(found) == limit or not edge:
        return found
    return await select(Condition.all([own, matches[0].candidates, holds]), f"{sort} + 0")
