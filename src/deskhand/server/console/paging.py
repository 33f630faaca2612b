"""Links to the pages before and after. A cursor only leads on, so the way back rides along."""

from dataclasses import dataclass
from urllib.parse import urlencode

from deskhand.server.console.request import ConsoleRequest

PAGE_ROWS = 50
# A cursor holds the value that is sorted by, and proxies refuse an address of 8 KB.
_TRAIL_CHARS = 2000


@dataclass(frozen=True)
class Pager:
    previous: str | None
    next: str | None


def changed_address(request: ConsoleRequest, **changes: str | list[str]) -> str:
    """Return the address of this list's first page, with some parameters replaced."""
    dropped = {"cursor", "back", *changes}
    pairs = [pair for pair in request.http.query_params.multi_items() if pair[0] not in dropped]
    query = urlencode([*pairs, *((name, new) for name, new in changes.items() if new)], doseq=True)
    return f"?{query}"


def pager(request: ConsoleRequest, next_cursor: str | None) -> Pager:
    cursor, back = request.asked("cursor"), request.http.query_params.getlist("back")
    trail = [*back, cursor] if cursor else []
    while sum(map(len, trail)) > _TRAIL_CHARS:
        del trail[0]
    return Pager(
        changed_address(request, cursor="".join(back[-1:]), back=back[:-1]) if cursor else None,
        changed_address(request, cursor=next_cursor, back=trail) if next_cursor else None,
    )
