"""An admin's sandboxes, one for each place that has one, and the panel that reports on them."""

from contextlib import AbstractAsyncContextManager, suppress
from typing import TYPE_CHECKING, Any

from starlette.responses import Response

from deskhand.errors import InvalidProject, SandboxGone
from deskhand.ids import stable_id
from deskhand.server.console.request import ConsoleRequest, Pages

if TYPE_CHECKING:
    from deskhand.project.sandbox import Sandbox

pages = Pages("admin")

_SHOWN = 50
_MESSAGES = 200


def _name(request: ConsoleRequest, place: str) -> str:
    return f"console:{stable_id(request.person, place)}"


def open_sandbox(request: ConsoleRequest, place: str) -> AbstractAsyncContextManager["Sandbox"]:
    """Open this person's sandbox for a place, such as `agents/support`, on the saved draft."""
    return request.project.sandbox(_name(request, place))


async def panel_context(
    request: ConsoleRequest, place: str, conversation: str | None = None
) -> dict[str, Any]:
    """Return what `sandbox_panel.html` and `sandbox_thread.html` show. This makes no sandbox.

    With no `conversation`, the latest is shown.
    """
    # A draft with mistakes cannot run, and the page must still open so that they can be mended.
    with suppress(InvalidProject, SandboxGone):
        if await request.project.sandboxes.exists(_name(request, place)):
            return await _report(request, place, conversation)
    return {"place": place}


async def _report(request: ConsoleRequest, place: str, conversation: str | None) -> dict[str, Any]:
    async with open_sandbox(request, place) as trial:
        await trial.settle()
        changes, sent = await trial.changes(), await trial.sent()
        runs = await trial.runs.latest(limit=_SHOWN)
        return {
            "place": place,
            "is_open": True,
            "name": _name(request, place),
            "changes": changes[-_SHOWN:],
            "sent": sent[-_SHOWN:],
            "left_out": sum(max(len(each) - _SHOWN, 0) for each in (changes, sent)),
            "runs": [run for run in reversed(runs) if run.status in ("waiting", "failed")],
            **await _thread(trial, conversation),
        }


async def _thread(trial: "Sandbox", wanted: str | None) -> dict[str, Any]:
    for conversation in await trial.transcripts.latest(limit=_SHOWN):
        if wanted in (None, id := conversation["id"]):
            page = await trial.transcripts.messages(id, limit=_MESSAGES, newest_first=True)
            after = max(conversation["turn_count"] - _MESSAGES, 0)
            turns = await trial.transcripts.turns(id, after, _MESSAGES)
            return {
                "conversation": conversation,
                "messages": page["messages"][::-1],
                "turns": {turn["number"]: turn for turn in turns},
            }
    return {}


@pages.post("/sandbox")
async def act(request: ConsoleRequest) -> Response:
    """Do what a button of the panel asks, if anything, and return the panel as it is then."""
    place, action, run = request.sent("place"), request.sent("action"), request.sent("run")
    if action == "discard":
        await request.project.sandboxes.discard(_name(request, place))
    elif action:
        async with open_sandbox(request, place) as trial:
            if action == "skip":
                await trial.skip_wait(run)
            else:
                await trial.answer(run, action == "approve", by=request.person)
    shown = await panel_context(request, place, request.sent("conversation"))
    return request.fragment("sandbox_update.html", sandbox=shown)
