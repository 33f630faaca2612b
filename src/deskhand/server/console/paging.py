"""Links to the pages before and after. A cursor only leads on, so the way back rides along."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import urlencode

from deskhand.server.console.request import ConsoleRequest, whole_number

T = TypeVar("T")

PAGE_ROWS = 50
_SKIPPED_AT_ONCE = 200
# A cursor holds the value that is sorted by, and proxies refuse an address of 8 KB.
_TRAIL_CHARS = 2000


@dataclass(frozen=True)
class Pager:
    previous: str | None
    next: str | None


def changed_address(
    request: ConsoleRequest, *, same_page: bool = False, **changes: str | list[str]
) -> str:
    """Return the address of this list's first page, or of this one, with parameters replaced."""
    dropped = {*changes} if same_page else {"cursor", "back", "page", *changes}
    pairs = [pair for pair in request.http.query_params.multi_items() if pair[0] not in dropped]
    query = urlencode([*pairs, *((name, new) for name, new in changes.items() if new)], doseq=True)
    return f"?{query}"


def page_number(request: ConsoleRequest) -> int:
    return max(whole_number("page", request.asked("page") or "1"), 1)


async def listed_page(
    request: ConsoleRequest,
    rows: int,
    fetch: Callable[[int, str | None], Awaitable[tuple[list[T], str | None]]],
) -> tuple[list[T], Pager]:
    """Return the page after the cursor or, with none, the page of the number that was asked for."""
    number, cursor = page_number(request), request.asked("cursor") or None
    for left in range(0 if cursor else (number - 1) * rows, 0, -_SKIPPED_AT_ONCE):
        _, cursor = await fetch(min(left, _SKIPPED_AT_ONCE), cursor)
        if cursor is None:
            return [], pager(request, None, number)
    found, cursor = await fetch(rows, cursor)
    return found, pager(request, cursor, number)


def pager(request: ConsoleRequest, next_cursor: str | None, number: int | None = None) -> Pager:
    """Give the page's `number` if its list can find a page by that, once the trail has run out."""
    cursor, back = request.asked("cursor"), request.http.query_params.getlist("back")
    trail = [*back, cursor] if cursor else []
    while sum(map(len, trail)) > _TRAIL_CHARS:
        del trail[0]

    def link(step: int, cursor: str, back: list[str]) -> str:
        page = str(number + step) if number and number + step > 1 else ""
        return changed_address(request, page=page, cursor=cursor, back=back)

    return Pager(
        link(-1, "".join(back[-1:]), back[:-1]) if cursor or (number or 1) > 1 else None,
        link(1, next_cursor, trail) if next_cursor else None,
    )
