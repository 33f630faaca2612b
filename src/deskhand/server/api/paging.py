"""Lists, a page at a time."""

from collections.abc import Awaitable, Callable
from typing import Annotated, TypeVar

from fastapi import Query

from deskhand import limits

T = TypeVar("T")

Count = Annotated[int, Query(ge=0, le=10**9)]
Limit = Annotated[int, Query(ge=1, le=limits.PAGE_RECORDS)]


async def page(
    latest: Callable[..., Awaitable[list[T]]],
    id_of: Callable[[T], str],
    limit: int,
    cursor: str | None,
) -> tuple[list[T], str | None]:
    """Return the items and the next cursor. A last page has none, even when it is full."""
    found = await latest(limit=limit, before=cursor)
    more = len(found) == limit and await latest(limit=1, before=id_of(found[-1]))
    return found, id_of(found[-1]) if more else None
