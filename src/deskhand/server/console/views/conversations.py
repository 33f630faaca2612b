"""The list of conversations. The inbox shows each one."""

from typing import Any

from starlette.responses import Response

from deskhand.server.console.addresses import conversation_address
from deskhand.server.console.paging import listed_page
from deskhand.server.console.request import ConsoleRequest, Pages
from deskhand.server.console.selections import selected

pages = Pages("staff")

_CONVERSATIONS = 25


async def listed(request: ConsoleRequest, customer: str) -> dict[str, Any]:
    """Return a page of conversations by their last activity, each with its last message."""
    transcripts, chosen = request.project.transcripts, await selected(request)
    match = chosen.pop("match")
    found, pager = await listed_page(
        request,
        _CONVERSATIONS,
        lambda limit, cursor: transcripts.page(
            *(limit, cursor, request.asked("q"), "activity", match),
            agent=request.asked("agent") or None,
            customer=customer or None,
            failed=True if request.asked("failed") else None,
        ),
    )
    shown = [each | {"last": await transcripts.last_message(each["id"])} for each in found]
    return {"conversations": shown, "pager": pager, **chosen}


@pages.get("/conversations")
async def conversations(request: ConsoleRequest) -> Response:
    return await request.show(
        "conversations.html",
        agents=(await request.project.definition()).agents,
        budget=await request.project.messaging.usage(),
        **await listed(request, request.asked("customer").strip()),
    )


@pages.get("/conversation")
async def conversation(request: ConsoleRequest) -> Response:
    return request.go(conversation_address(request.asked("id")))
