"""The inbox: the lists of conversations, the open one, and what is known of its customer.

The page asks for updates each second, and says which version of each part it has. A version is a
digest of what the part shows. So any replica can answer, and the order of commits does not matter.
"""

import asyncio
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any

from starlette.responses import JSONResponse, Response

from deskhand import limits
from deskhand.conversations.conversation import Conversation
from deskhand.conversations.desk import MOST_COUNTED, Counts
from deskhand.conversations.log import NoConversation
from deskhand.documents.kinds import PASSIVE_MEDIA_TYPES
from deskhand.errors import InvalidArguments
from deskhand.server.console.addresses import address
from deskhand.server.console.markdown import formatted_texts
from deskhand.server.console.rendering import render
from deskhand.server.console.request import ConsoleRequest, Pages, whole_number

pages = Pages("staff")

_TABS = ("waiting", "mine", "all", "unread")
_ROWS = 30
_MOST_ROWS = 210
_MESSAGES = 100
_RECORDS = 8


@dataclass(frozen=True)
class Place:
    """Holds what the inbox's address says: which list is shown, and which conversation."""

    tab: str
    q: str
    rows: int
    id: str
    since: int

    @classmethod
    def of(cls, request: ConsoleRequest, counts: Counts) -> "Place":
        busiest = "waiting" if counts.waiting else "mine" if counts.mine else "all"
        rows = whole_number("rows", request.asked("rows") or "0")
        return cls(
            request.asked("tab") if request.asked("tab") in _TABS else busiest,
            request.asked("q").strip(),
            min(max(rows, _ROWS), _MOST_ROWS),
            request.asked("id"),
            whole_number("since", request.asked("since") or "0"),
        )

    def address(self, **changes: Any) -> str:
        """Return the address of this place with some changes. It opens at the latest message."""
        to = replace(self, **{"since": 0, **changes})
        rows = to.rows if to.rows > _ROWS else None
        return address("inbox", tab=to.tab, q=to.q, rows=rows, id=to.id, since=to.since or None)


@pages.get("/inbox")
async def inbox(request: ConsoleRequest) -> Response:
    counts = await request.project.desk.counts(request.person)
    place = Place.of(request, counts)
    conversation = await _opened(request, place)
    listed = await _listed(request, place, counts)
    response = await request.show(
        "inbox.html",
        place=place,
        limits=limits,
        **listed,
        **await _last_messages(request, listed),
        **await _thread(request, place, conversation),
    )
    if place.id and not conversation:
        response.status_code = 404
    return response


@pages.get("/inbox/updates")
async def updates(request: ConsoleRequest) -> Response:
    """Return the counts, and the parts of which the page has no version or an old one."""
    counts = await request.project.desk.counts(request.person)
    place, parts = Place.of(request, counts), {}

    def add(name: str, version: str, **shown: Any) -> None:
        html = render(f"inbox_{name}.html", request=request, place=place, **shown).decode()
        parts[name] = {"version": version, "html": html}

    if request.asked("list") != "skip":
        listed = await _listed(request, place, counts)
        rows = [(each.id, each.changed_at) for each in listed["conversations"]]
        if (version := _digest(rows, counts, listed["total"])) != request.asked("list"):
            add("list", version, **listed, **await _last_messages(request, listed))
    conversation = await _opened(request, place)
    if (version := _digest(conversation and conversation.changed_at)) != request.asked("open"):
        add("open", version, **await _thread(request, place, conversation))
    return JSONResponse({"counts": vars(counts), "parts": parts})


@pages.get("/inbox/counts")
async def waiting_counts(request: ConsoleRequest) -> Response:
    return JSONResponse(vars(await request.project.desk.counts(request.person)))


def _digest(*shown: object) -> str:
    return sha256(repr(shown).encode()).hexdigest()[:16]


async def _opened(request: ConsoleRequest, place: Place) -> Conversation | None:
    try:
        return await request.project.messaging.log.get(place.id) if place.id else None
    except NoConversation:
        return None


async def _listed(request: ConsoleRequest, place: Place, counts: Counts) -> dict[str, Any]:
    desk, limit, refusal = request.project.desk, place.rows + 1, None
    if place.q:
        try:
            found = await desk.search(place.q, limit)
        except InvalidArguments as error:
            found, refusal = [], error
    elif place.tab == "waiting":
        found = await desk.waiting(limit)
    elif place.tab == "mine":
        found = await desk.taken_by(request.person, limit)
    else:
        found = await (desk.unread if place.tab == "unread" else desk.latest)(limit)
    return {
        "conversations": found[: place.rows],
        "has_more": len(found) > place.rows,
        "more_rows": place.rows + _ROWS if place.rows < _MOST_ROWS else None,
        "search_refusal": refusal,
        "counts": counts,
        "total": await desk.count_all(),
        "most_counted": MOST_COUNTED,
        "now": request.project.messaging.log.clock(),
    }


async def _last_messages(request: ConsoleRequest, listed: dict[str, Any]) -> dict[str, Any]:
    desk = request.project.desk
    return {"last": {each.id: await desk.last_said(each) for each in listed["conversations"]}}


async def _thread(
    request: ConsoleRequest, place: Place, conversation: Conversation | None
) -> dict[str, Any]:
    if conversation is None:
        return {"conversation": None}
    project, id, customer = request.project, conversation.id, conversation.known_as
    window = await project.desk.window(id, place.since, _MESSAGES)
    numbers = [each.turn for each in window.messages if each.turn]
    first, last = min(numbers, default=1), max(numbers, default=0)
    turns = await project.transcripts.turns(id, first - 1, last - first + 1)
    return {
        "conversation": conversation,
        "window": window,
        "texts": await asyncio.to_thread(formatted_texts, window.messages),
        "passive_types": PASSIVE_MEDIA_TYPES,
        "turns": {turn["number"]: turn for turn in turns},
        "known": await project.customers.profile(customer, _RECORDS) if customer else None,
    }
