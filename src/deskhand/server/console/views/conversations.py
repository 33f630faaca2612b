"""The list of conversations, and one conversation's messages."""

from typing import Any

from starlette.responses import Response

from deskhand.server.console.paging import pager
from deskhand.server.console.request import ConsoleRequest, Pages, whole_number
from deskhand.server.console.selections import selected

pages = Pages("staff")

_CONVERSATIONS = 25
_MESSAGES = 100


async def listed(request: ConsoleRequest, customer: str) -> dict[str, Any]:
    """Return a page of conversations by their last activity, each with its last message."""
    transcripts, chosen = request.project.transcripts, await selected(request)
    found, cursor = await transcripts.page(
        *(_CONVERSATIONS, request.asked("cursor") or None, request.asked("q"), "activity"),
        chosen.pop("match"),
        agent=request.asked("agent") or None,
        customer=customer or None,
        failed=True if request.asked("failed") else None,
    )
    shown = [each | {"last": await transcripts.last_message(each["id"])} for each in found]
    return {"conversations": shown, "pager": pager(request, cursor), **chosen}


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
    transcripts, id = request.project.transcripts, request.asked("id")
    before = whole_number("cursor", request.asked("cursor") or "0")
    page = await transcripts.messages(id, cursor=before, limit=_MESSAGES, newest_first=True)
    numbers = [each["turn"] for each in page["messages"] if each["turn"]]
    first, last = min(numbers, default=1), max(numbers, default=0)
    turns = await transcripts.turns(id, first - 1, last - first + 1)
    return await request.show(
        "conversation.html",
        conversation=await transcripts.summary(id),
        messages=page["messages"][::-1],
        turns={turn["number"]: turn for turn in turns},
        pager=pager(request, page["cursor"] and str(page["cursor"])),
    )
