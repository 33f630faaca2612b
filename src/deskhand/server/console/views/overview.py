"""The owner's figures for a period."""

from starlette.responses import Response

from deskhand.errors import InvalidArguments
from deskhand.server.console.chart import Chart
from deskhand.server.console.request import ConsoleRequest, Pages
from deskhand.server.console.selections import period_of, today_of

pages = Pages("admin")


@pages.get("/overview")
async def overview(request: ConsoleRequest) -> Response:
    today, zone = await today_of(request)
    try:
        period = period_of(request, today, zone)
    except InvalidArguments as error:
        return await request.show("overview.html", error=error, period=None, today=today)
    figures = await request.project.overview.figures(period)
    counts = {name: its.by_day for name, its in figures.channels.items()}
    return await request.show(
        "overview.html",
        today=today,
        period=period,
        figures=figures,
        chart=Chart.of(period.days, counts),
    )
