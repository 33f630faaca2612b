"""How an address names a period, and the conversations behind a number of the overview."""

import math
from datetime import date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from deskhand import limits
from deskhand.conversations.overview import REASONS_SHOWN, Selection
from deskhand.conversations.periods import Period
from deskhand.errors import InvalidArguments
from deskhand.server.console.language import _
from deskhand.server.console.request import ConsoleRequest, whole_number

_USUAL_DAYS = 30
_YEARS = range(2000, 3000)


async def today_of(request: ConsoleRequest) -> tuple[date, ZoneInfo]:
    zone = ZoneInfo((await request.project.definition()).settings.timezone)
    return datetime.fromtimestamp(request.project.messaging.log.clock(), zone).date(), zone


def period_of(request: ConsoleRequest, today: date, zone: ZoneInfo) -> Period:
    """Read `from` and `to`, or else a number of `days` that ends today."""
    last = _date(request.asked("to")) or today
    days = whole_number("days", request.asked("days") or str(_USUAL_DAYS))
    if first := _date(request.asked("from")):
        days = (last - first).days + 1
    if not 1 <= days <= limits.OVERVIEW_DAYS:
        raise InvalidArguments(
            _("A period is 1 to {most} days long. Choose other dates.", most=limits.OVERVIEW_DAYS)
        )
    return Period(last - timedelta(days - 1), last, zone)


def _date(text: str) -> date | None:
    try:
        if (given := date.fromisoformat(text) if text else None) is None or given.year in _YEARS:
            return given
    except ValueError:
        pass
    raise InvalidArguments(_("{text} is not a date like 2030-01-31.", text=text[:40]))


def _seconds(text: str) -> float:
    try:
        if math.isfinite(seconds := float(text or 0)):
            return seconds
    except ValueError:
        pass
    raise InvalidArguments(_("{text} is not a number of seconds.", text=text[:40]))


async def selected(request: ConsoleRequest) -> dict[str, Any]:
    """Return the `selection` that the address names, its `match`, and its `reason` in words."""
    if not (figure := request.asked("figure")):
        return {"selection": None, "match": None}
    overview, period = request.project.overview, period_of(request, *await today_of(request))
    reasons = request.asked("reasons").split("-")[:REASONS_SHOWN]
    waited = _seconds(request.asked("waited"))
    selection = Selection(figure, period, request.asked("channel"), reasons, waited)
    return {
        "selection": selection,
        "match": await overview.match(selection),
        "reason": await overview.reason_text(reasons[0], period) if figure == "reason" else "",
    }
